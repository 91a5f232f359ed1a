"""Sets Methane's figure in a row against what the row names, and says if the target is met."""

from dataclasses import dataclass
from statistics import geometric_mean, median

from results import Cell, Results
from rows import METHANE, OTHER, TOOL, Row

SLOWER = 1.05  # Than the other installation.


@dataclass
class Verdict:
    against: str
    ratio: float | None
    word: str  # "met", "missed", or empty with no target or nothing to set it against.
    to_other: float | None

    @property
    def slower(self) -> bool:
        return self.to_other is not None and self.to_other > SLOWER


def rivals(row: Row, names: list[str]) -> list[str]:
    return [TOOL] if row.against_tool else [it for it in names if it not in (METHANE, OTHER)]


def reference(row: Row, names: list[str], results: Results) -> tuple[str, float | None]:
    """What the ratio divides by, and its name."""
    if row.bound:
        return f"{row.bound:g} {row.unit}", row.bound
    if row.baseline:
        return "itself", results[row.baseline, METHANE].median
    medians = [(name, it) for name in rivals(row, names) if (it := results[row, name].median)]
    return min(medians, key=lambda entry: entry[1]) if medians else ("", None)


def quotient(ours: float | None, theirs: float | None) -> float | None:
    return ours / theirs if ours is not None and theirs else None


def round_by_round(ours: Cell, theirs: Cell) -> float | None:
    """The two runs of a round follow each other, so a slow spell of the machine's cancels out."""
    ratios = [mine / other for mine, other in zip(ours.figures, theirs.figures) if other]
    return median(ratios) if ratios and not ours.failure and not theirs.failure else None


def judge(row: Row, names: list[str], results: Results) -> Verdict:
    ours = results[row, METHANE]
    against, theirs = reference(row, names, results)
    ratio = quotient(ours.median, theirs)
    word = ""
    if row.target is not None and (ratio is not None or ours.failure):
        word = "met" if ratio is not None and ratio <= row.target else "missed"
    return Verdict(against, ratio, word, round_by_round(ours, results[row, OTHER]))


@dataclass
class Mean:
    """Of the ratios of a sweep. Rows that have none are left out."""

    ratio: float
    rows: int
    worst: Row
    worst_ratio: float
    target: float | None
    word: str


def judge_mean(rows: list[Row], names: list[str], results: Results,
               target: float | None) -> Mean | None:
    """The target is not met if Methane has failed in any row."""
    ratios = {row: ratio for row in rows if (ratio := judge(row, names, results).ratio)}
    if not ratios:
        return None
    mean = geometric_mean(ratios.values())
    failed = any(results[row, METHANE].failure for row in rows)
    word = "" if target is None else "met" if mean <= target and not failed else "missed"
    worst = max(ratios, key=lambda row: ratios[row])
    return Mean(mean, len(ratios), worst, ratios[worst], target, word)


def spread(cell: Cell) -> tuple[float, float]:
    """Where the true median probably lies: between the quartiles, or the extremes of a few."""
    figures = sorted(cell.figures)
    outliers = (len(figures) - 1) // 4
    return figures[outliers], figures[-1 - outliers]


def in_doubt(row: Row, names: list[str], results: Results) -> list[tuple[Row, str]]:
    """Nothing if the verdict holds across the spread of the figures. Otherwise what to measure
    again: Methane, and whatever may turn out to be its reference."""
    if row.target is None or judge(row, names, results).ratio is None:
        return []
    places = [(row.baseline, METHANE)] if row.baseline else [(row, it) for it in rivals(row, names)]
    spreads = {place: spread(results[place]) for place in places if results[place].median}
    least, most = (row.bound or min(ends[end] for ends in spreads.values()) for end in (0, 1))
    best, worst = spread(results[row, METHANE])
    if worst <= row.target * least or best > row.target * most:
        return []
    contenders = [place for place, (low, _) in spreads.items() if low <= most]
    return [(row, METHANE), (row, OTHER), *contenders]
