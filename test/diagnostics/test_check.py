"""methane-check, on faked nodes. faulty_mpi.c gives it faults to find."""

import json
import re
import socket

from pytest import fixture, mark

from harness import placed, slow
from harness.jobs import compiled
from harness.shell import FAILURE

CHECK = "$bin/methane-check"
STEPS = "start connect short long read-only huge progress one-sided sleep finish".split()
HOST = socket.gethostname()
MIB = 1 << 20


@fixture
def check(sh):
    """Runs it, and adds the JSON file as `report`, and the steps in that by name as `steps`."""
    def run(arguments, ranks=2, statuses=(0,), **variables):
        wrapper = ""
        if "FAULT" in variables:
            wrapper = "env LD_PRELOAD=" + str(compiled(
                sh, "faulty_mpi.so", "mpicc -shared -fPIC -Wall -Wextra -Werror",
                sh.names["here"] / "faulty_mpi.c"))
        job = sh(f"$bin/mpiexec -n {ranks} {wrapper} {CHECK} --json-file report.json "
                 f"--huge-size=9M {arguments}", statuses=statuses, **variables)
        job.report = json.loads((sh.folder / "report.json").read_text())
        job.steps = {step["name"]: step for step in job.report["steps"]}
        job.results = {name: step["result"] for name, step in job.steps.items()}
        job.advice = {item["topic"]: item["text"] for item in job.report["advice"]}
        return job
    return run


@mark.parametrize("placement, ranks, nodes, pairs", [
    ("mixed-ofi", 3, 2, 1), ("ucx", 3, 3, 2), slow("ofi+native", 2, 2, 1),
    slow("mixed-ucx+native+atomics", 5, 2, 1)])
def test_all_steps_pass(sh, check, ranks, nodes, pairs):
    job = check("", ranks)
    netmod = sh.variables["METHANE_NETMOD"]
    assert job.err == "" and job.results == dict.fromkeys(STEPS, "passed")
    assert re.findall(r"(?m)^  (\S+) +passed after", job.out) == STEPS
    for pattern in (r"latency of 8 B +[\d.]+ .s", r"bandwidth of 4 MiB +[\d.]+ .B/s",
                    r"CPU use while idle +[\d.]+%", r"late after 20 ms +\d", r"lock limit +\w",
                    r"size of the message +9 MiB\n", rf"Nodes: {ranks} ranks on {nodes} nodes\n",
                    rf"\n    network +{netmod} netmod: (libfabric|UCX) \d.* on lo\n",
                    r"pinned by one rank +\d", r"long messages +[1-9]\d+, of which 0 fell back",
                    r"\nResult: passed\n\Z"):
        assert re.search(pattern, job.out)

    report, figures = job.report, {name: step["figures"] for name, step in job.steps.items()}
    assert [report[key] for key in ("version", "result", "ranks", "nodes")] == [
        1, "passed", ranks, nodes]
    kind, = report["node_kinds"]
    assert kind["hosts"] == [HOST] * nodes and f"METHANE_NETMOD={netmod}" in kind["settings"]
    latency = figures["short"]["latency_ns"]
    assert latency["samples"] == pairs and 0 < latency["min"] <= latency["median"] <= latency["max"]
    assert figures["long"]["bandwidth_bytes_per_second"]["samples"] == 2 * pairs
    assert figures["huge"]["long_messages"] == 2 * pairs
    path = "native" if "METHANE_RMA_PATH" in sh.variables else "packet"
    assert figures["one-sided"][f"{path}_operations"] > 20 * ranks
    assert "one_host" in job.advice and "nodes_differ" not in job.advice


