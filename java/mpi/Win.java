package mpi;

import java.lang.ref.Reference;
import java.nio.Buffer;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Memory that other ranks can access. All its buffers are direct. */
public final class Win extends Handle implements Freeable {
    /** Kept for programs that name it. */
    public static final int WIN_NULL = 0;
    /** Whether memory that the library allocates is each rank's own, or shared. */
    public static final int FLAVOR_PRIVATE = 0, FLAVOR_SHARED = 1;

    /** Other ranks may use a window's memory for as long as it is open, whatever the program still refers to. */
    private static final Set<Win> OPEN = ConcurrentHashMap.newKeySet();
    private final Map<Buffer, Boolean> exposed = Collections.synchronizedMap(new IdentityHashMap<>());
    /** For each target, the buffers of operations that may be under way. */
    private final Map<Integer, Set<Buffer>> inUse = new HashMap<>();

    private Win(long handle) throws MPIException {
        super(handle);
        OPEN.add(this);
        setErrhandler(MPI.ERRORS_RETURN);
    }

    /** Exposes a buffer. The size and the unit count its elements. */
    public Win(Buffer base, int size, int dispUnit, Info info, Comm comm) throws MPIException {
        this(Native.wide("Win_create", expose(base, size), bytes(base, size), bytes(base, dispUnit), info, comm));
        exposed.put(base, true);
    }

    /** Allocates memory, which is reached by one-sided calls. The buffer only gives the size of an element. */
    public Win(int size, int dispUnit, Info info, Comm comm, Buffer base, int flavor) throws MPIException {
        this(Native.wide(flavor == FLAVOR_SHARED ? "Win_allocate_shared" : "Win_allocate", bytes(base, size),
                bytes(base, dispUnit), info, comm, new long[1]));
    }

    /** Makes a window to attach memory to. */
    public Win(Info info, Comm comm) throws MPIException {
        this(Native.wide("Win_create_dynamic", info, comm));
    }

    private static long bytes(Buffer base, int count) throws MPIException {
        return (long) count * (base == null ? 1 : Memory.elementBytes(base));
    }

    private static Memory expose(Buffer base, int size) throws MPIException {
        return Memory.bytes(Memory.direct(base), bytes(base, size), true);
    }

    private static Memory read(Buffer buffer, int count, Datatype type) throws MPIException {
        return Memory.of(Memory.direct(buffer), count, type, false);
    }

    private static Memory written(Buffer buffer, int count, Datatype type) throws MPIException {
        return Memory.of(Memory.direct(buffer), count, type, true);
    }

    /** {@code NO_OP} ignores the origin. */
    private static Memory operand(Buffer buffer, int count, Datatype type, Op op) throws MPIException {
        return op == MPI.NO_OP ? null : read(buffer, count, type);
    }

    /** Keeps the buffers of an operation that has started from being collected. A request keeps its own. */
    private void keep(int targetRank, Buffer... buffers) {
        synchronized (inUse) {
            Set<Buffer> kept = inUse.computeIfAbsent(targetRank, rank -> Collections.newSetFromMap(new IdentityHashMap<>()));
            Collections.addAll(kept, buffers);
        }
    }

    /** Makes a call that completes the operations at one target, or at all if that is null, and lets their buffers go. */
    private void completeAt(Integer targetRank, String name, Object... arguments) throws MPIException {
        Map<Integer, Set<Buffer>> completing = new HashMap<>();
        synchronized (inUse) {
            if (targetRank == null) completing.putAll(inUse);
            else if (inUse.containsKey(targetRank)) completing.put(targetRank, inUse.get(targetRank));
            inUse.keySet().removeAll(completing.keySet());
        }
        try {
            Native.call(name, arguments);
        } catch (MPIException failure) {
            completing.forEach((rank, buffers) -> keep(rank, buffers.toArray(new Buffer[0])));
            throw failure;
        }
        Reference.reachabilityFence(completing);
    }

    /** Attaches so many bytes. */
    public void attach(Buffer base, int size) throws MPIException {
        Native.call("Win_attach", this, Memory.bytes(Memory.direct(base), size, true), size);
        exposed.put(base, true);
    }

    /** See {@code MPI_Win_detach}. */
    public void detach(Buffer base) throws MPIException {
        Native.call("Win_detach", this, expose(base, 0));
        exposed.remove(base);
    }

