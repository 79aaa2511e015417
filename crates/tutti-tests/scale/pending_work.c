/* usage: pending_work KIND COUNT. It has so many things of one kind at once, and then gets rid of them. */
#include "check.h"

/* Every other one first, which is neither end of any list. */
static int scrambled(int index, int count) { return index < count / 2 ? 2 * index : 2 * (index - count / 2) + 1; }

static void cancel_receives(int count) {
    MPI_Request *requests = calloc(count, sizeof *requests);
    for (int i = 0; i < count; i++) MPI_Irecv(NULL, 0, MPI_INT, 0, i % 2 ? i : 0, MPI_COMM_WORLD, &requests[i]);
    for (int i = 0; i < count; i++) MPI_Cancel(&requests[scrambled(i, count)]);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

static void cancel_sends(int count) {
    MPI_Request *requests = calloc(count, sizeof *requests);
    for (int i = 0; i < count; i++) MPI_Issend(NULL, 0, MPI_INT, 0, i % 2 ? i : 0, MPI_COMM_WORLD, &requests[i]);
    for (int i = 0; i < count; i++) MPI_Cancel(&requests[scrambled(i, count)]);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

static void allocate(int count) {
    void **blocks = calloc(count, sizeof *blocks);
    for (int i = 0; i < count; i++) MPI_Alloc_mem(1 + i % 5 * 5000, MPI_INFO_NULL, &blocks[i]);
    for (int i = 0; i < count; i++) MPI_Free_mem(blocks[scrambled(i, count)]);
}

int main(int argc, char **argv) {
    start();
    EQUAL(argc, 3);
    int count = atoi(argv[2]);
    if (!strcmp(argv[1], "receives")) cancel_receives(count);
    if (!strcmp(argv[1], "sends")) cancel_sends(count);
    if (!strcmp(argv[1], "blocks")) allocate(count);
    return MPI_Finalize();
}
