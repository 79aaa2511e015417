package mpi;

import java.nio.Buffer;

/** A message that a probe has set aside. */
public final class Message extends Handle {
    /** Makes a place for one. */
    public Message() {
        super(Constants.MPI_MESSAGE_NULL);
    }

    /** Whether it holds none. */
    public boolean isNull() {
        return handle == Constants.MPI_MESSAGE_NULL;
    }

    /** Whether it is from {@code PROC_NULL}. */
    public boolean isNoProc() {
        return handle == Constants.MPI_MESSAGE_NO_PROC;
    }

    /** See {@code MPI_Mprobe}. */
    public Status mProbe(int source, int tag, Comm comm) throws MPIException {
        long[] message = {handle};
        Status status = Native.status("Mprobe", source, tag, comm, message);
        handle = message[0];
        return status;
    }

    /** As {@link #mProbe}, or null if there is none. */
    public Status imProbe(int source, int tag, Comm comm) throws MPIException {
        long[] message = {handle};
        int[] flag = {0};
        Status status = Native.status("Improbe", source, tag, comm, flag, message);
        handle = message[0];
        return flag[0] != 0 ? status : null;
    }

    /** See {@code MPI_Mrecv}. */
    public Status mRecv(Object buf, int count, Datatype type) throws MPIException {
        long[] message = {handle};
        try {
            return Native.status("Mrecv", Memory.of(buf, count, type, true), count, type, message);
        } finally {
            handle = message[0];
        }
    }

    /** See {@code MPI_Imrecv}. */
    public Request imRecv(Buffer buf, int count, Datatype type) throws MPIException {
        long[] message = {handle};
        try {
            return Native.start("Imrecv", Memory.of(Memory.direct(buf), count, type, true), count, type, message);
        } finally {
            handle = message[0];
        }
    }
}
