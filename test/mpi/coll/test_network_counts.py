"""What collectives put on the network, for 16 ranks on 4 faked nodes. -rP shows the figures."""

from pytest import mark

from harness import placed

pytestmark = [mark.parametrize("by_block", ["1", "0"], ids=["side-by-side", "dealt-round"]),
              mark.host_only("it counts TCP's traffic")]

# Each also holds for the nonblocking form, whose name starts with an i.
MAX_SEGMENTS = {"barrier": 13, "allreduce": 13, "allgather": 13, "alltoall": 13,
                "reduce_scatter": 13, "alltoallv": 26, "comm_split": 39, "win_allocate": 65}


def counted(mpi, what, by_block):
    job = mpi(f"network_counts {what}", 16, says=r"(?m)^passed$", seconds=180, hosts="loopback",
              MPIR_CVAR_NUM_CLIQUES="4", MPIR_CVAR_CLIQUES_BY_BLOCK=by_block)
    print(job.out)
    figures = {name: float(figure) for name, figure in map(str.split, job.out.splitlines()[:-1])}
    assert figures.pop("borders") == (4 if by_block == "1" else 16)
    return figures


@placed(slowly="mixed-ofi mixed-ucx")
def test_bytes_of_long_blocks(mpi, by_block):
    """A figure is over the least possible, so one below 1 was not counted properly."""
    figures = counted(mpi, "bytes", by_block)
    assert len(figures) == 2 * 21
    assert not {name: figure for name, figure in figures.items()
                if not 1 <= figure <= (1.6 if name.endswith("bcast") else 1.1)}


@placed("mixed-ofi", slowly="mixed-ucx")
def test_segments_of_short_blocks(mpi, by_block):
    """Each of 4 nodes must hear from all, which takes at least 6 messages."""
    figures = counted(mpi, "segments", by_block)
    assert MAX_SEGMENTS.keys() <= figures.keys()
    bounds = MAX_SEGMENTS | {f"i{name}": bound for name, bound in MAX_SEGMENTS.items()}
    assert not {name: figure for name, figure in figures.items()
                if name in bounds and not 6 <= figure <= bounds[name]}
