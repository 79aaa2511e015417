#include <mpi.h>
#include <stdio.h>

static int barriers;

int MPI_Barrier(MPI_Comm comm) {
    barriers++;
    return PMPI_Barrier(comm);
}

__attribute__((destructor)) static void report(void) { printf("%d barriers\n", barriers); }
