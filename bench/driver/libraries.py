"""The MPI libraries under comparison: how each is installed, compiled against and launched."""

import hashlib
import os
import shutil
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent
BUILD = SOURCES.parent / "build"
PEERS = BUILD / "peers"
APT = ["apt-get"] if os.geteuid() == 0 else ["sudo", "apt-get"]

LOOPBACK = {
    name: "lo"
    for name in (
        "FI_NET_IFACE", "FI_SOCKETS_IFACE", "FI_TCP_IFACE", "FI_UDP_IFACE", "HYDRA_IFACE",
        "I_MPI_HYDRA_IFACE", "OMPI_MCA_btl_tcp_if_include", "UCX_NET_DEVICES",
    )
}

# Makes each rank of an MPICH a node of its own, which then has only TCP.
APART = {"MPIR_CVAR_NOLOCAL": "1", "UCX_TLS": "tcp,self"}


class Unavailable(Exception):
    """A library cannot take part, for the reason given."""


def call(command: list[str]) -> None:
    if not shutil.which(command[0]):
        raise Unavailable(f"{command[0]} was not found")
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        raise Unavailable(f"{command[0]} failed: {result.stderr.strip()[-500:]}")


@dataclass
class Library:
    name: str
    compiler: list[str]
    launcher: list[str]
    installers: list[list[str]] = field(default_factory=list)
    crowd_options: list[str] = field(default_factory=list)  # For more ranks than cores.
    link_flags: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    over_tcp: dict[str, str] = field(default_factory=lambda: APART | {"FI_PROVIDER": "tcp"})
    needs: list["Library"] = field(default_factory=list)
    mpich_abi: str = ""  # The file that a program built for MPICH can preload, if there is one.
    folder: Path | None = None  # Of its libraries, unless they are the system's.

    @property
    def program(self) -> Path:
        return BUILD / "bench" / self.name

    def install(self) -> None:
        for library in self.needs:
            library.install()
        if not shutil.which(self.launcher[0]):
            for command in self.installers:
                call(command)
        if not shutil.which(self.launcher[0]):
            raise Unavailable(f"{self.launcher[0]} was not found")

    def build(self) -> None:
        """Does nothing if the program was made from the same sources by the same command."""
        command = [*self.compiler, "-O2", "-pthread", *sorted(map(str, SOURCES.glob("*.c"))),
                   "-o", str(self.program), *self.link_flags]
        recipe = [*command, *(path.read_text() for path in sorted(SOURCES.glob("*.[ch]")))]
        digest = hashlib.sha256(repr(recipe).encode()).hexdigest()
        stamp = self.program.with_suffix(".stamp")
        if self.program.exists() and stamp.exists() and stamp.read_text() == digest:
            return
        self.program.parent.mkdir(parents=True, exist_ok=True)
        stamp.unlink(missing_ok=True)
        call(command)
        stamp.write_text(digest)


def installed_in(name: str, prefix: Path) -> Library:
    """Its mpicc may want conda's compiler, or name the prefix that it was copied from, so the
    system's compiler is given the flags instead. DT_RPATH keeps LD_LIBRARY_PATH from having a say.
    """
    folder = prefix / ("lib64" if (prefix / "lib64/libmpi.so").exists() else "lib")
    return Library(
        name,
        compiler=["cc", f"-I{prefix}/include"],
        launcher=[f"{prefix}/bin/mpiexec"],
        link_flags=[f"-Wl,--disable-new-dtags,-rpath,{folder}", f"{folder}/libmpi.so"],
        mpich_abi=f"{folder}/libmpi.so.12",
        folder=folder,
    )


def from_conda(name: str, package: str) -> Library:
    library = installed_in(name, PEERS / name)
    library.installers = [["micromamba", "create", "--yes", "--quiet", "--prefix",
                           str(PEERS / name), "--override-channels", "--channel", "conda-forge",
                           package]]
    return library


def methane(name: str, prefix: Path) -> Library:
    return replace(installed_in(name, prefix.resolve()), over_tcp=APART)


def peers() -> list[Library]:
    openmpi = from_conda("openmpi", "openmpi=5.0")
    openmpi.launcher.append("--allow-run-as-root")
    openmpi.crowd_options = ["--oversubscribe"]  # Not otherwise, since it turns off binding.
    openmpi.over_tcp = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "tcp,self"}
    openmpi.mpich_abi = ""

    mpich = from_conda("mpich", "mpich=5.0")

    # Intel's run-time package has no mpi.h, and shares MPICH's ABI. The variables are those that
    # activating its environment would set.
    intel = from_conda("intel", "impi_rt=2021.17")
    intel.needs = [mpich]
    intel.compiler = mpich.compiler
    intel.environment = {"I_MPI_ROOT": f"{PEERS}/intel", "FI_PROVIDER_PATH": f"{PEERS}/intel/lib"}
    # Its collectives would use shared memory whatever the fabric.
    intel.over_tcp |= {"I_MPI_FABRICS": "ofi", "I_MPI_COLL_INTRANODE": "pt2pt"}

    debian = Library("debian", ["mpicc.mpich"], ["mpiexec.mpich"],
                     [[*APT, "update"], [*APT, "install", "--yes", "mpich", "libmpich-dev"]],
                     mpich_abi="libmpich.so.12")
    return [openmpi, intel, mpich, from_conda("mvapich", "mvapich=4.1"), debian]
