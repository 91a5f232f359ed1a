// Communicators, groups and topologies at their edges. Needs three ranks or more.
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../support/check.h"

enum { MAX_RANKS = 16, MAX_COMMUNICATORS = 32768 };

static int size_of(MPI_Comm comm) {
    int size = 0;
    MPI_Comm_size(comm, &size);
    return size;
}

static int rank_in(MPI_Comm comm) {
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

static MPI_Group group_of(MPI_Comm comm) {
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm_group(comm, &group);
    return group;
}

// Between the ranks below `boundary` and the rest.
static MPI_Comm join_sides(int boundary) {
    const bool low = world_rank() < boundary;
    MPI_Comm side = MPI_COMM_NULL;
    MPI_Comm inter = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, low, 0, &side);
    MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, low ? boundary : 0, 0, &inter);
    MPI_Comm_free(&side);
    return inter;
}

// The sets are of world ranks. Frees the communicator, which must be null if either set is empty.
static void check_sides(MPI_Comm inter, unsigned ours, unsigned theirs) {
    CHECK_EQUAL(inter == MPI_COMM_NULL, (ours >> world_rank() & 1U) == 0 || theirs == 0);
    if (inter != MPI_COMM_NULL) {
        const unsigned own = 1U << world_rank();
        unsigned heard = 0;
        MPI_Allreduce(&own, &heard, 1, MPI_UNSIGNED, MPI_BOR, inter);
        CHECK_EQUAL(heard, theirs);
        CHECK_EQUAL(size_of(inter), __builtin_popcount(ours));
        MPI_Comm_free(&inter);
    }
}

static unsigned side_at(int boundary) {
    const unsigned low = (1U << boundary) - 1;
    return world_rank() < boundary ? low : (1U << world_size()) - 1 - low;
}

// Every subset stays in turn, by a split and by a group.
static void inter_subsets(void) {
    const int boundary = world_size() / 2;
    const unsigned side = side_at(boundary);
    MPI_Comm inter = join_sides(boundary);
    MPI_Group world = group_of(MPI_COMM_WORLD);
    for (unsigned staying = (1U << world_size()); staying-- > 0;) {
        describe("ranks %#x", staying);
        MPI_Comm part = MPI_COMM_NULL;
        MPI_Comm_split(inter, (staying >> world_rank() & 1U) != 0 ? 0 : MPI_UNDEFINED, 0, &part);
        check_sides(part, staying & side, staying & ~side);
        int ranks[MAX_RANKS];
        int count = 0;
        for (int rank = 0; rank < world_size(); rank++) {
            ranks[count] = rank;
            count += (int)((staying & side) >> rank & 1U);
        }
        MPI_Group group = MPI_GROUP_NULL;
        MPI_Group_incl(world, count, ranks, &group);
        MPI_Comm_create(inter, group, &part);
        check_sides(part, staying & side, staying & ~side);
        MPI_Group_free(&group);
    }
    MPI_Group_free(&world);
    MPI_Comm_free(&inter);
}

static void inter_by_node(void) {
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    unsigned here = 1U << world_rank();
    MPI_Allreduce(MPI_IN_PLACE, &here, 1, MPI_UNSIGNED, MPI_BOR, node);
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_hw_resource_type", "mpi_shared_memory");
    for (int boundary = 1; boundary < world_size(); boundary++) {
        describe("boundary %d", boundary);
        const unsigned side = side_at(boundary);
        MPI_Comm inter = join_sides(boundary);
        MPI_Comm part = MPI_COMM_NULL;
        MPI_Comm_split_type(inter, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &part);
        check_sides(part, here & side, here & ~side);
        MPI_Comm_split_type(inter, MPI_COMM_TYPE_HW_GUIDED, 0, info, &part);
        check_sides(part, here & side, here & ~side);
        if (size_of(node) < world_size()) {
            MPI_Comm_split_type(inter, MPI_COMM_TYPE_HW_UNGUIDED, 0, MPI_INFO_NULL, &part);
            check_sides(part, here & side, here & ~side);
        }
        MPI_Comm_split_type(inter, world_rank() < boundary ? MPI_UNDEFINED : MPI_COMM_TYPE_SHARED,
                            0, info, &part);
        CHECK(part == MPI_COMM_NULL);
        MPI_Comm_free(&inter);
    }
    MPI_Info_free(&info);
    MPI_Comm_free(&node);
}

