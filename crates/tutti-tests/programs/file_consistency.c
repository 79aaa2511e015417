// No kind of access loses a byte that lies beside another rank's, and no read or size is stale.
// ranks: 1 3
// also: --mca btl tcp,self
//
// On NFS, the arguments are the folder as even ranks, odd ranks and the server see it, and the romio_ds_write to expect.
#define _GNU_SOURCE
#include "check.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { RUN = 101, RUNS = 48, MOST_RANKS = 8, MOST = RUN * RUNS * MOST_RANKS, OLD = '.' };
enum { CREATE = MPI_MODE_CREATE | MPI_MODE_RDWR };
#define IGNORE MPI_STATUS_IGNORE

static char path[200], other_path[200], path_on_server[200], mine[RUN * RUNS], found[MOST + 1];
static const char *step;
static int total;

/* It replaces the C library's, to stand for a server that has no locks. */
int fcntl(int file, int command, ...) {
    va_list rest;
    va_start(rest, command);
    long argument = va_arg(rest, long);
    va_end(rest);
    if (command == F_OFD_SETLK && getenv("REFUSE_LOCKS")) return errno = ENOLCK, -1;
    return syscall(SYS_fcntl, file, command, argument);
}

static MPI_File open_on(MPI_Comm comm, int mode) {
    MPI_File file;
    MPI_File_open(comm, path, mode, MPI_INFO_NULL, &file);
    return file;
}

static void sync_barrier_sync(MPI_File file) {
    MPI_File_sync(file);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_sync(file);
}

/* This rank sees every size-th run. */
static void interleave(MPI_File file) {
    MPI_Datatype run, spaced;
    MPI_Type_contiguous(RUN, MPI_BYTE, &run);
    MPI_Type_create_resized(run, 0, RUN * size, &spaced);
    MPI_Type_commit(&spaced);
    MPI_File_set_view(file, RUN * rank, MPI_BYTE, spaced, "native", MPI_INFO_NULL);
    MPI_Type_free(&run);
    MPI_Type_free(&spaced);
}

/* Each run is all one rank's, and each rank has its share. Unless any order will do, they take turns. */
static void verify(int len, int any_order) {
    int runs_of[MOST_RANKS] = {0}, wrong = 0;
    for (int i = 0; i < len; i++) {
        int owner = any_order ? found[i - i % RUN] - 'a' : i / RUN % size;
        if (owner < 0 || owner >= size || found[i] != 'a' + owner) wrong++;
        else if (i % RUN == 0) runs_of[owner]++;
    }
    if (wrong || len != total) fprintf(stderr, "%s: %d of %d bytes are wrong\n", step, wrong, len);
    EQUAL(wrong, 0);
    EQUAL(len, total);
    for (int owner = 0; owner < size; owner++) EQUAL(runs_of[owner], RUNS);
}

static int read_whole(MPI_File file) {
    MPI_Status status;
    int len;
    MPI_File_read_at(file, 0, found, sizeof found, MPI_BYTE, &status);
    MPI_Get_count(&status, MPI_BYTE, &len);
    return len;
}

static MPI_Offset place(int run) { return (MPI_Offset)(run * size + rank) * RUN; }

static void explicit_offsets(MPI_File file) {
    for (int i = 0; i < RUNS; i++) MPI_File_write_at(file, place(i), mine, RUN, MPI_BYTE, IGNORE);
}

static void collective(MPI_File file) {
    for (int i = 0; i < RUNS; i++) MPI_File_write_at_all(file, place(i), mine, RUN, MPI_BYTE, IGNORE);
}

static void nonblocking(MPI_File file) {
    MPI_Request requests[RUNS];
    for (int i = 0; i < RUNS; i++)
        (i % 2 ? MPI_File_iwrite_at : MPI_File_iwrite_at_all)(file, place(i), mine, RUN, MPI_BYTE, &requests[i]);
    for (int i = 0; i < RUNS; i++) MPI_Wait(&requests[i], IGNORE);
}

static void ordered(MPI_File file) {
    for (int i = 0; i < RUNS; i += 2) {
        MPI_File_write_ordered(file, mine, RUN, MPI_BYTE, IGNORE);
        MPI_File_write_ordered_begin(file, mine, RUN, MPI_BYTE);
        MPI_File_write_ordered_end(file, mine, IGNORE);
    }
}

static void shared(MPI_File file) {
    for (int i = 0; i < RUNS; i++) MPI_File_write_shared(file, mine, RUN, MPI_BYTE, IGNORE);
}

