"""Compiles the programs of test/mpi, runs them as jobs, and finds what those leave behind."""

import re
import time
from pathlib import Path

import pytest

from . import ROOT, WRAPPERS
from .placements import NETMODS
from .shell import (ANY_STATUS, BUILD_SECONDS, CORES, FAILURE, Process, comes_true, has_children,
                    lock)

__tracebackhide__ = True

PASSED = r"\Apassed\n\Z"
MPI = ROOT / "test/mpi"
CC = "mpicc -O2 -g -pthread -Wall -Wextra -Werror"
# With mpif.h, gfortran warns of each buffer whose type differs from an earlier one's.
FC = "mpifort -O2 -g -w -fno-inline -ffree-line-length-none"
SOURCES = {path.stem: [path] for folder in ("examples", "test/mpi/*", "test/rdma")
           for path in ROOT.glob(f"{folder}/*.c")
           if path.parent.name not in ("support", "generator")}
SOURCES["generator"] = sorted(MPI.glob("generator/*.c"))


def compiled(sh, name, compiler, *sources):
    """Compiles again if the command has changed, or the compiler, or a file that it may read."""
    program, stamp = sh.output / "programs" / name, sh.output / "programs" / f"{name}.stamp"
    command = [*f"{sh.prefix}/bin/{compiler}".split(), *sources, "-lm", "-o", program]
    headers = [path for folder in (sources[0].parent, MPI / "support")
               for path in sorted(folder.iterdir()) if path.suffix in (".h", ".inc")]
    recipe = repr([command, [path.stat().st_mtime for path in (Path(command[0]), *sources,
                                                               *headers)]])
    with lock(sh.config, name):
        if not stamp.exists() or stamp.read_text() != recipe:
            program.parent.mkdir(exist_ok=True)
            Process(command, program.parent, {}, BUILD_SECONDS).finish()
            stamp.write_text(recipe)
    return program


def segments():
    return set(Path("/dev/shm").glob("*methane*"))


class Mpi:
    """A command is a program of test/mpi, test/rdma or examples, and its arguments."""

    def __init__(self, sh):
        self.sh, self.older_segments, self.scratch = sh, segments(), sh.folder / "scratch"
        self.scratch.mkdir()

    def program(self, name):
        if fortran := [*MPI.glob(f"fortran/{name}.F90")]:
            if not (self.sh.prefix / "include/mpi_f08.mod").exists():
                pytest.skip("the Fortran bindings are not installed")
            return compiled(self.sh, name, FC, *fortran)
        support = [compiled(self.sh, f"{source.stem}.o", f"{CC} -c", source)
                   for source in sorted(MPI.glob("support/*.c"))]
        return compiled(self.sh, name, CC, *SOURCES[name], *support)

    def start(self, command, ranks=2, seconds=60, options="", hosts="", wrapper="", cores=0,
              **variables):
        """With no ranks it starts without mpiexec. `hosts` is a layout of wrappers/on-hosts."""
        name, *arguments = command.split()
        variables = {"TMPDIR": str(self.scratch)} | self.sh.variables | variables
        if variables.get("METHANE_NETMOD") in NETMODS:
            self.sh.need_netmod(variables["METHANE_NETMOD"])
        words = ["taskset", "-c", ",".join(map(str, CORES[:cores]))] if cores else []
        words += [WRAPPERS / "on-hosts", hosts] if hosts else []
        words += [WRAPPERS / wrapper] if wrapper else []
        words += [self.sh.prefix / "bin/mpiexec", *options.split(), "-n", str(ranks)] * bool(ranks)
        words += [self.program(name), *arguments]
        return self.sh.place(words, self.scratch, variables, seconds)

    def __call__(self, command, ranks=2, says=PASSED, statuses=(0,), times=1, **how):
        privileged = how.get("hosts") or how.get("wrapper") or command.startswith("other_user")
        for _ in range(times):
            job = self.start(command, ranks, **how).finish(statuses, says, may_skip=privileged)
            self.check_leftovers()
        return job

    def fails(self, command, ranks=2, *, says, **how):
        return self(command, ranks, says, FAILURE, **how)

    def survives(self, command, ranks=2, survivors=None, **how):
        """The job goes on after a loss. The survivors, by default all ranks but one, say so."""
        self(command, ranks, f"(?ms)(^survived$.*){{{survivors or ranks - 1}}}", ANY_STATUS,
             options="-disable-auto-cleanup", **how)

    def check_leftovers(self):
        def leftovers():
            if guest:
                return guest.leftovers(self.scratch)
            return [*["a process"] * has_children(), *segments() - self.older_segments,
                    *self.scratch.iterdir()]

        guest = self.sh.guest
        seconds = 5 * (guest.slowdown if guest else 1)
        if not comes_true(lambda: not leftovers(), time.monotonic() + seconds):
            pytest.fail(f"The job left {leftovers()}")


# Before a command, this has the dynamic linker tell `check_loaded` which libraries it started.
TRACED = "rm -f linker.*; LD_DEBUG=libs LD_DEBUG_OUTPUT=$PWD/linker"


def check_loaded(folder, prefix, ranks):
    """Every rank must have started the libmpi in the prefix, and no process another MPI's."""
    trace = "".join(path.read_text(errors="replace") for path in folder.glob("linker.*"))
    loaded = [(folder / path).resolve()
              for path in re.findall(r"(?m)calling init: (.*/libmpi[^/\n]*)$", trace)]
    if ({path.parent for path in loaded} != {(prefix / "lib").resolve()}
            or sum(path.name.startswith("libmpi.so.") for path in loaded) != ranks):
        pytest.fail(f"{ranks} ranks loaded {loaded}")


def on_methane(sh, script, ranks=4, says=r"(?m)^sum 6 on Methane$", **how):
    """Runs a job, by default of test/install's sum, and proves which MPI it loaded."""
    job = sh(f"{TRACED} {script}", says, seconds=300, **how)
    check_loaded(sh.folder, sh.prefix, ranks)
    return job
