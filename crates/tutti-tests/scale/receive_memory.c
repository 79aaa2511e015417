/* On a host with several NUMA domains, the memory through which a rank receives lies in that rank's domain. */
#define _GNU_SOURCE
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"

enum { WORDS = 32 };

/* Marks a message, so that its copy in the shared memory can be found. */
static long mark(int receiver) { return 0x5475747469000000 + receiver; }

/* Counts the resident pages of a mapping that hold a message to this rank, and checks where each lies. */
static int check_mapping(char *start, char *end, int own_node) {
    long page = sysconf(_SC_PAGESIZE);
    int found = 0;
    for (char *at = start; at < end; at += page) {
        int node;
        EQUAL(syscall(SYS_move_pages, 0, 1, &at, NULL, &node, 0), 0);
        long wanted[] = {mark(rank), mark(rank)};
        if (node < 0 || !memmem(at, page, wanted, sizeof wanted)) continue;
        EQUAL(node, own_node);
        found++;
    }
    return found;
}

int main(void) {
    start();
    unsigned own_node, last_node;
    EQUAL(getcpu(NULL, &own_node), 0);
    MPI_Allreduce(&own_node, &last_node, 1, MPI_UNSIGNED, MPI_MAX, MPI_COMM_WORLD);
    CHECK(last_node > 0);

    /* The senders write first, so that placement by first touch would put the pages in their domains. */
    int opposite = (rank + size / 2) % size;
    long message[WORDS];
    for (int i = 0; i < WORDS; i++) message[i] = mark(opposite);
    MPI_Sendrecv_replace(message, WORDS, MPI_LONG, opposite, 0, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

    int found = 0;
    char line[512], *start, *end;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        if (strstr(line, "memfd:tutti") && sscanf(line, "%p-%p", &start, &end) == 2) found += check_mapping(start, end, own_node);
    CHECK(found > 0);
    return MPI_Finalize();
}
