// Runs the scene that its argument names, on a window of one long a rank.
#include <signal.h>
#include <unistd.h>

#include "check.h"

#include <mpi-ext.h>

static MPI_Win window;
static long cell, one = 1;
static MPI_T_pvar_session session;
static MPI_T_pvar_handle counter;

/* The messages that this rank has sent since the last call. */
static long sent(void) {
    static unsigned long long last;
    unsigned long long now, before = last;
    OK(MPI_T_pvar_read(session, counter, &now));
    return (last = now) - before;
}

static void count_messages(void) {
    int index, count, rounds = 0;
    long found;
    OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &count));
    OK(MPI_T_pvar_get_index("sent_messages", MPI_T_PVAR_CLASS_COUNTER, &index));
    OK(MPI_T_pvar_session_create(&session));
    OK(MPI_T_pvar_handle_alloc(session, index, NULL, &counter, &count));
    OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
    while (1 << rounds < size) rounds++;
    MPI_Win other;
    sent();
    MPI_Win_create(&found, sizeof found, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &other);
    CHECK(sent() <= rounds);
    MPI_Win_free(&other);
    if (rank == 0) {
        sent();
        MPI_Win_lock_all(0, window);
        MPI_Win_flush_all(window);
        MPI_Win_unlock_all(window);
        EQUAL(sent(), 0);
        MPI_Win_lock_all(0, window);
        for (int i = 0; i < 100; i++) MPI_Accumulate(&one, 1, MPI_LONG, 1, 0, 1, MPI_LONG, MPI_SUM, window);
        MPI_Win_unlock_all(window);
        // If this rank has lost its core meanwhile, the polling thread may have sent a part.
        CHECK(sent() <= 3);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    OK(MPI_T_pvar_session_free(&session));
    OK(MPI_T_finalize());
}

static void flush_locally_to_a_stopped_rank(void) {
    int pid = getpid();
    MPI_Bcast(&pid, 1, MPI_INT, 1, MPI_COMM_WORLD);
    MPI_Win_lock_all(0, window);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        kill(pid, SIGSTOP);
        for (long i = 1; i <= 100; i++) {
            MPI_Accumulate(&i, 1, MPI_LONG, 1, 0, 1, MPI_LONG, MPI_SUM, window);
            MPI_Win_flush_local(1, window);
        }
        kill(pid, SIGCONT);
    }
    MPI_Win_unlock_all(window);
    MPI_Barrier(MPI_COMM_WORLD);
    EQUAL(cell, rank == 1 ? 5050 : 0);
}

static void put_to_all(void) {
    MPI_Win_fence(0, window);
    for (int target = 0; target < size && rank == 0; target++) MPI_Put(&one, 1, MPI_LONG, target, 0, 1, MPI_LONG, window);
    MPI_Win_fence(0, window);
}

static void survive_the_last_rank(void) {
    long found = -1;
    int error;
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, window);
    return_errors();
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == size - 1) raise(SIGKILL);
    do {
        error = MPI_Fetch_and_op(&one, &found, MPI_LONG, size - 1, 0, MPI_SUM, window);
        if (!error) error = MPI_Win_flush(size - 1, window);
    } while (!error);
    FAILS(error, MPIX_ERR_PROC_FAILED);
    OK(MPI_Get(&found, 1, MPI_LONG, (rank + 1) % (size - 1), 0, 1, MPI_LONG, window));
    OK(MPI_Win_flush((rank + 1) % (size - 1), window));
    EQUAL(found, 0);
    MPIX_Comm_agree(MPI_COMM_WORLD, &error);
    MPI_Win_unlock_all(window);
    FAILS(MPI_Win_fence(0, window), MPIX_ERR_PROC_FAILED);
    printf("survived\n");
    exit(MPI_Finalize());
}

int main(int argc, char **argv) {
    start();
    MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    if (!strcmp(argv[1], "count")) count_messages();
    if (!strcmp(argv[1], "stop")) flush_locally_to_a_stopped_rank();
    if (!strcmp(argv[1], "put")) put_to_all();
    if (!strcmp(argv[1], "death")) survive_the_last_rank();
    if (!strcmp(argv[1], "deadlock")) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1 - rank, 0, window);
        MPI_Win_flush(1 - rank, window);
    }
    MPI_Win_free(&window);
    return MPI_Finalize();
}
