"""What Methane takes from the process that it runs in, and how it does with less."""

import os
import re

from pytest import mark

from harness import ROOT, placed, slow

SANITIZED = "-fsanitize" in os.environ.get("MPICH_CC", "")
UNDER_VALGRIND = mark.skipif(SANITIZED,
                             reason="valgrind cannot run a program that has AddressSanitizer")


@mark.host_only("its bound has no room for pinned memory, which test/rdma bounds")
@mark.parametrize("placement, how", [
    ("shm", "one-node"), ("ofi", ""), ("ucx", ""), ("ofi", "threaded"), ("ucx", "threaded")])
def test_footprint(mpi, how):
    mpi(f"footprint {how}", 4)


# A library of Debian's libfabric binds the thread for a moment as it loads, to calibrate a clock.
@mark.parametrize("what, placement", [
    ("affinity", "shm-ucx"), ("affinity", "ucx"), ("signals", "shm-ofi"), ("signals", "shm-ucx"),
    ("environment", "ofi"), ("environment", "ucx"), ("environment", "shm-ucx")])
def test_no_side_effects(mpi, what):
    mpi(f"side_effects {what}")


@placed("shm")
def test_wrapped_rank_admits_its_launcher(mpi):
    mpi("wrapped")


@placed(slowly="shm-ofi")
def test_no_side_effects_with_rxm(mpi):
    mpi("side_effects environment", FI_PROVIDER="tcp")


@mark.parametrize("placement, command, ranks", [
    ("shm", "shared_heap", 2), ("shm", "shared_heap after-finalize", 2),
    ("mixed-ucx", "shared_heap windows", 3),
    ("shm", "loose_ends old-message", 2), slow("ucx", "loose_ends old-message", 2),
    ("shm", "other_user", 2), ("shm+shm-dir", "other_user", 2)])
def test_memory(mpi, command, ranks):
    mpi(command, ranks)


@mark.skipif(SANITIZED, reason="AddressSanitizer itself dies when the address space runs out")
@placed("shm+kernel")
def test_collective_that_runs_out_of_memory(mpi):
    mpi("loose_ends failed-collective")


def test_everyday_limits(mpi):
    mpi("limits everyday")


@mark.slow
@mark.alone
def test_limit_on_requests(mpi):
    mpi("limits requests", seconds=600)


@mark.parametrize("placement, arguments", [
    *((f"shm+{path}", f"copy {when} {ranks}") for path in ("kernel", "pipeline")
      for when in ("start", "later") for ranks in ("0", "1", "01")),
    ("shm", "copy start 1"), ("shm", "copy later 0"),
    *(("shm", f"memfd {when}") for when in ("start 0", "start 1", "start 01", "later 01")),
    ("shm+no-spin", "membarrier start 1"), ("shm+no-spin", "membarrier later 01")])
def test_kernel_refuses_a_call(mpi, arguments):
    mpi(f"refused {arguments}")


@mark.host_only("its limits are sized for TCP")
@mark.parametrize("limit", ["descriptors", "address-space", "descriptors 64"])
@placed("shm ofi ucx")
def test_job_carries_on_at_a_limit(mpi, limit):
    mpi(f"confined {limit}")


@mark.host_only("its limits are sized for TCP")
@mark.parametrize("placement, left", [("shm", 1), ("ofi", 6), ("ofi", 18), ("ucx", 6), ("ucx", 18)])
def test_too_few_descriptors_to_start(mpi, left):
    mpi.fails(f"confined descriptors {left}", says="(?i)too many open files", seconds=10)


def test_address_space_for_mpich_but_not_for_the_rings(mpi):
    mpi.fails("confined address-space 4", 24, says="cannot map")


@UNDER_VALGRIND
@mark.parametrize("placement, sizes, ranks, launcher", [
    ("shm", "262144 512", 2, "methane-run"),
    *(slow(placement, "4194304 4", ranks, launcher) for placement, ranks, launcher in (
        ("shm", 2, "mpiexec"), ("shm", 3, "methane-run"), ("mixed-ofi", 3, "mpiexec"),
        ("ofi", 2, "methane-run"), ("mixed-ucx", 3, "methane-run"), ("ucx", 2, "mpiexec")))])
def test_memcheck_has_no_report(mpi, sh, sizes, ranks, launcher):
    known = re.findall(r"leak:\^(\w+)(\$?)", (ROOT / "test/sanitized/leaks.txt").read_text())
    sh.write("libfabric.supp", "".join(
        f"{{\n{name}\nMemcheck:Leak\n...\nfun:{name}{'' if exact else '*'}\n}}\n"
        for name, exact in known))
    # Under methane-run, glibc keeps ended threads' stacks.
    kinds = "definite" if launcher == "methane-run" else "definite,possible"
    # UCX tries huge pages, of which valgrind says a word that is no report.
    mpi(f"memcheck {sizes}", ranks, says=r"\A(.*valgrind ignores shmget.*\n)*passed\n\Z",
        wrapper="under-memcheck", seconds=600, LAUNCHER=launcher, VALGRIND_OPTS=(
            f"--leak-check=full --show-leak-kinds={kinds} --errors-for-leak-kinds={kinds} "
            f"--num-callers=20 --suppressions={sh.folder}/libfabric.supp"))


@UNDER_VALGRIND
@mark.slow
def test_fork_under_memcheck(mpi):
    mpi("shared_heap fork", wrapper="under-memcheck")
