// Makes the mistake that its argument names, on two ranks.
#include "check.h"

static void fall(int *nowhere) { *nowhere = 1; }

int main(int argc, char **argv) {
    int data[2] = {0};
    MPI_Comm comm;
    MPI_Request request;
    start();
    int peer = 1 - rank;
#define IF(name) if (!strcmp(argv[1], name))
    IF("deadlock") MPI_Recv(data, 1, MPI_INT, peer, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    IF("roots") MPI_Bcast(data, 1, MPI_INT, rank, MPI_COMM_WORLD);
    IF("calls") rank ? MPI_Barrier(MPI_COMM_WORLD) : MPI_Allreduce(data, data + 1, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    IF("crash") fall(NULL);
    IF("abort") rank ? MPI_Abort(MPI_COMM_WORLD, 5) : MPI_Barrier(MPI_COMM_WORLD);
    IF("rank") MPI_Send(data, 1, MPI_INT, 2 * rank, 0, MPI_COMM_WORLD);
    IF("leak") MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    IF("types") MPI_Sendrecv(data, 1, MPI_INT, peer, 0, data + 1, 1, MPI_FLOAT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    IF("buffered") {
        MPI_Send(data, 1, MPI_INT, peer, 0, MPI_COMM_WORLD);
        MPI_Recv(data, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    IF("changed") {
        MPI_Isend(data, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, &request);
        data[0]++;
        MPI_Recv(data + 1, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}
