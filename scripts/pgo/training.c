// The calls that programs make in their inner loops, on short and middling data, for the compiler's profile.
// usage: training ROUNDS            on an even number of ranks
#include <mpi.h>
#include <stdlib.h>

enum { MOST_ITEMS = 6000, MOST_REQUESTS = 256, MOST_RANKS = 16 };

static double sent[MOST_ITEMS * MOST_RANKS], received[MOST_ITEMS * MOST_RANKS];
static MPI_Request requests[2 * MOST_REQUESTS];
static MPI_Status statuses[2 * MOST_REQUESTS];
static int rank, ranks, partner, round_number;
static MPI_Comm comm;

// All ranks draw the same numbers.
static int below(int limit) { return rand() % limit; }
static int some_items(void) { return 1 + below(below(16) ? 1 << below(8) : MOST_ITEMS); }
static MPI_Datatype some_type(void) { return (MPI_Datatype[]){MPI_DOUBLE, MPI_DOUBLE, MPI_INT, MPI_FLOAT}[below(4)]; }

static void blocking_messages(int items, MPI_Datatype type) {
    MPI_Status *status = below(2) ? statuses : MPI_STATUS_IGNORE;
    int source = below(4) ? partner : MPI_ANY_SOURCE, way = below(6), is_found = 0;
    MPI_Message message;
    for (int sender = 0; sender < 2; sender++) {
        if (rank % 2 == sender) {
            (way == 1 ? MPI_Ssend : MPI_Send)(sent, items, type, partner, 1, comm);
        } else if (way == 2) {
            while (!is_found) MPI_Improbe(source, 1, comm, &is_found, &message, status);
            MPI_Mrecv(received, items, type, &message, status);
        } else {
            if (way == 3) MPI_Probe(source, 1, comm, statuses), MPI_Get_count(statuses, type, &items);
            while (way == 4 && !is_found) MPI_Iprobe(source, 1, comm, &is_found, status);
            MPI_Recv(received, items, type, source, 1, comm, status);
        }
    }
    int other = below(8) ? partner : rank;
    MPI_Sendrecv(sent, items, type, other, 2, received, items, type, other, 2, comm, status);
}

static void complete(int count) {
    MPI_Status *all = below(2) ? statuses : MPI_STATUSES_IGNORE;
    int way = below(9), left = count, done = 0, indices[2 * MOST_REQUESTS];
    for (int index = 0; way == 0 && index < count; index++) MPI_Wait(&requests[index], statuses);
    for (int index = 0; way == 1 && index < count; index += done) MPI_Test(&requests[index], &done, statuses);
    while (way == 2 && left-- > 0) MPI_Waitany(count, requests, indices, statuses);
    for (; way == 3 && left > 0; left -= done) MPI_Testany(count, requests, indices, &done, statuses);
    for (; way == 4 && left > 0; left -= done) MPI_Waitsome(count, requests, &done, indices, all);
    for (; way == 5 && left > 0; left -= done) MPI_Testsome(count, requests, &done, indices, all);
    while (way == 6 && !done) MPI_Testall(count, requests, &done, all);
    if (way > 6) MPI_Waitall(count, requests, all);
}

static void nonblocking_messages(int items, MPI_Datatype type) {
    int count = 1 + below(items > 128 ? 4 : below(24) ? 1 << below(6) : MOST_REQUESTS);
    int is_reversed = !below(8), is_synchronous = !below(8);
    for (int index = 0; index < count; index++)
        MPI_Irecv(received + index * items, items, type, partner, 10 + index, comm, &requests[index]);
    for (int index = 0; index < count; index++) {
        int tag = 10 + (is_reversed ? count - 1 - index : index);
        (is_synchronous ? MPI_Issend : MPI_Isend)(sent, items, type, partner, tag, comm, &requests[count + index]);
    }
    complete(2 * count);
}

static void persistent_calls(int items, MPI_Datatype type) {
    MPI_Recv_init(received, items, type, partner, 3, comm, &requests[0]);
    MPI_Send_init(sent, items, type, partner, 3, comm, &requests[1]);
    MPI_Allreduce_init(sent, received + items, items, type, MPI_MAX, comm, MPI_INFO_NULL, &requests[2]);
    for (int start = 0; start < 8; start++) MPI_Startall(2, requests), MPI_Waitall(2, requests, statuses);
    for (int start = 0; start < 4; start++) MPI_Start(&requests[2]), MPI_Wait(&requests[2], statuses);
    for (int index = 0; index < 3; index++) MPI_Request_free(&requests[index]);
}

