"""Random legal programs against an oracle. The arguments are a part, a seed and the rounds."""

import re
import time
from math import ceil

from pytest import fixture, mark

from harness import placed, slow
from harness.jobs import CC, SOURCES, compiled
from harness.placements import ALGORITHMS, EVERYWHERE


@fixture
def seconds(pytestconfig):
    return pytestconfig.option.seconds or 600


@fixture
def in_numa_domains(sh, mpi):
    """Domains count only on nodes of over 16 ranks. These three differ in size, and interleave."""
    library = compiled(sh, "numa_domains.so", f"{CC} -shared -fPIC -Wl,--as-needed",
                       *SOURCES["numa_domains"])

    def run(command, ranks, **how):
        mpi(command, ranks, says="(?ms)in 3 NUMA domains.*^passed$", DOMAINS="1100210",
            METHANE_LOG="shm:info", options=f"-genv LD_PRELOAD {library}", **how)
    return run


@mark.parametrize("placement, arguments, ranks", [
    *(("shm", f"all {ranks} 40", ranks) for ranks in (1, 2, 3, 4, 6, 9)),
    ("mixed-ofi", "all 10 30", 5), ("mixed-ucx", "all 11 14", 8),
    ("ofi", "all 12 30", 3), ("ucx", "all 12 30", 3),
    ("shm", "io 21 250", 1), ("shm", "io 22 150", 3), ("mixed-ucx", "io 23 60", 4)])
def test_fixed_seed(mpi, arguments, ranks):
    mpi(f"generator {arguments}", ranks)


@mark.parametrize("placement, ranks", [("shm", 3), ("mixed-ofi", 5)])
def test_every_collective_in_every_form(mpi, ranks):
    mpi("generator collectives 30 1+", ranks, seconds=120)


@mark.parametrize("placement, ranks, rounds", [
    *((f"mixed-ofi+{name}", 5, "14") for name in ALGORITHMS),
    *(slow(f"shm+{name}", 6, "1+") for name in ALGORITHMS),
    *(slow(f"mixed-ucx+{name}", 7, "1+") for name in ALGORITHMS)])
def test_forced_algorithm(mpi, ranks, rounds):
    mpi(f"generator collectives 31 {rounds}", ranks, seconds=120)


@mark.host_only("the guest has no room for so many ranks")
@mark.parametrize("placement, ranks, rounds", [("shm", 19, 12), slow("mixed-ucx", 35, 20)])
def test_numa_domains(in_numa_domains, ranks, rounds):
    in_numa_domains(f"generator collectives 32 {rounds}", ranks, seconds=180)


def test_every_algorithm_is_forced(mpi):
    job = mpi.fails("generator collectives 1 1", says="must be", METHANE_COLL_ALGORITHM="ring")
    names = re.search(r"algorithm must be ([\w, ]+)", job.output)[1]
    assert set(re.split(", | or ", names)) == set(ALGORITHMS)


@mark.generator
@placed(EVERYWHERE)
def test_new_seed(mpi, seconds):
    mpi(f"generator all {int(time.time())} {seconds}s", 9, seconds=seconds + 300)


@mark.generator
@placed(EVERYWHERE)
def test_new_seed_for_each_algorithm(mpi, seconds):
    share = ceil(seconds / len(ALGORITHMS))
    for name in ALGORITHMS:
        mpi(f"generator collectives {int(time.time())} {share}s", 9, seconds=share + 300,
            METHANE_COLL_ALGORITHM=name)


@mark.generator
@mark.parametrize("placement, ranks", [("shm", 19), ("mixed-ucx", 35)])
def test_new_seed_in_numa_domains(in_numa_domains, ranks, seconds):
    in_numa_domains(f"generator collectives {int(time.time())} {seconds}s", ranks,
                    seconds=seconds + 300)
