/* Solves a linear system by conjugate gradients while ranks die, and checks the answer.
 *
 * The ranks share the work of each product of the matrix and a vector, and all hold the vectors.
 * After every few iterations they agree on whether those went well. If not, they go back to the
 * last state that they had agreed on, and carry on without the dead. Two ranks kill themselves on
 * the way.
 *
 *     mpicc -O2 resilient_solver.c -o solver -lm && mpiexec -disable-auto-cleanup -n 5 ./solver
 */
#include <math.h>
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>

enum { UNKNOWNS = 2000, ITERATIONS = 200, ITERATIONS_PER_CHECKPOINT = 10 };

static const double DIAGONAL = 2.02; /* the matrix has -1 on both sides of it */
static const double TOLERANCE = 1e-9;

typedef struct {
    int iteration;
    double solution[UNKNOWNS];
    double residual[UNKNOWNS];
    double direction[UNKNOWNS];
} State;

static double row_times(int row, const double vector[]) {
    return DIAGONAL * vector[row] - (row > 0 ? vector[row - 1] : 0) -
           (row + 1 < UNKNOWNS ? vector[row + 1] : 0);
}

static double dot(const double left[], const double right[]) {
    double sum = 0;
    for (int row = 0; row < UNKNOWNS; row++) {
        sum += left[row] * right[row];
    }
    return sum;
}

/* The rows are dealt to whoever is left. Returns false if a failure has got in the way. */
static bool iterate(State* state, MPI_Comm comm) {
    int rank, ranks;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    double product[UNKNOWNS] = {0};
    for (int row = rank; row < UNKNOWNS; row += ranks) {
        product[row] = row_times(row, state->direction);
    }
    if (MPI_Allreduce(MPI_IN_PLACE, product, UNKNOWNS, MPI_DOUBLE, MPI_SUM, comm) != MPI_SUCCESS) {
        return false;
    }
    const double before = dot(state->residual, state->residual);
    const double step = before / dot(state->direction, product);
    for (int row = 0; row < UNKNOWNS; row++) {
        state->solution[row] += step * state->direction[row];
        state->residual[row] -= step * product[row];
    }
    const double ratio = dot(state->residual, state->residual) / before;
    for (int row = 0; row < UNKNOWNS; row++) {
        state->direction[row] = state->residual[row] + ratio * state->direction[row];
    }
    state->iteration++;
    return true;
}

/* Gives the same answer on all survivors. If that is no, `comm` has only those afterwards. */
static bool all_went_well(int went_well, MPI_Comm* comm) {
    if (!went_well) {
        MPIX_Comm_revoke(*comm); /* Others may be waiting for this rank. */
    }
    if (MPIX_Comm_agree(*comm, &went_well) == MPI_SUCCESS && went_well) {
        return true;
    }
    MPI_Comm survivors;
    MPIX_Comm_shrink(*comm, &survivors);
    MPI_Comm_free(comm);
    *comm = survivors;
    return false;
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    int rank, started;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &started);
    const int fatal_iteration = started > 2 && rank < 2 ? 35 + 70 * rank : -1;

    static double exact[UNKNOWNS];
    static State checkpoint;
    for (int row = 0; row < UNKNOWNS; row++) {
        exact[row] = sin(0.01 * row * row);
    }
    for (int row = 0; row < UNKNOWNS; row++) {
        checkpoint.residual[row] = checkpoint.direction[row] = row_times(row, exact);
    }

    while (checkpoint.iteration < ITERATIONS) {
        State state = checkpoint;
        bool went_well = true;
        for (int turn = 0; turn < ITERATIONS_PER_CHECKPOINT && went_well; turn++) {
            if (state.iteration == fatal_iteration) {
                (void)raise(SIGKILL);
            }
            went_well = iterate(&state, comm);
        }
        if (all_went_well(went_well, &comm)) {
            checkpoint = state;
        }
    }

    double error = 0;
    for (int row = 0; row < UNKNOWNS; row++) {
        error = fmax(error, fabs(checkpoint.solution[row] - exact[row]));
    }
    int left;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &left);
    if (rank == 0) {
        printf("Solved on %d of %d ranks, with an error of %.1e (%s)\n", left, started, error,
               error < TOLERANCE ? "correct" : "WRONG");
    }
    MPI_Comm_free(&comm);
    MPI_Finalize();
    return error < TOLERANCE ? 0 : 1;
}
