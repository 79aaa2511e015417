package mpi;

import java.nio.Buffer;
import java.util.Arrays;

/**
 * The collective calls of a communicator. A nonblocking one needs direct buffers.
 *
 * <p>The methods are not final, so that the compiler repeats them in {@link Comm}, where reflection may call them.
 */
abstract class Collectives extends Handle {
    Collectives(long handle) {
        super(handle);
    }

    /** See {@code MPI_Comm_size}. */
    public int getSize() throws MPIException {
        return Native.number("Comm_size", this);
    }

    /** See {@code MPI_Comm_rank}. */
    public int getRank() throws MPIException {
        return Native.number("Comm_rank", this);
    }

    /** See {@code MPI_Comm_test_inter}. */
    public boolean isInter() throws MPIException {
        return Native.flag("Comm_test_inter", this);
    }

    /** See {@code MPI_Topo_test}. */
    public int getTopology() throws MPIException {
        return Native.number("Topo_test", this);
    }

    private int peers() throws MPIException {
        return isInter() ? Native.number("Comm_remote_size", this) : getSize();
    }

    private boolean isRoot(int root) throws MPIException {
        return root == MPI.ROOT || root == getRank() && !isInter();
    }

    /** The number of neighbours to receive from, or with a side of 1 to send to. */
    private int degree(int side) throws MPIException {
        if (getTopology() == MPI.CART) return 2 * Native.number("Cartdim_get", this);
        if (getTopology() == MPI.GRAPH) return Native.number("Graph_neighbors_count", this, getRank());
        int[][] degrees = {{0}, {0}};
        Native.flag("Dist_graph_neighbors_count", this, degrees[0], degrees[1]);
        return degrees[side][0];
    }

    private long sum(int[] counts) throws MPIException {
        Native.needs(getSize(), counts);
        return Arrays.stream(counts, 0, getSize()).asLongStream().sum();
    }

    /** See {@code MPI_Barrier}. */
    public void barrier() throws MPIException {
        Native.call("Barrier", this);
    }

    /** See {@code MPI_Ibarrier}. */
    public Request iBarrier() throws MPIException {
        return Native.start("Ibarrier", this);
    }

    /** See {@code MPI_Bcast}. */
    public void bcast(Object buf, int count, Datatype type, int root) throws MPIException {
        Native.call("Bcast", root == MPI.PROC_NULL ? null : Memory.of(buf, count, type, !isRoot(root)), count, type,
                root, this);
    }

    /** See {@code MPI_Ibcast}. */
    public Request iBcast(Buffer buf, int count, Datatype type, int root) throws MPIException {
        return Native.start("Ibcast", root == MPI.PROC_NULL ? null : Memory.of(Memory.direct(buf), count, type,
                !isRoot(root)), count, type, root, this);
    }

    /** See {@code MPI_Gather}. */
    public void gather(Object sendbuf, int sendcount, Datatype sendtype, Object recvbuf, int recvcount,
            Datatype recvtype, int root) throws MPIException {
        Native.call("Gather", root >= 0 ? Memory.of(sendbuf, sendcount, sendtype, false) : null, sendcount, sendtype,
                isRoot(root) ? Memory.of(recvbuf, peers() * (long) recvcount, recvtype, true) : null, recvcount,
                recvtype, root, this);
    }

    /** See {@code MPI_Igather}. */
    public Request iGather(Buffer sendbuf, int sendcount, Datatype sendtype, Buffer recvbuf, int recvcount,
            Datatype recvtype, int root) throws MPIException {
        return Native.start("Igather", root >= 0 ? Memory.of(Memory.direct(sendbuf), sendcount, sendtype,
                false) : null, sendcount, sendtype, isRoot(root) ? Memory.of(Memory.direct(recvbuf),
                peers() * (long) recvcount, recvtype, true) : null, recvcount, recvtype, root, this);
    }

    /** {@code MPI_Gather}, in place at the root. */
    public void gather(Object buf, int count, Datatype type, int root) throws MPIException {
        Native.call("Gather", isRoot(root) ? Memory.IN_PLACE : Memory.of(buf, count, type, false), count, type,
                isRoot(root) ? Memory.of(buf, peers() * (long) count, type, true) : null, count, type, root, this);
    }

