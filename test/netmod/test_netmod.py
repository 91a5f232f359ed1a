"""The conformance suite, on the fake netmod and on each module, over loopback."""

import re

import pytest
from pytest import fixture, mark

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

    def run(netmod, with_shim=False, reads=False, **variables):
        """The suite must pass, and the library print nothing."""
        subject = netmod
        if not netmod.startswith("fake"):
            sh.need_netmod(netmod)
            subject = modules / f"netmod-{netmod}.so"
        options = f"--gtest_brief=1 '--gtest_filter=-{'Bulk' if reads else 'Reads'}.*'"
        output = sh(f"LD_PRELOAD={shim if with_shim else ''} $build/unit/conformance "
                    f"{options} {subject}", says=r"PASSED  \] [1-9]", **variables).output
        assert not re.sub(r"(?m)^(Testing |\[==========\]|\[  PASSED  \]).*\n", "", output)

    return run


@mark.parametrize("netmod", ["fake", "fake-rdma", "ucx"])
def test_netmod(conform, netmod):
    conform(netmod, reads=netmod == "fake-rdma")


@mark.parametrize("provider, lacks", [("tcp;ofi_rxm", ""), ("net", "atomics"), ("shm", "emulated")])
def test_provider(conform, libraries, provider, lacks):
    if (provider, libraries) == ("net", "conda-forge"):
        provider = "tcp"  # Its name from libfabric 1.18 on.
    conform("ofi", FI_PROVIDER=provider, NETMOD_LACKS=lacks)


@mark.parametrize("variables", [{}, {"OFI_SHIM_MODES": "local,context"}], ids=["all", "own-keys"])
def test_rules_of_real_fabrics(conform, variables):
    conform("ofi", with_shim=True, FI_PROVIDER="tcp;ofi_rxm", **variables)
