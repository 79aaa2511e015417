#include <mpi.h>

int Java_Beside_size(void) {
    int size = 1;
    MPI_Allreduce(MPI_IN_PLACE, &size, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return size;
}
