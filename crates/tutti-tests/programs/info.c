// Info objects, which work without MPI_Init.
// ranks: 1
#include "check.h"

int main(int argc, char **argv) {
    MPI_Info info, copy;
    char text[MPI_MAX_INFO_VAL + 1];
    int count, found, length = 3;
    MPI_Info_create(&info);
    MPI_Info_set(info, "first", "old");
    MPI_Info_set(info, "second", "value");
    MPI_Info_set(info, "first", "new");
    MPI_Info_dup(info, &copy);
    MPI_Info_delete(info, "first");
    MPI_Info_get_nkeys(info, &count);
    EQUAL(count, 1);
    MPI_Info_get_nthkey(copy, 0, text);
    CHECK(!strcmp(text, "first"));
    MPI_Info_get(copy, "first", MPI_MAX_INFO_VAL, text, &found);
    CHECK(found && !strcmp(text, "new"));
    MPI_Info_get_string(copy, "second", &length, text, &found);
    CHECK(found && length == 6 && !strcmp(text, "va"));
    MPI_Info_get_valuelen(info, "first", &length, &found);
    CHECK(!found);
    CHECK(MPI_Info_fromint(MPI_Info_toint(info)) == info && MPI_Info_f2c(MPI_Info_c2f(copy)) == copy);
    MPI_Info_free(&info);
    MPI_Info_free(&copy);
    CHECK(info == MPI_INFO_NULL);

    MPI_Info_create_env(argc, argv, &info);
    MPI_Info_get(info, "command", MPI_MAX_INFO_VAL, text, &found);
    CHECK(found && !strcmp(text, argv[0]));
    return MPI_Info_free(&info);
}
