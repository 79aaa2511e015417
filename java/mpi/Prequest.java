package mpi;

/** An operation that can be started many times. */
public final class Prequest extends Request {
    Prequest(String name, Object... arguments) throws MPIException {
        super(Native.wide(name, arguments), arguments);
    }

    /** See {@code MPI_Start}. */
    public void start() throws MPIException {
        update("Start");
    }

    /** See {@code MPI_Startall}. */
    public static void startAll(Prequest[] requests) throws MPIException {
        complete("Startall", requests);
    }
}
