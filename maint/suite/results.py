"""Keeps the latest result and output of each test, per placement, across runs."""
import re
from pathlib import Path

from . import RESULTS
from .testlists import Test

PASSED = "passed"


class Results:
    """A file with a line per run: name, seconds and verdict, between tabs. The last one counts."""

    def __init__(self, placement: str) -> None:
        self.folder = RESULTS / placement
        self.folder.mkdir(parents=True, exist_ok=True)
        self.file = self.folder / "results.tsv"
        self.file.touch()
        rows = (line.split("\t", 2) for line in self.file.read_text().splitlines())
        self.verdicts = {row[0]: row[2] for row in rows if len(row) == 3 and row[2]}

    def has(self, test: Test) -> bool:
        return test.name in self.verdicts

    def failure(self, test: Test) -> str | None:
        verdict = self.verdicts.get(test.name, PASSED)
        return None if verdict == PASSED else verdict

    def log(self, test: Test) -> Path:
        return self.folder / (re.sub(r"[^\w.=+-]+", "_", test.name)[:240] + ".log")

    def record(self, test: Test, seconds: float, failure: str | None) -> None:
        self.verdicts[test.name] = failure or PASSED
        with self.file.open("a") as file:
            print(test.name, f"{seconds:.2f}", failure or PASSED, sep="\t", file=file)

    def forget(self, tests: list[Test]) -> None:
        """Drops old results, so that a run that is resumed does not take them for its own."""
        names = {test.name for test in tests}
        lines = self.file.read_text().splitlines(keepends=True)
        self.file.write_text("".join(line for line in lines if line.split("\t")[0] not in names))
        self.verdicts = {name: text for name, text in self.verdicts.items() if name not in names}
