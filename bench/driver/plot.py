"""Draws each sweep as SVG. The figures span six decades, which hides a difference of 10%, so a
second panel has Methane's ratio."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from results import Results
from rows import KIB, METHANE, MIB, OTHER, SWEEP_TARGET, Job, Row
from verdict import judge

WIDTH, HEIGHT = 800, 300
TOP, BOTTOM, PANEL_WIDTH = 66, 270, 330
RED, GRID = "#d55e00", "#e4e4e4"

# Okabe and Ito's palette, whose colours the colour-blind can tell apart.
COLOURS = {METHANE: "#000", OTHER: "#999", "openmpi": "#e69f00", "intel": "#0072b2",
           "mpich": "#009e73", "mvapich": "#cc79a7", "debian": "#56b4e9"}

Points = list[tuple[int, float]]


@dataclass
class Axis:
    """Logarithmic, from `low` at the pixel `start` to `high` at `end`."""

    low: float
    high: float
    start: int
    end: int

    def pixel(self, value: float) -> float:
        part = math.log(value / self.low) / math.log(self.high / self.low)
        return round(self.start + part * (self.end - self.start), 1)


def powers(base: int, values: Iterable[float]) -> list[float]:
    """At least two, and enough to enclose the values."""
    exponents = [round(math.log(value, base), 9) for value in values]
    first = math.floor(min(exponents))
    return [float(base) ** it for it in range(first, max(math.ceil(max(exponents)), first + 1) + 1)]


def size_label(size: float) -> str:
    scale, suffix = (MIB, "M") if size >= MIB else (KIB, "K") if size >= KIB else (1, "")
    return f"{size / scale:g}{suffix}"


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{words}</text>'


def line(points: Iterable[tuple[float, float]], colour: str, width: float = 1) -> str:
    path = " ".join(f"{x:g},{y:g}" for x, y in points)
    return f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}"/>'


class Panel:
    def __init__(self, left: int, title: str, sizes: list[int], ticks: list[float]) -> None:
        marks = powers(2, sizes)
        self.x = Axis(marks[0], marks[-1], left, left + PANEL_WIDTH)
        self.y = Axis(ticks[0], ticks[-1], BOTTOM, TOP)
        self.parts = [text(left, TOP - 10, title)]
        for size in marks[::math.ceil(len(marks) / 7)]:
            x = self.x.pixel(size)
            self.parts += [line([(x, TOP), (x, BOTTOM)], GRID),
                           text(x, BOTTOM + 16, size_label(size), "middle")]
        for tick in ticks:
            self.level(tick, GRID)
            self.parts.append(text(left - 6, self.y.pixel(tick) + 4, f"{tick:,.7g}", "end"))

    def level(self, value: float, colour: str) -> None:
        self.parts.append(line([(x, self.y.pixel(value)) for x in (self.x.start, self.x.end)],
                               colour))

    def curve(self, points: Points, name: str) -> None:
        self.parts.append(line([(self.x.pixel(x), self.y.pixel(y)) for x, y in points],
                               COLOURS.get(name, RED), 2 if name == METHANE else 1.2))

    def dot(self, size: int, value: float, colour: str) -> None:
        self.parts.append(f'<circle cx="{self.x.pixel(size)}" cy="{self.y.pixel(value)}" r="3.5" '
                          f'fill="{colour}"/>')


def figures_panel(rows: list[Row], curves: dict[str, Points]) -> list[str]:
    ticks = powers(10, (figure for points in curves.values() for _, figure in points))
    panel = Panel(64, f"{rows[0].unit.replace('us', 'µs')}, by size", [row.size for row in rows],
                  ticks)
    for name in reversed(curves):  # Methane comes out on top.
        panel.curve(curves[name], name)
    for place, name in enumerate(curves):
        x = 64 + 88 * place
        panel.parts += [line([(x, 34), (x + 16, 34)], COLOURS.get(name, RED), 3),
                        text(x + 21, 38, name)]
    return panel.parts


def ratio_panel(rows: list[Row], names: list[str], results: Results) -> list[str]:
    ratios = [(row.size, ratio) for row in rows if (ratio := judge(row, names, results).ratio)]
    if not ratios:
        return []
    rival = "tool" if rows[0].against_tool else "best peer"
    panel = Panel(450, f"Methane over the {rival}; red is past {SWEEP_TARGET:.2f}",
                  [row.size for row in rows], powers(2, [0.5, 2, *(it for _, it in ratios)]))
    panel.level(1, "#777")
    panel.curve(ratios, METHANE)
    for size, ratio in ratios:
        if ratio > SWEEP_TARGET:
            panel.dot(size, ratio, RED)
    return panel.parts


def draw(job: Job, parts: list[str]) -> str:
    where = f"apart, over {job.netmod}" if job.netmod else "on one node"
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
        f'viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="12">',
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="#fff"/>',
        f'<text x="64" y="18" font-weight="bold">{job.workload}, {job.ranks} ranks {where}. '
        'Lower is better.</text>',
        *parts, "</svg>\n"])


def write_plots(folder: Path, rows: list[Row], names: list[str], results: Results) -> None:
    """Leaves out a sweep that has no curve, since no library has figures for two sizes."""
    folder.mkdir(exist_ok=True)
    for job in dict.fromkeys(row.job for row in rows):
        swept = sorted((row for row in rows if row.job == job), key=lambda row: row.size)
        figures = {name: [(row.size, it) for row in swept if (it := results[row, name].median)]
                   for name in names}
        if curves := {name: points for name, points in figures.items() if len(points) > 1}:
            parts = figures_panel(swept, curves) + ratio_panel(swept, names, results)
            (folder / f"{job.workload}.svg").write_text(draw(job, parts), encoding="utf-8")
