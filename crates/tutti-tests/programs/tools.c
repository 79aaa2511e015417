// MPI_T's events and variables.
// ranks: 1
#include "check.h"

static int code, missed, is_freed;

static void on_error(MPI_T_event_instance event, MPI_T_event_registration handle, MPI_T_cb_safety safety, void *state) {
    int copy, source;
    MPI_Count then, now;
    OK(MPI_T_event_read(event, 0, state));
    OK(MPI_T_event_copy(event, &copy));
    OK(MPI_T_event_get_source(event, &source));
    OK(MPI_T_event_get_timestamp(event, &then));
    OK(MPI_T_source_get_timestamp(source, &now));
    CHECK(copy == code && then <= now);
}
static void on_drop(MPI_Count count, MPI_T_event_registration handle, int source, MPI_T_cb_safety safety, void *state) { missed = count; }
static void on_free(MPI_T_event_registration handle, MPI_T_cb_safety safety, void *state) { is_freed = 1; }

static void events(void) {
    MPI_T_event_registration handle;
    MPI_T_cb_safety safety = MPI_T_CB_REQUIRE_THREAD_SAFE;
    MPI_Info hints, found[2];
    int index, keys;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "key", "value");
    OK(MPI_T_event_get_index("error", &index));
    OK(MPI_T_event_handle_alloc(index, NULL, MPI_INFO_NULL, &handle));
    OK(MPI_T_event_set_dropped_handler(handle, on_drop));
    FAILS(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM);
    OK(MPI_T_event_register_callback(handle, safety, MPI_INFO_NULL, &code, on_error));
    int returned = MPI_Barrier(MPI_COMM_NULL);
    CHECK(returned == code && missed == 1);
    OK(MPI_T_event_handle_set_info(handle, hints));
    OK(MPI_T_event_callback_set_info(handle, safety, hints));
    OK(MPI_T_event_handle_get_info(handle, found));
    OK(MPI_T_event_callback_get_info(handle, safety, found + 1));
    for (int i = 0; i < 2; i++) CHECK(MPI_Info_get_nkeys(found[i], &keys) == MPI_SUCCESS && keys == 1);
    OK(MPI_T_event_handle_free(handle, NULL, on_free));
    CHECK(is_freed);
}

static void counters(void) {
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    unsigned long long value = 5;
    int index, count;
    OK(MPI_T_pvar_get_index("tcp_bytes", MPI_T_PVAR_CLASS_COUNTER, &index));
    OK(MPI_T_pvar_session_create(&session));
    OK(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count));
    for (int round = 0; round < 2; round++) {
        OK(MPI_T_pvar_write(session, handle, &value));
        OK(round ? MPI_T_pvar_reset(session, handle) : MPI_T_pvar_readreset(session, handle, &value));
        EQUAL(value, 5);
        unsigned long long after;
        OK(MPI_T_pvar_read(session, handle, &after));
        EQUAL(after, 0);
    }
    OK(MPI_T_pvar_start(session, handle));
    OK(MPI_T_pvar_stop(session, handle));
    OK(MPI_T_pvar_handle_free(session, &handle));
    CHECK(handle == MPI_T_PVAR_HANDLE_NULL);
    OK(MPI_T_pvar_session_free(&session));
}

// A setting can be changed only before MPI starts.
static void change_setting(int value, int answer) {
    MPI_T_cvar_handle handle;
    int index, count, found;
    OK(MPI_T_cvar_get_index("mpi_spin_time", &index));
    OK(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count));
    EQUAL(MPI_T_cvar_write(handle, &value), answer);
    OK(MPI_T_cvar_read(handle, &found));
    EQUAL(found == value, answer == MPI_SUCCESS);
    OK(MPI_T_cvar_handle_free(&handle));
}

static void categories(void) {
    int count, events = 0, stamps[2], indices[8];
    OK(MPI_T_category_changed(stamps));
    OK(MPI_T_category_get_num(&count));
    for (int category = 0, own; category < count; category++, events += own) {
        OK(MPI_T_category_get_num_events(category, &own));
        OK(MPI_T_category_get_events(category, own, indices));
        OK(MPI_T_category_get_categories(category, 0, indices));
    }
    OK(MPI_T_category_changed(stamps + 1));
    OK(MPI_T_event_get_num(&count));
    CHECK(stamps[0] == stamps[1] && events <= count);
    EQUAL(MPI_T_enum_get_item(MPI_T_ENUM_NULL, 0, &count, NULL, NULL), MPI_T_ERR_INVALID_HANDLE);
    EQUAL(MPI_T_enum_get_info(MPI_T_ENUM_NULL, &count, NULL, NULL), MPI_T_ERR_INVALID_HANDLE);
}

static int scope_of_first_setting(void) {
    int scope;
    OK(MPI_T_cvar_get_info(0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, &scope));
    return scope;
}

int main(void) {
    int provided;
    OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided));
    change_setting(7, MPI_SUCCESS);
    EQUAL(scope_of_first_setting(), MPI_T_SCOPE_READONLY);
    start();
    EQUAL(scope_of_first_setting(), MPI_T_SCOPE_READONLY);
    change_setting(8, MPI_T_ERR_CVAR_SET_NOT_NOW);
    return_errors();
    events(), counters(), categories();
    OK(MPI_T_finalize());
    return MPI_Finalize();
}
