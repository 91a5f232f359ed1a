// What the survivors of a death see, and how they go on. The argument names the scenario.
#include <signal.h>
#include <string.h>

#include "../support/forms.h"
#include "../support/traffic.h"

#define CHECK_CLASS(call, expected) CHECK_EQUAL(error_class(call), (expected))

static const char* program;

// No collective would do, since the death could make it fail on a slower rank.
static void die_if(bool victim, MPI_Comm comm) {
    int flag = 0;
    (void)MPIX_Comm_agree(comm, &flag);
    if (victim) {
        sleep_seconds(0.02);
        (void)raise(SIGKILL);
    }
}

static int size_of(MPI_Comm comm) {
    int size = 0;
    MPI_Comm_size(comm, &size);
    return size;
}

// Frees the group, which must have that one rank of the world, or none if it is negative.
static void check_group(MPI_Group group, int rank) {
    MPI_Group world = MPI_GROUP_NULL;
    MPI_Group expected = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, rank < 0 ? 0 : 1, &rank, &expected);
    int same = MPI_UNEQUAL;
    MPI_Group_compare(group, expected, &same);
    CHECK_EQUAL(same, MPI_IDENT);
    MPI_Group_free(&world);
    MPI_Group_free(&expected);
    MPI_Group_free(&group);
}

static void check_still_pending(MPI_Request* request) {
    const int pending = MPIX_ERR_PROC_FAILED_PENDING;
    MPI_Request pair[2] = {MPI_REQUEST_NULL, *request};
    MPI_Status statuses[2];
    int done = 1;
    int index = 0;
    int count = 0;
    const int error = MPI_Wait(request, MPI_STATUS_IGNORE);
    CHECK(error_says(error, "rank 3 of MPI_COMM_WORLD"));
    CHECK_CLASS(error, pending);
    CHECK(error_class(MPI_Test(request, &done, MPI_STATUS_IGNORE)) == pending && !done);
    CHECK(error_class(MPI_Waitany(2, pair, &index, MPI_STATUS_IGNORE)) == pending && index == 1);
    CHECK(error_class(MPI_Testany(2, pair, &index, &done, MPI_STATUS_IGNORE)) == pending && !done);
    CHECK_CLASS(MPI_Waitsome(2, pair, &count, &index, statuses), MPI_ERR_IN_STATUS);
    CHECK(count == 1 && index == 1 && error_class(statuses[0].MPI_ERROR) == pending);
    CHECK_CLASS(MPI_Waitall(2, pair, statuses), MPI_ERR_IN_STATUS);
    CHECK_CLASS(statuses[1].MPI_ERROR, pending);
    CHECK_CLASS(MPI_Testall(2, pair, &done, statuses), MPI_ERR_IN_STATUS);
    CHECK(!done && error_class(statuses[1].MPI_ERROR) == pending);
    CHECK(*request != MPI_REQUEST_NULL && pair[1] == *request);
}

static void wildcards(MPI_Comm comm) {
    int words[3] = {0};
    MPI_Request requests[3];
    MPI_Irecv(&words[0], 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &requests[0]);
    MPI_Recv_init(&words[1], 1, MPI_INT, MPI_ANY_SOURCE, 1, comm, &requests[1]);
    MPI_Start(&requests[1]);
    die_if(world_rank() == 3, comm);
    CHECK_EQUAL(MPI_Irecv(&words[2], 1, MPI_INT, MPI_ANY_SOURCE, 2, comm, &requests[2]),
                MPI_SUCCESS);
    for (int tag = 0; tag < LENGTH(requests); tag++) {
        check_still_pending(&requests[tag]);
    }
    check_loss(MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 3, comm, MPI_STATUS_IGNORE), 3, NULL);
    check_loss(MPI_Sendrecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, NULL, 0, MPI_INT, MPI_ANY_SOURCE, 3,
                            comm, MPI_STATUS_IGNORE),
               3, NULL);
    MPIX_Comm_failure_ack(comm);
    CHECK(!has_message(MPI_ANY_SOURCE, 3, comm));
    int flag = 0;
    CHECK_EQUAL(MPIX_Comm_agree(comm, &flag), MPI_SUCCESS);
    for (int tag = 0; tag <= LENGTH(requests); tag++) {
        const int word = 10 + tag;
        sleep_seconds(world_rank() == 0 ? 0.005 : 0);
        MPI_Send(&word, 1, MPI_INT, (world_rank() + 1) % 3, tag, comm);
    }
    CHECK_EQUAL(MPI_Waitall(LENGTH(requests), requests, MPI_STATUSES_IGNORE), MPI_SUCCESS);
    CHECK(words[0] == 10 && words[1] == 11 && words[2] == 12);
    CHECK_EQUAL(MPI_Recv(words, 1, MPI_INT, MPI_ANY_SOURCE, 3, comm, MPI_STATUS_IGNORE),
                MPI_SUCCESS);
    MPI_Request_free(&requests[1]);
}

