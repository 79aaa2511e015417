// Locks, accumulates and epochs hold among origins that reach their target in different ways, or lose a way meanwhile.
// ranks: 2 4
// also: --mca btl tcp,self
// also: --mca mpool ^shared
// also: -x FORBID=before
// also: -x FORBID=meanwhile
#include "check.h"
#include "forbid_copies.h"

enum { ROUNDS = 40, LONG_ITEMS = 40000, PAIRS = 9000, REGIONS = 50000 };

typedef struct {
    short value;
    int rank;
} Pair;

typedef struct {
    long guarded, copy, counter, mutex, flag, items[LONG_ITEMS];
    Pair pairs[PAIRS];
} Memory;

#define AT(field) ((MPI_Aint)offsetof(Memory, field))

static MPI_Win window;
static volatile Memory *own;
static int next, previous;

static int forbids(const char *when) { return getenv("FORBID") && !strcmp(getenv("FORBID"), when); }

static void put_long(long value, int target, MPI_Aint at) {
    MPI_Put(&value, 1, MPI_LONG, target, at, 1, MPI_LONG, window);
    MPI_Win_flush_local(target, window);
}

static long get_long(int target, MPI_Aint at) {
    long value;
    MPI_Get(&value, 1, MPI_LONG, target, at, 1, MPI_LONG, window);
    MPI_Win_flush_local(target, window);
    return value;
}

static void contend(void) {
    long one = 1, zero = 0, found;
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        found = get_long(0, AT(guarded));
        put_long(found + 1, 0, AT(guarded));
        MPI_Win_flush(0, window);
        put_long(found + 1, 0, AT(copy));
        MPI_Win_unlock(0, window);

        MPI_Win_lock_all(0, window);
        EQUAL(get_long(0, AT(guarded)), get_long(0, AT(copy)));
        for (int i = 0; i < 10; i++) MPI_Accumulate(&one, 1, MPI_LONG, 0, AT(counter), 1, MPI_LONG, MPI_SUM, window);
        MPI_Accumulate(&one, 1, MPI_LONG, 0, AT(counter), 1, MPI_LONG, MPI_NO_OP, window);
        MPI_Compare_and_swap(&one, &zero, &found, MPI_LONG, 0, AT(mutex), window);
        MPI_Win_flush(0, window);
        if (found == 0) {
            MPI_Fetch_and_op(&zero, &found, MPI_LONG, 0, AT(mutex), MPI_REPLACE, window);
            MPI_Win_flush(0, window);
            EQUAL(found, 1);
        }
        MPI_Win_unlock_all(window);
    }
    MPI_Win_fence(0, window);
    if (rank == 0) CHECK(own->guarded == ROUNDS * size && own->counter == 10 * ROUNDS * size);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
}

