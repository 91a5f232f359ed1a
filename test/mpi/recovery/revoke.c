// Revocation and agreement, while all four ranks live. The argument is the level of threads.
#include <pthread.h>
#include <string.h>

#include "../support/forms.h"
#include "../support/traffic.h"

#define CHECK_REVOKED(call) CHECK_EQUAL(error_class(call), MPIX_ERR_REVOKED)

static MPI_Comm copy_of(MPI_Comm original) {
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_dup(original, &copy);
    MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN);
    return copy;
}

static bool is_revoked(MPI_Comm comm) {
    int revoked = -1;
    CHECK_EQUAL(MPIX_Comm_is_revoked(comm, &revoked), MPI_SUCCESS);
    return revoked;
}

static int wait_in(int way, MPI_Comm comm) {
    static char bytes[MIB];
    double sum = 0;
    MPI_Comm other = MPI_COMM_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    switch (way) {
        case 0:
            return MPI_Recv(bytes, 8, MPI_BYTE, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
        case 1:
            return MPI_Send(bytes, MIB, MPI_BYTE, 0, 0, comm);
        case 2:
            return MPI_Ssend(bytes, 8, MPI_BYTE, 0, 0, comm);
        case 3:
            return MPI_Probe(0, 0, comm, MPI_STATUS_IGNORE);
        case 4:
            return MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, comm);
        case 5:
            return MPI_Comm_dup(comm, &other);
        case 6:
            CHECK_EQUAL(MPI_Ibcast(bytes, MIB, MPI_BYTE, 0, comm, &request), MPI_SUCCESS);
            return MPI_Wait(&request, MPI_STATUS_IGNORE);
        case 7:
            CHECK_EQUAL(MPI_Comm_idup(comm, &other, &request), MPI_SUCCESS);
            return MPI_Wait(&request, MPI_STATUS_IGNORE);
        default:
            return MPI_Sendrecv(bytes, 8, MPI_BYTE, 0, 0, &sum, 8, MPI_BYTE, 0, 0, comm,
                                MPI_STATUS_IGNORE);
    }
}

// Each way fails while it waits, and again when it is started afterwards. After a few barriers,
// collectives on one node are a team's.
static void ends_every_wait(void) {
    enum { WAYS = 9 };
    for (int turn = 0; turn < 2 * WAYS; turn++) {
        describe("turn %d", turn);
        MPI_Comm comm = copy_of(MPI_COMM_WORLD);
        for (int barrier = 0; barrier < (turn < WAYS ? 1 : 10); barrier++) {
            MPI_Barrier(comm);
        }
        CHECK(!is_revoked(comm));
        MPI_Barrier(MPI_COMM_WORLD);
        if (world_rank() == 0) {
            sleep_seconds(0.005);
            CHECK_EQUAL(MPIX_Comm_revoke(comm), MPI_SUCCESS);
        }
        CHECK_REVOKED(wait_in(turn % WAYS, comm));
        CHECK(is_revoked(comm));
        CHECK(error_says(wait_in(turn % WAYS, comm), "revoked"));
        CHECK_REVOKED(MPI_Send(NULL, 0, MPI_BYTE, 0, 0, comm));
        CHECK_REVOKED(MPI_Bsend(NULL, 0, MPI_BYTE, 0, 0, comm));
        CHECK_EQUAL(MPI_Comm_set_name(comm, "local calls work"), MPI_SUCCESS);
        MPI_Barrier(MPI_COMM_WORLD);
        CHECK_EQUAL(MPI_Comm_free(&comm), MPI_SUCCESS);
    }
    CHECK(!is_revoked(MPI_COMM_WORLD));
}

static void fails_requests_at_their_completion(void) {
    MPI_Comm comm = copy_of(MPI_COMM_WORLD);
    const int next = (world_rank() + 1) % world_size();
    long words[4] = {0};
    MPI_Request requests[4];
    MPI_Recv_init(&words[0], 1, MPI_LONG, next, 0, comm, &requests[0]);
    MPI_Precv_init(&words[1], 1, 1, MPI_LONG, next, 1, comm, MPI_INFO_NULL, &requests[1]);
    MPI_Allreduce_init(MPI_IN_PLACE, &words[2], 1, MPI_LONG, MPI_SUM, comm, MPI_INFO_NULL,
                       &requests[2]);
    MPI_Startall(2, requests);
    MPI_Barrier(MPI_COMM_WORLD);
    MPIX_Comm_revoke(comm);
    MPI_Start(&requests[2]);
    for (int round = 0; round < 2; round++) {
        CHECK_EQUAL(MPI_Isend(&words[3], 1, MPI_LONG, next, 2, comm, &requests[3]), MPI_SUCCESS);
        for (int index = 0; index < LENGTH(requests); index++) {
            describe("request %d in round %d", index, round);
            CHECK_REVOKED(MPI_Wait(&requests[index], MPI_STATUS_IGNORE));
        }
        CHECK_EQUAL(round == 0 ? MPI_Startall(3, requests) : MPI_SUCCESS, MPI_SUCCESS);
    }
    for (int index = 0; index < 3; index++) {
        MPI_Request_free(&requests[index]);
    }
    MPI_Comm_free(&comm);
}

