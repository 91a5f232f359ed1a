"""What the tests are written with."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
WRAPPERS = ROOT / "test/mpi/wrappers"
TIERS = {"slow", "generator", "soak", "kills", "scratch", "peers", "suite", "rdma"}


def slow(*values):
    """Parameters that belong to the slow tier."""
    return pytest.param(*values, marks=pytest.mark.slow)


def placed(everyday="", slowly=""):
    """Runs a test in each of these placements, which have spaces between them."""
    return pytest.mark.parametrize("placement", [*everyday.split(), *map(slow, slowly.split())])
