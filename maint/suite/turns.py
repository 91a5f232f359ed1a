"""Runs several tests at once, and keeps apart those that would get in each other's way."""
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from .testlists import MACHINE_GIB, Test


def fits(test: Test, others: list[Test]) -> bool:
    """The lists only estimate memory, and the I/O tests of a folder use the same file names."""
    folder = test.program.parent
    if "io" in folder.parts and any(other.program.parent == folder for other in others):
        return False
    return not others or test.gib + sum(other.gib for other in others) < MACHINE_GIB / 2


def take(tests: list[Test], jobs: int,
         run: Callable[[Test], str | None]) -> Iterator[tuple[Test, float, str | None]]:
    """Yields each test as it ends, with its seconds and what `run` returned."""
    waiting = list(tests)
    started: dict[Future[str | None], tuple[Test, float]] = {}
    with ThreadPoolExecutor(jobs) as pool:
        while waiting or started:
            others = [test for test, _ in started.values()]
            free = next((test for test in waiting if fits(test, others)), None)
            if free and len(started) < jobs:
                waiting.remove(free)
                started[pool.submit(run, free)] = free, time.monotonic()
                continue
            for ended in wait(started, return_when=FIRST_COMPLETED).done:
                test, start = started.pop(ended)
                yield test, time.monotonic() - start, ended.result()