static void merge_both_high(void) {
    MPI_Comm inter = join_sides(1);
    MPI_Comm merged = MPI_COMM_NULL;
    MPI_Intercomm_merge(inter, world_rank() == 0 ? 1 : 2, &merged);
    unsigned ranks = 1U << rank_in(merged);
    MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_UNSIGNED, MPI_BOR, MPI_COMM_WORLD);
    CHECK_EQUAL(ranks, (1U << world_size()) - 1);
    MPI_Comm_free(&merged);
    MPI_Comm_free(&inter);
}

static void empty_groups(void) {
    MPI_Group self = group_of(MPI_COMM_SELF);
    const MPI_Group groups[] = {self, MPI_GROUP_EMPTY, MPI_GROUP_EMPTY, self};
    for (int i = 0; i + 1 < LENGTH(groups); i++) {
        MPI_Comm comm = MPI_COMM_WORLD;
        MPI_Intercomm_create_from_groups(groups[i], 0, groups[i + 1], 0, "empty", MPI_INFO_NULL,
                                         MPI_ERRORS_ARE_FATAL, &comm);
        CHECK(comm == MPI_COMM_NULL);
    }
    int ranks[2] = {0};
    MPI_Group_translate_ranks(self, 2, (int[]){MPI_PROC_NULL, 0}, MPI_GROUP_EMPTY, ranks);
    CHECK(ranks[0] == MPI_PROC_NULL && ranks[1] == MPI_UNDEFINED);
    MPI_Group_free(&self);
}

static void group_of_another(void) {
    MPI_Comm parent = MPI_COMM_NULL;
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Group world = group_of(MPI_COMM_WORLD);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank(), &parent);
    MPI_Comm_create_group(parent, world, 0, &comm);
    int likeness = MPI_UNEQUAL;
    MPI_Comm_compare(comm, MPI_COMM_WORLD, &likeness);
    CHECK_EQUAL(likeness, MPI_CONGRUENT);
    MPI_Comm_free(&comm);
    MPI_Comm_free(&parent);

    MPI_Comm_dup(MPI_COMM_SELF, &parent);
    MPI_Comm_set_errhandler(parent, MPI_ERRORS_RETURN);
    CHECK_EQUAL(error_class(MPI_Comm_create_group(parent, world, 0, &comm)), MPI_ERR_GROUP);
    MPI_Comm_free(&parent);
    MPI_Group_free(&world);
}

static int duplicate_nonblocking(MPI_Comm comm, MPI_Comm* copy) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_idup(comm, copy, &request);
    return MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// Rank 0 alone has used up its ids. All must hear of it, and lose none of their own.
static void one_side_exhausted(void) {
    static MPI_Comm hoard[MAX_COMMUNICATORS];
    MPI_Comm inter = join_sides(1);
    MPI_Comm side = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, world_rank() == 0, 0, &side);
    MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(side, MPI_ERRORS_RETURN);
    int held = 0;
    while (world_rank() == 0 && MPI_Comm_dup(side, &hoard[held]) == MPI_SUCCESS) {
        held++;
    }
    MPI_Group group = group_of(inter);
    MPI_Comm comm = MPI_COMM_NULL;
    CHECK(error_says(MPI_Comm_dup(inter, &comm), "too many communicators"));
    CHECK(error_says(MPI_Comm_split(inter, 0, 0, &comm), "too many communicators"));
    CHECK(error_says(MPI_Comm_create(inter, group, &comm), "too many communicators"));
    CHECK(error_says(MPI_Intercomm_merge(inter, 0, &comm), "too many communicators"));
    CHECK(error_says(MPI_Intercomm_create(side, 0, inter, 0, 0, &comm), "too many communicators"));
    CHECK(duplicate_nonblocking(inter, &comm) != MPI_SUCCESS);
    if (held > 0) {
        MPI_Comm_free(&hoard[--held]);
    }
    CHECK_EQUAL(MPI_Comm_dup(inter, &comm), MPI_SUCCESS);
    check_sides(comm, side_at(1), (1U << world_size()) - 1 - side_at(1));
    while (held > 0) {
        MPI_Comm_free(&hoard[--held]);
    }
    MPI_Group_free(&group);
    MPI_Comm_free(&side);
    MPI_Comm_free(&inter);
}

