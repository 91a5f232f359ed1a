"""Threads, and waiting without waste."""

from pytest import mark

from harness import placed, slow


@mark.parametrize("placement, ranks", [("shm", 3), ("mixed-ofi", 4), ("mixed-ucx", 4)])
def test_threads(mpi, ranks):
    mpi("threads several", ranks)


@mark.alone
@mark.parametrize("command, placement", [
    ("sleepers undisturbed", "shm"), ("sleepers full-ring", "shm"), ("sleepers async", "shm+async"),
    ("collapse", "shm"), ("collapse", "ofi"), ("collapse", "ucx")])
def test_threads_sleep_and_wake_when_they_should(mpi, command):
    mpi(command)


@mark.alone
@mark.parametrize("how, placement", [
    ("", "shm"), ("", "ofi"), ("", "ucx"),
    ("threaded", "shm"), ("threaded", "mixed-ofi"), ("threaded", "mixed-ucx"),
    slow("long", "shm"), slow("long", "ofi"), slow("long", "ucx")])
def test_waiting_takes_no_cpu(mpi, how):
    mpi(f"idle {how}", 5, seconds=120 if how == "long" else 60)


@mark.host_only("it names a provider of its own")
@placed("ofi+messages")
def test_sleeps_without_a_descriptor(mpi):
    mpi("timed_sleeps", FI_PROVIDER="shm")


@mark.alone
@mark.parametrize("placement, ranks, cores", [
    ("shm", 5, 2), ("shm", 3, 1), ("mixed-ofi", 5, 2), ("mixed-ucx", 5, 2)])
def test_more_ranks_than_cores(mpi, ranks, cores):
    mpi("crowding", ranks, cores=cores)


@mark.alone
def test_more_ranks_than_the_cpu_quota(mpi):
    mpi("crowding", 5, wrapper="with-cpu-quota")


@mark.soak
@placed("mixed-ofi mixed-ucx")
def test_soak(mpi, pytestconfig):
    seconds = pytestconfig.option.seconds or 1800
    mpi(f"soak {seconds}", 4, says="(?m)^passed$", seconds=seconds + 120)
