// The program may end its contexts at any time between calls. With an argument, it does so last before MPI_Finalize.
#include "gpu.h"

enum { COUNT = 100000 };

/* It leaves its memory to the end of the context. */
static void use(int seed) {
    int *data = allocate(DEVICE, COUNT), *into = allocate(DEVICE, COUNT);
    FILL(data, COUNT, seed * rank + i);
    shift(data, COUNT, MPI_INT, into, COUNT, MPI_INT);
    MPI_Bcast(into, COUNT, MPI_INT, 1, MPI_COMM_WORLD);
    EXPECT(into, COUNT, i);
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
    CUcontext own;
    MPI_Request request;
    start_with_gpu();
    for (int round = 1; round < 3; round++) {
        use(round);
        CUDA(cuCtxCreate(&own, 0, gpu));
        use(round + 2);
        CUDA(cuCtxDestroy(own));
        CUDA(cuCtxPopCurrent(&context));
        CUDA(cuDevicePrimaryCtxReset(gpu));
        CUDA(cuDevicePrimaryCtxRelease(gpu));
        choose_gpu();
    }
    use(5);
    MPI_Recv_init(allocate(DEVICE, 1), 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    if (argc == 1) MPI_Finalize();
    CUDA(cuDevicePrimaryCtxRelease(gpu));
    if (argc == 1) return 0;
    return_errors();
    MPI_Start(&request);
    MPI_Send(&rank, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
    FAILS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_BUFFER);
    return MPI_Finalize();
}
