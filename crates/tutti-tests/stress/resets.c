/* Linked into a program, this resets the process's TCP connections at random, as a faulty network would.
   RESET_MILLISECONDS is the mean time between resets. */
#include <netinet/in.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { DESCRIPTORS = 128 };

static int is_connection(int descriptor) {
    struct sockaddr_storage peer;
    socklen_t len = sizeof peer;
    return getpeername(descriptor, (struct sockaddr *)&peer, &len) == 0 && peer.ss_family != AF_UNIX;
}

static void *reset_forever(void *unused) {
    unsigned state = getpid(), period = 1000 * atoi(getenv("RESET_MILLISECONDS"));
    for (;;) {
        usleep(rand_r(&state) % (2 * period));
        int first = rand_r(&state);
        for (int step = 0; step < DESCRIPTORS; step++) {
            /* The copy keeps the number from coming to mean another socket. */
            int copy = dup((first + step) % DESCRIPTORS), found = is_connection(copy);
            if (found) connect(copy, &(struct sockaddr){.sa_family = AF_UNSPEC}, sizeof(struct sockaddr));
            if (copy >= 0) close(copy);
            if (found) break;
        }
    }
    return unused;
}

__attribute__((constructor)) static void start_resetting(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, reset_forever, NULL);
}
