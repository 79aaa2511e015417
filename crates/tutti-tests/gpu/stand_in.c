/* A stand-in for libcuda.so.1, with two GPUs. It follows NVIDIA's reference for the driver API, and where that leaves a
   choice, it makes the one that shows mistakes:
   - The processor faults on device memory, and a freed address is the next to be used.
   - A copy happens only when it is awaited, and then with the bytes of that moment.
   - What the reference leaves undefined, such as the use of a stream whose context is gone, ends the process.
   STAND_IN_REFUSES=export or =import makes that half of IPC fail. -DWITHOUT_BATCH makes it a driver before CUDA 12.8. */
#define _GNU_SOURCE
#include "stand_in.h"
#include <cuda.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { GPUS = 2, CONTEXTS = 8, RANGES = 512, PAGE = 4096, MAX_PITCH = 0x7fffffff };
static const size_t ARENA_BYTES = 8ul << 30;

struct CUctx_st { int is_alive, gpu, references; long generation; CUstream legacy; };
/* Says which life of which context something belongs to. */
typedef struct { CUcontext context; long generation; } Owner;

typedef enum { VACANT, DEVICE, POOLED, MANAGED, IMPORTED, PINNED, REGISTERED } RangeKind;
typedef struct { int process, file; char *start; size_t len; } Handle;
typedef struct { RangeKind kind; char *start, *bytes; size_t len; int file, gpu; unsigned long long id; Owner owner; Handle origin; } Range;

typedef struct Work { struct Work *next; char *to, *from, *staged; size_t width, height, to_pitch, from_pitch; int fails; } Work;
struct CUstream_st { CUstream next; Owner owner; int is_blocking, is_destroyed; Work *first, *last; long queued, done; };
struct CUevent_st { Owner owner; CUstream stream; long ticket; int was_queried, is_destroyed; };

StandIn stand_in;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct CUctx_st contexts[CONTEXTS];
static Range ranges[RANGES];
static int ranges_used;
static CUstream streams;
static char *arena;
static unsigned long long ids;
static __thread Owner stack[8];
static __thread int depth;

static void undefined(const char *what) {
    fprintf(stderr, "stand-in: undefined behaviour: %s\n", what);
    abort();
}

static void leave(int *unused) { pthread_mutex_unlock(&mutex); }
static int lives(Owner owner) { return owner.context && owner.context->is_alive && owner.context->generation == owner.generation; }
static Owner current(void) { return depth ? stack[depth - 1] : (Owner){0}; }

#define ENTER                                                                    \
    __attribute__((cleanup(leave))) int guard = pthread_mutex_lock(&mutex);      \
    if (!stand_in.is_initialized) return CUDA_ERROR_NOT_INITIALIZED
#define ENTER_CONTEXT                                                            \
    ENTER;                                                                       \
    if (!current().context) return CUDA_ERROR_INVALID_CONTEXT;                   \
    if (!lives(current())) return CUDA_ERROR_CONTEXT_IS_DESTROYED
#define CHECK_HANDLE(handle) \
    if ((handle)->is_destroyed || !lives((handle)->owner)) undefined("a stream or an event is used after its end")

static int refuses(const char *what) { return getenv("STAND_IN_REFUSES") && !strcmp(getenv("STAND_IN_REFUSES"), what); }

/* Memory */

static Range *range_at(const void *address) {
    for (Range *range = ranges; range < ranges + ranges_used; range++)
        if (range->kind && (size_t)((char *)address - range->start) < range->len) return range;
    return NULL;
}

static int is_on_gpu(const Range *range) { return range && range->kind < PINNED; }

static Range *add_range(RangeKind kind, char *start, char *bytes, size_t len) {
    Range *range = ranges;
    while (range->kind)
        if (++range == ranges + RANGES) undefined("too many allocations");
    if (range == ranges + ranges_used) ranges_used++;
    *range = (Range){kind, start, bytes, len, -1, current().context->gpu, ++ids, kind == POOLED ? (Owner){0} : current()};
    stand_in.objects++;
    return range;
}

