/* A library, which is built for each ABI. */
#include "check.h"
#include "part.h"

/* MPICH's own header has casts for these. */
#undef MPI_Comm_f2c
#undef MPI_Request_f2c
MPI_Comm MPI_Comm_f2c(MPI_Fint comm);
MPI_Request MPI_Request_f2c(MPI_Fint request);

static int callbacks;

static int barrier(void) { return MPI_Barrier(MPI_COMM_WORLD); }
static int finish(void) { return MPI_Finalize(); }
static int count_callbacks(void) { return callbacks; }
static int world(void) { return MPI_Comm_c2f(MPI_COMM_WORLD); }
static uintptr_t raw(int comm) { return (uintptr_t)MPI_Comm_f2c(comm); }

static void start_if_needed(void) {
    int has_started;
    MPI_Initialized(&has_started);
    if (!has_started) start();
}

static int world_size(void) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    return size;
}

static int sum(void) {
    world_size();
    int total = rank;
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return total;
}

static void send(int comm, int value) {
    world_size();
    MPI_Send(&value, 1, MPI_INT, MPI_PROC_NULL, 7, MPI_Comm_f2c(comm));
    MPI_Send(&value, 1, MPI_INT, 1 - rank, 7, MPI_Comm_f2c(comm));
}

static int receive(int comm) {
    int value, count;
    MPI_Request requests[2] = {MPI_REQUEST_NULL};
    MPI_Status statuses[2];
    world_size();
    MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_Comm_f2c(comm), &requests[1]);
    MPI_Waitall(2, requests, statuses);
    MPI_Get_count(&statuses[1], MPI_INT, &count);
    CHECK(requests[1] == MPI_REQUEST_NULL);
    EQUAL(statuses[1].MPI_SOURCE, 1 - rank);
    EQUAL(statuses[1].MPI_TAG, 7);
    EQUAL(count, 1);
    return value;
}

/* Each callback makes a call with its handle, which fails unless that is of this ABI. */
static int delete_attribute(MPI_Comm comm, int key, void *value, void *state) {
    callbacks++;
    return MPI_Comm_size(comm, &size);
}

static void handle_error(MPI_Comm *comm, int *code, ...) {
    callbacks++;
    OK(MPI_Comm_size(*comm, &size));
    EQUAL(*code, MPI_ERR_ROOT);
}

static int make_comm(void) {
    MPI_Comm comm;
    MPI_Errhandler handler;
    int key;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, delete_attribute, &key, NULL);
    MPI_Comm_set_attr(comm, key, NULL);
    MPI_Comm_create_errhandler(handle_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    callbacks = 0;
    return MPI_Comm_c2f(comm);
}

static void use_and_free(int integer) {
    MPI_Comm comm = MPI_Comm_f2c(integer), copy;
    int *any_rank, found;
    MPI_Comm_dup(comm, &copy);
    FAILS(MPI_Bcast(&found, 1, MPI_INT, 99, copy), MPI_ERR_ROOT);
    MPI_Comm_get_attr(copy, MPI_IO, &any_rank, &found);
    EQUAL(*any_rank, MPI_ANY_SOURCE);
    MPI_Comm_free(&copy);
    MPI_Comm_free(&comm);
    CHECK(comm == MPI_COMM_NULL);
}

static int query(void *state, MPI_Status *status) {
    status->MPI_SOURCE = MPI_PROC_NULL;
    return MPI_Status_set_elements(status, MPI_BYTE, 3);
}

static int make_request(void) {
    MPI_Request request;
    MPI_Grequest_start(query, NULL, NULL, NULL, &request);
    MPI_Grequest_complete(request);
    return MPI_Request_c2f(request);
}

static void complete(int integer) {
    MPI_Request request = MPI_Request_f2c(integer);
    MPI_Status status;
    int count;
    MPI_Wait(&request, &status);
    MPI_Get_count(&status, MPI_BYTE, &count);
    EQUAL(status.MPI_SOURCE, MPI_PROC_NULL);
    EQUAL(count, 3);
}

static char message[1024];

/* Tutti passes the message as the first variable argument. */
static void keep_message(MPI_Comm *comm, int *code, const char *text) { snprintf(message, sizeof message, "%s", text); }

static void refuse(uintptr_t comm, const char *expected) {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler((MPI_Comm_errhandler_function *)keep_message, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    FAILS(MPI_Barrier((MPI_Comm)comm), MPI_ERR_COMM);
    if (!strstr(message, expected)) fprintf(stderr, "the message is: %s\n", message);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

const struct part part = {barrier, start_if_needed, finish, sum, world_size, send, receive, make_comm,
                          count_callbacks, use_and_free, make_request, complete, raw, refuse, world};
