// Adds up the ranks: mpicxx sum.cpp -o sum && mpiexec -n 4 ./sum
#include <mpi.h>

#include <iostream>

int main(int argc, char **argv) {
    int rank, total;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(&rank, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) std::cout << "the ranks add up to " << total << '\n';
    return MPI_Finalize();
}
