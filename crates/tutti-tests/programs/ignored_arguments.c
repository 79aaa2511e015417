// An argument that is ignored, or significant only at a root or a leader, may have any value at all.
// ranks: 1 2 4
#include <stdint.h>

#include "check.h"

/* Neither is mapped. One has its top bit set, as uninitialised memory often has. */
static const uintptr_t JUNK[] = {0, 0xdeadbeefdeadbeef, 0x00000000deadbeef, (uintptr_t)-8};

static void *junk;
static MPI_Datatype no_type;
static MPI_Op no_op;
static int out[8], in[8], ones[4] = {1, 1, 1, 1}, steps[4] = {0, 1, 2, 3};

static void rooted(void) {
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Request request;
    int is_root = rank == 0, sum = size * (size - 1) / 2;
    void *result = is_root ? in : junk, *source = is_root ? (void *)steps : junk;
    int *counts = is_root ? ones : junk, *places = is_root ? steps : junk, count = is_root ? 1 : -77;
    MPI_Datatype type = is_root ? MPI_INT : no_type;

    MPI_Reduce(&rank, result, 1, MPI_INT, MPI_SUM, 0, world);
    CHECK(!is_root || in[0] == sum);
    MPI_Reduce(&rank, is_root ? in : &rank, 1, MPI_INT, MPI_SUM, 0, world);
    MPI_Ireduce(&rank, result, 1, MPI_INT, MPI_SUM, 0, world, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Reduce_init(&rank, result, 1, MPI_INT, MPI_MAX, 0, world, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    CHECK(!is_root || in[0] == size - 1);

    MPI_Gather(&rank, 1, MPI_INT, result, count, type, 0, world);
    MPI_Gatherv(&rank, 1, MPI_INT, result, counts, places, type, 0, world);
    CHECK(!is_root || in[size - 1] == size - 1);
    MPI_Scatter(source, count, type, in, 1, MPI_INT, 0, world);
    MPI_Scatterv(source, counts, places, type, in + 1, 1, MPI_INT, 0, world);
    CHECK(in[0] == rank && in[1] == rank);
    MPI_Exscan(ones, is_root ? junk : in, 1, MPI_INT, MPI_SUM, world);
    CHECK(is_root || in[0] == rank);
}

static void in_place(void) {
    in[rank] = rank + 5;
    MPI_Allgather(MPI_IN_PLACE, -77, no_type, in, 1, MPI_INT, MPI_COMM_WORLD);
    MPI_Allgatherv(MPI_IN_PLACE, -77, no_type, in, ones, steps, MPI_INT, MPI_COMM_WORLD);
    EQUAL(in[size - 1], size + 4);
    MPI_Alltoall(MPI_IN_PLACE, -77, no_type, in, 1, MPI_INT, MPI_COMM_WORLD);
    EQUAL(in[size - 1], rank + 5);
    MPI_Alltoallv(MPI_IN_PLACE, junk, junk, no_type, in, ones, steps, MPI_INT, MPI_COMM_WORLD);
    MPI_Datatype types[] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT};
    MPI_Alltoallw(MPI_IN_PLACE, junk, junk, junk, in, ones, (int[]){0, 4, 8, 12}, types, MPI_COMM_WORLD);
    EQUAL(in[size - 1], rank + 5);
}

static void empty_buffers(void) {
    MPI_Win window;
    MPI_Sendrecv(junk, 0, MPI_INT, rank, 0, junk, 0, MPI_INT, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Allreduce(junk, junk, 0, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Bcast(junk, 0, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Win_create(rank == 0 ? (void *)out : junk, rank == 0 ? sizeof out : 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    out[0] = 42;
    MPI_Win_fence(0, window);
    MPI_Fetch_and_op(junk, in, MPI_INT, 0, 0, MPI_NO_OP, window);
    MPI_Get_accumulate(junk, -77, no_type, in + 1, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_NO_OP, window);
    MPI_Win_fence(0, window);
    CHECK(in[0] == 42 && in[1] == 42);
    MPI_Win_free(&window);
}

static void between_groups(void) {
    MPI_Comm half, inter, no_comm;
    MPI_Group ours, theirs;
    int is_leader = rank < 2, parity = rank % 2, remote_size;
    memcpy(&no_comm, &junk, sizeof no_comm);
    MPI_Comm_split(MPI_COMM_WORLD, parity, 0, &half);
    MPI_Intercomm_create(half, 0, is_leader ? MPI_COMM_WORLD : no_comm, is_leader ? 1 - parity : -77, 0, &inter);
    if (parity == 1) {
        MPI_Reduce(ones, junk, 1, MPI_INT, MPI_SUM, 0, inter);
        MPI_Gather(ones, 1, MPI_INT, junk, -77, no_type, 0, inter);
    } else if (is_leader) {
        MPI_Reduce(junk, in, 1, MPI_INT, MPI_SUM, MPI_ROOT, inter);
        EQUAL(in[0], size / 2);
        MPI_Gather(junk, -77, no_type, in, 1, MPI_INT, MPI_ROOT, inter);
    } else {
        MPI_Reduce(junk, junk, -77, no_type, no_op, MPI_PROC_NULL, inter);
        MPI_Gather(junk, -77, no_type, junk, -77, no_type, MPI_PROC_NULL, inter);
    }
    MPI_Comm_group(half, &ours);
    MPI_Comm_remote_group(inter, &theirs);
    MPI_Comm_free(&inter);
    MPI_Group dummies[] = {MPI_GROUP_NULL, MPI_GROUP_EMPTY};
    for (int i = 0; i < LENGTH(dummies); i++) {
        MPI_Intercomm_create_from_groups(ours, 0, is_leader ? theirs : dummies[i], is_leader ? 0 : -77, "halves",
                                         MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &inter);
        MPI_Comm_remote_size(inter, &remote_size);
        EQUAL(remote_size, size / 2);
        MPI_Comm_free(&inter);
    }
    MPI_Intercomm_create_from_groups(ours, 0, MPI_GROUP_EMPTY, 0, "none", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &inter);
    CHECK(inter == MPI_COMM_NULL);
    MPI_Group_free(&ours);
    MPI_Group_free(&theirs);
    MPI_Comm_free(&half);
}

/* A rank that stays out of a split cannot know which kind the others ask for. */
static void undefined_splits(void) {
    int kinds[] = {MPI_COMM_TYPE_SHARED, MPI_COMM_TYPE_HW_UNGUIDED, MPI_COMM_TYPE_HW_GUIDED, MPI_COMM_TYPE_RESOURCE_GUIDED};
    for (int i = 0; i < LENGTH(kinds); i++) {
        MPI_Comm part;
        int part_size = 0;
        MPI_Comm_split_type(MPI_COMM_WORLD, rank == 0 ? MPI_UNDEFINED : kinds[i], 0, MPI_INFO_NULL, &part);
        CHECK(rank > 0 || part == MPI_COMM_NULL);
        if (part != MPI_COMM_NULL) MPI_Comm_size(part, &part_size), MPI_Comm_free(&part);
        CHECK(rank == 0 || kinds[i] != MPI_COMM_TYPE_SHARED || part_size == size - 1);
    }
}

int main(void) {
    start();
    for (int i = 0; i < LENGTH(JUNK); i++) {
        junk = (void *)JUNK[i];
        memcpy(&no_type, &junk, sizeof no_type);
        memcpy(&no_op, &junk, sizeof no_op);
        rooted();
        in_place();
        empty_buffers();
        if (size > 1) between_groups();
    }
    undefined_splits();
    return MPI_Finalize();
}
