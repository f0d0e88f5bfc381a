"""Assembling: architectures, the preprocessor, source lines, and bad input."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

import validator
from tests.support import ROOT
from tests.support.asm.checks import error, lifted
from validator.frontends import asm
from validator.frontends.asm import clang
from validator.frontends.problem import Reading
from validator.ir import InputError, Source, Store

CORPUS = ROOT / "corpus" / "asm"


def stores(program):
    return [statement for statement in program.body if isinstance(statement, Store)]


@pytest.mark.parametrize(
    ("text", "arch", "register", "width"),
    [
        ("f: STR X1, [X0]\nRET", None, "x1", 64),
        ("f: str r1, [r0]\nbx lr", None, "r1", 32),
        ("f: vpush.w {s16}\nvpop.w {s16}\nstr.w r1, [r0]\nbx lr", None, "r1", 32),
        ("f: vstrw.u32 q1, [r0]\nbx lr", "Helium", "q1", 32),
        ("f: sw x11, 0(x10)\nret", None, "a1", 32),
        ("f: sd a1, 0(a0)\nret", None, "a1", 64),
        ("f: sw a1, 0(a0)\nret", "rv64", "a0", 64),
        ('.attribute arch, "rv64imc"\nf: sw a1, 0(a0)\nret', None, "a0", 64),
        ("// r0 r1 r2 r3 a0 a1\nf: str x1, [x0]\nret", None, "x1", 64),
        ("\ufefff: str x1, [x0]\r\nret\r\n", None, "x1", 64),
    ],
)
def test_the_architecture_is_detected_or_given(text, arch, register, width):
    program = lifted(text, arch=arch)
    assert (program.pointer_width, register in program.widths) == (width, True)


@pytest.mark.parametrize(
    ("gnu", "plain"),
    [
        ("mul v0.4S, v1.4S, v2.4S[1]\nret", "mul v0.4s, v1.4s, v2.s[1]\nret"),
        (
            ".func f\nvmov.w s1, r0\nvand.u64 q0, q0, q1\nbx lr\n.endfunc",
            "vmov s1, r0\nvand q0, q0, q1\nbx lr",
        ),
    ],
)
def test_spellings_that_only_gnu_as_takes_are_accepted(gnu, plain):
    assert lifted(f"f:\n{gnu}").body == lifted(f"f:\n{plain}").body


def test_statements_keep_their_source_lines():
    text = """#define TWICE(x) x; x
.macro put r
  str \\r, [x0], #8
.endm
.file 1 "f.c"
f:
  .loc 1 77 0
  put x1
  /* two
     lines */ TWICE(put x2)
.if 0
  put x3
.endif
  b rest
.section .text.other, "ax"
rest:
  put x4
  ret