/* The lowest free place, with a free page after it. */
static char *place_for(size_t len) {
    char *start = arena;
    for (int index = 0; index < ranges_used; index++) {
        Range *range = &ranges[index];
        if (range->kind && range->start < start + len + PAGE && start < range->start + range->len + PAGE) {
            start = range->start + (range->len / PAGE + 2) * PAGE;
            index = -1;
        }
    }
    return start;
}

static Range *map_file(RangeKind kind, int file, size_t len) {
    char *bytes = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (bytes == MAP_FAILED) undefined("no memory");
    Range *range = add_range(kind, kind == MANAGED || kind == PINNED ? bytes : place_for(len), bytes, len);
    range->file = file;
    return range;
}

static CUresult allocate(RangeKind kind, CUdeviceptr *address, size_t len) {
    ENTER_CONTEXT;
    if (!len) return CUDA_ERROR_INVALID_VALUE;
    int file = memfd_create("gpu", MFD_CLOEXEC);
    if (ftruncate(file, len)) return CUDA_ERROR_OUT_OF_MEMORY;
    *address = (CUdeviceptr)map_file(kind, file, len)->start;
    return CUDA_SUCCESS;
}

static void remove_range(Range *range) {
    for (CUstream stream = streams; stream; stream = stream->next)
        for (Work *work = stream->first; work && lives(stream->owner); work = work->next)
            if (range_at(work->to) == range || range_at(work->from) == range) undefined("memory ends while a copy uses it");
    if (range->kind == REGISTERED) {
        if (msync(range->start, range->len, MS_ASYNC)) undefined("registered memory was unmapped");
        stand_in.pinned_bytes -= range->len;
    } else {
        munmap(range->bytes, range->len);
        close(range->file);
    }
    stand_in.imports -= range->kind == IMPORTED;
    stand_in.objects--;
    range->kind = VACANT;
}

static CUresult release(const void *address, RangeKind first, RangeKind last) {
    ENTER_CONTEXT;
    Range *range = range_at(address);
    if (!range || range->start != address || range->kind < first || range->kind > last) undefined("a bad address is freed");
    remove_range(range);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t len) { return allocate(DEVICE, address, len); }
CUresult cuMemAllocAsync(CUdeviceptr *address, size_t len, CUstream stream) { return allocate(POOLED, address, len); }
CUresult cuMemAllocManaged(CUdeviceptr *address, size_t len, unsigned flags) { return allocate(MANAGED, address, len); }
CUresult cuMemAllocHost(void **address, size_t len) { return allocate(PINNED, (CUdeviceptr *)address, len); }
CUresult cuMemFree(CUdeviceptr address) { return release((void *)address, DEVICE, MANAGED); }
CUresult cuMemFreeHost(void *address) { return release(address, PINNED, PINNED); }
CUresult cuMemHostUnregister(void *address) { return release(address, REGISTERED, REGISTERED); }
CUresult cuIpcCloseMemHandle(CUdeviceptr address) { return release((void *)address, IMPORTED, IMPORTED); }

