"""The table of MPI jobs that use windows."""

from dataclasses import replace

from cases import FAILURE, Case, on_one_node, placed, survived
from placements import NATIVE, NETMODS

MIXED = [f"mixed-{netmod}" for netmod in NETMODS]

# Settings that put windows on the paths and in the atomicity domain that are not the default.
FORCED = {
    "messages": {"METHANE_RMA_PATH": "messages"},
    "native": {"METHANE_RMA_PATH": "native"},
    "network": {"METHANE_RMA_ATOMICITY": "network"},
    "native-network": NATIVE,
}


def forced(label: str, cases: list[Case]) -> list[Case]:
    return [replace(case, label="-".join(filter(None, [case.label, label])),
                    environment=case.environment | FORCED[label]) for case in cases]


def model(seed: int, epochs: int, ranks: int = 4) -> Case:
    return Case(f"rma_random {seed} {epochs}", ranks=ranks)


CALLS = Case("rma_calls", ranks=4)
RULES = Case("rma_rules", ranks=4)
CORNERS = Case("rma_corners", ranks=4)
FAULTS = Case("rma_faults 1", ranks=4)
FEWER_FAULTS = Case("rma_faults 50", ranks=4)
EXAMPLE = Case("hash_table", ranks=4, output=r"\(correct\)")

ONE_NODE = [
    CALLS, RULES, CORNERS, FAULTS, EXAMPLE, model(1, 60), model(2, 20, ranks=1),
    Case("rma_load 1"),
    Case("huge window", seconds=120),
    *forced("messages", [CALLS, FEWER_FAULTS, model(3, 30)]),
    replace(model(4, 30), label="pipeline", environment={"METHANE_SINGLE_COPY": "0"}),
    *forced("network", on_one_node([model(5, 6, ranks=2)])),
    *on_one_node([Case("spawn window")]),
]

TWO_NODES = [
    CALLS, RULES, CORNERS, FAULTS, model(6, 20),
    *forced("native", [model(7, 12)]),
    *forced("native-network", [CALLS, RULES, CORNERS, FEWER_FAULTS, model(8, 6)]),
]

DEAD_HOLDER = Case("rma_mishaps dead-holder", seconds=10, statuses=FAILURE, output="dying")


def outlived(who: str) -> Case:
    return survived(Case(f"rma_mishaps dead-{who}", label="survive", seconds=10))


# With each rank on a node of its own.
APART = [
    Case("rma_load 1 long-epoch"),
    Case("rma_load 1 idle"),
    # The fences of the first count notices, and those of the second flush.
    *(Case("rma_corners third-party", ranks=ranks, label=str(ranks)) for ranks in (3, 7)),
    model(9, 12),
    DEAD_HOLDER,
    outlived("holder"),
    *forced("native", [Case("rma_load 100 many-windows")]),
]

MISHAPS = [
    DEAD_HOLDER,
    *(outlived(who) for who in ("holder", "private-holder", "before-fence")),
    Case("rma_mishaps small-shm", wrapper="with-small-shm"),
    Case("rma_mishaps small-shm", label="chosen", wrapper="with-small-shm",
         environment={"METHANE_SHM_DIR": "/dev/shm"}),
    *(Case("finalize", label=f"bad-{setting}", environment={setting: "banana"}, seconds=5,
           statuses=FAILURE, output=setting)
      for setting in ("METHANE_SHM_DIR", "METHANE_RMA_PATH", "METHANE_RMA_ATOMICITY")),
]

CASES = [*ONE_NODE, *placed(TWO_NODES, *MIXED), *placed(APART, *NETMODS), *MISHAPS]
