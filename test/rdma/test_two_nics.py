"""A rank that has two devices to itself. The second would stay, so each test boots a guest."""

import re

from pytest import mark

from harness.placements import environment

pytestmark = mark.rdma


def with_two_nics(sh, command, says):
    """Returns the packets that each device has received."""
    sh.need_netmod("ofi")
    guest = "$root/maint/in-rdma-guest --cache $build/rdma-guest"
    output = sh(f"{guest} $here/with-two-nics {command}", says, seconds=1200,
                **environment("ofi+verbs")).output
    assert "verbs;ofi_rxm on rxe0, reading also over rxe1" in output
    return [int(count) for count in re.findall(r"(?m)^rxe\d received (\d+)$", output)]


def test_both_carry_long_messages(sh, mpi):
    job = f"env METHANE_VERBOSE=1 $bin/mpiexec -n 2 {mpi.program('fabric_costs')} very-long"
    first, second = with_two_nics(sh, job, r"(?m)^passed$")
    assert second > first / 2


def test_conformance(sh):
    sh.make("netmod-tests")
    suite = ("env NETMOD_LACKS=emulated $build/unit/conformance --gtest_brief=1 "
             "'--gtest_filter=Reads.*:Closing.*:Sleep.*' $prefix/lib/methane/netmod-ofi.so")
    assert min(with_two_nics(sh, suite, r"PASSED  \] [1-9]")) > 0
