// What is legal, though it looks like the mistakes that --check finds.
// ranks: 3
// also: --check
// also: --check --mca btl self,tcp
#include "check.h"

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int next, last;

static void use_buffers(void) {
    int grid[4][4] = {{0}}, edge[4] = {1, 2, 3, 4}, all[3] = {0}, is_done = 0, position = 0;
    char packed[64];
    MPI_Datatype column;
    MPI_Request requests[5];
    MPI_Type_vector(4, 1, 4, MPI_INT, &column);
    MPI_Type_commit(&column);
    MPI_Irecv(&grid[0][0], 1, column, last, 0, WORLD, requests);
    MPI_Irecv(&grid[0][1], 1, column, last, 1, WORLD, requests + 1);
    MPI_Barrier(WORLD);
    MPI_Irsend(edge, 2, MPI_2INT, next, 0, WORLD, requests + 2);
    MPI_Isend(edge, 2, MPI_INT, next, 1, WORLD, requests + 3);
    MPI_Recv_init(&grid[0][0], 4, MPI_INT, last, 0, WORLD, requests + 4);
    grid[3][2] = 7;
    while (!is_done) MPI_Request_get_status(requests[0], &is_done, IGNORE);
    EQUAL(grid[3][0]++, 4);
    MPI_Waitall(5, requests, MPI_STATUSES_IGNORE);
    CHECK(grid[1][1] == 2 && grid[2][1] == 0 && grid[3][0] == 5 && grid[3][2] == 7);
    MPI_Request_free(requests + 4);

    // A later message tells that a freed receive has ended.
    MPI_Irecv(&grid[0][3], 1, column, last, 2, WORLD, requests);
    MPI_Request_free(requests);
    MPI_Ssend(edge, 4, MPI_INT, next, 2, WORLD);
    MPI_Sendrecv_replace(all, 1, MPI_INT, next, 3, last, 3, WORLD, IGNORE);
    EQUAL(grid[3][3], 4);

    MPI_Pack(edge, 4, MPI_INT, packed, sizeof packed, &position, WORLD);
    rank ? MPI_Bcast(grid, 1, column, 0, WORLD) : MPI_Bcast(packed, position, MPI_PACKED, 0, WORLD);
    MPI_Bcast(edge, 0, rank ? MPI_DOUBLE : MPI_INT, 0, WORLD);

    // In place, a rank's own block is only read.
    MPI_Isend(all + rank, 1, MPI_INT, next, 4, WORLD, requests);
    MPI_Iallgather(MPI_IN_PLACE, 9, MPI_FLOAT, all, 1, MPI_INT, WORLD, requests + 1);
    MPI_Recv(edge, 1, MPI_INT, last, 4, WORLD, IGNORE);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Type_free(&column);
}

static void use_two_groups(void) {
    int value = rank, both[2];
    MPI_Comm half, inter, merged;
    MPI_Comm_split(WORLD, rank == 2, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, rank == 2 ? 0 : 2, 0, &inter);
    MPI_Bcast(&value, 1, MPI_INT, (int[]){MPI_PROC_NULL, MPI_ROOT, 1}[rank], inter);
    MPI_Gather(&rank, 1, MPI_INT, both, 1, MPI_INT, rank == 2 ? MPI_ROOT : 0, inter);
    MPI_Reduce(&rank, &value, 1, MPI_INT, MPI_SUM, (int[]){MPI_ROOT, MPI_PROC_NULL, 0}[rank], inter);
    MPI_Reduce_scatter(both, (int[2]){0}, rank == 2 ? (int[]){2} : (int[]){1, 1}, MPI_INT, MPI_BOR, inter);
    MPI_Intercomm_merge(inter, rank == 2, &merged);
    MPI_Comm_free(&merged);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}

static void put(MPI_Win win, int cell) { MPI_Put(&rank, 1, MPI_INT, 0, cell, 1, MPI_INT, win); }

static void use_window(void) {
    int *cells, one = 1, seen = 0;
    MPI_Request request;
    MPI_Group all, group;
    MPI_Win win;
    MPI_Win_allocate(8 * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &cells, &win);
    memset(cells, 0, 8 * sizeof(int));
    MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
    MPI_Accumulate(&one, 1, MPI_INT, 0, 3, 1, MPI_INT, MPI_SUM, win);
    MPI_Get(&seen, 1, MPI_INT, 0, 4, 1, MPI_INT, win);
    put(win, rank);
    MPI_Win_fence(MPI_MODE_NOSTORE | MPI_MODE_NOSUCCEED, win);

    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
    MPI_Rget(&seen, 1, MPI_INT, 0, 0, 1, MPI_INT, win, &request);
    MPI_Wait(&request, IGNORE);
    put(win, 0);
    MPI_Win_flush(0, win);
    put(win, 0);
    MPI_Accumulate(&seen, 1, MPI_INT, 0, 5, 1, MPI_INT, MPI_SUM, win);
    MPI_Raccumulate(&seen, 1, MPI_INT, 0, 5, 1, MPI_INT, MPI_REPLACE, win, &request);
    MPI_Wait(&request, IGNORE);
    seen++;
    MPI_Win_unlock(0, win);
    MPI_Barrier(WORLD);

    // The ranks take turns: by a barrier, by a message, and by a counter in the window.
    MPI_Win_lock_all(0, win);
    for (int turn = 0; turn < 3; turn++) {
        if (turn == rank) put(win, 0), MPI_Win_flush_all(win);
        MPI_Barrier(WORLD);
    }
    if (rank > 0) MPI_Recv(NULL, 0, MPI_INT, last, 5, WORLD, IGNORE);
    put(win, 1), MPI_Win_flush(0, win);
    if (rank < 2) MPI_Send(NULL, 0, MPI_INT, next, 5, WORLD);
    MPI_Barrier(WORLD);
    do MPI_Fetch_and_op(NULL, &seen, MPI_INT, 0, 7, MPI_NO_OP, win), MPI_Win_flush(0, win);
    while (seen != rank);
    put(win, 2), MPI_Win_flush(0, win);
    MPI_Accumulate(&one, 1, MPI_INT, 0, 7, 1, MPI_INT, MPI_SUM, win);
    // Each swap has operands of its own, though all pass through one place in the library.
    int values[] = {1, 2, 3}, found[2];
    for (int i = 0; i < 2; i++) MPI_Compare_and_swap(&values[i + 1], &values[i], &found[i], MPI_INT, next, 6, win);
    MPI_Win_unlock_all(win);
    MPI_Barrier(WORLD);

    // And by exposures.
    MPI_Comm_group(WORLD, &all);
    for (int origin = 1; origin < 3; origin++) {
        MPI_Group_incl(all, 1, rank ? (int[]){0} : &origin, &group);
        if (rank == 0) MPI_Win_post(group, 0, win), MPI_Win_wait(win);
        if (rank == origin) MPI_Win_start(group, 0, win), put(win, 0), MPI_Win_complete(win);
        MPI_Group_free(&group);
    }
    MPI_Group_free(&all);
    MPI_Win_free(&win);
}

int main(void) {
    MPI_Info info;
    void *block;
    start();
    next = (rank + 1) % size, last = (rank + size - 1) % size;
    use_buffers();
    use_two_groups();
    use_window();
    MPI_Info_create(&info);
    MPI_Alloc_mem(8, info, &block);
    MPI_Finalize();
    MPI_Info_free(&info);
    MPI_Free_mem(block);
}
