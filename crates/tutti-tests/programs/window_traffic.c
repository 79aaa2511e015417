// Random accesses to the program's own memory give what a model says, whether or not their target is within MPI.
// ranks: 2 3 9
// also: --mca btl tcp,self -x NEEDS_TARGET=1
// also: --mca btl_sm_single_copy 0 -x NEEDS_TARGET=1
#include "check.h"

#include <stdatomic.h>

/* Each origin has a part of each target's memory to itself, with a slot for each access of an epoch. */
enum { SLOT = 20000, SLOTS = 3, PART = SLOTS * SLOT, MOST_RANKS = 9, ROUNDS = 25, ADDS = 700 };
enum { PUT, GET, ADD, FETCH_AND_ADD, FETCH, ACTIONS };

static long memory[MOST_RANKS * PART + 1], model[MOST_RANKS][PART];
static struct {
    int count;
    long out[SLOT], in[SLOT], expected[SLOT];
} accesses[MOST_RANKS][SLOTS];
static MPI_Aint bases[MOST_RANKS];
static MPI_Win window;

static MPI_Aint place(int target, int index) { return bases[target] + index * sizeof(long); }

/* A layout that is contiguous, evenly spaced either way, or irregular. It stores where each item goes. */
static MPI_Datatype random_layout(int *count, int *indices) {
    int most = 1 + rand() % (SLOT / 8 >> rand() % 12), length = 1 + rand() % 3, kind = rand() % 4;
    MPI_Datatype type;
    *count = kind ? most * length : 8 * most;
    if (kind == 0) {
        for (int i = 0; i < *count; i++) indices[i] = i;
        return MPI_Type_contiguous(*count, MPI_LONG, &type), MPI_Type_commit(&type), type;
    }
    static int starts[SLOT];
    for (int i = 0; i < most; i++) starts[i] = kind == 1 ? 7 * i : kind == 2 ? 5 * (most - i) : 7 * i + rand() % 4;
    for (int i = 0; i < *count; i++) indices[i] = starts[i / length] + i % length;
    return MPI_Type_create_indexed_block(most, length, starts, MPI_LONG, &type), MPI_Type_commit(&type), type;
}

static void start_access(int target, int slot) {
    static int indices[SLOT];
    int count, action = rand() % ACTIONS;
    MPI_Datatype type = random_layout(&count, indices);
    MPI_Aint at = place(target, rank * PART + slot * SLOT);
    long *out = accesses[target][slot].out, *in = accesses[target][slot].in;
    for (int i = 0; i < count; i++) {
        long *item = &model[target][slot * SLOT + indices[i]];
        out[i] = rand(), accesses[target][slot].expected[i] = *item;
        *item = action == PUT ? out[i] : *item + (action == ADD || action == FETCH_AND_ADD ? out[i] : 0);
    }
    if (action == PUT) MPI_Put(out, count, MPI_LONG, target, at, 1, type, window);
    else if (action == GET) MPI_Get(in, count, MPI_LONG, target, at, 1, type, window);
    else if (action == ADD) MPI_Accumulate(out, count, MPI_LONG, target, at, 1, type, MPI_SUM, window);
    else MPI_Get_accumulate(out, count, MPI_LONG, in, count, MPI_LONG, target, at, 1, type, action == FETCH ? MPI_NO_OP : MPI_SUM, window);
    accesses[target][slot].count = action == PUT || action == ADD ? 0 : count;
    MPI_Type_free(&type);
}

static void end_by_fence(void) { MPI_Win_fence(0, window); }
static void end_by_flush(void) { MPI_Win_flush_all(window); }

static void epochs(void (*end)(void)) {
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < SLOTS * size; i++) start_access(i % size, i / size);
        end();
        for (int target = 0; target < size; target++)
            for (int slot = 0; slot < SLOTS; slot++)
                CHECK(!memcmp(accesses[target][slot].in, accesses[target][slot].expected, accesses[target][slot].count * sizeof(long)));
    }
}

/* Unflushed accumulates keep their order, and those of different origins lose nothing. */
static void count_up(void) {
    static long found[ADDS];
    long one = 1, swapped;
    for (int i = 0; i < ADDS; i++) MPI_Fetch_and_op(&one, &found[i], MPI_LONG, 0, place(0, size * PART), MPI_SUM, window);
    MPI_Win_flush(0, window);
    for (int i = 1; i < ADDS; i++) CHECK(found[i] > found[i - 1]);
    long *item = &model[0][0], next = *item + 5;
    MPI_Compare_and_swap(&next, item, &swapped, MPI_LONG, 0, place(0, rank * PART), window);
    MPI_Compare_and_swap(&one, item, found, MPI_LONG, 0, place(0, rank * PART), window);
    MPI_Win_flush(0, window);
    CHECK(swapped == *item && found[0] == next);
    *item = next;
}

static void exercise(atomic_int *finished) {
    static long mine[MOST_RANKS][PART];
    memset(memory, 0, sizeof memory), memset(model, 0, sizeof model);
    MPI_Win_fence(0, window);
    epochs(end_by_fence);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    for (int is_away = 0; is_away < 2; is_away++) {
        MPI_Win_lock_all(0, window);
        while (is_away && rank == 0 && finished && *finished < size - 1) {}
        epochs(end_by_flush), count_up();
        if (is_away && finished) ++*finished;
        MPI_Win_unlock_all(window);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Alltoall(model, PART, MPI_LONG, mine, PART, MPI_LONG, MPI_COMM_WORLD);
    CHECK(!memcmp(mine, memory, size * sizeof *mine));
    EQUAL(memory[size * PART], rank ? 0 : 2 * size * ADDS);
}

int main(void) {
    atomic_int *finished;
    MPI_Win flags;
    MPI_Aint own;
    int unit;
    start(), srand(rank);
    MPI_Win_allocate_shared(2 * sizeof *finished, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &finished, &flags);
    finished[0] = finished[1] = 0;
    MPI_Win_shared_query(flags, 0, &own, &unit, &finished);
    int may_be_away = !getenv("NEEDS_TARGET");

    MPI_Win_create(memory, sizeof memory, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    exercise(may_be_away ? finished : NULL);
    MPI_Win_free(&window);

    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    for (int part = size; part >= 0; part--) MPI_Win_attach(window, memory + part * PART, (part < size ? PART : 1) * sizeof(long));
    MPI_Get_address(memory, &own);
    MPI_Allgather(&own, 1, MPI_AINT, bases, 1, MPI_AINT, MPI_COMM_WORLD);
    exercise(may_be_away ? finished + 1 : NULL);

    /* An access to no memory fails by the flush at the latest, and the window goes on working. */
    int peer = (rank + 1) % size;
    long found = -1;
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, window);
    OK(MPI_Get(&found, 1, MPI_LONG, peer, 64, 1, MPI_LONG, window));
    FAILS(MPI_Win_flush(peer, window), MPI_ERR_RMA_RANGE);
    OK(MPI_Put(&found, 1, MPI_LONG, peer, 64, 1, MPI_LONG, window));
    OK(MPI_Get(&found, 1, MPI_LONG, peer, place(peer, rank * PART), 1, MPI_LONG, window));
    FAILS(MPI_Win_flush(peer, window), MPI_ERR_RMA_RANGE);
    OK(MPI_Get(&found, 1, MPI_LONG, peer, place(peer, rank * PART), 1, MPI_LONG, window));
    OK(MPI_Win_unlock_all(window));
    EQUAL(found, model[peer][0]);
    MPI_Win_free(&window), MPI_Win_free(&flags);
    return MPI_Finalize();
}
