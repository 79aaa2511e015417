// The collectives, with a reduction that does not commute, under each component.
// ranks: 1 2 3 8
// also: --mca coll basic
// also: --mca coll tuned,basic
// also: --mca coll adapt,basic --mca coll_adapt_segment_size 4k
// also: --mca btl tcp,self --mca btl_tcp_progress_thread 1
// also: --check
#include "check.h"

/* Composes the maps x -> a * x + b, which are packed into the halves of a word. */
static unsigned compose(unsigned first, unsigned second) {
    return (first >> 16) * (second >> 16) << 16 | ((first * (second >> 16) + second) & 0xffff);
}
static void apply(void *in, void *inout, int *count, MPI_Datatype *type) {
    for (int i = 0; i < *count; i++) ((unsigned *)inout)[i] = compose(((unsigned *)in)[i], ((unsigned *)inout)[i]);
}
static unsigned value(int rank, int i) { return (2 * rank + 3) << 16 | ((i * 5 + rank) & 0xffff); }
static unsigned composed(int ranks, int i) { return ranks == 1 ? value(0, i) : compose(composed(ranks - 1, i), value(ranks - 1, i)); }
static unsigned summed(int i) {
    unsigned sum = 0;
    for (int from = 0; from < size; from++) sum += value(from, i);
    return sum;
}

#define EACH(count, expected) for (int i = 0; i < (count); i++) EQUAL(in[i], expected)

static void try_all(int n, int root, MPI_Op op, MPI_Comm comm) {
    unsigned *out = malloc(4L * n * size), *in = calloc(4, n * size);
    MPI_Datatype type = MPI_UNSIGNED;
    MPI_Request request;
    for (int i = 0; i < n * size; i++) out[i] = value(rank, i);
    MPI_Barrier(comm);
    MPI_Bcast(rank == root ? out : in, n, type, root, comm);
    if (rank != root) EACH(n, value(root, i));
    MPI_Allreduce(out, in, n, type, MPI_SUM, comm);
    EACH(n, summed(i));
    MPI_Reduce(out, in, n, type, op, root, comm);
    if (rank == root) EACH(n, composed(size, i));
    MPI_Reduce(out, in, n, type, MPI_SUM, root, comm);
    if (rank == root) EACH(n, summed(i));
    MPI_Scan(out, in, n, type, op, comm);
    EACH(n, composed(rank + 1, i));
    MPI_Exscan(out, in, n, type, op, comm);
    if (rank) EACH(n, composed(rank, i));
    MPI_Reduce_scatter_block(out, in, n, type, op, comm);
    EACH(n, composed(size, rank * n + i));
    MPI_Gather(out, n, type, in, n, type, root, comm);
    if (rank == root) EACH(n * size, value(i / n, i % n));
    MPI_Scatter(out, n, type, in, n, type, root, comm);
    EACH(n, value(root, rank * n + i));
    MPI_Allgather(out, n, type, in, n, type, comm);
    EACH(n * size, value(i / n, i % n));
    MPI_Ialltoall(out, n, type, in, n, type, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EACH(n * size, value(i / n, rank * n + i % n));
    MPI_Allreduce_init(MPI_IN_PLACE, in, n, type, op, comm, MPI_INFO_NULL, &request);
    for (int round = 0; round < 2; round++) {
        memcpy(in, out, 4L * n);
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        EACH(n, composed(size, i));
    }
    MPI_Request_free(&request);
    free(out), free(in);
}

int main(void) {
    MPI_Op op;
    MPI_Comm copy;
    start();
    MPI_Op_create(apply, 0, &op);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    for (int n = 1; n < 100000; n = n * 37 + 2) try_all(n, n % size, op, n % 2 ? copy : MPI_COMM_WORLD);
    MPI_Comm_free(&copy);
    MPI_Op_free(&op);
    return MPI_Finalize();
}
