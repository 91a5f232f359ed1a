"""Starts jobs and methane-info for the tests of this folder, and is the program that runs those."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from placements import PLACEMENTS

HERE = Path(__file__).resolve().parent
PREFIX = Path(os.environ["DIAGNOSTICS_PREFIX"])
PROGRAMS = Path(os.environ["DIAGNOSTICS_PROGRAMS"])
INFO = PREFIX / "bin/methane-info"
MPIEXEC = PREFIX / "bin/mpiexec"
TOOLS = PROGRAMS / "tools"
SECONDS = 60

Result = subprocess.CompletedProcess[str]


def environment(placement: str = "shm", **variables: str) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items()
                 if not name.startswith("METHANE_")}
    return {**inherited, "MPIEXEC_TIMEOUT": str(SECONDS), **PLACEMENTS[placement], **variables}


def documented(heading: str) -> list[list[str]]:
    """The rows of the table under a heading of docs/settings.md, without their code marks."""
    page = (HERE.parents[1] / "docs/settings.md").read_text().replace("`", "")
    section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    rows = [line.split("|")[1:-1] for line in section.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in row] for row in rows if "methane_" in row[0].lower()]


class Test(unittest.TestCase):
    """Each test has a folder of its own, in which its commands start."""

    maxDiff = None

    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def command(self, words: Sequence[Path | str], placement: str = "shm",
                **variables: str) -> Result:
        return subprocess.run(words, env=environment(placement, **variables), cwd=self.folder,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True,
                              errors="replace", timeout=2 * SECONDS)

    def job(self, scenario: str, ranks: int = 2, placement: str = "shm",
            **variables: str) -> Result:
        return self.command([MPIEXEC, "-n", str(ranks), TOOLS, scenario], placement,
                            **variables)

    def passes(self, result: Result) -> Result:
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result

    def fails(self, result: Result, reason: str) -> None:
        self.assertIn(reason, result.stderr)
        self.assertIn(result.returncode, range(1, 256))

    def info(self, section: str, **variables: str) -> Any:
        result = self.command([INFO, "--json", section], **variables)
        return json.loads(self.passes(result).stdout)[section]

    def file_of(self, contents: str | bytes) -> str:
        path = self.folder / "settings.json"
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path.name


def main() -> int:
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{sys.argv[1]}*"]
    outcome = unittest.TextTestRunner(sys.stdout).run(loader.discover(str(HERE), "*_test.py"))
    for test, reason in outcome.skipped:
        print(f"skip {test.id()}: {reason}")
    failed = len({test.id().split()[0] for test, _ in outcome.failures + outcome.errors})
    print(f"{outcome.testsRun - len(outcome.skipped) - failed} passed, {failed} failed")
    return 0 if outcome.wasSuccessful() and outcome.testsRun else 1


if __name__ == "__main__":
    sys.exit(main())
