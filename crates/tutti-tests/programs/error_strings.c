// The text of an error code never tells of another error than the one that gave it.
// ranks: 1
#include "check.h"

static int mentions(int code, const char *part) {
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    return strstr(text, part) != NULL;
}

int main(void) {
    int data[8] = {0}, provided;
    MPI_Request request;
    MPI_Status status;
    start();
    return_errors();
    int first = MPI_Send(data, 1, MPI_INT, 77, 0, MPI_COMM_WORLD);
    EQUAL(first, MPI_ERR_RANK);
    CHECK(mentions(first, "MPI_Send") && mentions(first, "77"));
    int second = MPI_Recv(data, 1, MPI_INT, 99, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(mentions(first, "MPI_ERR_RANK") && !mentions(first, "99") && !mentions(first, "MPI_Recv"));
    CHECK(!mentions(second, "77"));

    /* The same goes for a code that is found only in a status. */
    int truncated = MPI_Sendrecv(data, 2, MPI_INT, 0, 0, data + 4, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &status);
    CHECK(mentions(truncated, "MPI_Sendrecv"));
    MPI_Irecv(data + 4, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    MPI_Send(data, 3, MPI_INT, 0, 0, MPI_COMM_SELF);
    FAILS(MPI_Waitall(1, &request, &status), MPI_ERR_IN_STATUS);
    CHECK(status.MPI_ERROR == MPI_ERR_TRUNCATE && !mentions(status.MPI_ERROR, "MPI_Sendrecv"));

    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    EQUAL(MPI_T_cvar_get_num(NULL), MPI_T_ERR_INVALID);
    MPI_T_finalize();
    return MPI_Finalize();
}
