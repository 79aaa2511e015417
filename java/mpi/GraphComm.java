package mpi;

/** A communicator whose ranks form a graph. */
public final class GraphComm extends Intracomm {
    GraphComm(long handle) {
        super(handle);
    }

    @Override
    public GraphComm clone() {
        return unchecked(this::dup);
    }

    @Override
    public GraphComm dup() throws MPIException {
        return new GraphComm(Native.wide("Comm_dup", this));
    }

    @Override
    public GraphComm dupWithInfo(Info info) throws MPIException {
        return new GraphComm(Native.wide("Comm_dup_with_info", this, info));
    }

    @Override
    public GraphComm iDup() throws MPIException {
        return startDuplicate(new GraphComm(Constants.MPI_COMM_NULL));
    }

    /** See {@code MPI_Graph_get}. */
    public GraphParms getDims() throws MPIException {
        int[] nodes = {0}, edges = new int[Native.number("Graphdims_get", this, nodes)], index = new int[nodes[0]];
        Native.call("Graph_get", this, index.length, edges.length, index, edges);
        return new GraphParms(index, edges);
    }

    /** See {@code MPI_Graph_neighbors}. */
    public int[] getNeighbors(int rank) throws MPIException {
        int[] neighbors = new int[Native.number("Graph_neighbors_count", this, rank)];
        Native.call("Graph_neighbors", this, rank, neighbors.length, neighbors);
        return neighbors;
    }

    /** See {@code MPI_Dist_graph_neighbors}. */
    public DistGraphNeighbors getDistGraphNeighbors() throws MPIException {
        int[] inward = {0}, outward = {0};
        boolean weighted = Native.flag("Dist_graph_neighbors_count", this, inward, outward);
        int[][] in = new int[2][inward[0]], out = new int[2][outward[0]];
        Native.call("Dist_graph_neighbors", this, inward[0], in[0], in[1], outward[0], out[0], out[1]);
        return new DistGraphNeighbors(in[0], in[1], out[0], out[1], weighted);
    }

    /** See {@code MPI_Graph_map}. */
    public int map(int[] index, int[] edges) throws MPIException {
        Native.needs(java.util.Arrays.stream(index).max().orElse(0), edges);
        return Native.number("Graph_map", this, index.length, index, edges);
    }
}