    /** {@code MPI_Igather}, in place at the root. */
    public Request iGather(Buffer buf, int count, Datatype type, int root) throws MPIException {
        return Native.start("Igather", isRoot(root) ? Memory.IN_PLACE : Memory.of(Memory.direct(buf), count, type,
                false), count, type, isRoot(root) ? Memory.of(Memory.direct(buf), peers() * (long) count, type,
                true) : null, count, type, root, this);
    }

    /** See {@code MPI_Gatherv}. */
    public void gatherv(Object sendbuf, int sendcount, Datatype sendtype, Object recvbuf, int[] recvcounts,
            int[] recvdispls, Datatype recvtype, int root) throws MPIException {
        Native.call("Gatherv", root >= 0 ? Memory.of(sendbuf, sendcount, sendtype, false) : null, sendcount, sendtype,
                isRoot(root) ? Memory.of(recvbuf, peers(), recvcounts, recvdispls, recvtype, true) : null, recvcounts,
                recvdispls, recvtype, root, this);
    }

    /** See {@code MPI_Igatherv}. */
    public Request iGatherv(Buffer sendbuf, int sendcount, Datatype sendtype, Buffer recvbuf, int[] recvcounts,
            int[] recvdispls, Datatype recvtype, int root) throws MPIException {
        return Native.start("Igatherv", root >= 0 ? Memory.of(Memory.direct(sendbuf), sendcount, sendtype,
                false) : null, sendcount, sendtype, isRoot(root) ? Memory.of(Memory.direct(recvbuf), peers(),
                recvcounts, recvdispls, recvtype, true) : null, recvcounts, recvdispls, recvtype, root, this);
    }

    /** {@code MPI_Gatherv}, at the root, in place. */
    public void gatherv(Object recvbuf, int[] recvcounts, int[] recvdispls, Datatype recvtype,
            int root) throws MPIException {
        Native.call("Gatherv", Memory.IN_PLACE, 0, MPI.BYTE, Memory.of(recvbuf, peers(), recvcounts, recvdispls,
                recvtype, true), recvcounts, recvdispls, recvtype, root, this);
    }

    /** {@code MPI_Igatherv}, at the root, in place. */
    public Request iGatherv(Buffer recvbuf, int[] recvcounts, int[] recvdispls, Datatype recvtype,
            int root) throws MPIException {
        return Native.start("Igatherv", Memory.IN_PLACE, 0, MPI.BYTE, Memory.of(Memory.direct(recvbuf), peers(),
                recvcounts, recvdispls, recvtype, true), recvcounts, recvdispls, recvtype, root, this);
    }

    /** {@code MPI_Gatherv}, at the other ranks. */
    public void gatherv(Object sendbuf, int sendcount, Datatype sendtype, int root) throws MPIException {
        Native.call("Gatherv", Memory.of(sendbuf, sendcount, sendtype, false), sendcount, sendtype, null, null, null,
                MPI.BYTE, root, this);
    }

    /** {@code MPI_Igatherv}, at the other ranks. */
    public Request iGatherv(Buffer sendbuf, int sendcount, Datatype sendtype, int root) throws MPIException {
        return Native.start("Igatherv", Memory.of(Memory.direct(sendbuf), sendcount, sendtype, false), sendcount,
                sendtype, null, null, null, MPI.BYTE, root, this);
    }

    /** See {@code MPI_Scatter}. */
    public void scatter(Object sendbuf, int sendcount, Datatype sendtype, Object recvbuf, int recvcount,
            Datatype recvtype, int root) throws MPIException {
        Native.call("Scatter", isRoot(root) ? Memory.of(sendbuf, peers() * (long) sendcount, sendtype, false) : null,
                sendcount, sendtype, root >= 0 ? Memory.of(recvbuf, recvcount, recvtype, true) : null, recvcount,
                recvtype, root, this);
    }

    /** See {@code MPI_Iscatter}. */
    public Request iScatter(Buffer sendbuf, int sendcount, Datatype sendtype, Buffer recvbuf, int recvcount,
            Datatype recvtype, int root) throws MPIException {
        return Native.start("Iscatter", isRoot(root) ? Memory.of(Memory.direct(sendbuf), peers() * (long) sendcount,
                sendtype, false) : null, sendcount, sendtype, root >= 0 ? Memory.of(Memory.direct(recvbuf), recvcount,
                recvtype, true) : null, recvcount, recvtype, root, this);
    }

