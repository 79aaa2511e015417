// A forked child has its own copy of memory from MPI_Alloc_mem, as it was at the fork.
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

int main(void) {
    const size_t lens[] = {100, 64 << 10, 40 << 20};
    char *blocks[LENGTH(lens)], byte;
    int go[2], status;
    start();
    for (int i = 0; i < LENGTH(lens); i++) {
        MPI_Alloc_mem(lens[i], MPI_INFO_NULL, &blocks[i]);
        blocks[i][0] = blocks[i][lens[i] - 1] = 1;
    }
    CHECK(pipe(go) == 0);
    if (fork() == 0) {
        CHECK(read(go[0], &byte, 1) == 1);
        for (int i = 0; i < LENGTH(lens); i++) {
            EQUAL(blocks[i][0] + blocks[i][lens[i] - 1], 2);
            memset(blocks[i], 3, lens[i]);
            MPI_Free_mem(blocks[i]);
        }
        _exit(0);
    }
    for (int i = 0; i < LENGTH(lens); i++) blocks[i][0] = 2;
    CHECK(write(go[1], "", 1) == 1 && wait(&status) > 0);
    EQUAL(status, 0);
    for (int i = 0; i < LENGTH(lens); i++) {
        CHECK(blocks[i][0] == 2 && blocks[i][lens[i] - 1] == 1);
        /* The parent's memory is still the one that its peers read. */
        blocks[i][0] = 10 + rank;
        MPI_Bcast(blocks[i], lens[i], MPI_BYTE, 0, MPI_COMM_WORLD);
        EQUAL(blocks[i][0], 10);
        MPI_Free_mem(blocks[i]);
    }
    return MPI_Finalize();
}
