"""One program under each launcher. job.c tells what it does and prints."""

from signal import SIGKILL

from pytest import mark

from harness import placed

ONE_NODE = "0 0 0 0"
CYCLIC = "-N 2 --ntasks-per-node 2 -m cyclic"
# A program must not take the addresses of the one before it.
THRICE = 'sh -c "$job && $job && $job"'
PASSES_THRICE = r"\A(nodes 0 1\n.*?^passed\n){3}\Z"
NO_SUPPORT = "through PMIx: this launcher does not support it, but Methane's mpiexec does"


def passes(nodes=ONE_NODE, pmix=0, appnums="0 0 0 0", universe=r"-?\d+", then=""):
    return (rf"\Anodes {nodes}\nappnums {appnums}\nlibpmix{f' {pmix}' * 4}\n"
            rf"universe( {universe}){{4}}\n{then}passed\n\Z")


def behaves_the_same(run, launcher, nodes=ONE_NODE, pmix=0, aborted=42):
    run(f"{launcher} $job", passes(nodes, pmix))
    run(f"{launcher} $job abort", r"^Abort\(42\) on rank 2: ", [aborted])
    run(f"{launcher} $job exit", "^nodes ", [7])


def test_hydra(run):
    behaves_the_same(run, "$bin/mpiexec -n 4")


@placed("shm-ucx")
def test_no_launcher(run, sh):
    sh.need_netmod("ucx")
    run("$job names", "the name service needs a launcher")


@mark.usefixtures("pmix_run")
class TestLibpmixServer:
    def test_one_node(self, run):
        behaves_the_same(run, "$pmix_run 4", pmix=1)
        run("$pmix_run 4 $bin/methane-run --exec $job", passes(pmix=1, universe=16))

    @placed("mixed-ucx", slowly="ofi")
    def test_faked_nodes(self, run, sh, placement):
        sh.need_netmod(sh.variables["METHANE_NETMOD"])
        run("$pmix_run 4 $job", passes("0 1 2 3" if placement == "ofi" else "0 1 0 1", 1),
            METHANE_STATS="statistics.json")

    @placed("shm-ucx")
    def test_says_what_the_launcher_lacks(self, run, sh):
        sh.need_netmod("ucx")
        run("$pmix_run 4 $job spawn", rf"cannot spawn \S+ {NO_SUPPORT}")
        run("$pmix_run 4 $job names", f'cannot publish "ocean" {NO_SUPPORT}')
        run("$pmix_run 4 $job session", "no session start after MPI_Finalize")

    def test_inner_launcher_counts(self, run):
        run("$pmix_run 1 $bin/mpiexec -n 4 $job", passes())
        run("$bin/mpiexec -n 1 $pmix_run 4 $job", passes(pmix=1))

    def test_server_has_gone(self, run):
        run("$pmix_run 1 env --unset=PMIX_SERVER_URI{2,21,3,4,41} $job",
            "cannot connect to the launcher through PMIx", range(1, 256))


def test_build_without_pmix(run, sh):
    """The modules are found from the library's own folder."""
    sh("mkdir lib; cp $prefix/lib*/libmpi.so.12 lib")
    rank = {"LD_LIBRARY_PATH": "lib", "PMIX_NAMESPACE": "job", "PMIX_RANK": "0"}
    run("$job", "the launcher speaks PMIx, but this Methane was built without it.*--mpi=pmi2",
        range(1, 256), **rank)
    run("$job", r"\Anodes 0\n.*^passed$", OMPI_COMM_WORLD_SIZE="1", **rank)
    sh("mkdir lib/methane; touch lib/methane/pmix.so")
    run("$job", "the launcher speaks PMIx, but cannot load the module pmix", range(1, 256), **rank)