    /** {@code MPI_Scatter}, in place at the root. */
    public void scatter(Object buf, int count, Datatype type, int root) throws MPIException {
        Native.call("Scatter", isRoot(root) ? Memory.of(buf, peers() * (long) count, type, false) : null, count, type,
                isRoot(root) ? Memory.IN_PLACE : Memory.of(buf, count, type, true), count, type, root, this);
    }

    /** {@code MPI_Iscatter}, in place at the root. */
    public Request iScatter(Buffer buf, int count, Datatype type, int root) throws MPIException {
        return Native.start("Iscatter", isRoot(root) ? Memory.of(Memory.direct(buf), peers() * (long) count, type,
                false) : null, count, type, isRoot(root) ? Memory.IN_PLACE : Memory.of(Memory.direct(buf), count,
                type, true), count, type, root, this);
    }

    /** See {@code MPI_Scatterv}. */
    public void scatterv(Object sendbuf, int[] sendcounts, int[] senddispls, Datatype sendtype, Object recvbuf,
            int recvcount, Datatype recvtype, int root) throws MPIException {
        Native.call("Scatterv", isRoot(root) ? Memory.of(sendbuf, peers(), sendcounts, senddispls, sendtype,
                false) : null, sendcounts, senddispls, sendtype, root >= 0 ? Memory.of(recvbuf, recvcount, recvtype,
                true) : null, recvcount, recvtype, root, this);
    }

    /** See {@code MPI_Iscatterv}. */
    public Request iScatterv(Buffer sendbuf, int[] sendcounts, int[] senddispls, Datatype sendtype,
            Buffer recvbuf, int recvcount, Datatype recvtype, int root) throws MPIException {
        return Native.start("Iscatterv", isRoot(root) ? Memory.of(Memory.direct(sendbuf), peers(), sendcounts,
                senddispls, sendtype, false) : null, sendcounts, senddispls, sendtype,
                root >= 0 ? Memory.of(Memory.direct(recvbuf), recvcount, recvtype, true) : null, recvcount, recvtype,
                root, this);
    }

    /** {@code MPI_Scatterv}, at the root, in place. */
    public void scatterv(Object sendbuf, int[] sendcounts, int[] senddispls, Datatype sendtype,
            int root) throws MPIException {
        Native.call("Scatterv", Memory.of(sendbuf, peers(), sendcounts, senddispls, sendtype, false), sendcounts,
                senddispls, sendtype, Memory.IN_PLACE, 0, MPI.BYTE, root, this);
    }

    /** {@code MPI_Iscatterv}, at the root, in place. */
    public Request iScatterv(Buffer sendbuf, int[] sendcounts, int[] senddispls, Datatype sendtype,
            int root) throws MPIException {
        return Native.start("Iscatterv", Memory.of(Memory.direct(sendbuf), peers(), sendcounts, senddispls, sendtype,
                false), sendcounts, senddispls, sendtype, Memory.IN_PLACE, 0, MPI.BYTE, root, this);
    }

    /** {@code MPI_Scatterv}, at the other ranks. */
    public void scatterv(Object recvbuf, int recvcount, Datatype recvtype, int root) throws MPIException {
        Native.call("Scatterv", null, null, null, MPI.BYTE, Memory.of(recvbuf, recvcount, recvtype, true), recvcount,
                recvtype, root, this);
    }

    /** {@code MPI_Iscatterv}, at the other ranks. */
    public Request iScatterv(Buffer recvbuf, int recvcount, Datatype recvtype, int root) throws MPIException {
        return Native.start("Iscatterv", null, null, null, MPI.BYTE, Memory.of(Memory.direct(recvbuf), recvcount,
                recvtype, true), recvcount, recvtype, root, this);
    }

    /** See {@code MPI_Allgather}. */
    public void allGather(Object sendbuf, int sendcount, Datatype sendtype, Object recvbuf, int recvcount,
            Datatype recvtype) throws MPIException {
        Native.call("Allgather", Memory.of(sendbuf, sendcount, sendtype, false), sendcount, sendtype,
                Memory.of(recvbuf, peers() * (long) recvcount, recvtype, true), recvcount, recvtype, this);
    }

    /** See {@code MPI_Iallgather}. */
    public Request iAllGather(Buffer sendbuf, int sendcount, Datatype sendtype, Buffer recvbuf, int recvcount,
            Datatype recvtype) throws MPIException {
        return Native.start("Iallgather", Memory.of(Memory.direct(sendbuf), sendcount, sendtype, false), sendcount,
                sendtype, Memory.of(Memory.direct(recvbuf), peers() * (long) recvcount, recvtype, true), recvcount,
                recvtype, this);
    }

