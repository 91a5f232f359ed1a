"""The conformance suite, on the fake netmod and on each module, over loopback."""

import re

import pytest
from pytest import fixture, mark

from harness import slow
from harness.shell import BUILD_SECONDS, lock


@fixture(params=["system", pytest.param("conda-forge", marks=mark.peers)])
def libraries(request):
    return request.param


@fixture
def conform(sh, libraries):
    sh.make("netmod-tests")
    modules, shim = sh.prefix / "lib/methane", sh.build / "unit/ofi-shim.so"
    if libraries == "conda-forge":
        with lock(sh.config, libraries):
            sh("$here/build-with-conda $output/conda-forge", seconds=BUILD_SECONDS)
        modules, shim = (sh.output / libraries / name for name in ("netmods", "unit/ofi-shim.so"))

    def run(netmod, reads=False, profile="", only="*", statuses=(0,), **variables):
        """The suite must pass, and the library print nothing. A profile is one of the shim's."""
        subject = netmod
        if not netmod.startswith("fake"):
            sh.need_netmod(netmod)
            subject = modules / f"netmod-{netmod}.so"
        if profile:
            variables |= {"OFI_SHIM": profile, "OFI_SHIM_ALONE": "1", "FI_PROVIDER": profile,
                          "IPATH_NO_BACKTRACE": "1"}
        options = f"--gtest_brief=1 '--gtest_filter={only}-{'Bulk' if reads else 'Reads'}.*'"
        output = sh(f"LD_PRELOAD={shim if profile else ''} $build/unit/conformance {options} "
                    f"{subject}", r"PASSED  \] [1-9]", statuses, **variables).output
        if statuses == (0,):
            assert not re.sub(r"(?m)^(Testing |\[==========\]|\[  PASSED  \]).*\n", "", output)
        return output

    return run


@mark.parametrize("netmod", ["fake", "fake-rdma", "ucx"])
def test_netmod(conform, netmod):
    conform(netmod, reads=netmod == "fake-rdma")


@mark.parametrize("provider, lacks", [("tcp;ofi_rxm", ""), ("net", "atomics"), ("shm", "emulated")])
def test_provider(conform, libraries, provider, lacks):
    if (provider, libraries) == ("net", "conda-forge"):
        provider = "tcp"  # Its name from libfabric 1.18 on.
    conform("ofi", FI_PROVIDER=provider, NETMOD_LACKS=lacks)


@mark.parametrize("profile", ["verbs", "efa", "cxi", "psm2", "opx", slow("own_keys")])
def test_profile(conform, profile):
    limit = {"OFI_SHIM_LOCK_LIMIT": str(64 << 20)} if profile == "verbs" else {}
    conform("ofi", reads=profile in ("verbs", "cxi", "own_keys"), profile=profile,
            NETMOD_LACKS="emulated", **limit)


@mark.parametrize("profile, variables", [
    ("verbs", {}), slow("cxi", {}), slow("verbs", {"OFI_SHIM_UNPLUGGED": "1"})])
def test_several_nics(conform, profile, variables):
    output = conform("ofi", reads=True, profile=profile, only="Reads.*:Closing.*:Sleep*:Opening.*",
                     OFI_SHIM_NICS="3", **variables)
    assert "on lo, reading also over lo1, lo2\n" in output


def test_provider_that_registers_and_cannot_read(conform):
    conform("ofi", profile="no_reads", only="Opening.*:Frames.Of*:Windows.*",
            NETMOD_LACKS="one_sided")


@mark.parametrize("profile, variables", [
    ("verbs", {"NETMOD_JOB_SIZE": "16384"}),
    ("verbs", {"NETMOD_JOB_SIZE": "1000000", "FI_OFI_RXM_USE_SRX": "0"}),
    ("verbs", {"OFI_SHIM_QUEUE": "32767"}), ("psm2", {"OFI_SHIM_QUEUE": "100"})],
    ids=["16384-ranks", "million-ranks", "soft-roce", "shorter-queues"])
def test_queues_fit_the_nic(conform, profile, variables):
    conform("ofi", profile=profile, only="Opening.*:Frames.SurviveAFlood*", **variables)


def test_refused_context(conform):
    """The channel that is refused leaves nothing open, and the next test has both contexts."""
    output = conform("ofi", profile="psm2", only="Opening.*", statuses=(1,),
                     OFI_SHIM_ENDPOINTS="2")
    assert "provider psm2 on lo: cannot open an endpoint: No such device" in output
    assert "[  PASSED  ] 3 tests." in output and "ofi shim" not in output