CUresult cuMemHostRegister(void *address, size_t len, unsigned flags) {
    ENTER_CONTEXT;
    if (range_at(address)) return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    add_range(REGISTERED, address, address, len);
    stand_in.pinned_bytes += len;
    if (stand_in.pinned_bytes > stand_in.most_pinned_bytes) stand_in.most_pinned_bytes = stand_in.pinned_bytes;
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *names, void **values, CUdeviceptr address) {
    __atomic_fetch_add(&stand_in.queries, 1, __ATOMIC_RELAXED);
    ENTER;
    Range *found = range_at((void *)address);
    Range range = found ? *found : (Range){.gpu = -2};
    for (unsigned index = 0; index < count; index++) {
        void *value = values[index];
        switch (names[index]) {
        case CU_POINTER_ATTRIBUTE_CONTEXT: *(CUcontext *)value = range.owner.context; break;
        case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: *(unsigned *)value = !found ? 0 : is_on_gpu(found) ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST; break;
        case CU_POINTER_ATTRIBUTE_IS_MANAGED: *(unsigned *)value = range.kind == MANAGED; break;
        case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: *(int *)value = range.gpu; break;
        case CU_POINTER_ATTRIBUTE_BUFFER_ID: *(unsigned long long *)value = range.id; break;
        case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE: *(unsigned *)value = range.kind == DEVICE; break;
        case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: *(char **)value = range.start; break;
        case CU_POINTER_ATTRIBUTE_RANGE_SIZE: *(size_t *)value = range.len; break;
        default: return CUDA_ERROR_INVALID_VALUE;
        }
    }
    return CUDA_SUCCESS;
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address) {
    ENTER_CONTEXT;
    Range *range = range_at((void *)address);
    if (!range || range->kind != DEVICE || range->start != (char *)address) return CUDA_ERROR_INVALID_VALUE;
    if (refuses("export")) return CUDA_ERROR_NOT_SUPPORTED;
    *handle = (CUipcMemHandle){0};
    memcpy(handle, &(Handle){getpid(), range->file, range->start, range->len}, sizeof(Handle));
    return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *address, CUipcMemHandle given, unsigned flags) {
    ENTER_CONTEXT;
    Handle handle;
    char path[64];
    memcpy(&handle, &given, sizeof handle);
    stand_in.ipc_opens++;
    if (flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS) return CUDA_ERROR_INVALID_VALUE;
    if (handle.process == getpid()) return CUDA_ERROR_INVALID_CONTEXT;
    if (refuses("import")) return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    for (Range *range = ranges; range < ranges + ranges_used; range++) {
        Handle old = range->origin;
        int overlaps = old.start < handle.start + handle.len && handle.start < old.start + old.len;
        if (range->kind == IMPORTED && old.process == handle.process && range->gpu == current().context->gpu && overlaps)
            return CUDA_ERROR_ALREADY_MAPPED;
    }
    snprintf(path, sizeof path, "/proc/%d/fd/%d", handle.process, handle.file);
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0) return CUDA_ERROR_INVALID_HANDLE;
    Range *range = map_file(IMPORTED, file, handle.len);
    range->origin = handle;
    stand_in.imports++;
    *address = (CUdeviceptr)range->start;
    return CUDA_SUCCESS;
}

/* Streams and copies */

static CUstream new_stream(Owner owner, int is_blocking) {
    CUstream stream = malloc(sizeof *stream);
    *stream = (struct CUstream_st){streams, owner, is_blocking};
    return streams = stream;
}

static char *bytes_at(char *address) {
    Range *range = range_at(address);
    return range ? range->bytes + (address - range->start) : address;
}

/* Makes the copies of a stream up to a ticket. */
static CUresult run(CUstream stream, long ticket) {
    CUresult result = CUDA_SUCCESS;
    CUstream legacy = stream->owner.context->legacy;
    if (stream->is_blocking) run(legacy, legacy->queued);
    for (; stream->done < ticket; stream->done++) {
        Work *work = stream->first;
        char *to = bytes_at(work->to), *from = bytes_at(work->from);
        for (size_t row = 0; row < work->height && !work->fails; row++)
            memcpy(to + row * work->to_pitch, from + row * work->from_pitch, work->width);
        if (work->fails) result = CUDA_ERROR_ECC_UNCORRECTABLE;
        stream->first = work->next;
        free(work->staged);
        free(work);
    }
    return result;
}

static int is_valid_side(char *start, size_t pitch, const Work *work) {
    char *last = start + (work->height - 1) * pitch + work->width - 1;
    Range *range = range_at(start);
    int is_stray = !range && (size_t)(start - arena) < ARENA_BYTES;
    return !is_stray && range == range_at(last) && (work->height == 1 || (work->width <= pitch && pitch <= MAX_PITCH));
}

