"""The core, cross-built for 64-bit Arm.

QEMU keeps this machine's memory order, so what it cannot show is looked for in the instructions.
"""

import re

from pytest import mark

pytestmark = mark.slow

ARM = "$build/unit/aarch64"
TARGET = "aarch64-linux-gnu"
# The operation, the element and the code of a kernel whose elements fit in a vector's lanes.
KERNEL = re.compile(r"(?m)^\w+ <void methane::kernels::(?:neon|portable)<\(methane_op\)(\d+), "
                    r"((?:un)?signed [a-z]+|short|int|long|float|double)>.*\n((?:.+\n)+)")
VECTOR = r"v\d+\.(16b|8h|4s|2d)"


# Neoverse has the atomic instructions of Armv8.1, which the Cortex lacks, and A64FX has the longest
# cache lines. With large pages, QEMU's A64FX fails in the C++ library before `main`, and QEMU will
# not map a file that is still empty, as the respondent does.
@mark.parametrize("compiler, processor, page_size, tests", [
    ("gcc", "neoverse-n1", 65536, "-Respondent.*"),
    ("gcc", "a64fx", 4096, "Respondent.*:CacheLines.*:Team.*"),
    ("clang", "cortex-a72", 16384, "Reduction.*:Heap.*:WindowLock.*"),
], ids=["neoverse", "a64fx", "cortex"])
def test_unit(sh, record_property, compiler, processor, page_size, tests):
    sh.make("arm-tests")
    run = sh(f"ulimit -c 0; qemu-aarch64 -L /usr/{TARGET} -cpu {processor} -p {page_size} "
             f"{ARM}/tests-{compiler} --gtest_brief=1 --gtest_filter='{tests}'", seconds=900)
    assert "SKIPPED" not in run.out
    record_property("cases", int(re.search(r"\[  PASSED  \] ([1-9]\d*) test", run.out)[1]))


@mark.parametrize("compiler", ["gcc", "clang"])
def test_reductions_use_neon(sh, compiler):
    sh.make("arm-tests")
    listing = sh(f"{TARGET}-objdump -dC --no-show-raw-insn {ARM}/reduction-{compiler}.o").out
    kernels = KERNEL.findall(listing)
    # Ten operations on four unsigned types, two on four signed ones, and four on two real ones.
    assert len(kernels) == 10 * 4 + 2 * 4 + 4 * 2
    # The first store is that of the main loop, and not of a tail that a compiler has vectorized.
    scalar = [(int(op), element) for op, element, code in kernels
              if not re.search(VECTOR, re.split(r"\tst", code)[0])]
    product = 3
    assert scalar == [(product, "unsigned long")]


@mark.parametrize("header, statement, instruction", [
    ("base/platform/relax.hpp", "relax();", "isb"),
    ("request/sync_object.hpp", "static_cast<SyncObject*>(object)->reset();", "swpal"),
    ("win/path/dispatcher.hpp", "static_cast<win::Dispatcher*>(object)->sync_memory(false);",
     "dmb\tishld"),
], ids=["spin", "reset-before-sleep", "local-flush"])
def test_instruction(sh, header, statement, instruction):
    sh.write("probe.cpp", f'#include "{header}"\nusing namespace methane;\n'
                          f"void probe(void* object) {{ {statement} }}\n")
    sh(f"clang++ --target={TARGET} -mcpu=neoverse-n1 -std=c++20 -O2 -I$root/src -S probe.cpp -o -",
       says=rf"\t{instruction}\b")
