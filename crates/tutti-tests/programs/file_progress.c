// The shared pointer and atomic mode work while rank 0 makes no call, and need no file or signal of their own.
// ranks: 3
// also: --mca btl tcp,self
// also: --mca btl tcp,self --mca btl_tcp_progress_thread 1
#include "check.h"

#include <dirent.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { WRITES = 50, NOBODY = 65534 };

static int entries_of(const char *path) {
    int count = 0;
    DIR *folder = opendir(path);
    for (struct dirent *entry; (entry = readdir(folder));) count += entry->d_name[0] != '.' || strlen(entry->d_name) > 2;
    closedir(folder);
    return count;
}

/* Rank 0 leaves MPI until all others have said that they are done. If they need it, the job runs into its time limit. */
static void without_rank_zero(const char *name, void (*work)(MPI_File), MPI_File file) {
    char path[100];
    if (rank == 0) OK(mkdir(name, 0777));
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        while (entries_of(name) < size - 1) usleep(1000);
    } else {
        work(file);
        sprintf(path, "%s/%d", name, rank);
        OK(mkdir(path, 0777));
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void append(MPI_File file) {
    for (int i = 0; i < WRITES; i++) MPI_File_write_shared(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
}

static void read_and_write(MPI_File file) {
    int value;
    for (int i = 0; i < WRITES; i++) {
        MPI_File_read_at(file, 4 * rank, &value, 1, MPI_INT, MPI_STATUS_IGNORE);
        MPI_File_write_at(file, 4 * rank, &value, 1, MPI_INT, MPI_STATUS_IGNORE);
    }
}

int main(void) {
    MPI_File file;
    MPI_Status status;
    sigset_t signals;
    int value, count, sum = 0;
    start();
    int threads = entries_of("/proc/self/task");
    char folder[] = "runXXXXXX";
    if (rank == 0) CHECK(mkdtemp(folder) && !chmod(folder, 0755));
    MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, MPI_COMM_WORLD);
    OK(chdir(folder));
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    without_rank_zero("shared", append, file);
    MPI_File_set_atomicity(file, 1);
    without_rank_zero("atomic", read_and_write, file);
    EQUAL(entries_of("."), 3);

    /* A thread of the library that took this signal would end the process. */
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    OK(pthread_sigmask(SIG_BLOCK, &signals, NULL));
    OK(kill(getpid(), SIGUSR1));
    MPI_Barrier(MPI_COMM_WORLD);
    OK(sigwait(&signals, &value));
    MPI_File_close(&file);
    /* A thread that has been joined may still be listed for a moment. */
    while (entries_of("/proc/self/task") > threads) usleep(1000);

    if (rank == 0) CHECK(!chmod("data", 0444) && !chmod(".", 0555));
    MPI_Barrier(MPI_COMM_WORLD);
    int is_root = geteuid() == 0 && seteuid(NOBODY) == 0;
    /* The root of a user namespace has no other user to become. */
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    if (geteuid() == 0) OK(syscall(SYS_capset, &header, (struct __user_cap_data_struct[2]){0}));
    CHECK(!fopen("new", "w"));
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    do {
        MPI_File_read_shared(file, &value, 1, MPI_INT, &status);
        MPI_Get_count(&status, MPI_INT, &count);
        sum += count * value;
    } while (count);
    MPI_File_close(&file);
    if (is_root) OK(seteuid(0));
    OK(chmod(".", 0755));
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    EQUAL(sum, WRITES * size * (size - 1) / 2);
    return MPI_Finalize();
}
