/* What the GPU tests share. They use only the driver API, so most of them run on a real GPU too. */
#include "check.h"
#include "stand_in.h"
#include <cuda.h>

/* Its address is null on a real driver. */
extern StandIn stand_in __attribute__((weak));

#define CUDA(call) EQUAL(call, CUDA_SUCCESS)

typedef enum { HOST, DEVICE, MANAGED, PINNED, POOLED, KINDS } Kind;

static CUdevice gpu;
static CUcontext context;
static int next, previous;

static inline void choose_gpu(void) {
    int count;
    CUDA(cuInit(0));
    CUDA(cuDeviceGetCount(&count));
    CUDA(cuDeviceGet(&gpu, rank % count));
    CUDA(cuDevicePrimaryCtxRetain(&context, gpu));
    CUDA(cuCtxPushCurrent(context));
}

static inline void start_with_gpu(void) {
    start();
    choose_gpu();
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
}

/* The program has freed all of its memory. Tutti must then leave nothing behind, and the context as it was. */
static inline int finish(void) {
    CUcontext current;
    MPI_Finalize();
    CUDA(cuCtxGetCurrent(&current));
    CHECK(current == context);
    CUDA(cuDevicePrimaryCtxRelease(gpu));
    if (&stand_in) EQUAL(stand_in.objects, 0);
    return 0;
}

static inline int *allocate(Kind kind, size_t count) {
    CUdeviceptr address = 0;
    size_t len = count * sizeof(int);
    if (kind == HOST) return malloc(len);
    if (kind == DEVICE) CUDA(cuMemAlloc(&address, len));
    if (kind == MANAGED) CUDA(cuMemAllocManaged(&address, len, CU_MEM_ATTACH_GLOBAL));
    if (kind == PINNED) CUDA(cuMemAllocHost((void **)&address, len));
    if (kind == POOLED) CUDA(cuMemAllocAsync(&address, len, NULL));
    CUDA(cuCtxSynchronize());
    return (int *)address;
}

static inline void release(Kind kind, int *memory) {
    if (kind == HOST) free(memory);
    else if (kind == PINNED) CUDA(cuMemFreeHost(memory));
    else CUDA(cuMemFree((CUdeviceptr)memory));
}

static inline void copy(int *to, const int *from, size_t count) {
    CUDA(cuMemcpy((CUdeviceptr)to, (CUdeviceptr)from, count * sizeof(int)));
    CUDA(cuCtxSynchronize());
}

/* Both take an expression in the index `i`. */
#define FILL(memory, count, value)                              \
    do {                                                        \
        int *ints_ = malloc((count) * sizeof(int));             \
        for (int i = 0; i < (count); i++) ints_[i] = (value);   \
        copy(memory, ints_, count);                             \
        free(ints_);                                            \
    } while (0)
#define EXPECT(memory, count, value)                                \
    do {                                                            \
        int *ints_ = malloc((count) * sizeof(int));                 \
        copy(ints_, memory, count);                                 \
        for (int i = 0; i < (count); i++) EQUAL(ints_[i], value);   \
        free(ints_);                                                \
    } while (0)

/* Sends to the next rank, and receives from the previous one. */
static inline int shift(const void *data, int count, MPI_Datatype type, void *into, int room, MPI_Datatype into_type) {
    return MPI_Sendrecv(data, count, type, next, 0, into, room, into_type, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* `count` single ints at random, rising places below 4 * count. */
static inline MPI_Datatype random_list(int count, unsigned seed) {
    MPI_Datatype type;
    int *places = malloc(count * sizeof(int));
    for (int i = 0; i < count; i++) places[i] = 4 * i + rand_r(&seed) % 3;
    MPI_Type_create_indexed_block(count, 1, places, MPI_INT, &type);
    MPI_Type_commit(&type);
    free(places);
    return type;
}

static inline MPI_Datatype vector(int count, int len, int stride) {
    MPI_Datatype type;
    MPI_Type_vector(count, len, stride, MPI_INT, &type);
    MPI_Type_commit(&type);
    return type;
}
