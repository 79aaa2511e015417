package mpi;

/** An object of the C interface. A stale handle is an error there, and never a crash. */
abstract class Handle {
    long handle;

    Handle(long handle) {
        this.handle = handle;
    }

    /** Calls a function that takes the handle's address, and may change it. */
    final void update(String name) throws MPIException {
        long[] variable = {handle};
        Native.call(name, (Object) variable);
        handle = variable[0];
    }

    interface Maker<T> {
        T make() throws MPIException;
    }

    /** For the methods that cannot throw a checked exception. */
    static <T> T unchecked(Maker<T> maker) {
        try {
            return maker.make();
        } catch (MPIException cause) {
            throw new RuntimeException(cause.getMessage(), cause);
        }
    }
}
