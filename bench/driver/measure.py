"""Runs the benchmark program, with the libraries taking turns so that drift hits all alike."""

import os
import re
import statistics
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, field

from libraries import LOOPBACK, Library, Unavailable
from rows import TOOL, Job, Row
from tools import TOOLS

TIMED_OUT = (124, -9)  # How timeout(1) ends after SIGTERM, and after SIGKILL.


@dataclass
class Cell:
    """One library's results for one row."""

    figures: list[float] = field(default_factory=list)
    failure: str = ""
    output: str = ""

    @property
    def median(self) -> float | None:
        return None if self.failure or not self.figures else statistics.median(self.figures)


Results = dict[tuple[Row, str], Cell]


def run_job(library: Library, job: Job, rows: list[Row], results: Results) -> None:
    limit = 15 + len(rows) * (2 + 2 * job.seconds)
    cores = sorted(os.sched_getaffinity(0))[:job.cores]
    command = [
        "timeout", "--kill-after=5", str(limit), "taskset", "-c", ",".join(map(str, cores)),
        *library.launcher, *(library.crowd_options if job.ranks > len(cores) else []),
        "-n", str(job.ranks), str(library.program), job.workload, str(job.seconds),
        *(str(row.size) for row in rows),
    ]
    network = library.over_tcp | {"METHANE_NETMOD": job.netmod} if job.netmod else {}
    done = subprocess.run(
        command, env=os.environ | LOOPBACK | library.environment | network,
        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
        errors="replace")
    figures = dict(re.findall(r"^result (\d+) (\S+)$", done.stdout, re.MULTILINE))
    for row in rows:
        cell = results[row, library.name]
        if str(row.size) in figures:
            cell.figures.append(float(figures[str(row.size)]))
        else:
            cell.failure = "timeout" if done.returncode in TIMED_OUT else "failed"
            cell.output = done.stdout
    if done.returncode != 0:
        print(f"{library.name}: {job.workload} ended with {done.returncode}", file=sys.stderr)


def run_tool(row: Row, cell: Cell) -> None:
    tool = TOOLS[row.job.netmod]
    try:
        tool.install()
        cell.figures.append(row.legs * tool.ping_pong(row.size, row.job.seconds))
    except Unavailable as reason:
        cell.failure, cell.output = "failed", str(reason)


def measure(libraries: list[Library], rows: list[Row], rounds: int) -> Results:
    results: Results = defaultdict(Cell)
    for turn in range(rounds):
        print(f"round {turn + 1} of {rounds}", file=sys.stderr)
        first = turn % len(libraries)
        for job in dict.fromkeys(row.job for row in rows):
            for library in libraries[first:] + libraries[:first]:
                pending = [row for row in rows
                           if row.job == job and not results[row, library.name].failure]
                if pending:
                    run_job(library, job, pending, results)
            for row in rows:
                if row.job == job and row.against_tool and not results[row, TOOL].failure:
                    run_tool(row, results[row, TOOL])
    return results
