/* Each rank integrates a part of 4 / (1 + x^2) from 0 to 1. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
    const long steps = 10000000;
    double mine = 0, pi;
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (long step = rank; step < steps; step += size) {
        double x = (step + 0.5) / steps;
        mine += 4 / (1 + x * x) / steps;
    }
    MPI_Reduce(&mine, &pi, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("%d ranks say that pi is %.8f\n", size, pi);
    return MPI_Finalize();
}
