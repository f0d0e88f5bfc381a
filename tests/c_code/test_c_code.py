"""The printed C builds without warnings, and does what the interpreter does."""

import re
import subprocess
from itertools import count, pairwise
from random import Random

import pytest

from tests.support import CORPUS
from tests.support.threads import native
from tests.support.threads.hunt import hunt
from tests.support.threads.loops import arena_input
from tests.support.threads.native import AT_ONCE, CLANG, GCC
from validator import parse
from validator.ir import floats
from validator.ir.link import link
from validator.ir.operations import OPERATIONS
from validator.scheduler.threads import across_cores

pytestmark = pytest.mark.skipif(not (GCC and CLANG), reason="needs gcc and clang")
CHECKED = ("-O1", "-fsanitize=undefined", "-fno-sanitize-recover=all")
FUSING = ("-O3", "-march=native", "-ffp-contract=fast")


def assert_same(text, values, flags, compiler, folder):
    """`values` has some registers' values for each run."""
    program = parse(text)
    pair, c = link(program, program), across_cores(program, 1).c
    start, data = arena_input(pair, 1, 0)
    inputs = [(start._replace(registers=start.registers | each), data) for each in values]
    expected = [native.interpreted(pair, *each) for each in inputs]
    native.assert_agrees(native.build(c, folder, compiler, flags), native.fields(c), inputs, expected)


def edges(width, random):
    top = 1 << width - 1
    return [
        value % (2 * top) for value in (0, 1, -1, top, top - 1, width, width + 1, random.getrandbits(width))
    ]


@pytest.mark.parametrize("compiler", [GCC, CLANG])
def test_integer_operations_at_every_kind_of_width(compiler, tmp_path):
    random, lines, results, widths = Random(0), [], count(), (1, 5, 8, 16, 24, 32, 40, 64, 72, 128)
    for width in widths:
        a, b, size = f"a{width}", f"b{width}", (width + 7) // 8 * 8
        literal = random.choice(edges(width, random))
        for name, operation in OPERATIONS.items():
            if operation.arity == 2 and operation.shape in ("same", "compare"):
                for left, right in ((a, b), (a, literal), (literal, b), (a, a)):
                    number = next(results)
                    code = [f"r{number} = {name}.i{width} {left}, {right}"]
                    if operation.faults and right == literal:
                        code *= literal not in (0, (1 << width) - 1)
                    elif operation.faults:
                        code = [f"if !{right} || {right} == -1 goto l{number}", *code, f"l{number}:"]
                    lines += code
        lines += [f"r{next(results)} = {name}.i128 {a}" for name in ("sext", "zext")]
        lines += [
            f"r{next(results)} = trunc.i{width} a128",
            f"r{next(results)} = select.i{width} b5, {a}, {literal}",
        ]
        lines += [f"r{next(results)} = concat.i{width + 5} {a}, b5"] * (width < 128)
        lines += [f"w{width} = zext.i{size} {a}", f"store.i{size} [x + {16 * width + 1}], w{width}"]
        lines += [f"r{next(results)} = load.i{size} [x + {16 * width - 1}] if {b}"]
    values = [
        {f"{name}{width}": random.choice(edges(width, random)) for width in widths for name in "ab"}
        for _ in range(60)
    ]
    assert_same("\n".join(lines) + "\n", values, ("-O0", *CHECKED[1:]), compiler, tmp_path)


@pytest.mark.parametrize("compiler", [GCC, CLANG])
def test_floats_have_one_nan_and_are_not_contracted(compiler, tmp_path):
    random, lines, values = Random(0), [], [{} for _ in range(200)]
    for width in (32, 64):
        a, b, c = (f"{name}{width}" for name in "abc")
        lines += [f"{name}_{width} = {name}.f{width} {a}, {b}" for name in ("fadd", "fsub", "fmul", "fdiv")]
        lines += [f"t{width} = fmul.f{width} {a}, {b}", f"t{width} = fadd.f{width} t{width}, {c}"]
        lines += [f"u{width} = fma.f{width} {a}, {b}, {c}", f"v{width} = fneg.f{width} {a}"]
        lines += [
            f"w{width} = fsub.f{width} -0.1, {a}",
            f"if {b} goto on{width}",
            f"{c} = fmul.f{width} {c}, 1",
            f"on{width}:",
        ]
        nan, sign = floats.NAN[width], 1 << width - 1
        odd = [0, sign, 1, nan + 5, nan + sign, (nan << 1 & nan) + 1, floats.to_bits(width, float("inf"))]
        for each in values:
            for name in (a, b, c):
                each[name] = random.choice(
                    [random.choice(odd), *[floats.to_bits(width, random.uniform(-3, 3))] * 2]
                )
    assert_same("\n".join(lines) + "\n", values, FUSING, compiler, tmp_path)


