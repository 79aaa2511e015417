package mpi;

import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;

/** A view of one complex number among pairs of doubles. */
public final class DoubleComplex {
    private final DoubleBuffer buffer;
    private final int offset;

    DoubleComplex(DoubleBuffer buffer, int offset) {
        this.buffer = buffer;
        this.offset = offset;
    }

    /** The first number. */
    public static DoubleComplex get(DoubleBuffer data) {
        return get(data, 0);
    }

    /** The number at an index. */
    public static DoubleComplex get(DoubleBuffer data, int index) {
        return new DoubleComplex(data, 2 * index);
    }

    /** The first number. */
    public static DoubleComplex get(double[] data) {
        return get(data, 0);
    }

    /** The number at an index. */
    public static DoubleComplex get(double[] data, int index) {
        return new DoubleComplex(DoubleBuffer.wrap(data), 2 * index);
    }

    /** The first number. */
    public static DoubleComplex get(ByteBuffer data) {
        return get(data, 0);
    }

    /** The number at an index. */
    public static DoubleComplex get(ByteBuffer data, int index) {
        return new DoubleComplex(MPI.slice(data, 0).asDoubleBuffer(), 2 * index);
    }

    /** The real part. */
    public double getReal() {
        return buffer.get(offset);
    }

    /** Sets the real part. */
    public void putReal(double value) {
        buffer.put(offset, value);
    }

    /** The imaginary part. */
    public double getImag() {
        return buffer.get(offset + 1);
    }

    /** Sets the imaginary part. */
    public void putImag(double value) {
        buffer.put(offset + 1, value);
    }

    /** A buffer that starts at this number. */
    public DoubleBuffer getBuffer() {
        return MPI.slice(buffer, offset);
    }
}
