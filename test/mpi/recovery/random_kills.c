// The seed, which is the argument, has 1 to 3 ranks killed at random moments, some of them while
// the others recover. The survivors must have been through the same decisions, and get the right
// sum.
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>

#include "../support/check.h"
#include "../support/process.h"

enum { TERMS = 840, LONG_COUNT = 40000, STEPS_AFTER_THE_LAST = 12 };

static uint64_t state;

static int draw(int limit) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (int)((state >> 33) % (uint64_t)limit);
}

static bool is_good(int error) {
    CHECK(error == MPI_SUCCESS || error_class(error) == MPIX_ERR_PROC_FAILED ||
          error_class(error) == MPIX_ERR_REVOKED);
    return error == MPI_SUCCESS;
}

// Whatever reports success must have the right data, whoever dies meanwhile.
static bool pass_round_a_ring(MPI_Comm comm, int rank, int size, int count, long step) {
    static long out[LONG_COUNT];
    static long in[LONG_COUNT];
    const int before = (rank + size - 1) % size;
    for (int index = 0; index < count; index++) {
        out[index] = step + rank + index;
    }
    MPI_Request requests[2];
    MPI_Irecv(in, count, MPI_LONG, before, 0, comm, &requests[0]);
    MPI_Isend(out, count, MPI_LONG, (rank + 1) % size, 0, comm, &requests[1]);
    if (MPI_Waitall(2, requests, MPI_STATUSES_IGNORE) != MPI_SUCCESS) {
        MPIX_Comm_revoke(comm);
        is_good(MPI_Wait(&requests[0], MPI_STATUS_IGNORE));
        is_good(MPI_Wait(&requests[1], MPI_STATUS_IGNORE));
        return false;
    }
    for (int index = 0; index < count; index++) {
        CHECK_EQUAL(in[index], step + before + index);
    }
    return true;
}

// The new communicator may exist on only some ranks, so they agree on that before they use it.
static bool split_and_meet(MPI_Comm comm, int rank, bool good) {
    MPI_Comm half = MPI_COMM_NULL;
    const bool made = good && is_good(MPI_Comm_split(comm, rank % 2, 0, &half));
    if (!made) {
        MPIX_Comm_revoke(comm);
    }
    int flag = made;
    good = is_good(MPIX_Comm_agree(comm, &flag)) && flag && is_good(MPI_Barrier(half));
    if (made) {
        MPI_Comm_free(&half);
    }
    return good;
}

// Adds up `step` times each number below TERMS.
static bool try_step(MPI_Comm comm, long step, long* sum) {
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    const int root = (int)(step % size);
    long factor = rank == root ? step : -1;
    bool good = pass_round_a_ring(comm, rank, size, step % 3 == 0 ? LONG_COUNT : 1, step) &&
                is_good(MPI_Bcast(&factor, 1, MPI_LONG, root, comm));
    *sum = 0;
    for (long term = rank; term < TERMS; term += size) {
        *sum += factor * term;
    }
    MPI_Request request = MPI_REQUEST_NULL;
    if (good && step % 2 == 0) {
        MPI_Iallreduce(MPI_IN_PLACE, sum, 1, MPI_LONG, MPI_SUM, comm, &request);
        good = is_good(MPI_Wait(&request, MPI_STATUS_IGNORE));
    } else if (good) {
        good = is_good(MPI_Allreduce(MPI_IN_PLACE, sum, 1, MPI_LONG, MPI_SUM, comm));
    }
    CHECK(!good || *sum == step * (TERMS * (TERMS - 1) / 2));
    return step % 4 == 1 ? split_and_meet(comm, rank, good) : good;
}

static bool has_any(MPI_Comm comm, unsigned world_ranks) {
    MPI_Group world = MPI_GROUP_NULL;
    MPI_Group members = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Comm_group(comm, &members);
    bool found = false;
    for (int rank = 0; rank < world_size(); rank++) {
        int member = MPI_UNDEFINED;
        MPI_Group_translate_ranks(world, 1, &rank, members, &member);
        found |= (world_ranks >> rank & 1) != 0 && member != MPI_UNDEFINED;
    }
    MPI_Group_free(&world);
    MPI_Group_free(&members);
    return found;
}

int main(int argc, char** argv) {
    CHECK_EQUAL(argc, 2);
    const long seed = strtol(argv[1], NULL, 10);
    start(seed % 4 == 3 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
    describe("seed %ld", seed);
    state = (uint64_t)seed;
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    int flag = 1;
    MPIX_Comm_agree(comm, &flag);

    const int victims = 1 + (int)(seed % 3);
    double into_recovery = 0;
    unsigned chosen = 0;
    while (__builtin_popcount(chosen) < victims) {
        const int victim = draw(1 + draw(world_size()) + __builtin_popcount(chosen)) % world_size();
        const bool timed = chosen == 0 || draw(3) == 0;
        const double delay = (1 + draw(1 << draw(timed ? 17 : 12))) * 1e-6;
        if ((chosen & 1U << victim) == 0 && victim == world_rank()) {
            timed ? signal_later(SIGKILL, delay) : (void)(into_recovery = delay);
        }
        chosen |= 1U << victim;
    }

    long step = 0;
    long total = 0;
    long history = 0;
    for (int size = world_size(), left = STEPS_AFTER_THE_LAST; left > 0;) {
        long sum = 0;
        flag = try_step(comm, step, &sum);
        if (!flag) {
            MPIX_Comm_revoke(comm);
        }
        if (!flag && into_recovery != 0) {
            signal_later(SIGKILL, into_recovery);
        }
        const bool whole = is_good(MPIX_Comm_agree(comm, &flag));
        history = (history * 31 + 4L * size + 2L * whole + flag) % 1000000007;
        if (whole && flag) {
            total += sum;
            step++;
            left -= has_any(comm, chosen) ? 0 : 1;
            continue;
        }
        if (into_recovery != 0) {
            signal_later(SIGKILL, into_recovery);
        }
        MPI_Comm shrunken = MPI_COMM_NULL;
        CHECK_EQUAL(MPIX_Comm_shrink(comm, &shrunken), MPI_SUCCESS);
        MPI_Comm_free(&comm);
        comm = shrunken;
        MPI_Comm_size(comm, &size);
    }
    CHECK_EQUAL(total, step * (step - 1) / 2 * (TERMS * (TERMS - 1) / 2));
    long extremes[2] = {history, -history};
    CHECK_EQUAL(MPI_Allreduce(MPI_IN_PLACE, extremes, 2, MPI_LONG, MPI_MAX, comm), MPI_SUCCESS);
    CHECK_EQUAL(extremes[0], -extremes[1]);
    CHECK_EQUAL(MPI_Finalize(), MPI_SUCCESS);
    say("survived");
    return 0;
}
