// Threads that have allocated from memkind outlive MPI_Finalize, and then run its destructors.
// needs: memkind
// ranks: 2
// also: -x TUTTI_MPOOL=memkind
// also: -x TUTTI_MPOOL=hugepage
// also: -x TUTTI_MPOOL=^memkind
#include "check.h"

#include <pthread.h>

static pthread_barrier_t step;

static void *allocate(void *hints) {
    char *memory;
    MPI_Alloc_mem(100000, *(MPI_Info *)hints, &memory);
    EQUAL((size_t)memory % 8192, 0);
    memset(memory, 1, 100000);
    MPI_Free_mem(memory);
    pthread_barrier_wait(&step);
    pthread_barrier_wait(&step);
    return NULL;
}

int main(void) {
    pthread_t threads[3];
    MPI_Info hints;
    start();
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "mpool_hints", "mpool=memkind");
    MPI_Info_set(hints, "mpi_minimum_memory_alignment", "8192");
    pthread_barrier_init(&step, NULL, LENGTH(threads) + 1);
    for (int i = 0; i < LENGTH(threads); i++) pthread_create(threads + i, NULL, allocate, &hints);
    pthread_barrier_wait(&step);
    char line[999], *pools = getenv("TUTTI_MPOOL");
    int is_loaded = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps)) is_loaded |= !!strstr(line, "libmemkind");
    EQUAL(is_loaded, !pools || !strcmp(pools, "memkind"));
    MPI_Info_free(&hints);
    MPI_Finalize();
    pthread_barrier_wait(&step);
    for (int i = 0; i < LENGTH(threads); i++) pthread_join(threads[i], NULL);
}
