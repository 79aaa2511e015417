// What one peer does must not hold up the others. usage: peers busy|dead|revoked, on 3 ranks
#include "check.h"
#include <signal.h>
#include <unistd.h>

enum { EAGER = 60000, LONG = 1 << 20, BURST = 600 };
static char data[LONG];
static MPI_Request requests[BURST];

static void greet_all(void) {
    int mine[3] = {0}, theirs[3];
    MPI_Alltoall(mine, 1, MPI_INT, theirs, 1, MPI_INT, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void exchange_between_0_and_2(void) {
    for (int len = 1; len <= LONG; len *= 32) {
        OK(MPI_Sendrecv_replace(data, len, MPI_BYTE, 2 - rank, 1, 2 - rank, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    }
}

// Rank 1 stays outside MPI, with far more sent to it than any queue holds, until the other two are done.
static void busy(void) {
    static char burst[EAGER];
    if (rank == 1) {
        fclose(fopen("away", "w"));
        while (access("done", F_OK)) usleep(1000);
        for (int i = 0; i < BURST; i++) MPI_Recv(burst, EAGER, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        return;
    }
    for (int flag; access("away", F_OK);) MPI_Iprobe(1, 0, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
    for (int i = 0; rank == 0 && i < BURST; i++) MPI_Isend(burst, EAGER, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[i]);
    exchange_between_0_and_2();
    if (rank == 2) fclose(fopen("done", "w"));
    else MPI_Waitall(BURST, requests, MPI_STATUSES_IGNORE);
}

// Rank 1 dies with long messages under way in both directions, and short ones still coming.
static void dead(void) {
    static char incoming[LONG];
    if (rank == 1) {
        MPI_Isend(data, LONG, MPI_BYTE, 2, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        raise(SIGKILL);
    } else if (rank == 0) {
        MPI_Isend(data, LONG, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[0]);
        for (int len = 0; MPI_Send(incoming, len, MPI_BYTE, 1, 2, MPI_COMM_WORLD) == MPI_SUCCESS; len = EAGER - len) {}
        FAILS(MPI_Wait(&requests[0], MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    } else {
        // The first may have been read in time.
        MPI_Recv(incoming, LONG, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        FAILS(MPI_Recv(incoming, LONG, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    }
    exchange_between_0_and_2();
}

// Two long sends that have been announced, and that no receive will ever match, are given up at the same time.
static void revoked(void) {
    MPI_Comm doomed;
    MPI_Comm_dup(MPI_COMM_WORLD, &doomed);
    if (rank == 1) {
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(NULL, 0, MPI_BYTE, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPIX_Comm_revoke(doomed);
    } else {
        MPI_Isend(data, LONG, MPI_BYTE, 2 - rank, 0, doomed, &requests[0]);
        MPI_Probe(2 - rank, 0, doomed, MPI_STATUS_IGNORE);
        MPI_Send(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        FAILS(MPI_Wait(&requests[0], MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
        exchange_between_0_and_2();
    }
    MPI_Comm_free(&doomed);
}

int main(int argc, char **argv) {
    start();
    greet_all();
    return_errors();
    if (!strcmp(argv[1], "busy")) busy();
    else if (!strcmp(argv[1], "dead")) dead();
    else revoked();
    MPI_Finalize();
    if (rank == 0) puts("done");
}
