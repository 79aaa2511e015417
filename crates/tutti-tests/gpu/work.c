// Counts what Tutti asks of the driver. The argument says whether long messages should go "direct" or be "staged".
#include "gpu.h"

enum { COUNT = 1 << 20, BYTES = COUNT * sizeof(int), CHUNK_BYTES = 512 << 10, MESSAGES = 24 };

static StandIn before;
#define SINCE(counter) (stand_in.counter - before.counter)

static void long_messages(int is_direct) {
    int *into = allocate(DEVICE, COUNT);
    MPI_Datatype halves = vector(COUNT / 4, 2, 4);
    /* Each allocation has the address of the one before it. */
    for (int round = 0; round < 3; round++) {
        int *data = allocate(DEVICE, COUNT);
        before = stand_in;
        for (int repeat = 0; repeat < 2; repeat++) {
            FILL(data, COUNT, rank + round * repeat + i);
            shift(data, COUNT, MPI_INT, into, COUNT, MPI_INT);
            EXPECT(into, COUNT, previous + round * repeat + i);
        }
        shift(data, 1, halves, into, 1, halves);
        EQUAL(SINCE(host_bytes), is_direct ? 0 : 5 * BYTES);
        EQUAL(SINCE(copy_calls), is_direct ? 3 : 5 * BYTES / CHUNK_BYTES);
        EQUAL(SINCE(pageable_bytes), 0);
        CHECK(SINCE(ipc_opens) <= 1 && stand_in.imports <= 1);
        release(DEVICE, data);
    }
    MPI_Type_free(&halves);
    release(DEVICE, into);
}

/* The test allows 2 MiB of pinned memory, and 4 imports. */
static void many_messages(void) {
    int *data[MESSAGES], *into[MESSAGES];
    MPI_Request requests[2 * MESSAGES];
    for (int index = 0; index < MESSAGES; index++) {
        data[index] = allocate(DEVICE, COUNT / 4);
        into[index] = allocate(DEVICE, COUNT / 4);
        FILL(data[index], COUNT / 4, index + i);
        MPI_Irecv(into[index], COUNT / 4, MPI_INT, previous, 0, MPI_COMM_WORLD, &requests[2 * index]);
        MPI_Isend(data[index], COUNT / 4, MPI_INT, next, 0, MPI_COMM_WORLD, &requests[2 * index + 1]);
    }
    MPI_Waitall(2 * MESSAGES, requests, MPI_STATUSES_IGNORE);
    for (int index = 0; index < MESSAGES; index++) {
        EXPECT(into[index], COUNT / 4, index + i);
        release(DEVICE, data[index]);
        release(DEVICE, into[index]);
    }
    CHECK(stand_in.most_pinned_bytes <= 2 << 20 && stand_in.imports <= 4);
}

static void irregular_messages(void) {
    int *data = allocate(DEVICE, 80000), *into = allocate(DEVICE, 80000);
    MPI_Datatype list = random_list(20000, 1);
    before = stand_in;
    shift(data, 1, list, into, 1, list);
    CHECK(SINCE(copy_calls) < 1000);
    MPI_Type_free(&list);
    release(DEVICE, data);
    release(DEVICE, into);
}

static void host_messages(void) {
    int ints[8] = {0};
    MPI_Request request;
    MPI_Datatype halves = vector(2, 2, 4);
    before = stand_in;
    MPI_Isend(ints, 4, MPI_INT, next, 0, MPI_COMM_WORLD, &request);
    MPI_Send(ints, 1, halves, next, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int index = 0; index < 2; index++) MPI_Recv(ints, 4, MPI_INT, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    EQUAL(SINCE(queries), 4);
    EQUAL(SINCE(objects), 0);
    MPI_Type_free(&halves);
}

int main(int argc, char **argv) {
    start_with_gpu();
    host_messages();
    long_messages(!strcmp(argv[1], "direct"));
    many_messages();
    irregular_messages();
    return finish();
}
