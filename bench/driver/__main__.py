"""Measures Methane beside other MPI libraries, each on its default settings.

Peers that are missing are installed first: Debian's MPICH with apt, the others from conda-forge
with micromamba, into build/peers. Figures are medians over interleaved rounds, and lower is
better. Use an otherwise idle machine. METHANE_* settings are passed on. The exit status is 1 if
Methane is absent or fails, and does not depend on its speed.

The rows ofi-* and ucx-* run between two faked nodes over loopback TCP. Their ping-pongs and
their fetch-and-add are set against the library's own tool, fi_pingpong or ucx_perftest, which apt
installs if it is missing.

examples:
  maint/bench                                      every row, every peer
  maint/bench --rows 'pingpong-*,idle-cpu' --peers intel,openmpi --rounds 9
  maint/bench --rows 'ofi-*,ucx-*'                 the network
  maint/bench --rows '*rma-*'                      one-sided communication
  maint/bench --sweep stream                       from 1 B to 64 MiB
  maint/bench --sweep pingpong --sizes 1000,4K:1M --peers none

build/bench/methane, run without arguments, describes the workloads.
"""

import argparse
import sys
from fnmatch import fnmatch
from pathlib import Path

from libraries import BUILD, Library, Unavailable, methane, peers
from measure import measure
from report import print_failures, print_table
from rows import NETMODS, ROWS, Job, Row, sizes


def chosen_rows(text: str) -> list[Row]:
    patterns = text.split(",")
    for pattern in patterns:
        if not any(fnmatch(row.name, pattern) for row in ROWS):
            names = ", ".join(row.name for row in ROWS)
            raise argparse.ArgumentTypeError(f"{pattern} matches none of {names}")
    return [row for row in ROWS if any(fnmatch(row.name, pattern) for pattern in patterns)]


def chosen_peers(text: str) -> list[Library]:
    known = {peer.name: peer for peer in peers()}
    try:
        return [] if text == "none" else [known[name] for name in text.split(",")]
    except KeyError as name:
        raise argparse.ArgumentTypeError(f"{name} is none of {', '.join(known)}") from None


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="maint/bench", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--rows", type=chosen_rows, default=ROWS, help="names or patterns, with commas")
    add("--peers", type=chosen_peers, default=peers(),
        help=f"none, or some of {','.join(peer.name for peer in peers())}")
    add("--rounds", type=int, default=3, help="default: %(default)s")
    add("--prefix", type=Path, default=BUILD / "install", help="Methane's; default: build/install")
    add("--install-only", action="store_true", help="install the peers and stop")
    add("--sweep", metavar="WORKLOAD", choices=sorted({row.job.workload for row in ROWS}),
        help="run one workload at many sizes instead of the rows: %(choices)s")
    add("--sizes", type=sizes, default="1:64M", help="of the sweep; default: %(default)s")
    add("--ranks", type=int, default=2, help="of the sweep; default: %(default)s")
    add("--netmod", choices=NETMODS, default="", help="of the sweep; default: one node")
    add("--seconds", type=float, default=0.1, help="per size of the sweep; default: %(default)s")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def sweep_rows(arguments: argparse.Namespace) -> list[Row]:
    job = Job(arguments.sweep, arguments.ranks, seconds=arguments.seconds, netmod=arguments.netmod)
    unit = next(row.unit for row in ROWS if row.job.workload == job.workload)
    against_tool = bool(job.netmod) and job.workload == "pingpong"
    return [Row(f"{job.workload}-{size}", job, size, unit=unit, against_tool=against_tool)
            for size in arguments.sizes]


def prepare(library: Library, build: bool) -> bool:
    print(f"preparing {library.name}", file=sys.stderr)
    try:
        library.install()
        if build:
            library.build()
    except Unavailable as reason:
        print(f"{library.name} is absent: {reason}")
        return False
    return True


def main() -> int:
    arguments = parse_arguments()
    if arguments.install_only:
        return 0 if all([prepare(peer, build=False) for peer in arguments.peers]) else 1
    libraries = [methane(arguments.prefix.resolve()), *arguments.peers]
    present = [library for library in libraries if prepare(library, build=True)]
    if not present:
        return 1
    rows = sweep_rows(arguments) if arguments.sweep else arguments.rows
    results = measure(present, rows, arguments.rounds)
    print_table(rows, [library.name for library in libraries], results)
    print_failures(results)
    return 1 if any(results[row, "methane"].median is None for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
