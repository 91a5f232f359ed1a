"""Writes a run as JSON: the command, the machine, and each row's figures and verdict."""

import json
import os
import re
import shlex
import sys
import time
from pathlib import Path

from results import Cell, Results, takes_part
from rows import Row
from verdict import Mean, in_doubt, judge


def machine() -> dict[str, object]:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return {"cpu": model[1] if model else os.uname().machine,
            "cores": len(os.sched_getaffinity(0)), "kernel": os.uname().release}


def describe_cell(cell: Cell) -> dict[str, object]:
    return {"median": cell.median, "figures": cell.figures, "failure": cell.failure or None}


def describe_row(row: Row, names: list[str], results: Results) -> dict[str, object]:
    verdict = judge(row, names, results)
    return {
        "name": row.name, "workload": row.job.workload, "size": row.size, "ranks": row.job.ranks,
        "netmod": row.job.netmod or None, "imb": row.job.imb, "unit": row.unit,
        "results": {name: describe_cell(results[row, name])
                    for name in names if takes_part(name, row)},
        "against": row.baseline.name if row.baseline else verdict.against or None,
        "ratio": verdict.ratio, "target": row.target, "verdict": verdict.word or None,
        "in_doubt": bool(in_doubt(row, names, results)),
        "ratio_to_other": verdict.to_other, "slower_than_other": verdict.slower,
    }


def describe_mean(mean: Mean) -> dict[str, object]:
    return {"ratio": mean.ratio, "rows": mean.rows, "target": mean.target,
            "verdict": mean.word or None}


def write_json(path: Path, rows: list[Row], names: list[str], results: Results,
               absent: dict[str, str], mean: Mean | None) -> None:
    run = {
        "version": 1,
        "command": shlex.join(["maint/bench", *sys.argv[1:]]),
        "date": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "machine": machine(),
        "absent": absent,
        "rows": [describe_row(row, names, results) for row in rows],
        "geometric_mean": describe_mean(mean) if mean else None,
    }
    path.write_text(json.dumps(run, indent=1) + "\n")
