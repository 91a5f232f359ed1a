"""Draws each sweep as SVG. The figures span six decades, which hides a difference of 10%, so a
second panel has Methane's ratio."""

from importlib import invalidate_caches
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from libraries import APT, call
from results import Results
from rows import KIB, METHANE, MIB, OTHER, SWEEP_TARGET, Row, sweep_name
from verdict import judge

# Okabe and Ito's palette, whose colours the colour-blind can tell apart.
COLOURS = {METHANE: "#000", OTHER: "#999", "openmpi": "#e69f00", "intel": "#0072b2",
           "mpich": "#009e73", "mvapich": "#cc79a7", "debian": "#56b4e9"}
RED = "#d55e00"

Points = list[tuple[int, float]]


def install_matplotlib() -> None:
    if not find_spec("matplotlib"):
        call([*APT, "update"])
        call([*APT, "install", "--yes", "--no-install-recommends", "python3-matplotlib"])
        invalidate_caches()


def size_label(size: float, _position: int) -> str:
    scale, suffix = (MIB, "M") if size >= MIB else (KIB, "K") if size >= KIB else (1, "")
    return f"{size / scale:g}{suffix}"


def draw(axes: Any, title: str, base: int, curves: dict[str, Points]) -> None:
    axes.set_title(title, loc="left", fontsize="medium")
    axes.set_xscale("log", base=2)
    axes.set_yscale("log", base=base)
    axes.xaxis.set_major_formatter(size_label)
    axes.yaxis.set_major_formatter("{x:,.7g}")
    axes.grid(color="#e4e4e4")
    for name, points in curves.items():
        width, layer = (2.0, 3) if name == METHANE else (1.2, 2)
        axes.plot(*zip(*points), color=COLOURS.get(name, RED), label=name, linewidth=width,
                  zorder=layer)


def draw_ratios(axes: Any, rival: str, ratios: Points) -> None:
    draw(axes, f"Methane over the {rival}; red is past {SWEEP_TARGET:.2f}", 2, {METHANE: ratios})
    axes.axhline(1, color="#777", linewidth=1)
    axes.set_ylim(min(0.5, axes.get_ylim()[0]), max(2, axes.get_ylim()[1]))
    if missed := [(size, ratio) for size, ratio in ratios if ratio > SWEEP_TARGET]:
        axes.scatter(*zip(*missed), color=RED, zorder=4)


def write_plots(folder: Path, rows: list[Row], names: list[str], results: Results) -> None:
    """Leaves out a sweep that has no curve, since no library has figures for two sizes."""
    from matplotlib import figure, rcParams  # type: ignore[import]

    # Text stays text, and the same figures give the same file.
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "methane"})
    folder.mkdir(exist_ok=True)
    for job in dict.fromkeys(row.job for row in rows):
        swept = sorted((row for row in rows if row.job == job), key=lambda row: row.size)
        figures = {name: [(row.size, it) for row in swept if (it := results[row, name].median)]
                   for name in names}
        if not (curves := {name: points for name, points in figures.items() if len(points) > 1}):
            continue
        plot = figure.Figure(figsize=(10, 3.75), layout="constrained")
        where = f"apart, over {job.netmod}" if job.netmod else "on one node"
        plot.suptitle(f"{job.workload}, {job.ranks} ranks {where}. Lower is better.", weight="bold")
        left = plot.add_subplot(1, 2, 1)
        draw(left, f"{swept[0].unit.replace('us', 'µs')}, by size", 10, curves)
        left.legend()
        if ratios := [(row.size, it) for row in swept if (it := judge(row, names, results).ratio)]:
            rival = "tool" if swept[0].against_tool else "best peer"
            draw_ratios(plot.add_subplot(1, 2, 2), rival, ratios)
        plot.savefig(folder / f"{sweep_name(job)}.svg", metadata={"Date": None})
