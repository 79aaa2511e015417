/* Two jobs of one rank meet, by `accept` and `connect` through a file, or by `join` over standard input. Each prints the
   error that it gets. */
#include "check.h"

#include <unistd.h>

int main(int argc, char **argv) {
    char port[MPI_MAX_PORT_NAME] = "", text[MPI_MAX_ERROR_STRING], last = 0;
    int code, len, sum;
    MPI_Comm across;
    FILE *file;
    start();
    return_errors();
    if (!strcmp(argv[1], "join")) {
        code = MPI_Comm_join(0, &across);
        /* The socket is the program's again. */
        CHECK(write(0, "!", 1) == 1 && read(0, &last, 1) == 1 && last == '!');
    } else if (!strcmp(argv[1], "accept")) {
        OK(MPI_Open_port(MPI_INFO_NULL, port));
        CHECK((file = fopen("new", "w")) && fputs(port, file) >= 0 && !fclose(file) && !rename("new", "port"));
        code = MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &across);
    } else {
        while (!(file = fopen("port", "r"))) usleep(1000);
        CHECK(fgets(port, sizeof port, file) && !unlink("port"));
        code = MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &across);
    }
    if (code == MPI_SUCCESS) {
        OK(MPI_Allreduce(&(int){7}, &sum, 1, MPI_INT, MPI_SUM, across));
        EQUAL(sum, 7);
        OK(MPI_Comm_disconnect(&across));
    } else {
        FAILS(code, MPI_ERR_PORT);
        MPI_Error_string(code, text, &len);
        puts(text);
    }
    return MPI_Finalize();
}
