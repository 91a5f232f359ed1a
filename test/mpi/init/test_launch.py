"""mpiexec, and the start of a job under other launchers or none. Hosts are loopback addresses."""

import signal
import subprocess

from pytest import fixture, mark

from harness import WRAPPERS

A, B, C = "127.0.0.2", "127.0.0.3", "127.0.0.4"
SLOW, UNREACHABLE, SILENT = "127.0.0.7", "127.0.0.8", "127.0.0.9"
MPIEXEC = f"$bin/mpiexec -iface lo -launcher rsh -launcher-exec {WRAPPERS}/pretend-rsh"
ALLOCATION = {"SLURM_JOB_ID": "7", "SLURM_NTASKS": "4", "SLURM_NPROCS": "4", "SLURM_PROCID": "0"}
STEP = ALLOCATION | {"SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "4"}


class Launcher:
    def __init__(self, mpi):
        self.sh, self.command, self.program = mpi.sh, MPIEXEC, mpi.program("launched")
        self.sh.names["launched"] = self.program
        self.sh.variables |= {"METHANE_NETMOD": "ucx", "TMPDIR": str(mpi.scratch)}
        self.sh.need_netmod("ucx")

    def __call__(self, arguments, seconds=20, **how):
        job = self.sh(f"{self.command} {arguments}", seconds=seconds, **how)
        return [line for line in job.output.splitlines() if line != "passed"]

    def fails(self, arguments, says, **variables):
        self(arguments, 50, says=f"(?s){says}", statuses=range(1, 256), **variables)


@fixture
def launch(mpi):
    return Launcher(mpi)


def on(*hosts):
    return [f"{host} {hosts.index(host)}" for host in hosts]


def habits(text):
    """The same file as other editors and people save it."""
    return [text, text.rstrip(), text.replace("\n", "\r\n"), text.replace("\n", "\r"),
            "\ufeff" + text, text.replace(" ", " \t ").replace("\n", "  \n"),
            f"\n# it's {'long ' * 8000}\n" + text.replace("\n", " # why\n  # 'more\n") + "\n\n"]


@mark.parametrize("variables, advice", [
    ({"OMPI_COMM_WORLD_SIZE": "4"}, "Open MPI's mpiexec.*Use Methane's mpiexec"),
    (STEP, "srun --mpi=pmix or srun --mpi=pmi2")])
def test_launcher_without_pmi_gets_advice(mpi, variables, advice):
    mpi.fails("launched", 0, says=advice, seconds=10, **variables)


@mark.parametrize("variables", [
    ALLOCATION, STEP | {"SLURM_STEP_ID": "4294967290"}, STEP | {"SLURM_PTY_PORT": "40000"},
    STEP | {"SLURM_STEP_NUM_TASKS": "1", "PMIX_RANK": "0"}, STEP | {"OMPI_COMM_WORLD_SIZE": "1"}
], ids=["sbatch", "salloc", "srun-pty", "one-task", "open-mpi-alone"])
def test_singleton_under_another_launcher(mpi, variables):
    mpi("launched", 0, says=r"\Ahere 0\npassed\n\Z", seconds=10, **variables)


def test_mpiexec_in_a_slurm_step(mpi):
    mpi("launched", says=r"\A(here 0\n){2}passed\n\Z", **STEP)


def test_singleton_cannot_spawn(mpi):
    mpi("launched alone", 0, seconds=10, METHANE_NETMOD="ucx")


def test_config_files(launch, sh):
    def given(contents):
        return f"-configfile {sh.write('file', contents)}"

    program = launch.program
    text = f"-genv A 1\n-n 1 \\\n{program} one \\\ntwo\n-n 1 {program} three\n-genv B 2\n"
    for variant in habits(text):
        assert launch(given(variant)) == ["here 0 [one] [two]", "here 0 [three]"]
    assert launch(given(f"""-n 1 "{program}" 'a b' "it's" "#" '' x="1 2" """)) == [
        "here 0 [a b] [it's] [#] [] [x=1 2]"]
    assert launch(given(f"-n 1 {program} {'x' * 20000}")) == [f"here 0 [{'x' * 20000}]"]
    assert launch(given(f"-n 1 {program}{' x' * 3000}")) == ["here 0" + " [x]" * 3000]
    assert launch(given("") + " -n 1 $launched") == ["here 0"]
    launch.fails(given(f"\n-n 1 {program} it's\n"), "line 2: a quote is not closed")
    launch.fails(given(text.encode("utf-16")), "UTF-16")
    launch.fails(given("# empty\n"), "no executable")
    launch.fails("-n 2", "no executable")
    launch.fails("-configfile missing", "missing.*No such file")


def test_host_files(launch, sh):
    def given(contents):
        return f"-f {sh.write('file', contents)}"

    for variant in habits(f'{A}:2\n"{B}"\n'):
        assert sorted(launch(given(variant) + " printenv LAUNCHED_ON")) == [A, A, B]
    launch.fails(given(f"{A}\n{B}:0\n") + " $launched", f"{B} needs a positive number.*line 2")
    launch.fails(f"-hosts {A}:two $launched", f"{A} needs a positive number.*not two")
    launch.fails(given(f"{A} binding=\n") + " $launched", "not binding=")
    launch.fails("-f", "missing command line argument")


def test_slurm_hosts(launch, sh):
    """Hydra looks the made-up names up, so this runs where no name server can be reached."""
    sh.write("own-options", '#!/bin/sh\nshift 6; exec "$@"', 0o755)
    launch.command = f"{WRAPPERS}/on-hosts loopback $PWD/own-options {MPIEXEC} -rmk slurm"
    for pattern, hosts in (("gpu[1-2],cpu3", ["cpu3", "gpu1", "gpu2"]),
                           ("gpu1-node4,big_mem", ["big_mem", "gpu1-node4"]),
                           ("r[1-2]n[09-10]-ib", ["r1n09-ib", "r1n10-ib", "r2n09-ib", "r2n10-ib"]),
                           ("c[1,3-4]", ["c1", "c3", "c4"])):
        slurm = {"SLURM_NNODES": str(len(hosts)), "SLURM_TASKS_PER_NODE": f"1(x{len(hosts)})"}
        found = launch("printenv LAUNCHED_ON", may_skip=True, SLURM_NODELIST=pattern, **slurm)
        assert sorted(found) == hosts
    launch.fails("$launched", "is no range of hosts", SLURM_NODELIST="c[1-", **slurm)


def test_lost_proxies(launch):
    launch.fails(f"-hosts {UNREACHABLE} $launched", f"no route.*status 255.*host {UNREACHABLE}")
    launch.fails(f"-hosts {A},{UNREACHABLE} $launched", "status 255")
    launch.fails(f"-n 1 $launched spawn '1 host={UNREACHABLE}'", f"host {UNREACHABLE}")
    launch.fails(f"-hosts {A} sh -c 'kill -9 $PPID; exec sleep 99'", f"proxy on host {A} has died")


@mark.slow
def test_silent_launcher(launch):
    launch.fails(f"-hosts {A},{SILENT} $launched", f"host {SILENT} has not connected")


def test_slow_mpiexec(launch):
    """It answers no proxy until it has launched them all, which can take long."""
    assert launch(f"-hosts {SLOW},{A} $launched") == on(SLOW, A)


def test_absent_ranks(launch):
    for hosts in (f"{A}:2", f"{A},{B}"):
        launch.fails(f"-hosts {hosts} -n 1 $launched : -n 1 ./missing",
                     "No such file.*rank 1 ended before MPI_Init")
    launch.fails("-n 1 $launched spawn '1 command=./missing'", "spawned rank 0 ended before")
    assert launch("-n 1 true : -n 1 sh -c 'sleep 0.1; echo late'") == ["late"]


def test_forwarding(launch, sh):
    """A signal and input arrive when the first host has finished, and then a rank fails."""
    sh.write("second", """exec 2>/dev/null; trap 'exit 3' USR1
        until [ -s proxy ]; do sleep 0.01; done
        while kill -0 $(cat proxy) && ! grep -q ') Z' /proc/$(cat proxy)/stat; do sleep 0.01; done
        echo ready; while :; do sleep 0.01; done""")
    job = sh.start(f"exec {MPIEXEC} -hosts {A},{B} -n 1 sh -c 'echo $PPID >proxy' : -n 1 sh second",
                   seconds=20, stdin=subprocess.PIPE)
    job.await_output(r"(?m)^ready\n")
    job.stdin.close()
    job.send_signal(signal.SIGUSR1)
    assert job.finish([3]).out.startswith("ready\n")


@mark.parametrize("hosts", ["localhost", A])
def test_long_input(sh, hosts):
    """Rank 0 reads it late, in part, or not at all. Its output must arrive whole."""
    sh("seq 1000000 >input")
    for script, output in (("sleep 0.2; cksum", "cksum <input"), ("cat", "cat input"),
                           ("head -n 2", "seq 2"), ("exec <&-; sleep 0.1; seq 99999", "seq 99999"),
                           ("true", "true")):
        sh(f"{MPIEXEC} -hosts {hosts} -n 1 sh -c '{script}' <input >output; {output} | cmp output",
           seconds=60)


def test_node_map(launch):
    assert launch(f"-hosts {A},{B},{A} $launched") == on(A, B, A)
    assert launch(f"-hosts {A}:2,{B}:2 -n 1 $launched spawn 9") == on(A, B, B, A, A, B, B, A, A)


@mark.slow
@mark.alone
def test_long_node_map(launch):
    """Without a map, the ranks find by their host's name that they share one node."""
    sizes = {f"127.0.2.{index + 1}": 1 + index % 2 for index in range(120)}
    hosts = ",".join(f"{host}:{size}" for host, size in sizes.items())
    assert launch(f"-hosts {hosts} $launched", 300, says=r"\npassed\n\Z") == [
        f"{host} 0" for host, size in sizes.items() for _ in range(size)]


def test_spawn_hosts(launch, sh):
    spawn = "-n 1 $launched spawn"
    assert launch(f"{spawn} '2 host={A}' '2 hosts={B},{C}' '1 host={A}'") == on(A, A, B, C, A)
    assert launch(f"{spawn} '1 path={launch.program.parent} command=launched' '1 arguments=1500'"
                  ) == ["here 0", "here 0" + " [x]" * 1500]
    assert launch(f"-hosts {A} {spawn} '1 hostfile={sh.write('file', B)}'",
                  HYDRA_LAUNCHER_EXTRA_ARGS="-a -b") == on(f"{B}-a-b")
