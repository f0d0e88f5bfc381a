"""Proofs made by hand that use lemmas, cases, cells and free variables: each right one, and its cheats."""

import pytest

from tests.support.hand_proofs import END, FRESH, ON, RUN, Hand
from validator.core.proofs import CutForm, Step


@pytest.fixture(params=["rewriting", "plain"])
def begin(request):
    return lambda *texts: Hand(*texts, plain=request.param == "plain")


def with_lemmas(side, *lemmas):
    return [Step("run", (side,), (), lemmas), RUN[1 - side], *ON, Step("finish")]


@pytest.mark.parametrize("side", [0, 1])
def test_a_lemma_must_be_true_at_its_place(begin, side):
    codes = ["a = 1; b = add.i8 a, 1", "a = 2; b = add.i8 a, 1"][:: 1 - 2 * side]
    hand = begin(f"out b; {codes[0]}", codes[1])
    one, two = hand.const(1), hand.const(2)
    assert hand.judged(with_lemmas(side, (1, "a", one))) == "register b is the same"
    for lemma in [
        (1, "a", two),
        (0, "a", one),
        (1, "b", two),
        (1, "a", hand.const(1, 16)),
        (1, "a", hand.memory),
    ]:
        assert "has the value" in hand.judged(with_lemmas(side, lemma))


def test_a_lemma_may_use_the_facts(begin):
    hand = begin("assume ult(a, 1); out b; b = add.i8 a, 1", "b = 1")
    assert hand.judged(with_lemmas(0, (0, "a", hand.const(0)))) == ""


@pytest.mark.parametrize("positions", [(1, 0), (-1, 0)])
def test_lemmas_cannot_make_code_run_twice(begin, positions):
    hand = begin("out a; a = add.i8 a, 2", "a = add.i8 a, 1; k = k")
    lemmas = [(position, "k", hand.initial["k"]) for position in positions]
    assert hand.judged(with_lemmas(1, *lemmas)) == "lemmas come in order"


def test_both_cases_must_be_closed_each_with_its_own_fact(begin):
    for pipelined, left in [("r = select.i8 c, 1, 0", ""), ("r = 1", "register r"), ("r = 0", "register r")]:
        hand = begin("out r; r = ne.i8 c, 0", pipelined)
        cases = Step("cases", (), (hand("eq", 1, "c", hand.const(0)),))
        assert hand.judged([cases, *END, *END]).removesuffix(" is the same") == left
    assert hand.judged([Step("cases", (), (hand("ne", 1, "c", hand.const(0)),)), *END]).startswith(
        "every path"
    )


def test_a_case_is_one_bit(begin):
    hand = begin("out r; r = 1", "r = 2")
    for wide in (hand.const(0), hand.memory):
        assert hand.judged([Step("cases", (), (wide,)), *[Step("refute")] * 2]) == "a fact is one bit"


def test_a_variable_that_a_case_names_is_no_calls_result(begin):
    hand = begin("out; reg r: i8; r = call f()", "r = call f()")
    result, memory = hand("var", 8), hand("var", 0)
    rest = [*RUN, Step("call", (), (result, memory)), Step("finish")]
    assert hand.judged(rest) == ""
    assert hand.judged([Step("cases", (), (hand("eq", 1, result, hand.const(0)),)), *rest, *rest]) == FRESH


def test_a_variable_that_a_lemma_names_is_no_calls_result(begin):
    hand = begin("out; reg r: i8; r = call f()", "r = call f()")
    result, memory = hand("var", 8), hand("var", 0)
    bit = hand("eq", 1, result, hand.const(0))
    same = hand("select", 8, bit, "r", hand("and", 8, "r", hand("or", 8, "r", result)))
    steps = [Step("run", (0,), (), ((0, "r", same),)), RUN[1], Step("call", (), (result, memory))]
    assert hand.judged([*steps, Step("finish")]) == FRESH


def test_a_calls_results_are_not_those_of_the_call_before_or_each_other(begin):
    hand = begin("out; reg r, s: i8; r, s = call f(); r, s = call f()", "r, s = call f(); r, s = call f()")
    first, second = ((hand("var", 8), hand("var", 8), hand("var", 0)) for _ in "12")
    for terms, left in [
        (second, ""),
        ((first[0], *second[1:]), FRESH),
        ((*second[:2], first[2]), FRESH),
        ((second[0], second[0], second[2]), FRESH),
        ((hand.const(0), *second[1:]), FRESH),
    ]:
        steps = [*RUN, Step("call", (), first), *RUN, Step("call", (), terms), Step("finish")]
        assert hand.judged(steps) == left


