"""The rows of the report: what each one runs, and the ratio that Methane should reach."""

from dataclasses import dataclass, replace

KIB = 1 << 10
MIB = 1 << 20
NETMODS = ("ofi", "ucx")
METHANE = "methane"
OTHER = "other"  # The column of a second installation of Methane.
TOOL = "tool"  # The column of the network library's own benchmark.
ONE_SIDED = {"accumulate", "busy", "create-fetch-add", "create-get", "create-put", "create-puts",
             "fence", "fetch-add", "lock", "patch-accumulate", "patch-get", "put", "puts"}


@dataclass(frozen=True)
class Job:
    """How the benchmark program is started. Rows with equal jobs share one start."""

    workload: str  # A name from the table in main.c.
    ranks: int = 2
    cores: int | None = None  # Confines the job to this many.
    seconds: float = 0.1  # For each size.
    netmod: str = ""  # Puts each rank on a faked node, with loopback TCP between them.
    for_peers: bool = True  # If not, only Methane runs it.
    steady: bool = False  # The figure is not a time, and one round is enough.
    imb: bool = False  # The workload's counterpart in the Intel MPI Benchmarks runs instead.
    is_application: bool = False  # The workload is one of applications.py instead.

    @property
    def for_a_peer(self) -> "Job":
        """A peer has no netmods, so one run of it serves the rows of both."""
        return replace(self, netmod=self.netmod and "tcp")


@dataclass(frozen=True)
class Row:
    name: str
    job: Job
    size: int
    target: float | None = None  # The most that Methane's figure over the best peer's may be.
    unit: str = "us"
    against_tool: bool = False  # The ratio is to the network library's own tool, not to a peer.
    legs: int = 1  # How many of the tool's one-way times the row is set against.
    baseline: "Row | None" = None  # The ratio is to Methane's own figure in that row.
    bound: float | None = None  # The ratio is to this figure.
    is_floor: bool = False  # The figure is the machine's, not a library's.


def network_rows(netmod: str) -> list[Row]:
    pingpong = Job("pingpong", seconds=0.2, netmod=netmod)
    return [
        Row(f"{netmod}-pingpong-8B", pingpong, 8, 1.05, against_tool=True),
        Row(f"{netmod}-pingpong-4MiB", pingpong, 4 * MIB, 1.05, against_tool=True),
        Row(f"{netmod}-stream-8B", Job("stream", netmod=netmod), 8, 0.15),
        Row(f"{netmod}-rma-fetch-add", Job("fetch-add", seconds=0.2, netmod=netmod), 8, 1.05,
            against_tool=True, legs=2),
        Row(f"{netmod}-rma-256-puts", Job("puts", netmod=netmod), 256, 0.05),
        Row(f"{netmod}-rma-lock", Job("lock", netmod=netmod), 8, 0.55),
        Row(f"{netmod}-rma-fence", Job("fence", netmod=netmod), 8, 0.80),
        Row(f"{netmod}-rma-busy-target", Job("busy", netmod=netmod), 180, 0.01),
        Row(f"{netmod}-pingpong-64KiB", pingpong, 64 * KIB, 1.05),
        Row(f"{netmod}-fresh-1KiB", Job("fresh", netmod=netmod), KIB, 1.05),
        Row(f"{netmod}-allreduce-8B", Job("allreduce", netmod=netmod), 8, 1.05),
        Row(f"{netmod}-allreduce-1MiB", Job("allreduce", netmod=netmod), MIB, 1.05),
        asleep_row(netmod, "fresh", netmod),
        asleep_row(netmod, "iallreduce", netmod),
        Row(f"{netmod}-idle-cpu", Job("idle", netmod=netmod), 500, 0.02, "%"),
    ]


def collective_rows(ranks: int) -> list[Row]:
    def row(workload: str, label: str, size: int, target: float) -> Row:
        job = Job(workload) if ranks == 2 else Job(workload, ranks, cores=2, seconds=0.3)
        return Row(f"coll{ranks}-{workload}-{label}", job, size, target)

    return [
        row("scan", "8B", 8, 1.00),
        row("maxloc", "pair", 8, 0.70),
        row("reduce_scatter_block", "128KiB", 128 * KIB, 0.90),
        row("gather", "1KiB", KIB, 0.90),
        row("allreduce", "1MiB", MIB, 0.90),
        row("neighbor_alltoall", "1KiB", KIB, 0.90),
        row("iallreduce", "8B", 8, 0.70),
    ]


def asleep_row(prefix: str, workload: str, netmod: str = "") -> Row:
    job = Job(f"{workload}-asleep", seconds=0.3, netmod=netmod)
    return Row(f"{prefix}-{job.workload}", job, 4 * MIB, 0.15)