static void all_of_several(MPI_Comm comm) {
    MPI_Comm other = MPI_COMM_NULL;
    MPI_Comm_dup(comm, &other);
    die_if(world_rank() == 3, comm);
    MPI_Request requests[3];
    MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, other, &requests[0]);
    MPI_Request_free(&requests[0]);
    CHECK_EQUAL(MPI_Comm_disconnect(&other), MPI_SUCCESS);
    MPI_Status statuses[3];
    MPI_Irecv(NULL, 0, MPI_INT, world_rank(), 0, comm, &requests[0]);
    MPI_Irecv(NULL, 0, MPI_INT, 3, 0, comm, &requests[1]);
    MPI_Irecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, comm, &requests[2]);
    CHECK_CLASS(MPI_Waitall(3, requests, statuses), MPI_ERR_IN_STATUS);
    CHECK_EQUAL(statuses[0].MPI_ERROR, MPI_ERR_PENDING);
    check_loss(statuses[1].MPI_ERROR, 3, NULL);
    CHECK_EQUAL(statuses[2].MPI_ERROR, MPI_SUCCESS);
    MPI_Send(NULL, 0, MPI_INT, world_rank(), 0, comm);
    CHECK_EQUAL(MPI_Waitall(3, requests, statuses), MPI_SUCCESS);
}

// The victim is the root of the agreements, and owns the node's shared memory.
static void acknowledgement(MPI_Comm comm) {
    MPI_Group group = MPI_GROUP_NULL;
    MPIX_Comm_get_failed(comm, &group);
    check_group(group, -1);
    die_if(world_rank() == 0, comm);
    // One rank acknowledges in each round, and only the last makes the error go.
    for (int round = 1; round <= 4; round++) {
        int flag = ~(1 << world_rank());
        const int error = MPIX_Comm_agree(comm, &flag);
        CHECK_EQUAL(flag, ~0xe);
        round < 4 ? check_loss(error, 0, NULL) : CHECK_EQUAL(error, MPI_SUCCESS);
        int count = -1;
        MPIX_Comm_ack_failed(comm, round == world_rank() ? 7 : 0, &count);
        CHECK_EQUAL(count, round >= world_rank());
        MPIX_Comm_get_failed(comm, &group);
        check_group(group, 0);
        MPIX_Comm_failure_get_acked(comm, &group);
        check_group(group, count - 1);
    }
    MPI_Comm shrunken = MPI_COMM_NULL;
    CHECK_EQUAL(MPIX_Comm_shrink(comm, &shrunken), MPI_SUCCESS);
    int rank = -1;
    MPI_Comm_rank(shrunken, &rank);
    CHECK(rank == world_rank() - 1 && size_of(shrunken) == 3);
    random_traffic(shrunken, 1, 2);
    MPI_Comm_free(&shrunken);
}