/* Rank 0 writes single runs into the gaps of the others' strided writes. */
static void strided(MPI_File file) {
    int len = rank == 0 ? RUN : 4 * RUN;
    interleave(file);
    for (int done = 0; done < RUN * RUNS; done += len) MPI_File_write(file, mine, len, MPI_BYTE, IGNORE);
}

static void strided_split(MPI_File file) {
    interleave(file);
    MPI_File_write_all_begin(file, mine, RUN * RUNS, MPI_BYTE);
    MPI_File_write_all_end(file, mine, IGNORE);
}

/* Rank 0 brings nothing to the collective write, and fills its holes meanwhile. */
static void collective_with_holes(MPI_File file) {
    MPI_Request request;
    interleave(file);
    MPI_File_iwrite_all(file, mine, rank == 0 ? 0 : RUN * RUNS, MPI_BYTE, &request);
    for (int i = 0, is_done; rank == 0 && i < RUNS; i++) {
        MPI_File_write(file, mine, RUN, MPI_BYTE, IGNORE);
        MPI_Test(&request, &is_done, IGNORE);
    }
    MPI_Wait(&request, IGNORE);
}

struct third {
    MPI_File file;
    int first;
};

static void *write_third(void *argument) {
    struct third *third = argument;
    for (int i = third->first; i < RUNS; i += 6) MPI_File_write_at(third->file, i * RUN, mine, 2 * RUN, MPI_BYTE, IGNORE);
    return NULL;
}

/* Two threads share a handle, and a third has one of its own. */
static void threads_and_handles(MPI_File file) {
    MPI_File own = open_on(MPI_COMM_WORLD, MPI_MODE_WRONLY);
    struct third thirds[] = {{file, 0}, {file, 2}, {own, 4}};
    pthread_t threads[3];
    interleave(file);
    interleave(own);
    for (int i = 0; i < 3; i++) OK(pthread_create(&threads[i], NULL, write_third, &thirds[i]));
    for (int i = 0; i < 3; i++) OK(pthread_join(threads[i], NULL));
    MPI_File_close(&own);
}

static void separate_opens(MPI_File file) {
    MPI_File own = open_on(MPI_COMM_SELF, MPI_MODE_WRONLY);
    explicit_offsets(own);
    MPI_File_close(&own);
}

/* Writes a new file, and then one of which every rank has read the old contents. */
static void check_writes(void (*write)(MPI_File)) {
    for (int is_old = 0; is_old < 2; is_old++) {
        MPI_File file = open_on(MPI_COMM_WORLD, CREATE | MPI_MODE_EXCL | MPI_MODE_DELETE_ON_CLOSE);
        if (is_old) {
            if (rank == 0) MPI_File_write_at(file, 0, memset(found, OLD, total), total, MPI_BYTE, IGNORE);
            sync_barrier_sync(file);
            EQUAL(read_whole(file), total);
            MPI_Barrier(MPI_COMM_WORLD);
        }
        write(file);
        sync_barrier_sync(file);
        int on_server = open(path_on_server, O_RDONLY);
        verify(read(on_server, found, sizeof found), write == shared);
        close(on_server);
        MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
        verify(read_whole(file), write == shared);
        MPI_File_close(&file);
        CHECK(access(path_on_server, F_OK));
    }
}