def program_rows(ranks: int) -> list[Row]:
    """What programs do between their collectives."""
    def row(workload: str, size: int, target: float = 1.10) -> Row:
        job = Job(workload) if ranks == 2 else Job(workload, ranks, cores=2, seconds=0.2)
        label = (f"{size // MIB}MiB" if size >= MIB else f"{size // KIB}KiB"
                 ) if workload.startswith(("fresh", "manager", "create")) else size
        return Row(f"prog{ranks}-{workload}-{label}", job, size, target)

    everywhere = [row("halo2d", 1024), row("halo3d", 64), row("manager", KIB),
                  row("fresh-testall", KIB)]
    if ranks != 2:
        return [row("fresh", KIB), row("fresh", MIB), *everywhere]
    return [
        *(row("fresh", KIB << power, 1.05) for power in range(0, 15, 2)), *everywhere,
        row("fresh-test", KIB), row("fresh-iprobe", KIB), row("fresh-persistent", KIB),
        row("fresh-partitioned", MIB), asleep_row("prog2", "fresh"),
        row("halo3d-new-types", 16), row("particles", 4096),
        row("waitany", 512, 0.90), row("waitsome", 512),
        row("create-get", 64 * KIB, 1.00), row("patch-get", 64), row("patch-accumulate", 64, 0.80),
    ]


def scaling_rows() -> list[Row]:
    """Methane against itself, as ranks, threads or requests are added."""
    pair = Row("scale-2-ranks", Job("bystanders", seconds=0.3, for_peers=False), 8)
    selves = Job("self", ranks=1, seconds=0.3, for_peers=False)
    one_self = Row("scale-self-1-thread", selves, 1)
    streams = Job("streams", seconds=0.3, for_peers=False)
    one_stream = Row("scale-stream-1-thread", streams, 1)
    few = Row("scale-3000-isendrecv", Job("isendrecv", for_peers=False), 3000)
    return [
        few,
        Row("scale-30000-isendrecv", few.job, 30000, 1.50, baseline=few),
        pair,
        Row("scale-62-blocked", replace(pair.job, ranks=64), 8, 1.20, baseline=pair),
        Row("scale-memory-128-ranks", Job("alltoall-memory", 128, for_peers=False),
            8 * KIB, 1.00, "MiB", bound=4),
        Row("scale-idle-16-threads", Job("blocked", seconds=1, for_peers=False), 16, 1.00, "%",
            bound=2),
        one_self,
        Row("scale-self-2-threads", selves, 2, 1 / 1.7, baseline=one_self),
        one_stream,
        *(Row(f"scale-stream-{threads}-threads", streams, threads, 2.00, baseline=one_stream)
          for threads in (2, 4, 8, 16)),
    ]


def floor_row(name: str, workload: str, size: int) -> Row:
    return Row(f"floor-{name}", Job(workload, for_peers=False), size, is_floor=True)