/* The items of this type have a gap inside. */
static void combine_pairs(void) {
    static Pair pairs[PAIRS];
    for (int i = 0; i < PAIRS; i++) pairs[i] = (Pair){i % size == rank ? 1 + i % 999 : 0, rank};
    MPI_Win_fence(0, window);
    MPI_Accumulate(pairs, PAIRS, MPI_SHORT_INT, 0, AT(pairs), PAIRS, MPI_SHORT_INT, MPI_MAXLOC, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    for (int i = 0; i < PAIRS && rank == 0; i++) CHECK(own->pairs[i].value == 1 + i % 999 && own->pairs[i].rank == i % size);
}

static void use_requests_and_groups(int count) {
    static long out[LONG_ITEMS], in[LONG_ITEMS];
    MPI_Request request;
    MPI_Group all, target, origin;
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    MPI_Group_incl(all, 1, &next, &target);
    MPI_Group_incl(all, 1, &previous, &origin);
    for (int i = 0; i < count; i++) out[i] = rank + i + count;
    MPI_Win_post(origin, 0, window);
    MPI_Win_start(target, 0, window);
    MPI_Put(out, count, MPI_LONG, next, AT(items), count, MPI_LONG, window);
    MPI_Win_complete(window);
    memset(out, 0, sizeof out);
    MPI_Win_wait(window);
    for (int i = 0; i < count; i++) EQUAL(own->items[i], previous + i + count);
    MPI_Barrier(MPI_COMM_WORLD);

    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window);
    MPI_Rget(in, count, MPI_LONG, next, AT(items), count, MPI_LONG, window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < count; i++) EQUAL(in[i], rank + i + count);
    for (int i = 0; i < count; i++) out[i] = -i;
    MPI_Rput(out, count, MPI_LONG, next, AT(items), count, MPI_LONG, window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    memset(out, 0, sizeof out);
    MPI_Win_flush(next, window);
    MPI_Rget_accumulate(out, count, MPI_LONG, in, count, MPI_LONG, next, AT(items), count, MPI_LONG, MPI_SUM, window, &request);
    MPI_Win_unlock(next, window);
    for (int i = 0; i < count; i++) EQUAL(in[i], -i);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Group_free(&all), MPI_Group_free(&target), MPI_Group_free(&origin);
}

/* Each rank waits for a flag without a call. The first does not even flush its put, and waits for a message instead. */
static void pass_a_flag(void) {
    long one = 1;
    MPI_Win_lock_all(0, window);
    while (rank > 0 && !own->flag)
        if (forbids("meanwhile")) MPI_Win_sync(window);
    MPI_Put(&one, 1, MPI_LONG, next, AT(flag), 1, MPI_LONG, window);
    if (rank > 0) MPI_Win_flush(next, window);
    if (rank == 0) MPI_Recv(NULL, 0, MPI_INT, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (next == 0) MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    MPI_Win_unlock_all(window);
}

/* With a sleeping target, the origin's own copy is the first to fail. */
static void lose_copies(void) {
    long values[] = {5, 6}, found[2];
    MPI_Win_lock_all(0, window);
    EQUAL(get_long(next, AT(items)), 0);
    MPI_Barrier(MPI_COMM_WORLD);
    forbid_copies();
    if (rank % 2) usleep(20000);
    for (int i = 0; i < 2; i++) MPI_Fetch_and_op(&values[i], &found[i], MPI_LONG, next, AT(items), MPI_SUM, window);
    MPI_Win_unlock_all(window);
    CHECK(found[0] == 0 && found[1] == 5);
    MPI_Barrier(MPI_COMM_WORLD);
    EQUAL(own->items[0], 11);
}

static void exercise(void) {
    contend();
    combine_pairs();
    for (int count = 1; count <= LONG_ITEMS; count *= 14) use_requests_and_groups(count);
    pass_a_flag();
    MPI_Win_free(&window);
}

/* Every other cell is attached. An access to the rest fails and changes nothing, even while its target sleeps. */
static void attach_many(void) {
    static long cells[2 * REGIONS], block[LONG_ITEMS];
    MPI_Aint mine = (MPI_Aint)cells, theirs;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    for (int i = 0; i < REGIONS; i++) OK(MPI_Win_attach(window, &cells[2 * i], sizeof(long)));
    FAILS(MPI_Win_attach(window, &cells[1], 2 * sizeof(long)), MPI_ERR_RMA_ATTACH);
    MPI_Sendrecv(&mine, 1, MPI_AINT, previous, 0, &theirs, 1, MPI_AINT, next, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Datatype spaced;
    MPI_Type_vector(LONG_ITEMS, 1, 2, MPI_LONG, &spaced);
    MPI_Type_commit(&spaced);
    for (int i = 0; i < LONG_ITEMS; i++) block[i] = 1 + i;
    MPI_Win_lock_all(0, window);
    if (rank % 2) usleep(20000);
    for (int count = 1; count <= LONG_ITEMS; count *= 200) {
        int error = MPI_Put(block, count, MPI_LONG, next, theirs + sizeof(long), count, MPI_LONG, window);
        FAILS(error ? error : MPI_Win_flush(next, window), MPI_ERR_RMA_RANGE);
    }
    OK(MPI_Put(block, LONG_ITEMS, MPI_LONG, next, theirs, 1, spaced, window));
    OK(MPI_Win_flush(next, window));
    MPI_Barrier(MPI_COMM_WORLD);
    OK(MPI_Accumulate(block, LONG_ITEMS, MPI_LONG, rank, mine, 1, spaced, MPI_SUM, window));
    OK(MPI_Win_unlock_all(window));
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < 2 * LONG_ITEMS; i++) EQUAL(cells[i], i % 2 ? 0 : 2 + i);
    for (int i = 0; i < REGIONS; i++) OK(MPI_Win_detach(window, &cells[2 * i]));
    MPI_Type_free(&spaced);
    MPI_Win_free(&window);
}

int main(void) {
    static Memory given;
    if (forbids("before")) forbid_copies();
    start();
    next = (rank + 1) % size, previous = (rank + size - 1) % size;
    MPI_Win_create(&given, sizeof given, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    own = &given;
    if (forbids("meanwhile")) lose_copies();
    exercise();
    MPI_Win_allocate(sizeof given, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &window);
    exercise();
    attach_many();
    return MPI_Finalize();
}
