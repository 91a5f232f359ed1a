"""Revoking, agreeing and shrinking, with ranks that die and without."""

import re

from pytest import mark

from harness import placed
from harness.placements import EVERYWHERE
from harness.shell import ANY_STATUS

SURVIVING = {"options": "-disable-auto-cleanup", "statuses": ANY_STATUS}


@mark.parametrize("level", ["single", "multiple"])
@placed("shm mixed-ucx", slowly="ofi ucx mixed-ofi shm+mpich")
def test_revoke(mpi, level):
    mpi(f"revoke {level}", 4)


@mark.parametrize("scenario", ["wildcards", "all_of_several", "acknowledgement", "groups"])
@placed("shm mixed-ucx", slowly="ofi ucx mixed-ofi")
def test_loss(mpi, scenario):
    mpi.survives(f"losses {scenario}", 4, seconds=30)


@placed("mixed-ucx", slowly="shm ofi ucx mixed-ofi")
def test_survivors_spawn_a_replacement(mpi):
    mpi.survives("losses replacement", 4, survivors=4, seconds=30)


@placed("mixed-ofi", slowly="mixed-ucx")
def test_whole_node_is_lost(mpi):
    mpi.survives("losses node", 6, survivors=3, seconds=30, MPIR_CVAR_CLIQUES_BY_BLOCK="1")


@mark.parametrize("request_line", ["cmd=get_maxes", "cmd=lookup_name service=none"],
                  ids=["answered by the proxy", "answered by mpiexec"])
def test_mpiexec_outlives_a_rank_that_dies_before_its_answer(sh, request_line):
    """The proxy is stopped meanwhile, so that it finds the question and the death together."""
    sh.write("rank.sh", f"""if ((PMI_RANK == 1)); then sleep 1; echo survived; exit; fi
        echo cmd=init pmi_version=1 pmi_subversion=1 >&"$PMI_FD"; read -r <&"$PMI_FD"
        kill -STOP $PPID; echo {request_line} >&"$PMI_FD"
        (sleep 0.2; kill -CONT $PPID) {{PMI_FD}}>&- &
        kill -KILL $$""")
    sh("$bin/mpiexec -disable-auto-cleanup -n 2 bash rank.sh", "survived", statuses=ANY_STATUS)


def kill_at_random(mpi, seed):
    """The others must also survive a rank that UCX 1.13 aborts: see docs/recovery.md."""
    output = mpi(f"random_kills {seed}", 8, says="survived", **SURVIVING).output
    aborted = len(re.findall(r"Assertion .*UCP_WIREUP_MSG_EP_REMOVED.* got REP", output))
    spared = 7 - seed % 3
    assert spared - aborted <= len(re.findall(r"(?m)^survived$", output)) <= spared


@mark.parametrize("placement, seed", [
    (placement, 2 + 3 * number) for number, placement in enumerate(EVERYWHERE.split())])
def test_random_kills(mpi, seed):
    kill_at_random(mpi, seed)


@mark.slow
@placed(EVERYWHERE)
def test_ten_random_kills(mpi):
    for seed in range(10):
        kill_at_random(mpi, seed)


@mark.kills
@mark.parametrize("first", range(10, 200, 10))
@placed(EVERYWHERE)
def test_many_random_kills(mpi, first):
    for seed in range(first, first + 10):
        kill_at_random(mpi, seed)


@mark.parametrize("binding", ["mpi", "f08"])
def test_fortran(mpi, binding):
    mpi.survives(f"fortran_recovery_{binding}", 3, seconds=30)


@placed("shm mixed-ofi")
def test_example(mpi):
    mpi("resilient_solver", 5, says=r"on 3 of 5 ranks.*\(correct\)", **SURVIVING)
