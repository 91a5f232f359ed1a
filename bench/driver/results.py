"""What a run has found: for each row and library, the figures of the rounds or a failure."""

import statistics
from dataclasses import dataclass, field

from rows import METHANE, ONE_SIDED, OTHER, TOOL, Row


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


def takes_part(name: str, row: Row) -> bool:
    if name == TOOL:
        return row.against_tool
    # On one host, Open MPI's windows use shared memory whatever its transports are.
    if name == "openmpi" and row.job.netmod and row.job.workload in ONE_SIDED:
        return False
    # MVAPICH's UCX finds no route between two ranks on loopback.
    if name == "mvapich" and row.job.netmod:
        return False
    return name == METHANE or row.job.for_peers or (name == OTHER and not row.is_floor)
