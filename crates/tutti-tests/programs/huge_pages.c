// A buffer that large messages keep using moves onto huge pages, where the system has them, and keeps its content.
// also: --mca btl_sm_huge_pages 0 -x SMALL_PAGES=1
#include "check.h"

#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, COLLAPSE = 25 };

static long huge_kibibytes(void) {
    char line[200];
    long value = 0;
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    while (fgets(line, sizeof line, file)) sscanf(line, "AnonHugePages: %ld", &value);
    return fclose(file), value;
}

static int gives_huge_pages_on_request(char *stretch) {
    char modes[100] = "";
    FILE *file = fopen("/sys/kernel/mm/transparent_hugepage/enabled", "r");
    int is_on_request = file && fgets(modes, sizeof modes, file) && strstr(modes, "[madvise]");
    if (file) fclose(file);
    return is_on_request && madvise(memset(stretch, 1, HUGE_PAGE), HUGE_PAGE, COLLAPSE) == 0;
}

int main(void) {
    char *full = aligned_alloc(HUGE_PAGE, 3 * HUGE_PAGE), *sparse = full + HUGE_PAGE;
    start();
    int can_move = gives_huge_pages_on_request(full + 2 * HUGE_PAGE);
    long before = huge_kibibytes();
    memset(full, 7, HUGE_PAGE);
    for (int round = 0; round < 80; round++)
        for (char *data = full; data <= sparse; data += HUGE_PAGE) {
            if (rank == 0) MPI_Send(memset(data, round, 1 << 19), 1 << 19, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
            else MPI_Recv(data, 1 << 19, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            CHECK(data[0] == round && data[(1 << 19) - 1] == round && full[1 << 19] == 7);
        }
    // The stretch that is only partly resident must stay as it is.
    if (can_move) EQUAL(huge_kibibytes() - before, getenv("SMALL_PAGES") ? 0 : HUGE_PAGE / 1024);
    free(full);
    return MPI_Finalize();
}
