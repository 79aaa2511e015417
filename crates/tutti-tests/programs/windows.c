// Fences, locks and atomics, on memory of the library's and of the program's.
// ranks: 1 2 5
// also: --mca btl tcp,self
// also: --mca btl tcp,self --mca btl_tcp_progress_thread 1
// also: --check
#include "check.h"

static void exercise(MPI_Win window, long *base) {
    long one = 1, mine = 100 + rank, found;
    base[0] = base[1] = base[2] = 0;
    MPI_Win_fence(0, window);
    MPI_Put(&mine, 1, MPI_LONG, (rank + 1) % size, 0, 1, MPI_LONG, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    EQUAL(base[0], 100 + (rank + size - 1) % size);
    for (int round = 0; round < 20; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Get(&found, 1, MPI_LONG, 0, 1, 1, MPI_LONG, window);
        MPI_Win_flush(0, window);
        found++;
        MPI_Put(&found, 1, MPI_LONG, 0, 1, 1, MPI_LONG, window);
        MPI_Win_unlock(0, window);
        MPI_Win_lock_all(0, window);
        MPI_Fetch_and_op(&one, &found, MPI_LONG, 0, 2, MPI_SUM, window);
        MPI_Win_unlock_all(window);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_fence(0, window);
    if (rank == 0) CHECK(base[1] == 20 * size && base[2] == 20 * size);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    FAILS(MPI_Put(&mine, 1, MPI_LONG, 0, 3, 1, MPI_LONG, window), MPI_ERR_RMA_RANGE);
    MPI_Win_free(&window);
}

int main(void) {
    MPI_Win window;
    long own[3], *base;
    start();
    MPI_Win_create(own, sizeof own, sizeof *own, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    exercise(window, own);
    MPI_Win_allocate(sizeof own, sizeof *own, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    exercise(window, base);
    return MPI_Finalize();
}
