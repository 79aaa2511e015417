package mpi;

import java.nio.Buffer;
import java.util.Arrays;

/** A communicator within one group. */
public class Intracomm extends Comm {
    Intracomm(long handle) {
        super(handle);
    }

    @Override
    public Intracomm clone() {
        return unchecked(this::dup);
    }

    @Override
    public Intracomm dup() throws MPIException {
        return new Intracomm(Native.wide("Comm_dup", this));
    }

    @Override
    public Intracomm dupWithInfo(Info info) throws MPIException {
        return new Intracomm(Native.wide("Comm_dup_with_info", this, info));
    }

    @Override
    public Intracomm iDup() throws MPIException {
        return startDuplicate(new Intracomm(Constants.MPI_COMM_NULL));
    }

    /** See {@code MPI_Comm_split}. */
    public final Intracomm split(int colour, int key) throws MPIException {
        return new Intracomm(Native.wide("Comm_split", this, colour, key));
    }

    /** See {@code MPI_Comm_split_type}. */
    public final Intracomm splitType(int splitType, int key, Info info) throws MPIException {
        return new Intracomm(Native.wide("Comm_split_type", this, splitType, key, info));
    }

    /** See {@code MPI_Comm_create}. */
    public final Intracomm create(Group group) throws MPIException {
        return new Intracomm(Native.wide("Comm_create", this, group));
    }

    /** See {@code MPI_Comm_create_group}. */
    public final Intracomm createGroup(Group group, int tag) throws MPIException {
        return new Intracomm(Native.wide("Comm_create_group", this, group, tag));
    }

    /** See {@code MPI_Close_port}. */
    public static void closePort(String name) throws MPIException {
        Native.call("Close_port", name);
    }

    /** See {@code MPI_Cart_create}. */
    public final CartComm createCart(int[] dims, boolean[] periods, boolean reorder) throws MPIException {
        Native.needs(dims.length, periods);
        return new CartComm(Native.wide("Cart_create", this, dims.length, dims, periods, reorder));
    }

    /** See {@code MPI_Graph_create}. */
    public final GraphComm createGraph(int[] index, int[] edges, boolean reorder) throws MPIException {
        Native.needs(Arrays.stream(index).max().orElse(0), edges);
        return new GraphComm(Native.wide("Graph_create", this, index.length, index, edges, reorder));
    }

    /** See {@code MPI_Dist_graph_create}. */
    public final GraphComm createDistGraph(int[] sources, int[] degrees, int[] destinations, int[] weights, Info info,
            boolean reorder) throws MPIException {
        Native.needs(sources.length, degrees);
        Native.needs(Arrays.stream(degrees, 0, sources.length).asLongStream().sum(), destinations);
        Object given = weights(weights, destinations);
        return new GraphComm(Native.wide("Dist_graph_create", this, sources.length, sources, degrees, destinations,
                given, info, reorder));
    }

    /** The same without weights. */
    public final GraphComm createDistGraph(int[] sources, int[] degrees, int[] destinations, Info info,
            boolean reorder) throws MPIException {
        return createDistGraph(sources, degrees, destinations, null, info, reorder);
    }

    /** See {@code MPI_Dist_graph_create_adjacent}. */
    public final GraphComm createDistGraphAdjacent(int[] sources, int[] sourceWeights, int[] destinations,
            int[] destWeights, Info info, boolean reorder) throws MPIException {
        return new GraphComm(Native.wide("Dist_graph_create_adjacent", this, sources.length, sources,
                weights(sourceWeights, sources), destinations.length, destinations, weights(destWeights,
                destinations), info, reorder));
    }

    /** The same without weights. */
    public final GraphComm createDistGraphAdjacent(int[] sources, int[] destinations, Info info,
            boolean reorder) throws MPIException {
        return createDistGraphAdjacent(sources, null, destinations, null, info, reorder);
    }

    private static Object weights(int[] weights, int[] edges) throws MPIException {
        if (weights == null) return Constants.MPI_UNWEIGHTED;
        Native.needs(edges.length, weights);
        return weights;
    }

    /** See {@code MPI_Scan}. */
    public final void scan(Object sendbuf, Object recvbuf, int count, Datatype type, Op op) throws MPIException {
        Native.call("Scan", Memory.of(sendbuf, count, type, false), Memory.of(recvbuf, count, type, true), count,
                Op.bind(op, type), op, this);
    }

    /** See {@code MPI_Iscan}. */
    public final Request iScan(Buffer sendbuf, Buffer recvbuf, int count, Datatype type, Op op) throws MPIException {
        return Native.start("Iscan", Memory.of(Memory.direct(sendbuf), count, type, false),
                Memory.of(Memory.direct(recvbuf), count, type, true), count, Op.bind(op, type), op, this);
    }

    /** {@code MPI_Scan}, in place. */
    public final void scan(Object buf, int count, Datatype type, Op op) throws MPIException {
        Native.call("Scan", Memory.IN_PLACE, Memory.of(buf, count, type, true), count, Op.bind(op, type), op, this);
    }

