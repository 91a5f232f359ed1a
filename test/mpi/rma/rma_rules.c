// What a window reports, which paths it takes, and what it refuses.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../support/window.h"

#define CHECK_FAILS(call, class) CHECK_EQUAL(error_class(call), class)
#define CHECK_WORKS(call) CHECK_EQUAL(call, MPI_SUCCESS)

enum { CELLS = 8, BYTES = CELLS * sizeof(long) };

static const long values[CELLS] = {1, 2, 3, 4, 5, 6, 7, 8};

static bool one_node(void) { return node_size() == world_size(); }

static bool same(const char* left, const char* right) { return strcmp(left, right) == 0; }

static const char* setting(const char* name) {
    const char* value = getenv(name);
    return value ? value : "auto";
}

// The tests' placements name these two fabrics in full. UCX emulates put and get on `ud`.
static bool has_hardware_rma(void) {
    return same(setting("FI_PROVIDER"), "verbs;ofi_rxm") || same(setting("UCX_TLS"), "rc,self");
}

static bool network_domain(void) { return same(setting("METHANE_RMA_ATOMICITY"), "network"); }

static void check_hint(const Window* window, const char* key, const char* expected) {
    char value[MPI_MAX_INFO_VAL] = "";
    int length = sizeof value;
    int found = 0;
    MPI_Info info = MPI_INFO_NULL;
    MPI_Win_get_info(window->win, &info);
    MPI_Info_get_string(info, key, &length, value, &found);
    MPI_Info_free(&info);
    describe("%s: %s is \"%s\", not \"%s\"", kind_name(window->kind), key, value, expected);
    CHECK(found && same(value, expected));
    describe("%s, after %s=%s", kind_name(window->kind), key, value);
}

static int try_with(Window* window, Kind kind, long size, const char* key, const char* value) {
    MPI_Info info = info_with(key, value);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    const int error = window_try(window, MPI_COMM_WORLD, kind, size, info);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Info_free(&info);
    describe("%s, %ld B, %s=%s", kind_name(kind), size, key, value);
    return agreed_class(error);
}

static void* attribute(const Window* window, int key) {
    void* value = NULL;
    int found = 0;
    MPI_Win_get_attr(window->win, key, &value, &found);
    CHECK(found);
    return value;
}