    /** {@code MPI_Allgather}, in place. */
    public void allGather(Object recvbuf, int recvcount, Datatype recvtype) throws MPIException {
        Native.call("Allgather", Memory.IN_PLACE, 0, MPI.BYTE, Memory.of(recvbuf, peers() * (long) recvcount,
                recvtype, true), recvcount, recvtype, this);
    }

    /** {@code MPI_Iallgather}, in place. */
    public Request iAllGather(Buffer recvbuf, int recvcount, Datatype recvtype) throws MPIException {
        return Native.start("Iallgather", Memory.IN_PLACE, 0, MPI.BYTE, Memory.of(Memory.direct(recvbuf),
                peers() * (long) recvcount, recvtype, true), recvcount, recvtype, this);
    }

    /** See {@code MPI_Neighbor_allgather}. */
    public void neighborAllGather(Object sendbuf, int sendcount, Datatype sendtype, Object recvbuf,
            int recvcount, Datatype recvtype) throws MPIException {
        Native.call("Neighbor_allgather", Memory.of(sendbuf, sendcount, sendtype, false), sendcount, sendtype,
                Memory.of(recvbuf, degree(0) * (long) recvcount, recvtype, true), recvcount, recvtype, this);
    }

    /** See {@code MPI_Ineighbor_allgather}. */
    public Request iNeighborAllGather(Buffer sendbuf, int sendcount, Datatype sendtype, Buffer recvbuf,
            int recvcount, Datatype recvtype) throws MPIException {
        return Native.start("Ineighbor_allgather", Memory.of(Memory.direct(sendbuf), sendcount, sendtype, false),
                sendcount, sendtype, Memory.of(Memory.direct(recvbuf), degree(0) * (long) recvcount, recvtype, true),
                recvcount, recvtype, this);
    }

    /** See {@code MPI_Allgatherv}. */
    public void allGatherv(Object sendbuf, int sendcount, Datatype sendtype, Object recvbuf, int[] recvcounts,
            int[] recvdispls, Datatype recvtype) throws MPIException {
        Native.call("Allgatherv", Memory.of(sendbuf, sendcount, sendtype, false), sendcount, sendtype,
                Memory.of(recvbuf, peers(), recvcounts, recvdispls, recvtype, true), recvcounts, recvdispls, recvtype,
                this);
    }

    /** See {@code MPI_Iallgatherv}. */
    public Request iAllGatherv(Buffer sendbuf, int sendcount, Datatype sendtype, Buffer recvbuf,
            int[] recvcounts, int[] recvdispls, Datatype recvtype) throws MPIException {
        return Native.start("Iallgatherv", Memory.of(Memory.direct(sendbuf), sendcount, sendtype, false), sendcount,
                sendtype, Memory.of(Memory.direct(recvbuf), peers(), recvcounts, recvdispls, recvtype, true),
                recvcounts, recvdispls, recvtype, this);
    }

    /** {@code MPI_Allgatherv}, in place. */
    public void allGatherv(Object recvbuf, int[] recvcounts, int[] recvdispls,
            Datatype recvtype) throws MPIException {
        Native.call("Allgatherv", Memory.IN_PLACE, 0, MPI.BYTE, Memory.of(recvbuf, peers(), recvcounts, recvdispls,
                recvtype, true), recvcounts, recvdispls, recvtype, this);
    }

    /** {@code MPI_Iallgatherv}, in place. */
    public Request iAllGatherv(Buffer recvbuf, int[] recvcounts, int[] recvdispls,
            Datatype recvtype) throws MPIException {
        return Native.start("Iallgatherv", Memory.IN_PLACE, 0, MPI.BYTE, Memory.of(Memory.direct(recvbuf), peers(),
                recvcounts, recvdispls, recvtype, true), recvcounts, recvdispls, recvtype, this);
    }

    /** See {@code MPI_Neighbor_allgatherv}. */
    public void neighborAllGatherv(Object sendbuf, int sendcount, Datatype sendtype, Object recvbuf,
            int[] recvcounts, int[] recvdispls, Datatype recvtype) throws MPIException {
        Native.call("Neighbor_allgatherv", Memory.of(sendbuf, sendcount, sendtype, false), sendcount, sendtype,
                Memory.of(recvbuf, degree(0), recvcounts, recvdispls, recvtype, true), recvcounts, recvdispls,
                recvtype, this);
    }

