"""MPICH's own test suite, judged by its own rules."""

import os
import re
import shlex
from pathlib import Path
from zlib import crc32

import pytest
from pytest import mark

import slices
import suite
from harness.shell import BUILD_SECONDS, FAILURE, lock

WORKERS = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))
# At -O2 it takes half a minute to compile.
FLAGS = {"allred": "CFLAGS=-Og"}
SUCCESS = re.compile(r"No [Ee]rrors")
# Some tests set variables for CH4, and Methane says that those have no effect.
HARMLESS = re.compile(r"Test Passed|.*FORTRAN STOP.*|Methane: \w+ is for MPICH's CH4 device, .*")


def pytest_generate_tests(metafunc):
    def case(placement, entry, tiers):
        marks = [getattr(mark, tier) for tier in tiers]
        if reason := entry.reason_to_leave_out():
            marks.append(mark.skip(reason=reason))
        # The lists only estimate memory.
        if entry.number("mem", 0) * WORKERS >= suite.MACHINE_GIB / 2:
            marks.append(mark.alone)
        return pytest.param(placement, entry, marks=marks, id=f"{placement}-{entry}")

    entries = {str(entry): entry for entry in suite.read_lists(*suite.configure(metafunc.config))}
    runs = slices.plan(list(entries.values()), int(metafunc.config.option.turn, 16))
    metafunc.parametrize("placement, entry", [case(*run) for run in runs])


def test_suite(sh, entry):
    folder, name = entry.program.parent, entry.program.name
    sh.folder = sh.output / "mpich" / folder
    # Programs of one folder may share an object or a module file.
    with lock(sh.config, f"make-{crc32(bytes(folder))}"):
        sh(f"test -e {name} || make {name} {FLAGS.get(name, '')}", seconds=BUILD_SECONDS)

    sh.variables |= dict(text.split("=", 1) for text in entry.values("env"))
    loaded = [Path(path).resolve() for path in re.findall(r"(/.*) \(0x", sh(f"ldd {name}").out)]
    homes = {path.parent for path in loaded if re.match(r"lib(p?mpi|open-(pal|rte))", path.name)}
    assert homes == {(sh.prefix / "lib").resolve()}, "it must load Methane, and no other MPI"

    if entry.program == Path("init/timeout"):
        # It runs for minutes, and tests that mpiexec's own time limit ends it.
        sh.variables["MPIEXEC_TIMEOUT"] = "3"
    words = ["-n", entry.ranks, *entry.values("mpiexecarg"), f"./{name}", *entry.values("arg")]
    rule = ["", *entry.values("resultTest")][-1]
    # The I/O tests of a folder use the same file names, as does one test in two placements.
    with lock(sh.config, f"run-{crc32(str(folder if 'io' in folder.parts else entry).encode())}"):
        job = sh(f"exec $bin/mpiexec {shlex.join(words)}", statuses=FAILURE if rule else [0],
                 seconds=entry.number("timeLimit", 180) * WORKERS, placed=True)
    if rule not in ("TestStatus", "TestErrFatal"):
        lines = [line.strip() for line in job.err.splitlines() + job.out.splitlines()]
        assert not [it for it in lines if not SUCCESS.fullmatch(it) and not HARMLESS.fullmatch(it)]
        assert any(map(SUCCESS.fullmatch, lines))
