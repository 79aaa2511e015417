// Windows get their alignment, and their memory under `ulimit -f`. Their epochs go on beside many unreceived messages.
// ranks: 3
// also: --mca btl tcp,self
#include <stdint.h>
#include <sys/resource.h>

#include "check.h"

static void check_alignment(int alignment, int is_contiguous) {
    char text[16], *base;
    MPI_Info info;
    MPI_Win window;
    snprintf(text, sizeof text, "%d", alignment);
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", text);
    MPI_Info_set(info, "alloc_shared_noncontig", is_contiguous ? "false" : "true");
    MPI_Win_allocate_shared(1000, 1, info, MPI_COMM_WORLD, &base, &window);
    EQUAL((uintptr_t)(base - (is_contiguous ? 1000 * rank : 0)) % alignment, 0);
    memset(base, 1, 1000);
    MPI_Win_free(&window);
    MPI_Info_free(&info);
}

static void check_epoch_while_congested(void) {
    enum { MESSAGES = 10000, LEN = 4000 };
    static char data[LEN];
    static MPI_Request sends[MESSAGES];
    int *cell, next = (rank + 1) % size, previous = (rank + size - 1) % size;
    MPI_Group all;
    MPI_Win window;
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    MPI_Win_allocate(sizeof *cell, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &window);
    for (int tag = 0; tag < MESSAGES; tag++) MPI_Isend(data, LEN, MPI_CHAR, next, tag, MPI_COMM_WORLD, &sends[tag]);
    MPI_Probe(previous, MESSAGES - 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_post(all, 0, window);
    MPI_Win_start(all, 0, window);
    MPI_Put(&rank, 1, MPI_INT, next, 0, 1, MPI_INT, window);
    MPI_Win_complete(window);
    MPI_Win_wait(window);
    EQUAL(*cell, previous);
    for (int tag = 0; tag < MESSAGES; tag++) {
        char incoming[LEN];
        MPI_Recv(incoming, LEN, MPI_CHAR, previous, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Waitall(MESSAGES, sends, MPI_STATUSES_IGNORE);
    MPI_Win_free(&window);
    MPI_Group_free(&all);
}

int main(void) {
    void *memory;
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){5L << 30, 5L << 30}) == 0);
    start();
    MPI_Alloc_mem(1 << 20, MPI_INFO_NULL, &memory);
    for (int alignment = 256; alignment <= 4 << 20; alignment *= 4) {
        check_alignment(alignment, 0);
        check_alignment(alignment, 1);
    }
    check_epoch_while_congested();
    MPI_Free_mem(memory);
    return MPI_Finalize();
}
