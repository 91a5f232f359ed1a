/* Solves the heat equation on a square plate whose edges are held at zero, and checks the answer.
 *
 * The ranks form a 2-D grid. Each owns a block of the plate, with a halo of one cell that it
 * refreshes from its neighbours before every step. The plate starts as a product of two sine
 * waves, which each step only scales by a known factor, so the exact answer is known.
 *
 *     mpicc -O2 heat.c -o heat -lm && mpiexec -n 4 ./heat
 */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { PLATE_SIZE = 256, STEPS = 1000 };
enum { DOWN, ACROSS, AXES };

static const double DIFFUSION = 0.2; /* per step; the scheme is stable up to 0.25 */
static const double TOLERANCE = 1e-10;
static const int HALF_WAVES[AXES] = {2, 3};

/* One rank's cells are 1..size on each axis; 0 and size + 1 are the halo. */
typedef struct {
    MPI_Comm grid;
    int size[AXES];
    int offset[AXES];        /* the cells of the plate that come before this block */
    int stride[AXES];        /* from a cell to the next one, in memory */
    MPI_Datatype edge[AXES]; /* the cells sent to a neighbour on this axis */
} Block;

static Block make_block(void) {
    Block block;
    int ranks, shape[AXES] = {0, 0}, periodic[AXES] = {0, 0}, place[AXES];
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, AXES, shape);
    MPI_Cart_create(MPI_COMM_WORLD, AXES, shape, periodic, 0, &block.grid);
    MPI_Cart_get(block.grid, AXES, shape, periodic, place);

    for (int axis = 0; axis < AXES; axis++) {
        block.offset[axis] = PLATE_SIZE * place[axis] / shape[axis];
        block.size[axis] = PLATE_SIZE * (place[axis] + 1) / shape[axis] - block.offset[axis];
    }
    block.stride[DOWN] = block.size[ACROSS] + 2;
    block.stride[ACROSS] = 1;
    for (int axis = 0; axis < AXES; axis++) {
        int other = 1 - axis;
        MPI_Type_vector(block.size[other], 1, block.stride[other], MPI_DOUBLE, &block.edge[axis]);
        MPI_Type_commit(&block.edge[axis]);
    }
    return block;
}

static void free_block(Block* block) {
    MPI_Type_free(&block->edge[DOWN]);
    MPI_Type_free(&block->edge[ACROSS]);
    MPI_Comm_free(&block->grid);
}

static double* allocate_cells(const Block* block) {
    double* cells = calloc((size_t)(block->size[DOWN] + 2) * block->stride[DOWN], sizeof(double));
    if (cells == NULL) {
        perror("heat");
        exit(EXIT_FAILURE);
    }
    return cells;
}

/* At the plate's edge the neighbour is MPI_PROC_NULL, and the halo stays zero. */
static void exchange_halo(const Block* block, double* cells) {
    for (int axis = 0; axis < AXES; axis++) {
        int before, after, stride = block->stride[axis];
        MPI_Cart_shift(block->grid, axis, 1, &before, &after);
        MPI_Datatype edge = block->edge[axis];
        double* first = cells + block->stride[DOWN] + 1;
        double* last = first + (block->size[axis] - 1) * stride;
        MPI_Sendrecv(first, 1, edge, before, 0, last + stride, 1, edge, after, 0, block->grid,
                     MPI_STATUS_IGNORE);
        MPI_Sendrecv(last, 1, edge, after, 0, first - stride, 1, edge, before, 0, block->grid,
                     MPI_STATUS_IGNORE);
    }
}

static void diffuse(const Block* block, const double* now, double* next) {
    int width = block->stride[DOWN];
    for (int row = 1; row <= block->size[DOWN]; row++) {
        for (int i = row * width + 1; i <= row * width + block->size[ACROSS]; i++) {
            double around = now[i - width] + now[i + width] + now[i - 1] + now[i + 1];
            next[i] = now[i] + DIFFUSION * (around - 4 * now[i]);
        }
    }
}

static double exact(const Block* block, int row, int column, int steps) {
    int cell[AXES] = {row, column};
    double start = 1, factor = 1;
    for (int axis = 0; axis < AXES; axis++) {
        double angle = M_PI * HALF_WAVES[axis] / (PLATE_SIZE + 1);
        start *= sin(angle * (block->offset[axis] + cell[axis]));
        factor -= 2 * DIFFUSION * (1 - cos(angle));
    }
    return start * pow(factor, steps);
}

/* Returns the root mean square of the error over the whole plate. */
static double solve(const Block* block) {
    double* cells[2] = {allocate_cells(block), allocate_cells(block)};
    int width = block->stride[DOWN];
    for (int row = 1; row <= block->size[DOWN]; row++) {
        for (int column = 1; column <= block->size[ACROSS]; column++) {
            cells[0][row * width + column] = exact(block, row, column, 0);
        }
    }

    for (int step = 0; step < STEPS; step++) {
        exchange_halo(block, cells[step % 2]);
        diffuse(block, cells[step % 2], cells[(step + 1) % 2]);
    }

    double squares = 0;
    for (int row = 1; row <= block->size[DOWN]; row++) {
        for (int column = 1; column <= block->size[ACROSS]; column++) {
            double error =
                cells[STEPS % 2][row * width + column] - exact(block, row, column, STEPS);
            squares += error * error;
        }
    }
    free(cells[0]);
    free(cells[1]);
    MPI_Allreduce(MPI_IN_PLACE, &squares, 1, MPI_DOUBLE, MPI_SUM, block->grid);
    return sqrt(squares) / PLATE_SIZE;
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    Block block = make_block();
    double error = solve(&block);
    int correct = error < TOLERANCE;
    if (rank == 0) {
        printf("heat: %d x %d cells, %d steps, %d ranks\n", PLATE_SIZE, PLATE_SIZE, STEPS, ranks);
        printf("error against the exact solution: %.1e (%s)\n", error,
               correct ? "correct" : "WRONG");
    }

    free_block(&block);
    MPI_Finalize();
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
