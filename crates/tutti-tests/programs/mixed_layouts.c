// Ranks may describe the data of one collective by different types, and so take different ways through the library.
// ranks: 2 3 5
#include "check.h"

enum { MOST = 1 << 16, RANKS = 5 };
static int out[2 * MOST * RANKS], in[2 * MOST * RANKS], step;

static int value(int owner, int i) { return owner * 1000003 + i; }

#define EACH(count, expected) for (int i = 0; i < (count); i++) { EQUAL(in[i * step], expected); in[i * step] = -1; }

static void try_all(int n, int root, MPI_Datatype type) {
    for (int i = 0; i < n * size; i++) out[i * step] = value(rank, i);
    MPI_Bcast(rank == root ? out : in, n, type, root, MPI_COMM_WORLD);
    if (rank != root) EACH(n, value(root, i));
    MPI_Gather(out, n, type, in, n, type, root, MPI_COMM_WORLD);
    if (rank == root) EACH(n * size, value(i / n, i % n));
    MPI_Scatter(out, n, type, in, n, type, root, MPI_COMM_WORLD);
    EACH(n, value(root, rank * n + i));
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Allgather(out, n, type, in, n, type, MPI_COMM_WORLD);
    EACH(n * size, value(i / n, i % n));
    for (int i = 0; i < n; i++) in[(rank * n + i) * step] = value(rank, i);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, n, type, MPI_COMM_WORLD);
    EACH(n * size, value(i / n, i % n));
    MPI_Alltoall(out, n, type, in, n, type, MPI_COMM_WORLD);
    EACH(n * size, value(i / n, rank * n + i % n));
}

int main(void) {
    MPI_Datatype spaced;
    start();
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    // There are enough rounds for the board to come of age, and to take the long blocks too.
    for (int round = 0; round < 24; round++)
        for (int n = round % 3; n <= MOST; n = 3 * n + round + 1) {
            step = 1 + ((round >> rank % 3) & 1);
            try_all(n, round % size, step == 1 ? MPI_INT : spaced);
        }
    MPI_Type_free(&spaced);
    return MPI_Finalize();
}
