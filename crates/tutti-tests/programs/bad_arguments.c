// A bad or freed handle, or a bad number, gives its class of error.
// ranks: 1
#include "check.h"

int main(void) {
    MPI_Comm comm, stale_comm;
    MPI_Datatype type, stale_type;
    MPI_Request request, stale_request;
    int data[4] = {0};
    start();
    return_errors();
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    stale_comm = comm;
    MPI_Comm_free(&comm);
    FAILS(MPI_Barrier(stale_comm), MPI_ERR_COMM);
    FAILS(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM);
    FAILS(MPI_Comm_free(&(MPI_Comm){MPI_COMM_WORLD}), MPI_ERR_COMM);
    MPI_Type_contiguous(2, MPI_INT, &type);
    FAILS(MPI_Send(data, 1, type, 0, 0, MPI_COMM_SELF), MPI_ERR_TYPE);
    stale_type = type;
    MPI_Type_free(&type);
    FAILS(MPI_Type_commit(&stale_type), MPI_ERR_TYPE);
    FAILS(MPI_Send(data, -1, MPI_INT, 0, 0, MPI_COMM_SELF), MPI_ERR_COUNT);
    FAILS(MPI_Send(data, 1, MPI_INT, 1, 0, MPI_COMM_SELF), MPI_ERR_RANK);
    FAILS(MPI_Send(data, 1, MPI_INT, 0, -7, MPI_COMM_SELF), MPI_ERR_TAG);
    FAILS(MPI_Send(NULL, 1, MPI_INT, 0, 0, MPI_COMM_SELF), MPI_ERR_BUFFER);
    FAILS(MPI_Bcast(data, 1, MPI_INT, 1, MPI_COMM_SELF), MPI_ERR_ROOT);
    FAILS(MPI_Allreduce(data, data + 2, 1, MPI_FLOAT, MPI_BAND, MPI_COMM_SELF), MPI_ERR_OP);
    MPI_Irecv(data, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    stale_request = request;
    MPI_Send(data + 2, 2, MPI_INT, 0, 0, MPI_COMM_SELF);
    FAILS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    FAILS(MPI_Wait(&stale_request, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);

    /* A bad handle must not hide the request that was completed before it. */
    MPI_Request some[2] = {MPI_REQUEST_NULL, stale_request};
    int count, indices[2];
    MPI_Irecv(data, 1, MPI_INT, 0, 0, MPI_COMM_SELF, some);
    MPI_Send(data + 2, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
    OK(MPI_Waitsome(2, some, &count, indices, MPI_STATUSES_IGNORE));
    CHECK(count == 1 && indices[0] == 0 && some[0] == MPI_REQUEST_NULL);
    FAILS(MPI_Waitsome(2, some, &count, indices, MPI_STATUSES_IGNORE), MPI_ERR_REQUEST);
    return MPI_Finalize();
}
