"""The netmods' conformance suite, on the device."""

import re

from pytest import mark

pytestmark = mark.rdma


def conform(sh, reads, only="*"):
    """The suite must pass, and the library print nothing. Datagrams can only emulate a read."""
    netmod = sh.variables["METHANE_NETMOD"]
    sh.need_netmod(netmod)
    sh.make("netmod-tests")
    options = f"--gtest_brief=1 '--gtest_filter={only}-{'Bulk' if reads else 'Reads'}.*'"
    output = sh(f"$build/unit/conformance {options} $prefix/lib/methane/netmod-{netmod}.so",
                says=r"PASSED  \] [1-9]", placed=True, NETMOD_LACKS="emulated" * reads).output
    assert not re.sub(r"(?m)^(Testing |\[==========\]|\[  PASSED  \]).*\n", "", output)


# One process plays over twenty ranks, which share its lock limit.
@mark.parametrize("placement, reads", [
    (fabric + user, reads) for user in ("", "+user-2g")
    for fabric, reads in (("ofi+verbs", True), ("ucx+rc", True), ("ucx+ud", False))])
def test_conformance(sh, reads):
    conform(sh, reads)


@mark.parametrize("placement", ["ucx+rc+user-8m"])
def test_sends_outnumber_the_pinned_buffers(sh):
    conform(sh, True, only="Frames.ShortOnesMayFollow*")
