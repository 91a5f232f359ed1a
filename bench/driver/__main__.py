"""Measures Methane beside other MPI libraries, each on its default settings.

Peers that are missing are installed first: Debian's MPICH with apt, the others from conda-forge
with micromamba, into build/peers. Figures are medians over interleaved rounds, and lower is
better. Use an otherwise idle machine. METHANE_* settings are passed on. The exit status is 1 if
Methane is absent or fails, and does not depend on its speed.

The rows ofi-* and ucx-* run between two faked nodes over loopback TCP. Their ping-pongs and
their fetch-and-add are set against the library's own tool, fi_pingpong or ucx_perftest, which apt
installs if it is missing. The rows scale-* set Methane against itself or a bound, as ranks and
threads are added. The rows floor-* are the machine's own times, with no MPI in the loop. The rows
coll2-* and coll8-* are collectives on 2 ranks, and on 8 that share two cores. The rows app* are
NWChem and ScaLAPACK, whose Debian packages are unpacked into build/peers.

In a sweep, a size is missed if Methane is over 10% behind the best peer. The sweep
`collectives` has all 22 on 2, 3, 8 and 16 ranks, and a target for the geometric mean of its ratios.
Its largest all-to-all needs over 2 GiB. With --imb, it has the collectives of IMB-MPI1 and IMB-NBC.

Where the spread of the figures leaves a verdict in doubt, the row gets extra rounds, of Methane
and of the peers that may be the best. A verdict that is still in doubt then has a question mark.

examples:
  maint/bench                                      every row, every peer
  maint/bench --rows 'pingpong-*,idle-cpu' --peers intel,openmpi --rounds 9
  maint/bench --rows 'ofi-*,ucx-*'                 the network
  maint/bench --rows '*rma-*'                      one-sided communication
  maint/bench --rows 'coll*'                       collectives on one node
  maint/bench --rows 'prog*'                       what programs do between them
  maint/bench --sweep collectives --ranks 2,3
  maint/bench --sweep stream,bcast                 from 1 B to 64 MiB
  maint/bench --sweep all --plot plots --json sweeps.json
  maint/bench --sweep all --imb                    the same from an outside benchmark
  maint/bench --against /tmp/before --peers none   after cp -a build/install /tmp/before
  maint/bench --sweep pingpong --sizes 1000,4K:1M --peers none

build/bench/methane, run without arguments, describes the workloads.
"""

import argparse
import sys
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

import applications
import imb
from libraries import BUILD, Library, Unavailable, methane, peers
from measure import measure
from plot import install_matplotlib, write_plots
from record import write_json
from report import print_failures, print_means, print_summary, print_table
from rows import (FAMILIES, METHANE, NETMODS, OTHER, ROWS, TOOL, WORKLOADS, Family, Job, Row,
                  rank_counts, sizes, sweep)
from verdict import judge_mean


def chosen_rows(text: str) -> list[Row]:
    patterns = text.split(",")
    for pattern in patterns:
        if not any(fnmatch(row.name, pattern) for row in ROWS):
            names = ", ".join(row.name for row in ROWS)
            raise argparse.ArgumentTypeError(f"{pattern} matches none of {names}")
    named = [row for row in ROWS if any(fnmatch(row.name, pattern) for pattern in patterns)]
    return [row for row in ROWS if any(row in (it, it.baseline) for it in named)]