static CUresult enqueue(CUstream stream, Work work) {
    CHECK_HANDLE(stream);
    if (stream->owner.context != current().context) return CUDA_ERROR_INVALID_HANDLE;
    if (!is_valid_side(work.to, work.to_pitch, &work) || !is_valid_side(work.from, work.from_pitch, &work))
        return CUDA_ERROR_INVALID_VALUE;
    Range *to = range_at(work.to), *from = range_at(work.from);
    if (is_on_gpu(to) != is_on_gpu(from)) {
        stand_in.host_bytes += work.width * work.height;
        if (!to || !from) stand_in.pageable_bytes += work.width * work.height;
    }
    Work *added = memcpy(malloc(sizeof work), &work, sizeof work);
    *(stream->first ? &stream->last->next : &stream->first) = added;
    stream->last = added;
    stream->queued++;
    return CUDA_SUCCESS;
}

static int counts_out(long *left) { return *left > 0 && --*left == 0; }

/* Begins a call that starts copies. */
#define ENTER_COPY                                                                        \
    ENTER_CONTEXT;                                                                        \
    if (!stream) undefined("a library uses the program's default stream");                \
    stand_in.copy_calls++;                                                                \
    if (counts_out(&stand_in.calls_until_failure)) return CUDA_ERROR_ECC_UNCORRECTABLE;   \
    int fails = counts_out(&stand_in.calls_until_late_failure)

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t len, CUstream stream) {
    ENTER_COPY;
    return enqueue(stream, (Work){.to = (char *)to, .from = (char *)from, .width = len, .height = 1, .fails = fails});
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *copy, CUstream stream) {
    ENTER_COPY;
    char *to = copy->dstMemoryType == CU_MEMORYTYPE_HOST ? copy->dstHost : (char *)copy->dstDevice;
    char *from = copy->srcMemoryType == CU_MEMORYTYPE_HOST ? (char *)copy->srcHost : (char *)copy->srcDevice;
    if (copy->dstMemoryType == CU_MEMORYTYPE_HOST && is_on_gpu(range_at(to))) return CUDA_ERROR_INVALID_VALUE;
    if (copy->srcMemoryType == CU_MEMORYTYPE_HOST && is_on_gpu(range_at(from))) return CUDA_ERROR_INVALID_VALUE;
    to += copy->dstY * copy->dstPitch + copy->dstXInBytes;
    from += copy->srcY * copy->srcPitch + copy->srcXInBytes;
    return enqueue(stream, (Work){NULL, to, from, NULL, copy->WidthInBytes, copy->Height, copy->dstPitch, copy->srcPitch, fails});
}

#ifndef WITHOUT_BATCH
CUresult cuMemcpyBatchAsync(CUdeviceptr *to, CUdeviceptr *from, size_t *lens, size_t count, CUmemcpyAttributes *attributes,
                            size_t *firsts, size_t attribute_count, size_t *failed, CUstream stream) {
    ENTER_COPY;
    if (attribute_count != 1 || firsts[0] || !attributes->srcAccessOrder) return CUDA_ERROR_INVALID_VALUE;
    for (*failed = count; (*failed)--;) {
        Work work = {.to = (char *)to[*failed], .from = (char *)from[*failed], .width = lens[*failed], .height = 1, .fails = fails};
        CUresult result = enqueue(stream, work);
        if (result) return result;
    }
    return CUDA_SUCCESS;
}
#endif

/* Only programs call it, so it counts for nothing. From pageable memory to a GPU, it returns before the data is there. */
CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t len) {
    ENTER_CONTEXT;
    CUstream legacy = current().context->legacy;
    Work work = {.to = (char *)to, .from = (char *)from, .width = len, .height = 1};
    Range *target = range_at(work.to);
    if (target && target->kind == DEVICE && !range_at(work.from)) work.from = work.staged = memcpy(malloc(len), work.from, len);
    long host_bytes = stand_in.host_bytes, pageable_bytes = stand_in.pageable_bytes;
    CUresult result = enqueue(legacy, work);
    stand_in.host_bytes = host_bytes;
    stand_in.pageable_bytes = pageable_bytes;
    return result || work.staged ? result : run(legacy, legacy->queued);
}

