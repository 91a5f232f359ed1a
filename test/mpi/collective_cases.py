"""The table of MPI jobs for collectives and datatypes."""

from cases import PATHS, Case, placed, survived

CASES = [
    Case("collectives"),
    *(Case(f"collectives {which}", ranks=ranks, label=str(ranks))
      for which in ("rounding", "anywhere") for ranks in (2, 3, 19)),
    Case("collectives operations", ranks=5),
    Case("collectives threads", ranks=3),
    *(Case("collectives anywhere", ranks=3, label=label, environment=PATHS[label])
      for label in ("pipeline", "no-spin")),
    *(Case(f"collectives {which}".strip(), label=label, environment=PATHS[label])
      for which in ("", "rounding", "anywhere") for label in ("kernel", "relay")),
    *placed([Case("collectives anywhere", ranks=5)], "mixed-ofi"),
    *placed([Case("collectives operations", ranks=5)], "mixed-ucx"),
    Case("collective_mishaps"),
    *(Case("collective_mishaps", label=label, environment=PATHS[label])
      for label in ("kernel", "relay")),
    survived(Case("collective_mishaps death", ranks=3, seconds=10)),
    Case("mpi4"),
    *(Case("mpi4 restarts", ranks=ranks, label=str(ranks)) for ranks in (3, 8)),
    *placed([Case("mpi4", ranks=4)], "mixed-ucx"),
    Case("datatypes"),
    *placed([Case("datatypes")], "ofi"),
]
