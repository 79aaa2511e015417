// What only an adapter can do, on two ranks of a host whose adapter is the kernel's software RoCE.
#include "check.h"
#include <signal.h>
#include <unistd.h>

enum { LEN = 2 << 20 };
static unsigned char data[LEN];
static int peer_pid;

static long receive_buffers_used(void) {
    long count;
    usleep(200000); // the kernel caches its counters
    FILE *file = fopen("/sys/class/infiniband/rxe0/ports/1/hw_counters/rdma_recvs", "r");
    CHECK(file && fscanf(file, "%ld", &count) == 1);
    fclose(file);
    return count;
}

static void wait_until_peer_has_stopped(void) {
    char path[64], state = 0;
    sprintf(path, "/proc/%d/stat", peer_pid);
    for (int flag; state != 'T';) {
        FILE *file = fopen(path, "r");
        CHECK(fscanf(file, "%*d %*s %c", &state) == 1);
        fclose(file);
        MPI_Iprobe(MPI_ANY_SOURCE, 9, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
    }
}

// A long message arrives while its sender is stopped, and takes no receive buffer for its data.
static void long_message(void) {
    MPI_Request request;
    memset(data, rank == 0, LEN);
    if (rank == 0) {
        MPI_Isend(data, LEN, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
        raise(SIGSTOP);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        return;
    }
    wait_until_peer_has_stopped();
    long before = receive_buffers_used();
    MPI_Recv(data, LEN, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(receive_buffers_used() - before < 8 && data[0] == 1 && data[LEN - 1] == 1);
    kill(peer_pid, SIGCONT);
}

int main(void) {
    int pid = getpid();
    start();
    for (int i = 0; i < 20; i++) {
        MPI_Sendrecv(&pid, 1, MPI_INT, !rank, 0, &peer_pid, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    long_message();
    return MPI_Finalize();
}
