// Has one rank come late, in the way that its argument names. The tests find lines by their comments.
#include <unistd.h>

#include "check.h"

static int data[2];

static void delay(int late) {
    if (rank == late) usleep(200000);
}

static void sum(MPI_Comm comm) { MPI_Allreduce(data, data + 1, 1, MPI_INT, MPI_SUM, comm); }

int main(int argc, char **argv) {
    MPI_Comm comm;
    MPI_Request requests[2];
    start();
    MPI_Barrier(MPI_COMM_WORLD);
#define IF(name) if (!strcmp(argv[1], name))
    for (int step = 0; step < 5; step++) {
        IF("allreduce") {
            for (int i = 0; i < 100; i++) MPI_Allreduce(data, data + 1, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); // even
            delay(2);
            MPI_Allreduce(data, data + 1, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); // allreduce
        }
        IF("reduce") {
            delay(2);
            MPI_Reduce(data, data + 1, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD); // reduce
        }
        IF("bcast") {
            delay(2);
            MPI_Bcast(data, 1, MPI_INT, 2, MPI_COMM_WORLD); // bcast
        }
        IF("ibarrier") {
            delay(2);
            MPI_Ibarrier(MPI_COMM_WORLD, requests);
            MPI_Wait(requests, MPI_STATUS_IGNORE); // ibarrier
        }
        IF("freed") {
            MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comm);
            delay(2);
            MPI_Barrier(comm); // freed
            MPI_Comm_free(&comm);
        }
        IF("chain") {
            delay(2);
            if (rank < 2) MPI_Recv(data, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // chain
            if (rank == 1 || rank == 2) MPI_Send(data, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD);
        }
        IF("halo") {
            delay(2);
            MPI_Irecv(data, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD, requests);
            MPI_Isend(data + 1, 1, MPI_INT, (rank + size - 1) % size, 0, MPI_COMM_WORLD, requests + 1);
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); // halo
        }
    }
    // Ranks that have not been held up would now wait in MPI_Finalize for just as long.
    IF("reduce") usleep(rank % 2 * 900000);
    IF("chain") usleep(rank / 3 * 900000);
    for (int i = 0; i < 300 && !strcmp(argv[1], "many"); i++) {
        MPI_Comm_split(MPI_COMM_WORLD, rank % 3 == i % 3, 0, &comm);
        for (int j = 0; j <= i % 2 * (rank % 3 == i % 3); j++) sum(comm);
        MPI_Comm_free(&comm);
    }
    IF("names") {
#line 1 "<script>alert(\"&\")</script>.c"
        MPI_Sendrecv(data, 1, MPI_INT, (rank + 1) % size, 0, data + 1, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}