    /** See {@code MPI_Win_free}. */
    public void free() throws MPIException {
        update("Win_free");
        OPEN.remove(this);
    }

    /** See {@code MPI_Win_fence}. */
    public void fence(int assertion) throws MPIException {
        completeAt(null, "Win_fence", assertion, this);
    }

    /** See {@code MPI_Put}. */
    public void put(Buffer origin, int originCount, Datatype originType, int targetRank, int targetDisp,
            int targetCount, Datatype targetType) throws MPIException {
        Native.call("Put", read(origin, originCount, originType), originCount, originType, targetRank,
                targetDisp, targetCount, targetType, this);
        keep(targetRank, origin);
    }

    /** See {@code MPI_Rput}. */
    public Request rPut(Buffer origin, int originCount, Datatype originType, int targetRank, int targetDisp,
            int targetCount, Datatype targetType) throws MPIException {
        return Native.start("Rput", read(origin, originCount, originType), originCount, originType, targetRank,
                targetDisp, targetCount, targetType, this);
    }

    /** See {@code MPI_Get}. */
    public void get(Buffer origin, int originCount, Datatype originType, int targetRank, int targetDisp,
            int targetCount, Datatype targetType) throws MPIException {
        Native.call("Get", written(origin, originCount, originType), originCount, originType, targetRank,
                targetDisp, targetCount, targetType, this);
        keep(targetRank, origin);
    }

    /** See {@code MPI_Rget}. */
    public Request rGet(Buffer origin, int originCount, Datatype originType, int targetRank, int targetDisp,
            int targetCount, Datatype targetType) throws MPIException {
        return Native.start("Rget", written(origin, originCount, originType), originCount, originType, targetRank,
                targetDisp, targetCount, targetType, this);
    }

    /** See {@code MPI_Accumulate}. */
    public void accumulate(Buffer origin, int originCount, Datatype originType, int targetRank, int targetDisp,
            int targetCount, Datatype targetType, Op op) throws MPIException {
        Native.call("Accumulate", read(origin, originCount, originType), originCount, originType, targetRank,
                targetDisp, targetCount, targetType, op, this);
        keep(targetRank, origin);
    }

    /** See {@code MPI_Raccumulate}. */
    public Request rAccumulate(Buffer origin, int originCount, Datatype originType, int targetRank, int targetDisp,
            int targetCount, Datatype targetType, Op op) throws MPIException {
        return Native.start("Raccumulate", read(origin, originCount, originType), originCount, originType,
                targetRank, targetDisp, targetCount, targetType, op, this);
    }

    /** See {@code MPI_Get_accumulate}. */
    public void getAccumulate(Buffer origin, int originCount, Datatype originType, Buffer result, int resultCount,
            Datatype resultType, int targetRank, int targetDisp, int targetCount, Datatype targetType,
            Op op) throws MPIException {
        Native.call("Get_accumulate", operand(origin, originCount, originType, op), originCount, originType,
                written(result, resultCount, resultType), resultCount, resultType, targetRank, targetDisp,
                targetCount, targetType, op, this);
        keep(targetRank, origin, result);
    }

    /** See {@code MPI_Rget_accumulate}. */
    public Request rGetAccumulate(Buffer origin, int originCount, Datatype originType, Buffer result, int resultCount,
            Datatype resultType, int targetRank, int targetDisp, int targetCount, Datatype targetType,
            Op op) throws MPIException {
        return Native.start("Rget_accumulate", operand(origin, originCount, originType, op), originCount, originType,
                written(result, resultCount, resultType), resultCount, resultType, targetRank, targetDisp,
                targetCount, targetType, op, this);
    }

    /** See {@code MPI_Compare_and_swap}. */
    public void compareAndSwap(Buffer origin, Buffer compare, Buffer result, Datatype type, int targetRank,
            int targetDisp) throws MPIException {
        Native.call("Compare_and_swap", read(origin, 1, type), read(compare, 1, type), written(result, 1,
                type), type, targetRank, targetDisp, this);
        keep(targetRank, origin, compare, result);
    }

    /** See {@code MPI_Fetch_and_op}. */
    public void fetchAndOp(Buffer origin, Buffer result, Datatype type, int targetRank, int targetDisp,
            Op op) throws MPIException {
        Native.call("Fetch_and_op", operand(origin, 1, type, op), written(result, 1, type),
                type, targetRank, targetDisp, op, this);
        keep(targetRank, origin, result);
    }

