"""Communicators, groups, topologies and attributes."""

from pytest import mark

from harness import placed


@mark.parametrize("command, ranks", [("comm_corners", 4), ("comm_races", 4), ("attributes", 2)])
@placed("shm mixed-ucx")
def test_corners(mpi, command, ranks):
    mpi(command, ranks)


@mark.parametrize("placement, command, ranks", [
    *((placement, "communicators", 5) for placement in ("shm", "mixed-ofi", "mixed-ucx")),
    ("mixed-ofi", "comm_corners inter-by-node", 3), ("shm-ucx", "comm_jobs", 2)])
def test_ranks_that_are_not_the_worlds(mpi, command, ranks):
    mpi(command, ranks)


@placed(slowly="shm mixed-ofi")
def test_races_many_times(mpi):
    mpi("comm_races", 6, times=50)


def test_hints(mpi):
    mpi("comm_hints", 3)


def test_the_log_names_a_hint_that_is_ignored(mpi):
    mpi("comm_hints values", 1, METHANE_LOG="comm:warn",
        says='comm:warn the hint mpi_assert_no_any_tag is ignored: it is "maybe", but must be true')


def test_split_by_resource(mpi):
    mpi("resource_split", 4)


def test_memory_kinds(mpi):
    mpi("memory_kinds", options="-memory-alloc-kinds mpi:alloc_mem,tape")


@placed("shm mixed-ofi")
def test_last_context_ids(mpi):
    mpi("last_context_ids", 4)
