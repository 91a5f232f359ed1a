"""Holds the collectives of large jobs to the model's bound. docs/simulation.md has the figures."""

from math import log2

from pytest import fixture, mark

pytestmark = mark.slow

SHORT, LONG = "8", "4M"
LATENCY_BOUND = "barrier bcast reduce allreduce"
BLOCK_FOR_EACH_RANK = "allgather reduce_scatter_block"


@fixture
def program(sh):
    sh.make("simulator")
    return "$build/unit/simulate"


def rows(sh, program, nodes, node_size, size, collectives):
    """The program fails if a result is wrong."""
    command = f"{program} --nodes {nodes} --ranks-per-node {node_size} --sizes {size} {collectives}"
    lines = sh(command, seconds=900).out.splitlines()
    names, *table = [line.split() for line in lines if not line.startswith("#")]
    assert [row[0] for row in table] == collectives.split()
    return [dict(zip(names, row, strict=True)) for row in table]


# A short allgather and reduce-scatter take more than twice the bound on 100 nodes of 7.
@mark.parametrize("nodes, node_size, size, collectives", [
    (128, 128, SHORT, f"{LATENCY_BOUND} {BLOCK_FOR_EACH_RANK}"),
    (128, 128, LONG, f"bcast reduce allreduce {BLOCK_FOR_EACH_RANK}"),
    (100, 7, SHORT, LATENCY_BOUND),
    (100, 7, LONG, f"bcast reduce allreduce {BLOCK_FOR_EACH_RANK}"),
    (32, 32, SHORT, "alltoall"),
    (32, 32, LONG, "alltoall"),
])
def test_within_twice_the_bound(sh, program, nodes, node_size, size, collectives):
    for row in rows(sh, program, nodes, node_size, size, collectives):
        assert 1 <= float(row["ratio"]) <= 2, row


@mark.parametrize("nodes, node_size", [(8, 8), (100, 7), (1021, 16), (128, 128), (16, 1024),
                                       (16384, 1)])
def test_messages_of_a_rank_grow_as_the_logarithm(sh, program, nodes, node_size):
    """A round of radix 8 takes 14 messages for three doublings, and a result travels back too."""
    collectives = f"{LATENCY_BOUND} {BLOCK_FOR_EACH_RANK}"
    for row in rows(sh, program, nodes, node_size, SHORT, collectives):
        assert int(row["max_msgs"]) <= 2 * 14 / 3 * log2(nodes * node_size), row


@mark.parametrize("node_size", [1, 3, 22, 37])
def test_right_for_any_number_of_nodes(sh, program, node_size):
    """Numbers that are no product of small radices make ranks pair off."""
    collectives = f"{LATENCY_BOUND} {BLOCK_FOR_EACH_RANK} gather scatter scan"
    for nodes in [*range(2, 48), 81, 88, 97, 104, 127]:
        rows(sh, program, nodes, node_size, SHORT, collectives)


@mark.parametrize("arguments, words", [
    ("--nodes 0", "--nodes takes a number from 1 to 16384"),
    ("--nodes 1.5", "takes a whole number"),
    ("--nodes 200", "from 2 to 16384 ranks, not 25600"),
    ("--sizes 8,4G", "--sizes takes a number"),
    ("--latency", "needs a value"),
    ("--fast", "there is no option"),
    ("--nodes 2 --root 256", "--root must be below"),
    ("--algorithm bcast:ring", "must be rails or tree"),
    ("alltoall", "at most 4096"),
    ("broadcast", "the collective must be barrier, bcast"),
])
def test_bad_option_is_explained(sh, program, arguments, words):
    sh.fails(f"{program} {arguments}", words)
