"""maint/lint, in two parts, since the C++ can be checked before MPICH is built."""

from harness.shell import BUILD_SECONDS

CXX = ("src/base src/request src/ch4 src/coll src/win src/ft "
       "test/fuzz test/netmod test/simulator test/unit")


def test_cxx(sh):
    sh(f"cd $root; maint/lint {CXX}", seconds=BUILD_SECONDS)


def test_rest(sh):
    sh(f"$root/maint/lint --except '{CXX}'", seconds=BUILD_SECONDS)
