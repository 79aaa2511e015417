// What goes wrong on one rank of a collective write or a close is reported on all, and short writes are completed.
// ranks: 3
// also: --mca btl tcp,self
#include "check.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { COUNT = 5000, MODE = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE };
#define IGNORE MPI_STATUS_IGNORE

static int write_error, sync_error, handler_calls, out[COUNT], in[COUNT];

/* These two replace those of the C library. No write takes more than 1,000 bytes. */
ssize_t pwrite(int file, const void *bytes, size_t len, off_t offset) {
    if (write_error) return errno = write_error, -1;
    return syscall(SYS_pwrite64, file, bytes, len < 1000 ? len : 1000, offset);
}

/* Like the kernel, it reports an error only once. */
int fdatasync(int file) {
    if (!sync_error) return syscall(SYS_fdatasync, file);
    errno = sync_error;
    sync_error = 0;
    return -1;
}

static void count_call(MPI_File *file, int *code, ...) { handler_calls++; }

int main(void) {
    MPI_File file;
    MPI_Datatype spaced;
    MPI_Errhandler handler;
    MPI_Request request;
    start();
    for (int i = 0; i < COUNT; i++) out[i] = i * size + rank;
    MPI_Type_create_resized(MPI_INT, 0, 4 * size, &spaced);
    MPI_Type_commit(&spaced);
    FAILS(MPI_File_open(MPI_COMM_WORLD, "data", rank ? MODE : MPI_MODE_CREATE | MPI_MODE_RDONLY, MPI_INFO_NULL, &file), MPI_ERR_NOT_SAME);
    OK(MPI_File_open(MPI_COMM_WORLD, "data", MODE, MPI_INFO_NULL, &file));
    for (int way = 0; way < 4; way++) {
        OK(MPI_File_set_view(file, 4 * rank, MPI_INT, way % 2 ? spaced : MPI_INT, "native", MPI_INFO_NULL));
        OK(MPI_File_set_atomicity(file, way / 2));
        write_error = rank == 1 ? EDQUOT : 0;
        FAILS(MPI_File_write_at_all(file, 0, out, COUNT, MPI_INT, IGNORE), MPI_ERR_QUOTA);
        FAILS(MPI_File_write_ordered(file, out, COUNT, MPI_INT, IGNORE), MPI_ERR_QUOTA);
        write_error = 0;
        FAILS(MPI_File_write_at_all(file, 0, out, 8 + (rank == 1), MPI_BYTE, IGNORE), MPI_ERR_TYPE);
        FAILS(MPI_File_write_ordered(file, out, 8 + (rank == 1), MPI_BYTE, IGNORE), MPI_ERR_TYPE);
        FAILS(MPI_File_write_at_all(file, rank == 1 ? 1LL << 62 : 0, out, 2, MPI_INT, IGNORE), MPI_ERR_ARG);
    }

    /* A close lets a write finish that the program has not waited for. */
    MPI_File other;
    OK(MPI_File_set_size(file, 0));
    OK(MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_WRONLY, MPI_INFO_NULL, &other));
    OK(MPI_File_set_view(other, 4 * rank, MPI_INT, spaced, "native", MPI_INFO_NULL));
    OK(MPI_File_iwrite_all(other, out, COUNT, MPI_INT, &request));
    OK(MPI_File_close(&other));
    OK(MPI_File_read_at(file, 0, in, COUNT, MPI_INT, IGNORE));
    CHECK(!memcmp(in, out, sizeof in));
    OK(MPI_Wait(&request, IGNORE));

    MPI_File_create_errhandler(count_call, &handler);
    MPI_File_set_errhandler(file, handler);
    MPI_Errhandler_free(&handler);
    sync_error = rank == 1 ? EIO : 0;
    for (int i = 0; i < 2; i++) FAILS(MPI_File_sync(file), rank == 1 ? MPI_ERR_IO : MPI_SUCCESS);
    handler_calls = 0;
    FAILS(MPI_File_close(&file), MPI_ERR_IO);
    CHECK(file == MPI_FILE_NULL && handler_calls == 1 && access("data", F_OK));

    OK(MPI_File_open(MPI_COMM_WORLD, "/dev/null", MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
    OK(MPI_File_sync(file));
    OK(MPI_File_close(&file));
    MPI_Type_free(&spaced);
    return MPI_Finalize();
}
