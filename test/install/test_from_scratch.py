"""Whole builds, by a user who is not root and cannot see this checkout."""

import shlex

from pytest import fixture, mark

from harness import ROOT
from harness.jobs import PASSED, TRACED, check_loaded
from harness.shell import BUILD_SECONDS, CORES

pytestmark = [mark.scratch, mark.usefixtures("home")]
CONFIGURE = "mkdir build; cd build; ../source/configure --prefix=$HOME/methane"
# These builds are about options and compilers, not speed, and this halves their time.
UNOPTIMIZED = "CFLAGS=-O0 CXXFLAGS=-O0"


@fixture
def tarballs(sh, home, tarball):
    sh(f"cp -a {tarball.with_name('source')} .")
    sh("cp $build/mpich/download/*.orig.tar.xz mpich.tar.xz")


def builds_and_runs(sh, configure, modules, without=()):
    """Deletes the source and the build, and runs the example on one node and on two."""
    def as_user(script, seconds=BUILD_SECONDS, **how):
        hidden = "".join(f" --without /usr/include/{folder}" for folder in without)
        return sh(f"$here/as-user{hidden} bash -euc {shlex.quote(script)}", seconds=seconds, **how)

    as_user(configure)
    as_user(f"make -C build -j{len(CORES)}; make -C build install")
    as_user("cp source/examples/heat.c .; rm -rf source build")
    installed = (sh.folder / "methane/lib/methane").glob("[jnp]*.so")
    assert sorted(path.stem for path in installed) == modules
    as_user("methane/bin/mpicc -O2 heat.c -o heat -lm")
    for nodes in ("1", "2"):
        job = as_user(f"{TRACED} methane/bin/methane-run -n 4 ./heat", 300, says=r"\(correct\)",
                      MPIR_CVAR_NUM_CLIQUES=nodes, METHANE_VERBOSE="1")
        check_loaded(sh.folder, sh.folder / "methane", 4)
    assert " netmod: " in job.output
    as_user("methane/bin/mpiexec -n 2 methane/bin/methane-check short", 300, says="Result: passed",
            MPIR_CVAR_NOLOCAL="1")
    as_user("methane/bin/mpicc_abi heat.c -o heat -lm; methane/bin/mpiexec -n 2 ./heat", 300,
            says=r"\(correct\)")


def runs_mpi_f08(sh):
    """MPICH's configure leaves the module out, with no error, if a compiler does not suit it."""
    sh.write("f08.f90", "use mpi_f08\ncall MPI_Init()\ncall MPI_Finalize()\nprint *, 'done'\nend\n")
    sh("methane/bin/mpifort f08.f90 -o f08; methane/bin/mpiexec ./f08", says="done")


def test_from_tarballs_with_lustre_and_gpfs_without_ucx_and_json_c(sh, tarballs):
    """Both drivers also work on an ordinary file system."""
    builds_and_runs(sh, f"""{CONFIGURE} --with-netmod=ofi --with-mpich-src=../mpich.tar.xz \\
            --without-pmix --with-file-system=lustre+gpfs \\
            CPPFLAGS=-I$HOME/source/test/install/mock \\
            --with-mpich-options="--disable-cxx --disable-fortran --enable-fast=O0" {UNOPTIMIZED}
        make mpich-source; grep -q BUILD_METHANE mpich/src/configure""",
                    ["netmod-ofi"], without=["ucp", "json-c"])
    for program in ("io_access", "io_errors"):
        sh("methane/bin/mpicc -pthread -DWITHOUT_FORTRAN "
           f"$root/test/mpi/{{io/{program},support/*}}.c -o {program}")
        for driver in ("lustre:", "gpfs:"):
            sh(f"methane/bin/mpiexec -n 3 ./{program}", says=PASSED, ROMIO_FSTYPE_FORCE=driver)


@mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_from_the_last_commit_with_clang_and_mpich_downloaded(sh):
    sh("git clone --quiet --bare --no-hardlinks $root methane.git")
    builds_and_runs(sh, f"""git clone file://$PWD/methane.git source; source/autogen.sh
        {CONFIGURE} CC=clang CXX=clang++ --with-mpich-options=--enable-fast=O0
        make mpich-source; grep -q BUILD_METHANE mpich/src/configure""",
                    ["json", "netmod-ofi", "netmod-ucx", "pmix"])
    sh("readelf -p .comment methane/lib/libmpi.so", says="clang version")
    runs_mpi_f08(sh)


def test_by_mpichs_own_configure_with_the_newest_gcc_without_libfabric(sh, home, tarballs):
    """conda-forge's compilers see none of the system's libraries, so it supplies those too."""
    tools = home / "conda-forge"
    sh(f"umask 022; micromamba create --yes --quiet --prefix {tools} --override-channels "
       "--channel conda-forge gcc gxx gfortran libhwloc ucx json-c", seconds=BUILD_SECONDS)
    builds_and_runs(sh, f"""mkdir build; tar -xf mpich.tar.xz -C build --strip-components=1
        source/maint/add-to-mpich build; cd build; grep -q BUILD_METHANE configure
        ./configure --with-device=methane:ucx --prefix=$HOME/methane --disable-static \\
            CC={tools}/bin/gcc CXX={tools}/bin/g++ FC={tools}/bin/gfortran \\
            --enable-fast=O0 {UNOPTIMIZED}""", ["json", "netmod-ucx"], without=["rdma"])
    sh("readelf -p .comment methane/lib/libmpicxx.so", says="conda-forge")
    runs_mpi_f08(sh)
