// What the largest rank holds after MPI_Init and one allreduce. Memory is counted from the start of main.
#include <dirent.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

static long kibibytes(const char *key) {
    char line[200];
    long value = 0;
    FILE *file = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, file))
        if (!strncmp(line, key, strlen(key))) sscanf(line + strlen(key), "%ld", &value);
    return fclose(file), value;
}

int main(void) {
    long before = kibibytes("VmRSS:"), found[3] = {0, 0, -3};
    int rank, size;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(&(int){1}, &size, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    found[0] = kibibytes("VmRSS:") - before, found[1] = kibibytes("RssShmem:");
    DIR *folder = opendir("/proc/self/fd");
    while (readdir(folder)) found[2]++;
    closedir(folder);
    MPI_Allreduce(MPI_IN_PLACE, found, 3, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0) printf("%d ranks: %ld KiB resident, %ld of them shared, %ld descriptors\n", size, found[0], found[1], found[2]);
    return MPI_Finalize();
}
