"""Declarations and labels mean what they say, and none empties the claim by accident."""

import pytest

from tests.support.core_setup import make_pair, program
from validator import validate, validate_schedule
from validator.ir import Alias, Load


def verdict(original, pipelined, **options):
    return validate(program(original), program(pipelined), **options)


@pytest.mark.parametrize("label", ['inside("a") outside("a")', 'inside("a", "b") outside("a", "b")'])
def test_a_label_that_is_inside_and_outside_hides_no_store(label):
    stores = f"store [y], a {label}; store [z], b {label}"
    assert verdict(f"out; {stores}", "store [y], a").verdict == "invalid"
    assert verdict(f"out; {stores}", "store [z], b; store [y], a").verdict == "invalid"
    assert verdict(f"out; {stores}", "t = b; store [y], a; store [z], t")


def test_a_label_that_contradicts_noalias_hides_no_store():
    stores = 'store [y], a outside("noalias y"); store [y + 8], b outside("noalias y")'
    assert verdict(f"out; noalias y; {stores}", "store [y], a").verdict == "invalid"


def test_repeated_notes_add_up():
    (load,) = program('u = load [x] inside("a") local("a") inside("b") local("b") if g').body
    assert (load.alias, load.guard) == (Alias(frozenset("ab"), frozenset(), frozenset("ab")), "g")


@pytest.mark.parametrize(
    "original", ["out; if flag == 0 goto end; store [y], 1; end:", "out copy; copy = flag", "out flag; a = 1"]
)
def test_the_pipelined_file_may_not_narrow_what_the_original_reads(original):
    result = verdict(original, "low = and.i1 flag, 1; copy = copy")
    assert result.verdict == "error"
    assert "narrows" in result.reason
    assert result.error.line == 2


def test_a_narrow_register_that_the_original_declares_or_computes_is_no_error():
    assert verdict("reg a, b: i8; out b; b = a", "b = add.i8 a, 0")
    assert verdict("out b; c = add.i8 a, 1; b = a", "b = add.i8 a, 0")


def test_an_out_that_neither_program_names_is_an_error():
    result = verdict("out summ; sum = add sum, 1", "sum = sub sum, 1")
    assert (result.verdict, result.error.cause) == (
        "error",
        "neither program uses `summ`; did you mean `sum`?",
    )
    assert verdict("a = 1", "a = 1", out="zzz").verdict == "error"
    assert verdict("reg kept: i64; out kept, a; a = 1", "a = 1")
    assert verdict("out kept; a = 1", "kept = 1").verdict == "invalid"


@pytest.mark.parametrize(
    ("before", "prolog", "steady", "epilog", "refused"),
    [
        ("goto there", "there:", "", "", True),
        ("if c goto there", "", "there:", "", True),
        ("", "", "there:", "if c goto there", True),
        ("goto there", "", "", "there:", False),
        ("", "if c goto there", "there:", "", False),
    ],
)
def test_no_jump_enters_a_pipeline_whose_bound_is_not_computed(before, prolog, steady, epilog, refused):
    parts = f"prolog {{{prolog}}} steady {{{steady}; i = add i, 1}} epilog {{{epilog}}}"
    result = verdict("out; i = i", f"{before}; pipeline i < 2 mu 0 delta 1 {{{parts}}}", timeout=1)
    assert (result.verdict == "error" and "jumps into" in result.reason) == refused


def test_theta_may_list_a_register_that_only_passes_through():
    assert validate_schedule("i = add i, 1", "", "i = add i, 1", "", 0, 1, theta=["kept", "i"])


@pytest.mark.parametrize(
    ("code", "inside", "outside"),
    [
        ("n = sub.i16 end, p", False, True),
        ("n = sub.i16 p, k", True, False),
        ("end = add.i16 p, k; n = sub.i16 end, p", False, False),
        ("m = mul.i16 p, -1; n = add.i16 end, m", False, False),
        ("m = xor.i16 p, -1; n = add.i16 end, m", False, False),
        ("n = ult.i16 p, end", False, False),
        ("n = and.i16 p, -8", True, False),
    ],
)
def test_what_is_subtracted_passes_nothing_on(code, inside, outside):
    pair = make_pair(f"noalias p; {code}; u = load.i8 [q + n]", "u = u")
    (load,) = [each for block in pair.original_cfg.blocks for each in block.code if isinstance(each, Load)]
    assert (bool(load.alias.inside), bool(load.alias.avoided(frozenset(["noalias p"])))) == (inside, outside)


def test_a_length_does_not_carry_noalias_to_another_array():
    length, load, store = "n = sub.i16 end, p", "u = load.i8 [q]", "store.i8 [q + n], v"
    result = verdict(f"out u; noalias p; {length}; {store}; {load}", f"{length}; {load}; {store}")
    assert result.verdict == "invalid"