    /** See {@code MPI_Ineighbor_allgatherv}. */
    public Request iNeighborAllGatherv(Buffer sendbuf, int sendcount, Datatype sendtype, Buffer recvbuf,
            int[] recvcounts, int[] recvdispls, Datatype recvtype) throws MPIException {
        return Native.start("Ineighbor_allgatherv", Memory.of(Memory.direct(sendbuf), sendcount, sendtype, false),
                sendcount, sendtype, Memory.of(Memory.direct(recvbuf), degree(0), recvcounts, recvdispls, recvtype,
                true), recvcounts, recvdispls, recvtype, this);
    }

    /** See {@code MPI_Alltoall}. */
    public void allToAll(Object sendbuf, int sendcount, Datatype sendtype, Object recvbuf, int recvcount,
            Datatype recvtype) throws MPIException {
        Native.call("Alltoall", Memory.of(sendbuf, peers() * (long) sendcount, sendtype, false), sendcount, sendtype,
                Memory.of(recvbuf, peers() * (long) recvcount, recvtype, true), recvcount, recvtype, this);
    }

    /** See {@code MPI_Ialltoall}. */
    public Request iAllToAll(Buffer sendbuf, int sendcount, Datatype sendtype, Buffer recvbuf, int recvcount,
            Datatype recvtype) throws MPIException {
        return Native.start("Ialltoall", Memory.of(Memory.direct(sendbuf), peers() * (long) sendcount, sendtype,
                false), sendcount, sendtype, Memory.of(Memory.direct(recvbuf), peers() * (long) recvcount, recvtype,
                true), recvcount, recvtype, this);
    }

    /** See {@code MPI_Neighbor_alltoall}. */
    public void neighborAllToAll(Object sendbuf, int sendcount, Datatype sendtype, Object recvbuf,
            int recvcount, Datatype recvtype) throws MPIException {
        Native.call("Neighbor_alltoall", Memory.of(sendbuf, degree(1) * (long) sendcount, sendtype, false), sendcount,
                sendtype, Memory.of(recvbuf, degree(0) * (long) recvcount, recvtype, true), recvcount, recvtype, this);
    }

    /** See {@code MPI_Ineighbor_alltoall}. */
    public Request iNeighborAllToAll(Buffer sendbuf, int sendcount, Datatype sendtype, Buffer recvbuf,
            int recvcount, Datatype recvtype) throws MPIException {
        return Native.start("Ineighbor_alltoall", Memory.of(Memory.direct(sendbuf), degree(1) * (long) sendcount,
                sendtype, false), sendcount, sendtype, Memory.of(Memory.direct(recvbuf), degree(0) * (long) recvcount,
                recvtype, true), recvcount, recvtype, this);
    }

    /** See {@code MPI_Alltoallv}. */
    public void allToAllv(Object sendbuf, int[] sendcounts, int[] senddispls, Datatype sendtype, Object recvbuf,
            int[] recvcounts, int[] recvdispls, Datatype recvtype) throws MPIException {
        Native.call("Alltoallv", Memory.of(sendbuf, peers(), sendcounts, senddispls, sendtype, false), sendcounts,
                senddispls, sendtype, Memory.of(recvbuf, peers(), recvcounts, recvdispls, recvtype, true), recvcounts,
                recvdispls, recvtype, this);
    }

    /** See {@code MPI_Ialltoallv}. */
    public Request iAllToAllv(Buffer sendbuf, int[] sendcounts, int[] senddispls, Datatype sendtype,
            Buffer recvbuf, int[] recvcounts, int[] recvdispls, Datatype recvtype) throws MPIException {
        return Native.start("Ialltoallv", Memory.of(Memory.direct(sendbuf), peers(), sendcounts, senddispls, sendtype,
                false), sendcounts, senddispls, sendtype, Memory.of(Memory.direct(recvbuf), peers(), recvcounts,
                recvdispls, recvtype, true), recvcounts, recvdispls, recvtype, this);
    }

