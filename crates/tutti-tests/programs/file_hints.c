// Hints change who writes what, and MPI_File_get_info gives those in force. Lustre is a stand-in: this program replaces
// the C library's calls, and answers with the numbers and offsets of Lustre's header.
// ranks: 4
#define _GNU_SOURCE
#include "check.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { STRIPE = 128 << 10, COUNT = 5 * STRIPE / 16, MODE = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE };
enum { MAGIC = 0, STRIPE_SIZE = 24, STRIPE_COUNT = 28, STRIPE_OFFSET = 30 };

static int is_lustre, layouts_set, stripes_written, out[COUNT];
static uint32_t stripe_size;
static uint16_t stripe_count;
static size_t bytes_written, longest_write;

int fstatfs(int file, struct statfs *status) {
    int result = syscall(SYS_fstatfs, file, status);
    if (is_lustre) status->f_type = 0x0bd00bd0;
    return result;
}

int ioctl(int file, unsigned long request, char *layout) {
    if (request != 0x4008669a && request != 0x4008669b) return syscall(SYS_ioctl, file, request, layout);
    CHECK(is_lustre);
    EQUAL(*(uint32_t *)(layout + MAGIC), 0x0bd10bd0);
    if (request == 0x4008669a) {
        CHECK(fcntl(file, F_GETFL) & O_ASYNC);
        EQUAL(*(uint16_t *)(layout + STRIPE_OFFSET), 0xffff);
        stripe_size = *(uint32_t *)(layout + STRIPE_SIZE);
        stripe_count = *(uint16_t *)(layout + STRIPE_COUNT);
        layouts_set++;
    } else {
        *(uint32_t *)(layout + STRIPE_SIZE) = rank == 0 ? stripe_size : STRIPE;
        *(uint16_t *)(layout + STRIPE_COUNT) = rank == 0 ? stripe_count : 2;
    }
    return 0;
}

ssize_t pwrite(int file, const void *bytes, size_t len, off_t offset) {
    bytes_written += len;
    if (len > longest_write) longest_write = len;
    if (offset % STRIPE == 0 && len == STRIPE) stripes_written |= 1 << offset / STRIPE;
    return syscall(SYS_pwrite64, file, bytes, len, offset);
}

/* The hint as a number, or -1 if there is none. */
static long hint_of(MPI_File file, const char *key) {
    char value[30];
    int len = sizeof value, has_value;
    MPI_Info info;
    MPI_File_get_info(file, &info);
    MPI_Info_get_string(info, key, &len, value, &has_value);
    MPI_Info_free(&info);
    return has_value ? atol(value) : -1;
}

/* Writes five stripes' worth of interleaved ints, and checks them. */
static void write_interleaved(MPI_File file, MPI_Info info) {
    static int in[4 * COUNT];
    MPI_Datatype spaced;
    MPI_Type_create_resized(MPI_INT, 0, 4 * size, &spaced);
    MPI_Type_commit(&spaced);
    bytes_written = longest_write = stripes_written = 0;
    MPI_File_set_size(file, 0);
    MPI_File_set_view(file, 4 * rank, MPI_INT, spaced, "native", info);
    MPI_File_write_all(file, out, COUNT, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    MPI_File_read(file, in, LENGTH(in), MPI_INT, MPI_STATUS_IGNORE);
    for (int i = 0; i < LENGTH(in); i++) EQUAL(in[i], i);
    MPI_Type_free(&spaced);
}

int main(void) {
    MPI_File file, again;
    MPI_Info info;
    start();
    for (int i = 0; i < COUNT; i++) out[i] = i * size + rank;
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_Info_create(&info);
    MPI_Info_set(info, "striping_unit", "100000");
    MPI_Info_set(info, "striping_factor", "2");
    MPI_Info_set(info, "cb_nodes", "99");

    MPI_File_open(MPI_COMM_WORLD, "data", MODE, info, &file);
    CHECK(hint_of(file, "striping_unit") == -1 && hint_of(file, "striping_factor") == -1);
    EQUAL(hint_of(file, "cb_nodes"), size);
    MPI_Info_set(info, "cb_nodes", rank == 0 ? "2" : "3");
    MPI_Info_set(info, "cb_buffer_size", "10000");
    write_interleaved(file, info);
    CHECK(hint_of(file, "cb_nodes") == 2 && hint_of(file, "cb_buffer_size") == 10000);
    EQUAL(longest_write, rank < 2 ? 10000 : 0);
    MPI_File_close(&file);

    is_lustre = 1;
    MPI_File_open(MPI_COMM_WORLD, "data", MODE | MPI_MODE_EXCL, info, &file);
    CHECK(hint_of(file, "striping_unit") == STRIPE && hint_of(file, "striping_factor") == 2);
    EQUAL(hint_of(file, "cb_buffer_size"), STRIPE);
    write_interleaved(file, MPI_INFO_NULL);
    EQUAL(stripes_written, rank == 0 ? 0b10101 : rank == 1 ? 0b01010 : 0);
    EQUAL(bytes_written, STRIPE * __builtin_popcount(stripes_written));

    /* A file that exists keeps its layout. */
    MPI_Info_set(info, "striping_factor", "7");
    MPI_Info_set(info, "collective_buffering", "false");
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, info, &again);
    EQUAL(hint_of(again, "striping_factor"), 2);
    EQUAL(layouts_set, rank == 0);
    write_interleaved(again, MPI_INFO_NULL);
    CHECK(longest_write == 4 && bytes_written == sizeof out);
    MPI_File_close(&again);
    MPI_File_close(&file);
    MPI_Info_free(&info);
    return MPI_Finalize();
}
