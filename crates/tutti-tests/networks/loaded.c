// Has all ranks talk to each other, and then prints which RDMA libraries each has loaded.
#include "check.h"

int main(void) {
    static char mine[16][100000], theirs[16][100000], line[4096];
    int loaded[2] = {0}, all[16][2];
    start();
    memset(mine, rank, sizeof mine);
    MPI_Alltoall(mine, sizeof *mine, MPI_BYTE, theirs, sizeof *mine, MPI_BYTE, MPI_COMM_WORLD);
    for (int peer = 0; peer < size; peer++) EQUAL(theirs[peer][sizeof *mine - 1], peer);
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps)) {
        loaded[0] |= strstr(line, "/libucp.so") != NULL;
        loaded[1] |= strstr(line, "/libfabric.so") != NULL;
    }
    MPI_Gather(loaded, 2, MPI_INT, all, 2, MPI_INT, 0, MPI_COMM_WORLD);
    for (int peer = 0; rank == 0 && peer < size; peer++) printf("[%s%s]", all[peer][0] ? "u" : "", all[peer][1] ? "f" : "");
    return MPI_Finalize();
}