    /** See {@code MPI_Neighbor_alltoallv}. */
    public void neighborAllToAllv(Object sendbuf, int[] sendcounts, int[] senddispls, Datatype sendtype,
            Object recvbuf, int[] recvcounts, int[] recvdispls, Datatype recvtype) throws MPIException {
        Native.call("Neighbor_alltoallv", Memory.of(sendbuf, degree(1), sendcounts, senddispls, sendtype, false),
                sendcounts, senddispls, sendtype, Memory.of(recvbuf, degree(0), recvcounts, recvdispls, recvtype,
                true), recvcounts, recvdispls, recvtype, this);
    }

    /** See {@code MPI_Ineighbor_alltoallv}. */
    public Request iNeighborAllToAllv(Buffer sendbuf, int[] sendcounts, int[] senddispls, Datatype sendtype,
            Buffer recvbuf, int[] recvcounts, int[] recvdispls, Datatype recvtype) throws MPIException {
        return Native.start("Ineighbor_alltoallv", Memory.of(Memory.direct(sendbuf), degree(1), sendcounts,
                senddispls, sendtype, false), sendcounts, senddispls, sendtype, Memory.of(Memory.direct(recvbuf),
                degree(0), recvcounts, recvdispls, recvtype, true), recvcounts, recvdispls, recvtype, this);
    }

    /** See {@code MPI_Alltoallw}. */
    public void allToAllw(Buffer sendbuf, int[] sendcounts, int[] senddispls, Datatype[] sendtype,
            Buffer recvbuf, int[] recvcounts, int[] recvdispls, Datatype[] recvtype) throws MPIException {
        Native.call("Alltoallw", Memory.of(sendbuf, peers(), sendcounts, senddispls, sendtype, false), sendcounts,
                senddispls, sendtype, Memory.of(recvbuf, peers(), recvcounts, recvdispls, recvtype, true), recvcounts,
                recvdispls, recvtype, this);
    }

    /** See {@code MPI_Ialltoallw}. */
    public Request iAllToAllw(Buffer sendbuf, int[] sendcounts, int[] senddispls, Datatype[] sendtype,
            Buffer recvbuf, int[] recvcounts, int[] recvdispls, Datatype[] recvtype) throws MPIException {
        return Native.start("Ialltoallw", Memory.of(Memory.direct(sendbuf), peers(), sendcounts, senddispls, sendtype,
                false), sendcounts, senddispls, sendtype, Memory.of(Memory.direct(recvbuf), peers(), recvcounts,
                recvdispls, recvtype, true), recvcounts, recvdispls, recvtype, this);
    }

    /** See {@code MPI_Reduce}. */
    public void reduce(Object sendbuf, Object recvbuf, int count, Datatype type, Op op,
            int root) throws MPIException {
        Native.call("Reduce", root >= 0 ? Memory.of(sendbuf, count, type, false) : null,
                isRoot(root) ? Memory.of(recvbuf, count, type, true) : null, count, Op.bind(op, type), op, root, this);
    }

    /** See {@code MPI_Ireduce}. */
    public Request iReduce(Buffer sendbuf, Buffer recvbuf, int count, Datatype type, Op op,
            int root) throws MPIException {
        return Native.start("Ireduce", root >= 0 ? Memory.of(Memory.direct(sendbuf), count, type, false) : null,
                isRoot(root) ? Memory.of(Memory.direct(recvbuf), count, type, true) : null, count, Op.bind(op, type), op,
                root, this);
    }

    /** {@code MPI_Reduce}, in place. */
    public void reduce(Object buf, int count, Datatype type, Op op, int root) throws MPIException {
        Native.call("Reduce", isRoot(root) ? Memory.IN_PLACE : Memory.of(buf, count, type, false),
                isRoot(root) ? Memory.of(buf, count, type, true) : null, count, Op.bind(op, type), op, root, this);
    }

    /** {@code MPI_Ireduce}, in place. */
    public Request iReduce(Buffer buf, int count, Datatype type, Op op, int root) throws MPIException {
        return Native.start("Ireduce", isRoot(root) ? Memory.IN_PLACE : Memory.of(Memory.direct(buf), count, type,
                false), isRoot(root) ? Memory.of(Memory.direct(buf), count, type, true) : null, count, Op.bind(op, type),
                op, root, this);
    }

    /** See {@code MPI_Allreduce}. */
    public void allReduce(Object sendbuf, Object recvbuf, int count, Datatype type, Op op) throws MPIException {
        Native.call("Allreduce", Memory.of(sendbuf, count, type, false), Memory.of(recvbuf, count, type, true), count,
                Op.bind(op, type), op, this);
    }

