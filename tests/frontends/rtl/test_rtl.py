"""The RTL language: what it means, how it prints, and what bad input is told."""

import math
import struct
from fractions import Fraction
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import ROOT
from tests.support.workloads import make_pair
from validator import InputError, limits, parse, show, validate
from validator.ir import floats
from validator.ir.interpreter import Input, run
from validator.ir.link import link

CORPUS = ROOT / "corpus" / "rtl"
seeded = settings(derandomize=True, database=None, deadline=None)


def execute(text, **registers):
    program = parse(text.replace(";", "\n"))
    return run(link(program, program).original_cfg, Input(registers))


def f64(number):
    return struct.unpack("<Q", struct.pack("<d", number))[0]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("r = add.i8 200, 100", 44),
        ("r = shl.i32 1, 33", 2),
        ("r = ashr.i8 -128, 7", 255),
        ("r = sdiv -7, 2", 2**64 - 3),
        ("r = srem.i8 -7, 2", 255),
        ("r = slt.i8 255, 0", 1),
        ("r = ult.i8 255, 0", 0),
        ("reg a: i8; a = -2; r = sext.i32 a", 2**32 - 2),
        ("reg a: i8; a = -2; r = zext.i32 a", 254),
        ("reg c: i8; c = 2; r = select c, 5, 6", 5),
        ("reg a, b: i8; a = 1; b = 2; r = concat.i16 a, b", 0x102),
        ("r = fadd 1.5, 2", f64(3.5)),
        ("r = fmul 0x4000000000000000, 1.5", f64(3.0)),
        ("r = fdiv 0.0, 0.0", 0x7FF8000000000000),
        ("r = fdiv -1.0, 0.0", f64(-math.inf)),
        ("r = fma 0.1, 10.0, -1.0", f64(2.0**-54)),
        ("r = 1.5", f64(1.5)),
        ("store.i32 [p + 1], 0x04030201; r = load.i16 [p + 2]", 0x302),
        ("i = 2; store.i8 [p + i*4 - 1], 9; r = load.i8 [p + 7]", 9),
        ("store.i16 [p - 1], 0x0201; r = load.i8 [p]", 2),
        ("store [p], 5; store [p], 6 if g; r = load [p]", 5),
        ("r = 1; if 1 + 2 * 3 == 7 && !(4 >> 1 != 2) goto end; r = 0; end:", 1),
        ("r = 1; if 1 | 2 & 0 goto end; r = 0; end:", 1),
        ("r = 1; if z == 0 || 1 / z goto end; r = 0; end:", 1),
        ("reg a: i8; a = 255; r = 1; if a < 0 && ugt(a, 1) && i64(a) == -1 goto end; r = 0; end:", 1),
        ("n = 7; loop i < n {; r = add r, i; i = add i, 2; }", 12),
        ("loop = 3; out = add loop, 1; mu = out; r = mu", 4),
        ("R = ADD.I32 1, 2; r = ZEXT.I64 R; IF r == 3 GOTO end; r = 0; end:", 3),
    ],
)
def test_meaning(text, value):
    assert execute(text).registers["r"] == value


@pytest.mark.parametrize(("n", "passes"), [(-1, None), (1, None), (2, 0), (4, 0), (5, 1), (9, 2)])
def test_a_pipeline_block_makes_whole_passes(n, passes):
    parts = "prolog {; ran = 1; i = add i, 2; }; steady {; s = add s, 1; i = add i, 3; }; epilog {; }"
    registers = execute(f"pipeline i < n mu 2 delta 3 {{; {parts}; }}", n=n % 2**64).registers
    assert (registers["s"] if registers["ran"] else None) == passes


@pytest.mark.parametrize("text", ["r = udiv 1, z", "r = srem.i8 -128, -1", "if 1 % z goto end; end:"])
def test_faults(text):
    assert execute(text).fault.kind == "division"


@settings(seeded, max_examples=300)
@given(st.integers(-(2**80), 2**80), st.integers(-1200, 1000))
def test_a_ratio_is_rounded_as_python_rounds_it(numerator, exponent):
    ratio = Fraction(numerator, 3) * Fraction(2) ** exponent
    expected = float(ratio) if abs(ratio) < 2**1024 - 2**970 else math.inf * (1 if ratio > 0 else -1)
    assert floats.round_ratio(64, *ratio.as_integer_ratio()) == f64(expected)


def test_a_single_literal_is_rounded_once():
    assert floats.from_decimal(32, "1.00000005960464477539062500001") == 0x3F800001


EXTENDED = """pointer i32
reg %1, `a b`: i32
out
a, b = @"two results".i32 %1, 5
c = load.i32 [a + b*4 - 8] if %1 inside("tbaa int") outside("tbaa float") local("tbaa int")
`a b`, d = call "f.g"(a, c)
if -(a - b) * (c + 1) < -3 || !ult(a, b) goto `bb.1`
`bb.1`:
"""


def test_printing_round_trips():
    texts = [EXTENDED, *(path.read_text(encoding="utf-8") for path in sorted(CORPUS.glob("*.rtl")))]
    for text in texts + [text for seed in range(20) for text in make_pair(seed)]:
        program = parse(text)
        assert parse(show(program)) == program
        assert show(parse(show(program))) == show(program)
    assert parse(show(parse(EXTENDED))).body[1].alias == parse(EXTENDED).body[1].alias


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace(" ", "\u00a0"),
        lambda text: text.replace("\n", "  # note\n\n \n"),
        lambda text: text.replace(", ", ",").replace(" = ", "=").replace(" + ", "+").replace(" - ", "-"),
        lambda text: text.replace(" {", "\n{"),
        lambda text: text.replace("}\n  steady", "} steady").replace("}\n  epilog", "} epilog"),
        lambda text: text.replace("load.f64", "LOAD.F64").replace("steady", "Steady").replace(" mu ", " MU "),
        str.rstrip,
    ],
)
def test_a_file_as_people_save_it_reads_the_same(change, tmp_path):
    text = (CORPUS / "daxpy.piped.rtl").read_text(encoding="utf-8")
    (tmp_path / "a.rtl").write_bytes(change(text).encode())
    assert change(text) != text
    assert parse(change(text)) == parse(text)
    assert validate(CORPUS / "daxpy.orig.rtl", tmp_path / "a.rtl")


