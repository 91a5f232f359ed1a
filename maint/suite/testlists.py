"""Reads MPICH's test lists, and says which of their tests are left out."""
import os
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from . import PROGRAMS, SOURCE

DEFAULT_RANKS = "2"
DEFAULT_SECONDS = "180"
MACHINE_GIB = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30


@dataclass(frozen=True)
class Test:
    """One line of a test list. A program may have many."""

    program: Path  # relative to the top of the suite
    ranks: str
    options: tuple[str, ...]  # each is KEY=VALUE

    def values(self, key: str) -> list[str]:
        return [text.partition("=")[2] for text in self.options if text.startswith(key + "=")]

    def value(self, key: str, default: str) -> str:
        return (self.values(key) or [default])[-1]

    @property
    def name(self) -> str:
        return " ".join([str(self.program), self.ranks, *self.values("arg"), *self.values("env")])

    @property
    def time_limit(self) -> float:
        return float(self.value("timeLimit", DEFAULT_SECONDS))

    @property
    def gib(self) -> float:
        return float(self.value("mem", "0"))

    def matches(self, pattern: str) -> bool:
        """A pattern is a shell pattern for a folder, a program or a test's whole name."""
        pattern = pattern.rstrip("/")
        return any(fnmatchcase(self.name, pattern + tail) for tail in ("", " *", "/*"))


def read_tests(folder: Path = Path()) -> Iterator[Test]:
    """Yields the tests of a folder, and of the folders that its lists name."""
    for name in ("testlist", "testlist.dtp"):
        # A list that configure generated takes the place of the one in the source.
        lists = [path for top in (PROGRAMS, SOURCE) if (path := top / folder / name).exists()]
        for words in read_words(lists[0]) if lists else []:
            path = folder / words[0]
            if (SOURCE / path).is_dir():
                yield from read_tests(path)
            else:
                yield Test(path, words[1] if words[1:] else DEFAULT_RANKS, tuple(words[2:]))


def read_words(path: Path) -> list[list[str]]:
    """Returns the words of each line, without comments and empty lines."""
    lines = (line.partition("#")[0].split() for line in path.read_text().splitlines())
    return [words for words in lines if words]


@cache
def exclusions() -> dict[str, str]:
    lines = read_words(Path(__file__).with_name("excluded.txt"))
    return {pattern: " ".join(reason) for pattern, *reason in lines}


def reason_to_leave_out(test: Test) -> str | None:
    if test.values("xfail"):
        return "MPICH marks it as an expected failure"
    if test.gib > MACHINE_GIB:
        return "needs more memory than this machine has"
    return next((why for pattern, why in exclusions().items() if test.matches(pattern)), None)