    /** See {@code MPI_Win_get_group}. */
    public Group getGroup() throws MPIException {
        return new Group(Native.wide("Win_get_group", this));
    }

    /** See {@code MPI_Win_start}. */
    public void start(Group group, int assertion) throws MPIException {
        Native.call("Win_start", group, assertion, this);
    }

    /** See {@code MPI_Win_complete}. */
    public void complete() throws MPIException {
        completeAt(null, "Win_complete", this);
    }

    /** See {@code MPI_Win_post}. */
    public void post(Group group, int assertion) throws MPIException {
        Native.call("Win_post", group, assertion, this);
    }

    /** See {@code MPI_Win_wait}. */
    public void waitFor() throws MPIException {
        Native.call("Win_wait", this);
    }

    /** See {@code MPI_Win_test}. */
    public boolean test() throws MPIException {
        return Native.flag("Win_test", this);
    }

    /** See {@code MPI_Win_lock}. */
    public void lock(int lockType, int rank, int assertion) throws MPIException {
        Native.call("Win_lock", lockType, rank, assertion, this);
    }

    /** See {@code MPI_Win_unlock}. */
    public void unlock(int rank) throws MPIException {
        completeAt(rank, "Win_unlock", rank, this);
    }

    /** See {@code MPI_Win_lock_all}. */
    public void lockAll(int assertion) throws MPIException {
        Native.call("Win_lock_all", assertion, this);
    }

    /** See {@code MPI_Win_unlock_all}. */
    public void unlockAll() throws MPIException {
        completeAt(null, "Win_unlock_all", this);
    }

    /** See {@code MPI_Win_sync}. */
    public void sync() throws MPIException {
        Native.call("Win_sync", this);
    }

    /** See {@code MPI_Win_flush}. */
    public void flush(int targetRank) throws MPIException {
        completeAt(targetRank, "Win_flush", targetRank, this);
    }

    /** See {@code MPI_Win_flush_all}. */
    public void flushAll() throws MPIException {
        completeAt(null, "Win_flush_all", this);
    }

    /** See {@code MPI_Win_flush_local}. */
    public void flushLocal(int targetRank) throws MPIException {
        completeAt(targetRank, "Win_flush_local", targetRank, this);
    }

    /** See {@code MPI_Win_flush_local_all}. */
    public void flushLocalAll() throws MPIException {
        completeAt(null, "Win_flush_local_all", this);
    }

    /** See {@code MPI_Win_get_info}. */
    public Info getInfo() throws MPIException {
        return new Info(Native.wide("Win_get_info", this));
    }

    /** See {@code MPI_Win_set_info}. */
    public void setInfo(Info info) throws MPIException {
        Native.call("Win_set_info", this, info);
    }

    /** Makes a key whose attributes are shared by duplicates. */
    public static int createKeyval() throws MPIException {
        return Attributes.createKeyval("Win");
    }

    /** See {@code MPI_Win_free_keyval}. */
    public static void freeKeyval(int keyval) throws MPIException {
        Native.call("Win_free_keyval", (Object) new int[] {keyval});
    }

    /** See {@code MPI_Win_set_attr}. */
    public void setAttr(int keyval, Object value) throws MPIException {
        Attributes.set("Win", this, keyval, value);
    }

    /** The attribute's value, or null. */
    public Object getAttr(int keyval) throws MPIException {
        return Attributes.get("Win", this, keyval);
    }

    /** See {@code MPI_Win_delete_attr}. */
    public void deleteAttr(int keyval) throws MPIException {
        Native.call("Win_delete_attr", this, keyval);
    }

    /** See {@code MPI_Win_set_name}. */
    public void setName(String name) throws MPIException {
        Native.call("Win_set_name", this, name);
    }

    /** See {@code MPI_Win_get_name}. */
    public String getName() throws MPIException {
        return Native.text("Win_get_name", this);
    }

    /** See {@code MPI_Win_set_errhandler}. */
    public void setErrhandler(Errhandler errhandler) throws MPIException {
        Native.call("Win_set_errhandler", this, errhandler);
    }

    /** See {@code MPI_Win_get_errhandler}. */
    public Errhandler getErrhandler() throws MPIException {
        return new Errhandler(Native.wide("Win_get_errhandler", this));
    }

    /** See {@code MPI_Win_call_errhandler}. */
    public void callErrhandler(int errorCode) throws MPIException {
        Native.call("Win_call_errhandler", this, errorCode);
    }
}
