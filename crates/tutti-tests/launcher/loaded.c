/* Says whose MPI it has got, and which of the loader's variables are set. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    const char *variables[] = {"LD_AUDIT", "LD_LIBRARY_PATH", "LD_PRELOAD"};
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Init(NULL, NULL);
    MPI_Get_library_version(version, &length);
    printf("%.5s", version);
    for (int i = 0; i < 3; i++)
        if (getenv(variables[i])) printf(" %s", variables[i]);
    puts("");
    return MPI_Finalize();
}
