// Prints what all ranks have added to a performance variable in one reduction.
#include "check.h"

int main(int argc, char **argv) {
    static int data[1000];
    unsigned long long before, after;
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    int index, count;
    start();
    OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &count));
    OK(MPI_T_pvar_get_index(argv[1], MPI_T_PVAR_CLASS_COUNTER, &index));
    OK(MPI_T_pvar_session_create(&session));
    OK(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count));
    OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
    OK(MPI_T_pvar_read(session, handle, &before));
    MPI_Allreduce(MPI_IN_PLACE, data, LENGTH(data), MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    OK(MPI_T_pvar_read(session, handle, &after));
    after -= before;
    MPI_Allreduce(MPI_IN_PLACE, &after, 1, MPI_UNSIGNED_LONG_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) printf("%llu\n", after);
    OK(MPI_T_pvar_session_free(&session));
    OK(MPI_T_finalize());
    return MPI_Finalize();
}
