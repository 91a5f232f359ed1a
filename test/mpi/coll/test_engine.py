"""What the collective engine promises besides right results."""

from pytest import mark

from harness import placed, slow


@mark.parametrize("placement, ranks", [("shm", 2), ("shm", 3), ("mixed-ofi", 4)])
def test_no_elements_match_an_empty_one(mpi, ranks):
    mpi("empty_blocks", ranks)


@mark.alone
@placed(slowly="shm")
def test_strided_allgather_takes_little_memory(mpi):
    mpi("collective_memory allgather", seconds=120)


@mark.parametrize("placement, ranks", [("shm", 2), slow("shm", 4), slow("mixed-ucx", 4)])
def test_busy_communicators_take_little_memory(mpi, ranks):
    mpi("collective_memory communicators", ranks, seconds=120)


@mark.parametrize("placement, ranks, level", [
    ("shm", 2, "single"), ("shm", 3, "multiple"),
    ("mixed-ofi", 4, "single"), ("mixed-ucx", 4, "multiple"),
    slow("shm", 5, "single"), slow("shm+no-single-copy", 2, "single"),
    slow("mixed-ofi", 4, "multiple"), slow("mixed-ucx", 4, "single")])
def test_progress_while_the_others_sleep(mpi, ranks, level):
    mpi(f"background {level}", ranks)


@mark.parametrize("scenario", ["thousands", "orders", "freed", "threads"])
@mark.parametrize("placement, ranks", [("shm", 3), ("mixed-ofi", 4), slow("mixed-ucx", 5)])
def test_pending_together(mpi, scenario, ranks):
    mpi(f"pending {scenario}", ranks)


@mark.parametrize("value, reason", [
    ("ring", "the algorithm must be .*rails"),
    ("bcast:chain", "the algorithm must be rails or tree"),
    ("scan:chain,broadcast:tree", 'no collective is called "broadcast"')])
def test_unknown_algorithm_ends_init(mpi, value, reason):
    wrong = value.split(",")[-1]
    mpi.fails("empty_blocks", METHANE_COLL_ALGORITHM=value,
              says=f'(?s)MPI_Init.*METHANE_COLL_ALGORITHM has "{wrong}", but {reason}')


@mark.parametrize("first, reason", [("", "unset on rank 0 but set"),
                                    ("tree", "set on rank 0 but different")])
def test_algorithms_that_differ_end_init(mpi, first, reason):
    others = f"-n 1 -env METHANE_COLL_ALGORITHM rails {mpi.program('empty_blocks')}"
    setting = f"-env METHANE_COLL_ALGORITHM {first}" if first else ""
    mpi.fails(f"empty_blocks : {others}", options=setting,
              says=f"(?s)MPI_Init.*METHANE_COLL_ALGORITHM is {reason} on rank 2: all ranks must")
