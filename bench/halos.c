// Exchanges through derived datatypes, with fresh data: the faces of a grid, and particles.
#include <stddef.h>
#include <stdlib.h>

#include "bench.h"

enum { MAX_DIMENSIONS = 3, MAX_FACES = 2 * MAX_DIMENSIONS };

// A cube of cells inside a layer of ghost cells. Face 2 d is the low one in dimension d. The ranks
// make a ring in each dimension, so that every face goes to another rank.
typedef struct {
    int dimensions;
    int side;  // Without the ghosts.
    double* cells;
    int neighbors[2];
    int rank;
    long step;
    bool keeps_types;
    MPI_Datatype types[MAX_FACES][2];  // The ghosts, and the cells next to them.
} Grid;

static int layer_of(const Grid* grid, int face, bool ghost) {
    return face % 2 == 0 ? !ghost : grid->side + ghost;
}

static void make_types(Grid* grid) {
    for (int face = 0; face < 2 * grid->dimensions; face++) {
        for (int inside = 0; inside < 2; inside++) {
            int sizes[MAX_DIMENSIONS];
            int subsizes[MAX_DIMENSIONS];
            int starts[MAX_DIMENSIONS];
            for (int dimension = 0; dimension < grid->dimensions; dimension++) {
                const bool across = dimension == face / 2;
                sizes[dimension] = grid->side + 2;
                subsizes[dimension] = across ? 1 : grid->side;
                starts[dimension] = across ? layer_of(grid, face, !inside) : 1;
            }
            MPI_Type_create_subarray(grid->dimensions, sizes, subsizes, starts, MPI_ORDER_C,
                                     MPI_DOUBLE, &grid->types[face][inside]);
            MPI_Type_commit(&grid->types[face][inside]);
        }
    }
}

static void free_types(Grid* grid) {
    for (int face = 0; face < 2 * grid->dimensions; face++) {
        MPI_Type_free(&grid->types[face][0]);
        MPI_Type_free(&grid->types[face][1]);
    }
}

// Writes the cells of a face, or checks its ghosts. Faces share edges, so a cell's value depends
// only on the rank and the step.
static void pass_over_face(const Grid* grid, int face, bool ghost) {
    const long width = grid->side + 2;
    const long steps[MAX_DIMENSIONS] = {grid->dimensions == 3 ? width * width : width,
                                        grid->dimensions == 3 ? width : 1, 1};
    const int across = face / 2;
    const int last = grid->dimensions == 3 ? 2 : 1;
    const int inner = across == last ? last - 1 : last;
    const long outer_step = grid->dimensions == 3 ? steps[3 - across - inner] : 0;
    const double value = (double)(grid->step + (ghost ? grid->neighbors[face % 2] : grid->rank));
    bool right = true;
    for (long row = 1; row <= (grid->dimensions == 3 ? grid->side : 1); row++) {
        double* cells =
            grid->cells + layer_of(grid, face, ghost) * steps[across] + row * outer_step;
        for (long column = 1; column <= grid->side; column++) {
            if (ghost) {
                right &= cells[column * steps[inner]] == value;
            } else {
                cells[column * steps[inner]] = value;
            }
        }
    }
    require(right, "wrong data in a halo");
}

static void exchange_faces(void* state, long count) {
    Grid* grid = state;
    const int faces = 2 * grid->dimensions;
    MPI_Request requests[2 * MAX_FACES];
    MPI_Status statuses[2 * MAX_FACES];
    for (; count > 0; count--) {
        grid->step++;
        if (!grid->keeps_types) {
            make_types(grid);
        }
        for (int face = 0; face < faces; face++) {
            MPI_Irecv(grid->cells, 1, grid->types[face][0], grid->neighbors[face % 2], face ^ 1,
                      MPI_COMM_WORLD, &requests[face]);
            pass_over_face(grid, face, false);
        }
        for (int face = 0; face < faces; face++) {
            MPI_Isend(grid->cells, 1, grid->types[face][1], grid->neighbors[face % 2], face,
                      MPI_COMM_WORLD, &requests[faces + face]);
        }
        MPI_Waitall(2 * faces, requests, statuses);
        for (int face = 0; face < faces; face++) {
            pass_over_face(grid, face, true);
        }
        if (!grid->keeps_types) {
            free_types(grid);
        }
    }
}

static double time_halos(const Trial* trial, int dimensions, bool keeps_types) {
    const size_t width = trial->size + 2;
    Grid grid = {.dimensions = dimensions,
                 .side = trial->size,
                 .cells = allocate(width * width * (dimensions == 3 ? width : 1) * sizeof(double)),
                 .neighbors = {(trial->rank + trial->ranks - 1) % trial->ranks,
                               (trial->rank + 1) % trial->ranks},
                 .rank = trial->rank,
                 .keeps_types = keeps_types};
    if (keeps_types) {
        make_types(&grid);
    }
    const double time = time_steps(trial, exchange_faces, &grid);
    if (keeps_types) {
        free_types(&grid);
    }
    free(grid.cells);
    return time;
}

double halo_2d(const Trial* trial) { return time_halos(trial, 2, true); }
double halo_3d(const Trial* trial) { return time_halos(trial, 3, true); }
double halo_with_new_types(const Trial* trial) { return time_halos(trial, 3, false); }

typedef struct {
    double position[3];
    double force[3];  // Is not sent.
    int species;
    float weight;  // Nor is this.
    long id;
} Particle;

typedef struct {
    const Trial* trial;
    MPI_Datatype type;
    Particle* leaving;
    Particle* arriving;
    long step;
} Swarm;

static void pass_particles_on(void* state, long count) {
    Swarm* swarm = state;
    const Trial* trial = swarm->trial;
    const int previous = (trial->rank + trial->ranks - 1) % trial->ranks;
    for (; count > 0; count--, swarm->step++) {
        for (int i = 0; i < trial->size; i++) {
            swarm->leaving[i] = (Particle){
                .position = {i, 1, (double)swarm->step}, .species = trial->rank, .id = -i};
        }
        MPI_Sendrecv(swarm->leaving, trial->size, swarm->type, (trial->rank + 1) % trial->ranks, 0,
                     swarm->arriving, trial->size, swarm->type, previous, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        for (int i = 0; i < trial->size; i++) {
            const Particle* one = &swarm->arriving[i];
            require(one->position[0] == i && one->position[2] == (double)swarm->step &&
                        one->species == previous && one->id == -i,
                    "wrong particle received");
        }
    }
}

double particles(const Trial* trial) {
    Swarm swarm = {trial, MPI_DATATYPE_NULL, allocate(trial->size * sizeof(Particle)),
                   allocate(trial->size * sizeof(Particle)), 0};
    const MPI_Aint offsets[] = {offsetof(Particle, position), offsetof(Particle, species),
                                offsetof(Particle, id)};
    MPI_Type_create_struct(3, (int[]){3, 1, 1}, offsets,
                           (MPI_Datatype[]){MPI_DOUBLE, MPI_INT, MPI_LONG}, &swarm.type);
    MPI_Type_commit(&swarm.type);
    const double time = time_steps(trial, pass_particles_on, &swarm);
    MPI_Type_free(&swarm.type);
    free(swarm.leaving);
    free(swarm.arriving);
    return time;
}
