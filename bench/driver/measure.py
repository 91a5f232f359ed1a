"""Runs the benchmark program, with the libraries taking turns so that drift hits all alike."""

import os
import re
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import applications
import imb
from libraries import LOOPBACK, Library, Unavailable
from results import Cell, Results, takes_part
from rows import METHANE, OTHER, TOOL, Job, Row
from tools import TOOLS
from verdict import in_doubt

TIMED_OUT = (124, -9)  # How timeout(1) ends after SIGTERM, and after SIGKILL.
APPLICATION_SECONDS = 20


def own_figures(output: str) -> dict[int, float]:
    found = re.findall(r"^result (\d+) (\S+)$", output, re.MULTILINE)
    return {int(size): float(figure) for size, figure in found}


def launch(library: Library, job: Job, program: list[str], limit: float,
           folder: str | None = None) -> subprocess.CompletedProcess[str]:
    cores = sorted(os.sched_getaffinity(0))[:job.cores]
    command = [
        "timeout", "--kill-after=5", str(limit), "taskset", "-c", ",".join(map(str, cores)),
        *library.launcher, *(library.crowd_options if job.ranks > len(cores) else []),
        "-n", str(job.ranks), *program,
    ]
    network = library.over_tcp | {"METHANE_NETMOD": job.netmod} if job.netmod else {}
    return subprocess.run(
        command, cwd=folder, env=os.environ | LOOPBACK | library.environment | network,
        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
        errors="replace")


def take_figures(library: Library, job: Job,
                 sizes: list[int]) -> tuple[subprocess.CompletedProcess[str], dict[int, float]]:
    if job.is_application:
        with TemporaryDirectory() as folder:
            program = applications.command(library, job.workload, job.ranks, Path(folder))
            start = time.monotonic()
            done = launch(library, job, program, APPLICATION_SECONDS, folder)
            return done, applications.figures(job.workload, done.stdout, time.monotonic() - start)
    program = (imb.command(library, job.workload, job.ranks, job.seconds, sizes) if job.imb else
               [str(library.program), job.workload, str(job.seconds), *map(str, sizes)])
    # Each rank may have a block for each other, and all may share two cores.
    copying = job.ranks * max(job.ranks / 2, 1) * sum(sizes) / 2e7
    limit = 15 + job.ranks / 2 + len(sizes) * (2 + 5 * job.seconds) + copying
    done = launch(library, job, program, limit)
    return done, imb.figures(job.workload, done.stdout) if job.imb else own_figures(done.stdout)


def run_job(library: Library, job: Job, rows: list[Row], results: Results) -> None:
    sizes = list(dict.fromkeys(row.size for row in rows))
    done, figures = take_figures(library, job, sizes)
    if done.returncode != 0:
        print(f"{library.name}: {job.workload} ended with {done.returncode}", file=sys.stderr)
        # A peer that only fails to end keeps its figures, so that it still has to be beaten.
        if library.name == METHANE and len(figures) == len(sizes):
            figures.clear()
    for row in rows:
        cell = results[row, library.name]
        if row.size in figures:
            cell.figures.append(figures[row.size])
        else:
            cell.failure = "timeout" if done.returncode in TIMED_OUT else "failed"
            cell.output = done.stdout


def run_tool(row: Row, cell: Cell) -> None:
    tool = TOOLS[row.job.netmod]
    try:
        tool.install()
        cell.figures.append(row.legs * tool.ping_pong(row.size, row.job.seconds))
    except Unavailable as reason:
        cell.failure, cell.output = "failed", str(reason)


def run_round(libraries: list[Library], wanted: list[tuple[Row, str]], results: Results) -> None:
    """Runs that are compared follow each other closely."""
    wanted = [place for place in wanted if not results[place].failure]
    for shared in dict.fromkeys(row.job.for_a_peer for row, _ in wanted):
        group = [(row, name) for row, name in wanted if row.job.for_a_peer == shared]
        for library in libraries:
            jobs = defaultdict(list)
            for row, name in group:
                if name == library.name:
                    jobs[row.job if name in (METHANE, OTHER) else shared].append(row)
            for job, rows in jobs.items():
                run_job(library, job, rows, results)
        for row, name in group:
            if name == TOOL:
                run_tool(row, results[row, TOOL])


def core_ticks() -> tuple[int, int]:
    """How long the cores have existed, and how long a hypervisor has kept them waiting."""
    ticks = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
    return sum(ticks), ticks[-1]


def warn_of_steal(before: tuple[int, int]) -> None:
    passed, stolen = (now - then for now, then in zip(core_ticks(), before))
    if stolen > 0.05 * passed:
        print(f"the host took {stolen / passed:.0%} of the cores' time in this round, which"
              " distorts its figures", file=sys.stderr)


def measure(libraries: list[Library], rows: list[Row], rounds: int, extra_rounds: int) -> Results:
    results: Results = defaultdict(Cell)
    names = [*(library.name for library in libraries), TOOL]
    for turn in range(rounds + extra_rounds):
        wanted = [(row, name) for row in rows for name in names
                  if takes_part(name, row) and not (turn and row.job.steady)]
        if turn < rounds:
            print(f"round {turn + 1} of {rounds}", file=sys.stderr)
        else:
            doubted = {place for row in rows for place in in_doubt(row, names, results)}
            wanted = [place for place in wanted if place in doubted]
            if not wanted:
                break
            print(f"extra round, for {len({row for row, _ in wanted})} rows", file=sys.stderr)
        first = turn % len(libraries)
        before = core_ticks()
        run_round(libraries[first:] + libraries[:first], wanted, results)
        warn_of_steal(before)
    return results
