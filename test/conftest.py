"""The options, fixtures and scheduling that all tests share. docs/contributing.md has the uses."""

from pathlib import Path

import pytest

from harness import ROOT, TIERS
from harness.guest import Guest
from harness.jobs import Mpi
from harness.placements import environment, is_in_guest, lock_limit
from harness.results import Results
from harness.shell import Shell, adopt_orphans, kill_children, lock


def pytest_addoption(parser):
    add = parser.getgroup("methane").addoption
    add("--build", type=Path, default=ROOT / "build", help="the build folder; default: build")
    add("--prefix", type=Path, help="the Methane to test; default: BUILD/install")
    add("--output", type=Path, help="where test programs are kept; default: BUILD/test")
    add("--placement", help="run only the tests in exactly this placement")
    add("--repeat", type=int, default=1, help="run each test that often, to bring out a race")
    add("--seconds", type=int, help="how long the generator, the soak and the fuzzers run")
    add("--many-ranks", type=int, default=256, help="for the job on 8 hosts; default: 256")
    add("--slowdown", type=float, default=10, help="scales time limits in the guest; default: 10")
    add("--turn", default="0", help="a hexadecimal number that picks the tests marked turn")
    add("--results", type=Path, help="add verdicts to this file, and leave out tests that have one")


def pytest_configure(config):
    option = config.option
    option.build = option.build.resolve()
    option.prefix = (option.prefix or option.build / "install").resolve()
    option.output = (option.output or option.build / "test").resolve()
    if option.results:
        config.pluginmanager.register(Results(config))
    adopt_orphans()


def pytest_generate_tests(metafunc):
    if metafunc.config.option.repeat > 1:
        metafunc.fixturenames.append("repetition")
        metafunc.parametrize("repetition", range(metafunc.config.option.repeat))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    def placement_of(item):
        return item.callspec.params.get("placement", "shm") if hasattr(item, "callspec") else "shm"

    items[:] = [item for item in items if config.option.placement in (None, placement_of(item))]
    for item in items:
        if TIERS.isdisjoint(marker.name for marker in item.iter_markers()):
            item.add_marker("everyday")
    # The suite's many short tests even out the workers, before the tests that run alone.
    items.sort(key=lambda item: (bool(item.get_closest_marker("alone")),
                                 item.path.parent.name == "mpich"))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item):
    """Tests share the machine, or have it alone. The queue keeps the latter from starving."""
    with lock(item.config, "queue"):
        machine = lock(item.config, "machine", shared=not item.get_closest_marker("alone"))
    with machine:
        yield
        kill_children()


@pytest.fixture
def placement():
    """For the tests that do not have it as a parameter."""
    return "shm"


@pytest.fixture(scope="session")
def guest(pytestconfig, tmp_path_factory):
    """It boots for the first job that needs it."""
    machine = Guest(pytestconfig, tmp_path_factory.mktemp("guest"))
    yield machine
    machine.stop()


@pytest.fixture
def sh(request, tmp_path, placement):
    if not is_in_guest(placement):
        yield Shell(request, tmp_path, environment(placement))
        return
    with request.getfixturevalue("guest").used_with(lock_limit(placement)) as guest:
        yield Shell(request, tmp_path, environment(placement), guest)


@pytest.fixture
def mpi(sh):
    jobs = Mpi(sh)
    yield jobs
    jobs.check_leftovers()