@mark.peers
def test_open_mpi(run, open_mpi):
    behaves_the_same(run, "$ompi -n 4", pmix=1)
    run("$ompi -n 1 $job : -n 3 $job", passes(pmix=1, appnums="0 1 1 1"))
    run("$ompi -n 4 $job", passes("0 1 0 1", 1), MPIR_CVAR_NUM_CLIQUES="2")
    run("$ompi -n 4 -x METHANE_NETMOD=ucx $job spawn", passes(pmix=1, then="children 3 3 3 3\n"))
    run("$ompi -n 4 $job names", passes(pmix=1, then="found 1 1 1 1\n"))
    run("$ompi -n 1 $bin/mpiexec -n 4 $job", passes())
    run("$bin/mpiexec -n 1 $ompi -n 4 $job", passes(pmix=1))


@mark.peers
@placed("shm-ucx")
class TestSlurm:
    def test_pmi2(self, run, slurm):
        srun = "srun --quiet --mpi=pmi2 -n 4"
        # Slurm takes no code from this protocol, and reports the signal that ends the tasks.
        behaves_the_same(run, f"{srun} -N 1", aborted=128 + SIGKILL)
        behaves_the_same(run, f"{srun} {CYCLIC}", "0 1 0 1", aborted=128 + SIGKILL)
        run(f"{srun} $job spawn", "a job of srun cannot spawn")
        run(f"{srun} $job names", passes(then="found 1 1 1 1\n"))

    def test_pmix(self, run, pmix, slurm):
        srun = "srun --quiet --mpi=pmix -n 4"
        behaves_the_same(run, f"{srun} -N 1", pmix=1)
        behaves_the_same(run, f"{srun} {CYCLIC}", "0 1 0 1", 1)
        run(f"{srun} -N 2 -m plane=3 $job", passes("0 0 0 3", 1), METHANE_NETMOD="ofi")
        run(f"srun --quiet --mpi=pmix -N 2 -n 2 {THRICE}", PASSES_THRICE, METHANE_STATS="out.json")
        run(f"{srun} $job spawn", rf"cannot spawn \S+ {NO_SUPPORT}")
        run(f"{srun} $job names", f'cannot publish "ocean" {NO_SUPPORT}')

    def test_with_mpiexec(self, run, slurm):
        behaves_the_same(run, "salloc --quiet -N 2 --ntasks-per-node 2 $bin/mpiexec", "0 0 2 2")
        run("salloc --quiet -N 2 -n 4 $bin/mpiexec $job spawn", "^children 3 3 3 3\npassed$")
        for protocol in ("pmi2", "pmix"):
            run(f"srun --quiet --mpi={protocol} -n 1 $bin/mpiexec -n 4 $job spawn",
                passes(then="children 3 3 3 3\n"))
        run("srun --mpi=none -n 4 $job", "srun --mpi=pmix or srun --mpi=pmi2", range(1, 256))


@mark.peers
@placed("shm-ucx")
def test_open_mpi_on_two_hosts(run, open_mpi, ssh):
    mpiexec = "$ompi --host alpha:4,beta:4 --map-by node -x METHANE_NETMOD -x UCX_TLS"
    run(f"{mpiexec} -n 4 $job spawn", "^nodes 0 1 0 1$.*^children 3 3 3 3\npassed$")
    run(f"{mpiexec} -n 4 $job abort", r"^Abort\(42\) on rank 2: ", [42])
    # No rank gives up before the last one has connected again.
    twice = 'sh -c "$job && sleep \\$PMIX_RANK && echo again \\$PMIX_RANK && $job"'
    output = run(f"{mpiexec} -n 2 {twice}", "already run in this launch.*^passed$", range(1, 256))
    assert "again 1" in output.out


@mark.peers
@placed("shm-ucx")
def test_ssh(run, sh, ssh):
    behaves_the_same(run, "$bin/mpiexec -hosts alpha:1,beta:3 -n 4", "0 1 1 1")
    assert "Accepted publickey" in (sh.folder / "beta.log").read_text()
