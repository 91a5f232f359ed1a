"""Programs that were built for other MPIs, through methane-run. Each proves what it loaded."""

import array
import re

from pytest import mark

from harness.jobs import on_methane
from harness.shell import BUILD_SECONDS, lock

pytestmark = mark.peers
SUM = "$root/test/install/sum"


def peer(sh, name):
    """Installs one of maint/bench's, and returns its prefix."""
    with lock(sh.config, "peers"):
        sh(f"$root/maint/bench --install-only --peers {name}", seconds=BUILD_SECONDS)
    return f"$root/build/peers/{name}"


def compile_for_peer(sh, name):
    home = peer(sh, name)
    sh(f"cc {SUM}.c -o sum -I{home}/include {home}/lib/libmpi.so "
       f"-Wl,--disable-new-dtags,-rpath,{home}/lib")


@mark.parametrize("mode", ["", "-a", "-S"], ids=["plain", "preposted", "synchronous"])
def test_netpipe(sh, mode):
    """It asks for libmpich.so.12, and checks each message, in 40 sizes from 5 B to over 4 MiB."""
    job = on_methane(sh, f"$bin/methane-run -n 2 NPmpich2 -i -n 20 -u 8388608 -o out {mode}", 2, "")
    assert job.output.count("Integrity check passed") >= 40
    assert "Integrity check failed" not in job.output


# On Intel MPI too, fetch-and-op and compare-and-swap run only in a job of 2.
@mark.parametrize("suite, ranks, benchmarks, long_ones", [
    ("MPI1", 2, 17, 16), ("MPI1", 4, 17, 16), ("NBC", 3, 13, 12), ("RMA", 2, 26, 22),
    ("RMA", 4, 22, 22)])
def test_intel_benchmarks(sh, suite, ranks, benchmarks, long_ones):
    """They find Intel MPI through a DT_RPATH."""
    job = on_methane(sh, f"$bin/methane-run -n {ranks} {peer(sh, 'intel')}/bin/IMB-{suite} -npmin "
                     f"{ranks} -msglog 20 -iter 20", ranks, "All processes entering MPI_Finalize")
    assert job.out.count("\n# Benchmarking ") >= benchmarks
    assert len(re.findall(r"(?m)^ +1048576 +\d+ +[\d.]+ ", job.out)) >= long_ones


@mark.parametrize("compiler, suffix", [("mpicc.mpich", "c"), ("mpifort.mpich", "f90")])
def test_debians_mpich(sh, compiler, suffix):
    sh(f"{compiler} {SUM}.{suffix} -o sum")
    on_methane(sh, "$bin/methane-run -n 4 ./sum")


def test_mpich_5(sh):
    compile_for_peer(sh, "mpich")
    on_methane(sh, "$bin/methane-run -n 4 ./sum")


def test_open_mpi_is_refused(sh):
    compile_for_peer(sh, "openmpi")
    sh.fails("$bin/methane-run -n 2 ./sum", "built for Open MPI", seconds=60)


def test_debians_hdf5(sh):
    sh("h5pfc.mpich -shlib $here/hdf5_slabs.f90 -o slabs")
    on_methane(sh, "$bin/methane-run -n 4 ./slabs",
               says="(?m)^the columns written came back as rows$")
    is_in_file = array.array("i", range(1 << 20)).tobytes() in (sh.folder / "slabs.h5").read_bytes()
    assert is_in_file


def test_mpi4py(sh):
    sh("test -x $output/mpi4py/bin/python || micromamba create --yes --quiet --prefix "
       "$output/mpi4py --override-channels --channel conda-forge mpi4py mpich",
       seconds=BUILD_SECONDS)
    job = on_methane(sh, "$bin/methane-run -n 4 $output/mpi4py/bin/python $here/with_mpi4py.py",
                     says="")
    assert job.output.count("right answers on Methane") == 4
