/* What the test programs share. A failed check says where it is, and ends the job. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The place in MPI_COMM_WORLD, after start(). */
static int rank, size;

static inline void fail(const char *file, int line, const char *text, long long found, long long expected) {
    fprintf(stderr, "%s:%d: rank %d: %s is %lld, not %lld\n", file, line, rank, text, found, expected);
    exit(1);
}

#define EQUAL(found, expected)                                                      \
    do {                                                                            \
        long long found_ = (long long)(found), expected_ = (long long)(expected);   \
        if (found_ != expected_) fail(__FILE__, __LINE__, #found, found_, expected_); \
    } while (0)
#define CHECK(condition) EQUAL(!!(condition), 1)
#define OK(call) EQUAL(call, MPI_SUCCESS)
#define FAILS(call, class) EQUAL(class_of(call), class)
#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

static inline int class_of(int code) {
    MPI_Error_class(code, &code);
    return code;
}

/* Starts MPI. Errors stay fatal, so a call needs no check of its own. */
static inline void start(void) {
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
}

/* From here on, errors are returned, for FAILS. */
static inline void return_errors(void) {
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}
