package mpi;

import java.nio.Buffer;

/** A group of processes that talk to each other. A buffer is a primitive array or a {@link Buffer}. */
public class Comm extends Collectives implements Freeable, Cloneable {
    /** For {@link Intracomm#splitType}: the ranks that can share memory. */
    public static final int TYPE_SHARED = Constants.COMM_TYPE_SHARED;
    private Request request;

    Comm(long handle) {
        super(handle);
    }

    final <C extends Comm> C startDuplicate(C duplicate) throws MPIException {
        long[] made = {0};
        ((Comm) duplicate).request = Native.start("Comm_idup", this, made);
        duplicate.handle = made[0];
        return duplicate;
    }

    /** The request of the {@link #iDup} that made it, or null. */
    public final Request getRequest() {
        return request;
    }

    @Override
    public Comm clone() {
        return unchecked(this::dup);
    }

    /** See {@code MPI_Comm_dup}. */
    public Comm dup() throws MPIException {
        return new Comm(Native.wide("Comm_dup", this));
    }

    /** See {@code MPI_Comm_dup_with_info}. */
    public Comm dupWithInfo(Info info) throws MPIException {
        return new Comm(Native.wide("Comm_dup_with_info", this, info));
    }

    /** Starts a duplicate, which can be used once its {@link #getRequest} is complete. */
    public Comm iDup() throws MPIException {
        return startDuplicate(new Comm(Constants.MPI_COMM_NULL));
    }

    /** See {@code MPI_Comm_free}. */
    public void free() throws MPIException {
        update("Comm_free");
    }

    /** Whether it is the null handle, as it is once freed. */
    public boolean isNull() {
        return handle == Constants.MPI_COMM_NULL;
    }

    /** See {@code MPI_Comm_disconnect}. */
    public final void disconnect() throws MPIException {
        update("Comm_disconnect");
    }

    /** See {@code MPI_Comm_compare}. */
    public static int compare(Comm comm1, Comm comm2) throws MPIException {
        return Native.number("Comm_compare", comm1, comm2);
    }

    /** See {@code MPI_Comm_set_info}. */
    public final void setInfo(Info info) throws MPIException {
        Native.call("Comm_set_info", this, info);
    }

    /** See {@code MPI_Comm_get_info}. */
    public final Info getInfo() throws MPIException {
        return new Info(Native.wide("Comm_get_info", this));
    }

    /** See {@code MPI_Comm_group}. */
    public final Group getGroup() throws MPIException {
        return new Group(Native.wide("Comm_group", this));
    }

    /** See {@code MPI_Abort}. */
    public final void abort(int errorcode) throws MPIException {
        Native.call("Abort", this, errorcode);
    }

    /** See {@code MPI_Intercomm_create}. */
    public final Intercomm createIntercomm(Comm localComm, int localLeader, int remoteLeader,
            int tag) throws MPIException {
        return new Intercomm(Native.wide("Intercomm_create", localComm, localLeader, this, remoteLeader, tag));
    }

    /** See {@code MPI_Sendrecv}. */
    public final Status sendRecv(Object sendbuf, int sendcount, Datatype sendtype, int dest, int sendtag,
            Object recvbuf, int recvcount, Datatype recvtype, int source, int recvtag) throws MPIException {
        return Native.status("Sendrecv", Memory.of(sendbuf, sendcount, sendtype, false), sendcount, sendtype, dest,
                sendtag, Memory.of(recvbuf, recvcount, recvtype, true), recvcount, recvtype, source, recvtag, this);
    }

    /** See {@code MPI_Sendrecv_replace}. */
    public final Status sendRecvReplace(Object buf, int count, Datatype type, int dest, int sendtag, int source,
            int recvtag) throws MPIException {
        return Native.status("Sendrecv_replace", Memory.of(buf, count, type, true), count, type, dest, sendtag,
                source, recvtag, this);
    }

    /** See {@code MPI_Probe}. */
    public final Status probe(int source, int tag) throws MPIException {
        return Native.status("Probe", source, tag, this);
    }

