"""Runs a test's commands under time limits, and ends whatever they leave running."""

import contextlib
import ctypes
import fcntl
import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from . import ROOT

__tracebackhide__ = True

ANY_STATUS = range(-64, 256)
FAILURE = set(ANY_STATUS) - {0}
NO_PRIVILEGE = 77
BUILD_SECONDS = 3600
CORES = sorted(os.sched_getaffinity(0))
PR_SET_CHILD_SUBREAPER = 36
SANITIZER_REPORT = re.compile(
    r"(ERROR: \w+Sanitizer|runtime error: |Methane: \S+: assertion )(.*\n){0,40}")
# Some jobs ask for too much memory on purpose.
SANITIZER_REFUSAL = re.compile(r"==\d+==WARNING: AddressSanitizer failed to allocate .*\n")


def comes_true(condition, deadline):
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
    return True


def lock(config, name, shared=False):
    """Takes turns with pytest's other workers, until the file that is returned is closed."""
    (config.option.output / "locks").mkdir(parents=True, exist_ok=True)
    file = (config.option.output / "locks" / name).open("w")
    fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
    return file


def adopt_orphans(adopts=True):
    """Makes whatever a command leaves running a child of this process, to be found and ended."""
    assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, int(adopts), 0, 0, 0) == 0


def has_children():
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def kill_children():
    while has_children():
        for status in Path("/proc").glob("[0-9]*/status"):
            with contextlib.suppress(OSError):
                if f"\nPPid:\t{os.getpid()}\n" in status.read_text(errors="replace"):
                    os.kill(int(status.parent.name), signal.SIGKILL)
        time.sleep(0.005)


class Command:
    """Judges a command by its status and by the files `outputs`. A subclass starts and polls it."""

    def __init__(self, words, variables, seconds, outputs):
        print("$", *map(shlex.quote, [*map("=".join, variables.items()), *map(str, words)]))
        self.seconds, self.deadline, self.outputs = seconds, time.monotonic() + seconds, outputs

    def read(self):
        self.out, self.err = (path.read_text(errors="replace") for path in self.outputs)
        self.output = re.sub(r"(?<=.)\Z", "\n", SANITIZER_REFUSAL.sub("", self.err)) + self.out
        return self.output

    def fail(self, fault):
        kill_children()
        print(self.read())
        tail = [line for text in (self.out, self.err) for line in text.splitlines()[-15:]]
        pytest.fail("\n".join([f"It {fault}", *tail]))

    def await_output(self, pattern):
        comes_true(lambda: self.poll() is not None or re.search(pattern, self.read()),
                   self.deadline)
        if not re.search(pattern, self.read()):
            self.fail(f"printed no match for {pattern}")

    def finish(self, statuses=(0,), says="", may_skip=False):
        if not comes_true(lambda: self.poll() is not None, self.deadline):
            self.fail(f"still ran after {self.seconds:g} s")
        # A job that is meant to fail would hide one behind its status.
        if report := SANITIZER_REPORT.search(self.read()):
            self.fail(f"has a sanitizer's or an assertion's report: {report[0]}")
        if may_skip and self.returncode == NO_PRIVILEGE:
            pytest.skip("no privilege to set up its surroundings")
        if self.returncode not in statuses:
            self.fail(f"ended with status {self.returncode}")
        self.await_output(says)
        return self


class Process(Command, subprocess.Popen):
    """Its output goes to files, since an orphan would hold a pipe open."""

    def __init__(self, words, folder, variables, seconds, stdin=subprocess.DEVNULL):
        self.files = [tempfile.TemporaryFile(), tempfile.TemporaryFile()]
        Command.__init__(self, words, variables, seconds,
                         [Path(f"/proc/self/fd/{file.fileno()}") for file in self.files])
        subprocess.Popen.__init__(self, words, cwd=folder, env=os.environ | variables, stdin=stdin,
                                  stdout=self.files[0], stderr=self.files[1])


class Shell:
    """Runs scripts in a folder of the test's own. They can use the `names`, such as $prefix.

    A script that is `placed` runs where the placement's jobs do, which may be in the guest.
    """

    def __init__(self, request, folder, variables, guest=None):
        self.config, self.folder, self.variables = request.config, folder, variables
        self.guest = guest
        option = self.config.option
        self.build, self.prefix, self.output = option.build, option.prefix, option.output
        self.names = {"root": ROOT, "here": request.path.parent, "build": self.build,
                      "prefix": self.prefix, "bin": self.prefix / "bin", "output": self.output}

    def place(self, words, folder, variables, seconds):
        return (self.guest.start if self.guest else Process)(words, folder, variables, seconds)

    def start(self, script, seconds=120, stdin=subprocess.DEVNULL, placed=False, **variables):
        names = "".join(f"{name}={shlex.quote(str(path))}; " for name, path in self.names.items()
                        if f"${name}" in script)
        how = (["bash", "-euo", "pipefail", "-c", names + script], self.folder,
               self.variables | variables, seconds)
        return self.place(*how) if placed else Process(*how, stdin)

    def __call__(self, script, says="", statuses=(0,), may_skip=False, **how):
        """The script must succeed, and its output match the pattern `says`."""
        return self.start(script, **how).finish(statuses, says, may_skip)

    def fails(self, script, words, **how):
        """The script must fail, and have these very words in its error output."""
        process = self(script, statuses=range(1, 256), **how)
        if words not in process.err:
            process.fail(f"did not say {words}")
        return process

    def make(self, arguments):
        with lock(self.config, "make"):
            self(f"umask 022; make -C $build -j{len(CORES)} {arguments}", seconds=BUILD_SECONDS)

    def write(self, name, contents, mode=0o644):
        (self.folder / name).write_bytes(contents.encode() if type(contents) is str else contents)
        (self.folder / name).chmod(mode)
        return name

    def need_netmod(self, name):
        if not any(self.prefix.glob(f"lib*/methane/netmod-{name}.so")):
            assert (self.prefix / "bin/mpiexec").exists(), "Methane is not installed"
            pytest.skip(f"the netmod {name} is not installed")
