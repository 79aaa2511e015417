/* Ranks and a spawned job send each other a known text. Rank 0 listens on loopback, which must be in a network namespace
   of this job's own, and prints whether it has seen that text there. */
#include "check.h"

#include <arpa/inet.h>
#include <net/ethernet.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/socket.h>

enum { LEN = 1 << 20 };
static const char secret[16] = "nobody else's...";
static char text[LEN], got[LEN];
static atomic_int is_over;
static long seen, packets;

static void *listen_in(void *wire) {
    static char packet[1 << 17];
    for (long len; (len = recv(*(int *)wire, packet, sizeof packet, 0)) > 0 || !is_over; packets += len > 0)
        for (long i = 0; i + 16 <= len && !seen; i++) seen = !memcmp(packet + i, secret, 16);
    return NULL;
}

static void exchange(MPI_Comm comm, int peer) {
    for (int len = 32; len <= LEN; len *= 32) {
        memset(got, 0, len);
        MPI_Sendrecv(text, len, MPI_CHAR, peer, 0, got, len, MPI_CHAR, peer, 0, comm, MPI_STATUS_IGNORE);
        CHECK(!memcmp(text, got, len));
    }
}

int main(int argc, char **argv) {
    MPI_Comm other;
    pthread_t listener;
    int wire;
    start();
    for (int i = 0; i < LEN; i += 16) memcpy(text + i, secret, 16);
    MPI_Comm_get_parent(&other);
    int is_child = other != MPI_COMM_NULL, listens = !is_child && rank == 0;
    if (listens) {
        CHECK((wire = socket(AF_PACKET, SOCK_RAW, htons(ETH_P_ALL))) >= 0);
        setsockopt(wire, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_usec = 20000}, sizeof(struct timeval));
        pthread_create(&listener, NULL, listen_in, &wire);
    }
    if (!is_child) MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, size, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other, MPI_ERRCODES_IGNORE);
    exchange(other, rank);
    exchange(MPI_COMM_WORLD, size - 1 - rank);
    MPI_Comm_disconnect(&other);
    if (listens) {
        is_over = 1;
        pthread_join(listener, NULL);
        CHECK(packets > 0);
        puts(seen ? "readable" : "hidden");
    }
    return MPI_Finalize();
}