// The news overtakes the making of the communicator on some ranks, and its freeing on others. The
// next one has the same context id, and sees neither that nor the messages that were left.
static void touches_no_later_communicator(void) {
    for (int round = 0; round < 50; round++) {
        MPI_Comm comm = copy_of(MPI_COMM_WORLD);
        if (round % 2 != 0) {
            CHECK_EQUAL(MPI_Barrier(comm), MPI_SUCCESS);
            CHECK(!has_message(MPI_ANY_SOURCE, MPI_ANY_TAG, comm) && !is_revoked(comm));
        } else if (world_rank() == round / 2 % world_size()) {
            MPI_Send(NULL, 0, MPI_BYTE, (world_rank() + 1) % world_size(), 0, comm);
            MPIX_Comm_revoke(comm);
        } else if (round % 4 == 0) {
            CHECK_REVOKED(MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, 1, comm, MPI_STATUS_IGNORE));
        }
        MPI_Comm_free(&comm);
    }
}

static void agreements_and_shrinks_overlap(void) {
    enum { CALLS = 6 };
    MPI_Comm comm = copy_of(MPI_COMM_WORLD);
    int flags[CALLS];
    MPI_Comm shrunken[CALLS];
    MPI_Request requests[2 * CALLS];
    for (int call = 0; call < CALLS; call++) {
        flags[call] = ~(1 << (world_rank() + call));
        MPIX_Comm_iagree(comm, &flags[call], &requests[call]);
        MPIX_Comm_ishrink(comm, &shrunken[call], &requests[CALLS + call]);
        if (call == world_rank()) {
            MPIX_Comm_revoke(comm);
        }
    }
    int flag = world_rank() != 2;
    CHECK_EQUAL(MPIX_Comm_agree(comm, &flag), MPI_SUCCESS);
    CHECK_EQUAL(flag, 0);
    MPI_Comm_free(&comm);
    CHECK_EQUAL(MPI_Waitall(2 * CALLS, requests, MPI_STATUSES_IGNORE), MPI_SUCCESS);
    for (int call = 0; call < CALLS; call++) {
        CHECK_EQUAL(flags[call], ~(0xf << call));
        int same = MPI_UNEQUAL;
        MPI_Comm_compare(shrunken[call], MPI_COMM_WORLD, &same);
        CHECK_EQUAL(same, MPI_CONGRUENT);
        random_traffic(shrunken[call], call, 1);
        MPI_Comm_free(&shrunken[call]);
    }
}

static void reaches_both_groups(void) {
    MPI_Comm inter = join_groups(1);
    MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
    int flag = ~(1 << world_rank());
    CHECK_EQUAL(MPIX_Comm_agree(inter, &flag), MPI_SUCCESS);
    CHECK_EQUAL(flag, world_rank() == 0 ? ~0xe : ~1);
    MPI_Comm other = MPI_COMM_NULL;
    if (world_rank() == 2) {
        sleep_seconds(0.005);
        MPIX_Comm_revoke(inter);
    }
    CHECK_REVOKED(MPI_Comm_dup(inter, &other));
    CHECK_EQUAL(MPIX_Comm_shrink(inter, &other), MPI_SUCCESS);
    random_traffic(other, 1, 1);
    MPI_Comm_free(&other);
    MPI_Comm_free(&inter);
}

static void says_that_the_calls_differ(void) {
    MPI_Comm comm = copy_of(MPI_COMM_WORLD);
    MPI_Comm other = MPI_COMM_NULL;
    int flag = 0;
    const int error =
        world_rank() == 1 ? MPIX_Comm_shrink(comm, &other) : MPIX_Comm_agree(comm, &flag);
    CHECK(error_says(error, "others in a shrink"));
    CHECK_EQUAL(error_class(MPIX_Comm_ack_failed(comm, -1, &flag)), MPI_ERR_COUNT);
    MPI_Comm_free(&comm);
}

static void leaves_groups_alone(void) {
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm comm = MPI_COMM_NULL;
    int flag = 0;
    MPIX_Comm_agree(MPI_COMM_WORLD, &flag);
    MPIX_Comm_revoke(MPI_COMM_WORLD);
    MPI_Comm_group(MPI_COMM_WORLD, &group);
    CHECK_EQUAL(MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm),
                MPI_SUCCESS);
    random_traffic(comm, 1, 1);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
}

static void* receive_in_vain(void* comm) {
    CHECK_REVOKED(MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, *(MPI_Comm*)comm, MPI_STATUS_IGNORE));
    return NULL;
}

static void wakes_every_thread(void) {
    MPI_Comm comm = copy_of(MPI_COMM_WORLD);
    pthread_t threads[3];
    for (int index = 0; index < LENGTH(threads); index++) {
        pthread_create(&threads[index], NULL, receive_in_vain, &comm);
    }
    sleep_seconds(0.02);
    if (world_rank() == 3) {
        MPIX_Comm_revoke(comm);
    }
    for (int index = 0; index < LENGTH(threads); index++) {
        pthread_join(threads[index], NULL);
    }
    MPI_Comm_free(&comm);
}

int main(int argc, char** argv) {
    CHECK_EQUAL(argc, 2);
    const bool threaded = strcmp(argv[1], "multiple") == 0;
    start(threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
    ends_every_wait();
    fails_requests_at_their_completion();
    touches_no_later_communicator();
    agreements_and_shrinks_overlap();
    reaches_both_groups();
    says_that_the_calls_differ();
    if (threaded) {
        wakes_every_thread();
    }
    leaves_groups_alone();
    return finish();
}