@pytest.mark.parametrize(
    "step",
    [Step("run", (-1,)), Step("split", (-1,)), Step("follow", (-1, 0)), Step("qed"), Step("finish", (0,))],
)
def test_only_the_rules_are_steps(begin, step):
    assert begin("out; a = 1", "a = 1").judged([*RUN, step]) == "each step is a rule"


INSIDE = (("noalias p",), ())


class Sunk:
    """The pipelined program keeps a byte in `s`, and stores it only after a cut that the original passes."""

    def __init__(self, begin, first="store.i8 [p], s", early=""):
        rest = "goto next; next:; store.i8 [p], s"
        self.hand = hand = begin(
            f"out; noalias p; reg q: i16; reg g: i8; {first}; {rest}", f"g = g; {early}; {rest}"
        )
        self.old = hand("load", 8, hand.memory, "p")

    def judged(self, address=None, value=None, label=INSIDE, binding=(), **changes):
        hand = self.hand
        registers = tuple((name, hand.initial[name]) for name in "ps")
        cells = ((address or hand.initial["p"], value or self.old, label),)
        block = hand.pair.original_cfg.blocks[0].successors[0]
        cut = CutForm(block, registers, (), (), block, registers, (), (), hand("var", 0), (), cells)
        return hand.judged([*RUN, *ON, Step("fold", (0, 1), binding), *END], cut._replace(**changes))


LABELS = "the accesses that are carried on keep their alias labels"


def test_a_cell_holds_what_the_pipelined_memory_does(begin):
    sunk = Sunk(begin)
    assert sunk.judged() == ""
    assert sunk.judged(value=sunk.hand.initial["s"]) == "memory is the same"
    assert sunk.judged(cells=()) == "memory is the same"
    assert Sunk(begin, early="store.i8 [p], 7").judged() == "memory is the same"


@pytest.mark.parametrize(
    "first",
    [
        "s = s",
        "d = load.i8 [p]",
        "store.i8 [p + 1], s",
        "store.i8 [p], s if g",
        "store.i16 [p], 0",
        'store.i8 [p], s inside("r") local("r")',
    ],
)
def test_a_cell_is_a_store_that_the_original_has_made(begin, first):
    assert Sunk(begin, first).judged() == LABELS


@pytest.mark.parametrize("label", [(("noalias p",), ("r",)), ((), ("noalias p",)), None])
def test_a_cell_has_that_stores_own_label(begin, label):
    assert Sunk(begin).judged(label=label) == LABELS


def test_a_cells_label_is_never_local(begin):
    sunk = Sunk(begin, 'store.i8 [p], s inside("r") local("r")')
    assert sunk.judged(label=(("noalias p", "r"), (), ("r",))) == LABELS


def test_a_cell_stays_where_it_is(begin):
    sunk = Sunk(begin)
    p = sunk.hand.initial["p"]
    assert sunk.judged(binding=(p, p)) == "a cell stays where it is"
    assert sunk.judged(free=((p, (0, "p")),)) == "a cell stays where it is"
    assert sunk.judged(marks=((p, (0, "p")),)) == "a cell stays where it is"


def test_a_cell_is_whole_bytes_at_a_pointer(begin):
    sunk = Sunk(begin)
    hand = sunk.hand
    for changes in ({"value": hand.const(0, 12)}, {"value": hand.memory}, {"address": hand.const(0)}):
        assert sunk.judged(**changes) == "a cell is whole bytes"


def test_a_cell_cannot_speak_of_the_cuts_own_memory(begin):
    sunk = Sunk(begin, "store.i8 [p], s")
    hand = sunk.hand
    later, value = hand("var", 0), hand("var", 8)
    assert sunk.judged(value=value, binding=(value, sunk.old)) == ""
    assert sunk.judged(value=value, binding=(value, sunk.old), memory=later) == FRESH


def test_a_free_variable_is_still_compared(begin):
    hand = begin("out a; a = 1; goto next; next:; a = a", "a = 2; goto next; next:; a = a")
    variable, block = hand("var", 64), hand.pair.original_cfg.blocks[0].successors[0]
    registers = (("a", variable),)
    for slot in [(0, "a"), (1, "a"), (0, "unset")]:
        cut = CutForm(block, registers, (), (), block, registers, (), (), hand("var", 0), ((variable, slot),))
        assert hand.judged([*RUN, *ON, Step("fold", (0, 1)), *END], cut) == "register a is the same"


def test_a_cuts_fact_is_one_bit(begin):
    sunk = Sunk(begin)
    assert sunk.judged(facts=(sunk.hand.const(1, 1),)) == ""
    if not sunk.hand.plain:  # z3 cannot even read the claim
        assert sunk.judged(facts=(sunk.hand.const(2),)) == "a fact is one bit"
