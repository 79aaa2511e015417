// What the standard leaves open or forbids, but all other libraries do alike, so that programs rely on it.
// ranks: 1 3
#include "check.h"

static void receives_may_be_longer_than_needed(void) {
    int out[6] = {1, 2, 3, 4, 5, 6}, twos[3] = {2, 2, 2}, threes[3] = {3, 3, 3}, places[3] = {0, 3, 6};
    int in[9] = {0}, mine[2] = {10 * rank + 1, 10 * rank + 2};
    MPI_Scatterv(out, twos, (int[]){0, 2, 4}, MPI_INT, in, 9, MPI_INT, 0, MPI_COMM_WORLD);
    CHECK(in[0] == 2 * rank + 1 && in[1] == 2 * rank + 2 && in[2] == 0);
    MPI_Gatherv(mine, 2, MPI_INT, in, threes, places, MPI_INT, 0, MPI_COMM_WORLD);
    CHECK(rank > 0 || (in[1] == 2 && in[2] == 0 && in[3 * size - 2] == 10 * size - 8));
    memset(in, 0, sizeof in);
    MPI_Allgather(mine, 2, MPI_INT, in, 3, MPI_INT, MPI_COMM_WORLD);
    for (int i = 0; i < size; i++) EQUAL(in[3 * i + 1], 10 * i + 2);
    memset(in, 0, sizeof in);
    MPI_Allgatherv(mine, 2, MPI_INT, in, threes, places, MPI_INT, MPI_COMM_WORLD);
    for (int i = 0; i < size; i++) EQUAL(in[3 * i + 1], 10 * i + 2);
}

static void a_root_may_leave_out_its_own_block(void) {
    int out[3] = {1, 2, 3}, in[3] = {0}, own = 0;
    MPI_Scatter(out, 1, MPI_INT, &own, rank > 0, MPI_INT, 0, MPI_COMM_WORLD);
    EQUAL(own, rank > 0 ? rank + 1 : 0);
    MPI_Gather(&own, rank > 0, MPI_INT, in, 1, MPI_INT, 0, MPI_COMM_WORLD);
    CHECK(rank > 0 || (in[0] == 0 && in[size - 1] == (size > 1 ? size : 0)));
    FAILS(MPI_Gather(out, 2, MPI_INT, in, 1, MPI_INT, 0, MPI_COMM_SELF), MPI_ERR_TRUNCATE);
    FAILS(MPI_Scatter(out, 2, MPI_INT, in, 1, MPI_INT, 0, MPI_COMM_SELF), MPI_ERR_TRUNCATE);
}

static void waitall_sets_the_error_fields(void) {
    MPI_Request requests[2];
    MPI_Status statuses[2] = {{.MPI_ERROR = 77}, {.MPI_ERROR = 77}};
    int in;
    MPI_Irecv(&in, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[0]);
    MPI_Isend(&rank, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[1]);
    OK(MPI_Waitall(2, requests, statuses));
    CHECK(statuses[0].MPI_ERROR == MPI_SUCCESS && statuses[1].MPI_ERROR == MPI_SUCCESS);
}

static void strings_need_not_be_utf8(void) {
    const char *latin = "\xff caf\xe9";
    char text[MPI_MAX_ERROR_STRING];
    int length, found, class;
    MPI_Info info, copy;
    OK(MPI_Comm_set_name(MPI_COMM_SELF, latin));
    MPI_Comm_get_name(MPI_COMM_SELF, text, &length);
    CHECK(strcmp(text, latin) == 0 && length == 6);
    OK(MPI_Type_set_name(MPI_INT, latin));
    MPI_Type_get_name(MPI_INT, text, &length);
    EQUAL(strcmp(text, latin), 0);
    MPI_Info_create(&info);
    OK(MPI_Info_set(info, latin, latin));
    MPI_Info_dup(info, &copy);
    MPI_Info_get(copy, latin, 20, text, &found);
    CHECK(found && strcmp(text, latin) == 0);
    OK(MPI_Comm_set_info(MPI_COMM_SELF, copy));
    MPI_Add_error_class(&class);
    OK(MPI_Add_error_string(class, latin));
    MPI_Error_string(class, text, &length);
    EQUAL(strcmp(text, latin), 0);
    MPI_Info_free(&info);
    MPI_Info_free(&copy);
}

static void sixteen_bit_floats_add_up(void) {
    struct { MPI_Datatype type; unsigned short one, three; } kinds[] = {
        {MPIX_C_FLOAT16, 0x3c00, 0x4200}, {MPIX_BFLOAT16, 0x3f80, 0x4040}, {MPIX_C_BF16, 0x3f80, 0x4040},
    };
    for (int i = 0; i < LENGTH(kinds); i++) {
        unsigned short sum = 0;
        OK(MPI_Allreduce(&kinds[i].one, &sum, 1, kinds[i].type, MPI_SUM, MPI_COMM_WORLD));
        EQUAL(sum, size == 3 ? kinds[i].three : kinds[i].one);
    }
}

int main(void) {
    start();
    receives_may_be_longer_than_needed();
    return_errors();
    a_root_may_leave_out_its_own_block();
    waitall_sets_the_error_fields();
    strings_need_not_be_utf8();
    sixteen_bit_floats_add_up();
    return MPI_Finalize();
}
