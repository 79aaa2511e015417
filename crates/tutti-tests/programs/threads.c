// Threads talk at once, on one communicator and on their own.
// also: --mca btl tcp,self
// also: --mca btl tcp,self --mca btl_tcp_progress_thread 1
#include "check.h"

#include <pthread.h>

static MPI_Comm comms[4];

static void *talk(void *own) {
    int tag = (MPI_Comm *)own - comms;
    for (int round = 0; round < 200; round++) {
        int value = round + tag + rank;
        MPI_Sendrecv_replace(&value, 1, MPI_INT, 1 - rank, tag, 1 - rank, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        EQUAL(value, round + tag + 1 - rank);
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comms[tag]);
        EQUAL(value, 2 * (round + tag) + 1);
    }
    return NULL;
}

int main(void) {
    pthread_t threads[LENGTH(comms)];
    start();
    for (int i = 0; i < LENGTH(comms); i++) MPI_Comm_dup(MPI_COMM_WORLD, comms + i);
    for (int i = 0; i < LENGTH(comms); i++) pthread_create(threads + i, NULL, talk, comms + i);
    for (int i = 0; i < LENGTH(comms); i++) pthread_join(threads[i], NULL), MPI_Comm_free(comms + i);
    return MPI_Finalize();
}
