package mpi;

/** A communicator whose ranks form a grid. */
public final class CartComm extends Intracomm {
    CartComm(long handle) {
        super(handle);
    }

    private int dimensions() throws MPIException {
        return Native.number("Cartdim_get", this);
    }

    @Override
    public CartComm clone() {
        return unchecked(this::dup);
    }

    @Override
    public CartComm dup() throws MPIException {
        return new CartComm(Native.wide("Comm_dup", this));
    }

    @Override
    public CartComm dupWithInfo(Info info) throws MPIException {
        return new CartComm(Native.wide("Comm_dup_with_info", this, info));
    }

    @Override
    public CartComm iDup() throws MPIException {
        return startDuplicate(new CartComm(Constants.MPI_COMM_NULL));
    }

    /** See {@code MPI_Cart_get}. */
    public CartParms getTopo() throws MPIException {
        int[][] parts = new int[3][dimensions()];
        Native.call("Cart_get", this, dimensions(), parts[0], parts[1], parts[2]);
        return new CartParms(parts[0], parts[1], parts[2]);
    }

    /** See {@code MPI_Cart_rank}. */
    public int getRank(int[] coords) throws MPIException {
        Native.needs(dimensions(), coords);
        return Native.number("Cart_rank", this, coords);
    }

    /** See {@code MPI_Cart_coords}. */
    public int[] getCoords(int rank) throws MPIException {
        int[] coords = new int[dimensions()];
        Native.call("Cart_coords", this, rank, coords.length, coords);
        return coords;
    }

    /** See {@code MPI_Cart_shift}. */
    public ShiftParms shift(int direction, int disp) throws MPIException {
        int[] source = {0};
        int dest = Native.number("Cart_shift", this, direction, disp, source);
        return new ShiftParms(source[0], dest);
    }

    /** See {@code MPI_Cart_sub}. */
    public CartComm sub(boolean[] remainDims) throws MPIException {
        Native.needs(dimensions(), remainDims);
        return new CartComm(Native.wide("Cart_sub", this, remainDims));
    }

    /** See {@code MPI_Cart_map}. */
    public int map(int[] dims, boolean[] periods) throws MPIException {
        Native.needs(dims.length, periods);
        return Native.number("Cart_map", this, dims.length, dims, periods);
    }

    /** See {@code MPI_Dims_create}. */
    public static void createDims(int nnodes, int[] dims) throws MPIException {
        Native.call("Dims_create", nnodes, dims.length, dims);
    }
}
