// Times collective writes of interleaved data, and two threads that each talk on a communicator of their own.
// Rank 0 prints "case<TAB>figure". A wrong result aborts the job.
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { FILE_ITEMS = 8 << 20, WINDOW = 64, WINDOWS = 2000 };
static int rank, ranks;

static void require(int holds) {
    if (!holds) MPI_Abort(MPI_COMM_WORLD, 3);
}

static double slowest(double began) {
    double seconds = MPI_Wtime() - began;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

// The ranks take turns in the file, `run` items at a time, and each item holds its place.
static void write_interleaved(int run) {
    int count = FILE_ITEMS / ranks / run * run;
    long *items = malloc(count * sizeof *items);
    for (long i = 0; i < count; i++) items[i] = (i / run * ranks + rank) * run + i % run;
    MPI_Datatype turns;
    MPI_Type_vector(count / run, run, run * ranks, MPI_LONG, &turns);
    MPI_Type_commit(&turns);
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, "items", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    MPI_File_set_view(file, rank * run * sizeof *items, MPI_LONG, turns, "native", MPI_INFO_NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    double began = MPI_Wtime();
    MPI_File_write_all(file, items, count, MPI_LONG, MPI_STATUS_IGNORE);
    double seconds = slowest(began);
    MPI_File_set_view(file, 0, MPI_LONG, MPI_LONG, "native", MPI_INFO_NULL);
    MPI_File_read_at(file, (MPI_Offset)rank * count, items, count, MPI_LONG, MPI_STATUS_IGNORE);
    for (long i = 0; i < count; i++) require(items[i] == (long)rank * count + i);
    if (rank == 0) printf("write in runs of %zu B, MB/s\t%f\n", run * sizeof *items, 8e-6 * count * ranks / seconds);
    MPI_File_close(&file);
    MPI_Type_free(&turns);
    free(items);
}

static void *exchange(void *own) {
    MPI_Comm comm = *(MPI_Comm *)own;
    MPI_Request requests[2 * WINDOW];
    for (int window = 0; window < WINDOWS; window++) {
        int got[WINDOW];
        for (int i = 0; i < WINDOW; i++) MPI_Irecv(&got[i], 1, MPI_INT, (rank + ranks - 1) % ranks, 0, comm, &requests[i]);
        for (int i = 0; i < WINDOW; i++) MPI_Isend(&window, 1, MPI_INT, (rank + 1) % ranks, 0, comm, &requests[WINDOW + i]);
        MPI_Waitall(2 * WINDOW, requests, MPI_STATUSES_IGNORE);
        require(got[WINDOW - 1] == window);
    }
    return NULL;
}

static void talk_in_threads(void) {
    MPI_Comm comms[2];
    pthread_t other;
    for (int i = 0; i < 2; i++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    MPI_Barrier(MPI_COMM_WORLD);
    double began = MPI_Wtime();
    pthread_create(&other, NULL, exchange, &comms[1]);
    exchange(&comms[0]);
    pthread_join(other, NULL);
    double seconds = slowest(began);
    if (rank == 0) printf("two threads, million messages/s\t%f\n", 2e-6 * ranks * WINDOW * WINDOWS / seconds);
    for (int i = 0; i < 2; i++) MPI_Comm_free(&comms[i]);
}

int main(void) {
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    require(provided == MPI_THREAD_MULTIPLE);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    write_interleaved(8);
    write_interleaved(512);
    talk_in_threads();
    return MPI_Finalize();
}