// The victim is the whole of a group in one intercommunicator, and half of one in the other.
static void groups(MPI_Comm comm) {
    MPI_Comm alone = join_groups(1);
    MPI_Comm halves = join_groups(2);
    MPI_Comm_set_errhandler(halves, MPI_ERRORS_RETURN);
    die_if(world_rank() == 0, comm);
    int flag = ~(1 << world_rank());
    check_loss(MPIX_Comm_agree(halves, &flag), 0, NULL);
    CHECK_EQUAL(flag, world_rank() == 1 ? ~0xc : ~2);
    MPI_Comm shrunken = MPI_COMM_NULL;
    MPIX_Comm_shrink(halves, &shrunken);
    CHECK_EQUAL(size_of(shrunken), world_rank() == 1 ? 1 : 2);
    random_traffic(shrunken, 1, 2);
    MPI_Comm_free(&shrunken);
    CHECK_EQUAL(MPIX_Comm_shrink(alone, &shrunken), MPI_SUCCESS);
    CHECK(shrunken == MPI_COMM_NULL);
    MPI_Comm_free(&alone);
    MPI_Comm_free(&halves);
}

static void count_in_a_window(MPI_Comm comm) {
    long* cell = NULL;
    MPI_Win win = MPI_WIN_NULL;
    CHECK_EQUAL(MPI_Win_allocate(sizeof *cell, 1, MPI_INFO_NULL, comm, &cell, &win), MPI_SUCCESS);
    *cell = 0;
    const long one = 1;
    MPI_Win_fence(0, win);
    for (int rank = 0; rank < size_of(comm); rank++) {
        MPI_Accumulate(&one, 1, MPI_LONG, rank, 0, 1, MPI_LONG, MPI_SUM, win);
    }
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    CHECK_EQUAL(*cell, size_of(comm));
    MPI_Win_free(&win);
}

static MPI_Comm recover(MPI_Comm comm) {
    MPI_Comm shrunken = MPI_COMM_NULL;
    CHECK(MPI_Barrier(comm) != MPI_SUCCESS);
    MPIX_Comm_revoke(comm);
    CHECK_EQUAL(MPIX_Comm_shrink(comm, &shrunken), MPI_SUCCESS);
    return shrunken;
}

static void replacement(MPI_Comm comm) {
    MPI_Comm inter = MPI_COMM_NULL;
    MPI_Comm_get_parent(&inter);
    const bool is_new = inter != MPI_COMM_NULL;
    if (!is_new) {
        count_in_a_window(comm);
        die_if(world_rank() == 0, comm);
        MPI_Comm shrunken = recover(comm);
        CHECK_EQUAL(MPI_Comm_spawn(program, (char*[]){"replacement", NULL}, 1, MPI_INFO_NULL, 0,
                                   shrunken, &inter, MPI_ERRCODES_IGNORE),
                    MPI_SUCCESS);
        MPI_Comm_free(&shrunken);
    }
    MPI_Comm whole = MPI_COMM_NULL;
    CHECK_EQUAL(MPI_Intercomm_merge(inter, !is_new, &whole), MPI_SUCCESS);
    int flag = is_new ? 5 : 6;
    CHECK_EQUAL(MPIX_Comm_agree(whole, &flag), MPI_SUCCESS);
    CHECK(flag == 4 && size_of(whole) == 4);
    random_traffic(whole, 1, 2);
    count_in_a_window(whole);
    MPI_Comm_free(&whole);
    MPI_Comm_disconnect(&inter);
}

static void node(MPI_Comm comm) {
    die_if(world_rank() < world_size() / 2, comm);
    MPI_Comm shrunken = recover(comm);
    CHECK_EQUAL(size_of(shrunken), world_size() / 2);
    count_in_a_window(shrunken);
    MPI_Comm_free(&shrunken);
}

int main(int argc, char** argv) {
    static const struct {
        const char* name;
        void (*run)(MPI_Comm);
    } scenarios[] = {{"wildcards", wildcards},
                     {"all_of_several", all_of_several},
                     {"acknowledgement", acknowledgement},
                     {"groups", groups},
                     {"replacement", replacement},
                     {"node", node}};
    CHECK_EQUAL(argc, 2);
    program = argv[0];
    start(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    for (int index = 0; index < LENGTH(scenarios); index++) {
        if (strcmp(argv[1], scenarios[index].name) == 0) {
            scenarios[index].run(MPI_COMM_WORLD);
            CHECK_EQUAL(MPI_Finalize(), MPI_SUCCESS);
            say("survived");
        }
    }
    return 0;
}
