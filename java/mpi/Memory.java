package mpi;

import java.lang.reflect.Array;
import java.nio.*;

/** A buffer that has been checked to hold what a call will touch. One on the heap is copied for the call. */
final class Memory {
    static final Long IN_PLACE = Constants.MPI_IN_PLACE;

    private final Object buffer;
    private final long bytes;
    private final boolean isWritten;
    private long copy;

    private Memory(Object buffer, long bytes, boolean isWritten) throws MPIException {
        this.buffer = buffer;
        this.bytes = bytes;
        this.isWritten = isWritten;
        if (bytes > capacity(buffer)) {
            throw new MPIException(MPI.ERR_BUFFER, "the call needs " + bytes + " bytes, but the buffer has " + capacity(buffer));
        }
        if (buffer instanceof Buffer && ((Buffer) buffer).isReadOnly() && (isWritten || !((Buffer) buffer).isDirect())) {
            throw new MPIException(MPI.ERR_BUFFER, "the buffer is read-only");
        }
    }

    static Memory whole(Object buffer) throws MPIException {
        return new Memory(buffer, capacity(buffer), true);
    }

    static Memory bytes(Object buffer, long bytes) throws MPIException {
        return new Memory(buffer, bytes, true);
    }

    static Memory of(Object buffer, long count, Datatype type, boolean isWritten) throws MPIException {
        return new Memory(buffer, type.end(0, count), isWritten);
    }

    /** Blocks whose displacements are in items of one type, or in bytes if each has its own. */
    static Memory of(Object buffer, int blocks, int[] counts, int[] displs, Object types, boolean isWritten) throws MPIException {
        Datatype[] each = types instanceof Datatype[] ? (Datatype[]) types : null;
        Native.needs(blocks, counts, displs, each == null ? counts : each);
        long end = 0;
        for (int i = 0; i < blocks; i++) {
            Datatype type = each == null ? (Datatype) types : each[i];
            end = Math.max(end, type.end(displs[i] * (each == null ? type.bounds()[1] : 1), counts[i]));
        }
        return new Memory(buffer, end, isWritten);
    }

    /** An operation that outlives its call cannot use memory that moves. */
    static Buffer direct(Buffer buffer) {
        if (buffer != null && !buffer.isDirect()) throw new IllegalArgumentException("the buffer must be direct");
        return buffer;
    }

    static int elementBytes(Object buffer) throws MPIException {
        if (buffer instanceof ByteBuffer || buffer instanceof byte[] || buffer instanceof boolean[]) return 1;
        if (buffer instanceof CharBuffer || buffer instanceof char[] || buffer instanceof ShortBuffer || buffer instanceof short[]) return 2;
        if (buffer instanceof IntBuffer || buffer instanceof int[] || buffer instanceof FloatBuffer || buffer instanceof float[]) return 4;
        if (buffer instanceof Buffer || buffer instanceof long[] || buffer instanceof double[]) return 8;
        throw new MPIException(MPI.ERR_BUFFER, "a buffer must be a java.nio.Buffer or an array of a primitive type");
    }

    private static long capacity(Object buffer) throws MPIException {
        if (buffer == null) return 0;
        return (long) elementBytes(buffer) * (buffer instanceof Buffer ? ((Buffer) buffer).capacity() : Array.getLength(buffer));
    }

    private Object array;
    private long offset;

    /** Gives the address for the call. A buffer's position does not count. */
    long open() throws MPIException {
        if (buffer == null) return 0;
        array = buffer;
        if (buffer instanceof Buffer) {
            Buffer view = (Buffer) buffer;
            if (view.isDirect()) return Native.address(view);
            if (!view.hasArray()) throw new MPIException(MPI.ERR_BUFFER, "the buffer is neither direct nor backed by an array");
            array = view.array();
            offset = (long) view.arrayOffset() * elementBytes(view);
        }
        copy = Native.allocate(bytes);
        if (copy == 0) throw new OutOfMemoryError("no memory for a copy of " + bytes + " bytes");
        Native.copy(array, offset, copy, bytes, false);
        return copy;
    }

    void close() {
        if (copy == 0) return;
        if (isWritten) Native.copy(array, offset, copy, bytes, true);
        Native.release(copy);
        copy = 0;
    }
}
