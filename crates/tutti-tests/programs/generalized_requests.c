// Another thread may complete a generalized request at any moment: while it is freed, or long into a wait.
// ranks: 1
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#include "check.h"

enum { ROUNDS = 20000 };
static MPI_Request handed;
static atomic_int has_work, frees;

static int query(void *state, MPI_Status *status) { return MPI_SUCCESS; }
static int release(void *state) {
    frees++;
    return MPI_SUCCESS;
}
static int cancel(void *state, int is_complete) { return MPI_SUCCESS; }

static void *complete_each(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        while (!has_work) sched_yield();
        MPI_Grequest_complete(handed);
        has_work = 0;
    }
    return NULL;
}

/* The launcher finds a deadlock within this time. */
static void *complete_late(void *unused) {
    sleep(4);
    MPI_Grequest_complete(handed);
    return NULL;
}

int main(void) {
    int provided, is_complete;
    pthread_t thread;
    MPI_Request request;
    MPI_Session session;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
    MPI_Grequest_start(query, release, cancel, NULL, &request);
    handed = request;
    pthread_create(&thread, NULL, complete_late, NULL);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    pthread_join(thread, NULL);

    /* A session has MPI_THREAD_MULTIPLE. */
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    pthread_create(&thread, NULL, complete_each, NULL);
    MPI_Grequest_start(query, release, cancel, NULL, &request);
    for (int round = 0; round < ROUNDS; round++) {
        handed = request;
        has_work = 1;
        for (volatile int spins = round % 500; spins > 0; spins--) {}
        MPI_Request_free(&request);
        MPI_Grequest_start(query, release, cancel, NULL, &request);
        while (has_work) sched_yield();
        MPI_Request_get_status(request, &is_complete, MPI_STATUS_IGNORE);
        CHECK(!is_complete);
    }
    pthread_join(thread, NULL);
    EQUAL(frees, 1 + ROUNDS);
    MPI_Grequest_complete(request);
    return_errors();
    FAILS(MPI_Grequest_complete(request), MPI_ERR_REQUEST);
    OK(MPI_Request_free(&request));
    MPI_Session_finalize(&session);
    return MPI_Finalize();
}
