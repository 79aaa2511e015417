// Handles as integers, the fields of a status, a data representation of the program's, and what the ABI says of Fortran.
// ranks: 1
#include "check.h"

#define SURVIVES(Kind, handle) CHECK(MPI_##Kind##_fromint(MPI_##Kind##_toint(handle)) == handle)

/* In the file, each int is one greater. */
static int load(void *user, MPI_Datatype type, int count, void *file, MPI_Offset at, void *state) {
    for (int i = 0; i < count; i++) ((int *)user)[at + i] = ((int *)file)[i] - 1;
    return MPI_SUCCESS;
}
static int store(void *user, MPI_Datatype type, int count, void *file, MPI_Offset at, void *state) {
    for (int i = 0; i < count; i++) ((int *)file)[i] = ((int *)user)[at + i] + 1;
    return MPI_SUCCESS;
}
static int store_c(void *user, MPI_Datatype type, MPI_Count count, void *file, MPI_Offset at, void *state) {
    return store(user, type, count, file, at, state);
}
static int extent(MPI_Datatype type, MPI_Aint *bytes, void *state) { return *bytes = 4, MPI_SUCCESS; }

int main(void) {
    MPI_File file;
    MPI_Status status;
    MPI_Info info;
    int value, is_set, truth[2];
    start();
    OK(MPI_Register_datarep("greater", load, store, extent, NULL));
    OK(MPI_Register_datarep_c("greater when written", MPI_CONVERSION_FN_NULL_C, store_c, extent, NULL));
    OK(MPI_File_open(MPI_COMM_SELF, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
    for (int is_raw = 0; is_raw < 2; is_raw++) {
        OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, is_raw ? "greater when written" : "greater", MPI_INFO_NULL));
        OK(MPI_File_write_at(file, 0, &(int){41}, 1, MPI_INT, &status));
        OK(MPI_File_read_at(file, 0, &value, 1, MPI_INT, &status));
        EQUAL(value, 41 + is_raw);
    }
    SURVIVES(File, file);
    SURVIVES(Comm, MPI_COMM_SELF);
    SURVIVES(Errhandler, MPI_ERRORS_RETURN);
    SURVIVES(Group, MPI_GROUP_EMPTY);
    SURVIVES(Message, MPI_MESSAGE_NO_PROC);
    SURVIVES(Op, MPI_MAX);
    SURVIVES(Request, MPI_REQUEST_NULL);
    SURVIVES(Session, MPI_SESSION_NULL);
    SURVIVES(Type, MPI_DOUBLE);
    SURVIVES(Win, MPI_WIN_NULL);
    OK(MPI_File_close(&file));

    MPI_Status_set_source(&status, 1), MPI_Status_set_tag(&status, 2), MPI_Status_set_error(&status, 3);
    CHECK(!MPI_Status_get_source(&status, &value) && value == 1 && status.MPI_SOURCE == 1);
    CHECK(!MPI_Status_get_tag(&status, &value) && value == 2 && status.MPI_TAG == 2);
    CHECK(!MPI_Status_get_error(&status, &value) && value == 3 && status.MPI_ERROR == 3);

    /* Only a Fortran compiler that agrees with the library is accepted. */
    return_errors();
    OK(MPI_Abi_get_fortran_booleans(sizeof *truth, truth + 1, truth, &is_set));
    CHECK(is_set && truth[0] == 0 && truth[1] == 1);
    FAILS(MPI_Abi_set_fortran_booleans(sizeof *truth, truth, truth + 1), MPI_ERR_ABI);
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_integer_size", "8");
    FAILS(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI);
    MPI_Info_free(&info);
    return MPI_Finalize();
}
