// Prints whether the library is built to take CUDA's memory.
#include <mpi.h>
#include <mpi-ext.h>
#include <stdio.h>

int main(void) {
    printf("%s", MPIX_CUDA_AWARE_SUPPORT ? "true" : "false");
    return 0;
}