static void expect_size(MPI_File file, MPI_Offset expected) {
    MPI_Offset len;
    MPI_File_get_size(file, &len);
    EQUAL(len, expected);
    EQUAL(read_whole(file), expected);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void check_sizes(void) {
    MPI_Offset position;
    MPI_File file = open_on(MPI_COMM_WORLD, CREATE);
    expect_size(file, 0);
    /* Rank 0 cuts the file to the size that it last knew. */
    if (rank == size - 1) MPI_File_write_at(file, 5000, mine, RUN, MPI_BYTE, IGNORE);
    MPI_File_set_size(file, 0);
    expect_size(file, 0);
    if (rank == size - 1) MPI_File_write_at(file, 5000, mine, RUN, MPI_BYTE, IGNORE);
    MPI_File_preallocate(file, 100);
    expect_size(file, 5000 + RUN);
    MPI_File_preallocate(file, 9000);
    expect_size(file, 9000);
    CHECK(found[4999] == 0 && found[5000] == 'a' + size - 1 && found[8999] == 0);
    if (rank == size - 1) MPI_File_write_at(file, 9000, mine, RUN, MPI_BYTE, IGNORE);
    sync_barrier_sync(file);
    MPI_File_seek(file, 0, MPI_SEEK_END);
    MPI_File_get_position(file, &position);
    EQUAL(position, 9000 + RUN);
    MPI_File_close(&file);

    file = open_on(MPI_COMM_WORLD, MPI_MODE_RDWR | MPI_MODE_APPEND | MPI_MODE_DELETE_ON_CLOSE);
    MPI_File_get_position(file, &position);
    EQUAL(position, 9000 + RUN);
    MPI_File_write_ordered(file, mine, RUN, MPI_BYTE, IGNORE);
    sync_barrier_sync(file);
    expect_size(file, 9000 + RUN * (size + 1));
    MPI_File_close(&file);
}

/* A read sees the last write after a mere barrier, and never a part of one. */
static void check_atomic_mode(void) {
    MPI_Datatype alternate_runs;
    MPI_File file = open_on(MPI_COMM_WORLD, CREATE | MPI_MODE_DELETE_ON_CLOSE);
    MPI_Type_vector(8, 1000, 3000, MPI_BYTE, &alternate_runs);
    MPI_Type_commit(&alternate_runs);
    MPI_File_set_view(file, 0, MPI_BYTE, alternate_runs, "native", MPI_INFO_NULL);
    MPI_File_set_atomicity(file, 1);
    for (int turn = 1; turn < 40; turn++) {
        int is_racing = turn > 10;
        if (is_racing || turn % size == rank)
            MPI_File_write_at(file, 0, memset(found, is_racing ? turn + rank : turn, 8000), 8000, MPI_BYTE, IGNORE);
        if (!is_racing) MPI_Barrier(MPI_COMM_WORLD);
        MPI_File_read_at(file, 0, memset(found, 0, 8000), 8000, MPI_BYTE, IGNORE);
        CHECK(found[0] && !memcmp(found, found + 1, 7999) && (is_racing || found[0] == turn));
        if (!is_racing) MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_File_close(&file);
    MPI_Type_free(&alternate_runs);
}

/* A name that was missing, or that belonged to a file since renamed, leads to the file that has it now. */
static void check_names(void) {
    MPI_File file;
    for (int generation = 1; generation <= 2; generation++) {
        (void)!access(path, F_OK);
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0) {
            /* The server's clock must tick between two changes of the folder, or no client can tell them apart. */
            usleep(20000);
            if (generation == 2) OK(rename(path, other_path));
            file = open_on(MPI_COMM_SELF, CREATE);
            MPI_File_write(file, mine, generation, MPI_BYTE, IGNORE);
            MPI_File_close(&file);
        }
        file = open_on(MPI_COMM_WORLD, MPI_MODE_RDONLY);
        expect_size(file, generation);
        MPI_File_close(&file);
    }
    if (rank == size / 2) MPI_File_delete(path, MPI_INFO_NULL);
    if (rank == size / 2) MPI_File_delete(other_path, MPI_INFO_NULL);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* The server has 32 MiB. */
static void check_server(const char *expected_sieving) {
    static char plenty[40 << 20];
    char value[20];
    int len = sizeof value, has_value;
    MPI_Info info;
    MPI_File file = open_on(MPI_COMM_WORLD, CREATE | MPI_MODE_DELETE_ON_CLOSE);
    MPI_File_get_info(file, &info);
    MPI_Info_get_string(info, "romio_ds_write", &len, value, &has_value);
    CHECK(has_value && !strcmp(value, expected_sieving));
    MPI_Info_free(&info);
    MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
    FAILS(MPI_File_write_all(file, plenty, rank == 1 ? sizeof plenty : 0, MPI_BYTE, IGNORE), MPI_ERR_NO_SPACE);
    FAILS(MPI_File_preallocate(file, sizeof plenty), MPI_ERR_NO_SPACE);
    MPI_File_close(&file);
}

#define CHECK_WRITES(write) (step = #write, check_writes(write))

int main(int argc, char **argv) {
    start();
    const char *folder = argc > 4 ? argv[1 + rank % 2] : ".";
    sprintf(path, "%s/data", folder);
    sprintf(other_path, "%s/renamed", folder);
    sprintf(path_on_server, "%s/data", argc > 4 ? argv[3] : ".");
    memset(mine, 'a' + rank, sizeof mine);
    total = RUN * RUNS * size;
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    CHECK_WRITES(explicit_offsets);
    CHECK_WRITES(collective);
    CHECK_WRITES(nonblocking);
    CHECK_WRITES(ordered);
    CHECK_WRITES(shared);
    CHECK_WRITES(strided);
    CHECK_WRITES(strided_split);
    CHECK_WRITES(collective_with_holes);
    CHECK_WRITES(threads_and_handles);
    CHECK_WRITES(separate_opens);
    check_sizes();
    check_atomic_mode();
    check_names();
    if (argc > 4) check_server(argv[4]);
    return MPI_Finalize();
}
