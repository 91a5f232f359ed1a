"""Which of MPICH's tests run in which placement, and in which tier."""

import re

from harness.placements import on_fabrics

NETWORKS = ("ofi", "ucx", "mixed-ofi", "mixed-ucx")
NATIVE = ("ofi+native+atomics", "ucx+native+atomics")

# maint/test --rdma repeats the everyday slices of these on each fabric.
IN_GUEST = ("ofi", "ucx", *NATIVE)
# With native operations forced there, each of the first's millions of elements would be an atomic
# of the emulated NIC. The others' windows of 1 GiB can be pinned only by root.
TOO_MANY_ATOMICS = "rma/get_accumulate_int_derived"
HUGE_WINDOWS = "rma/(lock_dt_flushlocal|putpscw1)"

# maint/test --full runs all tests in these placements, and one in so many in each of the others.
WHOLE = ("shm", "mixed-ofi")
TURNS = 20

# Windows of each kind, each way to synchronize, and datatypes of each shape.
WINDOWS = """
    rma/(acc_pairtype|at_complete|badrma|compare_and_swap|fetch_and_op_double|lockcontention)
    rma/(get_accumulate_int_derived|linked_list_lockall|mixedsync|pscw_ordering|reqops)
    rma/(strided_getacc_indexed|win_shared_noncontig_put)
    rma/lock_dt_flushlocal.2.-type=MPI_INT.-count=512 rma/putpscw1.4.*-count=512"""

# Each program of the folders that depend most on the device, in its last run, which is the largest.
# Of the other folders, which mostly test MPICH itself, a few programs or the first.
ONE_NODE = WINDOWS + """
    coll comm part pt2pt (threads|errors|cxx|f77|f08)/pt2pt errors/rma f77/rma/winfencef
    attr/(attrend|attric|keyval_double_free) errhan/(commcall|errfatal) group/groupcreate
    datatype/(concurrent_irecv|getpartelm|sendrecvt2|subarray|tfree|tresized|unusual_noncontigs)
    init/(attrself|exitst2|finalized|session|session_mult_init|session_psets|timeout) info/infoenv
    mpi_t/(cvarwrite|getindex|mpit_vars) topo/(cartshift1|distgraph1) io/simple_collective
    spawn/(selfconacc|spawn2|spawnmult2) rma/(win_info|win_flavors|attrorderwin)"""

LONG_ON_TWO_CORES = """
    .*=(262144|65530).* .*sendcnt=(512|1018).* .*/large_.* coll/(uoplong|gather_big|nonblocking3)
    comm/ctxsplit .*/multisend4 threads/.*(sendrecv|ssend.*|_pers)_huge
    threads/pt2pt/greq_.*"""

# A few of each kind. Every day each runs once on each netmod, and maint/test --full runs the rest.
NETWORK = WINDOWS + """
    pt2pt/(anyall|bsendfrag|cancelanysrc|eagerdt|icsend|manylmt|mprobe|sendall)
    coll/(allgatherv2|alltoallv|icbcast|nonblocking2) comm/(comm_idup|ic1|icm)
    io/simple_collective threads/pt2pt/alltoall errors/spawn/badport
    spawn/(disconnect|join|multiple_ports|spaconacc|spaiccreate|spawn1|spawnintra)"""


def matching(entries, patterns):
    """A pattern is a regular expression for a folder, a program, or a test's first words."""
    pattern = re.compile(f"({'|'.join(patterns.split())})($|[ /])")
    return [entry for entry in entries if pattern.match(str(entry))]


def on_one_node(entries):
    long = set(matching(entries, LONG_ON_TWO_CORES))
    chosen = set({entry.program: entry for entry in matching(entries, ONE_NODE)
                  if entry not in long}.values())
    reached = {entry.program.parent for entry in chosen}
    return chosen | set({entry.program.parent: entry for entry in reversed(entries)
                         if entry.program.parent not in reached and entry not in long
                         and not entry.reason_to_leave_out()}.values())


def plan(entries, turn):
    """Yields each run as its placement, its entry and the names of its tiers."""
    network = matching(entries, NETWORK)
    slices = {"shm": on_one_node(entries), **dict.fromkeys(NETWORKS, set(network)),
              **dict.fromkeys(NATIVE, set(matching(entries, WINDOWS)))}
    everyday = (slices | dict.fromkeys(("ofi", "mixed-ucx"), set(network[::2]))
                | dict.fromkeys(("ucx", "mixed-ofi"), set(network[1::2])))
    for offset, placement in enumerate(everyday):
        candidates = matching(entries, "rma") if placement in NATIVE else entries
        for number, entry in enumerate(candidates, turn + offset):
            due = placement in WHOLE or entry in slices[placement] or number % TURNS == 0
            tiers = ["suite", "turn"] if due else ["suite"]
            yield placement, entry, [] if entry in everyday[placement] else tiers
    for placement in IN_GUEST:
        native = entries if placement in NATIVE else []
        chosen = slices[placement] - set(matching(native, TOO_MANY_ATOMICS))
        for_root = set(matching(native, HUGE_WINDOWS))
        for entry in filter(chosen.__contains__, entries):
            for on_fabric in on_fabrics(placement, entry):
                yield on_fabric.removesuffix("+user" * (entry in for_root)), entry, ["rdma"]
