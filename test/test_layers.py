"""maint/check-layers finds each kind of break. maint/lint runs it on src."""

import subprocess
from pathlib import Path

import pytest


@pytest.mark.parametrize("includes, complaint", [
    ({"base/a.hpp": "ch4/b.hpp", "ch4/b.hpp": "vector"}, "ch4 is not below base"),
    ({"ch4/x/a.hpp": "ch4/y/b.hpp", "ch4/y/b.hpp": "ch4/x/a.hpp"}, "include each other"),
    ({"win/a.cpp": "mpi.h"}, "which only adi and abi may"),
    ({"abi/a.c": "base/b.h", "base/b.h": "stdio.h"}, "abi may include no other layer"),
    ({f"win/{number}.cpp": "vector" for number in range(27)}, "win holds 27 files"),
], ids=["upward", "cycle", "foreign", "apart", "crowded"])
def test_break_is_found(tmp_path, includes, complaint):
    for name, header in includes.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f'#include "{header}"\n')
    checker = Path(__file__).parents[1] / "maint/check-layers"
    result = subprocess.run([checker, tmp_path], capture_output=True, text=True)
    assert result.returncode == 1 and complaint in result.stderr
