"""Ranks that are lost, and ranks that only seem so."""

from pytest import mark

from harness import placed, slow
from harness.placements import EVERYWHERE, NETMODS

SHORT_TIMEOUTS = {"METHANE_PEER_TIMEOUT": "3", "METHANE_CONNECT_TIMEOUT": "3"}


@mark.parametrize("command", ["dead_peer send", "dead_peer receive", "rma_mishaps fatal-holder"])
@placed("shm ofi ucx")
def test_loss_is_fatal_by_default(mpi, command):
    """Left to itself, mpiexec would end the job whether or not rank 0 had noticed."""
    mpi.fails(command, options="-disable-auto-cleanup", seconds=10,
              says="(?s)on rank 0: Fatal error.*rank 1 of MPI_COMM_WORLD on host")


@mark.parametrize("command", ["dead_peer send survive", "dead_peer receive survive",
                              "rma_mishaps dead-holder"])
@placed("shm ofi ucx")
def test_loss_returns_an_error(mpi, command):
    mpi.survives(command, seconds=10)


@mark.parametrize("placement, command, ranks, seconds", [
    ("shm", "rma_mishaps dead-private-holder", 2, 10),
    ("shm", "rma_mishaps dead-before-fence", 2, 10), ("shm", "collective_mishaps death", 3, 10),
    ("shm", "collective_errors loss", 2, 30), ("mixed-ucx", "collective_errors loss", 2, 30)])
def test_loss_in_an_epoch_or_a_collective(mpi, command, ranks, seconds):
    mpi.survives(command, ranks, seconds=seconds)


# The root of the collectives, a node's leader, and a rank inside their trees.
@mark.parametrize("placement, victim, ranks", [
    ("shm", 0, 8), ("ucx", 0, 8), ("mixed-ofi", 0, 8), ("mixed-ucx", 1, 6),
    ("shm", 4, 6), ("ofi", 4, 6), ("mixed-ucx", 4, 6)])
def test_no_collective_hangs(mpi, victim, ranks):
    mpi.survives(f"lost_member {victim}", ranks, seconds=30)


@mark.parametrize("how", ["testing", "unaware"])
@placed("shm mixed-ofi ucx")
def test_loss_before_any_contact(mpi, how):
    mpi.survives(f"survivors {how}", 4, seconds=30)


@mark.parametrize("who", ["sender", "threaded", "member"])
@placed("ofi", slowly="ucx")
def test_loss_while_idle(mpi, who):
    mpi.survives(f"silence dead-{who}", 6, seconds=20)


@placed("shm mixed-ofi mixed-ucx")
def test_leader_is_killed(mpi):
    mpi.survives("killed 0", 5, seconds=30)


@placed("ucx", slowly="ofi mixed-ofi mixed-ucx")
def test_rank_is_killed_while_its_watcher_is_stopped(mpi):
    """Rank 3 is a leaf of the tree, so only rank 2 watches it."""
    mpi.survives("killed 3 2", 4, seconds=30)


@placed("ucx", slowly="shm ofi mixed-ofi mixed-ucx")
def test_spawned_child_is_killed(mpi):
    mpi.survives("killed child", survivors=3, seconds=30)


@mark.slow
@mark.parametrize("netmod", NETMODS)
def test_rank_is_killed_on_another_host(mpi, netmod):
    mpi.survives("killed 3", 4, hosts="dead-first", seconds=30, METHANE_NETMOD=netmod,
                 VICTIM_HOST="beta")


@mark.alone
@mark.parametrize("netmod", ["ofi", slow("ucx")])
def test_cable_is_cut(mpi, netmod):
    how = SHORT_TIMEOUTS | {"hosts": "veth", "seconds": 20, "METHANE_NETMOD": netmod}
    mpi.survives("silence cut-survived", survivors=2, **how)
    mpi.fails("silence cut-fatal", says="rank 1 of MPI_COMM_WORLD on host beta", **how)


@mark.alone
@placed("ofi", slowly="ucx")
def test_busy_rank_is_alive(mpi):
    mpi("silence busy", **SHORT_TIMEOUTS)


@mark.alone
@placed("ofi ucx")
def test_stopped_rank_is_alive(mpi):
    mpi("stopped working 3", 6, METHANE_PEER_TIMEOUT="1", METHANE_CONNECT_TIMEOUT="2")


@mark.slow
@mark.parametrize("placement, doing, ranks", [
    *((placement, "working", 6) for placement in EVERYWHERE.split()),
    ("ofi", "finalizing", 2), ("ucx", "finalizing", 2)])
def test_rank_is_stopped_past_the_default_timeouts(mpi, doing, ranks):
    mpi(f"stopped {doing} 70", ranks, seconds=120)


@mark.host_only("only over TCP is a connection a descriptor")
@mark.parametrize("ranks, variables", [(2, {"METHANE_CONNECT_TIMEOUT": "3"}), slow(5, {})])
@placed("ofi ucx")
def test_rank_without_descriptors_is_named(mpi, ranks, variables):
    mpi.fails("no_descriptors", ranks, seconds=20, **variables,
              says="rank 1 of MPI_COMM_WORLD on host .*too many open files")


def test_flush_reports_a_lost_receiver(mpi):
    mpi.survives("lost_buffered")
