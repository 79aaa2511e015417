// What a spawn can ask for: any bytes as an argument, variables for each program, and an initial error handler.
// ranks: 1
#include <limits.h>

#include "check.h"

#define LATIN_1 "donn\xe9" "es"

static void be_child(MPI_Comm parent, char **argv) {
    MPI_Comm predefined[] = {MPI_COMM_WORLD, MPI_COMM_SELF, parent};
    CHECK(!strcmp(argv[1], LATIN_1));
    EQUAL(atoi(getenv("PROGRAM")), rank);
    for (int i = 0; i < LENGTH(predefined); i++) {
        MPI_Errhandler handler;
        MPI_Comm_get_errhandler(predefined[i], &handler);
        CHECK(handler == (rank == 0 ? MPI_ERRORS_RETURN : MPI_ERRORS_ARE_FATAL));
        MPI_Errhandler_free(&handler);
    }
    MPI_Comm_disconnect(&parent);
    MPI_Finalize();
    if (rank == 0) CHECK(MPI_Barrier(MPI_COMM_WORLD) != MPI_SUCCESS);
}

int main(int argc, char **argv) {
    static char long_word[2 << 20];
    char *programs[] = {argv[0], argv[0]}, *words[] = {LATIN_1, NULL}, **arguments[] = {words, words};
    MPI_Info infos[2];
    MPI_Comm other;
    start();
    MPI_Comm_get_parent(&other);
    if (other != MPI_COMM_NULL) return be_child(other, argv), 0;

    return_errors();
    for (int i = 0; i < 2; i++) {
        MPI_Info_create(&infos[i]);
        MPI_Info_set(infos[i], "env", i ? "PROGRAM=1" : "PROGRAM=0");
    }
    MPI_Info_set(infos[0], "mpi_initial_errhandler", "MPI_ERRORS_RETURN");
    OK(MPI_Comm_spawn_multiple(2, programs, arguments, (int[]){1, 1}, infos, 0, MPI_COMM_SELF, &other, MPI_ERRCODES_IGNORE));
    OK(MPI_Comm_disconnect(&other));

    int too_many[] = {1000000, INT_MAX};
    for (int i = 0; i < LENGTH(too_many); i++) {
        int counts[] = {too_many[i], too_many[i]};
        FAILS(MPI_Comm_spawn_multiple(2, programs, arguments, counts, infos, 0, MPI_COMM_SELF, &other, MPI_ERRCODES_IGNORE),
              MPI_ERR_SPAWN);
    }
    words[0] = memset(long_word, 'x', sizeof long_word - 1);
    FAILS(MPI_Comm_spawn(argv[0], words, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other, MPI_ERRCODES_IGNORE), MPI_ERR_SPAWN);
    for (int i = 0; i < 2; i++) MPI_Info_free(&infos[i]);
    return MPI_Finalize();
}
