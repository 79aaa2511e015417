// Kernels shaped like applications, in the frame of lines.h.
#include "lines.h"

enum { K = KIB / 8, M = MIB / 8 };

static MPI_Request requests[256];

static void fill(double *cells, long n) {
    for (long i = 0; i < n; i++) cells[i] = turn + rank;
}

static void check(const double *cells, long n, int owner) {
    int is_wrong = cells[n - 1] != turn + owner;
    for (long i = 0; i < n; i += 8) is_wrong |= cells[i] != turn + owner;
    require(!is_wrong);
}

static void check_global_sum(void) {
    double mine = turn, sum;
    MPI_Allreduce(&mine, &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    require(sum == (double)turn * ranks);
}

// The same on all ranks.
static unsigned noise(long a, long b) { return (unsigned long)(a * 2654435761 + b * 40503) * 0x9e3779b97f4a7c15ul >> 40; }

// Exchanges blocks of these lengths with both neighbours. The blocks are packed without alignment.
static void exchange_blocks(const int *lengths, int count, double *outgoing, double *incoming) {
    long at = 0;
    for (int i = 0; i < count; at += lengths[i++])
        MPI_Irecv(incoming + at, lengths[i], MPI_DOUBLE, i % 2 ? next : previous, i, WORLD, &requests[i]);
    at = 0;
    for (int i = 0; i < count; at += lengths[i++]) {
        fill(outgoing + at, lengths[i]);
        MPI_Isend(outgoing + at, lengths[i], MPI_DOUBLE, i % 2 ? previous : next, i, WORLD, &requests[count + i]);
    }
    MPI_Waitall(2 * count, requests, MPI_STATUSES_IGNORE);
    at = 0;
    for (int i = 0; i < count; at += lengths[i++]) check(incoming + at, lengths[i], i % 2 ? next : previous);
}

// A step of conjugate gradients: a halo, and two dot products.
static void krylov(int n) {
    while (again()) exchange_blocks((int[]){n, n}, 2, in + ARENA / 16 + 1, in), check_global_sum(), check_global_sum();
}

// The faces, edges and corners of a cube.
static void halo_26(int edge) {
    int lengths[26];
    for (int i = 0; i < 26; i++) lengths[i] = i < 6 ? edge * edge : i < 18 ? edge : 1;
    while (again()) exchange_blocks(lengths, 26, in + ARENA / 16 + 3, in + 1);
}

// A V-cycle, whose halos shrink to a quarter on each level.
static void multigrid(int n) {
    while (again()) {
        for (int length = n; length > 0; length /= 4) exchange_blocks((int[]){length, length}, 2, in + ARENA / 16, in + 1);
        check_global_sum();
    }
}

// Particles leave for the neighbour in a new buffer, whose length the receiver probes for.
static void particles(int most) {
    while (again()) {
        int count = 1 + noise(turn, rank) % most;
        double *leaving = malloc(8L * count), *arriving;
        MPI_Status status;
        fill(leaving, count);
        MPI_Isend(leaving, count, MPI_DOUBLE, next, 0, WORLD, requests);
        MPI_Probe(previous, 0, WORLD, &status);
        MPI_Get_count(&status, MPI_DOUBLE, &count);
        MPI_Recv(arriving = malloc(8L * count), count, MPI_DOUBLE, previous, 0, WORLD, MPI_STATUS_IGNORE);
        check(arriving, count, previous);
        MPI_Wait(requests, MPI_STATUS_IGNORE);
        free(leaving), free(arriving);
    }
}

// The sparse exchange of Hoefler, Siebert and Lumsdaine.
static void sparse(int n) {
    enum { SENDS = 3 };
    while (again()) {
        int tag = turn % 2, arrived = 0, is_sent = 0, is_over = 0;
        MPI_Request barrier;
        fill(in + ARENA / 16, n);
        for (int i = 0; i < SENDS; i++) MPI_Issend(in + ARENA / 16, n, MPI_DOUBLE, next, tag, WORLD, &requests[i]);
        while (!is_over) {
            int is_found;
            MPI_Status status;
            MPI_Iprobe(MPI_ANY_SOURCE, tag, WORLD, &is_found, &status);
            if (is_found) {
                MPI_Recv(in, n, MPI_DOUBLE, status.MPI_SOURCE, tag, WORLD, MPI_STATUS_IGNORE);
                check(in, n, previous), arrived++;
            }
            if (is_sent) MPI_Test(&barrier, &is_over, MPI_STATUS_IGNORE);
            else if (MPI_Testall(SENDS, requests, &is_sent, MPI_STATUSES_IGNORE), is_sent) MPI_Ibarrier(WORLD, &barrier);
        }
        require(arrived == SENDS);
    }
}

// The transpose of a Fourier transform.
static void transpose(int n) {
    while (again()) {
        fill(in + ARENA / 16, (long)n * ranks);
        MPI_Alltoall(in + ARENA / 16, n, MPI_DOUBLE, in, n, MPI_DOUBLE, WORLD);
        for (int r = 0; r < ranks; r++) check(in + (long)r * n, n, r);
    }
}

// A level of a breadth-first search: the counts, the vertices, and whether any rank has more.
static void graph_search(int most) {
    int counts[ranks], starts[ranks], their_counts[ranks], their_starts[ranks];
    while (again()) {
        int total = 0, their_total = 0;
        for (int r = 0; r < ranks; total += counts[r++]) starts[r] = total, counts[r] = 1 + noise(turn, rank * ranks + r) % most;
        fill(in + ARENA / 16, total);
        MPI_Alltoall(counts, 1, MPI_INT, their_counts, 1, MPI_INT, WORLD);
        for (int r = 0; r < ranks; their_total += their_counts[r++]) their_starts[r] = their_total;
        MPI_Alltoallv(in + ARENA / 16, counts, starts, MPI_DOUBLE, in, their_counts, their_starts, MPI_DOUBLE, WORLD);
        for (int r = 0; r < ranks; r++) check(in + their_starts[r], their_counts[r], r);
        check_global_sum();
    }
}

// Rank 0 hands out a task to whichever worker answers.
static void task_farm(int n) {
    while (again()) {
        MPI_Status status;
        for (int worker = 1; rank == 0 && worker < ranks; worker++) {
            MPI_Recv(in, 4, MPI_DOUBLE, MPI_ANY_SOURCE, turn % 2, WORLD, &status);
            MPI_Send(out, n, MPI_DOUBLE, status.MPI_SOURCE, 2, WORLD);
        }
        if (rank > 0) MPI_Sendrecv(out, 4, MPI_DOUBLE, 0, turn % 2, in, n, MPI_DOUBLE, 0, MPI_ANY_TAG, WORLD, &status);
        if (ranks > 2) MPI_Barrier(WORLD);
    }
    if (rank > 0) require_values(in, 0, 0, n);
}

// A step of LU factorisation: a pivot is found, and its owner broadcasts a panel.
static void factorise(int n) {
    while (again()) {
        struct { double value; int rank; } pivot = {(turn + rank) % ranks, rank};
        MPI_Allreduce(MPI_IN_PLACE, &pivot, 1, MPI_DOUBLE_INT, MPI_MAXLOC, WORLD);
        if (rank == pivot.rank) fill(in + 1, n);
        MPI_Bcast(in + 1, n, MPI_DOUBLE, pivot.rank, WORLD);
        check(in + 1, n, pivot.rank);
    }
}

// Gradients are summed in place, in buckets.
static void gradients(int n) {
    while (again()) {
        for (int i = 0; i < 4; i++) {
            fill(in + (long)i * n, n);
            MPI_Iallreduce(MPI_IN_PLACE, in + (long)i * n, n, MPI_DOUBLE, MPI_MAX, WORLD, &requests[i]);
        }
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
        check(in, 4L * n, ranks - 1);
    }
}

// All ranks get all positions, and the sums of their own forces.
static void bodies(int n) {
    while (again()) {
        fill(in + (long)rank * n, n);
        MPI_Allgather(MPI_IN_PLACE, 0, MPI_DOUBLE, in, n, MPI_DOUBLE, WORLD);
        check(in + (long)next * n, n, next);
        fill(in + ARENA / 16, (long)n * ranks);
        MPI_Reduce_scatter_block(in + ARENA / 16, in + ARENA / 32, n, MPI_DOUBLE, MPI_MAX, WORLD);
        check(in + ARENA / 32, n, ranks - 1);
    }
}

// A column of a square grid, as a derived type.
static void columns(int n) {
    MPI_Datatype column;
    MPI_Type_vector(n, 1, n + 2, MPI_DOUBLE, &column);
    MPI_Type_commit(&column);
    while (again()) {
        for (long row = 0; row < n; row++) in[row * (n + 2) + n] = turn + rank;
        MPI_Sendrecv(in + n, 1, column, next, 0, in, 1, column, previous, 0, WORLD, MPI_STATUS_IGNORE);
        for (long row = 0; row < n; row++) require(in[row * (n + 2)] == turn + previous);
    }
    MPI_Type_free(&column);
}

// Planes of a sweep pass from rank to rank, there and back.
static void wavefront(int n) {
    while (again()) {
        int from = turn % 2 ? rank - 1 : rank + 1, to = 2 * rank - from;
        for (int plane = 0; plane < 8; plane++) {
            if (from >= 0 && from < ranks) MPI_Recv(in, n, MPI_DOUBLE, from, plane, WORLD, MPI_STATUS_IGNORE), check(in, n, from);
            if (to >= 0 && to < ranks) fill(in + ARENA / 16, n), MPI_Send(in + ARENA / 16, n, MPI_DOUBLE, to, plane, WORLD);
        }
    }
}

static const Line lines[] = {
    {"solver krylov 2 KiB", krylov, 250, 1},
    {"solver krylov 40 KiB", krylov, 5001, 1},
    {"solver halo of 26", halo_26, 30, 1},
    {"solver multigrid", multigrid, 16900, 1},
    {"solver columns", columns, 500, 1},
    {"solver wavefront 800 B", wavefront, 100, 1},
    {"solver factorise 12 KiB", factorise, 1500, 1},
    {"solver factorise 300 KiB", factorise, 300 * K, 1},
    {"move particles to 4 KiB", particles, 4 * K, 1},
    {"move particles to 200 KiB", particles, 200 * K, 1},
    {"move sparse 200 B", sparse, 25, 1},
    {"move transpose 8 KiB", transpose, 8 * K, 1},
    {"move transpose 512 KiB", transpose, 512 * K, 1},
    {"move graph search", graph_search, 2 * K, 1},
    {"move task farm", task_farm, 40, 1},
    {"sum gradients 256 KiB", gradients, 256 * K, 1},
    {"sum bodies 24 KiB", bodies, 24 * K, 1},
    {"tcp krylov 2 KiB", krylov, 250, 1},
    {"tcp particles to 200 KiB", particles, 200 * K, 1},
    {"crowded krylov 2 KiB", krylov, 250, 1},
    {"crowded transpose 64 KiB", transpose, 64 * K, 1},
    {"crowded sparse 200 B", sparse, 25, 1},
    {"crowded particles to 200 KiB", particles, 200 * K, 1},
};

int main(int argc, char **argv) { return run_lines(argc, argv, lines, sizeof lines / sizeof *lines); }