    /** See {@code MPI_Iallreduce}. */
    public Request iAllReduce(Buffer sendbuf, Buffer recvbuf, int count, Datatype type,
            Op op) throws MPIException {
        return Native.start("Iallreduce", Memory.of(Memory.direct(sendbuf), count, type, false),
                Memory.of(Memory.direct(recvbuf), count, type, true), count, Op.bind(op, type), op, this);
    }

    /** {@code MPI_Allreduce}, in place. */
    public void allReduce(Object buf, int count, Datatype type, Op op) throws MPIException {
        Native.call("Allreduce", Memory.IN_PLACE, Memory.of(buf, count, type, true), count, Op.bind(op, type), op, this);
    }

    /** {@code MPI_Iallreduce}, in place. */
    public Request iAllReduce(Buffer buf, int count, Datatype type, Op op) throws MPIException {
        return Native.start("Iallreduce", Memory.IN_PLACE, Memory.of(Memory.direct(buf), count, type, true), count,
                Op.bind(op, type), op, this);
    }

    /** See {@code MPI_Reduce_scatter}. */
    public void reduceScatter(Object sendbuf, Object recvbuf, int[] recvcounts, Datatype type,
            Op op) throws MPIException {
        Native.call("Reduce_scatter", Memory.of(sendbuf, sum(recvcounts), type, false), Memory.of(recvbuf,
                recvcounts[getRank()], type, true), recvcounts, Op.bind(op, type), op, this);
    }

    /** See {@code MPI_Ireduce_scatter}. */
    public Request iReduceScatter(Buffer sendbuf, Buffer recvbuf, int[] recvcounts, Datatype type,
            Op op) throws MPIException {
        return Native.start("Ireduce_scatter", Memory.of(Memory.direct(sendbuf), sum(recvcounts), type, false),
                Memory.of(Memory.direct(recvbuf), recvcounts[getRank()], type, true), recvcounts, Op.bind(op, type), op,
                this);
    }

    /** {@code MPI_Reduce_scatter}, in place. */
    public void reduceScatter(Object buf, int[] recvcounts, Datatype type, Op op) throws MPIException {
        Native.call("Reduce_scatter", Memory.IN_PLACE, Memory.of(buf, sum(recvcounts), type, true), recvcounts,
                Op.bind(op, type), op, this);
    }

    /** {@code MPI_Ireduce_scatter}, in place. */
    public Request iReduceScatter(Buffer buf, int[] recvcounts, Datatype type, Op op) throws MPIException {
        return Native.start("Ireduce_scatter", Memory.IN_PLACE, Memory.of(Memory.direct(buf), sum(recvcounts), type,
                true), recvcounts, Op.bind(op, type), op, this);
    }

    /** See {@code MPI_Reduce_scatter_block}. */
    public void reduceScatterBlock(Object sendbuf, Object recvbuf, int count, Datatype type,
            Op op) throws MPIException {
        Native.call("Reduce_scatter_block", Memory.of(sendbuf, getSize() * (long) count, type, false),
                Memory.of(recvbuf, count, type, true), count, Op.bind(op, type), op, this);
    }

    /** See {@code MPI_Ireduce_scatter_block}. */
    public Request iReduceScatterBlock(Buffer sendbuf, Buffer recvbuf, int count, Datatype type,
            Op op) throws MPIException {
        return Native.start("Ireduce_scatter_block", Memory.of(Memory.direct(sendbuf), getSize() * (long) count, type,
                false), Memory.of(Memory.direct(recvbuf), count, type, true), count, Op.bind(op, type), op, this);
    }

    /** {@code MPI_Reduce_scatter_block}, in place. */
    public void reduceScatterBlock(Object buf, int count, Datatype type, Op op) throws MPIException {
        Native.call("Reduce_scatter_block", Memory.IN_PLACE, Memory.of(buf, getSize() * (long) count, type, true),
                count, Op.bind(op, type), op, this);
    }

    /** {@code MPI_Ireduce_scatter_block}, in place. */
    public Request iReduceScatterBlock(Buffer buf, int count, Datatype type, Op op) throws MPIException {
        return Native.start("Ireduce_scatter_block", Memory.IN_PLACE, Memory.of(Memory.direct(buf),
                getSize() * (long) count, type, true), count, Op.bind(op, type), op, this);
    }
}
