// No rank leaves MPI_Init or a constructor before all have entered it.
// ranks: 2 5
// also: --mca btl tcp,self
#include <fcntl.h>
#include <unistd.h>

#include "check.h"

enum { WAYS = 14 };

/* Each rank adds a byte to a file before it enters. The last rank comes late, which gives a fault its chance. */
static void announce(int is_late) {
    if (is_late) usleep(20000);
    int file = open("entered", O_WRONLY | O_CREAT | O_APPEND, 0600);
    CHECK(write(file, "", 1) == 1 && close(file) == 0);
}

static void check_all_have_entered(int calls) {
    int file = open("entered", O_RDONLY);
    CHECK(lseek(file, 0, SEEK_END) >= calls * size);
    close(file);
}

static void construct(int way, MPI_Comm half, MPI_Comm both, MPI_Comm grid) {
    MPI_Comm made = MPI_COMM_NULL, world = MPI_COMM_WORLD;
    MPI_Group all;
    MPI_Request request;
    int none = 0, one = 1;
    MPI_Comm_group(world, &all);
    switch (way) {
    case 0: MPI_Comm_dup(world, &made); break;
    case 1: MPI_Comm_idup(world, &made, &request), MPI_Wait(&request, MPI_STATUS_IGNORE); break;
    case 2: MPI_Comm_create(world, all, &made); break;
    case 3: MPI_Comm_create(world, MPI_GROUP_EMPTY, &made); break;
    case 4: MPI_Comm_create_group(world, all, 0, &made); break;
    case 5: MPI_Comm_split(world, rank, 0, &made); break;
    case 6: MPI_Cart_create(world, 1, &one, &none, 0, &made); break;
    case 7: MPI_Cart_sub(grid, &none, &made); break;
    case 8: MPI_Graph_create(world, 1, &none, &none, 0, &made); break;
    case 9: MPI_Dist_graph_create_adjacent(world, 0, &none, &none, 0, &none, &none, MPI_INFO_NULL, 0, &made); break;
    case 10: MPI_Intercomm_create(half, 0, world, 1 - rank % 2, 0, &made); break;
    case 11: MPI_Intercomm_merge(both, rank % 2, &made); break;
    case 12: MPI_Comm_dup(both, &made); break;
    case 13: MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made); break;
    }
    if (made != MPI_COMM_NULL) MPI_Comm_free(&made);
    MPI_Group_free(&all);
}

int main(void) {
    MPI_Comm half, both, grid;
    MPI_Win window;
    int periodic = 0;
    announce(open("first", O_CREAT | O_EXCL, 0600) >= 0);
    start();
    check_all_have_entered(1);

    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &both);
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, &periodic, 0, &grid);
    for (int way = 0; way < WAYS; way++) {
        announce(rank == size - 1);
        construct(way, half, both, grid);
        check_all_have_entered(2 + way);
    }
    announce(rank == size - 1);
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    check_all_have_entered(2 + WAYS);
    MPI_Win_free(&window);
    if (rank == 0) CHECK(unlink("entered") == 0 && unlink("first") == 0);
    return MPI_Finalize();
}
