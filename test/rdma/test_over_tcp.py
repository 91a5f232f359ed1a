"""This folder's programs that need no device, on the host."""

from pytest import mark

from harness import placed

pytestmark = mark.slow


@mark.parametrize("command", [
    "forked after-messages", "forked with-a-window", "lock_limit long-message",
    "lock_limit many-messages", "lock_limit long-origins", "lock_limit long-window"])
@placed("ofi ucx")
def test_program(mpi, command):
    mpi(command, seconds=30)


@mark.parametrize("scenario", ["send", "receive", "put", "get"])
@placed("ofi ucx")
def test_killed_peer(mpi, scenario):
    mpi.survives(f"killed_peer {scenario}", seconds=30)
