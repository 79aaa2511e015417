// Says how many ranks share its memory, and ends as its argument says.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void meet_in_a_session(void) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm all;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "again", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &all);
    MPI_Barrier(all);
    MPI_Comm_free(&all);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
}

int main(int argc, char **argv) {
    MPI_Comm host;
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &size);
    MPI_Comm_free(&host);
    printf("%d share memory\n", size);
    fflush(stdout);
    MPI_Finalize();
    if (!strcmp(argv[1], "_exit")) _exit(0);
    if (!strcmp(argv[1], "exec")) execlp("true", "true", NULL);
    if (!strcmp(argv[1], "session")) meet_in_a_session();
    if (!strcmp(argv[1], "fork")) {
        if (fork() == 0) exit(0);
        wait(NULL);
    }
    return 0;
}
