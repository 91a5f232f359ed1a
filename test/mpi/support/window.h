// Windows of every kind behind one interface, so that a test can run on each.
#ifndef METHANE_TEST_MPI_SUPPORT_WINDOW_H_
#define METHANE_TEST_MPI_SUPPORT_WINDOW_H_

#include "buffer.h"

typedef enum { ALLOCATED, SHARED, ON_ALLOC_MEM, ON_MALLOC, DYNAMIC, KINDS } Kind;

// The displacement unit is one byte.
typedef struct {
    MPI_Win win;
    Kind kind;
    void* memory;
    long* cells;       // The same memory.
    MPI_Aint* starts;  // Each rank's first displacement, which is zero unless DYNAMIC.
} Window;

// The two arguments that name a byte, or a long, of a rank's memory.
#define BYTE_AT(window, rank, offset) (rank), (window)->starts[rank] + (offset)
#define CELL_AT(window, rank, index) BYTE_AT(window, rank, (index) * (MPI_Aint)sizeof(long))

// Collective. Returns MPI's error code, and leaves the memory as MPI gave it.
int window_try(Window* window, MPI_Comm comm, Kind kind, long size, MPI_Info info);
// On MPI_COMM_WORLD. Every rank's memory is zero when this returns.
Window window_open(Kind kind, long size);
void window_close(Window* window);

// False for SHARED across nodes.
bool kind_exists(Kind kind);
const char* kind_name(Kind kind);
// Runs a test on a fresh window of each kind that exists.
#define ON_EACH_KIND(test, size) on_each_kind(#test, (test), (size))
void on_each_kind(const char* name, void (*test)(const Window*), long size);
// The same on two kinds only: one that a node's other ranks can map, and one that they cannot.
#define ON_TWO_KINDS(test, size) on_two_kinds(#test, (test), (size))
void on_two_kinds(const char* name, void (*test)(const Window*), long size);

// Collective, outside any epoch. Parts the stores and epochs before it from those after it.
void window_settle(const Window* window);

// Operations on one long, inside an epoch. `read_cell` is atomic, and flushes.
void put_cell(const Window* window, int rank, long index, const long* value);
void get_cell(const Window* window, int rank, long index, long* value);
void add_to_cell(const Window* window, int rank, long index, const long* value);
long read_cell(const Window* window, int rank, long index);

// On ranks 0 and 1 of two: `origin` puts `size` bytes in the other's private memory and gets them
// back. Both check every byte.
void put_and_get_back(int origin, long size);

// This rank's neighbours in a ring of MPI_COMM_WORLD.
int left_rank(void);
int right_rank(void);
// How many ranks of MPI_COMM_WORLD share this node. The first call is collective.
int node_size(void);
// The group of some ranks of MPI_COMM_WORLD, for MPI_Group_free.
MPI_Group group_of(int count, const int* ranks);
// For MPI_Info_free.
MPI_Info info_with(const char* key, const char* value);
// Collective. Checks that all ranks got an error code of one class, and returns that class.
int agreed_class(int error);

#endif  // METHANE_TEST_MPI_SUPPORT_WINDOW_H_
