"""The Intel MPI Benchmarks as a second opinion on the sweeps.

They come built for MPICH's ABI with Intel MPI, and run unchanged on any library that has it.
"""

import re
from dataclasses import dataclass

from libraries import BUILD, PEERS, Library


@dataclass(frozen=True)
class Benchmark:
    suite: str
    name: str
    column: str  # Of its last table, which for one-sided ones has a flush for each operation.
    element: int = 1  # Its size, in bytes.
    messages: int = 1  # In each repetition.


REDUCTIONS = ("allreduce", "reduce", "reduce_scatter", "reduce_scatter_block")
BLOCKING = ("barrier", "bcast", "gather", "gatherv", "scatter", "scatterv", "allgather",
            "allgatherv", "alltoall", "alltoallv", *REDUCTIONS)


def collective(suite: str, name: str, like: str) -> Benchmark:
    return Benchmark(suite, name, "t_max[usec]", element=4 if like in REDUCTIONS else 1)


# A nonblocking one is followed by its wait at once.
COLLECTIVES = {name: collective("MPI1", name.capitalize(), name) for name in BLOCKING} | {
    f"i{name}": collective("NBC", f"I{name}_pure", name)
    for name in BLOCKING if name != "reduce_scatter_block"}
BENCHMARKS = {
    "pingpong": Benchmark("MPI1", "PingPong", "t[usec]"),
    "stream": Benchmark("MPI1", "Uniband", "Msg/sec", messages=64),
    "put": Benchmark("RMA", "Unidir_put", "t[usec]"),
    "accumulate": Benchmark("RMA", "Accumulate", "t[usec]", element=4),
} | COLLECTIVES


def has_size(workload: str, size: int) -> bool:
    return size % BENCHMARKS[workload].element == 0


def command(library: Library, workload: str, ranks: int, seconds: float,
            sizes: list[int]) -> list[str]:
    """What the launcher starts."""
    benchmark = BENCHMARKS[workload]
    lengths = BUILD / "bench" / "imb-sizes"
    lengths.parent.mkdir(parents=True, exist_ok=True)
    lengths.write_text("".join(f"{size}\n" for size in sizes))
    # It takes a count of repetitions and a volume in MiB, and keeps to the lesser.
    limits = (max(1, round(seconds * rate / benchmark.messages)) for rate in (1e6, 1e4))
    return ["env", f"LD_PRELOAD={library.mpich_abi}", f"{PEERS}/intel/bin/IMB-{benchmark.suite}",
            benchmark.name, "-npmin", str(ranks), "-msglen", str(lengths),
            "-msglog", str(max(sizes).bit_length()), "-iter", ",".join(map(str, limits))]


def figures(workload: str, output: str) -> dict[int, float]:
    """Microseconds by size. A barrier's table has no sizes, and its one row counts as 1."""
    column = BENCHMARKS[workload].column
    heading, *lines = output[output.rfind("\n", 0, output.rfind("#repetitions")) + 1:].split("\n")
    names = heading.split()
    table = [dict(zip(names, line.split())) for line in lines
             if re.fullmatch(r"[\d. ]+", line) and len(line.split()) == len(names)]
    found = {int(row.get("#bytes", 1)): float(row[column]) for row in table if column in row}
    return {size: 1e6 / figure if column == "Msg/sec" else figure
            for size, figure in found.items() if figure > 0}
