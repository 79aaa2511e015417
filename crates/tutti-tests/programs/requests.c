// Probes, cancelling, persistent, partitioned and generalized requests, and automatic send buffers.
// also: --mca btl tcp,self
#include "check.h"

static int freed;
static int query(void *state, MPI_Status *status) {
    MPI_Status_set_cancelled(status, 0);
    return MPI_Status_set_elements(status, MPI_INT, *(int *)state);
}
static int release(void *state) { return freed++, MPI_SUCCESS; }
static int cancel(void *state, int is_complete) { return MPI_SUCCESS; }

int main(void) {
    MPI_Request requests[2];
    MPI_Message message;
    MPI_Status status, statuses[2];
    int out[8], in[8], flag, count, indices[2];
    void *detached;
    start();
    int peer = 1 - rank;

    MPI_Irecv(in, 1, MPI_INT, peer, 9, MPI_COMM_WORLD, requests);
    MPI_Cancel(requests);
    MPI_Wait(requests, &status);
    MPI_Test_cancelled(&status, &flag);
    CHECK(flag && requests[0] == MPI_REQUEST_NULL);

    MPI_Comm_attach_buffer(MPI_COMM_WORLD, MPI_BUFFER_AUTOMATIC, 0);
    for (int tag = 1; tag <= 3; tag++) MPI_Bsend((int[]){tag, tag, tag}, tag, MPI_INT, peer, tag, MPI_COMM_WORLD);
    MPI_Mprobe(peer, 2, MPI_COMM_WORLD, &message, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    EQUAL(count, 2);
    for (int tag = 1; tag <= 3; tag += 2) {
        MPI_Recv(in, 8, MPI_INT, peer, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
        CHECK(status.MPI_TAG == tag && in[0] == tag);
    }
    MPI_Mrecv(in, 2, MPI_INT, &message, MPI_STATUS_IGNORE);
    EQUAL(in[1], 2);
    MPI_Comm_flush_buffer(MPI_COMM_WORLD);
    MPI_Comm_detach_buffer(MPI_COMM_WORLD, &detached, &count);
    CHECK(detached == MPI_BUFFER_AUTOMATIC);

    for (int is_partitioned = 0; is_partitioned < 2; is_partitioned++) {
        if (is_partitioned) {
            MPI_Precv_init(in, 2, 4, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_INFO_NULL, requests);
            MPI_Psend_init(out, 4, 2, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_INFO_NULL, requests + 1);
        } else {
            MPI_Recv_init(in, 8, MPI_INT, peer, 0, MPI_COMM_WORLD, requests);
            MPI_Send_init_c(out, 8, MPI_INT, peer, 0, MPI_COMM_WORLD, requests + 1);
        }
        for (int round = 0; round < 20; round++) {
            for (int i = 0; i < 8; i++) out[i] = round + i;
            MPI_Startall(2, requests);
            for (int part = 3; is_partitioned && part >= 0; part--) MPI_Pready(part, requests[1]);
            do MPI_Request_get_status_all(2, requests, &flag, statuses);
            while (!flag);
            MPI_Waitsome(2, requests, &count, indices, statuses);
            CHECK(count == 2 && !memcmp(in, out, sizeof in));
        }
        MPI_Request_free(requests);
        MPI_Request_free(requests + 1);
    }

    MPI_Grequest_start(query, release, cancel, &(int){5}, requests);
    MPI_Test(requests, &flag, &status);
    CHECK(!flag);
    MPI_Grequest_complete(requests[0]);
    MPI_Wait(requests, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK(count == 5 && freed == 1);
    return MPI_Finalize();
}
