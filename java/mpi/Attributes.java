package mpi;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** The values of attributes stay in Java, and MPI keeps their numbers. A duplicate shares its original's. */
final class Attributes {
    private static final Map<Long, Object> VALUES = new ConcurrentHashMap<>();
    private static final AtomicLong LAST = new AtomicLong();

    private Attributes() {}

    static int createKeyval(String kind) throws MPIException {
        int[] key = {0};
        Native.call(kind + "_create_keyval", Constants.MPI_COMM_DUP_FN, null, key, null);
        return key[0];
    }

    static void set(String kind, Handle object, int key, Object value) throws MPIException {
        long number = LAST.incrementAndGet();
        Native.call(kind + "_set_attr", object, key, number);
        if (value != null) VALUES.put(number, value);
    }

    static Object get(String kind, Handle object, int key) throws MPIException {
        long[] value = {0};
        if (!Native.flag(kind + "_get_attr", object, key, value)) return null;
        if (key == MPI.WIN_BASE) return value[0];
        boolean isPredefined = key >= MPI.TAG_UB && key <= MPI.WIN_MODEL;
        return isPredefined ? Native.wrap(value[0], 4).order(java.nio.ByteOrder.nativeOrder()).getInt(0) : VALUES.get(value[0]);
    }
}
