"""MPI jobs on the providers that the libfabric shim imitates, with its counts, and on psm3."""

import json

from pytest import fixture, mark

from harness import ROOT, slow
from harness.jobs import PASSED
from harness.shell import BUILD_SECONDS, FAILURE, lock

PROFILES = ["verbs", "efa", "cxi", "psm2", "opx"]
MIB = 1 << 20


@fixture
def placement(monkeypatch):
    """The shim loads libfabric before Methane can keep that away from the signal handlers."""
    monkeypatch.setenv("IPATH_NO_BACKTRACE", "1")
    return "ofi"


@fixture
def job(sh, mpi):
    sh.need_netmod("ofi")
    sh.make("$build/unit/ofi-shim.so")

    def run(profile, command, ranks=2, **how):
        """Returns each rank's counts. The launcher itself does not load the shim."""
        counts = sh.folder / "counts"
        counts.write_text("")
        how = {"OFI_SHIM": profile, "FI_PROVIDER": profile, "OFI_SHIM_COUNTS": str(counts)} | how
        mpi(command, ranks, options=f"-genv LD_PRELOAD {sh.build}/unit/ofi-shim.so", **how)
        return sorted(map(json.loads, counts.read_text().splitlines()), key=lambda it: it["rank"])

    return run


@mark.parametrize("profile, registers, reads, injects", [
    ("verbs", True, True, True), ("cxi", True, True, True), ("efa", True, False, True),
    ("psm2", False, False, True),
    ("opx", False, False, False)])  # It injects 16 bytes, and a frame's header has 24.
def test_counts(job, profile, registers, reads, injects):
    """A thousand long sends from one buffer, and a thousand short ones in bursts."""
    sender, receiver = job(profile, "fabric_costs one-buffer")
    for rank in sender, receiver:
        assert rank["registrations"] == int(registers)
    assert (sender["reads"], receiver["reads"]) == (0, 1000 if reads else 0)
    # The long sends account for up to a thousand more.
    assert sender["injects"] >= (2000 if reads else 1000) if injects else sender["injects"] == 0
    assert profile != "cxi" or sender["queue"] >= 131072


@mark.parametrize("profile", PROFILES)
@mark.parametrize("command, ranks, variables", [
    ("random 1 30", 3, {}), ("rma_random 7 6", 2, {"METHANE_RMA_ATOMICITY": "network"}),
    *(slow(command, ranks, {}) for command, ranks in [
        ("sizes 1", 2), ("cancel", 2), ("threads", 2), ("rma_calls", 4)])],
    ids=lambda value: value.split()[0] if type(value) is str else "")
def test_job(job, profile, command, ranks, variables):
    assert len(job(profile, command, ranks, **variables)) == ranks


def test_job_without_reads(job):
    for rank in job("no_reads", "sizes 1"):
        assert (rank["registrations"], rank["reads"]) == (0, 0)


@mark.parametrize("profile, reads", [("verbs", 0), slow("cxi", 1), slow("efa", 0)])
def test_read_only_memory(job, profile, reads):
    assert [rank["reads"] for rank in job(profile, "fabric_costs read-only")] == [reads] * 2


def test_five_channels_pin_under_64_mib(job):
    for rank in job("verbs", "fabric_costs five-channels"):
        assert 45 * MIB < rank["pinned"] < 64 * MIB


@mark.parametrize("profile, limit, command, registers", [
    ("verbs", 64, "many-in-flight", True), ("verbs", 64, "long-then-channels", True),
    ("verbs", 8, "many-in-flight", False),  # Its two channels leave no room for a message.
    slow("cxi", 8, "many-in-flight", True), slow("efa", 8, "many-in-flight", True)])
def test_lock_limit(job, profile, limit, command, registers):
    for rank in job(profile, f"fabric_costs {command}", OFI_SHIM_LOCK_LIMIT=str(limit * MIB)):
        assert (rank["registrations"] > 0) == registers


def test_lock_limit_that_is_too_low(job):
    job("verbs", "fabric_costs", statuses=FAILURE, OFI_SHIM_LOCK_LIMIT="65536",
        FI_PROVIDER="verbs,net,tcp",
        says=r"needs 3\d\d\d KiB of locked memory, but ulimit -l is 64 KiB; raise that limit")


# Of fabric_costs' scenario very-long.
VERY_LONG_BYTES = 300 * (MIB + 1)


