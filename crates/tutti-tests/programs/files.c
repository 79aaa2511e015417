// Interleaved collective writes, the layout of external32, and a full disk.
// ranks: 1 3
// also: --mca btl tcp,self
#include "check.h"

enum { COUNT = 5000 };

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

    FAILS(MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_RDONLY, MPI_INFO_NULL, &file), MPI_ERR_NO_SUCH_FILE);
    OK(MPI_File_open(MPI_COMM_SELF, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
    FAILS(MPI_File_write(file, out, COUNT, MPI_INT, &status), MPI_ERR_NO_SPACE);
    MPI_File_close(&file);
    MPI_Type_free(&mine);
    return MPI_Finalize();
}
