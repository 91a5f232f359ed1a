#include "window.h"

#include <stdlib.h>
#include <string.h>

static int create(Window* window, MPI_Comm comm, long size, MPI_Info info) {
    switch (window->kind) {
        case ALLOCATED:
            return MPI_Win_allocate(size, 1, info, comm, &window->memory, &window->win);
        case SHARED:
            return MPI_Win_allocate_shared(size, 1, info, comm, &window->memory, &window->win);
        case DYNAMIC:
            return MPI_Win_create_dynamic(info, comm, &window->win);
        default:
            return MPI_Win_create(window->memory, size, 1, info, comm, &window->win);
    }
}

static void free_memory(Window* window) {
    if (window->kind == ON_ALLOC_MEM) {
        CHECK_EQUAL(MPI_Free_mem(window->memory), MPI_SUCCESS);
    } else if (window->kind == ON_MALLOC || window->kind == DYNAMIC) {
        free(window->memory);
    }
    window->memory = NULL;
}

int window_try(Window* window, MPI_Comm comm, Kind kind, long size, MPI_Info info) {
    *window = (Window){.win = MPI_WIN_NULL, .kind = kind};
    if (kind == ON_ALLOC_MEM) {
        CHECK_EQUAL(MPI_Alloc_mem(size, info, &window->memory), MPI_SUCCESS);
    } else if (kind == ON_MALLOC || kind == DYNAMIC) {
        window->memory = allocate(size + 1, 1);
    }
    const int error = create(window, comm, size, info);
    if (error != MPI_SUCCESS) {
        free_memory(window);
        return error;
    }
    int ranks = 0;
    MPI_Comm_size(comm, &ranks);
    window->cells = window->memory;
    window->starts = allocate(ranks, sizeof(MPI_Aint));
    if (kind == DYNAMIC) {
        MPI_Aint address = 0;
        MPI_Win_attach(window->win, window->memory, size);
        MPI_Get_address(window->memory, &address);
        MPI_Allgather(&address, 1, MPI_AINT, window->starts, 1, MPI_AINT, comm);
    }
    return MPI_SUCCESS;
}

Window window_open(Kind kind, long size) {
    Window window;
    CHECK_EQUAL(window_try(&window, MPI_COMM_WORLD, kind, size, MPI_INFO_NULL), MPI_SUCCESS);
    if (window.memory) {
        memset(window.memory, 0, size);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return window;
}

void window_close(Window* window) {
    CHECK_EQUAL(MPI_Win_free(&window->win), MPI_SUCCESS);
    CHECK(window->win == MPI_WIN_NULL);
    free_memory(window);
    free(window->starts);
}

bool kind_exists(Kind kind) { return kind != SHARED || node_size() == world_size(); }

const char* kind_name(Kind kind) {
    static const char* const names[KINDS] = {"allocated", "shared", "on MPI_Alloc_mem", "on malloc",
                                             "dynamic"};
    return names[kind];
}

static void on_kind(Kind kind, const char* name, void (*test)(const Window*), long size) {
    describe("%s, %s", name, kind_name(kind));
    Window window = window_open(kind, size);
    test(&window);
    window_close(&window);
}

void on_each_kind(const char* name, void (*test)(const Window*), long size) {
    for (Kind kind = 0; kind < KINDS; kind++) {
        if (kind_exists(kind)) {
            on_kind(kind, name, test, size);
        }
    }
}

void on_two_kinds(const char* name, void (*test)(const Window*), long size) {
    on_kind(ALLOCATED, name, test, size);
    on_kind(ON_MALLOC, name, test, size);
}

// In the unified memory model, loads and stores need no more than an order.
void window_settle(const Window* window) {
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock(MPI_LOCK_SHARED, world_rank(), 0, window->win);
    MPI_Win_sync(window->win);
    MPI_Win_unlock(world_rank(), window->win);
    MPI_Barrier(MPI_COMM_WORLD);
}

void put_cell(const Window* window, int rank, long index, const long* value) {
    CHECK_EQUAL(MPI_Put(value, 1, MPI_LONG, CELL_AT(window, rank, index), 1, MPI_LONG, window->win),
                MPI_SUCCESS);
}

void get_cell(const Window* window, int rank, long index, long* value) {
    CHECK_EQUAL(MPI_Get(value, 1, MPI_LONG, CELL_AT(window, rank, index), 1, MPI_LONG, window->win),
                MPI_SUCCESS);
}

void add_to_cell(const Window* window, int rank, long index, const long* value) {
    CHECK_EQUAL(MPI_Accumulate(value, 1, MPI_LONG, CELL_AT(window, rank, index), 1, MPI_LONG,
                               MPI_SUM, window->win),
                MPI_SUCCESS);
}

long read_cell(const Window* window, int rank, long index) {
    long value = -1;
    MPI_Fetch_and_op(NULL, &value, MPI_LONG, CELL_AT(window, rank, index), MPI_NO_OP, window->win);
    CHECK_EQUAL(MPI_Win_flush(rank, window->win), MPI_SUCCESS);
    return value;
}

void put_and_get_back(int origin, long size) {
    const bool is_origin = world_rank() == origin;
    const int target = 1 - origin;
    Buffer buffer =
        is_origin ? buffer_filled(size, CONTIGUOUS, size) : buffer_empty(size, CONTIGUOUS);
    MPI_Win win = MPI_WIN_NULL;
    MPI_Win_create(buffer.data, is_origin ? 0 : size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    if (is_origin) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win);
        MPI_Put_c(CONTENTS(buffer), target, 0, size, MPI_BYTE, win);
        MPI_Win_flush(target, win);
        memset(buffer.data, 0, size);
        MPI_Get_c(CONTENTS(buffer), target, 0, size, MPI_BYTE, win);
        MPI_Win_unlock(target, win);
    }
    MPI_Win_free(&win);
    buffer_check(&buffer, size, size);
    buffer_free(&buffer);
}

int left_rank(void) { return (world_rank() + world_size() - 1) % world_size(); }

int right_rank(void) { return (world_rank() + 1) % world_size(); }

int node_size(void) {
    static int size;
    if (size == 0) {
        MPI_Comm node = MPI_COMM_NULL;
        MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
        MPI_Comm_size(node, &size);
        MPI_Comm_free(&node);
    }
    return size;
}

MPI_Group group_of(int count, const int* ranks) {
    MPI_Group world = MPI_GROUP_NULL;
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, count, ranks, &group);
    MPI_Group_free(&world);
    return group;
}

MPI_Info info_with(const char* key, const char* value) {
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

int agreed_class(int error) {
    int first_class = error_class(error);
    MPI_Bcast(&first_class, 1, MPI_INT, 0, MPI_COMM_WORLD);
    CHECK_EQUAL(error_class(error), first_class);
    return first_class;
}