static void check_defaults(const Window* window) {
    static const int flavors[KINDS] = {MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_SHARED,
                                       MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_CREATE,
                                       MPI_WIN_FLAVOR_DYNAMIC};
    const bool dynamic = window->kind == DYNAMIC;
    CHECK(attribute(window, MPI_WIN_BASE) == (dynamic ? MPI_BOTTOM : window->memory));
    CHECK_EQUAL(*(MPI_Aint*)attribute(window, MPI_WIN_SIZE), dynamic ? 0 : BYTES);
    CHECK_EQUAL(*(int*)attribute(window, MPI_WIN_DISP_UNIT), 1);
    CHECK_EQUAL(*(int*)attribute(window, MPI_WIN_CREATE_FLAVOR), flavors[window->kind]);
    CHECK_EQUAL(*(int*)attribute(window, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
    check_hint(window, "methane_rma_path", setting("METHANE_RMA_PATH"));
    check_hint(window, "methane_rma_atomicity", network_domain() ? "network" : "cpu");
    check_hint(window, "no_locks", "false");
    check_hint(window, "accumulate_ordering", "rar,raw,war,waw");
    check_hint(window, "accumulate_ops", "same_op_no_op");
    check_hint(window, "mpi_accumulate_granularity", "0");
    check_hint(window, "blocking_fence", "false");

    MPI_Info info = info_with("blocking_fence", "true");
    MPI_Info_set(info, "no_such_hint", "banana");
    MPI_Win_set_info(window->win, info);
    MPI_Info_free(&info);
    check_hint(window, "blocking_fence", "true");
}

static void add_by_fence_and_close(Window* window) {
    memset(window->memory, 0, BYTES);
    MPI_Win_fence(0, window->win);
    for (int rank = 0; rank < world_size(); rank++) {
        add_to_cell(window, rank, 0, &values[0]);
    }
    MPI_Win_fence(0, window->win);
    CHECK_EQUAL(window->cells[0], world_size());
    window_close(window);
}

static void hints(void) {
    static const char* const given[][2] = {
        {"no_locks", "true"},          {"accumulate_ordering", "none"},
        {"accumulate_ops", "same_op"}, {"mpi_accumulate_granularity", "4096"},
        {"same_size", "true"},         {"same_disp_unit", "true"},
        {"blocking_fence", "true"},    {"methane_rma_atomicity", "cpu"},
    };
    ON_EACH_KIND(check_defaults, BYTES);
    for (int i = 0; i < LENGTH(given); i++) {
        Window window;
        CHECK_WORKS(try_with(&window, ALLOCATED, BYTES, given[i][0], given[i][1]));
        check_hint(&window, given[i][0], given[i][1]);
        add_by_fence_and_close(&window);
    }
}

typedef enum { PUTS, GETS, ATOMICS, SINGLE_COPIES, PACKETS, COUNTERS } Counter;

// Sums over all ranks.
static void read_counters(long* counts) {
    static const char* const names[COUNTERS] = {
        "methane_rma_native_puts", "methane_rma_native_gets", "methane_rma_native_atomics",
        "methane_rma_single_copies", "methane_rma_packets_received"};
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < COUNTERS; i++) {
        counts[i] = read_counter(names[i]);
    }
    MPI_Allreduce(MPI_IN_PLACE, counts, COUNTERS, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
}

// Every rank puts, gets and adds once at every rank. `grown` is what that adds to the counters.
static void count_traffic(const Window* window, long* grown) {
    long before[COUNTERS];
    const long value = 1 + world_rank();
    CHECK(world_size() < CELLS);
    memset(window->memory, 0, BYTES);
    read_counters(before);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window->win);
    for (int rank = 0; rank < world_size(); rank++) {
        long got = -1;
        put_cell(window, rank, value, &value);
        MPI_Win_flush(rank, window->win);
        get_cell(window, rank, value, &got);
        add_to_cell(window, rank, 0, &values[0]);
        MPI_Win_flush(rank, window->win);
        CHECK_EQUAL(got, value);
    }
    MPI_Win_unlock_all(window->win);
    read_counters(grown);
    CHECK_EQUAL(window->cells[0], world_size());
    for (int i = 0; i < COUNTERS; i++) {
        grown[i] -= before[i];
    }
}

static void check_path(Kind kind, const char* path) {
    const bool mappable = kind <= ON_ALLOC_MEM;
    const int direct = mappable && !same(path, "messages") ? node_size() : 1;
    const int remote = world_size() - node_size();
    const bool by_default = same(path, "auto") && has_hardware_rma() && kind != DYNAMIC;
    const int native = same(path, "native") || by_default ? remote : 0;
    Window window;
    const int outcome = try_with(&window, kind, BYTES, "methane_rma_path", path);
    if (same(path, "direct") && direct < world_size()) {
        CHECK_EQUAL(outcome, MPI_ERR_UNSUPPORTED_OPERATION);
        return;
    }
    CHECK_EQUAL(outcome, MPI_SUCCESS);
    char expected[64];
    (void)snprintf(expected, sizeof expected, "direct=%d,shm=%d,network=%d,native=%d", direct,
                   node_size() - direct, remote - native, native);
    check_hint(&window, "methane_rma_path", path);
    check_hint(&window, "methane_rma_paths", expected);
    long grown[COUNTERS];
    count_traffic(&window, grown);
    // The nodes are of one size.
    CHECK_EQUAL(grown[PUTS], native * world_size());
    CHECK_EQUAL(grown[GETS], native * world_size());
    CHECK_EQUAL(grown[SINGLE_COPIES], 0);
    if (network_domain()) {
        CHECK(grown[ATOMICS] >= world_size() * world_size());
    } else {
        CHECK_EQUAL(grown[ATOMICS], 0);
        CHECK_EQUAL(grown[PACKETS] > 0, direct < world_size());
    }
    window_close(&window);
}

static void paths(void) {
    for (Kind kind = 0; kind < KINDS; kind++) {
        if (!kind_exists(kind)) {
            continue;
        }
        check_path(kind, "auto");
        check_path(kind, "direct");
        check_path(kind, "messages");
        if (!one_node() && kind != DYNAMIC) {
            check_path(kind, "native");
        }
    }
}

// No netmod has an atomic that adds doubles.
static void count_additions(bool promised) {
    Window window;
    const double one = 1;
    long before[COUNTERS];
    long after[COUNTERS];
    CHECK_WORKS(try_with(&window, ALLOCATED, BYTES, "accumulate_ops",
                         promised || world_rank() != 0 ? "same_op" : "same_op_no_op"));
    memset(window.memory, 0, BYTES);
    read_counters(before);
    MPI_Win_fence(0, window.win);
    for (int i = 0; i < 10 * world_size(); i++) {
        MPI_Accumulate(&one, 1, MPI_DOUBLE, CELL_AT(&window, i % world_size(), 0), 1, MPI_DOUBLE,
                       MPI_SUM, window.win);
    }
    double untouched = 1;
    MPI_Get_accumulate(&one, 0, MPI_DOUBLE, &untouched, 1, MPI_DOUBLE, CELL_AT(&window, 0, 1), 1,
                       MPI_DOUBLE, MPI_SUM, window.win);
    MPI_Win_fence(0, window.win);
    read_counters(after);
    CHECK_EQUAL((long)untouched, 0);
    CHECK_EQUAL((long)*(double*)window.memory, 10L * world_size());
    CHECK_EQUAL(after[ATOMICS] > before[ATOMICS], network_domain() && !promised);
    window_close(&window);
}

static void same_op(void) {
    count_additions(true);
    count_additions(false);
}

static void refused_windows(void) {
    static const char* const keys[] = {"methane_rma_path", "methane_rma_atomicity"};
    static const char* const valid[][2] = {{"auto", "messages"}, {"cpu", "network"}};
    const bool last = world_rank() == world_size() - 1;
    Window window;
    for (int i = 0; i < LENGTH(keys); i++) {
        CHECK_EQUAL(try_with(&window, ALLOCATED, BYTES, keys[i], "banana"), MPI_ERR_INFO_VALUE);
        CHECK_EQUAL(try_with(&window, DYNAMIC, BYTES, keys[i], last ? "banana" : valid[i][0]),
                    MPI_ERR_INFO_VALUE);
        CHECK_EQUAL(try_with(&window, ON_MALLOC, BYTES, keys[i], valid[i][last]),
                    MPI_ERR_INFO_VALUE);
    }
    CHECK_EQUAL(try_with(&window, ALLOCATED, last ? 1L << 60 : BYTES, "no_locks", "false"),
                MPI_ERR_NO_MEM);
    CHECK_EQUAL(try_with(&window, SHARED, one_node() ? 1L << 58 : BYTES, "no_locks", "false"),
                one_node() ? MPI_ERR_NO_MEM : MPI_ERR_RMA_SHARED);
    window = window_open(ALLOCATED, BYTES);
    add_by_fence_and_close(&window);
}

static int put(const Window* window, int rank, long offset) {
    return MPI_Put(values, 1, MPI_LONG, BYTE_AT(window, rank, offset), 1, MPI_LONG, window->win);
}

static void check_untouched(const Window* window) {
    window_settle(window);
    for (int i = 0; i < CELLS; i++) {
        CHECK_EQUAL(window->cells[i], 0);
    }
}

#define CHECK_OUT_OF_TURN(call) CHECK_FAILS(call, MPI_ERR_RMA_SYNC)

static void misuse_epochs(const Window* window) {
    MPI_Win win = window->win;
    const int peer = right_rank();
    int flag = 0;
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    CHECK_OUT_OF_TURN(put(window, peer, 0));
    CHECK_OUT_OF_TURN(MPI_Win_unlock(peer, win));
    CHECK_OUT_OF_TURN(MPI_Win_unlock_all(win));
    CHECK_OUT_OF_TURN(MPI_Win_flush(peer, win));
    CHECK_OUT_OF_TURN(MPI_Win_flush_local_all(win));
    CHECK_OUT_OF_TURN(MPI_Win_complete(win));
    CHECK_OUT_OF_TURN(MPI_Win_wait(win));
    CHECK_OUT_OF_TURN(MPI_Win_test(win, &flag));

    CHECK_WORKS(MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, win));
    CHECK_OUT_OF_TURN(put(window, world_rank(), 0));
    CHECK_OUT_OF_TURN(MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, win));
    CHECK_OUT_OF_TURN(MPI_Win_lock_all(0, win));
    CHECK_OUT_OF_TURN(MPI_Win_unlock(world_rank(), win));
    CHECK_OUT_OF_TURN(MPI_Win_unlock_all(win));
    CHECK_OUT_OF_TURN(MPI_Win_start(MPI_GROUP_EMPTY, 0, win));
    CHECK_OUT_OF_TURN(MPI_Win_fence(0, win));
    CHECK_OUT_OF_TURN(MPI_Win_free(&win));
    CHECK_WORKS(MPI_Win_unlock(peer, win));

    CHECK_WORKS(MPI_Win_lock_all(0, win));
    CHECK_OUT_OF_TURN(MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, win));
    CHECK_OUT_OF_TURN(MPI_Win_unlock(peer, win));
    CHECK_WORKS(MPI_Win_unlock_all(win));

    CHECK_WORKS(MPI_Win_post(MPI_GROUP_EMPTY, 0, win));
    CHECK_WORKS(MPI_Win_start(MPI_GROUP_EMPTY, 0, win));
    CHECK_OUT_OF_TURN(put(window, peer, 0));
    CHECK_OUT_OF_TURN(MPI_Win_post(MPI_GROUP_EMPTY, 0, win));
    CHECK_OUT_OF_TURN(MPI_Win_start(MPI_GROUP_EMPTY, 0, win));
    CHECK_OUT_OF_TURN(MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, win));
    CHECK_WORKS(MPI_Win_complete(win));
    CHECK_WORKS(MPI_Win_wait(win));

    CHECK_WORKS(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
    CHECK_OUT_OF_TURN(put(window, peer, 0));
    check_untouched(window);
}

