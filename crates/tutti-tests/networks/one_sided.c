// The last rank accesses rank 0 with no message, and then all ranks contend there through whatever paths they have.
// usage: one_sided data|atomics|stopped      `atomics` counts locks and atomics too. `stopped` stops rank 0 meanwhile.
#include "check.h"
#include <signal.h>
#include <unistd.h>

enum { LONG = 50000, SHORTS = 300, ROUNDS = 60 };
enum { COUNTER = LONG, GUARDED, LEN };
static long memory[LEN], out[LONG], in[LONG];
static const long read_only[LONG] = {7};
static MPI_Win window;

static unsigned long long messages_sent(void) {
    int index, count;
    unsigned long long sent;
    static MPI_T_pvar_session session;
    static MPI_T_pvar_handle counter;
    if (!session) {
        OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &count));
        OK(MPI_T_pvar_get_index("sent_messages", MPI_T_PVAR_CLASS_COUNTER, &index));
        OK(MPI_T_pvar_session_create(&session));
        OK(MPI_T_pvar_handle_alloc(session, index, NULL, &counter, &count));
        OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
    }
    OK(MPI_T_pvar_read(session, counter, &sent));
    return sent;
}

static void put_and_get(void) {
    MPI_Request request;
    for (long i = 0; i < LONG; i++) out[i] = 3 * i;
    MPI_Rput(out + SHORTS, LONG - SHORTS, MPI_LONG, 0, SHORTS, LONG - SHORTS, MPI_LONG, window, &request);
    for (long i = 0; i < SHORTS; i++) MPI_Put(&out[i], 1, MPI_LONG, 0, i, 1, MPI_LONG, window);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_flush_local(0, window);
    memset(out, 0, sizeof out);
    MPI_Win_flush(0, window);
    MPI_Get(in, LONG, MPI_LONG, 0, 0, LONG, MPI_LONG, window);
    MPI_Win_flush_all(window);
    for (long i = 0; i < LONG; i++) EQUAL(in[i], 3 * i);
}

static void lock_and_swap(void) {
    long five = 5, six = 6, eleven = 11, found[3];
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Fetch_and_op(&five, &found[0], MPI_LONG, 0, 2, MPI_SUM, window);
    MPI_Compare_and_swap(&five, &six, &found[1], MPI_LONG, 0, 2, window);
    MPI_Compare_and_swap(&six, &eleven, &found[2], MPI_LONG, 0, 2, window);
    MPI_Win_unlock(0, window);
    CHECK(found[0] == 6 && found[1] == 11 && found[2] == 11);
}

static void access_without_messages(const char *kind, int target_pid) {
    // The first access brings the keys.
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
    MPI_Get(in, 1, MPI_LONG, 0, 0, 1, MPI_LONG, window);
    MPI_Win_flush(0, window);
    unsigned long long before = messages_sent();
    if (!strcmp(kind, "stopped")) kill(target_pid, SIGSTOP);
    put_and_get();
    if (!strcmp(kind, "stopped")) kill(target_pid, SIGCONT);
    EQUAL(messages_sent(), before);
    MPI_Win_unlock(0, window);

    before = messages_sent();
    lock_and_swap();
    EQUAL(messages_sent() == before, !strcmp(kind, "atomics"));

    // UCX cannot register such pages.
    MPI_Win_lock(MPI_LOCK_SHARED, 0, MPI_MODE_NOCHECK, window);
    MPI_Put(read_only, LONG, MPI_LONG, 0, 0, LONG, MPI_LONG, window);
    MPI_Win_unlock(0, window);
}

static void contend(void) {
    long one = 1, found, last = -1;
    MPI_Win_lock_all(0, window);
    for (int round = 0; round < ROUNDS; round++) {
        int has_accumulated = round % 4 == 0;
        if (has_accumulated) MPI_Accumulate(&one, 1, MPI_LONG, 0, COUNTER, 1, MPI_LONG, MPI_SUM, window);
        MPI_Fetch_and_op(&one, &found, MPI_LONG, 0, COUNTER, MPI_SUM, window);
        MPI_Win_flush(0, window);
        CHECK(found > last + has_accumulated);
        last = found;
        usleep(100); // lets the slower paths in
    }
    MPI_Win_unlock_all(window);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Get(&found, 1, MPI_LONG, 0, GUARDED, 1, MPI_LONG, window);
        MPI_Win_flush(0, window);
        found++;
        MPI_Put(&found, 1, MPI_LONG, 0, GUARDED, 1, MPI_LONG, window);
        MPI_Win_unlock(0, window);
        usleep(100);
    }
}

int main(int argc, char **argv) {
    int pid = getpid();
    start();
    MPI_Bcast(&pid, 1, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Win_create(memory, sizeof memory, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    if (rank == size - 1) access_without_messages(argv[1], pid);
    MPI_Barrier(MPI_COMM_WORLD);
    contend();
    MPI_Win_free(&window);
    if (rank == 0) {
        CHECK(memory[0] == 7 && memory[LONG - 1] == 0);
        EQUAL(memory[COUNTER], size * (ROUNDS + ROUNDS / 4));
        EQUAL(memory[GUARDED], size * ROUNDS);
    }
    return MPI_Finalize();
}
