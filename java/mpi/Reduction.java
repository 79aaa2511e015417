package mpi;

import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * One call that reduces with a function of the program's. C tells a function only its datatype, so each call gets a
 * duplicate of that, by which it is found again.
 */
final class Reduction {
    private static final Map<Long, Reduction> UNDER_WAY = new ConcurrentHashMap<>();

    private final UserFunction function;
    /** As the program passed it. */
    private final Datatype type;
    private Datatype duplicate;

    Reduction(UserFunction function, Datatype type) {
        this.function = function;
        this.type = type;
    }

    /** Gives the handle for the call. */
    long open() throws MPIException {
        duplicate = type.dup();
        UNDER_WAY.put(duplicate.handle, this);
        return duplicate.handle;
    }

    /** Ends those among the arguments of an operation that is over. */
    static void closeAll(Object[] arguments) throws MPIException {
        for (Object argument : arguments) {
            if (argument instanceof Reduction) ((Reduction) argument).close();
        }
    }

    private void close() throws MPIException {
        if (duplicate == null || duplicate.isNull()) return;
        UNDER_WAY.remove(duplicate.handle);
        duplicate.free();
    }

    /** The body of the {@code MPI_User_function}. */
    static void apply(long input, long inout, int count, long datatype) throws MPIException {
        UNDER_WAY.get(datatype).apply(input, inout, count);
    }

    /** The function gets {@code count} whole extents, but MPI's memory need hold no more than the data. */
    private void apply(long input, long inout, int count) throws MPIException {
        Footprint data = type.footprint(0, count);
        if (data.start < 0) throw new MPIException(MPI.ERR_TYPE, "a UserFunction cannot reach data before its buffer");
        int bytes = Math.toIntExact(Math.max(data.end, count * type.extentBytes()));
        if (data.start == 0 && data.end == bytes) {
            function.call(MPI.slice(Native.wrap(input, bytes), 0), MPI.slice(Native.wrap(inout, bytes), 0), count, type);
            return;
        }
        ByteBuffer in = MPI.newByteBuffer(bytes);
        ByteBuffer inOut = MPI.newByteBuffer(bytes);
        int start = (int) data.start;
        int length = (int) (data.end - data.start);
        MPI.slice(in, start).put(Native.wrap(input + start, length));
        MPI.slice(inOut, start).put(Native.wrap(inout + start, length));
        function.call(in, inOut, count, type);
        Native.wrap(inout + start, length).put(MPI.slice(inOut, start).limit(length));
    }
}