def test_conditions(tmp_path):
    tests = [
        "a",
        "!a",
        "a * b",
        "a << b",
        "(a & 1) == 2",
        "a == a",
        "ult(a, 0)",
        "3 < 4",
        "-a > b",
        "a | 1",
        "b && a / b > 1",
    ]
    tests += [
        "i8(a) < 0",
        "(a < b) + (b < a) == 1",
        "!(a > 3 || b == -1) && a % 5",
        "(b && 7 % b) == 1",
        "i32(a) >> 33",
    ]
    lines = [f"if {test} goto l{n}\nr{n} = add r{n}, 1\nl{n}:\n" for n, test in enumerate(tests)]
    values = [{"a": a % 2**64, "b": b % 2**64} for a in (0, 1, 5, 200, -9) for b in (0, 2, -1, 70)]
    for compiler in (GCC, CLANG):
        assert_same("".join(lines), values, CHECKED, compiler, tmp_path)


def test_names_stay_names(tmp_path):
    names = [
        "int",
        "int_",
        "state",
        "NULL",
        "linux",
        "__x",
        "%12",
        "`*/ oops; /*`",
        "load64",
        "work",
        "uint64_t",
        "trip",
    ]
    body = "".join(f"{name} = add {name}, {other}\n" for name, other in pairwise(names))
    opaque = 'v = @work i\nw = @sqrt v\nz = @"a b".i8 w, 1\n'
    text = f"loop i < n {{\n{opaque}if z goto while\n{body}while:\ni = add i, 1\n}}\n"
    c = across_cores(text, 2).c
    assert {"int_", "state", "load64", "work", "trip"} < set(native.fields(c)) and "oops;" not in c
    assert re.findall(r"extern (.*);", c) == [
        "uint64_t work(uint64_t)",
        "uint64_t sqrt_(uint64_t)",
        "uint8_t a_b(uint64_t, uint8_t)",
    ]
    for compiler, standard in ((GCC, "-std=gnu11"), (CLANG, "-std=c11")):
        command = [compiler, standard, "-Wall", "-Wextra", "-Werror", "-fopenmp", "-fsyntax-only", "-xc", "-"]
        subprocess.run(command, input=c, text=True, check=True)


def test_the_state_has_what_is_read_at_the_start_or_observed():
    c = across_cores("out sum\nt = zext.i64 a\nv = load.i16 [p]\nsum = add t, 1\nb = add.i8 b, a\n", 1).c
    assert sorted(re.findall(r"uint\d+_t \w+;", c.partition("void kernel")[0])) == [
        "uint64_t p;",
        "uint64_t sum;",
        "uint8_t a;",
        "uint8_t b;",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a = add.i256 a, 1\n", "no integer of more than 128 bits"),
        ("pointer i32\na = 1\n", "pointers of 64 bits"),
        ("pipeline i < n mu 1 delta 1 {\nprolog {\n}\nsteady {\n}\nepilog {\n}\n}\n", "give the plain loop"),
    ],
)
def test_what_c_cannot_say_is_refused(text, cause):
    result = across_cores(text, 2)
    assert result.verdict == "error" and cause in result.validation.reason


def test_a_division_that_faults_aborts(tmp_path):
    c = across_cores("out a\na = udiv a, b\n", 1).c
    given = bytes(32) + bytes(native.ARENA_BYTES)
    assert subprocess.run([native.build(c, tmp_path)], input=given, check=False).returncode == -6


@pytest.mark.parametrize("name", ["cipher_digest", "collatz", "list_histogram", "root_sum"])
def test_each_form_on_any_number_of_threads_and_with_no_race(name, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_THREAD_LIMIT", "5")
    builds = [
        (8, GCC, ("-O1", "-fopenmp", "-fsanitize=thread", AT_ONCE)),
        (3, CLANG, ("-O2", "-fopenmp", AT_ONCE)),
        (2, GCC, ("-O2",)),
    ]
    native.check_loop(CORPUS / "threads" / f"{name}.orig.rtl", [0, 1, 2, 3, 4, 9, 40, 130], builds, tmp_path)


def test_the_sanitizer_sees_a_race_in_a_queue_that_does_not_wait(tmp_path):
    path = CORPUS / "threads" / "list_histogram.orig.rtl"
    c = across_cores(path, 4).c.replace("memory_order_acquire", "memory_order_relaxed")
    pair = link(*[parse(path.read_text())] * 2)
    driver = native.build(c, tmp_path, GCC, ("-O1", "-fopenmp", "-fsanitize=thread", AT_ONCE))
    inputs = [arena_input(pair, 1000, 0)] * 20
    with pytest.raises(AssertionError, match="data race"):
        list(native.native_results(driver, native.fields(c), inputs))


def test_random_stages():
    counts, faults = hunt(range(20, 26), mutants=0, in_c=True)
    assert (faults, counts["run as C"]) == ([], 6)
