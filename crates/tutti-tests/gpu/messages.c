// Every way to send and receive, between all kinds of memory.
#include "gpu.h"
#include <pthread.h>

enum { MOST = 300000, THREADS = 3 };
static const int COUNTS[] = {1, 3000, 20000, MOST};

static void all_kinds(void) {
    for (Kind from = 0; from < KINDS; from++)
        for (Kind to = 0; to < KINDS; to++) {
            int *data = allocate(from, MOST + 1), *into = allocate(to, MOST + 2);
            for (int index = 0; index < LENGTH(COUNTS); index++) {
                int count = COUNTS[index];
                FILL(data + 1, count, rank + count + i);
                FILL(into, count + 2, -1);
                shift(data + 1, count, MPI_INT, into + 1, count + 1, MPI_INT);
                EXPECT(into, count + 2, i == 0 || i > count ? -1 : previous + count + i - 1);
            }
            release(from, data);
            release(to, into);
        }
}

static void all_modes(int *data, int *into, int count) {
    MPI_Request requests[2];
    MPI_Message message;
    MPI_Status status;
    void *detached;
    int len;
    FILL(data, count, rank + i);
    MPI_Issend(data, count, MPI_INT, next, 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Mprobe(previous, 1, MPI_COMM_WORLD, &message, &status);
    MPI_Mrecv(into, count, MPI_INT, &message, &status);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    EXPECT(into, count, previous + i);

    MPI_Sendrecv_replace(into, count, MPI_INT, previous, 2, next, 2, MPI_COMM_WORLD, &status);
    EXPECT(into, count, rank + i);

    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Bsend(data, count, MPI_INT, next, 3, MPI_COMM_WORLD);
    FILL(data, count, 2 * i);
    MPI_Recv(into, count, MPI_INT, previous, 3, MPI_COMM_WORLD, &status);
    MPI_Buffer_detach(&detached, &len);
    EXPECT(into, count, previous + i);

    MPI_Sendrecv(data, count, MPI_INT, 0, 4, into, count, MPI_INT, 0, 4, MPI_COMM_SELF, &status);
    EXPECT(into, count, 2 * i);

    MPI_Send_init(data, count, MPI_INT, next, 5, MPI_COMM_WORLD, &requests[0]);
    MPI_Recv_init(into, count, MPI_INT, previous, 5, MPI_COMM_WORLD, &requests[1]);
    for (int round = 0; round < 3; round++) {
        FILL(data, count, rank + round - i);
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        EXPECT(into, count, previous + round - i);
    }
    for (int index = 0; index < 2; index++) MPI_Request_free(&requests[index]);

    if (count == 1) return;
    MPI_Psend_init(data, 4, count / 4, MPI_INT, next, 6, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(into, 2, count / 2, MPI_INT, previous, 6, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    for (int part = 3; part >= 0; part--) {
        FILL(data + part * count / 4, count / 4, rank + part * count / 4 + i);
        MPI_Pready(part, requests[0]);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    EXPECT(into, count, previous + i);
    for (int index = 0; index < 2; index++) MPI_Request_free(&requests[index]);

    FILL(into, count, -1);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    FAILS(shift(data, count, MPI_INT, into, count / 2, MPI_INT), MPI_ERR_TRUNCATE);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    EXPECT(into, count, i < count / 2 ? previous + i : -1);
}

/* A synchronous copy to a GPU may return before its data is there. */
static void right_after_a_copy(int *data, int *into, int count) {
    int *ints = malloc(count * sizeof(int));
    for (int i = 0; i < count; i++) ints[i] = 7 * i + rank;
    CUDA(cuMemcpy((CUdeviceptr)data, (CUdeviceptr)ints, count * sizeof(int)));
    shift(data, count, MPI_INT, into, count, MPI_INT);
    EXPECT(into, count, 7 * i + previous);
    free(ints);
}

typedef struct { MPI_Comm comm; int *data, *into, tag; } Job;

/* It has no context. */
static void *pass_round(void *argument) {
    Job *job = argument;
    for (int index = 0; index < LENGTH(COUNTS); index++)
        MPI_Sendrecv(job->data, COUNTS[index], MPI_INT, next, job->tag, job->into, MOST, MPI_INT, previous, job->tag, job->comm,
                     MPI_STATUS_IGNORE);
    return NULL;
}

static void threads(void) {
    Job jobs[THREADS];
    pthread_t ids[THREADS];
    for (int index = 0; index < THREADS; index++) {
        jobs[index] = (Job){MPI_COMM_WORLD, allocate(index ? DEVICE : POOLED, MOST), allocate(DEVICE, MOST), index};
        FILL(jobs[index].data, MOST, rank + index * i);
    }
    MPI_Comm_dup(MPI_COMM_WORLD, &jobs[1].comm);
    for (int index = 0; index < THREADS; index++) pthread_create(&ids[index], NULL, pass_round, &jobs[index]);
    for (int index = 0; index < THREADS; index++) {
        pthread_join(ids[index], NULL);
        EXPECT(jobs[index].into, MOST, previous + index * i);
        release(DEVICE, jobs[index].data);
        release(DEVICE, jobs[index].into);
    }
    MPI_Comm_free(&jobs[1].comm);
}

int main(void) {
    start_with_gpu();
    all_kinds();
    int *data = allocate(DEVICE, MOST), *into = allocate(DEVICE, MOST);
    for (int index = 0; index < LENGTH(COUNTS); index++) {
        all_modes(data, into, COUNTS[index]);
        right_after_a_copy(data, into, COUNTS[index]);
    }
    threads();
    release(DEVICE, data);
    release(DEVICE, into);
    return finish();
}
