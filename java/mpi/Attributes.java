package mpi;

import java.nio.ByteOrder;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The value of an attribute is a reference to a Java object. A duplicate shares its original's. */
final class Attributes {
    /** The keys that Java has made. The values of others are no references. */
    private static final Set<Integer> KEYS = ConcurrentHashMap.newKeySet();

    private Attributes() {}

    static int createKeyval(String kind) throws MPIException {
        int[] key = {0};
        Native.call(kind + "_create_keyval", Native.copyAttributeFunction(), Native.deleteAttributeFunction(), key, null);
        KEYS.add(key[0]);
        return key[0];
    }

    static void set(String kind, Handle object, int key, Object value) throws MPIException {
        if (!KEYS.contains(key)) throw new MPIException(MPI.ERR_KEYVAL, "key " + key + " is not from createKeyval");
        long reference = Native.newReference(value);
        try {
            Native.call(kind + "_set_attr", object, key, reference);
        } catch (MPIException failure) {
            Native.deleteReference(reference);
            throw failure;
        }
    }

    static Object get(String kind, Handle object, int key) throws MPIException {
        long[] value = {0};
        if (!Native.flag(kind + "_get_attr", object, key, value)) return null;
        if (KEYS.contains(key)) return Native.dereference(value[0]);
        if (key == MPI.WIN_BASE) return value[0];
        boolean isPredefined = key >= MPI.TAG_UB && key <= MPI.WIN_MODEL;
        if (!isPredefined) return null;
        return Native.wrap(value[0], Integer.BYTES).order(ByteOrder.nativeOrder()).getInt(0);
    }
}
