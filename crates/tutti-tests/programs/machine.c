// What differs between processors: long double, the sign of char, vector registers and the size of a page.
// ranks: 3
#include "check.h"

#include <complex.h>
#include <float.h>
#include <limits.h>
#include <stdint.h>
#include <unistd.h>

static void long_doubles(void) {
    long double sum = rank ? LDBL_EPSILON : 1;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    CHECK(sum == 1 + 2 * LDBL_EPSILON);

    long double complex product = I;
    MPI_Allreduce(MPI_IN_PLACE, &product, 1, MPI_C_LONG_DOUBLE_COMPLEX, MPI_PROD, MPI_COMM_WORLD);
    CHECK(product == -I);

    struct {
        long double value;
        int rank;
    } pairs[2] = {{1 + (rank == 1) * LDBL_EPSILON, rank}, {rank, rank}};
    MPI_Allreduce(MPI_IN_PLACE, pairs, 2, MPI_LONG_DOUBLE_INT, MPI_MAXLOC, MPI_COMM_WORLD);
    CHECK(pairs[0].rank == 1 && pairs[1].rank == 2);

    unsigned char packed[16];
    MPI_Pack_external("external32", &(long double){1.5}, 1, MPI_LONG_DOUBLE, packed, sizeof packed, &(MPI_Aint){0});
    CHECK(!memcmp(packed, (unsigned char[16]){0x3f, 0xff, 0x80}, sizeof packed));
}

static void characters(void) {
    char most = rank ? 1 : (char)0x80;
    MPI_Allreduce(MPI_IN_PLACE, &most, 1, MPI_CHAR, MPI_MAX, MPI_COMM_WORLD);
    EQUAL(most, CHAR_MIN ? 1 : 0x80);
}

/* It has whole vectors and a rest, and starts off their alignment. */
#define SUM_AND_MAXIMUM(type, datatype)                                                   \
    do {                                                                                  \
        type own[204], sums[204], maxima[204];                                            \
        for (int i = 0; i < 204; i++) own[i] = i % 37 + rank;                             \
        MPI_Allreduce(own + 1, sums + 1, 203, datatype, MPI_SUM, MPI_COMM_WORLD);         \
        MPI_Allreduce(own + 1, maxima + 1, 203, datatype, MPI_MAX, MPI_COMM_WORLD);       \
        for (int i = 1; i < 204; i++) CHECK(sums[i] == i % 37 * 3 + 3 && maxima[i] == i % 37 + 2); \
    } while (0)

/* These blocks end within a page, whatever its size. */
static void pages(void) {
    enum { LEN = (1 << 20) + 5000 };
    char *before, *after, *shared, *theirs;
    MPI_Win window;
    MPI_Aint len;
    int unit, next = (rank + 1) % size;
    MPI_Alloc_mem(LEN, MPI_INFO_NULL, &before);
    MPI_Alloc_mem(LEN, MPI_INFO_NULL, &after);
    memset(before, 1 + rank, LEN);
    MPI_Sendrecv(before, LEN, MPI_BYTE, (rank + 2) % size, 0, after, LEN, MPI_BYTE, next, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Free_mem(before);
    MPI_Win_allocate_shared(sysconf(_SC_PAGESIZE) + 1, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &shared, &window);
    shared[sysconf(_SC_PAGESIZE)] = 1 + rank;
    MPI_Win_fence(0, window);
    MPI_Win_shared_query(window, next, &len, &unit, &theirs);
    CHECK(theirs[len - 1] == 1 + next && after[0] == 1 + next && after[LEN - 1] == 1 + next);
    MPI_Win_free(&window);
    MPI_Free_mem(after);
}

int main(void) {
    start();
    long_doubles();
    characters();
    SUM_AND_MAXIMUM(int8_t, MPI_INT8_T);
    SUM_AND_MAXIMUM(uint16_t, MPI_UINT16_T);
    SUM_AND_MAXIMUM(int64_t, MPI_INT64_T);
    SUM_AND_MAXIMUM(float, MPI_FLOAT);
    SUM_AND_MAXIMUM(double, MPI_DOUBLE);
    pages();
    return MPI_Finalize();
}
