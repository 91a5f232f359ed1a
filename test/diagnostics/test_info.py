"""methane-info, and the summary of a job."""

import json
import re

from commands import INFO, info, job
from harness import ROOT, WRAPPERS, placed
from harness.shell import CORES

ON_ONE_CORE = f"taskset -c {CORES[0]}"


def test_text_has_every_section(sh):
    text = sh(INFO, METHANE_VCIS="3").out
    for pattern in (r"\AMethane \d+\.\d+\.\d+\n", r"topology +\d+ package", r"usable cores +\d",
                    r"single copy +\w", r"Netmod ofi \(selected\)\n  libfabric",
                    r"Netmod ucx\n  UCX", r"chosen +tcp on lo\n", r"scan +doubling +otherwise\n",
                    r"METHANE_VCIS=3 +environment\n +Independent message paths"):
        assert re.search(pattern, text)


def test_options(sh):
    assert "--json" in sh(f"{INFO} --help").out
    assert re.fullmatch(r"Methane [\d.]+\n", sh(f"{INFO} --version").out)
    sh.fails(f"{INFO} --jsno", "unknown argument --jsno")
    sh.fails(f"{INFO} settings >/dev/full", "cannot write")


def test_manual_has_the_selection(sh):
    page = (ROOT / "docs/collectives.md").read_text().replace("`", "")
    table = page.split("| Collectives | Algorithm | When |\n|---|---|---|\n")[1].split("\n\n")[0]
    documented = {}
    for names, algorithm, when in (line[2:-2].split(" | ") for line in table.splitlines()):
        for name in names.split(", "):
            documented.setdefault(name, []).append((algorithm, when.lower()))
    printed = {}
    for line in info(sh, "collectives"):
        printed.setdefault(line["collective"], []).append((line["algorithm"], line["when"].lower()))
    assert len(printed) == 22 and documented == printed


def test_forced_algorithms(sh):
    lines = info(sh, "collectives", METHANE_COLL_ALGORITHM=" Tree, bcast:rails,,scan:chain ")
    assert {(line["collective"], line["algorithm"]) for line in lines if line["forced"]} == {
        ("bcast", "rails"), ("reduce", "tree"), ("gather", "tree"), ("scatter", "tree"),
        ("scan", "chain")}
    sh.fails(f"{INFO} settings", "must be chain or doubling", METHANE_COLL_ALGORITHM="scan:tree")


def test_machine(sh):
    result = sh(f"{ON_ONE_CORE} {INFO} --json machine", METHANE_SINGLE_COPY="0",
                HWLOC_SYNTHETIC="pack:2 numa:2 core:3 pu:2")
    machine = json.loads(result.out)["machine"]
    del machine["cpu_quota_percent"]
    assert machine == {"packages": 2, "numa_nodes": 4, "cores": 12, "hardware_threads": 24,
                       "allowed_cores": 1, "usable_cores": 1,
                       "single_copy": {"allowed": False, "reason": "METHANE_SINGLE_COPY is off"}}


def test_single_copy_is_what_a_job_finds(sh):
    allowed = info(sh, "machine")["single_copy"]["allowed"]
    result = sh(job("long-message"), METHANE_VERBOSE="1")
    assert ("streamed 0" if allowed else "streamed 1") in result.out
    assert ("with single copy" if allowed else "without single copy") in result.err


def test_netmod_that_cannot_start_says_why(sh):
    ofi, ucx = info(sh, "netmods", FI_PROVIDER="banana", UCX_TLS="banana")
    assert (ofi["works"], ucx["works"]) == (False, False)
    assert "FI_PROVIDER=banana" in ofi["description"]
    assert {"provider": "tcp", "device": "lo", "verdict": "usable",
            "reason": "UCX_TLS or UCX_NET_DEVICES leaves it out"} in ucx["providers"]


def test_devices_that_are_passed_over_have_reasons(sh):
    result = sh(f"{WRAPPERS}/on-hosts dead-first $bin/mpiexec -n 1 {INFO} --json netmods",
                may_skip=True)
    for netmod in json.loads(result.out)["netmods"]:
        chosen, = [entry for entry in netmod["providers"] if entry["verdict"] == "chosen"]
        assert f"{chosen['provider']} on eth0" in netmod["description"]
        reasons = {entry["device"]: entry["reason"] for entry in netmod["providers"]
                   if entry["provider"] == chosen["provider"]}
        assert (reasons["eth0"], reasons["lo"]) == ("", "it does not leave this host")
        assert [one for one in netmod["providers"] if not one["reason"]] == [chosen]


@placed("mixed-ucx")
def test_one_summary_for_the_whole_job(sh):
    result = sh(f"{ON_ONE_CORE} {job('nothing', 4)}", METHANE_VERBOSE="1", METHANE_SINGLE_COPY="no")
    assert re.fullmatch(r"Methane: 4 ranks on 2 nodes; rank 0's node has 2 ranks on 1 usable core, "
                        r"and is oversubscribed\n"
                        r"Methane: within the node: shared memory, without single copy "
                        r"\(METHANE_SINGLE_COPY is off\)\n"
                        r"Methane: ucx netmod: UCX [\d.]+, tcp on lo\n", result.err)


def test_summary_of_one_rank(sh):
    assert re.fullmatch(r"Methane: 1 rank on 1 node; .* usable cores?\n",
                        sh(job("nothing", 1), METHANE_VERBOSE="on").err)
