"""Windows."""

from pytest import mark

from harness import placed


@mark.parametrize("program", ["rma_calls", "rma_rules", "rma_corners"])
@placed("shm mixed-ofi mixed-ucx mixed-ofi+native+atomics mixed-ucx+native+atomics")
def test_calls(mpi, program):
    mpi(program, 4)


@mark.parametrize("placement, command", [
    ("shm", "rma_faults 1"), ("mixed-ofi", "rma_faults 1"), ("mixed-ucx", "rma_faults 1"),
    ("mixed-ofi+native+atomics", "rma_faults 50"), ("mixed-ucx+native+atomics", "rma_faults 50"),
    ("shm+messages", "rma_faults 50"), ("shm+messages", "rma_calls")])
def test_paths(mpi, command):
    mpi(command, 4)


@mark.parametrize("placement, seed, epochs, ranks", [
    ("shm", 1, 60, 4), ("shm", 2, 20, 1), ("shm+messages", 3, 30, 4),
    ("shm+no-single-copy", 4, 30, 4),
    *(case for netmod in ("ofi", "ucx") for case in (
        (f"shm-{netmod}+atomics", 5, 6, 2), (f"mixed-{netmod}", 6, 20, 4),
        (f"mixed-{netmod}+native", 7, 12, 4), (f"mixed-{netmod}+native+atomics", 8, 6, 4),
        (netmod, 9, 12, 4)))])
def test_against_the_model(mpi, seed, epochs, ranks):
    mpi(f"rma_random {seed} {epochs}", ranks)


@mark.parametrize("ranks", [3, 7])
@placed("ofi ucx")
def test_third_party(mpi, ranks):
    """The fences of 3 ranks count notices, and those of 7 flush."""
    mpi("rma_corners third-party", ranks)


@placed("shm mixed-ucx", slowly="mixed-ofi")
def test_legal_arguments(mpi):
    mpi("rma_arguments")


@placed("shm ucx mixed-ofi", slowly="ofi mixed-ucx")
def test_lock_order(mpi):
    mpi("lock_order", 4, seconds=20)


@mark.alone
@mark.parametrize("placement, arguments", [
    ("shm", "1"), ("ofi", "1 long-epoch"), ("ucx", "1 long-epoch"), ("ofi", "1 idle"),
    ("ucx", "1 idle"), ("ofi+native", "100 many-windows"), ("ucx+native", "100 many-windows")])
def test_cost(mpi, arguments):
    mpi(f"rma_load {arguments}")


@placed(slowly="ofi ucx")
def test_cost_of_many_windows(mpi):
    mpi("rma_load 1 many-windows", seconds=300)


@placed("shm shm+shm-dir")
def test_small_dev_shm(mpi):
    mpi("rma_mishaps small-shm", wrapper="with-small-shm")


@placed("shm mixed-ofi")
def test_shared_query(mpi):
    mpi("shared_query", 4)


def test_example(mpi):
    mpi("hash_table", 4, says=r"\(correct\)")
