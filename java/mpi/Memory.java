package mpi;

import java.lang.reflect.Array;
import java.nio.*;

/** A buffer that has been checked to hold what a call will touch. One on the heap is copied for the call. */
final class Memory {
    static final Long IN_PLACE = Constants.MPI_IN_PLACE;

    private final Object buffer;
    private final Footprint footprint;
    private final boolean isWritten;

    // While a buffer on the heap is open:
    private Object array;
    /** Where in the array the footprint starts, in bytes. */
    private long offset;
    /** The native memory that holds the copy, and after it the footprint as it was, if that has gaps. */
    private long allocation;
    /** Where the footprint starts in that copy. */
    private long copy;

    private Memory(Object buffer, Footprint footprint, boolean isWritten) throws MPIException {
        this.buffer = buffer;
        this.footprint = footprint;
        this.isWritten = isWritten;
        if (footprint.end > capacity(buffer)) {
            throw new MPIException(MPI.ERR_BUFFER,
                    "the call needs " + footprint.end + " bytes, but the buffer has " + capacity(buffer));
        }
        if (footprint.start < 0 && -footprint.start > bytesBefore(buffer)) {
            throw new MPIException(MPI.ERR_BUFFER, "the data starts " + -footprint.start + " bytes before the buffer");
        }
        if (buffer instanceof Buffer) {
            Buffer view = (Buffer) buffer;
            if (view.isReadOnly() && (isWritten || !view.isDirect())) {
                throw new MPIException(MPI.ERR_BUFFER, "the buffer is read-only");
            }
        }
    }

    /** An array of which the call may read or write any part. */
    static Memory whole(Object buffer) throws MPIException {
        return new Memory(buffer, new Footprint(0, capacity(buffer), true), true);
    }

    static Memory bytes(Object buffer, long bytes, boolean isWritten) throws MPIException {
        return new Memory(buffer, new Footprint(0, bytes, false), isWritten);
    }

    static Memory of(Object buffer, long count, Datatype type, boolean isWritten) throws MPIException {
        return new Memory(buffer, type.footprint(0, count), isWritten);
    }

    /** Blocks whose displacements count items. */
    static Memory of(Object buffer, int blocks, int[] counts, int[] displs, Datatype type, boolean isWritten)
            throws MPIException {
        Native.needs(blocks, counts, displs);
        Footprint all = Footprint.NONE;
        for (int i = 0; i < blocks; i++) {
            all = all.union(type.footprint(Math.multiplyExact(type.extentBytes(), displs[i]), counts[i]));
        }
        return new Memory(buffer, all, isWritten);
    }

    /** Blocks that each have a type, and whose displacements count bytes. The type of an empty one is ignored. */
    static Memory of(Object buffer, int blocks, int[] counts, int[] displs, Datatype[] types, boolean isWritten)
            throws MPIException {
        Native.needs(blocks, counts, displs, types);
        Footprint all = Footprint.NONE;
        for (int i = 0; i < blocks; i++) {
            if (counts[i] != 0) all = all.union(types[i].footprint(displs[i], counts[i]));
        }
        return new Memory(buffer, all, isWritten);
    }

    /** An operation that outlives its call cannot use memory that moves. */
    static Buffer direct(Buffer buffer) {
        if (buffer != null && !buffer.isDirect()) throw new IllegalArgumentException("the buffer must be direct");
        return buffer;
    }

    static int elementBytes(Object buffer) throws MPIException {
        if (buffer instanceof ByteBuffer || buffer instanceof byte[] || buffer instanceof boolean[]) return 1;
        if (buffer instanceof CharBuffer || buffer instanceof char[]) return 2;
        if (buffer instanceof ShortBuffer || buffer instanceof short[]) return 2;
        if (buffer instanceof IntBuffer || buffer instanceof int[]) return 4;
        if (buffer instanceof FloatBuffer || buffer instanceof float[]) return 4;
        if (buffer instanceof LongBuffer || buffer instanceof long[]) return 8;
        if (buffer instanceof DoubleBuffer || buffer instanceof double[]) return 8;
        throw new MPIException(MPI.ERR_BUFFER, "a buffer must be a java.nio.Buffer or an array of a primitive type");
    }

    private static long capacity(Object buffer) throws MPIException {
        if (buffer == null) return 0;
        long elementBytes = elementBytes(buffer);
        return elementBytes * (buffer instanceof Buffer ? ((Buffer) buffer).capacity() : Array.getLength(buffer));
    }

    /** How far a slice is from the start of the memory that it was cut from. */
    private static long bytesBefore(Object buffer) throws MPIException {
        if (!(buffer instanceof Buffer)) return 0;
        Buffer slice = (Buffer) buffer;
        if (!slice.isDirect()) return slice.hasArray() ? (long) slice.arrayOffset() * elementBytes(slice) : 0;
        Buffer whole = slice;
        for (Object parent = Native.parent(whole); parent instanceof Buffer; parent = Native.parent(whole)) {
            whole = (Buffer) parent;
        }
        return Native.address(slice) - Native.address(whole);
    }

    /** Gives the address for the call. A buffer's position does not count. */
    long open() throws MPIException {
        if (buffer == null) return 0;
        array = buffer;
        offset = footprint.start;
        if (buffer instanceof Buffer) {
            Buffer view = (Buffer) buffer;
            if (view.isDirect()) return Native.address(view);
            if (!view.hasArray()) {
                throw new MPIException(MPI.ERR_BUFFER, "the buffer is neither direct nor backed by an array");
            }
            array = view.array();
            offset += bytesBefore(view);
        }
        // The address that MPI gets lies within the allocation, so that it never equals that of another buffer.
        long lead = Math.max(footprint.start, 0);
        long tail = Math.max(-footprint.end, 0);
        long length = length();
        long total = lead + length * (tracksChanges() ? 2 : 1) + tail;
        allocation = Native.allocate(total);
        if (allocation == 0) throw new OutOfMemoryError("no memory for a copy of " + total + " bytes");
        copy = allocation + lead;
        Native.copyFromArray(array, offset, copy, length);
        if (tracksChanges()) Native.copy(copy, copy + length, length);
        return copy - footprint.start;
    }

    void close() {
        if (allocation == 0) return;
        long length = length();
        if (tracksChanges()) {
            Native.copyChangesToArray(array, offset, copy + length, copy, length);
        } else if (isWritten) {
            Native.copyToArray(array, offset, copy, length);
        }
        Native.release(allocation);
        allocation = 0;
    }

    private long length() {
        return footprint.end - footprint.start;
    }

    /** Another thread may write to the gaps during the call, so they must not be copied back. */
    private boolean tracksChanges() {
        return isWritten && footprint.hasGaps;
    }
}
