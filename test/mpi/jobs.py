"""Runs one case as a job, and finds what is wrong with its end or with what it leaves behind."""

import contextlib
import ctypes
import os
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from cases import Case

PR_SET_CHILD_SUBREAPER = 36
POLL_SECONDS = 0.005
CLEANUP_SECONDS = 5
HERE = Path(__file__).resolve().parent
NO_PRIVILEGE = 77
SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer.*|runtime error: .*")
# Some jobs ask for too much memory on purpose.
SANITIZER_REFUSAL = re.compile(r"==\d+==WARNING: AddressSanitizer failed to allocate .*\n")

Job = subprocess.Popen[bytes]


class Skipped(Exception):
    """A case cannot run here, for the reason given."""


def adopt_orphans() -> None:
    """Makes whatever a job leaves running a child of this process, to be found and ended."""
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
        raise OSError(ctypes.get_errno(), "cannot become a subreaper")


def has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def kill_children() -> None:
    while has_children():
        for status in Path("/proc").glob("[0-9]*/status"):
            with contextlib.suppress(OSError):
                if f"\nPPid:\t{os.getpid()}\n" in status.read_text(errors="replace"):
                    os.kill(int(status.parent.name), signal.SIGKILL)
        time.sleep(POLL_SECONDS)


def segments() -> set[Path]:
    return set(Path("/dev/shm").glob("*methane*"))


def find_leak(older_segments: set[Path], scratch: Path) -> str:
    deadline = time.monotonic() + CLEANUP_SECONDS
    while True:
        files = sorted((segments() - older_segments) | set(scratch.iterdir()))
        leak = "left a process" if has_children() else f"left {files[0]}" if files else ""
        if not leak or time.monotonic() > deadline:
            return leak
        time.sleep(POLL_SECONDS)


def wait_for(jobs: list[Job], case: Case, log: Path) -> str:
    deadline = time.monotonic() + case.seconds
    interrupt = case.interrupt
    while None in [job.poll() for job in jobs]:
        if time.monotonic() > deadline:
            return f"still ran after {case.seconds} s"
        if interrupt and b"ready" in log.read_bytes():
            jobs[0].send_signal(interrupt)
            interrupt = None
        time.sleep(POLL_SECONDS)
    for job in jobs:
        if job.returncode == NO_PRIVILEGE:
            raise Skipped("no privilege to set up its surroundings")
        if job.returncode not in case.statuses:
            return f"ended with status {job.returncode}"
    output = SANITIZER_REFUSAL.sub("", log.read_text(errors="replace"))
    # A job that is meant to fail would hide one behind its status.
    if report := SANITIZER_REPORT.search(output):
        return f"has a sanitizer's report, {report[0]}"
    if not re.search(case.output, output):
        return f"printed no match for {case.output}"
    return ""


def command_line(case: Case, mpiexec: Path, programs: Path, arguments: list[str]) -> list[str]:
    hosts = [str(HERE / "hosts/run"), case.hosts] if case.hosts else []
    wrapper = [str(HERE / case.wrapper)] if case.wrapper else []
    launcher = [str(mpiexec), *case.options, "-n", str(case.ranks)] if case.ranks else []
    return [*hosts, *wrapper, *launcher, str(programs / case.program), *arguments]


def run_job(case: Case, mpiexec: Path, programs: Path, log: Path) -> str:
    """Returns what went wrong, or nothing."""
    cores = sorted(os.sched_getaffinity(0))[:case.cores]
    older_segments = segments()
    with tempfile.TemporaryDirectory() as scratch, log.open("wb") as output:
        def launch(arguments: list[str]) -> Job:
            return subprocess.Popen(
                command_line(case, mpiexec, programs, arguments), cwd=scratch,
                env={**os.environ, "TMPDIR": scratch, **case.settings},
                stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                preexec_fn=lambda: os.sched_setaffinity(0, cores))

        try:
            jobs = [launch(case.command.split()[1:])]
            if case.partner:
                jobs.append(launch(case.partner.split()))
            return wait_for(jobs, case, log) or find_leak(older_segments, Path(scratch))
        finally:
            kill_children()
