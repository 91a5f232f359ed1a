"""Prints the medians side by side, with Methane's ratio and verdict."""

import textwrap

from results import Cell, Results, takes_part
from rows import OTHER, Row
from verdict import in_doubt, judge, judge_mean


def show(cell: Cell) -> str:
    if cell.median is None:
        return cell.failure or "absent"
    return f"{cell.median:,.0f}" if cell.median >= 100 else f"{cell.median:#.3g}"


def decimals(number: float | None, places: int) -> str:
    return "" if number is None else f"{number:.{places}f}"


def print_table(rows: list[Row], names: list[str], results: Results) -> None:
    names = [name for name in names if any(takes_part(name, row) for row in rows)]
    lines = [["row", "unit", *names, "against", "ratio", "target", ""]]
    if OTHER in names:
        lines[0] += [f"to {OTHER}", ""]
    for row in rows:
        verdict = judge(row, names, results)
        line = [row.name, row.unit]
        line += [show(results[row, name]) if takes_part(name, row) else "" for name in names]
        line += [verdict.against, decimals(verdict.ratio, 3), decimals(row.target, 2),
                 verdict.word + ("?" if in_doubt(row, names, results) else "")]
        if OTHER in names:
            line += [decimals(verdict.to_other, 3), "slower" if verdict.slower else ""]
        lines.append(line)
    widths = [max(map(len, column)) for column in zip(*lines)]
    for label, *cells in lines:
        print("  ".join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip())


def print_summary(rows: list[Row], names: list[str], results: Results) -> None:
    verdicts = {row.name: judge(row, names, results) for row in rows}

    def count(what: str, found: list[str]) -> None:
        line = f"{len(found)} {what}{': ' if found else ''}{', '.join(found)}"
        print(textwrap.fill(line, 100, subsequent_indent="    ", break_on_hyphens=False))

    print(f"\n{sum(verdict.word == 'met' for verdict in verdicts.values())} met")
    count("missed", [name for name, verdict in verdicts.items() if verdict.word == "missed"])
    if OTHER in names:
        count("slower", [name for name, verdict in verdicts.items() if verdict.slower])


def print_means(rows: list[Row], names: list[str], results: Results, target: float | None) -> None:
    """For each number of ranks if there are several, and then for the whole sweep."""
    groups = {f" on {ranks} ranks": [row for row in rows if row.job.ranks == ranks]
              for ranks in dict.fromkeys(row.job.ranks for row in rows)}
    for label, group in [*(groups.items() if len(groups) > 1 else ()), ("", rows)]:
        if mean := judge_mean(group, names, results, None if label else target):
            verdict = f"; target {mean.target:.2f}, {mean.word}" if mean.word else ""
            print(f"geometric mean{label}: {mean.ratio:.3f} over {mean.rows} of {len(group)} rows, "
                  f"the worst {mean.worst_ratio:.3f} in {mean.worst.name}{verdict}")


def print_failures(results: Results) -> None:
    """Shows the end of each failed job's output once, at the first row that it lacks."""
    shown = set()
    for (row, name), cell in results.items():
        if cell.failure and (row.job, name) not in shown:
            shown.add((row.job, name))
            print(f"\n{name}, {row.name}: {cell.failure}")
            print(textwrap.indent("\n".join(cell.output.strip().splitlines()[-8:]), "    "))
