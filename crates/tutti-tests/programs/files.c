// Interleaved writes, the layout of external32, and a full disk.
// ranks: 1 3
// also: --mca btl tcp,self
// also: --mca btl_sm_single_copy 0
#include "check.h"

enum { COUNT = 5000 };

/* Each rank writes its runs at the same time as the others and on its own. The gaps must stay as they were. */
static void interleave_independently(int run, int runs) {
    enum { OLD = 50000, SKIPPED = 4099 };
    int stride = run * size + 3, total = SKIPPED + stride * runs - 3, count, wrong = 0;
    unsigned char *out = malloc(run * runs), *in = malloc(total + OLD);
    MPI_File file;
    MPI_Datatype block, mine;
    MPI_Status status;
    MPI_Type_contiguous(run, MPI_BYTE, &block);
    MPI_Type_create_resized(block, 0, stride, &mine);
    MPI_Type_commit(&mine);
    for (int i = 0; i < run * runs; i++) out[i] = i % 251 + rank;
    OK(MPI_File_open(MPI_COMM_WORLD, "runs", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
    if (rank == 0) OK(MPI_File_write(file, memset(in, 255, OLD), OLD, MPI_BYTE, &status));
    OK(MPI_File_set_view(file, SKIPPED + run * rank, MPI_BYTE, mine, "native", MPI_INFO_NULL));
    OK(MPI_File_write(file, out, 1, MPI_BYTE, &status));
    OK(MPI_File_write(file, out + 1, run * runs - 1, MPI_BYTE, &status));
    FAILS(MPI_File_read_at(file, 0, in, 1, MPI_BYTE, &status), MPI_ERR_ACCESS);
    OK(MPI_File_close(&file));
    OK(MPI_File_open(MPI_COMM_WORLD, "runs", MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file));
    OK(MPI_File_read(file, in, total + OLD, MPI_BYTE, &status));
    MPI_Get_count(&status, MPI_BYTE, &count);
    EQUAL(count, total > OLD ? total : OLD);
    for (int i = 0; i < count; i++) {
        int tile = (i - SKIPPED) / stride, at = (i - SKIPPED) % stride, is_gap = i < SKIPPED || i >= total || at >= run * size;
        wrong += in[i] != (unsigned char)(is_gap ? -(i < OLD) : (tile * run + at % run) % 251 + at / run);
    }
    EQUAL(wrong, 0);
    OK(MPI_File_close(&file));
    MPI_Type_free(&block), MPI_Type_free(&mine), free(out), free(in);
}

int main(void) {
    static int out[COUNT], in[COUNT * 3];
    unsigned char bytes[4];
    MPI_File file;
    MPI_Datatype mine;
    MPI_Status status;
    int count, mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    start();
    for (int i = 0; i < COUNT; i++) out[i] = i * size + rank;
    MPI_Type_create_resized(MPI_INT, 0, 4 * size, &mine);
    MPI_Type_commit(&mine);
    OK(MPI_File_open(MPI_COMM_WORLD, "data", mode, MPI_INFO_NULL, &file));
    OK(MPI_File_set_view(file, 4 * rank, MPI_INT, mine, "external32", MPI_INFO_NULL));
    OK(MPI_File_write_all(file, out, COUNT, MPI_INT, &status));
    OK(MPI_File_sync(file));
    OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL));
    OK(MPI_File_read_at_all(file, 0, in, LENGTH(in), MPI_INT, &status));
    MPI_Get_count(&status, MPI_INT, &count);
    EQUAL(count, COUNT * size);
    for (int i = 0; i < count; i++) EQUAL(in[i], i);
    OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL));
    OK(MPI_File_read_at(file, 4 * 258, bytes, 4, MPI_BYTE, &status));
    CHECK(!memcmp(bytes, "\0\0\1\2", 4));
    OK(MPI_File_close(&file));

    interleave_independently(1, 5), interleave_independently(7, 100000);
    interleave_independently(1000, 1500), interleave_independently(5000, 20);

    FAILS(MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_RDONLY, MPI_INFO_NULL, &file), MPI_ERR_NO_SUCH_FILE);
    OK(MPI_File_open(MPI_COMM_SELF, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
    FAILS(MPI_File_write(file, out, COUNT, MPI_INT, &status), MPI_ERR_NO_SPACE);
    MPI_File_close(&file);
    MPI_Type_free(&mine);
    return MPI_Finalize();
}