enum { OVERRUNS = 7 };

// Most of these begin inside the window. `spread` is a long at each end of it, and one beyond.
static int overrun(const Window* window, int rank, int which, MPI_Datatype spread, long* results) {
    const MPI_Win win = window->win;
    switch (which) {
        case 0:
            return put(window, rank, BYTES - 1);
        case 1:
            return put(window, rank, 1L << 40);
        case 2:
            return MPI_Put(values, 3, MPI_LONG, CELL_AT(window, rank, 0), 1, spread, win);
        case 3:
            return MPI_Get(results, CELLS, MPI_LONG, CELL_AT(window, rank, 1), CELLS, MPI_LONG,
                           win);
        case 4:
            return MPI_Accumulate(values, 3, MPI_LONG, CELL_AT(window, rank, 0), 1, spread, MPI_SUM,
                                  win);
        case 5:
            return MPI_Fetch_and_op(values, results, MPI_LONG, CELL_AT(window, rank, CELLS),
                                    MPI_SUM, win);
        default:
            return MPI_Compare_and_swap(&values[0], &values[1], results, MPI_LONG,
                                        CELL_AT(window, rank, CELLS), win);
    }
}

// Only the target of a dynamic window knows what is attached, so its error may come late.
static void overrun_window(const Window* window) {
    MPI_Datatype spread = MPI_DATATYPE_NULL;
    MPI_Type_create_indexed_block(3, 1, (int[]){0, CELLS - 1, CELLS}, MPI_LONG, &spread);
    MPI_Type_commit(&spread);
    MPI_Win_set_errhandler(window->win, MPI_ERRORS_RETURN);
    for (int i = 0; i < OVERRUNS * world_size(); i++) {
        const int rank = i / OVERRUNS;
        long results[CELLS];
        describe("%s, overrun %d at rank %d", kind_name(window->kind), i % OVERRUNS, rank);
        CHECK_WORKS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window->win));
        const int error = overrun(window, rank, i % OVERRUNS, spread, results);
        const int late_error = MPI_Win_unlock(rank, window->win);
        const bool late = window->kind == DYNAMIC && error == MPI_SUCCESS;
        CHECK_FAILS(late ? late_error : error, MPI_ERR_RMA_RANGE);
        CHECK(late || late_error == MPI_SUCCESS);
    }
    MPI_Type_free(&spread);
    check_untouched(window);
}

