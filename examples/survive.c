/* Loses a rank, and still adds up 1 to 1000: mpiexec --with-ft ulfm -n 4 ./survive [RANK MICROSECONDS] */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void die(int signal) { (void)signal, raise(SIGKILL); }

int main(int argc, char **argv) {
    MPI_Comm team, survivors;
    int rank, size, everyone, sum = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_dup(MPI_COMM_WORLD, &team);
    MPI_Comm_rank(team, &rank);
    MPI_Comm_size(team, &everyone);
    MPI_Barrier(team);
    if (rank == (argc > 2 ? atoi(argv[1]) : 1)) {
        signal(SIGALRM, die);
        ualarm(argc > 2 ? atoi(argv[2]) : 1000, 0);
    }
    /* A real program would stop when its work is done. This one goes on until it has lost a rank. */
    for (int is_done = 0; !is_done;) {
        int part = 0;
        MPI_Comm_rank(team, &rank);
        MPI_Comm_size(team, &size);
        for (int number = 1 + rank; number <= 1000; number += size) part += number;
        int is_good = MPI_Allreduce(&part, &sum, 1, MPI_INT, MPI_SUM, team) == MPI_SUCCESS;
        if (!is_good) MPIX_Comm_revoke(team);
        if (MPIX_Comm_agree(team, &is_good) == MPI_SUCCESS && is_good) {
            is_done = size < everyone;
            continue;
        }
        MPIX_Comm_shrink(team, &survivors);
        MPI_Comm_free(&team);
        team = survivors;
    }
    if (rank == 0) printf("%d survivors found %d\n", size, sum);
    MPI_Comm_free(&team);
    return MPI_Finalize();
}