def chosen_family(text: str) -> Family:
    if text in FAMILIES:
        return FAMILIES[text]
    names = tuple(dict.fromkeys(text.split(",")))
    for name in names:
        if name not in WORKLOADS:
            raise argparse.ArgumentTypeError(f"{name} is none of {', '.join(WORKLOADS)}")
    return Family(names)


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
    add("--extra-rounds", type=int, default=4, metavar="ROUNDS",
        help="at most, for rows whose verdict is in doubt; default: %(default)s")
    add("--prefix", type=Path, default=BUILD / "install", help="Methane's; default: build/install")
    add("--against", type=Path, metavar="PREFIX",
        help=f"another Methane, shown as '{OTHER}'; rows over 5%% slower than there are marked")
    add("--json", type=Path, metavar="FILE", help="also write every figure and verdict there")
    add("--install-only", action="store_true", help="install the peers and stop")
    add("--sweep", type=chosen_family, metavar="WORKLOADS",
        help=f"run these at many sizes instead of the rows: some of {', '.join(WORKLOADS)}; "
             f"or all, which is {', '.join(FAMILIES['all'].workloads)}; or collectives")
    add("--plot", type=Path, metavar="DIR",
        help="draw each sweep there, as WORKLOAD.svg; apt installs matplotlib if it is missing")
    add("--imb", action="store_true",
        help="sweep with the Intel MPI Benchmarks, on the libraries that have MPICH's ABI")
    usual, collectives = Family(()), FAMILIES["collectives"]
    add("--sizes", type=sizes,
        help=f"of the sweep; default: {usual.sizes}, or for collectives {collectives.sizes}")
    add("--ranks", type=rank_counts,
        help=f"of the sweep; default: {usual.ranks}, or for collectives {collectives.ranks}")
    add("--netmod", choices=NETMODS, default="", help="of the sweep; default: one node")
    add("--seconds", type=float, default=0.04, help="per size of a sweep; default: %(default)s")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or arguments.extra_rounds < 0:
        parser.error("--rounds must be at least 1, and --extra-rounds at least 0")
    if not 0 < arguments.seconds <= 3600:
        parser.error("--seconds must be above 0 and at most 3600")
    if arguments.plot and not arguments.sweep:
        parser.error("--plot needs --sweep")
    if arguments.imb and arguments.sweep is collectives:
        arguments.sweep = replace(collectives, workloads=tuple(imb.COLLECTIVES))
    swept = arguments.sweep.workloads if arguments.sweep else [""]
    if arguments.imb and not set(swept) <= imb.BENCHMARKS.keys():
        names = ", ".join(name for name in imb.BENCHMARKS if name in WORKLOADS)
        parser.error(f"--imb needs --sweep with collectives, or some of {names}")
    # Found now, it does not cost the user a whole run.
    for path in (arguments.json, arguments.plot):
        if path and not path.parent.is_dir():
            parser.error(f"{path.parent} is not a folder")
    return arguments


def rows_to_run(arguments: argparse.Namespace) -> list[Row]:
    if not arguments.sweep:
        return list(arguments.rows)
    family = arguments.sweep
    jobs = [Job(workload, ranks, seconds=arguments.seconds, netmod=arguments.netmod,
                imb=arguments.imb)
            for ranks in arguments.ranks or rank_counts(family.ranks)
            for workload in family.workloads]
    return [row for job in jobs for row in sweep(job, arguments.sizes or sizes(family.sizes))
            if not job.imb or imb.has_size(job.workload, row.size)]


def prepare(libraries: list[Library], build: bool) -> dict[str, str]:
    """Returns why each that is absent is so."""
    absent = {}
    for library in libraries:
        print(f"preparing {library.name}", file=sys.stderr)
        try:
            library.install()
            if build:
                library.build()
        except Unavailable as reason:
            print(f"{library.name} is absent: {reason}")
            absent[library.name] = str(reason)
    return absent


def main() -> int:
    arguments = parse_arguments()
    if arguments.install_only:
        return 1 if prepare(arguments.peers, build=False) else 0
    if arguments.plot:
        try:
            install_matplotlib()
        except Unavailable as reason:
            sys.exit(f"--plot needs matplotlib: {reason}")
    rows = rows_to_run(arguments)
    if any(row.job.is_application for row in rows):
        try:
            applications.install()
        except Unavailable as reason:
            sys.exit(f"the rows app* need Debian's packages: {reason}")
    libraries = [methane(METHANE, arguments.prefix)]
    libraries += [methane(OTHER, arguments.against)] if arguments.against else []
    libraries += arguments.peers if any(row.job.for_peers for row in rows) else []
    if arguments.imb:
        libraries = [library for library in libraries if library.mpich_abi]
        if prepare(chosen_peers("intel"), build=False):
            return 1
    absent = prepare(libraries, build=not arguments.imb)
    present = [library for library in libraries if library.name not in absent]
    if METHANE in absent:
        return 1
    results = measure(present, rows, arguments.rounds, arguments.extra_rounds)
    names = [*(library.name for library in libraries), TOOL]
    print_table(rows, names, results)
    print_summary(rows, names, results)
    mean = None
    if arguments.sweep:
        print_means(rows, names, results, arguments.sweep.target)
        mean = judge_mean(rows, names, results, arguments.sweep.target)
    elif arguments.rows is not ROWS:
        print_means(rows, names, results, None)
    print_failures(results)
    if arguments.json:
        write_json(arguments.json, rows, names, results, absent, mean)
    if arguments.plot:
        write_plots(arguments.plot, rows, names, results)
    return 1 if any(results[row, METHANE].median is None for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