static void inherited_handlers(void) {
    MPI_Comm inter = join_sides(1);
    MPI_Comm intra = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &intra);
    MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(intra, MPI_ERRORS_RETURN);
    MPI_Group side = group_of(inter);
    MPI_Comm children[4];
    MPI_Comm_create(intra, side, &children[0]);
    MPI_Comm_create(inter, side, &children[1]);
    MPI_Comm_create_group(intra, side, 0, &children[2]);
    MPI_Intercomm_merge(inter, 0, &children[3]);
    for (int i = 0; i < LENGTH(children); i++) {
        describe("child %d", i);
        MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
        MPI_Comm_get_errhandler(children[i], &handler);
        CHECK(handler == MPI_ERRORS_RETURN);
        MPI_Errhandler_free(&handler);
        MPI_Comm_free(&children[i]);
    }
    MPI_Group_free(&side);
    MPI_Comm_free(&intra);
    MPI_Comm_free(&inter);
}

static void no_dimensions(void) {
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, &key);
    MPI_Comm grid = MPI_COMM_NULL;
    MPI_Comm points[3];
    MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){world_size(), 1}, (int[]){0, 1}, 0, &grid);
    MPI_Cart_sub(grid, (int[]){0, 0}, &points[0]);
    CHECK(points[0] != MPI_COMM_NULL);
    MPI_Cart_sub(points[0], NULL, &points[1]);
    MPI_Cart_create(MPI_COMM_WORLD, 0, NULL, NULL, 0, &points[2]);
    CHECK_EQUAL(points[2] != MPI_COMM_NULL, world_rank() == 0);
    for (int i = 0; i < (world_rank() == 0 ? 3 : 2); i++) {
        int dimensions = -1;
        int inherited = 0;
        void* value = NULL;
        MPI_Cartdim_get(points[i], &dimensions);
        MPI_Comm_get_attr(points[i], key, &value, &inherited);
        CHECK(dimensions == 0 && size_of(points[i]) == 1 && !inherited);
        MPI_Comm_free(&points[i]);
    }
    MPI_Comm_delete_attr(MPI_COMM_SELF, key);
    MPI_Comm_free_keyval(&key);
    MPI_Comm_free(&grid);
}

static void check_factors(int cells, int dimensions, int fixed) {
    describe("%d cells in %d dimensions, of which %d are fixed", cells, dimensions, fixed);
    int sizes[100] = {0};
    for (int i = 0; i < fixed; i++) {
        sizes[i] = 1;
    }
    MPI_Dims_create(cells, dimensions, sizes);
    long product = 1;
    for (int i = 0; i < dimensions; i++) {
        CHECK(sizes[i] > 0 && (i <= fixed || sizes[i] <= sizes[i - 1]));
        product *= sizes[i];
    }
    CHECK_EQUAL(product, cells);
}

static void factors(void) {
    static const int counts[] = {1, 12, 2 * 46349, 6 * 65537, 3 << 29, 2095133040, INT_MAX};
    for (int i = 0; i < LENGTH(counts); i++) {
        check_factors(counts[i], 2, 0);
        check_factors(counts[i], 3, 0);
        check_factors(counts[i], 100, 0);
        check_factors(counts[i], 100, 96);
    }
    for (int cells = 1; cells < 2000; cells++) {
        check_factors(cells, 2 + cells % 3, 0);
    }
}

// The end of a range need not be a rank, if the stride passes over it.
static void descending_range(void) {
    MPI_Group world = MPI_GROUP_NULL;
    MPI_Group ends = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_range_incl(world, 1, (int[][3]){{3, -1, -3}}, &ends);
    int ranks[2] = {0};
    MPI_Group_translate_ranks(ends, 2, (int[]){0, 1}, world, ranks);
    CHECK(ranks[0] == 3 && ranks[1] == 0);
    MPI_Group_free(&ends);
    MPI_Group_free(&world);
}

