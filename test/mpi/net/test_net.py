"""Messages between nodes. On hosts nothing is faked: Hydra tells the nodes apart."""

from pytest import mark

from harness import placed, slow
from harness.placements import NETMODS


@mark.parametrize("scenario", ["wildcards", "fairness"])
@placed("mixed-ofi mixed-ucx")
def test_two_transports(mpi, scenario):
    mpi(f"two_transports {scenario}", 4)


@placed("ofi+net-min ucx+net-min ofi+net-max ucx+net-max")
def test_thresholds_at_the_ends_of_their_ranges(mpi):
    mpi("random 1 20", 3)


@placed("ofi ucx")
def test_long_message_arrives_while_its_sender_sleeps(mpi):
    mpi("sleeping_sender", seconds=20)


@placed("ofi ucx")
def test_read_only_memory(mpi):
    mpi("read_only", seconds=20)


@placed("ofi+native ucx+native")
def test_new_pages_at_an_old_address(mpi):
    mpi("remapped", seconds=20)


@mark.host_only("it makes a network of its own")
@placed("ofi ucx")
def test_host_with_only_loopback(mpi):
    mpi("random 1 10", hosts="loopback", seconds=30)


@mark.parametrize("hosts", ["veth", "dead-first"])
@mark.parametrize("netmod", NETMODS)
def test_two_hosts(mpi, netmod, hosts):
    mpi("two_hosts", 4, hosts=hosts, seconds=30, METHANE_NETMOD=netmod)


@mark.parametrize("netmod", ["ofi", slow("ucx")])
def test_lossy_cable(mpi, netmod):
    mpi("two_hosts", 4, hosts="lossy", METHANE_NETMOD=netmod)


@mark.slow
@mark.alone
@mark.parametrize("netmod", NETMODS)
def test_many_hosts(mpi, netmod, pytestconfig):
    """A rank may have to share its core with a hundred others."""
    mpi("many_hosts", pytestconfig.option.many_ranks, hosts="switch", seconds=1800,
        METHANE_NETMOD=netmod, METHANE_CONNECT_TIMEOUT="600")
