// A reduction gives the same bits at every call, also once shared memory has taken over from messages.
// ranks: 3 4 7
// also: --mca coll_adapt_priority 35
#include "check.h"

enum { MOST = 40000, KINDS = 5, CALLS = 12 };

static void reduce(int kind, const double *terms, double *sums, int count, MPI_Comm comm) {
    switch (kind) {
    case 0: MPI_Allreduce(terms, sums, count, MPI_DOUBLE, MPI_SUM, comm); break;
    case 1: MPI_Reduce(terms, sums, count, MPI_DOUBLE, MPI_SUM, size - 1, comm); break;
    case 2: MPI_Scan(terms, sums, count, MPI_DOUBLE, MPI_SUM, comm); break;
    case 3: MPI_Exscan(terms, sums, count, MPI_DOUBLE, MPI_SUM, comm); break;
    case 4: MPI_Reduce_scatter_block(terms, sums, count / size, MPI_DOUBLE, MPI_SUM, comm); break;
    }
}

int main(void) {
    static double terms[MOST], first[MOST], later[MOST];
    start();
    srand48(rank);
    for (int i = 0; i < MOST; i++) terms[i] = (drand48() - 0.5) * (1 << lrand48() % 20);
    for (int count = 64; count <= MOST; count *= 25) {
        for (int kind = 0; kind < KINDS; kind++) {
            MPI_Comm comm;
            MPI_Comm_dup(MPI_COMM_WORLD, &comm);
            memset(first, 0, sizeof first);
            reduce(kind, terms, first, count, comm);
            for (int call = 1; call < CALLS; call++) {
                memset(later, 0, sizeof later);
                reduce(kind, terms, later, count, comm);
                EQUAL(memcmp(first, later, sizeof first), 0);
            }
            MPI_Comm_free(&comm);
        }
    }
    return MPI_Finalize();
}