    /** See {@code MPI_Pack_size}. */
    public final int packSize(int incount, Datatype type) throws MPIException {
        return Native.number("Pack_size", incount, type, this);
    }

    /** See {@code MPI_Reduce_local}. */
    public static void reduceLocal(Object inbuf, Object inoutbuf, int count, Datatype type, Op op) throws MPIException {
        Native.call("Reduce_local", Memory.of(inbuf, count, type, false), Memory.of(inoutbuf, count, type, true),
                count, Op.bind(op, type), op);
    }

    /** See {@code MPI_Send}. */
    public final void send(Object buf, int count, Datatype type, int dest, int tag) throws MPIException {
        Native.call("Send", Memory.of(buf, count, type, false), count, type, dest, tag, this);
    }

    /** See {@code MPI_Isend}. */
    public final Request iSend(Buffer buf, int count, Datatype type, int dest, int tag) throws MPIException {
        return Native.start("Isend", Memory.of(Memory.direct(buf), count, type, false), count, type, dest, tag, this);
    }

    /** See {@code MPI_Send_init}. */
    public final Prequest sendInit(Buffer buf, int count, Datatype type, int dest, int tag) throws MPIException {
        return new Prequest("Send_init", Memory.of(Memory.direct(buf), count, type, false), count, type, dest, tag,
                this);
    }

    /** See {@code MPI_Bsend}. */
    public final void bSend(Object buf, int count, Datatype type, int dest, int tag) throws MPIException {
        Native.call("Bsend", Memory.of(buf, count, type, false), count, type, dest, tag, this);
    }

    /** See {@code MPI_Ibsend}. */
    public final Request ibSend(Buffer buf, int count, Datatype type, int dest, int tag) throws MPIException {
        return Native.start("Ibsend", Memory.of(Memory.direct(buf), count, type, false), count, type, dest, tag, this);
    }

    /** See {@code MPI_Bsend_init}. */
    public final Prequest bSendInit(Buffer buf, int count, Datatype type, int dest, int tag) throws MPIException {
        return new Prequest("Bsend_init", Memory.of(Memory.direct(buf), count, type, false), count, type, dest, tag,
                this);
    }

    /** See {@code MPI_Ssend}. */
    public final void sSend(Object buf, int count, Datatype type, int dest, int tag) throws MPIException {
        Native.call("Ssend", Memory.of(buf, count, type, false), count, type, dest, tag, this);
    }

    /** See {@code MPI_Issend}. */
    public final Request isSend(Buffer buf, int count, Datatype type, int dest, int tag) throws MPIException {
        return Native.start("Issend", Memory.of(Memory.direct(buf), count, type, false), count, type, dest, tag, this);
    }

    /** See {@code MPI_Ssend_init}. */
    public final Prequest sSendInit(Buffer buf, int count, Datatype type, int dest, int tag) throws MPIException {
        return new Prequest("Ssend_init", Memory.of(Memory.direct(buf), count, type, false), count, type, dest, tag,
                this);
    }

    /** See {@code MPI_Rsend}. */
    public final void rSend(Object buf, int count, Datatype type, int dest, int tag) throws MPIException {
        Native.call("Rsend", Memory.of(buf, count, type, false), count, type, dest, tag, this);
    }

    /** See {@code MPI_Irsend}. */
    public final Request irSend(Buffer buf, int count, Datatype type, int dest, int tag) throws MPIException {
        return Native.start("Irsend", Memory.of(Memory.direct(buf), count, type, false), count, type, dest, tag, this);
    }

    /** See {@code MPI_Rsend_init}. */
    public final Prequest rSendInit(Buffer buf, int count, Datatype type, int dest, int tag) throws MPIException {
        return new Prequest("Rsend_init", Memory.of(Memory.direct(buf), count, type, false), count, type, dest, tag,
                this);
    }

    /** See {@code MPI_Recv}. */
    public final Status recv(Object buf, int count, Datatype type, int source, int tag) throws MPIException {
        return Native.status("Recv", Memory.of(buf, count, type, true), count, type, source, tag, this);
    }

