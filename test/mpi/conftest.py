"""Repeats each everyday job that has a netmod in the guest, on each fabric, for the tier rdma."""

import pytest
from pytest import mark

from harness import TIERS
from harness.placements import on_fabrics

ParameterSet = type(pytest.param())
# The guest's times mean nothing, and it has little memory.
STAYS_ON_THE_HOST = TIERS | {"alone", "host_only"}


def stays_on_the_host(markers):
    return any(marker.name in STAYS_ON_THE_HOST for marker in markers)


def with_fabrics(test, marker):
    """The marker `parametrize` with more cases, if it has the placement."""
    names, cases = marker.args
    names = names.replace(",", " ").split()
    if "placement" not in names:
        return marker
    at = names.index("placement")
    cases = [case if isinstance(case, ParameterSet) else
             pytest.param(*(case if len(names) > 1 else [case])) for case in cases]
    cases += [pytest.param(*values[:at], placement, *values[at + 1:], marks=[*marks, mark.rdma])
              for values, marks, _ in cases if not stays_on_the_host(marks)
              for placement in on_fabrics(values[at], [test, *values])]
    return mark.parametrize(names, cases, **marker.kwargs).mark


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc):
    test = metafunc.definition
    if "mpi" in metafunc.fixturenames and not stays_on_the_host(test.iter_markers()):
        test.own_markers[:] = [with_fabrics(test.name, marker) if marker.name == "parametrize"
                               else marker for marker in test.own_markers]