.section .debug_line, "", @progbits
.Lline_table_start0:
"""
    assert [(store.value, store.line) for store in stores(lifted(text))] == [
        ("x1", 8),
        ("x2", 10),
        ("x2", 10),
        ("x4", 17),
    ]


def test_includes_and_definitions(tmp_path):
    (folder := tmp_path / "my -headers; $HOME").mkdir()
    (folder / "sizes.h").write_text("#define OFFSET (STEP * 2)\n")
    (tmp_path / "macros.i").write_text(".macro put at\nstr x1, [x0, #\\at]\n.endm\n")
    text = '#include "sizes.h"\n.include "macros.i"\n#ifdef STEP\nf: put OFFSET\nret\n#endif\n'
    (store,) = stores(lifted(text, str(tmp_path / "a.S"), include=(str(folder),), define=("STEP=8",)))
    assert (store.address.offset, store.line) == (16, 4)
    with pytest.raises(InputError, match=r"a\.S:1:10: .*sizes\.h.*-I"):
        lifted(text, str(tmp_path / "a.S"))
    with pytest.raises(InputError, match=r"no code.*-D"):
        lifted(text, str(tmp_path / "a.S"), include=(str(folder),))


def test_each_file_includes_from_its_own_folder(tmp_path, monkeypatch):
    for name, value in (("a", 1), ("b", 2)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "value.i").write_text(f".equ VALUE, {value}\n")
        (tmp_path / name / "f.s").write_text('.include "value.i"\nf: mov x0, #VALUE\nret\n')
    monkeypatch.chdir(tmp_path / "a")
    assert validator.validate("f.s", "../b/f.s").verdict == "invalid"


def test_an_error_in_an_included_file_is_placed_there(tmp_path):
    (tmp_path / "bad.i").write_text("nop\nfrob x0\n")
    with pytest.raises(InputError, match=r"bad\.i:2:1: unrecognized instruction"):
        lifted('f: ldp x0, x1, [x2]\n.include "bad.i"\nret', str(tmp_path / "a.s"))


def test_a_hash_comment_is_no_directive():
    assert stores(lifted("# if it is zero, stop\n# define nothing\nf: sw a1, 0(a0)\nret"))


GOOD = "f: str x1, [x0]\nret\n"


@pytest.mark.parametrize(
    ("text", "pipelined", "words"),
    [
        ("f: ldr q0, [x1]\n  frob x0\nret", None, "a.s:2:3: unrecognized instruction"),
        (GOOD, "f: str x1, [x0\nret", "b.s:1:"),
        (GOOD, "f: str r1, [r0]\nbx lr", ".s:1:"),
        (".macro m\nldr q0, [x1, w]\n.endm\nf: nop\n m\nret", None, "a.s:5:2: "),
        (".macro m\nm\n.endm\nf: m\nret", None, "a.s:4:4: macros cannot be nested"),
        (".macro m\nnop\nf: ret", None, "a.s:1:1: no matching '.endmacro'"),
        ("#error no\nf: ret\n#define A", None, "a.s:1:2: no"),
        ("f: cbnz x0, lop\nret", None, "a.s:1:1: there is no label `lop`"),
        (GOOD, "f: nop\nstr x1, [x0]", "b.s:2:1: the code ends here"),
        (" ", None, "a.s: there is no code"),
        (".data\n.word 1", None, "a.s: there is no code"),
        ("f: ret\n.space 20000000", None, "a.s:2:1: the assembler's output passes the limit"),
        ("f: ret\n.bss\n.space 20000000000", None, "passes the limit"),
        ("// validate: noalias x0, y\n" + GOOD, None, "a.s:1:26: `y` is not a register of AArch64"),
        ("// validate: noalias v0\n" + GOOD, None, "cannot hold a pointer"),
        ("// validate: assume x0 >\n" + GOOD, None, "a.s:1:"),
        (GOOD, "// validate: noalias w0\n" + GOOD, "b.s:1:1: the pipelined file adds `noalias x0`"),
        ("// validate: out p\np .req x0\n.unreq p\np .req x1\n" + GOOD, None, "several registers"),
        (".global f, g\nf: ret\ng: ret", ".global h\nh: ret", "pair them with --function"),
    ],
)
def test_bad_input_is_placed_and_explained(text, pipelined, words):
    assert words in error(text, pipelined)


def test_bad_options_are_explained():
    assert "there are aarch64, armv7m" in error(GOOD, arch="mips")
    assert "no function `ff`; did you mean `f`?" in error(GOOD, functions={"ff": "f"})


def test_a_runaway_repeat_is_stopped(monkeypatch):
    monkeypatch.setattr(clang, "MAX_ASSEMBLER_SECONDS", 0.5)
    assert "a.s:2:1: " in error("f: ret\n.rept 100000\n.rept 100000\n.set a, 1\n.endr\n.endr")


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(asm, "find_spec", lambda name: None if name == "capstone" else name)
    assert "needs the `asm` extra (capstone not found)" in error(GOOD)


@pytest.mark.parametrize("name", ["a64_spills", "m7_plantard_layer", "m55_dot", "rv64_plantard"])
def test_damaged_files_raise_nothing_but_input_errors(name):
    original, rng = Source.read(CORPUS / f"{name}.orig.s"), random.Random(name)
    text, outcomes = (CORPUS / f"{name}.piped.s").read_text(), set()
    for _ in range(12):
        lines = text.split("\n")
        at = rng.randrange(len(lines))
        lines[at : at + rng.choice((0, 1, 99))] = [
            rng.choice(("", f".word {rng.getrandbits(32)}", "é%", ".byte 1"))
        ]
        try:
            outcomes.add(type(asm.read(original, Source("b.s", "\n".join(lines)), Reading())[0]))
        except InputError as caught:
            assert caught.file == "b.s"
            outcomes.add(InputError)
    assert len(outcomes) > 1


def test_threads_do_not_disturb_each_other():
    names = ["a64_basemul", "m7_barrett", "rv64_one_trip", "m55_dot"] * 2
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(
            lambda n: validator.validate(CORPUS / f"{n}.orig.s", CORPUS / f"{n}.piped.s"), names
        )
    assert [result.verdict for result in results] == ["valid", "valid", "invalid", "valid"] * 2
