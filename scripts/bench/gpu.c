// On two ranks: a message and an allreduce of 64 MiB in GPU memory, beside a plain copy and beside staging by hand.
#include <cuda.h>
#include <mpi.h>
#include <stdio.h>

enum { BYTES = 64 << 20, FLOATS = BYTES / sizeof(float), ROUNDS = 10 };

static int rank;
static CUdeviceptr data, result;
static void *pinned;

static void check(CUresult code) {
    if (code == CUDA_SUCCESS) return;
    fprintf(stderr, "CUDA error %d\n", code);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static void copy(CUdeviceptr to, CUdeviceptr from) {
    check(cuMemcpy(to, from, BYTES));
    check(cuCtxSynchronize());
}

static void pass(void *from, void *to) {
    if (rank == 0) MPI_Send(from, BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    else MPI_Recv(to, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void plain_copy(void) {
    if (rank == 0) copy(result, data);
}

static void message(void) { pass((void *)data, (void *)result); }

static void message_by_hand(void) {
    if (rank == 0) copy((CUdeviceptr)pinned, data);
    pass(pinned, pinned);
    if (rank == 1) copy(result, (CUdeviceptr)pinned);
}

static void allreduce(void) { MPI_Allreduce((void *)data, (void *)result, FLOATS, MPI_FLOAT, MPI_MAX, MPI_COMM_WORLD); }

static void allreduce_by_hand(void) {
    copy((CUdeviceptr)pinned, data);
    MPI_Allreduce(MPI_IN_PLACE, pinned, FLOATS, MPI_FLOAT, MPI_MAX, MPI_COMM_WORLD);
    copy(result, (CUdeviceptr)pinned);
}

/* The best round, in bytes per second. */
static double rate_of(void (*run)(void)) {
    double best = 0;
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Barrier(MPI_COMM_WORLD);
        double start = MPI_Wtime();
        run();
        MPI_Barrier(MPI_COMM_WORLD);
        double rate = BYTES / (MPI_Wtime() - start);
        if (rate > best) best = rate;
    }
    return best;
}

int main(void) {
    static const struct { const char *name; void (*run)(void); } lines[] = {
        {"copy within a GPU", plain_copy},
        {"message", message},
        {"message, staged by hand", message_by_hand},
        {"allreduce", allreduce},
        {"allreduce, staged by hand", allreduce_by_hand},
    };
    int gpus;
    CUdevice gpu;
    CUcontext context;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    check(cuInit(0));
    check(cuDeviceGetCount(&gpus));
    check(cuDeviceGet(&gpu, rank % gpus));
    check(cuDevicePrimaryCtxRetain(&context, gpu));
    check(cuCtxPushCurrent(context));
    check(cuMemAlloc(&data, BYTES));
    check(cuMemAlloc(&result, BYTES));
    check(cuMemAllocHost(&pinned, BYTES));
    double copy_rate = 0;
    for (size_t index = 0; index < sizeof lines / sizeof *lines; index++) {
        double rate = rate_of(lines[index].run);
        if (index == 0) copy_rate = rate;
        if (rank == 0) printf("%-26s %8.1f GB/s %5.0f%% of the copy\n", lines[index].name, rate / 1e9, 100 * rate / copy_rate);
    }
    return MPI_Finalize();
}
