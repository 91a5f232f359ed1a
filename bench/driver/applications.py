"""Programs that others wrote, from Debian's packages, timed from their launch to their end.

Debian builds each for MPICH and for Open MPI. The packages are only unpacked, since installing them
would change which MPI the machine's `mpiexec` is.
"""

import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from libraries import APT, PEERS, SOURCES, Library, call

ROOT = PEERS / "applications"
LIBRARIES = ROOT / f"usr/lib/{os.uname().machine}-linux-gnu"
INSTALLED = ("libblas3", "libgfortran5", "liblapack3", "libpython3.11")
UNPACKED = ("libscalapack-mpich2.2", "libscalapack-openmpi2.2", "nwchem-data", "nwchem-mpich",
            "nwchem-openmpi", "scalapack-mpi-test")
DEBIANS_NAMES = {"libmpich.so.12": "libmpi.so", "libmpichfort.so.12": "libmpifort.so"}


def nwchem(build: str, _ranks: int, folder: Path) -> list[str]:
    shutil.copy(SOURCES / "applications/water.nw", folder)
    return [f"NWCHEM_BASIS_LIBRARY={ROOT}/usr/share/nwchem/libraries/",
            f"{ROOT}/usr/bin/nwchem.{build}", "water.nw"]


def scalapack(build: str, ranks: int, folder: Path) -> list[str]:
    rows = max(count for count in range(1, ranks + 1) if count**2 <= ranks and ranks % count == 0)
    text = (SOURCES / "applications/LU.dat").read_text()
    (folder / "LU.dat").write_text(text.format(rows=rows, columns=ranks // rows))
    return [f"{LIBRARIES}/scalapack/{build}-tests/xdlu"]


@dataclass(frozen=True)
class Application:
    prepare: Callable[[str, int, Path], list[str]]  # Writes the input, and returns the command.
    right_answer: str


APPLICATIONS = {
    "nwchem": Application(nwchem, r"Total DFT energy = +-152\.828504"),
    "scalapack": Application(scalapack, r"\b12 tests completed and passed"),
}


def install() -> None:
    if ROOT.exists():
        return
    call([*APT, "update"])
    call([*APT, "install", "--yes", *INSTALLED])
    PEERS.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=PEERS) as folder:
        call(["env", "-C", folder, "apt-get", "download", *UNPACKED])
        for package in Path(folder).glob("*.deb"):
            call(["dpkg", "--extract", str(package), f"{folder}/root"])
        Path(folder, "root").rename(ROOT)


def command(library: Library, name: str, ranks: int, folder: Path) -> list[str]:
    """What the launcher starts in that folder."""
    search = [LIBRARIES]
    if library.folder:
        search += [folder, library.folder]
        for wanted, own in DEBIANS_NAMES.items() if library.mpich_abi else ():
            (folder / wanted).symlink_to(library.folder / own)
    return ["env", f"LD_LIBRARY_PATH={':'.join(map(str, search))}", "OMP_NUM_THREADS=1",
            "OPENBLAS_NUM_THREADS=1",
            *APPLICATIONS[name].prepare("mpich" if library.mpich_abi else "openmpi", ranks, folder)]


def figures(name: str, output: str, seconds: float) -> dict[int, float]:
    return {1: seconds} if re.search(APPLICATIONS[name].right_answer, output) else {}
