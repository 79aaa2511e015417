package mpi;

/** What is known of a message. */
public final class Status {
    final int[] data = new int[Constants.F_STATUS_SIZE];
    int index;

    Status() {
    }

    /** See {@code MPI_Get_count}. */
    public int getCount(Datatype datatype) throws MPIException {
        return Native.number("Get_count", data, datatype);
    }

    /** See {@code MPI_Test_cancelled}. */
    public boolean isCancelled() throws MPIException {
        return Native.flag("Test_cancelled", data);
    }

    /** See {@code MPI_Get_elements}. */
    public int getElements(Datatype datatype) throws MPIException {
        return Native.number("Get_elements", data, datatype);
    }

    /** See {@code MPI_Status_set_elements}. */
    public void setElements(Datatype datatype, int count) throws MPIException {
        Native.call("Status_set_elements", data, datatype, count);
    }

    /** See {@code MPI_Status_set_cancelled}. */
    public void setCancelled(boolean flag) throws MPIException {
        Native.call("Status_set_cancelled", data, flag);
    }

    /** See {@code MPI_Get_elements_x}. */
    public Count getElementsX(Datatype datatype) throws MPIException {
        return new Count(Native.wide("Get_elements_x", data, datatype));
    }

    /** See {@code MPI_Status_set_elements_x}. */
    public void setElementsX(Datatype datatype, Count count) throws MPIException {
        Native.call("Status_set_elements_x", data, datatype, count.getCount());
    }

    /** The sender's rank. */
    public int getSource() {
        return data[Constants.F_SOURCE];
    }

    /** The tag. */
    public int getTag() {
        return data[Constants.F_TAG];
    }

    /** The error code. */
    public int getError() {
        return data[Constants.F_ERROR];
    }

    /** The request's place in the array that was waited on. */
    public int getIndex() {
        return index;
    }
}
