package mpi;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Calls the C interface. Callers see to it that every array is as long as the function takes it to be. */
final class Native {
    private static final Map<String, Long> FUNCTIONS = new ConcurrentHashMap<>();
    /** What a user's function has thrown inside the present call. */
    private static final ThreadLocal<Throwable> THROWN = new ThreadLocal<>();

    static {
        try {
            Path folder = Path.of(Native.class.getProtectionDomain().getCodeSource().getLocation().toURI()).getParent();
            System.load(folder.resolve("libtutti_java.so").toString());
            if (!open(folder.resolve("libmpi_abi.so.1").toString())) {
                throw new UnsatisfiedLinkError("cannot load libmpi_abi.so.1 from " + folder);
            }
        } catch (java.net.URISyntaxException cause) {
            throw new ExceptionInInitializerError(cause);
        }
    }

    private Native() {}

    private static native boolean open(String path);
    private static native long find(String name);
    private static native int invoke(long function, long[] arguments);
    private static native double measure(long function);

    static native long allocate(long bytes);
    static native void release(long address);
    static native void copy(long from, long to, long bytes);
    static native void copyFromArray(Object array, long offset, long address, long bytes);
    static native void copyToArray(Object array, long offset, long address, long bytes);
    static native void copyChangesToArray(Object array, long offset, long before, long after, long bytes);
    static native long address(Buffer buffer);
    static native ByteBuffer wrap(long address, long bytes);
    static native Object parent(Buffer buffer);

    static native long newReference(Object object);
    static native void deleteReference(long reference);
    static native Object dereference(long reference);

    static native long reduceFunction();
    static native long copyAttributeFunction();
    static native long deleteAttributeFunction();

    /** The native half calls this. After an exception the result is lost, so the function is not called again. */
    private static void reduce(long input, long inout, int count, long datatype) {
        if (THROWN.get() != null) return;
        try {
            Reduction.apply(input, inout, count, datatype);
        } catch (Throwable thrown) {
            THROWN.set(thrown);
        }
    }

    private static long function(String name) {
        return FUNCTIONS.computeIfAbsent(name, missing -> find("MPI_" + missing));
    }

    /** Describes the error that this thread has just been given a code for. */
    static String latestError(int code) throws MPIException {
        byte[] text = new byte[1024];
        attempt(find("tutti_latest_error_string"), code, text);
        return decode(text);
    }

    static double seconds(String name) {
        return measure(function(name));
    }

    /** Gives the error code. Arrays are copied in and out again. */
    private static int attempt(long function, Object... arguments) throws MPIException {
        List<Memory> copies = new ArrayList<>();
        try {
            long[] words = new long[arguments.length];
            for (int i = 0; i < words.length; i++) {
                words[i] = word(arguments[i], copies);
            }
            int code = invoke(function, words);
            Throwable thrown = THROWN.get();
            if (thrown != null) {
                THROWN.remove();
                throw thrown instanceof MPIException ? (MPIException) thrown : new MPIException(thrown);
            }
            return code;
        } finally {
            copies.forEach(Memory::close);
            java.lang.ref.Reference.reachabilityFence(arguments);
        }
    }

    private static long word(Object argument, List<Memory> copies) throws MPIException {
        if (argument == null) return 0;
        if (argument instanceof Number) return ((Number) argument).longValue();
        if (argument instanceof Boolean) return (Boolean) argument ? 1 : 0;
        if (argument instanceof Handle) return ((Handle) argument).handle;
        if (argument instanceof Reduction) return ((Reduction) argument).open();
        if (argument instanceof String) return word((argument + "\0").getBytes(StandardCharsets.UTF_8), copies);
        if (argument instanceof boolean[]) {
            boolean[] flags = (boolean[]) argument;
            int[] numbers = new int[flags.length];
            Arrays.setAll(numbers, i -> flags[i] ? 1 : 0);
            return word(numbers, copies);
        }
        if (argument instanceof Object[]) {
            Object[] elements = (Object[]) argument;
            long[] terminated = new long[elements.length + 1];
            for (int i = 0; i < elements.length; i++) {
                terminated[i] = word(elements[i], copies);
            }
            return word(terminated, copies);
        }
        Memory memory = argument instanceof Memory ? (Memory) argument : Memory.whole(argument);
        long address = memory.open();
        copies.add(memory);
        return address;
    }

    /** For the functions that work at any time. */
    static void callAlways(String name, Object... arguments) throws MPIException {
        MPIException.check(attempt(function(name), arguments));
    }

    static void call(String name, Object... arguments) throws MPIException {
        MPI.check();
        try {
            callAlways(name, arguments);
        } finally {
            Reduction.closeAll(arguments);
        }
    }

    static Object[] append(Object[] arguments, Object... more) {
        Object[] all = Arrays.copyOf(arguments, arguments.length + more.length, Object[].class);
        System.arraycopy(more, 0, all, arguments.length, more.length);
        return all;
    }

    // Each of these adds the last parameters, and gives what is stored there.

    static int number(String name, Object... arguments) throws MPIException {
        int[] result = {0};
        call(name, append(arguments, result));
        return result[0];
    }

    static boolean flag(String name, Object... arguments) throws MPIException {
        return number(name, arguments) != 0;
    }

    static long wide(String name, Object... arguments) throws MPIException {
        long[] result = {0};
        call(name, append(arguments, result));
        return result[0];
    }

    /** The function may also store a length, which is ignored. */
    static String text(String name, Object... arguments) throws MPIException {
        byte[] result = new byte[MPI.MAX_LIBRARY_VERSION_STRING];
        callAlways(name, append(arguments, result, new int[1]));
        return decode(result);
    }

    static String decode(byte[] bytes) {
        int end = 0;
        while (end < bytes.length && bytes[end] != 0) end++;
        return new String(bytes, 0, end, StandardCharsets.UTF_8);
    }

    static Status status(String name, Object... arguments) throws MPIException {
        Status status = new Status();
        call(name, append(arguments, status.data));
        return status;
    }

    static Request start(String name, Object... arguments) throws MPIException {
        MPI.check();
        long[] request = {0};
        try {
            callAlways(name, append(arguments, request));
        } catch (MPIException failure) {
            // A user's function may have thrown in an operation that has started all the same.
            if (request[0] == 0) Reduction.closeAll(arguments);
            else new Request(request[0], arguments);
            throw failure;
        }
        return new Request(request[0], arguments);
    }

    /** Fails unless each array has at least so many elements. */
    static void needs(long length, Object... arrays) throws MPIException {
        for (Object array : arrays) {
            int found = array == null ? 0 : java.lang.reflect.Array.getLength(array);
            if (found < length) {
                throw new MPIException(MPI.ERR_ARG, "an array has " + found + " elements, but needs " + length);
            }
        }
    }
}
