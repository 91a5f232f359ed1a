"""Runs commands in maint/in-rdma-guest, which boots once for each of pytest's workers."""

import contextlib
import itertools
import os
import select
import shlex
import signal
import subprocess
import time

import pytest

from . import ROOT
from .placements import LOOPBACK
from .shell import BUILD_SECONDS, Command, Process, adopt_orphans, comes_true

__tracebackhide__ = True

BOOT_SECONDS = 600
ANSWER_SECONDS = 120


def text_of(path):
    return path.read_text(errors="replace") if path.exists() else ""


class Guest:
    """Calls go to guest-agent through a pipe, and its answers come as files in `folder`."""

    def __init__(self, config, folder):
        self.folder, self.slowdown = folder, config.option.slowdown
        self.command = [ROOT / "maint/in-rdma-guest", "--cache", config.option.build / "rdma-guest"]
        self.names = map(str, itertools.count())
        self.launcher = self.lock_limit = None
        self.has_failed_to_boot = False

    def boot(self):
        if self.has_failed_to_boot:
            pytest.fail("The guest cannot be had: an earlier test says why")
        self.has_failed_to_boot = True
        Process([*self.command, "--fetch"], ROOT, {}, BUILD_SECONDS).finish()
        words = [*self.command, "--share", self.folder, "--log", self.folder / "console",
                 ROOT / "test/harness/guest-agent", self.folder]
        # A child would be killed after each test, so it is orphaned. It ends with its input.
        adopt_orphans(False)
        with (self.folder / "errors").open("w") as errors:
            self.launcher = subprocess.Popen(
                ["bash", "-c", '"$@" <&0 &', "bash", *words], cwd=ROOT, start_new_session=True,
                env={name: value for name, value in os.environ.items() if name not in LOOPBACK},
                stdin=subprocess.PIPE, stdout=errors, stderr=errors, bufsize=0)
        self.launcher.wait()
        adopt_orphans()
        self.ask("true", seconds=BOOT_SECONDS)
        self.has_failed_to_boot = False

    def has_ended(self):
        """A pipe that has lost its readers reports an error."""
        pipe = select.poll()
        pipe.register(self.launcher.stdin, 0)
        return bool(pipe.poll(0))

    def stop(self):
        if self.launcher:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.launcher.pid, signal.SIGTERM)
            comes_true(self.has_ended, time.monotonic() + ANSWER_SECONDS)
            self.launcher.stdin.close()
            self.launcher = None

    def fail(self, fault):
        """The next command boots another."""
        self.stop()
        words = text_of(self.folder / "errors") or text_of(self.folder / "console")
        pytest.fail("\n".join([f"The guest {fault}", *words.splitlines()[-45:]]))

    def check_alive(self):
        if self.has_ended():
            self.fail("has stopped")

    def call(self, *words):
        with contextlib.suppress(BrokenPipeError):
            self.launcher.stdin.write(shlex.join(map(str, words)).encode() + b"\0")
        self.check_alive()

    def ask(self, *words, seconds=ANSWER_SECONDS):
        """Returns the lines that the call prints."""
        def is_answered():
            self.check_alive()
            return text_of(answer).endswith("end\n")

        answer = self.folder / next(self.names)
        self.call("answer", answer.name, *words)
        if not comes_true(is_answered, time.monotonic() + seconds):
            self.fail(f"has not answered for {seconds} s")
        return list(filter(None, text_of(answer).splitlines()[:-1]))

    @contextlib.contextmanager
    def used_with(self, lock_limit):
        """For one test, whose commands are root's if there is no limit."""
        self.lock_limit = lock_limit
        yield self
        if self.launcher:
            self.ask("clean_up")

    def start(self, words, folder, variables, seconds):
        if not self.launcher:
            self.boot()
        return GuestProcess(self, words, folder, variables, seconds * self.slowdown)

    def leftovers(self, folder):
        return self.ask("leftovers", folder) if self.launcher else []


class GuestProcess(Command):
    def __init__(self, guest, words, folder, variables, seconds):
        self.guest, self.name, self.returncode = guest, next(guest.names), None
        outputs = [guest.folder / f"{self.name}.{kind}" for kind in ("out", "err")]
        for path in outputs:
            path.touch()
        print("In the guest, as", f"a user with ulimit -l {guest.lock_limit}:" if guest.lock_limit
              else "root:")
        super().__init__(words, variables, seconds, outputs)
        guest.call("start", self.name, folder, guest.lock_limit or "",
                   *map("=".join, variables.items()), *words)

    def poll(self):
        self.guest.check_alive()
        if (status := text_of(self.guest.folder / f"{self.name}.status")).endswith("\n"):
            self.returncode = int(status)
        return self.returncode

    def send_signal(self, number):
        self.guest.ask("signal", self.name, int(number))

    def fail(self, fault):
        self.guest.ask("clean_up")
        super().fail(fault)
