package mpi;

/** An object that holds resources until it is freed. */
public interface Freeable {
    /** Frees it. */
    void free() throws MPIException;
}
