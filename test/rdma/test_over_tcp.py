"""This folder's programs that need no device, on the host."""

from pytest import mark

from harness import placed

pytestmark = mark.slow


@mark.parametrize("scenario", ["after-messages", "with-a-window"])
@placed("ofi ucx")
def test_fork(mpi, scenario):
    mpi(f"forked {scenario}", seconds=30)


@mark.parametrize("scenario", ["send", "receive", "put", "get"])
@placed("ofi ucx")
def test_killed_peer(mpi, scenario):
    mpi.survives(f"killed_peer {scenario}", seconds=30)
