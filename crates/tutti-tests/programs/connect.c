// Half of the ranks find the others' port by its published name, and connect to it, again and again.
// ranks: 2 5
// also: --mca btl tcp,self
#include "check.h"

#include <unistd.h>

int main(void) {
    MPI_Comm half, across;
    char port[MPI_MAX_PORT_NAME], name[32];
    start();
    sprintf(name, "service %d", getpid());
    MPI_Bcast(name, sizeof name, MPI_CHAR, 0, MPI_COMM_WORLD);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
    for (int round = 0; round < 5; round++) {
        int theirs;
        if (rank == 0) MPI_Open_port(MPI_INFO_NULL, port), MPI_Publish_name(name, MPI_INFO_NULL, port);
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 1) MPI_Lookup_name(name, MPI_INFO_NULL, port);
        (rank % 2 ? MPI_Comm_connect : MPI_Comm_accept)(port, MPI_INFO_NULL, 0, half, &across);
        MPI_Allreduce(&(int){1}, &theirs, 1, MPI_INT, MPI_SUM, across);
        EQUAL(theirs, (size + rank % 2) / 2);
        MPI_Comm_disconnect(&across);
        if (rank == 0) MPI_Unpublish_name(name, MPI_INFO_NULL, port), MPI_Close_port(port);
    }
    return_errors();
    MPI_Barrier(MPI_COMM_WORLD);
    FAILS(MPI_Lookup_name(name, MPI_INFO_NULL, port), MPI_ERR_NAME);
    FAILS(MPI_Comm_connect("no port", MPI_INFO_NULL, 0, MPI_COMM_SELF, &across), MPI_ERR_PORT);
    MPI_Comm_free(&half);
    return MPI_Finalize();
}