static void many_dimensions(void) {
    enum { DIMENSIONS = 100 };
    int sizes[DIMENSIONS];
    int periodic[DIMENSIONS];
    for (int i = 0; i < DIMENSIONS; i++) {
        sizes[i] = i == 0 ? world_size() : 1;
        periodic[i] = 1;
    }
    MPI_Comm grid = MPI_COMM_NULL;
    MPI_Cart_create(MPI_COMM_WORLD, DIMENSIONS, sizes, periodic, 0, &grid);
    int before = 0;
    int after = 0;
    MPI_Cart_shift(grid, 0, 1, &before, &after);
    CHECK_EQUAL(after, (world_rank() + 1) % world_size());
    int found[3][2] = {{0}};
    MPI_Cart_get(grid, 1, found[0], found[1], found[2]);
    CHECK(memcmp(found, (int[]){world_size(), 0, 1, 0, world_rank(), 0}, sizeof found) == 0);
    MPI_Comm_free(&grid);
}

static void neighbor_lists(void) {
    MPI_Comm graph = MPI_COMM_NULL;
    const int others[] = {1, 2};
    const bool hub = world_rank() == 0;
    const bool spoke = world_rank() == 1 || world_rank() == 2;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, spoke, (int[]){0}, (int[]){5}, hub ? 2 : 0,
                                   others, (int[]){5, 5}, MPI_INFO_NULL, 0, &graph);
    for (int room = 3; room > 0; room--) {
        int in[3] = {-1, -1, -1};
        int out[3] = {-1, -1, -1};
        int weights[3];
        MPI_Dist_graph_neighbors(graph, room, in, weights, room, out, weights);
        for (int i = 0; i < 3; i++) {
            CHECK_EQUAL(in[i], spoke && i == 0 ? 0 : -1);
            CHECK_EQUAL(out[i], hub && i < 2 && i < room ? others[i] : -1);
        }
    }
    MPI_Comm_free(&graph);
}

static void graphs(void) {
    const int no_edges[MAX_RANKS] = {0};
    MPI_Comm graph = MPI_COMM_NULL;
    int rank = -1;
    MPI_Graph_map(MPI_COMM_WORLD, world_size(), no_edges, NULL, &rank);
    CHECK_EQUAL(rank, world_rank());
    MPI_Graph_create(MPI_COMM_WORLD, world_size(), no_edges, NULL, 0, &graph);
    MPI_Comm_set_errhandler(graph, MPI_ERRORS_RETURN);
    CHECK_EQUAL(error_class(MPI_Cart_get(graph, 1, &rank, &rank, &rank)), MPI_ERR_TOPOLOGY);
    MPI_Comm_free(&graph);

    MPI_Graph_create(MPI_COMM_WORLD, 3, (int[]){2, 3, 4}, (int[]){1, 2, 0, 0}, 0, &graph);
    if (graph != MPI_COMM_NULL) {
        int neighbors[] = {-1, -1};
        MPI_Graph_neighbors(graph, 0, 1, neighbors);
        CHECK(neighbors[0] == 1 && neighbors[1] == -1);
        MPI_Comm_free(&graph);
    }
}

static void join_closed(void) {
    int ends[2];
    CHECK_EQUAL(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    shutdown(ends[1], SHUT_WR);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm joined = MPI_COMM_NULL;
    CHECK(error_says(MPI_Comm_join(ends[0], &joined), "closed the socket"));
    CHECK_EQUAL(fcntl(ends[0], F_GETFL) & O_NONBLOCK, 0);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
    close(ends[0]);
    close(ends[1]);
}

int main(int argc, char** argv) {
    static const Scenario scenarios[] = {{"inter-subsets", inter_subsets},
                                         {"inter-by-node", inter_by_node},
                                         {"merge-both-high", merge_both_high},
                                         {"empty-groups", empty_groups},
                                         {"group-of-another", group_of_another},
                                         {"one-side-exhausted", one_side_exhausted},
                                         {"inherited-handlers", inherited_handlers},
                                         {"no-dimensions", no_dimensions},
                                         {"many-dimensions", many_dimensions},
                                         {"factors", factors},
                                         {"descending-range", descending_range},
                                         {"neighbor-lists", neighbor_lists},
                                         {"graphs", graphs},
                                         {"join-closed", join_closed}};
    return RUN_SCENARIOS(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