    /** {@code MPI_Iscan}, in place. */
    public final Request iScan(Buffer buf, int count, Datatype type, Op op) throws MPIException {
        return Native.start("Iscan", Memory.IN_PLACE, Memory.of(Memory.direct(buf), count, type, true), count,
                Op.bind(op, type), op, this);
    }

    /** See {@code MPI_Exscan}. */
    public final void exScan(Object sendbuf, Object recvbuf, int count, Datatype type, Op op) throws MPIException {
        Memory result = getRank() == 0 ? null : Memory.of(recvbuf, count, type, true);
        Native.call("Exscan", Memory.of(sendbuf, count, type, false), result, count, Op.bind(op, type), op, this);
    }

    /** See {@code MPI_Iexscan}. */
    public final Request iExScan(Buffer sendbuf, Buffer recvbuf, int count, Datatype type, Op op) throws MPIException {
        Memory result = getRank() == 0 ? null : Memory.of(Memory.direct(recvbuf), count, type, true);
        return Native.start("Iexscan", Memory.of(Memory.direct(sendbuf), count, type, false), result, count,
                Op.bind(op, type), op, this);
    }

    /** {@code MPI_Exscan}, in place. */
    public final void exScan(Object buf, int count, Datatype type, Op op) throws MPIException {
        Native.call("Exscan", Memory.IN_PLACE, Memory.of(buf, count, type, true), count, Op.bind(op, type), op, this);
    }

    /** {@code MPI_Iexscan}, in place. */
    public final Request iExScan(Buffer buf, int count, Datatype type, Op op) throws MPIException {
        return Native.start("Iexscan", Memory.IN_PLACE, Memory.of(Memory.direct(buf), count, type, true), count,
                Op.bind(op, type), op, this);
    }

    /** See {@code MPI_Open_port}. */
    public static String openPort() throws MPIException {
        return Native.text("Open_port", MPI.INFO_NULL);
    }

    /** See {@code MPI_Open_port}. */
    public static String openPort(Info info) throws MPIException {
        return Native.text("Open_port", info);
    }

    /** See {@code MPI_Comm_accept}. */
    public final Intercomm accept(String port, int root) throws MPIException {
        return new Intercomm(Native.wide("Comm_accept", port, MPI.INFO_NULL, root, this));
    }

    /** See {@code MPI_Comm_accept}. */
    public final Intercomm accept(String port, Info info, int root) throws MPIException {
        return new Intercomm(Native.wide("Comm_accept", port, info, root, this));
    }

    /** See {@code MPI_Comm_connect}. */
    public final Intercomm connect(String port, int root) throws MPIException {
        return new Intercomm(Native.wide("Comm_connect", port, MPI.INFO_NULL, root, this));
    }

    /** See {@code MPI_Comm_connect}. */
    public final Intercomm connect(String port, Info info, int root) throws MPIException {
        return new Intercomm(Native.wide("Comm_connect", port, info, root, this));
    }

    /** See {@code MPI_Publish_name}. */
    public static void publishName(String service, String port) throws MPIException {
        Native.call("Publish_name", service, MPI.INFO_NULL, port);
    }

    /** See {@code MPI_Publish_name}. */
    public static void publishName(String service, Info info, String port) throws MPIException {
        Native.call("Publish_name", service, info, port);
    }

    /** See {@code MPI_Unpublish_name}. */
    public static void unpublishName(String service, String port) throws MPIException {
        Native.call("Unpublish_name", service, MPI.INFO_NULL, port);
    }

    /** See {@code MPI_Unpublish_name}. */
    public static void unpublishName(String service, Info info, String port) throws MPIException {
        Native.call("Unpublish_name", service, info, port);
    }

    /** See {@code MPI_Lookup_name}. */
    public static String lookupName(String service) throws MPIException {
        return Native.text("Lookup_name", service, MPI.INFO_NULL);
    }

    /** See {@code MPI_Lookup_name}. */
    public static String lookupName(String service, Info info) throws MPIException {
        return Native.text("Lookup_name", service, info);
    }

    /** See {@code MPI_Comm_spawn}. */
    public final Intercomm spawn(String command, String[] argv, int maxprocs, Info info, int root,
            int[] errcodes) throws MPIException {
        String[][] arguments = {argv};
        return spawnMultiple(new String[] {command}, arguments, new int[] {maxprocs}, new Info[] {info}, root,
                errcodes);
    }

    /** See {@code MPI_Comm_spawn_multiple}. */
    public final Intercomm spawnMultiple(String[] commands, String[][] argv, int[] maxprocs, Info[] info, int root,
            int[] errcodes) throws MPIException {
        int count = getRank() == root ? commands.length : 0;
        Native.needs(count, maxprocs, info, argv == null ? commands : argv);
        long[] made = {0};
        Native.call("Comm_spawn_multiple", count, commands, argv, maxprocs, info, root, this, made, null);
        if (errcodes != null) Arrays.fill(errcodes, MPI.SUCCESS);
        return new Intercomm(made[0]);
    }
}
