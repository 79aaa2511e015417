// UCX hears of every page that Tutti gives up, as its cache of registrations needs.
#include "check.h"
#include <ucm/api/ucm.h>

static char *volatile watched;
static volatile int is_announced;

static void on_unmap(ucm_event_type_t type, ucm_event_t *event, void *argument) {
    char *start = event->vm_unmapped.address;
    if (start <= watched && watched < start + event->vm_unmapped.size) is_announced = 1;
}

int main(void) {
    const char *pools[] = {"mpool=shared", "mpool=hugepage"};
    start();
    EQUAL(ucm_set_event_handler(UCM_EVENT_VM_UNMAPPED, 0, on_unmap, NULL), UCS_OK);
    for (int i = 0; i < LENGTH(pools); i++) {
        MPI_Info info;
        char *memory;
        MPI_Info_create(&info);
        MPI_Info_set(info, "mpool_hints", pools[i]);
        MPI_Alloc_mem(40 << 20, info, &memory);
        watched = memory;
        is_announced = 0;
        MPI_Free_mem(memory);
        CHECK(is_announced);
        MPI_Info_free(&info);
    }
    return MPI_Finalize();
}
