package mpi;

/** A communicator between two groups. */
public final class Intercomm extends Comm {
    Intercomm(long handle) {
        super(handle);
    }

    @Override
    public Intercomm clone() {
        return unchecked(this::dup);
    }

    @Override
    public Intercomm dup() throws MPIException {
        return new Intercomm(Native.wide("Comm_dup", this));
    }

    @Override
    public Intercomm dupWithInfo(Info info) throws MPIException {
        return new Intercomm(Native.wide("Comm_dup_with_info", this, info));
    }

    @Override
    public Intercomm iDup() throws MPIException {
        return startDuplicate(new Intercomm(Constants.MPI_COMM_NULL));
    }

    /** See {@code MPI_Comm_remote_size}. */
    public int getRemoteSize() throws MPIException {
        return Native.number("Comm_remote_size", this);
    }

    /** See {@code MPI_Comm_remote_group}. */
    public Group getRemoteGroup() throws MPIException {
        return new Group(Native.wide("Comm_remote_group", this));
    }

    /** See {@code MPI_Intercomm_merge}. */
    public Intracomm merge(boolean high) throws MPIException {
        return new Intracomm(Native.wide("Intercomm_merge", this, high));
    }

    /** See {@code MPI_Comm_get_parent}. */
    public static Intercomm getParent() throws MPIException {
        return new Intercomm(Native.wide("Comm_get_parent"));
    }
}
