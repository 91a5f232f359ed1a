"""Prints the medians side by side, with Methane's ratio to the best peer."""

import textwrap

from measure import Cell, Results
from rows import TOOL, Row


def show(cell: Cell) -> str:
    if cell.median is None:
        return cell.failure or "absent"
    return f"{cell.median:,.0f}" if cell.median >= 100 else f"{cell.median:#.3g}"


def judge(row: Row, names: list[str], results: Results) -> list[str]:
    """The best peer or the tool, the ratio, the target and the verdict."""
    names = ["methane", TOOL] if row.against_tool else names
    medians = {name: median for name in names if (median := results[row, name].median) is not None}
    ours = medians.pop("methane", None)
    best = min(medians, key=medians.__getitem__, default="")
    target = "" if row.target is None else f"{row.target:.2f}"
    if ours is None or not best:
        return [best, "", target, "missed" if target and results[row, "methane"].failure else ""]
    ratio = ours / medians[best]
    verdict = "" if row.target is None else "met" if ratio <= row.target else "missed"
    return [best, f"{ratio:.3f}", target, verdict]


def print_table(rows: list[Row], names: list[str], results: Results) -> None:
    tool = [TOOL] if any(row.against_tool for row in rows) else []
    lines = [["row", "unit", *names, *tool, "against", "ratio", "target", ""]]
    for row in rows:
        cells = [show(results[row, name]) for name in names]
        cells += [show(results[row, name]) if row.against_tool else "" for name in tool]
        lines.append([row.name, row.unit, *cells, *judge(row, names, results)])
    widths = [max(map(len, column)) for column in zip(*lines)]
    for label, *cells in lines:
        print(label.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")


def print_failures(results: Results) -> None:
    """Shows the end of each failed job's output once, at the first row that it lacks."""
    shown = set()
    for (row, name), cell in results.items():
        if cell.failure and (row.job, name) not in shown:
            shown.add((row.job, name))
            print(f"\n{name}, {row.name}: {cell.failure}")
            print(textwrap.indent("\n".join(cell.output.strip().splitlines()[-8:]), "    "))