static void misuse_operations(const Window* window) {
    static const struct {
        MPI_Op op;
        MPI_Datatype type;
    } pairs[] = {{MPI_BAND, MPI_DOUBLE},
                 {MPI_MAXLOC, MPI_LONG},
                 {MPI_SUM, MPI_2INT},
                 {MPI_MAX, MPI_C_FLOAT_COMPLEX}};
    MPI_Win_set_errhandler(window->win, MPI_ERRORS_RETURN);
    CHECK_WORKS(MPI_Win_lock_all(0, window->win));
    for (int i = 0; i < LENGTH(pairs); i++) {
        long result = 0;
        CHECK_FAILS(MPI_Accumulate(values, 1, pairs[i].type, CELL_AT(window, right_rank(), 0), 1,
                                   pairs[i].type, pairs[i].op, window->win),
                    MPI_ERR_OP);
        CHECK_FAILS(MPI_Fetch_and_op(values, &result, pairs[i].type,
                                     CELL_AT(window, right_rank(), 0), pairs[i].op, window->win),
                    MPI_ERR_OP);
    }
    CHECK_WORKS(MPI_Win_unlock_all(window->win));
    if (window->kind == DYNAMIC) {
        CHECK_FAILS(MPI_Win_attach(window->win, window->memory, BYTES), MPI_ERR_RMA_ATTACH);
        CHECK_FAILS(MPI_Win_attach(window->win, &window->cells[1], 1), MPI_ERR_RMA_ATTACH);
    }
    check_untouched(window);
}

static void epochs(void) { ON_EACH_KIND(misuse_epochs, BYTES); }
static void ranges(void) { ON_EACH_KIND(overrun_window, BYTES); }
static void operations(void) { ON_EACH_KIND(misuse_operations, BYTES); }

int main(int argc, char** argv) {
    static const Scenario scenarios[] = {
        {"hints", hints},     {"paths", paths},   {"refused-windows", refused_windows},
        {"epochs", epochs},   {"ranges", ranges}, {"operations", operations},
        {"same-op", same_op},
    };
    return RUN_SCENARIOS(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
