// Makes the mistake that its argument names, on three ranks. A plain run lets nearly all of them through.
// Each CASE has words that the report must have, and the report must name each of its lines that end in "here".
#include "check.h"
#include <pthread.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define CASE(name, words) if (!strcmp(argv[1], name))

static void *ask_rank(void *unused) {
    int own;
    MPI_Comm_rank(WORLD, &own);
    return unused;
}

static void *probe_until_answered(void *unused) {
    MPI_Probe(rank, 0, WORLD, IGNORE);
    return unused;
}

static void keep_left(void *in, void *out, int *count, MPI_Datatype *type) {}

int main(int argc, char **argv) {
    static int large[100000];
    int a[16] = {0}, b[16] = {0}, provided, *cells, ones[3] = {1, 1, 1}, places[3] = {0, 2, 4};
    MPI_Request requests[2];
    MPI_Datatype column;
    MPI_Comm comm;
    MPI_Group all, some;
    MPI_Win win;
    pthread_t thread;
    MPI_Init_thread(NULL, NULL, strcmp(argv[1], "serialized") ? MPI_THREAD_FUNNELED : MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(WORLD, &rank);
    int next = (rank + 1) % 3, last = (rank + 2) % 3;
    MPI_Type_vector(4, 1, 4, MPI_INT, &column);
    MPI_Type_commit(&column);
    MPI_Comm_group(WORLD, &all);
    MPI_Win_allocate(sizeof a, sizeof(int), MPI_INFO_NULL, WORLD, &cells, &win);

    CASE("message_types", "with tag 3 has the type signature MPI_INT, but this receive MPI_FLOAT") {
        if (rank == 0) MPI_Send(a, 1, MPI_INT, 1, 3, WORLD); // here
        if (rank == 1) MPI_Recv(a, 1, MPI_FLOAT, 0, 3, WORLD, IGNORE); // here
    }
    CASE("matched_types", "MPI_INT, but this receive MPI_FLOAT") {
        MPI_Message message;
        MPI_Isend(a, 1, MPI_INT, next, 0, WORLD, requests);
        MPI_Mprobe(last, 0, WORLD, &message, IGNORE);
        MPI_Mrecv(b, 1, MPI_FLOAT, &message, IGNORE); // here
        MPI_Wait(requests, IGNORE);
    }
    CASE("gather_types", "gives the type signature MPI_FLOAT, but this rank expects MPI_INT") {
        if (rank == 2) MPI_Igather(a, 4, MPI_FLOAT, NULL, 0, MPI_INT, 0, WORLD, requests); // here
        else MPI_Igather(a, 1, column, b, 4, MPI_INT, 0, WORLD, requests); // here
        MPI_Wait(requests, IGNORE);
    }
    CASE("reduction_types", "type signature MPI_UNSIGNED") {
        MPI_Allreduce_init(a, b, 1, rank ? MPI_INT : MPI_UNSIGNED, MPI_SUM, WORLD, MPI_INFO_NULL, requests); // here
        MPI_Request_free(requests);
    }
    CASE("counts", "gives 4 bytes, but this rank expects 8") {
        MPI_Gatherv(a, 1, MPI_INT, b, (int[]){1, 2, 1}, places, MPI_INT, 0, WORLD); // here
    }
    CASE("roots", "passes root 2, but this rank root 0") {
        MPI_Scatter(a, 1, MPI_INT, b, 1, MPI_INT, rank == 2 ? 2 : 0, WORLD); // here
    }
    CASE("order", "calls MPI_Bcast, but this rank MPI_Ibarrier") {
        if (rank == 0) MPI_Bcast(a, 1, MPI_INT, 0, WORLD); // here
        MPI_Ibarrier(WORLD, requests); // here
        if (rank != 0) MPI_Bcast(a, 1, MPI_INT, 0, WORLD);
        MPI_Wait(requests, IGNORE);
    }
    CASE("may_block", "only if this call returns before all ranks of MPI_COMM_WORLD have entered it") {
        for (int round = 0; round < 100; round++) {
            if (rank == 1) MPI_Recv(b, 1, MPI_INT, 0, 0, WORLD, IGNORE); // here
            MPI_Ibcast(a, 1, MPI_INT, 0, WORLD, requests); // here
            MPI_Wait(requests, IGNORE);
            if (rank == 0) MPI_Send(b, 1, MPI_INT, 1, 0, WORLD);
        }
    }
    CASE("buffering", "is buffered") {
        for (int round = 0; round < 1000; round++) {
            MPI_Send(a, 1, MPI_INT, next, 0, WORLD); // here
            MPI_Recv(b, 1, MPI_INT, last, 0, WORLD, IGNORE);
        }
    }
    CASE("unreceived", "with tag 9 was never received") {
        if (rank == 0) MPI_Send(a, 1, MPI_INT, 1, 9, WORLD); // here
    }
    CASE("dims", "passes dims [1, 3], but this rank dims [3, 1]") {
        MPI_Cart_create(WORLD, 2, rank ? (int[]){3, 1} : (int[]){1, 3}, a, 0, &comm); // here
        MPI_Comm_free(&comm);
    }
    CASE("groups", "passes the group [1, 0], but this rank the group [0, 1]") {
        MPI_Group_incl(all, rank < 2 ? 2 : 0, (int[]){rank, 1 - rank}, &some);
        MPI_Comm_create(WORLD, some, &comm); // here
    }
    CASE("edges", "names this rank 1 times as a destination, but is named 0 times") {
        MPI_Dist_graph_create_adjacent(WORLD, rank != 1, &last, ones, 1, &next, ones, MPI_INFO_NULL, 0, &comm); // here
        MPI_Comm_free(&comm);
    }
    CASE("collective_output", "the receive buffer changed, at byte 4") {
        MPI_Allgather_init(a, 1, MPI_INT, b, 1, MPI_INT, WORLD, MPI_INFO_NULL, requests);
        MPI_Start(requests); // here
        b[1] = 1;
        MPI_Wait(requests, IGNORE);
        MPI_Request_free(requests);
    }
    CASE("collective_input", "the send buffer changed, at byte 200000") {
        MPI_Ibcast(large, LENGTH(large), MPI_INT, 0, WORLD, requests); // here
        if (rank == 0) large[50000] = 1;
        MPI_Wait(requests, IGNORE);
    }
    CASE("collective_overlap", "overlaps the send buffer of a pending operation") {
        MPI_Iscan(a, b, 2, MPI_INT, MPI_SUM, WORLD, requests); // here
        MPI_Allreduce(MPI_IN_PLACE, a + 1, 1, MPI_INT, MPI_SUM, WORLD); // here
        MPI_Wait(requests, IGNORE);
    }
    CASE("blocks", "block 2 of the receive buffer, at its byte 0, overlaps block 0") {
        MPI_Alltoallv(a, ones, places, MPI_INT, b, ones, (int[]){0, 1, 0}, MPI_INT, WORLD); // here
    }
    CASE("input_and_output", "the receive buffer, at its byte 0, overlaps the send buffer") {
        MPI_Allreduce(a, a + 1, 2, MPI_INT, MPI_SUM, WORLD); // here
    }
    CASE("datatype", "names its byte 4 twice") {
        MPI_Datatype twice;
        MPI_Type_vector(2, 2, 1, MPI_INT, &twice);
        MPI_Type_commit(&twice);
        MPI_Sendrecv(a, 4, MPI_INT, next, 0, b, 1, twice, last, 0, WORLD, IGNORE); // here
        MPI_Type_free(&twice);
    }
    CASE("strided", "overlaps the receive buffer of a pending operation") {
        MPI_Irecv(a + 1, 1, column, last, 0, WORLD, requests); // here
        MPI_Send(a + 8, 4, MPI_INT, next, 0, WORLD); // here
        MPI_Wait(requests, IGNORE);
    }
    CASE("receive_written", "the receive buffer changed, at byte 8") {
        MPI_Irecv(a, 1, column, last, 0, WORLD, requests); // here
        a[8] = 1;
        MPI_Send(b, 4, MPI_INT, next, 0, WORLD);
        MPI_Wait(requests, IGNORE);
    }
    CASE("too_long", "ends outside the memory of the process") {
        MPI_Irecv(a, 4 << 20, MPI_INT, last, 0, WORLD, requests); // here
        MPI_Send(large, 1, MPI_INT, next, 0, WORLD);
        MPI_Wait(requests, IGNORE);
    }
    CASE("ready", "with tag 5 does not wait until this receive has been posted") {
        if (rank == 0) MPI_Rsend_init(a, 1, MPI_INT, 1, 5, WORLD, requests), MPI_Start(requests); // here
        MPI_Barrier(WORLD);
        if (rank == 1) MPI_Irecv(a, 1, MPI_INT, 0, 5, WORLD, requests); // here
        if (rank < 2) MPI_Wait(requests, IGNORE);
        if (rank == 0) MPI_Request_free(requests);
    }
    CASE("origin", "the origin buffer changed") {
        MPI_Win_lock_all(0, win);
        MPI_Raccumulate(a, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, win, requests); // here
        a[0]++;
        MPI_Wait(requests, IGNORE);
        MPI_Win_unlock_all(win);
    }
    CASE("result", "the buffer for the result changed") {
        MPI_Win_fence(0, win);
        MPI_Get(a, 1, MPI_INT, next, 0, 1, MPI_INT, win); // here
        a[0]++;
        MPI_Win_fence(0, win);
    }
    CASE("target_types", "has the type signature MPI_INT, but the target MPI_FLOAT") {
        MPI_Win_fence(0, win);
        MPI_Put(a, 1, MPI_INT, next, 0, 1, MPI_FLOAT, win); // here
        MPI_Win_fence(0, win);
    }
    CASE("fenced_conflict", "both touch bytes 16 to 19") {
        MPI_Win_fence(0, win);
        if (rank == 1) MPI_Accumulate(a, 4, MPI_INT, 0, 0, 1, column, MPI_SUM, win); // here
        if (rank == 2) MPI_Get(a, 4, MPI_INT, 0, 2, 4, MPI_INT, win); // here
        MPI_Win_fence(0, win);
    }
    CASE("exposed_conflict", "nothing orders a put by rank") {
        MPI_Win_post(all, 0, win);
        MPI_Win_start(all, 0, win);
        MPI_Put(a, 1, MPI_INT, 0, 0, 1, MPI_INT, win); // here
        MPI_Win_complete(win);
        MPI_Win_wait(win);
    }
    CASE("shared_lock_conflict", "nothing orders a put by rank") {
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
        MPI_Put(a, 1, MPI_INT, 0, 0, 1, MPI_INT, win); // here
        MPI_Win_unlock(0, win);
    }
    CASE("unflushed_conflict", "nothing orders a put by rank 1") {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
        MPI_Put(a, 1, MPI_INT, 0, 0, 1, MPI_INT, win); // here
        MPI_Win_flush_local(0, win);
        MPI_Get(b, 1, MPI_INT, 0, 0, 1, MPI_INT, win); // here
        MPI_Win_unlock(0, win);
    }
    CASE("open_operation", "the window is freed while an operation is open") {
        MPI_Win_fence(0, win);
        MPI_Put(a, 1, MPI_INT, next, 0, 1, MPI_INT, win); // here
    }
    CASE("noprecede", "asserts MPI_MODE_NOPRECEDE, but completes an operation") {
        MPI_Win_fence(0, win);
        MPI_Put(a, 1, MPI_INT, next, 0, 1, MPI_INT, win); // here
        MPI_Win_fence(MPI_MODE_NOPRECEDE, win); // here
    }
    CASE("noput", "asserts MPI_MODE_NOPUT, but a put by rank") {
        MPI_Win_fence(MPI_MODE_NOPUT, win); // here
        MPI_Put(a, 1, MPI_INT, next, 0, 1, MPI_INT, win); // here
        MPI_Win_fence(0, win);
    }
    CASE("nostore", "asserts MPI_MODE_NOSTORE, but this rank has stored to byte 8") {
        MPI_Win_fence(0, win);
        cells[2]++;
        MPI_Win_fence(MPI_MODE_NOSTORE, win); // here
    }
    CASE("store_conflict", "this rank's store to byte 8 of its window") {
        MPI_Win_fence(0, win);
        cells[2]++;
        MPI_Get(a, 4, MPI_INT, next, 0, 4, MPI_INT, win); // here
        MPI_Win_fence(0, win);
    }
    CASE("nosucceed", "asserts MPI_MODE_NOSUCCEED, but that of rank 0 does not") {
        MPI_Win_fence(rank ? MPI_MODE_NOSUCCEED : 0, win); // here
    }
    CASE("funneled", "needs MPI_THREAD_SERIALIZED, but the program has asked for MPI_THREAD_FUNNELED") {
        pthread_create(&thread, NULL, ask_rank, NULL);
        pthread_join(thread, NULL);
    }
    CASE("serialized", "while another thread is in MPI, which needs MPI_THREAD_MULTIPLE") {
        // Whichever thread comes first waits for the other.
        pthread_create(&thread, NULL, probe_until_answered, NULL);
        MPI_Ssend_init(a, 1, MPI_INT, rank, 0, WORLD, requests);
        for (int look = 0; look < 2000; look++) MPI_Comm_rank(WORLD, &rank), usleep(500);
        MPI_Start(requests);
        pthread_join(thread, NULL);
        MPI_Recv(b, 1, MPI_INT, rank, 0, WORLD, IGNORE);
        MPI_Wait(requests, IGNORE);
        MPI_Request_free(requests);
    }
    CASE("leaks", "never freed") {
        MPI_Op op;
        MPI_Info info;
        void *block;
        MPI_Group_excl(all, 1, &rank, &some); // here
        MPI_Op_create(keep_left, 0, &op); // here
        MPI_Info_create(&info); // here
        MPI_Alloc_mem(8, MPI_INFO_NULL, &block); // here
    }

    MPI_Win_free(&win);
    MPI_Group_free(&all);
    MPI_Type_free(&column);
    return MPI_Finalize();
}
