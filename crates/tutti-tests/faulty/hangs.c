// Hangs in the way that its argument names. The tests find lines by their comments.
#include <pthread.h>
#include <unistd.h>

#include "check.h"

static int data;

static void *idle(void *nothing) { return pause(), nothing; }

static void *send_late(void *nothing) {
    sleep(5);
    MPI_Send(&data, 1, MPI_INT, 1 - rank, 7, MPI_COMM_WORLD);
    return nothing;
}

static void receive(int from, MPI_Comm comm) {
    MPI_Recv(&data, 1, MPI_INT, from, 7, comm, MPI_STATUS_IGNORE); // receive
}

static void spin(void) {
    for (volatile int busy = 1; busy;) {} // spin
}

int main(int argc, char **argv) {
    int found = 0;
    MPI_Comm comm;
    MPI_Request request;
    MPI_Win window;
    pthread_t thread;
    start();
    int next = (rank + 1) % size;
#define IF(name) if (!strcmp(argv[1], name))
    IF("tag") {
        MPI_Comm_dup(MPI_COMM_WORLD, &comm); // dup
        if (rank == 0) MPI_Send(&data, 1, MPI_INT, 1, 8, comm);
        if (rank == 1) receive(0, comm); // caller
    }
    IF("ibcast") {
        MPI_Ibcast(&data, 1, MPI_INT, next, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    IF("fence") {
        MPI_Win_create(&data, sizeof data, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
        rank ? MPI_Win_fence(0, window) : MPI_Win_free(&window);
    }
    IF("thread") {
        pthread_create(&thread, NULL, send_late, NULL);
        receive(next, MPI_COMM_WORLD);
        pthread_join(thread, NULL);
    }
    IF("buffered") {
        pthread_create(&thread, NULL, idle, NULL);
        MPI_Send(&data, 1, MPI_INT, next, 7, MPI_COMM_WORLD); // send
        receive(next, MPI_COMM_WORLD);
    }
    IF("mixed") {
        while (rank == 0 && !found) MPI_Iprobe(1, 7, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE); // probe
        if (rank == 1) MPI_Irecv(&data, 1, MPI_INT, 0, 9, MPI_COMM_WORLD, &request);
        while (rank == 1 && !found) MPI_Test(&request, &found, MPI_STATUS_IGNORE); // test
        if (rank == 2) spin(); // spinner
        if (rank < 6) sleep(1000); // sleep
        receive(next, MPI_COMM_WORLD);
    }
    IF("nap") {
        puts("ready");
        fflush(stdout);
        EQUAL(sleep(3), 0); // nap
    }
    IF("strlen") return strlen(argv[argc]); // strlen
    return MPI_Finalize();
}
