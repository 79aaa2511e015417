// Derived datatypes, packing, local reductions and files give on a GPU what they give on the host.
#include "gpu.h"

/* Each type has ITEMS ints, within SPAN ints on either side of its origin. */
enum { ITEMS = 24000, SPAN = 4 * ITEMS, ALL = 2 * SPAN, BYTES = ITEMS * sizeof(int) };

typedef void Action(int *data, MPI_Datatype type, int *into, MPI_Datatype into_type, int *spare);

static void pass_on(int *data, MPI_Datatype type, int *into, MPI_Datatype into_type, int *spare) {
    shift(data, 1, type, into, 1, into_type);
}

static void pack(int *data, MPI_Datatype type, int *into, MPI_Datatype into_type, int *spare) {
    int packed = 4, unpacked = 4;
    MPI_Pack(data, 1, type, spare, BYTES + 4, &packed, MPI_COMM_WORLD);
    MPI_Unpack(spare, packed, &unpacked, into, 1, into_type, MPI_COMM_WORLD);
}

static void pack_external(int *data, MPI_Datatype type, int *into, MPI_Datatype into_type, int *spare) {
    MPI_Aint packed = 0, unpacked = 0;
    MPI_Pack_external("external32", data, 1, type, spare, BYTES, &packed);
    MPI_Unpack_external("external32", spare, packed, &unpacked, into, 1, into_type);
}

static void reduce(int *data, MPI_Datatype type, int *into, MPI_Datatype into_type, int *spare) {
    MPI_Reduce_local(data, into, ITEMS, MPI_INT, MPI_SUM);
}

static void through_file(int *data, MPI_Datatype type, int *into, MPI_Datatype into_type, int *spare) {
    static int calls;
    MPI_File file;
    MPI_Request request;
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    MPI_Datatype mine = vector(ITEMS / 8, 8, 8 * size);
    OK(MPI_File_open(MPI_COMM_WORLD, "file", mode, MPI_INFO_NULL, &file));
    OK(MPI_File_set_view(file, rank * 8 * sizeof(int), MPI_INT, mine, calls++ & 2 ? "external32" : "native", MPI_INFO_NULL));
    OK(MPI_File_iwrite_at_all(file, 0, data, 1, type, &request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    OK(MPI_File_read_at(file, 0, into, 1, into_type, MPI_STATUS_IGNORE));
    OK(MPI_File_close(&file));
    MPI_Type_free(&mine);
}

static void compare(Action action, MPI_Datatype type, MPI_Datatype into_type, Kind spare_kind) {
    int *results[2];
    for (Kind kind = HOST; kind <= DEVICE; kind++) {
        int *data = allocate(kind, ALL), *spare = allocate(spare_kind, ITEMS + 1);
        results[kind] = allocate(kind, ALL);
        FILL(data, ALL, rank + 3 * i);
        FILL(results[kind], ALL, -i);
        action(data + SPAN, type, results[kind] + SPAN, into_type, spare);
        release(kind, data);
        release(spare_kind, spare);
    }
    EXPECT(results[DEVICE], ALL, results[HOST][i]);
    for (Kind kind = HOST; kind <= DEVICE; kind++) release(kind, results[kind]);
}

/* One message from an array on the host and two on the GPU. */
static void absolute_addresses(int count) {
    int *parts[] = {allocate(HOST, count), allocate(DEVICE, count), allocate(DEVICE, count)};
    MPI_Aint addresses[3];
    MPI_Datatype type;
    for (int part = 0; part < 3; part++) {
        MPI_Get_address(parts[part], &addresses[part]);
        FILL(parts[part], count, rank + part * i);
    }
    MPI_Type_create_hindexed_block(3, count, addresses, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Sendrecv_replace(MPI_BOTTOM, 1, type, next, 0, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    int *whole = allocate(DEVICE, 3 * count);
    shift(MPI_BOTTOM, 1, type, whole, 3 * count, MPI_INT);
    EXPECT(whole, 3 * count, (previous + size - 1) % size + i / count * (i % count));
    for (int part = 0; part < 3; part++) release(part ? DEVICE : HOST, parts[part]);
    release(DEVICE, whole);
    MPI_Type_free(&type);
}

int main(void) {
    start_with_gpu();
    MPI_Datatype types[] = {vector(1, ITEMS, 0), vector(ITEMS / 2, 2, 5), vector(ITEMS / 3, 3, -4), random_list(ITEMS, 1), 0};
    MPI_Type_create_subarray(3, (int[]){40, 50, 48}, (int[]){20, 30, 40}, (int[]){1, 2, 3}, MPI_ORDER_C, MPI_INT, &types[4]);
    MPI_Type_commit(&types[4]);
    for (int from = 0; from < LENGTH(types); from++) {
        for (int to = 0; to < LENGTH(types); to++) compare(pass_on, types[from], types[to], HOST);
        MPI_Datatype other = types[(from + 1) % LENGTH(types)];
        for (Kind spare = HOST; spare <= DEVICE; spare++) {
            compare(pack, types[from], other, spare);
            compare(pack_external, types[from], other, spare);
        }
        compare(through_file, types[from], other, HOST);
    }
    compare(reduce, MPI_INT, MPI_INT, HOST);
    absolute_addresses(2);
    absolute_addresses(ITEMS);
    for (int index = 0; index < LENGTH(types); index++) MPI_Type_free(&types[index]);
    return finish();
}
