"""The parts of maint/mpich-suite, and the folders that they share."""
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
PREFIX = BUILD / "install"
SOURCE = BUILD / "mpich/src/test/mpi"
PROGRAMS = BUILD / "suite/programs"
RESULTS = BUILD / "suite/results"
