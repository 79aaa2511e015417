// Windows on a GPU, and origins there, in any mix with the host's memory.
#include "gpu.h"
#include <time.h>

enum { MOST = 60000, ALL = 4 * MOST };
static const int COUNTS[] = {1, 500, MOST};

/* This rank is the only origin of the target, whose memory is at `base` in the window. */
static void access_each_way(MPI_Win window, int target, MPI_Aint base, Kind origin_kind) {
    int *data = allocate(origin_kind, ALL), *result = allocate(origin_kind, ALL);
    for (int index = 0; index < LENGTH(COUNTS); index++) {
        int count = COUNTS[index];
        MPI_Request request;
        MPI_Datatype types[] = {vector(1, count, 0), vector(count, 1, 3), random_list(count, 1)};
        for (int shape = 0; shape < LENGTH(types); shape++) {
            MPI_Datatype type = types[shape];
            FILL(data, count, rank + shape + i);
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window);
            MPI_Put(data, count, MPI_INT, target, base, 1, type, window);
            MPI_Win_flush(target, window);
            MPI_Accumulate(data, count, MPI_INT, target, base, 1, type, MPI_SUM, window);
            MPI_Rget_accumulate(data, count, MPI_INT, result, count, MPI_INT, target, base, 1, type, MPI_SUM, window, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            EXPECT(result, count, 2 * (rank + shape + i));
            MPI_Win_flush(target, window);
            FILL(result, 2 * count, -1);
            MPI_Datatype halves = vector(count, 1, 2);
            MPI_Get(result, 1, halves, target, base, 1, type, window);
            MPI_Win_unlock(target, window);
            EXPECT(result, 2 * count, i % 2 ? -1 : 3 * (rank + shape + i / 2));
            MPI_Type_free(&halves);
            MPI_Type_free(&types[shape]);
        }
    }
    FILL(data, 3, 10 + i);
    MPI_Win_lock_all(0, window);
    MPI_Fetch_and_op(data, result, MPI_INT, target, base, MPI_REPLACE, window);
    MPI_Compare_and_swap(data + 1, data, result, MPI_INT, target, base, window);
    MPI_Compare_and_swap(data + 2, data, result + 1, MPI_INT, target, base, window);
    MPI_Win_unlock_all(window);
    EXPECT(result, 2, 10 + i);
    release(origin_kind, data);
    release(origin_kind, result);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void fixed(Kind window_kind, Kind origin_kind) {
    MPI_Win window;
    int *memory = allocate(window_kind, ALL), *data = allocate(origin_kind, MOST), *base, found;
    MPI_Win_create(memory, ALL * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_get_attr(window, MPI_WIN_BASE, &base, &found);
    CHECK(base == memory);
    access_each_way(window, next, 1, origin_kind);

    /* The gaps keep their values, and accumulates from all ranks add up, the target's own too. */
    MPI_Datatype halves = vector(MOST, 1, 2);
    FILL(memory, ALL, i);
    FILL(data, MOST, rank + 1);
    MPI_Win_fence(0, window);
    for (int target = 0; target < size; target++) MPI_Accumulate(data, MOST, MPI_INT, target, 0, 1, halves, MPI_SUM, window);
    MPI_Put(data, MOST, MPI_INT, rank, 3 * MOST, MOST, MPI_INT, window);
    MPI_Win_fence(0, window);
    EXPECT(memory, ALL, i >= 3 * MOST ? rank + 1 : i % 2 || i >= 2 * MOST ? i : i + size * (size + 1) / 2);
    MPI_Type_free(&halves);
    MPI_Win_free(&window);
    release(window_kind, memory);
    release(origin_kind, data);
}

static void allocated(void) {
    MPI_Win window;
    int *memory;
    MPI_Win_allocate(ALL * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    access_each_way(window, next, 0, DEVICE);
    MPI_Win_free(&window);
}

static void attach(MPI_Win window, int *memory, MPI_Aint *theirs) {
    MPI_Aint mine;
    MPI_Win_attach(window, memory, ALL * sizeof(int));
    MPI_Get_address(memory, &mine);
    MPI_Sendrecv(&mine, 1, MPI_AINT, previous, 0, theirs, 1, MPI_AINT, next, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* GPU memory is attached after the origins have found their way to the host's. */
static void dynamic(void) {
    MPI_Win window;
    MPI_Aint addresses[2], own;
    MPI_Datatype both;
    int *memory[] = {allocate(HOST, ALL), allocate(DEVICE, ALL)}, values[] = {1, 2, 3, 4};
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    for (Kind kind = HOST; kind <= DEVICE; kind++) {
        attach(window, memory[kind], &addresses[kind]);
        access_each_way(window, next, addresses[kind], DEVICE - kind);
    }
    MPI_Get_address(memory[DEVICE], &own);
    access_each_way(window, rank, own, DEVICE);

    /* The target makes no call until the data has come. */
    MPI_Type_create_hindexed_block(2, 2, addresses, MPI_INT, &both);
    MPI_Type_commit(&both);
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window);
        MPI_Put(values, 4, MPI_INT, next, 0, 1, both, window);
        MPI_Win_unlock(next, window);
    }
    for (int found = 0; rank == 1 && found != 3; nanosleep(&(struct timespec){0, 1000000}, NULL)) copy(&found, memory[DEVICE], 1);
    MPI_Barrier(MPI_COMM_WORLD);
    for (Kind kind = HOST; kind <= DEVICE && rank == 1; kind++) EXPECT(memory[kind], 2, 1 + 2 * kind + i);

    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window);
    OK(MPI_Put(values, 2, MPI_INT, next, addresses[DEVICE] + (ALL - 1) * sizeof(int), 2, MPI_INT, window));
    FAILS(MPI_Win_unlock(next, window), MPI_ERR_RMA_RANGE);
    MPI_Barrier(MPI_COMM_WORLD);
    for (Kind kind = HOST; kind <= DEVICE; kind++) {
        OK(MPI_Win_detach(window, memory[kind]));
        release(kind, memory[kind]);
    }
    MPI_Type_free(&both);
    MPI_Win_free(&window);
}

int main(void) {
    start_with_gpu();
    fixed(DEVICE, DEVICE);
    fixed(rank % 2 ? HOST : MANAGED, rank ? DEVICE : HOST);
    allocated();
    dynamic();
    return finish();
}
