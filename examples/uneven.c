// A stencil in which one rank has more work: mpiexec --profile-html profile.html -n 16 ./uneven
#include <mpi.h>
#include <unistd.h>

enum { EDGE = 2048, STEPS = 40, SLOW_RANK = 6 };

static double edges[2][EDGE], halos[2][EDGE];

static void exchange(MPI_Comm grid, int axis) {
    int before, after;
    MPI_Request requests[4];
    MPI_Cart_shift(grid, axis, 1, &before, &after);
    MPI_Irecv(halos[0], EDGE, MPI_DOUBLE, before, 0, grid, &requests[0]);
    MPI_Irecv(halos[1], EDGE, MPI_DOUBLE, after, 1, grid, &requests[1]);
    MPI_Isend(edges[1], EDGE >> axis, MPI_DOUBLE, after, 0, grid, &requests[2]);
    MPI_Isend(edges[0], EDGE >> axis, MPI_DOUBLE, before, 1, grid, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

int main(void) {
    int rank, size, sides[2] = {0, 0}, periodic[2] = {1, 1};
    double residual = 0;
    MPI_Comm grid;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Dims_create(size, 2, sides);
    MPI_Cart_create(MPI_COMM_WORLD, 2, sides, periodic, 0, &grid);
    for (int step = 0; step < STEPS; step++) {
        for (int axis = 0; axis < 2; axis++) exchange(grid, axis);
        usleep(rank == SLOW_RANK ? 80000 : 50000); // stands for the work
        MPI_Allreduce(MPI_IN_PLACE, &residual, 1, MPI_DOUBLE, MPI_MAX, grid);
    }
    MPI_Comm_free(&grid);
    return MPI_Finalize();
}