/* It leaves the library's streams alone, so that a copy which that has not awaited shows. */
CUresult cuCtxSynchronize(void) {
    ENTER_CONTEXT;
    return run(current().context->legacy, current().context->legacy->queued);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    ENTER_CONTEXT;
    *stream = new_stream(current(), !(flags & CU_STREAM_NON_BLOCKING));
    stand_in.objects++;
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
    ENTER;
    CHECK_HANDLE(stream);
    return run(stream, stream->queued);
}

CUresult cuStreamDestroy(CUstream stream) {
    ENTER;
    CHECK_HANDLE(stream);
    if (stream->first) undefined("a copy was never awaited");
    stream->is_destroyed = 1;
    stand_in.objects--;
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    ENTER_CONTEXT;
    *event = malloc(sizeof **event);
    **event = (struct CUevent_st){current()};
    stand_in.objects++;
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    ENTER;
    CHECK_HANDLE(event);
    CHECK_HANDLE(stream);
    if (event->owner.context != stream->owner.context) return CUDA_ERROR_INVALID_HANDLE;
    *event = (struct CUevent_st){event->owner, stream, stream->queued};
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event) {
    ENTER;
    CHECK_HANDLE(event);
    if (!event->was_queried++) return CUDA_ERROR_NOT_READY;
    Work *work = event->stream->first;
    for (long ticket = event->stream->done; ticket < event->ticket; ticket++, work = work->next)
        if (work->fails) return CUDA_ERROR_ECC_UNCORRECTABLE;
    return run(event->stream, event->ticket);
}

CUresult cuEventSynchronize(CUevent event) {
    ENTER;
    CHECK_HANDLE(event);
    return run(event->stream, event->ticket);
}

CUresult cuEventDestroy(CUevent event) {
    ENTER;
    CHECK_HANDLE(event);
    event->is_destroyed = 1;
    stand_in.objects--;
    return CUDA_SUCCESS;
}

/* Contexts. The first ones are the primary ones, and a handle is used again as soon as it is free. */

static void start_context(CUcontext context, int gpu) {
    context->is_alive = 1;
    context->gpu = gpu;
    context->legacy = new_stream((Owner){context, ++context->generation}, 0);
}

static void end_context(CUcontext context) {
    context->is_alive = 0;
    for (Range *range = ranges; range < ranges + ranges_used; range++)
        if (range->kind && range->owner.context == context) remove_range(range);
}

CUresult cuInit(unsigned flags) {
    if (!arena) arena = mmap(NULL, ARENA_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    stand_in.is_initialized = 1;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
    *text = error == CUDA_ERROR_ECC_UNCORRECTABLE ? "uncorrectable ECC error encountered" : NULL;
    return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int *count) {
    ENTER;
    *count = GPUS;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    ENTER;
    *device = ordinal;
    return ordinal >= 0 && ordinal < GPUS ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    ENTER;
    *context = &contexts[device];
    if (!contexts[device].is_alive) start_context(*context, device);
    contexts[device].references++;
    stand_in.objects++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    ENTER;
    if (!contexts[device].references) undefined("a primary context is released too often");
    if (!--contexts[device].references) end_context(&contexts[device]);
    stand_in.objects--;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
    ENTER;
    end_context(&contexts[device]);
    return CUDA_SUCCESS;
}

CUresult cuCtxCreate(CUcontext *context, unsigned flags, CUdevice device) {
    ENTER;
    for (*context = contexts + GPUS; (*context)->is_alive;) ++*context;
    start_context(*context, device);
    stack[depth++] = (Owner){*context, (*context)->generation};
    return CUDA_SUCCESS;
}

CUresult cuCtxDestroy(CUcontext context) {
    ENTER;
    end_context(context);
    if (current().context == context) depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
    ENTER;
    if (!context->is_alive) undefined("a context is used after its end");
    stack[depth++] = (Owner){context, context->generation};
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
    ENTER;
    if (!depth) return CUDA_ERROR_INVALID_CONTEXT;
    *context = stack[--depth].context;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    ENTER;
    *context = current().context;
    return CUDA_SUCCESS;
}
