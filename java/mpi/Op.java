package mpi;

/** A reduction. */
public final class Op extends Handle implements Freeable {
    private final UserFunction function;
    private final boolean commutes;
    private boolean isFreed;

    Op(long handle) {
        super(handle);
        function = null;
        commutes = true;
    }

    /** An operation of the program's own. It may be made before MPI has started, so MPI learns of it at its first use. */
    public Op(UserFunction function, boolean commute) {
        super(Constants.MPI_OP_NULL);
        this.function = function;
        commutes = commute;
    }

    /** What to pass as the datatype of a reduction. Where the call ignores the two, they may be null. */
    static Object bind(Op op, Datatype type) throws MPIException {
        if (op == null || op.function == null || type == null || type.isNull()) return type;
        op.create();
        return new Reduction(op.function, type);
    }

    private synchronized void create() throws MPIException {
        if (isNull() && !isFreed) handle = Native.wide("Op_create", Native.reduceFunction(), commutes);
    }

    /** Whether the operands may change places. */
    public boolean isCommutative() {
        return commutes;
    }

    /** See {@code MPI_Op_free}. Reductions that are under way go on. */
    public synchronized void free() throws MPIException {
        if (!isNull()) update("Op_free");
        isFreed = true;
    }

    /** Whether MPI does not know it: before its first use, and once it is freed. */
    public boolean isNull() {
        return handle == Constants.MPI_OP_NULL;
    }
}
