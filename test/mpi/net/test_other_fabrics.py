"""Jobs over TCP that meet the limits of other fabrics: see other_fabric.c."""

import re

from pytest import fixture, mark

from harness import placed, slow
from harness.jobs import CC, PASSED, SOURCES, compiled


@fixture
def fabric(sh):
    library = compiled(sh, "other_fabric.so", f"{CC} -shared -fPIC -Wl,--as-needed",
                       *SOURCES["other_fabric"])
    return {"options": f"-genv LD_PRELOAD {library}"}


@placed("ofi ucx")
def test_refused_endpoints_are_made_up_for(mpi, fabric):
    """Rank 0 has one endpoint, rank 1 all five, and rank 2 two, as far as `ulimit -l` allows."""
    job = mpi("few_endpoints", 3, says="(?m)^passed$", seconds=30, ENDPOINTS="1,5,2",
              METHANE_LOG="net:warn", **fabric)
    refusals = re.sub(r".*raise that limit.*", "", job.output)
    assert len(re.findall(r"VCI \d shares the first channel", refusals)) == 3 + 2
    assert refusals.count("windows share the first channel") == 2


@mark.slow
@mark.parametrize("command, ranks, endpoints", [
    ("threads several", 4, "1,3,5"), ("rma_random 6 20", 4, "1,2,2"), ("rma_calls", 4, "1"),
    ("spawn window", 2, "1,2")])
@placed("mixed-ofi mixed-ucx")
def test_programs_on_few_endpoints(mpi, fabric, command, ranks, endpoints):
    mpi(command, ranks, ENDPOINTS=endpoints, **fabric)


@mark.slow
@mark.alone
@placed("ofi ucx")
def test_idle_window_on_a_shared_endpoint_takes_no_cpu(mpi, fabric):
    mpi("rma_load 1 idle", ENDPOINTS="1,2", **fabric)


@mark.parametrize("placement, setting", [
    ("ofi+native", "METHANE_RMA_PATH=native"), ("ucx+atomics", "METHANE_RMA_ATOMICITY=network")])
def test_setting_that_needs_an_endpoint_is_named(mpi, fabric, setting):
    mpi.fails("few_endpoints outside", ENDPOINTS="5,1", METHANE_NET_VCIS="1", **fabric,
              says=f"rank 1 cannot make the window: {setting} needs a channel for windows")


@mark.parametrize("placement, command, size", [
    ("mixed-ucx", "spawn window", 4091), slow("shm-ucx", "ports", 146),
    slow("mixed-ucx", "spawn siblings", 1000), slow("shm-ucx", "spawn busy-parent", 1000)])
def test_long_address(mpi, fabric, command, size):
    """The netmod adds 5 bytes."""
    mpi(command, ADDRESS_SIZE=str(size), **fabric)


@mark.parametrize("placement, ranks, roles", [
    ("mixed-ucx", 2, "accept connect"), slow("shm-ucx", 1, "listen dial")])
def test_jobs_with_long_addresses_meet(mpi, fabric, ranks, roles):
    server, client = (mpi.start(f"two_jobs {role}", ranks, ADDRESS_SIZE="3000", **fabric)
                      for role in roles.split())
    client.finish(says=PASSED)
    server.finish(says=PASSED)


@placed("ucx")
def test_address_past_the_limit(mpi, fabric):
    mpi.fails("few_endpoints", ADDRESS_SIZE="4092", **fabric,
              says="address has 4097 bytes, and the limit is 4096; choose fewer devices")
