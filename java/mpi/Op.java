package mpi;

import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** A reduction. */
public final class Op extends Handle implements Freeable {
    /** C tells a function only its datatype, so each pair of operation and datatype gets a duplicate of that. */
    private static final Map<Long, Map.Entry<UserFunction, Datatype>> USES = new ConcurrentHashMap<>();
    private final Map<Datatype, Datatype> duplicates = new HashMap<>();
    private final UserFunction function;
    private final boolean commutes;

    Op(long handle) {
        super(handle);
        function = null;
        commutes = true;
    }

    /** An operation of the program's own. */
    public Op(UserFunction function, boolean commute) {
        super(Constants.MPI_OP_NULL);
        this.function = function;
        commutes = commute;
    }

    /** The datatype to pass along with this operation. */
    synchronized Datatype bind(Datatype type) throws MPIException {
        if (function == null || type.isNull()) return type;
        if (isNull()) handle = Native.wide("Op_create", Native.reducer(), commutes);
        if (!duplicates.containsKey(type)) {
            Datatype duplicate = type.dup();
            duplicates.put(type, duplicate);
            USES.put(duplicate.handle, Map.entry(function, duplicate));
        }
        return duplicates.get(type);
    }

    static void apply(long input, long inout, int count, long datatype) throws MPIException {
        Map.Entry<UserFunction, Datatype> use = USES.get(datatype);
        long bytes = use.getValue().end(0, count);
        ByteBuffer in = Native.wrap(input, bytes), inOut = Native.wrap(inout, bytes);
        use.getKey().call(MPI.slice(in, 0), MPI.slice(inOut, 0), count, use.getValue());
    }

    /** Whether the operands may change places. */
    public boolean isCommutative() {
        return commutes;
    }

    /** See {@code MPI_Op_free}. */
    public synchronized void free() throws MPIException {
        if (!isNull()) update("Op_free");
        for (Datatype duplicate : duplicates.values()) {
            USES.remove(duplicate.handle);
            duplicate.free();
        }
        duplicates.clear();
    }

    /** Whether MPI does not know it: before its first use, and once it is freed. */
    public boolean isNull() {
        return handle == Constants.MPI_OP_NULL;
    }
}
