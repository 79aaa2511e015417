// An assertion of memory kinds is confirmed only if they are all supported, on every kind of object.
// ranks: 1
#include "check.h"

static const char *ASSERTION = "mpi_assert_memory_alloc_kinds";

/* Frees the info object. */
static int has(MPI_Info info, const char *key, const char *expected) {
    char value[100];
    int found;
    MPI_Info_get(info, key, sizeof value - 1, value, &found);
    MPI_Info_free(&info);
    return found && strcmp(value, expected) == 0;
}

static void try(const char *kinds, int is_supported) {
    MPI_Info given, used;
    MPI_Comm comm;
    MPI_Win window;
    MPI_File file;
    MPI_Info_create(&given);
    MPI_Info_set(given, ASSERTION, kinds);
    MPI_Comm_dup_with_info(MPI_COMM_SELF, given, &comm);
    MPI_Comm_get_info(comm, &used);
    EQUAL(has(used, ASSERTION, kinds), is_supported);
    MPI_Win_create_dynamic(given, comm, &window);
    MPI_Win_get_info(window, &used);
    EQUAL(has(used, ASSERTION, kinds), is_supported);
    OK(MPI_File_open(comm, "file", MPI_MODE_CREATE | MPI_MODE_RDWR, given, &file));
    MPI_File_get_info(file, &used);
    EQUAL(has(used, ASSERTION, kinds), is_supported);
    MPI_File_close(&file);
    MPI_Win_free(&window);
    MPI_Comm_free(&comm);
    MPI_Info_free(&given);
}

int main(void) {
    MPI_Session session;
    MPI_Info given, used;
    start();
    try("system", 1);
    try("mpi:alloc_mem,system", 1);
    try("level_zero:device", 0);
    try("system,level_zero", 0);
    try("mpi:elsewhere", 0);

    MPI_Info_create(&given);
    MPI_Info_set(given, "mpi_memory_alloc_kinds", "level_zero,mpi:win_allocate");
    MPI_Session_init(given, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Session_get_info(session, &used);
    CHECK(has(used, "mpi_memory_alloc_kinds", "mpi,system,cuda,mpi:win_allocate"));
    MPI_Session_finalize(&session);
    MPI_Info_free(&given);
    return MPI_Finalize();
}