static void collectives(int items, MPI_Datatype type) {
    int root = below(ranks), counts[MOST_RANKS], starts[MOST_RANKS];
    MPI_Op op = (MPI_Op[]){MPI_SUM, MPI_SUM, MPI_MAX, MPI_MIN}[below(4)];
    for (int each = 0; each < ranks; each++) counts[each] = items, starts[each] = each * items;
    MPI_Barrier(comm);
    MPI_Allreduce(below(2) ? sent : MPI_IN_PLACE, received, 1 + below(3), type, op, comm);
    MPI_Allreduce(sent, received, items, type, op, comm);
    MPI_Bcast(received, items, type, root, comm);
    MPI_Reduce(sent, received, items, type, op, root, comm);
    (below(2) ? MPI_Scan : MPI_Exscan)(sent, received, items, type, op, comm);
    (below(2) ? MPI_Gather : MPI_Scatter)(sent, items, type, received, items, type, root, comm);
    (below(2) ? MPI_Allgather : MPI_Alltoall)(sent, items, type, received, items, type, comm);
    MPI_Gatherv(sent, items, type, received, counts, starts, type, root, comm);
    MPI_Scatterv(sent, counts, starts, type, received, items, type, root, comm);
    MPI_Allgatherv(sent, items, type, received, counts, starts, type, comm);
    MPI_Alltoallv(sent, counts, starts, type, received, counts, starts, type, comm);
    MPI_Reduce_scatter(sent, received, counts, type, op, comm);
    MPI_Neighbor_alltoall(sent, items, type, received, items, type, comm);
    MPI_Iallreduce(sent, received, items, type, op, comm, requests), complete(1);
    MPI_Ibarrier(comm, requests), complete(1);
    MPI_Ibcast(received, items, type, root, comm, requests), complete(1);
    MPI_Ialltoall(sent, items, type, received, items, type, comm, requests), complete(1);
}

static void accesses(int items, MPI_Win window) {
    int is_fenced = !below(4), is_exclusive = !below(4);
    if (is_fenced) MPI_Win_fence(0, window);
    else if (is_exclusive) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, partner, 0, window);
    else MPI_Win_lock_all(0, window);
    for (int access = 0; access < 8; access++) {
        int way = is_fenced ? 0 : below(4), place = access * items;
        if (way == 0) MPI_Put(sent, items, MPI_DOUBLE, partner, place, items, MPI_DOUBLE, window);
        if (way == 1) MPI_Get(received, items, MPI_DOUBLE, partner, place, items, MPI_DOUBLE, window);
        if (way == 2) MPI_Accumulate(sent, items, MPI_DOUBLE, partner, place, items, MPI_DOUBLE, MPI_SUM, window);
        if (way == 3) MPI_Fetch_and_op(sent, received, MPI_LONG, partner, place, MPI_SUM, window);
        if (!is_fenced) MPI_Win_flush(partner, window);
    }
    if (is_fenced) MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    else if (is_exclusive) MPI_Win_unlock(partner, window);
    else MPI_Win_unlock_all(window);
    MPI_Barrier(comm);
}

static void derived_types(int items) {
    MPI_Datatype type;
    int blocks = 1 + items % 200, lengths[200], places[200], sizes[] = {40, 200}, part[] = {1 + below(40), blocks};
    for (int block = 0; block < blocks; block++) lengths[block] = 1 + below(3), places[block] = 4 * block;
    if (round_number % 3 == 0) MPI_Type_vector(blocks, 1 + below(2), 7, MPI_DOUBLE, &type);
    if (round_number % 3 == 1) MPI_Type_indexed(blocks, lengths, places, MPI_DOUBLE, &type);
    if (round_number % 3 == 2) MPI_Type_create_subarray(2, sizes, part, (int[]){0, 0}, MPI_ORDER_C, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Irecv(received, 1, type, partner, 4, comm, &requests[0]);
    MPI_Isend(sent, 1, type, partner, 4, comm, &requests[1]);
    complete(2);
    MPI_Type_free(&type);
}

int main(int argc, char **argv) {
    static double exposed[8 * MOST_ITEMS];
    double *allocated;
    MPI_Win windows[2];
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc != 2 || ranks % 2 || ranks > MOST_RANKS) MPI_Abort(MPI_COMM_WORLD, 2);
    MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, (int[]){1}, 0, &comm);
    MPI_Comm_rank(comm, &rank);
    partner = rank ^ 1;
    for (round_number = 0; round_number < atoi(argv[1]); round_number++) {
        for (int repeat = 0; repeat < 6; repeat++) blocking_messages(some_items(), some_type());
        for (int repeat = 0; repeat < 3; repeat++) nonblocking_messages(some_items(), some_type());
        collectives(some_items(), some_type());
        if (round_number % 4 == 0) persistent_calls(some_items(), some_type()), derived_types(some_items());
    }
    MPI_Win_create(exposed, sizeof exposed, sizeof(double), MPI_INFO_NULL, comm, &windows[0]);
    MPI_Win_allocate(sizeof exposed, sizeof(double), MPI_INFO_NULL, comm, &allocated, &windows[1]);
    for (round_number = 0; round_number < atoi(argv[1]) / 2; round_number++) accesses(some_items(), windows[below(2)]);
    MPI_Win_free(&windows[0]);
    MPI_Win_free(&windows[1]);
    MPI_Comm_free(&comm);
    return MPI_Finalize();
}
