"""Stall reports: each deadlock can be diagnosed from what its ranks print."""

import re
import subprocess
from pathlib import Path

from pytest import mark

from harness import placed
from harness.shell import ANY_STATUS

LOCK = 'lock on rank 0 of window "table"'


def report(rank, call, *sentences):
    """A pattern for a report that has these sentences in order. In them, * stands for any words."""
    lines = "".join(r"(?:  .*\n)*?  " + re.escape(sentence).replace(r"\*", ".*") + r"\.\n"
                    for sentence in sentences)
    return rf"Methane: rank {rank} has waited \d+ s in {call}, called from \S+\n{lines}"


def stall(sh, scenario, ranks, *reports, **variables):
    job = sh.start(f"exec $bin/mpiexec -n {ranks} $stalls {scenario}", stdin=subprocess.PIPE,
                   METHANE_STALL_SECONDS="1", **variables)
    for pattern in reports:
        job.await_output(pattern)
    return job


def diagnose(*arguments, **variables):
    job = stall(*arguments, **variables)
    job.terminate()
    return job.finish(ANY_STATUS).output


@mark.parametrize("placement, scenario, variables", [
    ("shm", "tag", {}), ("ofi", "tag", {}), ("shm+async", "tag", {}),
    ("shm", "tag threaded", {"METHANE_SPIN_US": "3600000000"})])
def test_mistyped_tag(sh, scenario, variables):
    output = diagnose(sh, scenario, 2, report(
        0, "MPI_Recv", "It waits for a message from rank 1 with tag 8 on MPI_COMM_WORLD",
        "Near miss: rank 1 sent tag 7; this receive wants tag 8"), **variables)
    assert "an MPI call" not in output
    (program, address), = re.findall(r"MPI_Recv, called from (\S+)\+(0x\w+)", output)
    file, line = sh(f"addr2line -e {program} {address}").out.split()[0].split(":")
    assert "MPI_Recv(" in Path(file).read_text().splitlines()[int(line) - 1]


@placed("shm ucx")
def test_exclusive_lock_never_released(sh, placement):
    held = "is held exclusively by rank 2"
    waiters = {
        "shm": [report(1, "MPI_Win_lock", f"It waits for the {LOCK}, which {held}")],
        "ucx": [report(1, "MPI_Win_unlock", 'It waits for rank 0 of window "table" to answer, '
                       "probably because the lock is not granted yet*"),
                report(0, "MPI_Barrier", f"The {LOCK} {held}; rank 1 waits for it")]}
    diagnose(sh, "exclusive-lock", 3, *waiters[placement], report(
        2, "MPI_Barrier", f"It holds an exclusive {LOCK}, and has not called MPI_Win_unlock"))


DEADLOCKS = {
    ("shared-lock threaded", 3): [
        report(1, "MPI_Win_lock", "*which is shared, and was last taken by rank 2"),
        report(2, "MPI_Barrier", f"It holds a shared {LOCK}*")],
    ("communicator threaded", 2): [
        report(0, "MPI_Wait", "It waits for a message from rank 0 (rank 1 of MPI_COMM_WORLD)"
               ' with tag 5 on communicator "solver"', "Near miss: rank 1 sent tag 5 on "
               'MPI_COMM_WORLD; this receive wants it on communicator "solver"'),
        report(1, "MPI_Send",
               "It waits for rank 0 to receive 1048576 bytes with tag 5 on MPI_COMM_WORLD")],
    ("source", 3): [
        report(0, "MPI_Probe", "It waits for a message from rank 1 with any tag on *",
               "Near miss: rank 2 sent tag 3; this receive wants it from rank 1"),
        report(1, "MPI_Sendrecv", "It waits for a message from any rank with tag 6 on *"),
        report(2, "MPI_Ssend", "It waits for rank 0 to receive 1 byte with tag 3 on *",
               "It has not received 1 message from rank 1 with tag 4 on MPI_COMM_WORLD")],
    ("many", 3): [
        report(0, "MPI_Waitall", "* with tag 1 on *", "* with tag 6 on *", "It waits for 4 more"),
        report(1, "MPI_Waitany", "* with tag 1 on *", "* with tag 2 on *"),
        report(2, "MPI_Waitsome", "* with tag 1 on *", "* with tag 2 on *")],
    **dict.fromkeys([("first-collective", 2), ("later-collective", 2)], [
        report(0, "MPI_Allreduce",
               "It waits for rank 1 of MPI_COMM_WORLD *a collective on MPI_COMM_WORLD"),
        report(1, "MPI_Finalize", "It waits for the other ranks to finalize")]),
    ("nonblocking-collective", 2): [
        report(0, "MPI_Wait",
               "It waits for rank 1 of MPI_COMM_WORLD *a collective on MPI_COMM_WORLD",
               "It has started a nonblocking MPI_Allreduce of 8 bytes on MPI_COMM_WORLD")],
    ("context-id threaded", 2): [
        report(0, "MPI_Comm_dup", 'It waits for rank 1 *a collective on *"solver"')],
    ("active-target", 3): [
        report(0, "MPI_Win_complete", 'It waits for rank 2 of window "table" to call MPI_Win_post',
               'Its epoch on window "table" is open: it has called MPI_Win_start'),
        report(1, "MPI_Win_wait", "It waits for the origins of * to call MPI_Win_complete"),
        report(2, "MPI_Win_fence", "It waits for the other ranks * MPI_Win_fence")],
}


@mark.parametrize("scenario, ranks", list(DEADLOCKS))
def test_deadlock(sh, scenario, ranks):
    diagnose(sh, scenario, ranks, *DEADLOCKS[scenario, ranks])


def test_slow_job_goes_on(sh):
    job = stall(sh, "slow", 2, report(1, "MPI_Recv", "* on communicator * (2 ranks)"))
    with job.stdin:
        job.stdin.write(b"\n")
    job.finish(says=r"Methane: rank 1 goes on after \d+ s\n")


def test_abort_ends_a_job_in_fortran(sh):
    sh("$bin/mpif90 $here/stall.f90 -o stall")
    result = sh("$bin/mpiexec -n 1 $PWD/stall", statuses=[1], METHANE_STALL_SECONDS="1",
                METHANE_STALL_ABORT="yes", says=r"Abort\(1\).*METHANE_STALL_ABORT is set")
    assert f"in MPI_Recv, called from {sh.folder}/stall+0x" in result.err
