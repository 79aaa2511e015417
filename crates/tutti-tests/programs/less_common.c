// Calls that the outside suites make only in their large-count forms.
// ranks: 1 3
#include "check.h"

static void split_and_shared_accesses(void) {
    MPI_File file;
    MPI_Request request;
    int in, all[3], mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    OK(MPI_File_open(MPI_COMM_WORLD, "data", mode, MPI_INFO_NULL, &file));
    for (int way = 0; way < 4; way++) {
        int out = 10 * way + rank;
        OK(MPI_File_set_view(file, way == 0 ? 4 * rank : 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
        if (way == 0) OK(MPI_File_write_all_begin(file, &out, 1, MPI_INT) || MPI_File_write_all_end(file, &out, MPI_STATUS_IGNORE));
        if (way == 1) OK(MPI_File_write_at_all_begin(file, rank, &out, 1, MPI_INT) || MPI_File_write_at_all_end(file, &out, MPI_STATUS_IGNORE));
        if (way == 2) OK(MPI_File_write_ordered_begin(file, &out, 1, MPI_INT) || MPI_File_write_ordered_end(file, &out, MPI_STATUS_IGNORE));
        if (way == 3) OK(MPI_File_iwrite_shared(file, &out, 1, MPI_INT, &request) || MPI_Wait(&request, MPI_STATUS_IGNORE));
        OK(MPI_File_set_view(file, way == 0 ? 4 * rank : 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
        if (way == 0) OK(MPI_File_read_all_begin(file, &in, 1, MPI_INT) || MPI_File_read_all_end(file, &in, MPI_STATUS_IGNORE));
        if (way == 1) OK(MPI_File_read_at_all_begin(file, rank, &in, 1, MPI_INT) || MPI_File_read_at_all_end(file, &in, MPI_STATUS_IGNORE));
        if (way == 2) OK(MPI_File_read_ordered_begin(file, &in, 1, MPI_INT) || MPI_File_read_ordered_end(file, &in, MPI_STATUS_IGNORE));
        if (way == 3) OK(MPI_File_iread_shared(file, &in, 1, MPI_INT, &request) || MPI_Wait(&request, MPI_STATUS_IGNORE));
        // The shared pointer hands out the items in any order.
        MPI_Allgather(&in, 1, MPI_INT, all, 1, MPI_INT, MPI_COMM_WORLD);
        int seen = 0;
        for (int i = 0; i < size; i++) seen += all[i] == out;
        CHECK(seen == 1 && (way == 3 || in == out));
    }
    OK(MPI_File_close(&file));
}

// It also wipes them, for the next calls.
static void all_are(int *values, int count, int expected) {
    for (int i = 0; i < count; values[i++] = -1) EQUAL(values[i], expected);
}

static void neighbors(void) {
    MPI_Comm ring;
    MPI_Request requests[7];
    int left = (rank + size - 1) % size, right = (rank + 1) % size, in[6], one = 1, zero = 0;
    MPI_Aint start = 0;
    MPI_Datatype type = MPI_INT;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &left, &one, 1, &right, &one, MPI_INFO_NULL, 0, &ring);
    MPI_Ineighbor_allgather(&rank, 1, type, in, 1, type, ring, requests);
    MPI_Ineighbor_allgatherv(&rank, 1, type, in + 1, &one, &zero, type, ring, requests + 1);
    MPI_Ineighbor_alltoall(&rank, 1, type, in + 2, 1, type, ring, requests + 2);
    MPI_Ineighbor_alltoallv(&rank, &one, &zero, type, in + 3, &one, &zero, type, ring, requests + 3);
    MPI_Ineighbor_alltoallw(&rank, &one, &start, &type, in + 4, &one, &start, &type, ring, requests + 4);
    MPI_Waitall(5, requests, MPI_STATUSES_IGNORE);
    all_are(in, 5, left);

    MPI_Neighbor_allgather(&rank, 1, type, in, 1, type, ring);
    MPI_Neighbor_allgatherv(&rank, 1, type, in + 1, &one, &zero, type, ring);
    MPI_Neighbor_alltoallv(&rank, &one, &zero, type, in + 2, &one, &zero, type, ring);
    MPI_Neighbor_alltoallw(&rank, &one, &start, &type, in + 3, &one, &start, &type, ring);
    all_are(in, 4, left);

    MPI_Info hints = MPI_INFO_NULL;
    MPI_Recv_init(in + 5, 1, type, left, 0, ring, requests);
    MPI_Rsend_init(&rank, 1, type, right, 0, ring, requests + 1);
    MPI_Neighbor_allgather_init(&rank, 1, type, in, 1, type, ring, hints, requests + 2);
    MPI_Neighbor_allgatherv_init(&rank, 1, type, in + 1, &one, &zero, type, ring, hints, requests + 3);
    MPI_Neighbor_alltoall_init(&rank, 1, type, in + 2, 1, type, ring, hints, requests + 4);
    MPI_Neighbor_alltoallv_init(&rank, &one, &zero, type, in + 3, &one, &zero, type, ring, hints, requests + 5);
    MPI_Neighbor_alltoallw_init(&rank, &one, &start, &type, in + 4, &one, &start, &type, ring, hints, requests + 6);
    MPI_Start(requests);
    MPI_Barrier(ring);
    MPI_Startall(6, requests + 1);
    MPI_Waitall(7, requests, MPI_STATUSES_IGNORE);
    all_are(in, 6, left);
    for (int i = 0; i < 7; i++) MPI_Request_free(requests + i);
    MPI_Comm_free(&ring);
}

static void buffer_of_a_session(void) {
    static char room[100 + MPI_BSEND_OVERHEAD];
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    void *address;
    int length, in;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://SELF", &group);
    MPI_Comm_create_from_group(group, "alone", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Session_attach_buffer(session, room, sizeof room);
    MPI_Bsend(&size, 1, MPI_INT, 0, 0, comm);
    MPI_Recv(&in, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
    MPI_Session_detach_buffer(session, &address, &length);
    CHECK(in == size && address == room && length == sizeof room);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
}

int main(void) {
    start();
    split_and_shared_accesses();
    neighbors();
    buffer_of_a_session();
    return MPI_Finalize();
}
