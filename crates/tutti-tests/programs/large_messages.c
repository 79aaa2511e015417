// Large messages arrive, also where the kernel refuses copies between the ranks, from the start or from some round on.
// ranks: 2 3
// also: -x FORBID_FROM=0
// also: -x FORBID_FROM=1
#include "check.h"
#include "forbid_copies.h"

int main(void) {
    static int out[3 << 18], in[3 << 18];
    int forbid_from = getenv("FORBID_FROM") ? atoi(getenv("FORBID_FROM")) : -1;
    if (forbid_from == 0) forbid_copies();
    start();
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    for (int round = 0; round <= size; round++) {
        if (forbid_from > 0 && round == forbid_from + rank) forbid_copies();
        for (int count = 6 << 10; count <= LENGTH(out); count *= 2) {
            for (int i = 0; i < count; i++) out[i] = i + round + rank;
            MPI_Sendrecv(out, count, MPI_INT, next, 0, in, count, MPI_INT, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            for (int i = 0; i < count; i++) EQUAL(in[i], i + round + previous);
            MPI_Allreduce(out, in, count, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
            for (int i = 0; i < count; i++) EQUAL(in[i], i + round + size - 1);
        }
    }
    return MPI_Finalize();
}
