package mpi;

/** What a failed call does: end the job, or throw. */
public final class Errhandler extends Handle {
    Errhandler(long handle) {
        super(handle);
    }
}
