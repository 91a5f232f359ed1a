"""Collectives."""

from pytest import mark

from harness import placed


@mark.parametrize("scenario", ["", "rounding", "anywhere"])
@placed("shm shm+kernel shm+pipeline")
def test_pair_on_every_path(mpi, scenario):
    mpi(f"collectives {scenario}")


@mark.parametrize("placement, scenario, ranks", [
    ("shm", "rounding", 3), ("shm", "rounding", 19), ("shm", "threads", 3),
    ("shm", "anywhere", 3), ("shm", "anywhere", 19), ("mixed-ofi", "anywhere", 5),
    ("shm+no-single-copy", "anywhere", 3), ("shm+no-spin", "anywhere", 3),
    ("shm", "operations", 5), ("mixed-ucx", "operations", 5)])
def test_more_ranks(mpi, scenario, ranks):
    mpi(f"collectives {scenario}", ranks)


# MPICH has some algorithms only for a power of two, and others only for the rest.
@mark.parametrize("command, ranks", [
    ("collective_corners", 3), ("collective_corners", 4), ("reduction_extents", 3),
    ("reduction_extents", 4), ("neighbors", 4)])
@placed("shm mixed-ucx", slowly="shm+mpich mixed-ucx+mpich")
def test_rare_arguments(mpi, command, ranks):
    mpi(command, ranks)


@placed("shm mixed-ucx")
def test_errors(mpi):
    mpi("collective_errors", 3)


@placed("shm mixed-ucx ucx")
def test_root_is_only_read(mpi):
    mpi("collective_corners read-only-root", 8)


@mark.parametrize("placement, command, ranks", [
    ("shm", "mpi4", 2), ("mixed-ucx", "mpi4", 4),
    ("shm", "mpi4 restarts", 3), ("shm", "mpi4 restarts", 8)])
def test_calls_of_mpi_4(mpi, command, ranks):
    mpi(command, ranks)


@mark.alone
@placed("shm shm+kernel shm+pipeline")
def test_ranks_that_disagree(mpi):
    mpi("collective_mishaps")


@mark.alone
@placed("shm ucx")
def test_ranks_that_disagree_without_a_team(mpi):
    mpi("collective_mishaps without-team")


@placed("shm mixed-ofi")
def test_loose_programs(mpi):
    mpi("loose_collectives", 3)


@placed("shm ucx")
def test_finalize_with_a_collective_pending(mpi):
    """The C library then overwrites whatever is freed."""
    mpi("loose_collectives pending", 3, MALLOC_PERTURB_="165",
        GLIBC_TUNABLES="glibc.malloc.tcache_count=0")


@placed("shm+async", slowly="mixed-ucx+async shm+async+mpich")
def test_freed_schedule(mpi):
    mpi("schedules freed")


@mark.parametrize("scenario", ["tags", "persistent-tag"])
@placed(slowly="shm+mpich")
def test_schedules_run_out_of_tags(mpi, scenario):
    mpi(f"schedules {scenario}", seconds=600)


@mark.slow
@mark.alone
def test_root_waits_for_over_64_transfers(mpi):
    mpi("collective_errors truncated", 66, seconds=120)


@mark.alone
@mark.parametrize("scenario, ranks", [
    ("gather", 4), ("bcast", 2), ("in-place", 2), ("operation", 2)])
@placed(slowly="shm mixed-ucx")
def test_huge_blocks(mpi, scenario, ranks):
    mpi(f"huge_blocks {scenario}", ranks, seconds=300)


@mark.alone
@mark.parametrize("form", ["blocking", "nonblocking"])
@placed(slowly="ucx")
def test_huge_rings(mpi, form):
    """MPICH would choose these algorithms only for eight ranks or more."""
    mpi(f"huge_collectives {form}", seconds=300,
        MPIR_CVAR_BCAST_INTRA_ALGORITHM="scatter_ring_allgather",
        MPIR_CVAR_IBCAST_INTRA_ALGORITHM="sched_scatter_ring_allgather")


@placed("shm mixed-ucx")
def test_operation_with_state(mpi):
    mpi("stateful_op", 4)
