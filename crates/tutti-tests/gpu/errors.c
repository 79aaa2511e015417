// A failure of the driver is the error of the call that has met it, and the next call works.
// The argument says whether copies fail when they are "started" or when they are "awaited".
#include "gpu.h"

enum { COUNT = 400000 };
static const int STORED = 77;

static int *on_gpu, *on_host;
static long *countdown;

static void check_error(int code, const char *call) {
    static int errors;
    char text[MPI_MAX_ERROR_STRING];
    int len;
    FAILS(code, MPI_ERR_OTHER);
    /* The text of a code has the details only while all its errors have been alike. */
    if (errors++) return;
    MPI_Error_string(code, text, &len);
    CHECK(strstr(text, call) && strstr(text, "uncorrectable ECC error"));
    CHECK(strstr(text, countdown == &stand_in.calls_until_failure ? "cuMemcpyAsync" : "cuEventSynchronize"));
}

#define BREAKS(name, ...)                        \
    do {                                         \
        *countdown = 1;                          \
        check_error(name(__VA_ARGS__), #name);   \
    } while (0)

static void local_calls(void) {
    int position = 0, len;
    void *detached;
    MPI_File file;
    MPI_Comm self = MPI_COMM_SELF;
    BREAKS(MPI_Send, on_gpu, 1, MPI_INT, 0, 0, self);
    BREAKS(MPI_Sendrecv, on_host, 1, MPI_INT, 0, 0, on_gpu, 1, MPI_INT, 0, 0, self, MPI_STATUS_IGNORE);
    BREAKS(MPI_Sendrecv, on_gpu, COUNT, MPI_INT, 0, 0, on_host, COUNT, MPI_INT, 0, 0, self, MPI_STATUS_IGNORE);
    BREAKS(MPI_Sendrecv_replace, on_gpu, 1, MPI_INT, 0, 0, 0, 0, self, MPI_STATUS_IGNORE);
    BREAKS(MPI_Allreduce, on_gpu, on_host, 1, MPI_INT, MPI_SUM, self);
    BREAKS(MPI_Allgather, on_host, 1, MPI_INT, on_gpu, 1, MPI_INT, self);
    BREAKS(MPI_Gatherv, on_gpu, 1, MPI_INT, on_host, (int[]){1}, (int[]){0}, MPI_INT, 0, self);
    BREAKS(MPI_Reduce_local, on_gpu, on_host, 1, MPI_INT, MPI_SUM);
    BREAKS(MPI_Pack, on_gpu, 1, MPI_INT, on_host, 4, &position, self);
    BREAKS(MPI_Unpack, on_gpu, 4, &position, on_host, 1, MPI_INT, self);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    BREAKS(MPI_Bsend, on_gpu, 1, MPI_INT, 0, 0, self);
    MPI_Buffer_detach(&detached, &len);
    OK(MPI_File_open(self, rank ? "one" : "zero", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
    OK(MPI_File_write_at(file, 0, &STORED, 1, MPI_INT, MPI_STATUS_IGNORE));
    BREAKS(MPI_File_write_at, file, 0, on_gpu, 1, MPI_INT, MPI_STATUS_IGNORE);
    BREAKS(MPI_File_read_at, file, 0, on_gpu, 1, MPI_INT, MPI_STATUS_IGNORE);
    OK(MPI_File_read_at(file, 0, on_host, 1, MPI_INT, MPI_STATUS_IGNORE));
    EQUAL(on_host[0], STORED);
    OK(MPI_File_close(&file));
}

/* Rank 1 has the GPU, which fails in the middle of a message. */
static void long_messages(void) {
    for (int sender = 0; sender < 2; sender++) {
        int *memory = rank ? on_gpu : on_host;
        *countdown = rank ? 3 : 0;
        int code = rank == sender ? MPI_Send(memory, COUNT, MPI_INT, next, 0, MPI_COMM_WORLD)
                                  : MPI_Recv(memory, COUNT, MPI_INT, next, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank) check_error(code, sender ? "MPI_Send" : "MPI_Recv");
    }
    /* A copy between GPUs that fails is made again through the host. */
    FILL(on_gpu, COUNT, rank ? -1 : i);
    *countdown = rank;
    if (rank) OK(MPI_Recv(on_gpu, COUNT, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    else OK(MPI_Send(on_gpu, COUNT, MPI_INT, 1, 0, MPI_COMM_WORLD));
    EQUAL(*countdown, 0);
    EXPECT(on_gpu, COUNT, i);
}

/* Rank 0 is the origin. Rank 1 says why each of its two failures has happened. */
static void windows(void) {
    MPI_Win window;
    MPI_Win_create(on_gpu, COUNT * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    for (int is_long = 0; is_long < 2; is_long++) {
        int count = is_long ? COUNT : 1;
        *countdown = rank;
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0) {
            OK(MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window));
            OK(MPI_Put(on_host, count, MPI_INT, 1, 0, count, MPI_INT, window));
            FAILS(MPI_Win_unlock(1, window), MPI_ERR_OTHER);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (rank == 0) {
        OK(MPI_Win_lock_all(0, window));
        BREAKS(MPI_Put, on_gpu, 1, MPI_INT, 1, 0, 1, MPI_INT, window);
        BREAKS(MPI_Get, on_host, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
        for (int index = 0; index < 2; index++) OK(MPI_Get(on_gpu + index, 1, MPI_INT, 1, 1, 1, MPI_INT, window));
        BREAKS(MPI_Win_flush, 1, window);
        OK(MPI_Win_unlock_all(window));
    }
    MPI_Win_free(&window);
}

int main(int argc, char **argv) {
    start_with_gpu();
    return_errors();
    on_gpu = allocate(DEVICE, COUNT);
    on_host = calloc(COUNT, sizeof(int));
    countdown = strcmp(argv[1], "started") ? &stand_in.calls_until_late_failure : &stand_in.calls_until_failure;
    local_calls();
    long_messages();
    windows();
    release(DEVICE, on_gpu);
    return finish();
}
