// MPI sessions start again and again, and each leaves as many threads and descriptors as the first.
// ranks: 1 3
// also: --mca btl tcp,self --mca btl_tcp_progress_thread 1
#include "check.h"

#include <dirent.h>

static int entries(const char *path) {
    DIR *folder = opendir(path);
    int count = 0;
    while (readdir(folder)) count++;
    return closedir(folder), count;
}

int main(void) {
    for (int round = 0, descriptors = 0; round < 20; round++) {
        MPI_Session session;
        MPI_Group group;
        MPI_Comm comm;
        int count;
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
        MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
        MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
        MPI_Group_size(group, &size);
        MPI_Allreduce(&(int){1}, &count, 1, MPI_INT, MPI_SUM, comm);
        EQUAL(count, size);
        MPI_Group_free(&group);
        MPI_Comm_free(&comm);
        MPI_Session_finalize(&session);
        if (round == 0) descriptors = entries("/proc/self/fd");
        EQUAL(entries("/proc/self/fd"), descriptors);
    }
    /* The kernel lists a thread for a moment after it has been joined. One that runs on makes this time out. */
    while (entries("/proc/self/task") > 3) {}
}