ROWS = [
    Row("pingpong-8B", Job("pingpong"), 8, 0.70),
    Row("pingpong-4KiB", Job("pingpong"), 4 * KIB, 0.90),
    Row("pingpong-64KiB", Job("pingpong"), 64 * KIB, 0.95),
    Row("pingpong-4MiB", Job("pingpong"), 4 * MIB, 0.65),
    Row("stream-8B", Job("stream"), 8, 0.60),
    Row("stream-1MiB", Job("stream"), MIB, 0.80),
    Row("vector-4096-longs", Job("vector"), 4096 * 8, 0.50),
    Row("matching-8192", Job("matching"), 8192, 0.01),
    Row("allreduce-8B", Job("allreduce"), 8, 0.60),
    Row("allreduce-1MiB", Job("allreduce"), MIB, 0.90),
    Row("startup", Job("startup"), 1, 0.60, "ms"),
    Row("memory", Job("memory", steady=True), 1, 1.00, "MiB"),
    Row("idle-cpu", Job("idle"), 500, 0.02, "%"),
    Row("rma-put-8B", Job("put"), 8, 0.90),
    Row("rma-256-puts", Job("puts"), 256, 0.75),
    Row("rma-fetch-add", Job("fetch-add"), 8, 0.90),
    Row("rma-accumulate-64KiB", Job("accumulate"), 8192 * 8, 1.00),
    Row("rma-lock", Job("lock"), 8, 0.95),
    Row("rma-fence", Job("fence"), 8, 0.70),
    Row("rma-create-put-8B", Job("create-put"), 8, 0.90),
    Row("rma-create-256-puts", Job("create-puts"), 256, 0.40),
    Row("rma-create-fetch-add", Job("create-fetch-add"), 8, 0.80),
    Row("rma-busy-target", Job("busy"), 180, 0.01),
    Row("threads-one", Job("multiple"), 8, 0.80),
    Row("threads-7-waiting", Job("waiters"), 7, 0.70),
    Row("threads-8-pairs", Job("pairs", seconds=0.4), 8, 1.00),
    Row("crowd-allreduce-8B", Job("allreduce", ranks=8, cores=2, seconds=0.3), 8, 0.50),
    Row("crowd-ring-1KiB", Job("ring", ranks=8, cores=2, seconds=0.3), KIB, 0.90),
    Row("crowd-rma-fence", Job("fence", ranks=8, cores=2, seconds=0.3), 8, 0.50),
    *collective_rows(2),
    asleep_row("coll2", "iallreduce"),
    *collective_rows(8),
    *(row for ranks in (2, 3, 8) for row in program_rows(ranks)),
    *(Row(f"app{ranks}-{name}", Job(name, ranks, cores=2, is_application=True), 1, 1.10, "s")
      for ranks in (2, 8) for name in ("nwchem", "scalapack")),
    *(row for netmod in NETMODS for row in network_rows(netmod)),
    *scaling_rows(),
    floor_row("cache-line", "cache-line", 1),
    floor_row("yield", "yield", 1),
    floor_row("futex-wake", "futex", 1),
    floor_row("memcpy-4MiB", "memcpy", 4 * MIB),
    floor_row("readv-4MiB", "readv", 4 * MIB),
    floor_row("readv-writev-4MiB", "readv-writev", 4 * MIB),
    floor_row("tcp-8B", "tcp", 8),
]


@dataclass(frozen=True)
class Family:
    """Workloads that are swept together, and the ranks and sizes that they have by default."""

    workloads: tuple[str, ...]
    ranks: str = "2"
    sizes: str = "1:64M"
    target: float | None = None  # The most that the geometric mean of the ratios may be.


COLLECTIVES = (
    "barrier", "bcast", "gather", "gatherv", "scatter", "scatterv", "allgather", "allgatherv",
    "alltoall", "alltoallv", "alltoallw", "reduce", "allreduce", "reduce_scatter",
    "reduce_scatter_block", "scan", "exscan", "neighbor_allgather", "neighbor_allgatherv",
    "neighbor_alltoall", "neighbor_alltoallv", "neighbor_alltoallw")
FAMILIES = {
    "all": Family(("pingpong", "stream", "put", "accumulate", "bcast", "allreduce", "alltoall")),
    "collectives": Family(COLLECTIVES, "2,3,8,16", "8,64,512,4K,32K,256K,1M,4M", 0.70),
}
WORKLOADS = sorted({*(name for family in FAMILIES.values() for name in family.workloads),
                    *(row.job.workload for row in ROWS if not row.job.is_application)})
SWEEP_TARGET = 1.10


def sweep_name(job: Job) -> str:
    return job.workload if job.ranks == 2 else f"{job.workload}-{job.ranks}-ranks"


def sweep(job: Job, sizes: list[int]) -> list[Row]:
    """The job at each size, in the unit and the company that its workload has among the rows."""
    like = next((row for row in ROWS if row.job.workload == job.workload), Row("", job, 0))
    job = replace(job, for_peers=like.job.for_peers)
    against_tool = bool(job.netmod) and job.workload == "pingpong"
    return [Row(f"{sweep_name(job)}-{size}", job, size, SWEEP_TARGET if job.for_peers else None,
                like.unit, against_tool, is_floor=like.is_floor)
            for size in ([1] if job.workload.endswith("barrier") else dict.fromkeys(sizes))]


def rank_counts(text: str) -> list[int]:
    counts = [int(word) for word in text.split(",")]
    if min(counts) < 1:
        raise ValueError(text)
    return list(dict.fromkeys(counts))


def parse_size(text: str) -> int:
    """Reads 100, 4K or 64M."""
    scale = {"K": KIB, "M": MIB}.get(text[-1:].upper())
    size = int(text[:-1]) * scale if scale else int(text)
    if size < 1:
        raise ValueError(text)
    return size


def sizes(text: str) -> list[int]:
    """Reads a list such as 8,1000,4K:1M, where a range goes up by doubling."""
    found = []
    for item in text.split(","):
        first, _, last = item.partition(":")
        size = parse_size(first)
        while size <= parse_size(last or first):
            found.append(size)
            size *= 2
    if not found:
        raise ValueError(text)
    return found