    /** See {@code MPI_Irecv}. */
    public final Request iRecv(Buffer buf, int count, Datatype type, int source, int tag) throws MPIException {
        return Native.start("Irecv", Memory.of(Memory.direct(buf), count, type, true), count, type, source, tag, this);
    }

    /** See {@code MPI_Recv_init}. */
    public final Prequest recvInit(Buffer buf, int count, Datatype type, int source, int tag) throws MPIException {
        return new Prequest("Recv_init", Memory.of(Memory.direct(buf), count, type, true), count, type, source, tag,
                this);
    }

    /** As {@link #probe}, or null if there is no such message yet. */
    public final Status iProbe(int source, int tag) throws MPIException {
        int[] flag = {0};
        Status status = Native.status("Iprobe", source, tag, this, flag);
        return flag[0] != 0 ? status : null;
    }

    /** Packs data at a position, and gives the position after it. */
    public final int pack(Object inbuf, int incount, Datatype type, byte[] outbuf, int position) throws MPIException {
        int room = packedBytes(outbuf, position, incount, type);
        int[] used = {0};
        Native.call("Pack", Memory.of(inbuf, incount, type, false), incount, type,
                Memory.bytes(MPI.slice(outbuf, position), room, true), room, used, this);
        return position + used[0];
    }

    /** Unpacks data from a position, and gives the position after it. */
    public final int unpack(byte[] inbuf, int position, Object outbuf, int outcount,
            Datatype type) throws MPIException {
        int room = packedBytes(inbuf, position, outcount, type);
        int[] used = {0};
        Native.call("Unpack", Memory.bytes(MPI.slice(inbuf, position), room, false), room, used,
                Memory.of(outbuf, outcount, type, true), outcount, type, this);
        return position + used[0];
    }

    /** How much of the array a call may touch. Only that is copied, so that many small calls stay cheap. */
    private int packedBytes(byte[] packed, int position, int count, Datatype type) throws MPIException {
        if (position < 0 || position > packed.length) {
            throw new MPIException(MPI.ERR_ARG, "the position is " + position + ", but the array has " + packed.length + " bytes");
        }
        return (int) Math.min(packed.length - position, Native.wide("Pack_size_c", count, type, this));
    }

    /** Makes a key whose attributes are shared by duplicates. */
    public static int createKeyval() throws MPIException {
        return Attributes.createKeyval("Comm");
    }

    /** See {@code MPI_Comm_free_keyval}. */
    public static void freeKeyval(int keyval) throws MPIException {
        Native.call("Comm_free_keyval", (Object) new int[] {keyval});
    }

    /** See {@code MPI_Comm_set_attr}. */
    public void setAttr(int keyval, Object value) throws MPIException {
        Attributes.set("Comm", this, keyval, value);
    }

    /** The attribute's value, or null. */
    public Object getAttr(int keyval) throws MPIException {
        return Attributes.get("Comm", this, keyval);
    }

    /** See {@code MPI_Comm_delete_attr}. */
    public void deleteAttr(int keyval) throws MPIException {
        Native.call("Comm_delete_attr", this, keyval);
    }

    /** See {@code MPI_Comm_set_name}. */
    public void setName(String name) throws MPIException {
        Native.call("Comm_set_name", this, name);
    }

    /** See {@code MPI_Comm_get_name}. */
    public String getName() throws MPIException {
        return Native.text("Comm_get_name", this);
    }

    /** See {@code MPI_Comm_set_errhandler}. */
    public void setErrhandler(Errhandler errhandler) throws MPIException {
        Native.call("Comm_set_errhandler", this, errhandler);
    }

    /** See {@code MPI_Comm_get_errhandler}. */
    public Errhandler getErrhandler() throws MPIException {
        return new Errhandler(Native.wide("Comm_get_errhandler", this));
    }

    /** See {@code MPI_Comm_call_errhandler}. */
    public void callErrhandler(int errorCode) throws MPIException {
        Native.call("Comm_call_errhandler", this, errorCode);
    }
}