@mark.parametrize("profile", ["verbs", slow("cxi")])
def test_long_messages_are_read_over_every_nic(job, profile):
    """The first NIC stands in for the others until they have connected."""
    sender, receiver = job(profile, "fabric_costs very-long", OFI_SHIM_NICS="3")
    assert sum(receiver["bytes_read"]) == VERY_LONG_BYTES and receiver["reads"] == 3 * 300
    assert min(receiver["bytes_read"]) > VERY_LONG_BYTES / 6
    assert sender["registrations"] == 3


@mark.parametrize("fault, reads", [
    ({"OFI_SHIM_UNPLUGGED": "1"}, 2), ({"OFI_SHIM_FAULTY": "1"}, 2),
    slow({"OFI_SHIM_UNPLUGGED": "1", "OFI_SHIM_REGIONS": "2"}, 100)],
    ids=["unplugged", "faulty", "unregistered"])
def test_first_nic_stands_in_for_a_bad_one(job, fault, reads):
    """What it cannot register then, it reads in pieces."""
    _, receiver = job("verbs", "fabric_costs very-long", OFI_SHIM_NICS="2", **fault)
    assert receiver["bytes_read"][0] == VERY_LONG_BYTES and receiver["reads"] >= reads * 300
    assert (receiver["bytes_read"][1] > 0) == ("OFI_SHIM_FAULTY" in fault)


def test_lock_limit_leaves_a_rank_one_nic(job):
    _, receiver = job("verbs", "fabric_costs very-long", OFI_SHIM_NICS="2",
                      OFI_SHIM_LOCK_LIMIT=str(64 * MIB))
    assert receiver["bytes_read"] == [VERY_LONG_BYTES, 0]


def test_ranks_with_different_numbers_of_nics(job, sh, mpi):
    rank = ("-n 1 env LD_PRELOAD=$build/unit/ofi-shim.so OFI_SHIM=verbs FI_PROVIDER=verbs "
            f"OFI_SHIM_NICS={{}} {mpi.program('random')} 1 30")
    sh(f"$bin/mpiexec {' : '.join(map(rank.format, (1, 2, 4)))}", PASSED, seconds=60, placed=True)


def test_next_provider_is_taken_with_a_warning(job):
    warning = (r"(Methane: warning: using libfabric \S+ provider (net|tcp) on lo \(in place of "
               r"provider psm2 on lo: cannot open an endpoint: No such device\)\n){2}")
    job("psm2", "fabric_costs read-only", OFI_SHIM_ENDPOINTS="0", FI_PROVIDER="psm2,net,tcp",
        says=PASSED.replace("passed", warning + "passed"))


@mark.parametrize("first, second, advice", [
    ("FI_PROVIDER=verbs", "FI_PROVIDER=tcp", "set FI_PROVIDER alike"),
    ("OFI_SHIM=cxi FI_PROVIDER=cxi", "OFI_SHIM=efa FI_PROVIDER=efa", "set FI_PROVIDER alike"),
    ("FI_PROVIDER=verbs", f"FI_PROVIDER=verbs OFI_SHIM_LOCK_LIMIT={8 * MIB}",
     "set ulimit -l and FI_OFI_RXM_BUFFER_SIZE alike")], ids=["provider", "reads", "frames"])
def test_ranks_that_disagree(job, sh, mpi, first, second, advice):
    rank = (f"-n 1 env LD_PRELOAD=$build/unit/ofi-shim.so OFI_SHIM=verbs {{}} "
            f"{mpi.program('fabric_costs')} read-only")
    sh(f"$bin/mpiexec {rank.format(first)} : {rank.format(second)}", advice, FAILURE, seconds=30)


@mark.peers
@mark.parametrize("command", ["fabric_costs", "random 1 30", "rma_random 7 6"])
def test_psm3(sh, mpi, command):
    """Intel MPI's build of it. It takes loopback for a NIC once that seems to have a link."""
    with lock(sh.config, "peers"):
        sh("$root/maint/bench --install-only --peers intel", seconds=BUILD_SECONDS)
    (sh.folder / "libpsm3-fi.so").symlink_to(ROOT / "build/peers/intel/lib/libpsm3-fi.so")
    (sh.folder / "lo").mkdir()
    for name, value in {"operstate": "up", "speed": "100000", "mtu": "9000"}.items():
        sh.write(f"lo/{name}", value + "\n")
    mpi(command, says=r"(?ms)provider psm3 on lo$.*^passed$", METHANE_VERBOSE="1",
        FI_PROVIDER="psm3", FI_PROVIDER_PATH=str(sh.folder), PSM3_HAL="sockets",
        PSM3_SYSFS_PATH=str(sh.folder / "lo"), PSM3_DEVICES="self,nic", PSM3_NIC_LOOPBACK="1")