@placed("ucx")
def test_finds_a_wrong_bit_in_every_step(check):
    job = check("", statuses=[1], FAULT="flip")
    assert job.report["result"] == "failed"
    for name, size in zip(STEPS[1:], (64, 1, MIB // 2, 8, 9 * MIB, 4 * MIB, None, 8)):
        fault, = job.steps[name]["faults"]
        wrong = f"1 wrong byte among {size}, the first at offset {size - 1}," if size else "5 wrong"
        assert fault.startswith(f"rank 0 on {HOST} got {wrong}")
        assert fault.endswith(f"from rank 1 on {HOST}") and fault in job.out
        assert f"the step {name} failed" in job.out


@placed("ucx")
@mark.parametrize("fault, step, words", [
    ("truncate", "short", "rank 0 on .* got 4096 bytes instead of 4097"),
    slow("short-get", "one-sided", "rank 1 on .* wrong bytes .* in gets between fences"),
    slow("lost-update", "one-sided", "rank 0 on .* wrong value 1 from MPI_Accumulate by rank 1"),
    slow("no-progress", "progress", "rank 0 on .* did not get 4 MiB while its sender, rank 1")])
def test_names_the_step_that_fails(check, fault, step, words):
    job = check(step, statuses=[1], FAULT=fault)
    assert job.results == {"start": "passed", "connect": "passed", step: "failed",
                           "finish": "passed"}
    assert re.search(words, job.out) and job.out.endswith(f"Result: the step {step} failed\n")
    assert f"`methane-check {step}`" in job.advice["step_failed"]


@placed("ucx")
def test_names_the_step_and_the_ranks_that_hang(check):
    job = check("--time-limit 2 short long", 4, [3], FAULT="hang", FAULTY_RANK="3")
    assert (job.results["short"], job.results["long"]) == ("timed out", "not run")
    assert job.out.endswith("Result: the step short timed out\n")
    assert sorted(re.findall(r"(?m)^methane-check: (.*)", job.err)) == [
        f"step short: rank {rank} on {HOST} is exchanging short messages with rank {other} on "
        f"{HOST} after 2 s" for rank, other in ((2, 3), (3, 2))]


@placed(slowly="ucx")
def test_start_that_hangs(check):
    job = check("--time-limit 1", statuses=FAILURE, FAULT="no-start")
    assert job.results["start"] == "timed out" and "no_connection" in job.advice
    assert "Result: the step start timed out\n" in job.out


@placed(slowly="ucx")
def test_error_of_a_call(check):
    job = check("one-sided", statuses=[1], FAULT="error", FAULTY_RANK="0")
    assert re.search("rank 0 .* had an error: .*MPI_Put", job.steps["one-sided"]["faults"][0])
    job = check("--time-limit 3 one-sided", statuses=[3], FAULT="error")
    assert re.search("methane-check: step one-sided: rank 1 .* had an error: .*MPI_Put", job.err)


@placed("ucx")
def test_job_that_is_ended_still_shows_its_step(check):
    job = check("short", statuses=FAILURE, FAULT="crash")
    assert job.results["short"] in ("unfinished", "failed") and "\n  short " in job.out
    job = check("", statuses=FAILURE, UCX_TLS="banana")
    assert job.results["start"] == "unfinished" and "\n  start " in job.out
    assert "UCX_TLS=banana" in job.err


@placed(slowly="ucx")
def test_many_nodes_have_few_connections_and_a_slow_pair_is_named(check):
    job = check("short", 13, FAULT="slow", FAULTY_RANK="6")
    assert job.steps["connect"]["figures"]["connections"] == 13 * 4
    assert job.steps["short"]["figures"]["latency_ns"]["samples"] == 7
    assert f"rank 6 on {HOST} with rank 7 on {HOST}" in job.advice["slow_pair"]
    assert "and 9 more\n" in job.out


@placed("ucx")
def test_nodes_that_differ_and_json_alone(sh):
    job = sh(f"$bin/mpiexec -n 2 {CHECK} --json connect : "
             f"-env METHANE_NET_FRAMES 9 -env FI_OPX_UUID 1234 "
             f"-env FI_CXI_COLL_MCAST_TOKEN 1234 {CHECK} --json connect")
    report = json.loads(job.out)
    usual, odd = report["node_kinds"]
    assert (len(usual["hosts"]), len(odd["hosts"])) == (2, 1)
    assert set(odd["settings"]) - set(usual["settings"]) == {"METHANE_NET_FRAMES=9"}
    assert "The nodes differ in their settings." in job.err


@placed("ucx")
@mark.parametrize("state, topics", [("4: ACTIVE", {"tcp_beside_rdma", "lock_limit"}),
                                    slow("1: DOWN", {"rdma_not_active"})])
def test_advice_for_a_node_with_an_rdma_device(sh, state, topics):
    """In a user namespace, not even root may exceed the lock limit."""
    sh.write("node", f"""
        mkdir -p class/net class/infiniband/mlx5_0/ports/1; mount --bind /sys/class/net class/net
        (cd class/infiniband/mlx5_0/ports/1
         echo {state} >state; echo InfiniBand >link_layer; echo 200 Gb/sec >rate)
        mount --rbind class /sys/class; mount -t tmpfs tmpfs /sys/fs/cgroup
        mkdir /sys/fs/cgroup/memory
        echo {64 * MIB} | tee /sys/fs/cgroup/{{memory.max,memory/memory.limit_in_bytes}} >/dev/null
        ulimit -l 64; exec "$@" """)
    job = sh("unshare --map-root-user --mount true || exit 77; unshare --map-root-user --mount "
             f"bash -e node $bin/mpiexec -n 2 {CHECK} --json huge", may_skip=True)
    report = json.loads(job.out)
    kind, = report["node_kinds"]
    rate = "200 Gb/sec" if "ACTIVE" in state else "not active"
    assert kind["rdma_devices"] == [f"mlx5_0 port 1: InfiniBand, {rate}"]
    assert kind["lock_limit_bytes"] == 64 << 10 and re.search("lock limit +64 KiB", job.err)
    assert {item["topic"] for item in report["advice"]} == topics | {"one_host"}
    # The two nodes share a quarter of the cgroup's memory.
    assert report["steps"][2]["figures"]["message_bytes"]["max"] == 8 * MIB


@mark.alone
@placed(slowly="ucx")
def test_message_of_over_a_gibibyte_needs_no_advice(check):
    job = check("--huge-size 1025M huge")
    assert job.steps["huge"]["figures"]["message_bytes"]["max"] == 1025 * MIB
    assert [*job.advice] == ["one_host"]


@placed(slowly="ucx")
def test_counts_messages_that_fall_back_to_packets(check):
    job = check("long", FAULT="gaps")
    assert 0 < job.report["long_messages_in_packets"] < job.report["long_messages"]
    assert "fallbacks" in job.advice and re.search(r"fell back to packets +[1-9]", job.out)


@placed(slowly="ucx")
def test_packets_may_wait_for_their_sender(check):
    assert "fallbacks" in check("progress", FAULT="gaps").advice


def test_one_node_is_told_what_to_do(sh, check):
    assert "`mpiexec -hosts a,b -n 2 methane-check`" in check("", 2, [2]).advice["one_node"]
    sh(CHECK, statuses=[2], says="only one node(?s:.*)Launch it on two nodes or more")


def test_options(sh):
    assert re.findall(r"(?m)^  (\w\S*) ", sh(f"{CHECK} --help").out) == STEPS[1:-1]
    assert re.fullmatch(r"Methane [\d.]+\n", sh(f"$bin/mpiexec -n 2 {CHECK} --version").out)
    for arguments, words in [("--jsno", 'unknown argument "--jsno"'),
                             ("lnog", 'unknown argument "lnog"'),
                             ("--time-limit 0", "--time-limit takes a number of seconds"),
                             ("--time-limit=1m", 'to 1000000, not "1m"'),
                             ("--huge-size -1", "--huge-size takes a size"),
                             ("--json-file", "--json-file takes the name of a file")]:
        assert sh(f"$bin/mpiexec -n 2 {CHECK} {arguments}", statuses=[2]).err.count(words) == 1
    sh.fails(f"{CHECK} --json-file no/such", "cannot write no/such: open: No such file")
    sh.fails(f"{CHECK} >/dev/full", "No space left")


def test_without_json_c(sh):
    sh("mkdir bin; cp $bin/methane-check bin; mkdir lib; ln -s $prefix/lib/libmpi.so.12 lib")
    sh("bin/methane-check --json", statuses=[2], says="built without json-c")
    sh("bin/methane-check", statuses=[2], says="Result: ")
