package mpi;

import java.nio.ByteBuffer;
import java.nio.FloatBuffer;

/** A view of one complex number among pairs of floats. */
public final class FloatComplex {
    private final FloatBuffer buffer;
    private final int offset;

    FloatComplex(FloatBuffer buffer, int offset) {
        this.buffer = buffer;
        this.offset = offset;
    }

    /** The first number. */
    public static FloatComplex get(FloatBuffer data) {
        return get(data, 0);
    }

    /** The number at an index. */
    public static FloatComplex get(FloatBuffer data, int index) {
        return new FloatComplex(data, 2 * index);
    }

    /** The first number. */
    public static FloatComplex get(float[] data) {
        return get(data, 0);
    }

    /** The number at an index. */
    public static FloatComplex get(float[] data, int index) {
        return new FloatComplex(FloatBuffer.wrap(data), 2 * index);
    }

    /** The first number. */
    public static FloatComplex get(ByteBuffer data) {
        return get(data, 0);
    }

    /** The number at an index. */
    public static FloatComplex get(ByteBuffer data, int index) {
        return new FloatComplex(MPI.slice(data, 0).asFloatBuffer(), 2 * index);
    }

    /** The real part. */
    public float getReal() {
        return buffer.get(offset);
    }

    /** Sets the real part. */
    public void putReal(float value) {
        buffer.put(offset, value);
    }

    /** The imaginary part. */
    public float getImag() {
        return buffer.get(offset + 1);
    }

    /** Sets the imaginary part. */
    public void putImag(float value) {
        buffer.put(offset + 1, value);
    }

    /** A buffer that starts at this number. */
    public FloatBuffer getBuffer() {
        return MPI.slice(buffer, offset);
    }
}
