"""methane-info, and the summary of a job."""

import json
import os

from harness import HERE, INFO, MPIEXEC, TOOLS, Test

NO_PRIVILEGE = 77


class Info(Test):
    def test_text_has_every_section(self) -> None:
        text = self.passes(self.command([INFO], METHANE_VCIS="3")).stdout
        for pattern in (r"\AMethane \d+\.\d+\.\d+\n", r"topology +\d+ package", r"usable cores +\d",
                        r"single copy +\w", r"Netmod ofi \(selected\)\n  libfabric",
                        r"Netmod ucx\n  UCX", r"chosen +tcp on lo\n",
                        r"METHANE_VCIS=3 +environment\n +Independent message paths"):
            self.assertRegex(text, pattern)

    def test_options(self) -> None:
        self.assertIn("--json", self.passes(self.command([INFO, "--help"])).stdout)
        self.assertRegex(self.passes(self.command([INFO, "--version"])).stdout,
                         r"\AMethane [\d.]+\n\Z")
        self.fails(self.command([INFO, "--jsno"]), "unknown argument --jsno")
        self.fails(self.command(["sh", "-c", '"$0" settings >/dev/full', INFO]), "cannot write")

    def test_machine(self) -> None:
        core = str(min(os.sched_getaffinity(0)))
        result = self.command(["taskset", "-c", core, INFO, "--json", "machine"],
                              HWLOC_SYNTHETIC="pack:2 numa:2 core:3 pu:2", METHANE_SINGLE_COPY="0")
        machine = json.loads(self.passes(result).stdout)["machine"]
        del machine["cpu_quota_percent"]
        self.assertEqual(machine, {
            "packages": 2, "numa_nodes": 4, "cores": 12, "hardware_threads": 24,
            "allowed_cores": 1, "usable_cores": 1,
            "single_copy": {"allowed": False, "reason": "METHANE_SINGLE_COPY is off"}})

    def test_single_copy_is_what_a_job_finds(self) -> None:
        allowed = self.info("machine")["single_copy"]["allowed"]
        result = self.passes(self.job("long-message", METHANE_VERBOSE="1"))
        self.assertIn("streamed 0" if allowed else "streamed 1", result.stdout)
        self.assertIn("with single copy" if allowed else "without single copy", result.stderr)

    def test_netmod_that_cannot_start_says_why(self) -> None:
        ofi, ucx = self.info("netmods", FI_PROVIDER="banana", UCX_TLS="banana")
        self.assertEqual((ofi["works"], ucx["works"]), (False, False))
        self.assertIn("FI_PROVIDER=banana", ofi["description"])
        self.assertIn({"provider": "tcp", "device": "lo", "verdict": "usable",
                       "reason": "UCX_TLS or UCX_NET_DEVICES leaves it out"}, ucx["providers"])

    def test_devices_that_are_passed_over_have_reasons(self) -> None:
        result = self.command([HERE.parent / "mpi/hosts/run", "dead-first", MPIEXEC, "-n", "1",
                               INFO, "--json", "netmods"])
        if result.returncode == NO_PRIVILEGE:
            self.skipTest("no privilege to make namespaces")
        for netmod in json.loads(self.passes(result).stdout)["netmods"]:
            chosen, = [entry for entry in netmod["providers"] if entry["verdict"] == "chosen"]
            self.assertIn(f"{chosen['provider']} on eth0", netmod["description"])
            reasons = {entry["device"]: entry["reason"] for entry in netmod["providers"]
                       if entry["provider"] == chosen["provider"]}
            self.assertEqual((reasons["eth0"], reasons["lo"]), ("", "it does not leave this host"))
            self.assertEqual([one for one in netmod["providers"] if not one["reason"]], [chosen])


class Summary(Test):
    def test_one_for_the_whole_job(self) -> None:
        core = str(min(os.sched_getaffinity(0)))
        result = self.command(["taskset", "-c", core, MPIEXEC, "-n", "4", TOOLS, "nothing"],
                              "mixed-ucx", METHANE_VERBOSE="1", METHANE_SINGLE_COPY="no")
        self.assertRegex(self.passes(result).stderr, (
            r"\AMethane: 4 ranks on 2 nodes; rank 0's node has 2 ranks on 1 usable core, "
            r"and is oversubscribed\n"
            r"Methane: within the node: shared memory, without single copy "
            r"\(METHANE_SINGLE_COPY is off\)\n"
            r"Methane: ucx netmod: UCX [\d.]+, tcp on lo\n\Z"))

    def test_one_rank(self) -> None:
        self.assertRegex(self.passes(self.job("nothing", 1, METHANE_VERBOSE="on")).stderr,
                         r"\AMethane: 1 rank on 1 node; .* usable cores?\n\Z")
