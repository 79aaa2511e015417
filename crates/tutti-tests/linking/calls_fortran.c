/* It is linked with part.f90, as each vendor has built it. */
#include "check.h"

void with_mpich(int comm, int *total), with_openmpi(int comm, int *total);

int main(void) {
    MPI_Comm comms[2] = {MPI_COMM_WORLD};
    start();
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
    for (int i = 0; i < 2; i++) {
        int totals[2];
        with_mpich(MPI_Comm_c2f(comms[i]), &totals[0]);
        with_openmpi(MPI_Comm_c2f(comms[i]), &totals[1]);
        EQUAL(totals[0], 3);
        EQUAL(totals[1], 3);
    }
    return MPI_Finalize();
}
