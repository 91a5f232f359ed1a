"""Checks the models with spin, and that each step that a model can leave out is needed."""

from pytest import mark

from harness import slow


def search(sh, model, spin_flags, gcc_flags, seconds=60):
    sh(f"cp $here/{model}.pml .; spin {spin_flags} -a {model}.pml")
    sh(f"gcc {gcc_flags} -w -DSAFETY -o pan pan.c")
    report = sh("./pan -E -m100000", seconds=seconds).out
    assert "depth too small" not in report, "a search that is cut short proves nothing"
    return report


@mark.parametrize("model, flags", [("waiting", ""), ("sleep_flag", ""), ("agreement", ""),
                                   slow("agreement", "-DMEMBERS=5 -DDEATHS=2")])
def test_protocol_holds(sh, model, flags):
    assert "errors: 0\n" in search(sh, model, flags, "-O1", seconds=300 if flags else 60)


@mark.parametrize("model, step", [
    *(("waiting", step) for step in ("RECHECK", "HAND_OVER", "RECLAIM", "ANNOUNCEMENT")),
    *(("sleep_flag", step) for step in ("MEMBARRIER", "FENCE")),
    *(("agreement", step) for step in ("QUESTION", "REPETITION", "DEAFNESS"))])
def test_step_is_needed(sh, model, step):
    report = search(sh, model, f"-DNO_{step}", "-O0")
    assert "errors: 1\n" in report and "assertion violated" in report
