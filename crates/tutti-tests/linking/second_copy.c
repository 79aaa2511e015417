/* Starts MPI, and then has another file with the same library start it too. */
#include <dlfcn.h>
#include <mpi.h>

int main(int count, char **words) {
    MPI_Init(NULL, NULL);
    int (*init)(int *, char ***) = (int (*)(int *, char ***))dlsym(dlopen(words[1], RTLD_NOW), "MPI_Init");
    init(NULL, NULL);
    return MPI_Finalize();
}
