"""What only a fabric that registers memory can show. test/mpi's jobs also run in the guest."""

from pytest import mark, param

from harness.jobs import PASSED
from harness.placements import LOOPBACK
from harness.shell import ANY_STATUS

pytestmark = mark.rdma

FABRICS = ["ofi+verbs", "ucx+rc", "ucx+ud"]
AS_USER = [f"{fabric}+user" for fabric in FABRICS]
AS_BOTH = FABRICS + AS_USER
# With no time-out to end it, a job that waits for its peer hangs.
NO_TIMEOUTS = {"METHANE_CONNECT_TIMEOUT": "0", "METHANE_PEER_TIMEOUT": "0"}
BLAMES_A_PEER = "A process has failed|of MPI_COMM_WORLD on host"
NAMES_THE_LIMIT = rf"(?s)\A(?!.*({BLAMES_A_PEER})).*Fatal error.*ulimit -l"


def each(scenarios, placements, in_slice=()):
    """Every scenario in every placement. The slice names some, as "SCENARIO PLACEMENT"."""
    cases = {f"{scenario} {placement}": (scenario, placement)
             for scenario in scenarios.split() for placement in placements}
    assert cases.keys() >= set(in_slice)
    return mark.parametrize("scenario, placement", [
        param(*values, marks=[mark.rdma_slice] * (name in in_slice))
        for name, values in cases.items()])


def unpin(sh):
    """Leaves the choice of the network to the netmod."""
    for name in ("FI_PROVIDER", *(name for name in LOOPBACK if name.startswith("UCX_"))):
        sh.variables.pop(name, None)


@mark.parametrize("placement, network", [
    ("ofi+verbs", "verbs;ofi_rxm on rxe0"), ("ucx+rc", "rc_verbs.* on rxe0"),
    ("ucx+ud", ", ud_verbs on rxe0")])
def test_placement_is_on_the_device(mpi, network):
    mpi("finalize", says=f"netmod: .*{network}", seconds=10, METHANE_VERBOSE="1")


@mark.parametrize("placement, network", [
    param("ofi+verbs+user", "verbs;ofi_rxm", marks=mark.rdma_slice), ("ofi+verbs", "verbs;ofi_rxm"),
    ("ucx+rc+user", "rc_verbs"), ("ucx+rc", "rc_verbs")])
def test_device_is_the_default(mpi, sh, network):
    """Its completion queues are shorter than those that rxm asks for by default."""
    unpin(sh)
    mpi("finalize", says=f"netmod: .*{network}", seconds=10, METHANE_VERBOSE="1")


@mark.parametrize("placement", ["ofi+verbs"])
def test_provider_that_cannot_open_an_endpoint(mpi, sh):
    """The device has no queues this long. If the job goes on with another provider, it says so."""
    unpin(sh)
    mpi("finalize", says=r"Methane: .*verbs", seconds=10, METHANE_VERBOSE="1",
        FI_UNIVERSE_SIZE="100000")


@each("sends updates exposed", AS_BOTH,
      ["sends ofi+verbs+user", "updates ofi+verbs+user", "updates ucx+rc+user"])
def test_read_only_memory(mpi, scenario):
    mpi(f"read_only {scenario}", seconds=10)


@each("updates", [f"{fabric}+native+atomics" for fabric in AS_BOTH])
def test_read_only_operands_of_native_atomics(mpi, scenario):
    mpi(f"read_only {scenario}", seconds=10)


@each("long-message many-messages long-origins long-window", AS_USER,
      ["many-messages ofi+verbs+user", "many-messages ucx+rc+user"])
def test_more_than_the_lock_limit(mpi, scenario):
    mpi(f"lock_limit {scenario}", seconds=20)


@each("long-message many-messages long-window", [f"{fabric}+user-8m" for fabric in FABRICS])
def test_default_lock_limit_works_or_is_named(mpi, scenario):
    job = mpi(f"lock_limit {scenario}", says="", statuses=ANY_STATUS, seconds=20, **NO_TIMEOUTS)
    job.await_output(PASSED if job.returncode == 0 else NAMES_THE_LIMIT)


@each("long-message", [f"{fabric}+user-64k" for fabric in FABRICS])
def test_useless_lock_limit_is_named(mpi, scenario):
    mpi.fails(f"lock_limit {scenario}", says=NAMES_THE_LIMIT, seconds=10, **NO_TIMEOUTS)


@each("send receive put get", FABRICS, ["put ucx+rc"])
def test_killed_peer(mpi, scenario):
    mpi.survives(f"killed_peer {scenario}", seconds=10)


@each("after-messages with-a-window", AS_BOTH, ["with-a-window ucx+rc"])
def test_fork(mpi, scenario):
    mpi(f"forked {scenario}", seconds=10)


@each("messages origins windows heap", AS_BOTH, ["messages ofi+verbs", "messages ucx+rc"])
def test_new_pages_at_an_old_address(mpi, scenario):
    mpi(f"remapped {scenario}", seconds=10)


@each("one-buffer", [placement for placement in AS_BOTH if "+ud" not in placement],
      ["one-buffer ofi+verbs", "one-buffer ucx+rc"])
def test_registrations_are_cached(mpi, scenario):
    """Datagrams are copied, and register nothing."""
    mpi(f"registrations {scenario}", seconds=20)


@each("pinned", FABRICS, ["pinned ucx+rc"])
def test_pinned_memory(mpi, scenario):
    """As root, whom no limit would stop."""
    mpi(f"registrations {scenario}", seconds=10)


@mark.parametrize("placement", AS_BOTH)
def test_long_message_arrives_while_its_sender_sleeps(mpi):
    mpi("sleeping_sender", seconds=10)


@mark.parametrize("placement", [*FABRICS, "ofi+verbs+user-8m", "ucx+rc+user-8m"])
def test_methane_check_passes(sh):
    sh("$bin/mpiexec -n 2 $bin/methane-check --huge-size=9M --time-limit=600", placed=True,
       says=r"(?s)pinned by one rank +[1-9].*\nResult: passed\n", seconds=60)
