// A long message comes from the pages that its buffer has now, whatever an RDMA library remembers about the address.
#define _GNU_SOURCE
#include "check.h"
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LEN = 1 << 20, POOL = 32 << 20 };
static int rounds;

// Both ranks replace their pages, so a stale registration on either side shows.
static void pass(unsigned char *buffer) {
    memset(buffer, rank == 0 ? ++rounds : 0, LEN);
    if (rank == 0) {
        MPI_Send(buffer, LEN, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        return;
    }
    MPI_Recv(buffer, LEN, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    rounds++;
    for (int i = 0; i < LEN; i += 512) EQUAL(buffer[i], rounds);
}

static unsigned char *map_at(void *address) {
    return mmap(address, LEN, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);
}

static void from_pool(const char *pool) {
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpool_hints", pool);
    for (int i = 0; i < 3; i++) {
        unsigned char *buffer;
        MPI_Alloc_mem(POOL, info, &buffer);
        pass(buffer);
        MPI_Free_mem(buffer);
    }
    MPI_Info_free(&info);
}

static void from_window(void) {
    for (int i = 0; i < 3; i++) {
        unsigned char *buffer;
        MPI_Win window;
        MPI_Win_allocate(POOL, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &buffer, &window);
        pass(buffer);
        MPI_Win_free(&window);
    }
}

// The pages are written while the child still shares them.
static void across_fork(unsigned char *buffer) {
    int gate[2];
    CHECK(pipe(gate) == 0);
    pid_t child = fork();
    if (child == 0) {
        close(gate[1]);
        _exit(read(gate[0], gate, 1));
    }
    pass(buffer);
    close(gate[0]);
    close(gate[1]);
    waitpid(child, NULL, 0);
}

// Some libraries cannot register such pages at all.
static void read_only(unsigned char *buffer) {
    memset(buffer, rank == 0 ? 77 : 0, LEN);
    if (rank == 0) {
        mprotect(buffer, LEN, PROT_READ);
        MPI_Send(buffer, LEN, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(buffer, LEN, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        EQUAL(buffer[LEN - 1], 77);
    }
}

int main(void) {
    start();
    unsigned char *buffer = map_at(NULL);
    pass(buffer);
    munmap(buffer, LEN);
    pass(map_at(buffer));
    pass(map_at(buffer));
    madvise(buffer, LEN, MADV_DONTNEED);
    pass(buffer);
    across_fork(buffer);
    read_only(map_at(NULL));
    for (int i = 0; i < 3; i++) {
        buffer = malloc(2 * POOL);
        pass(buffer);
        free(buffer);
    }
    from_pool("mpool=shared");
    from_pool("mpool=hugepage");
    from_window();
    return MPI_Finalize();
}
