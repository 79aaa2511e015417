// Every send mode around a ring, at sizes on both sides of each limit between protocols.
// ranks: 1 2 5
// also: --mca btl_sm_single_copy 0
// also: --mca btl tcp,self
// also: --mca btl tcp,self --mca btl_tcp_progress_thread 1
// also with libfabric: --mca btl ofi,self -x FI_PROVIDER=tcp
// also with libfabric: --mca btl ofi,self -x FI_PROVIDER=sockets
// also: --check
#include "check.h"

int main(void) {
    int counts[] = {0, 1, 11, 256, 257, 1025, 8193, 16385, 200001};
    int (*modes[])(const void *, int, MPI_Datatype, int, int, MPI_Comm) = {MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend};
    static int out[200001], in[200001], room[500000];
    void *detached;
    start();
    int next = (rank + 1) % size, previous = (rank + size - 1) % size, found;
    MPI_Buffer_attach(room, sizeof room);
    for (int mode = 0; mode < LENGTH(modes); mode++)
        for (int *count = counts; count < counts + LENGTH(counts); count++) {
            MPI_Request request;
            MPI_Status status;
            for (int i = 0; i < *count; i++) out[i] = i * 7 + rank + mode;
            MPI_Irecv(in, LENGTH(in), MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
            MPI_Barrier(MPI_COMM_WORLD);
            modes[mode](out, *count, MPI_INT, next, mode, MPI_COMM_WORLD);
            MPI_Wait(&request, &status);
            MPI_Get_count(&status, MPI_INT, &found);
            CHECK(found == *count && status.MPI_SOURCE == previous && status.MPI_TAG == mode);
            for (int i = 0; i < *count; i++) EQUAL(in[i], i * 7 + previous + mode);
        }
    MPI_Buffer_detach(&detached, &found);
    return MPI_Finalize();
}
