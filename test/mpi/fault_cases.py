"""The table of MPI jobs in hostile surroundings, and at the limits."""

from dataclasses import replace

from cases import FAILURE, Case, placed, survived
from placements import NETMODS

IMPATIENT = {"METHANE_PEER_TIMEOUT": "3", "METHANE_CONNECT_TIMEOUT": "3"}


def on_hosts(case: Case, layout: str, netmod: str) -> Case:
    return replace(case, hosts=layout, label=netmod,
                   environment=case.environment | {"METHANE_NETMOD": netmod})


def silences(netmod: str) -> list[Case]:
    """These spend seconds asleep."""
    return [
        *placed([survived(Case(f"silence dead-{who}", ranks=6, seconds=20))
                 for who in ("sender", "threaded", "member")], netmod),
        Case("silence busy", placement=netmod, environment=IMPATIENT),
        on_hosts(survived(Case("silence cut-survived", environment=IMPATIENT, seconds=20), 0),
                 "veth", netmod),
        on_hosts(Case("silence cut-fatal", environment=IMPATIENT, seconds=20, statuses=FAILURE,
                      output="rank 1 of MPI_COMM_WORLD on host beta"), "veth", netmod),
        on_hosts(Case("two_hosts", ranks=4), "lossy", netmod),
    ]


CONFINED = [
    Case("confined descriptors"),
    Case("confined address-space"),
    Case("confined descriptors 64"),
]


def short_of_descriptors(left: int) -> Case:
    return Case(f"confined descriptors {left}", seconds=10, statuses=FAILURE,
                output="(?i)too many open files")


ONE_NODE = [
    short_of_descriptors(1),
    # That is room for MPICH itself, but not for the rings of so many ranks.
    Case("confined address-space 4", ranks=24, statuses=FAILURE, output="cannot map"),
    *CONFINED,
    *(Case(f"refused membarrier {which}", environment={"METHANE_SPIN_US": "0"})
      for which in ("start 1", "later 01")),
    Case("crowding", ranks=5, label="quota", wrapper="with-cpu-quota"),
    Case("other_user"),
    Case("other_user", label="chosen", environment={"METHANE_SHM_DIR": "/dev/shm"}),
    Case("limits everyday"),
    Case("collapse"),
]

APART = [
    *(short_of_descriptors(left) for left in (6, 18)),
    *CONFINED,
    *(survived(Case(f"dead_peer {role} survive", seconds=10)) for role in ("send", "receive")),
    Case("collapse"),
]


def outlived(command: str, ranks: int) -> Case:
    return survived(Case(command, ranks=ranks, seconds=30))


SURVIVORS = [
    *placed([outlived(f"survivors {how}", 4) for how in ("testing", "unaware")],
            "shm", "mixed-ofi", "ucx"),
    # The root of the collectives, a node's leader, and a rank inside their trees.
    *placed([outlived("lost_member 0", 8)], "shm", "ucx", "mixed-ofi"),
    *placed([outlived("lost_member 1", 6)], "mixed-ucx"),
    *placed([outlived("lost_member 4", 6)], "shm", "ofi", "mixed-ucx"),
]

CASES = [*ONE_NODE, *placed(APART, *NETMODS), *silences("ofi"), *SURVIVORS]
