/* The C side of rust.py: the latency of 8 bytes, and a halo exchange. Each line is a name and microseconds. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCHES = 9 };
static int rank;
static MPI_Request requests[12];

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median of the batches, in microseconds for each step. */
static double time_of(int steps, void (*step)(void)) {
    double times[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = MPI_Wtime();
        for (int i = 0; i < steps; i++) step();
        times[batch] = (MPI_Wtime() - start) * 1e6 / steps;
    }
    qsort(times, BATCHES, sizeof *times, by_value);
    return times[BATCHES / 2];
}

static void round_trip(void) {
    double value = 1;
    if (rank == 0) MPI_Send(&value, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(&value, 1, MPI_DOUBLE, 1 - rank, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
}

static MPI_Datatype layer(int edge, int axis, int index) {
    int shape[3] = {edge + 2, edge + 2, edge + 2}, lens[3] = {edge, edge, edge}, starts[3] = {1, 1, 1};
    MPI_Datatype type;
    lens[axis] = 1;
    starts[axis] = index;
    MPI_Type_create_subarray(3, shape, lens, starts, MPI_ORDER_C, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    return type;
}

static void exchange(void) {
    MPI_Startall(12, requests);
    MPI_Waitall(12, requests, MPI_STATUSES_IGNORE);
}

/* Exchanges the six faces of a block in a grid that wraps around. */
static double halo(int edge, int steps) {
    int cells = (edge + 2) * (edge + 2) * (edge + 2);
    double *block = malloc(cells * sizeof *block);
    for (int i = 0; i < cells; i++) block[i] = 1;
    MPI_Comm grid;
    MPI_Cart_create(MPI_COMM_WORLD, 3, (int[]){2, 1, 1}, (int[]){1, 1, 1}, 0, &grid);
    for (int tag = 0; tag < 6; tag++) {
        int axis = tag / 2, is_up = tag % 2, from, to;
        MPI_Cart_shift(grid, axis, is_up ? 1 : -1, &from, &to);
        MPI_Recv_init(block, 1, layer(edge, axis, is_up ? 0 : edge + 1), from, tag, grid, &requests[tag]);
        MPI_Send_init(block, 1, layer(edge, axis, is_up ? edge : 1), to, tag, grid, &requests[6 + tag]);
    }
    double time = time_of(steps, exchange);
    for (int i = 0; i < 12; i++) MPI_Request_free(&requests[i]);
    free(block);
    return time;
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double latency = time_of(5000, round_trip) / 2;
    double small = halo(8, 500);
    double large = halo(64, 20);
    if (rank == 0) printf("latency: %f\nhalo 8: %f\nhalo 64: %f\n", latency, small, large);
    return MPI_Finalize();
}
