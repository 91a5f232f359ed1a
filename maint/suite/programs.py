"""Builds the suite's programs. They link libmpi dynamically, so they outlive its reinstalls."""
import os
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from . import PREFIX, PROGRAMS, SOURCE

LOG = PROGRAMS.with_name("build.log")
MPI_LIBRARY = re.compile(r"lib(p?mpi|open-(pal|rte))")


def run_logged(*command: str | Path) -> bool:
    with LOG.open("a") as log:
        return subprocess.call(command, cwd=PROGRAMS, stdin=subprocess.DEVNULL,
                               stdout=log, stderr=log) == 0


def make(folder: str | Path, *targets: str) -> bool:
    return run_logged("make", "-k", f"-j{len(os.sched_getaffinity(0))}", "-C", folder, *targets)


def check_installation() -> None:
    version = PREFIX / "bin/mpichversion"
    if not version.exists() or not SOURCE.exists():
        sys.exit(f"Methane is not installed in {PREFIX}: run maint/quickstart first")
    if not re.search(r"Device:\s+methane", subprocess.check_output([version], text=True)):
        sys.exit(f"The MPI in {PREFIX} is not Methane")


def configure_with_f08() -> Path:
    """Returns a copy of the suite's configure, which as shipped enables f08 only inside MPICH."""
    script = PROGRAMS / "configure"
    script.write_text(re.sub(r'("\$enable_f08" = "yes") -a "\$FROM_MPICH" = "yes"', r"\1",
                             (SOURCE / "configure").read_text()))
    script.chmod(0o755)
    return script


def configure() -> None:
    """Generates the makefiles and test lists, and builds what all programs link. Runs once."""
    stamp = PROGRAMS / "configured.stamp"
    if stamp.exists():
        return
    print("Configuring MPICH's test suite", flush=True)
    PROGRAMS.mkdir(parents=True, exist_ok=True)
    # Unless told, the suite takes the first MPI on the path, and leaves out the threads tests.
    tools = {"MPICC": "mpicc", "MPICXX": "mpicxx", "MPIF77": "mpif77", "MPIFC": "mpifort",
             "MPIEXEC": "mpiexec"}
    options = [f"{variable}={PREFIX}/bin/{tool}" for variable, tool in tools.items()]
    options += [f"--srcdir={SOURCE}", "--enable-fortran=all", "--enable-threads=multiple",
                "--enable-large-tests", "--disable-collalgo-tests",
                "--without-cuda", "--without-hip", "--without-ze", "--disable-shared",
                "--disable-dependency-tracking", "--disable-maintainer-mode"]
    if not (run_logged(configure_with_f08(), *options) and make("dtpools") and make("util")):
        sys.exit(f"The suite could not be set up: see {LOG}")
    stamp.touch()


def build(programs: Iterable[Path]) -> bool:
    """Builds those that are missing, and says whether they all compiled."""
    missing = {program for program in programs if not (PROGRAMS / program).exists()}
    for folder in sorted({program.parent for program in missing}):
        names = sorted(program.name for program in missing if program.parent == folder)
        print(f"Building {len(names)} in {folder}", flush=True)
        # Fortran programs of one folder may write the same module file, and then need turns.
        if not make(folder, *names) and not make(folder, "-j1", *names):
            print(f"Some did not compile: see {LOG}", flush=True)
    return all((PROGRAMS / program).exists() for program in missing)


def fault(program: Path, environment: dict[str, str]) -> str | None:
    """Says why running the program in this environment would not test Methane."""
    if not (PROGRAMS / program).exists():
        return f"did not compile: see {LOG}"
    listing = subprocess.run(["ldd", PROGRAMS / program], env=environment, text=True,
                             capture_output=True).stdout
    loaded = [Path(path).resolve() for path in re.findall(r"(/.*) \(0x", listing)]
    libraries = [path for path in loaded if MPI_LIBRARY.match(path.name)]
    for path in libraries:
        if path.parent != (PREFIX / "lib").resolve():
            return f"loads another MPI: {path}"
    return None if libraries else "does not load Methane"
