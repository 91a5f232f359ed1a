"""Point-to-point messages."""

from pytest import mark

from harness import placed, slow
from harness.placements import EVERYWHERE


@mark.parametrize("command, ranks", [
    ("sizes 1", 2), ("modes", 2), ("order", 2), ("random 1 100", 4), ("probe", 2), ("cancel", 2),
    ("partitioned", 2), ("truncation", 2), ("long_offers", 2), ("completion threaded", 2),
    ("threads", 2), ("sleepers kinds", 2)])
@placed("shm shm+no-single-copy shm+kernel shm+pipeline shm+no-rings shm+one-ring "
        "shm+no-eager shm+no-spin shm+one-vci ofi ucx")
def test_traffic_on_every_path(mpi, command, ranks):
    mpi(command, ranks)


@mark.parametrize("placement, command, ranks", [
    ("shm", "random 2 500", 2), ("shm", "random 3 30", 9),
    ("mixed-ofi", "random 2 30", 5), ("mixed-ucx", "random 2 30", 5),
    ("shm", "persistent", 2), ("shm", "bottom", 2), ("shm", "self", 2), ("shm", "self", 0),
    ("shm", "flood", 2), ("shm", "flood sampled", 2), ("mixed-ofi", "buffering both-ways", 2)])
def test_messages(mpi, command, ranks):
    mpi(command, ranks)


@mark.parametrize("command", ["bsend", "buffering"])
@placed("shm mixed-ucx", slowly="mixed-ofi")
def test_buffering(mpi, command):
    mpi(command)


@mark.parametrize("command, placement", [
    ("attached_buffers", "shm"), ("attached_buffers", "mixed-ucx"),
    ("attached_buffers flushes", "shm"), ("attached_buffers flushes", "mixed-ofi")])
def test_attached_buffers(mpi, command):
    mpi(command)


@mark.host_only("600,000 messages take too long")
@mark.parametrize("placement, threads", [
    ("shm", 1), slow("shm", 4), slow("mixed-ofi", 1), slow("mixed-ucx", 4)])
def test_flood_from_15_senders(mpi, threads):
    mpi(f"incast {threads}", 16, seconds=180)


@mark.host_only("a million messages take too long")
@placed("ofi ucx")
def test_flood_over_the_network(mpi):
    mpi("flood", seconds=120)


@mark.parametrize("placement, how", [
    *(("shm", f"{call} {count}") for call in ("send", "isend") for count in (1, 64, 5000)),
    *((netmod, how) for netmod in ("ofi", "ucx")
      for how in ("send 1", "send 64", "isend 1", "isend 5000"))])
def test_nothing_is_stranded(mpi, how):
    mpi(f"stranded {how}")


@mark.parametrize("level", ["single", "multiple"])
@placed(f"{EVERYWHERE} shm+no-single-copy shm+kernel")
def test_transfers_go_on_while_a_rank_sleeps(mpi, level):
    mpi(f"overlap {level}")


def test_truncation_is_fatal_by_default(mpi):
    mpi.fails("truncation fatal", says="(?s)Waitall.*sent 8 bytes with tag 2")


def test_sizes_up_to_64_mib(mpi):
    mpi("sizes 64", seconds=180)


@mark.alone
@placed("shm ofi ucx")
def test_deep_queues_take_linear_time(mpi):
    mpi("deep_queues")


@mark.alone
def test_more_peers_than_rings(mpi):
    mpi("all_to_all", 64, seconds=120)


@mark.alone
@mark.parametrize("command, placement", [
    ("huge", "shm"), ("huge", "shm+no-single-copy"), ("huge window", "shm")])
def test_over_2_gib(mpi, command):
    mpi(command, seconds=120)


@mark.slow
@mark.alone
@mark.parametrize("command, placement", [
    ("huge", "ofi"), ("huge", "ucx"), ("huge window", "ofi"), ("huge window", "ucx"),
    ("bsend huge", "shm"), ("bsend huge", "mixed-ucx")])
def test_over_2_gib_slowly(mpi, command):
    mpi(command, seconds=300)
