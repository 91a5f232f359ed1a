"""The counters, as MPI_T and METHANE_STATS give them."""

import json

from pytest import mark

from commands import documented, job
from harness import placed
from harness.shell import FAILURE

MIB = 1 << 20


def statistics(sh, scenario, ranks=2, **variables):
    sh(job(scenario, ranks), METHANE_STATS="stats.json", **variables)
    return json.loads((sh.folder / "stats.json").read_text())


def sender(sh, scenario, **variables):
    counters = statistics(sh, scenario, **variables)["ranks"][0]["counters"]
    return {name.removeprefix("methane_"): value for name, value in counters.items()}


def test_reference_page_lists_the_variables(sh):
    lines = sh(job("list", 1)).out.splitlines()[:-1]
    assert documented("Counters") == [line.split("\t") for line in lines]


@mark.parametrize("placement, used, unused", [("shm", "shm", "net"), ("ofi", "net", "shm")])
def test_messages_by_protocol_and_transport(sh, used, unused):
    counters = sender(sh, "traffic", METHANE_SINGLE_COPY="0")
    assert counters[f"{used}_rendezvous_messages"] == 5
    assert counters[f"{used}_rendezvous_bytes"] == 5 * MIB
    assert counters[f"{used}_streamed_bytes"] == (5 if used == "shm" else 2) * MIB
    assert not any(counters[name] for name in counters if name.startswith(unused))


def test_queues_sleeps_and_flow_control(sh):
    sh(job("pressure", 1), METHANE_UNEXPECTED_LIMIT="1M")
    sh(job("sleeper", 1))


@mark.parametrize("placement, wanted, path", [
    ("shm", "auto", "direct"), ("shm", "messages", "shm"),
    ("ucx", "auto", "network"), ("ucx", "native", "native")])
def test_operations_by_path(sh, wanted, path):
    counters = sender(sh, "one-sided", METHANE_RMA_PATH=wanted)
    assert {name: value for name, value in counters.items()
            if name.endswith("_operations") and value} == {f"rma_{path}_operations": 9}


@placed("ucx")
def test_override_of_the_eager_limit_takes_effect(sh):
    def rendezvous(limit):
        overrides = {"ucx/tcp": {"net_eager_limit": limit}}
        file = sh.write("settings.json", json.dumps({"version": 1, "overrides": overrides}))
        # By default, credit for all 5 MiB is lent only once a send has asked for it.
        counters = sender(sh, "traffic", METHANE_CONFIG=file, METHANE_UNEXPECTED_LIMIT="32M")
        return counters["net_rendezvous_messages"]

    assert rendezvous("1M") == 0
    assert rendezvous("0") >= 15  # Making a communicator adds a few.


@placed("mixed-ucx")
def test_file_has_every_rank_and_the_totals(sh):
    file, name = statistics(sh, "by-rank", 7), "methane_shm_rendezvous_messages"
    assert file["version"] == 1
    assert [entry["rank"] for entry in file["ranks"]] == list(range(7))
    assert {entry["node"] for entry in file["ranks"]} == {0, 1}
    assert [entry["counters"][name] for entry in file["ranks"]] == list(range(7))
    assert file["totals"][name] == 21
    assert list(file["ranks"][0]["counters"]) == [row[0] for row in documented("Counters")]


@placed("shm-ucx")
def test_spawned_job_has_a_file_of_its_own(sh):
    assert len(statistics(sh, "spawn")["ranks"]) == 2
    child, = sh.folder.glob("stats.json.[0-9]*")
    assert len(json.loads(child.read_text())["ranks"]) == 1


@mark.parametrize("placement, scenario", [("shm", "abort"), ("mixed-ucx", "fatal-error")])
def test_rank_that_ends_the_job_writes_its_own(sh, scenario):
    name = sh.write("stats.json", "an earlier and longer file" * 1000)
    sh.fails(job(scenario, 3), "on rank 2", METHANE_STATS=name)
    file = json.loads((sh.folder / name).read_text())
    assert (file["version"], [rank["rank"] for rank in file["ranks"]]) == (1, [2])
    assert file["totals"]["methane_shm_rendezvous_bytes"] == 2 * MIB


def test_one_of_the_ranks_that_end_the_job_writes(sh):
    name = sh.write("stats.json", "an earlier file")
    sh.fails(job("all-abort", 6), "Abort(3)", METHANE_STATS=name)
    assert len(json.loads((sh.folder / name).read_text())["ranks"]) == 1


def test_job_that_is_killed_changes_no_file(sh):
    for name in (sh.write("earlier.json", "{}"), "new.json"):
        sh(job("die", 1), statuses=FAILURE, METHANE_STATS=name)
    assert {file.name: file.read_text() for file in sh.folder.iterdir()} == {"earlier.json": "{}"}


def test_file_that_cannot_be_written(sh):
    result = sh.fails(job("nothing"), "METHANE_STATS=nowhere/stats.json: No such file",
                      METHANE_STATS="nowhere/stats.json")
    assert "passed" not in result.out
    result = sh(job("nothing"), METHANE_STATS="/dev/full")
    assert "METHANE_STATS=/dev/full: No space left" in result.err
