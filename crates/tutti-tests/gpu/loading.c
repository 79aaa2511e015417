// A program that is not linked with the driver, and loads it from the path in its first argument after MPI has started.
// The second argument says whether Tutti's support should be "on" or "off".
#include "check.h"
#include "stand_in.h"
#include <cuda.h>
#include <dlfcn.h>
#include <mpi-ext.h>

static void *driver;
#define SYMBOL(name) #name
#define CALL(name, ...) EQUAL(((__typeof__(&name))dlsym(driver, SYMBOL(name)))(__VA_ARGS__), CUDA_SUCCESS)

static void swap(void *data, void *into) {
    MPI_Sendrecv(data, 1, MPI_INT, 1 - rank, 0, into, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void check_answers(int is_on) {
    char kinds[100];
    int flag;
    MPI_Info info;
    MPI_Comm comm;
    EQUAL(MPIX_Query_cuda_support(), is_on);
    CHECK(MPIX_CUDA_AWARE_SUPPORT && !MPIX_ROCM_AWARE_SUPPORT && !MPIX_Query_hip_support() && !MPIX_Query_rocm_support());
    MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &flag);
    EQUAL(flag, is_on);
    MPIX_GPU_query_support(MPIX_GPU_SUPPORT_HIP, &flag);
    EQUAL(flag, 0);
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_memory_alloc_kinds", "cuda:device,cuda:managed");
    MPI_Comm_dup_with_info(MPI_COMM_SELF, info, &comm);
    MPI_Info_free(&info);
    MPI_Comm_get_info(comm, &info);
    MPI_Info_get(info, "mpi_assert_memory_alloc_kinds", sizeof kinds - 1, kinds, &flag);
    EQUAL(flag, is_on);
    MPI_Info_get(info, "mpi_memory_alloc_kinds", sizeof kinds - 1, kinds, &flag);
    CHECK(flag && !strcmp(kinds, is_on ? "mpi,system,cuda" : "mpi,system"));
    MPI_Info_free(&info);
    MPI_Comm_free(&comm);
}

int main(int argc, char **argv) {
    int is_on = !strcmp(argv[2], "on"), found = -1;
    CUcontext context;
    CUdeviceptr memory;
    EQUAL(MPIX_Query_cuda_support(), is_on);
    start();
    check_answers(is_on);
    void *other = dlopen("libanl.so.1", RTLD_NOW);
    swap(&rank, &found);
    CHECK(other && !dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD));
    dlclose(other);
    CHECK(!dlopen("libanl.so.1", RTLD_NOW | RTLD_NOLOAD));

    driver = dlopen(argv[1], RTLD_NOW);
    StandIn *stand_in = dlsym(driver, "stand_in");
    swap(&rank, &found);
    CHECK(!stand_in->is_initialized);
    EQUAL(stand_in->queries, 2 * is_on);
    check_answers(is_on);
    if (is_on) {
        CALL(cuInit, 0);
        CALL(cuDevicePrimaryCtxRetain, &context, 0);
        CALL(cuCtxPushCurrent, context);
        CALL(cuMemAlloc, &memory, sizeof(int));
        swap(&rank, (void *)memory);
        swap((void *)memory, &found);
        EQUAL(found, rank);
    }
    return MPI_Finalize();
}
