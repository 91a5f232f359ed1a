"""Messages, collectives, a window and a file through mpi4py, each with a known answer."""

from array import array
from concurrent.futures import ThreadPoolExecutor

from mpi4py import MPI  # type: ignore[import]

world = MPI.COMM_WORLD
rank, ranks = world.rank, world.size
left, right = (rank - 1) % ranks, (rank + 1) % ranks
assert "methane:" in MPI.Get_library_version()


def pass_around(tag: int) -> None:
    """An object of unknown size is received with a matched probe."""
    sending = world.isend([rank] * 10 ** tag, right, tag)
    assert world.recv(source=left, tag=tag) == [left] * 10 ** tag
    sending.wait()


with ThreadPoolExecutor(6) as threads:
    list(threads.map(pass_around, range(6)))

assert world.alltoall([(rank, to) for to in range(ranks)]) == [(it, rank) for it in range(ranks)]
numbers = array("d", range(100_000))
world.Allreduce(MPI.IN_PLACE, numbers)
assert numbers == array("d", range(0, ranks * 100_000, ranks))

window = MPI.Win.Allocate(8, comm=world)
window.Lock(rank)
window.Put(array("q", [0]), rank)
window.Unlock(rank)
world.Barrier()
ticket = array("q", [-1])
window.Lock(0)
window.Fetch_and_op(array("q", [1]), ticket, 0)
window.Unlock(0)
assert sorted(world.allgather(ticket[0])) == list(range(ranks))
window.Free()

file = MPI.File.Open(world, "ranks", MPI.MODE_CREATE | MPI.MODE_WRONLY)
file.Write_at_all(rank, bytes([rank]))
file.Close()
world.Barrier()
with open("ranks", "rb") as written:
    assert written.read() == bytes(range(ranks))

print("right answers on Methane")
