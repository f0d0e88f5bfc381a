"""Programs whose C could hang the printer, fail to build, or mean something else to its caller."""

import re
import subprocess

import pytest

from tests.support.threads.native import CLANG, GCC, fields
from validator.scheduler.threads import across_cores

COMPILERS = [
    pytest.param(each, marks=pytest.mark.skipif(not each, reason="no compiler")) for each in (GCC, CLANG)
]


def complaints(compiler, c, *flags):
    command = [compiler, "-Wall", "-Wextra", *flags, "-fsyntax-only", "-xc", "-"]
    return subprocess.run(command, input=c, capture_output=True, text=True, check=False).stderr


def prototypes(c):
    return set(re.findall(r"^extern .*", c, re.MULTILINE))


def with_stages(original, first, queue, second, keeps="s"):
    stages = (
        f"stages {{\nstage {{\n{first}\n}}\nqueue {queue}\nstage keeps {keeps} {{\n{second}\n}}\n}}\ndone:\n"
    )
    return across_cores(original, 2, stages=stages)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_names_of_the_library_get_an_underscore(compiler):
    names = "strtod strtok_r UINT64_C offsetof memory_order fmal sqrtf32 lgamma_r fegetround va_start"
    names = [
        *names.split(),
        "explicit_bzero",
        "posix_memalign",
        "puts_unlocked",
        "atomic_int",
        "GOMP_parallel",
    ]
    c = across_cores("".join(f"v = @{name} v\n" for name in names), 1).c
    assert prototypes(c) == {f"extern uint64_t {name}_(uint64_t);" for name in names}
    assert not complaints(compiler, c)


def test_a_name_that_is_free_is_not_given_to_another_function():
    c = across_cores("a = @f a\nb = @f.i32 a\na = @f_ a, b\na = @memtotal a\n", 1).c
    assert prototypes(c) == {
        "extern uint64_t f(uint64_t);",
        "extern uint32_t f__(uint64_t);",
        "extern uint64_t f_(uint64_t, uint32_t);",
        "extern uint64_t memtotal(uint64_t);",
    }


def test_stages_keep_the_name_of_each_signature():
    original = "out s, t\nloop i < n {\ns = @f s\nt = @f t, i\ni = add i, 1\n}\n"
    staged = with_stages(original, "if i >= n goto done\nt = @f t, i\nsend\ni = add i, 1", "", "s = @f s")
    assert prototypes(staged.c) == prototypes(across_cores(original, 1).c)


def test_stages_keep_the_order_of_the_fields():
    original = "out s\nloop i < n {\ns = @f s, a, b\ni = add i, 1\n}\n"
    staged = with_stages(
        original, "if i >= n goto done\nsend\ni = add i, 1", "", "c = add b, 0\ns = @f s, a, c"
    )
    assert fields(staged.c) == fields(across_cores(original, 1).c) == ["s", "i", "n", "a", "b"]


def test_stages_cannot_widen_a_field():
    original = "out s\nloop i < n {\ns = @f s, a\ni = add i, 1\n}\n"
    staged = with_stages(
        original, "if i >= n goto done\nsend\ni = add i, 1", "", "c = add.i128 a, 0\ns = @f s, c"
    )
    assert staged.verdict == "error"
    assert "widen `a` from the original's 64 bits to 128" in staged.validation.reason


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_foregone_condition_draws_no_warning(compiler):
    c = across_cores("if a != 1 || a != 2 goto end\nif a == 1 && a == 2 goto end\na = 0\nend:\n", 1).c
    assert not complaints(compiler, c)


@pytest.mark.skipif(not GCC, reason="no gcc")
@pytest.mark.parametrize("option", ["-funsafe-math-optimizations", "-freciprocal-math", "-fno-signed-zeros"])
def test_each_part_of_fast_math_is_refused(option):
    assert "change what floats compute" in complaints(GCC, across_cores("a = fdiv a, 3.0\n", 1).c, option)
