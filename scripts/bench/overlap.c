// How long two ranks still wait for 8 MiB each way, after they have computed for 20 ms.
#include <mpi.h>
#include <stdio.h>

int main(void) {
    static char out[8 << 20], in[8 << 20];
    MPI_Request requests[2];
    double waited = 0;
    int rank, rounds = 50;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < rounds; round++) {
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Irecv(in, sizeof in, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, requests);
        MPI_Isend(out, sizeof out, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, requests + 1);
        double end = MPI_Wtime() + 0.02;
        while (MPI_Wtime() < end) {}
        MPI_Waitall(2, requests, (MPI_Status[2]){0});
        waited += MPI_Wtime() - end;
    }
    if (rank == 0) printf("%.2f ms of waiting\n", waited / rounds * 1e3);
    return MPI_Finalize();
}
