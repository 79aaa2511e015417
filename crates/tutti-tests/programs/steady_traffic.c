// Buffers and rings behave differently once much has passed through them. The messages must stay the same.
// ranks: 2 3 10
// also: --mca btl_sm_huge_pages 0
// also: --mca btl_sm_single_copy 0 -x NEEDS_SENDER=1
#include "check.h"

#include <stdatomic.h>

enum { MOST = 700001, VERY_LONG = 5000011, ROUNDS = 120 };
static unsigned char out[VERY_LONG], in[VERY_LONG + 1], pattern[VERY_LONG + 13 * 256];
static int left, right;

static const unsigned char *message(int round, int from) { return pattern + 13 * ((round + from) % 256); }
static void fill(int len, int round) { memcpy(out, message(round, rank), len); }
static void expect(int len, int round, int from) { CHECK(!memcmp(in, message(round, from), len)); }

static void pass_on(int len, int round) {
    MPI_Status status;
    int count;
    fill(len, round);
    in[len] = 77;
    MPI_Sendrecv(out, len, MPI_BYTE, right, round, in, len + 1, MPI_BYTE, left, round % 2 ? round : MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, MPI_BYTE, &count);
    CHECK(count == len && status.MPI_TAG == round && status.MPI_SOURCE == left && in[len] == 77);
    expect(len, round, left);
}

/* The sender makes no call until its message has arrived. */
static void receive_without_help(void) {
    atomic_int *has_arrived;
    MPI_Win window;
    MPI_Aint bytes;
    MPI_Request request;
    int unit;
    MPI_Win_allocate_shared(sizeof *has_arrived, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &has_arrived, &window);
    *has_arrived = 0;
    MPI_Win_shared_query(window, 0, &bytes, &unit, &has_arrived);
    MPI_Barrier(MPI_COMM_WORLD);
    fill(MOST, 1);
    if (rank == 0) {
        MPI_Isend(out, MOST, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
        while (!*has_arrived) {}
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (rank == 1) {
        MPI_Recv(in, MOST, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        expect(MOST, 1, 0);
        *has_arrived = 1;
    }
    MPI_Win_free(&window);
}

static void truncate_at(int room, int len) {
    fill(len, 2);
    in[room] = 77;
    FAILS(MPI_Sendrecv(out, len, MPI_BYTE, right, 0, in, room, MPI_BYTE, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    expect(room, 2, left);
    EQUAL(in[room], 77);
}

/* A receive that finds another's message at the head of the ring must leave it to that one. */
static void keep_order(void) {
    int first, second, third;
    MPI_Request request;
    MPI_Irecv(&first, 1, MPI_INT, left, 1, MPI_COMM_WORLD, &request);
    for (int i = 1; i <= 4; i++) MPI_Send(&i, 1, MPI_INT, right, 1 + i / 4, MPI_COMM_WORLD);
    MPI_Recv(&second, 1, MPI_INT, left, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(first == 1 && second == 2);
    MPI_Recv(&first, 1, MPI_INT, left, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(&third, 1, MPI_INT, left, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(first == 4 && third == 3);
}

/* Messages that may leave before their receives are posted, from and to any place in a cache line. */
static void send_ahead(int len, int round) {
    MPI_Request requests[3];
    int skew = round % 64;
    fill(skew + 3 * len, round);
    for (int i = 0; i < 3; i++) MPI_Isend(out + skew + i * len, len, MPI_BYTE, right, i, MPI_COMM_WORLD, &requests[i]);
    MPI_Barrier(MPI_COMM_WORLD);
    memcpy(in, message(round, left), skew);
    for (int i = 3; i--;) MPI_Recv(in + skew + i * len, len, MPI_BYTE, left, i, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    expect(skew + 3 * len, round, left);
}

int main(void) {
    start();
    for (size_t i = 0; i < sizeof pattern; i++) pattern[i] = i / 13;
    left = (rank + size - 1) % size, right = (rank + 1) % size;
    for (int round = 0; round < ROUNDS; round++) {
        for (int len = round % 7; len < 70000; len = 3 * len + round + 1) pass_on(len, round);
        pass_on(MOST - 1000 * round, round);
        send_ahead(5000 + 2200 * round, round);
        if (round % 3 == 0 && size < 4) pass_on(VERY_LONG - 999 * round, round);
        keep_order();
    }
    if (!getenv("NEEDS_SENDER")) receive_without_help();
    return_errors();
    truncate_at(VERY_LONG / 2, VERY_LONG), truncate_at(MOST / 3, MOST), truncate_at(50000, 200000), truncate_at(5000, 20000), truncate_at(7, 8);
    return MPI_Finalize();
}
