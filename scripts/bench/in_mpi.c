// Preloaded into a program, it prints how long each rank spends within MPI's calls for communication.
// It knows no ABI: those calls take at most 14 arguments, all of them integers or pointers.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

#define PARAMETERS long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l, long m, long n
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m, n

static double inside, first, last;
static int depth;  // a Fortran call may make the C call

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

#define TIME(name)                                                    \
    int name(PARAMETERS) {                                            \
        static int (*real)(PARAMETERS);                               \
        if (!real) real = dlsym(RTLD_NEXT, #name);                    \
        if (depth > 0) return real(ARGUMENTS);                        \
        double began = now();                                         \
        depth++;                                                      \
        int result = real(ARGUMENTS);                                 \
        depth--;                                                      \
        last = now(), inside += last - began;                         \
        if (!first) first = began;                                    \
        return result;                                                \
    }
#define BOTH(c, fortran) TIME(MPI_##c) TIME(mpi_##fortran##_)

BOTH(Send, send) BOTH(Isend, isend) BOTH(Ssend, ssend) BOTH(Issend, issend) BOTH(Bsend, bsend) BOTH(Recv, recv)
BOTH(Irecv, irecv) BOTH(Sendrecv, sendrecv) BOTH(Sendrecv_replace, sendrecv_replace) BOTH(Probe, probe)
BOTH(Iprobe, iprobe) BOTH(Start, start) BOTH(Startall, startall) BOTH(Wait, wait) BOTH(Waitall, waitall)
BOTH(Waitany, waitany) BOTH(Waitsome, waitsome) BOTH(Test, test) BOTH(Testall, testall) BOTH(Testany, testany)
BOTH(Barrier, barrier) BOTH(Bcast, bcast) BOTH(Reduce, reduce) BOTH(Allreduce, allreduce) BOTH(Iallreduce, iallreduce)
BOTH(Gather, gather) BOTH(Gatherv, gatherv) BOTH(Scatter, scatter) BOTH(Scatterv, scatterv) BOTH(Allgather, allgather)
BOTH(Allgatherv, allgatherv) BOTH(Alltoall, alltoall) BOTH(Alltoallv, alltoallv) BOTH(Scan, scan)
BOTH(Comm_dup, comm_dup) BOTH(Comm_split, comm_split) BOTH(Comm_free, comm_free) BOTH(Cart_create, cart_create)
BOTH(Cart_sub, cart_sub) BOTH(Alloc_mem, alloc_mem) BOTH(Free_mem, free_mem)

__attribute__((destructor)) static void report(void) {
    if (first) dprintf(1, "\nin MPI: %f of %f\n", inside, last - first);
}
