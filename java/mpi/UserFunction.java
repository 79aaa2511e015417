package mpi;

import java.lang.ref.Reference;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;

/** A reduction of the program's own. A subclass overrides one of the two methods. */
public abstract class UserFunction {
    /** Sets each of {@code count} items of the array {@code inOutVec} to that of {@code inVec} combined with it. */
    public void call(Object inVec, Object inOutVec, int count, Datatype datatype) throws MPIException {
        throw new UnsupportedOperationException("the function overrides neither form of call");
    }

    /** The same on bytes in native order. Unless it is overridden, it copies them to arrays for the other form. */
    public void call(ByteBuffer in, ByteBuffer inOut, int count, Datatype datatype) throws MPIException {
        int length = in.capacity() / datatype.elementBytes;
        Object left = Array.newInstance(datatype.element, length);
        Object right = Array.newInstance(datatype.element, length);
        long bytes = (long) length * datatype.elementBytes;
        if (!in.isDirect() || !inOut.isDirect() || inOut.isReadOnly() || inOut.capacity() < bytes) {
            throw new IllegalArgumentException("the buffers must be direct and equally long, and the second writable");
        }
        Native.copyToArray(left, 0, Native.address(in), bytes);
        Native.copyToArray(right, 0, Native.address(inOut), bytes);
        call(left, right, count, datatype);
        Native.copyFromArray(right, 0, Native.address(inOut), bytes);
        Reference.reachabilityFence(in);
        Reference.reachabilityFence(inOut);
    }
}
