/* What a library of any ABI offers a program that has another, or none. */
#include <stdint.h>

struct part {
    /* It ends with its only MPI call, and so leaves no frame. */
    int (*barrier)(void);
    void (*start)(void);
    int (*finish)(void);
    /* The sum of the ranks, and the number of them. */
    int (*sum)(void);
    int (*size)(void);
    /* To and from the other of two ranks, on the communicator that is Fortran's integer. */
    void (*send)(int comm, int value);
    int (*receive)(int comm);
    /* A duplicate of the world, with this library's attribute and error handler, which count their calls. */
    int (*make_comm)(void);
    int (*callbacks)(void);
    /* Duplicates it, makes an error on it, and frees both. */
    void (*use_and_free)(int comm);
    /* A generalized request, which is complete. Its status has MPI_PROC_NULL and 3 bytes. */
    int (*make_request)(void);
    void (*complete)(int request);
    /* A handle as C has it, and the error that it is here. */
    uintptr_t (*raw)(int comm);
    void (*refuse)(uintptr_t comm, const char *expected);
    int (*world)(void);
};
