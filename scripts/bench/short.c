// Short sends and receives for callgrind, which counts within `counted_send` and `counted_receive`.
// Each message has arrived before its receive begins, so no count includes waiting.
#include <mpi.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static double value;

__attribute__((noinline)) int counted_send(int peer) { return !MPI_Send(&value, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD); }

__attribute__((noinline)) int counted_receive(int peer) {
    return !MPI_Recv(&value, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
    int rank, rounds = atoi(argv[1]), done = 0;
    double other;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 300; i++) {
        MPI_Sendrecv(&value, 1, MPI_DOUBLE, !rank, 0, &other, 1, MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    // Rank 1 answers, and then makes a folder to say that it has.
    for (int i = 0; i < rounds; i++) {
        if (rank == 0) {
            done += counted_send(1);
            while (rmdir("answered")) usleep(200);
            usleep(1000);
            done += counted_receive(1);
        } else {
            MPI_Recv(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            MPI_Send(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
            mkdir("answered", 0700);
        }
    }
    MPI_Finalize();
    return rank == 0 && done != 2 * rounds;
}
