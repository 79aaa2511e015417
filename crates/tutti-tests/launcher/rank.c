/* A rank for the launcher's tests. Its first argument says what it does. */
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "check.h"

static volatile sig_atomic_t counts[NSIG];

static void count(int number) { counts[number]++; }

/* Prints each signal that comes. After the file "end" is there, it writes a checkpoint, which takes all ranks. */
static void catch_signals(void) {
    int caught[] = {SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGCONT, SIGTSTP}, shown[NSIG] = {0};
    for (int i = 0; i < LENGTH(caught); i++) signal(caught[i], count);
    printf("ready %d\n", getpid());
    for (int is_last = 0; !is_last; usleep(5000)) {
        is_last = access("end", F_OK) == 0;
        for (int number = 1; number < NSIG; number++)
            for (; shown[number] < counts[number]; shown[number]++) printf("signal %d\n", number);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    puts("checkpoint");
}

static void *read_for_ever(void *stream) {
    fgetc(stream);
    return NULL;
}

/* Aborts with a line in a buffer, while another thread holds the lock of an older stream. */
static void abort_with_log(void) {
    int ends[2];
    pthread_t reader;
    CHECK(pipe(ends) == 0);
    FILE *silent = fdopen(ends[0], "r");
    pthread_create(&reader, NULL, read_for_ever, silent);
    for (; ftrylockfile(silent) == 0; usleep(1000)) funlockfile(silent);
    fputs("last words", fopen("log", "w"));
    MPI_Abort(MPI_COMM_WORLD, 3);
}

/* Rank 0 of the children fails. Unless they have disconnected by then, that is the parent's end too. */
static void spawn_failing_child(char **argv) {
    MPI_Comm other, copy;
    int pid = getpid(), is_child;
    MPI_Comm_get_parent(&other);
    is_child = other != MPI_COMM_NULL;
    if (!is_child) MPI_Comm_spawn(argv[0], argv + 1, 2, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other, MPI_ERRCODES_IGNORE);
    if (is_child && rank == 1) MPI_Send(&pid, 1, MPI_INT, 0, 0, other);
    if (!is_child) MPI_Recv(&pid, 1, MPI_INT, 1, 0, other, MPI_STATUS_IGNORE);
    if (!strcmp(argv[2], "copy")) MPI_Comm_dup(other, &copy);
    MPI_Comm_disconnect(&other);
    if (is_child && rank == 0 && !strcmp(argv[2], "abort")) MPI_Abort(MPI_COMM_WORLD, 3);
    if (is_child && rank == 0) exit(3);
    while (is_child || !strcmp(argv[2], "copy")) pause();
    while (kill(pid, 0) == 0) usleep(5000);
    puts("the parent goes on");
}

/* No rank calls MPI_Finalize, and rank 1 prints only when rank 0 has gone. */
static void leave_in_turn(void) {
    int pid = getpid();
    MPI_Bcast(&pid, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (rank == 0) exit(0);
    while (kill(pid, 0) == 0) usleep(5000);
    puts("the result");
    exit(0);
}

static void print_info(const char *key) {
    char value[MPI_MAX_INFO_VAL + 1];
    int found;
    MPI_Info_get(MPI_INFO_ENV, key, MPI_MAX_INFO_VAL, value, &found);
    printf("%s=%s\n", key, found ? value : "");
}

int main(int argc, char **argv) {
    start();
    if (!strcmp(argv[1], "signals")) catch_signals();
    if (!strcmp(argv[1], "abort")) abort_with_log();
    if (!strcmp(argv[1], "leave")) leave_in_turn();
    if (!strcmp(argv[1], "spawn")) spawn_failing_child(argv);
    if (!strcmp(argv[1], "abort-later")) {
        signal(SIGTERM, count);
        printf("ready %d\n", getpid());
        while (!counts[SIGTERM]) usleep(5000);
        if (rank == 0) MPI_Abort(MPI_COMM_WORLD, 3);
        while (1) pause();
    }
    if (!strcmp(argv[1], "info")) {
        CHECK(chdir("/") == 0);
        print_info(argv[2]);
    }
    if (!strcmp(argv[1], "size")) {
        int sum = 1;
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        printf("size %d\n", sum);
        if (argc > 2) CHECK(system(argv[2]) == 0);
    }
    return MPI_Finalize();
}
