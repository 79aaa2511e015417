// Spawning, merging and disconnecting, more than once.
// ranks: 1 3
// also: --mca btl tcp,self --mca btl_tcp_progress_thread 1
#include "check.h"

static void meet(MPI_Comm across, int is_child) {
    MPI_Comm all;
    int children;
    MPI_Intercomm_merge(across, is_child, &all);
    MPI_Allreduce(&is_child, &children, 1, MPI_INT, MPI_SUM, all);
    EQUAL(children, 2);
    MPI_Comm_free(&all);
    MPI_Comm_disconnect(&across);
}

int main(int argc, char **argv) {
    MPI_Comm across;
    start();
    MPI_Comm_get_parent(&across);
    if (across != MPI_COMM_NULL) {
        CHECK(argc == 2 && !strcmp(argv[1], "a $b"));
        meet(across, 1);
        return MPI_Finalize();
    }
    for (int round = 0; round < 2; round++) {
        MPI_Comm_spawn(argv[0], (char *[]){"a $b", NULL}, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &across, MPI_ERRCODES_IGNORE);
        meet(across, 0);
    }
    return MPI_Finalize();
}
