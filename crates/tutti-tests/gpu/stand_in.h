/* What tests can ask of the stand-in for the CUDA driver, and do to it. */
#include <stddef.h>

typedef struct {
    /* Calls that asked about a pointer, calls that started copies, and allocations of other processes that were mapped. */
    long queries, copy_calls, ipc_opens;
    /* Bytes between the host and a device, and those of them whose host memory was not pinned. */
    long host_bytes, pageable_bytes;
    /* What is registered now, and the most that ever was. */
    long pinned_bytes, most_pinned_bytes;
    /* Allocations, imports, registrations, streams, events and references to primary contexts that exist now. */
    long objects, imports;
    /* If this is above 0, it counts copy calls down, and the one that reaches 0 fails. */
    long calls_until_failure;
    /* The same, but that copy is accepted, and fails when it is awaited. */
    long calls_until_late_failure;
    int is_initialized;
} StandIn;