BLOCK = "pipeline i < n mu {} delta {} {{; prolog {{; }}; steady {{; }}; epilog {{; }}; }}"


@pytest.mark.parametrize(
    ("text", "line", "column", "cause"),
    [
        ("a = 1; b = fmull a, a", 2, 5, "unknown opcode `fmull`; did you mean `fmul`?"),
        ("a = add.i32 b, 1; c = add a, 1", 2, 9, "`a` has 64 bits here, but 32 bits on line 1"),
        ("a = add.i32 a, 1; b = add b, 1; if a < b goto l; l:", 3, 8, "`b` has 32 bits here"),
        ("a = add.i8 a, 256", 1, 15, "256 does not fit in 8 bits"),
        ("a = add a", 1, 5, "takes 2 operands, not 1"),
        ("a = add a, 1.5", 1, 5, "takes no float literal"),
        ("a = fadd.i8 a, a", 1, 5, "works on f32 or f64"),
        ("a = add.i4096 a, a", 1, 5, "wider than the limit of 2048 bits"),
        ("a = add.q a, a", 1, 5, "unknown type `q`"),
        ("a = add b, 1; c = zext.i8 a", 2, 5, "cannot make 8 bits of 64"),
        ("goto don; done:", 1, 6, "no label `don`; did you mean `done`?"),
        ("l:; l:", 2, 1, "already on line 1"),
        ("a = 1; out a", 2, 1, "must stand before the first statement"),
        ("a = b + c", 1, 7, "write arithmetic with an opcode"),
        ("a = 1 // note", 1, 7, "a comment starts with `#`"),
        ("stor [p], a", 1, 1, "did you mean `store`?"),
        ("a = load p", 1, 5, "write a load as"),
        ("loop i < n {; i = add i, 1", 2, 2, "a `}` is missing"),
        ("a = 1; }", 2, 1, "closes no block"),
        ("if max(a, b) goto l; l:", 1, 4, "unknown function `max`"),
        ("assume n > 5; assume n < 3; a = 1", 2, 1, "no state meets the assumptions"),
        ("assume n * n == 2; a = 1", 1, 1, "no state meets this assumption"),
        ("out Sum; sum = 1", 1, 5, "did you mean `sum`?"),
        (BLOCK.format(1000000000, 1), 1, 16, "mu must be from 0 to"),
        (BLOCK.format(1, 0), 1, 21, "delta must be from 1 to"),
        ("a = " + "9" * 5000, 1, 5, "longer than the limit"),
        ("loop i < n {;" * 2000 + "};" * 2000, limits.MAX_NESTING + 1, 1, "nest deeper than the limit"),
        ("if " + "!" * 100_000 + "a goto l; l:", 1, 1, "nests deeper than the limit"),
        ("assume a" + " + a" * 50_000 + "; a = 1", 1, 1, "nests deeper than the limit"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_gets_its_place_and_cause(text, line, column, cause):
    text = text.replace("; ", "\n").replace(";", "\n") + "\n"
    error = validate(text, text).error
    assert cause in error.cause
    assert (error.line, error.column) == (line, column - (cause == "a `}` is missing"))


@pytest.mark.parametrize("declaration", ["noalias y", "out", "out a, b", "assume n > 1"])
def test_the_pipelined_file_may_not_declare_more(declaration):
    original = "noalias x\nout a\nassume n > 0\na = load [x]\n"
    assert validate(original, original)
    result = validate(original, f"{declaration}\na = load [x]\n")
    assert (result.verdict, result.error.file, result.error.line) == ("error", "<pipelined>", 1)


def test_mu_is_limited_by_the_size_of_the_body():
    loop = "loop i < n {\n" + "a = add a, 1\n" * 3000 + "i = add i, 1\n}\n"
    result = validate(loop, BLOCK.format(1024, 1024).replace("; ", "\n") + "\n" + loop)
    assert "pass the limit" in result.error.cause


def test_a_file_past_the_size_limit_is_refused():
    with pytest.raises(InputError, match="larger than the limit"):
        parse("#" * (limits.MAX_FILE_BYTES + 1))


def test_damaged_text_gets_a_verdict_and_no_traceback(cpu_timeouts):
    random, verdicts = Random(1), set()
    pieces = [
        *'[](){}:,=+-*<>!&|%@#."`\n\t 09xé\x7f',
        "goto",
        "loop",
        "mu",
        "0x",
        "1e999",
        ".i0",
        ".f16",
        "reg",
    ]
    for seed in range(400):
        original, text = make_pair(seed % 20, 4, 2, 1, surrounding="alone")
        for _ in range(random.randrange(1, 4)):
            at = random.randrange(len(text))
            text = text[:at] + random.choice(pieces) * random.randrange(3) + text[at + random.randrange(4) :]
        result = validate(original, text + "\n", timeout=1, diagnose=False)
        assert result.verdict != "error" or result.error.line > 0, text
        verdicts.add(result.verdict)
    assert {"error", "invalid"} <= verdicts
