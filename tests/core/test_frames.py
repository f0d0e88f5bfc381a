"""Cuts that leave out the registers that are asleep or settled: right proofs, and their cheats."""

from random import Random

import pytest

from tests.support.core_setup import make_pair
from tests.support.hand_proofs import END, FRESH, ON, RUN, Hand
from tests.support.workloads import make_pair as random_pair
from tests.support.workloads import mutate
from validator import validate
from validator.core.check import check
from validator.core.frame import NarrowFrame
from validator.core.proofs import CutForm, Step
from validator.core.solver import Clock, Solver
from validator.ir.analysis.graphs import components, reachable
from validator.limits import QUICK
from validator.prove import stepping
from validator.prove.attempts import Task
from validator.prove.draft import Draft
from validator.prove.explore import Explorer

CUT = "goto next; next:; z = 0; goto later; later:"


def across_an_empty_cut(original, pipelined, narrow=True, bound=""):
    hand = Hand(original, pipelined, plain=False)
    blocks = [cfg.blocks[0].successors[0] for cfg in (hand.pair.original_cfg, hand.pair.pipelined_cfg)]
    cut = CutForm(blocks[0], (), (), (), blocks[1], (), (), (), hand("var", 0), ())
    binding = (hand.initial[bound], hand.const(0, 64)) if bound else ()
    return hand.judged([*RUN, *ON, Step("fold", (0, 1), binding), *RUN, *ON, *END], cut, narrow=narrow)


def judged(before, after, theirs_before=None, theirs_after=None, **options):
    pipelined = f"{theirs_before or before}; {CUT}; {theirs_after or after}"
    return across_an_empty_cut(f"out a, b; {before}; {CUT}; {after}", pipelined, **options)


def test_a_cut_need_not_list_what_is_done_with_or_not_yet_named():
    assert judged("a = add a, 1", "b = add b, k") == ""
    assert judged("a = add a, 1", "b = add b, k", narrow=False) == "register a is the same"


def test_a_register_is_compared_as_it_settles():
    assert judged("a = 1", "b = 1", theirs_before="a = 2") == "register a is the same"


@pytest.mark.parametrize(("ours", "theirs"), [("b = 1; a = 2", "b = 1"), ("b = 1", "b = 1; a = 2")])
def test_a_register_that_either_program_names_later_is_not_settled(ours, theirs):
    assert judged("a = 1", ours, theirs_after=theirs) == "register a is the same"


def test_a_register_that_was_written_is_not_asleep():
    assert judged("a = 1", "b = k", theirs_before="a = 1; k = 0") == "register b is the same"
    assert judged("a = 1", "b = b", "a = 1; b = 0", "c = 0") == "register b is the same"


def test_a_register_that_only_one_program_names_keeps_its_first_value_in_the_other():
    assert judged("a = 1", "b = b", theirs_after="c = 0") == ""
    assert judged("a = 1", "b = 1", theirs_after="c = 0") == "register b is the same"


def test_a_fold_cannot_rename_a_first_value():
    assert judged("a = 1", "b = k", bound="k") == "a register that is left out keeps its first value"


def test_a_calls_result_cannot_be_a_register_that_is_asleep():
    hand = Hand(f"out r; {CUT}; r = call f(); r = r", f"{CUT}; r = call f(); r = k", plain=False)
    old = hand("var", 0)
    hand.initial["k"], memory = hand("var", 64), hand("var", 0)
    block = hand.pair.original_cfg.blocks[0].successors[0]
    cut = CutForm(block, (), (), (), block, (), (), (), old, ())
    steps = [
        *RUN,
        *ON,
        Step("fold", (0, 1)),
        *RUN,
        *ON,
        *RUN,
        Step("call", (), (hand.initial["k"], memory)),
        *END,
    ]
    assert hand.judged(steps, cut, narrow=True) == FRESH


def test_all_that_a_loop_names_wakes_at_its_head_and_settles_after_it():
    text = "a = 1; top:; if c goto skip; r = call f(k); skip:; if d goto top; e = e"
    pair = make_pair(f"out r, a; {text}", text)
    cfg, (head,) = pair.original_cfg, pair.shapes[0].loops
    frame = NarrowFrame(dict.fromkeys("acdekr", "first"), pair.observed, [cfg, cfg])
    assert frame.woken(0, 0, head).keys() == set("cdkr")
    assert {frame.settled((each, each)) for each in pair.shapes[0].loops[head].blocks} == {1}
    assert (frame.observed, frame.settled((cfg.exit, cfg.exit)), frame.settled((cfg.exit, 0))) == (
        ["a", "r"],
        2,
        0,
    )


def test_no_edge_leads_to_an_earlier_stage():
    for random in map(Random, range(300)):
        graph = {node: random.sample(range(9), random.randrange(3)) for node in range(9)}
        stage = {node: number for number, group in enumerate(components(graph)) for node in group}
        ahead = {node: reachable([node], graph.get) for node in graph}
        for a in graph:
            assert all(stage[a] <= stage[b] and (stage[a] == stage[b]) == (a in ahead[b]) for b in ahead[a])


def test_narrow_frames_give_the_verdicts_of_wide_ones(monkeypatch):
    pairs = [random_pair(seed, 4, shape="guarded", surrounding="sequence") for seed in range(3)]
    pairs += [random_pair(seed, 4, surrounding="sequence") for seed in range(8, 10)]
    pairs += [(original, mutate(Random(n), pipelined)) for n, (original, pipelined) in enumerate(pairs)]
    wide = [validate(*pair, diagnose=False).verdict for pair in pairs]
    monkeypatch.setattr(stepping, "_FEW_BLOCKS", 0)
    assert [validate(*pair, diagnose=False).verdict for pair in pairs] == wide
    assert {"valid", "invalid"} <= set(wide)


@pytest.mark.parametrize(("stored", "open_"), [(1, ""), (2, "memory is the same")])
def test_a_call_sees_the_same_memory(stored, open_):
    hand = Hand("out; store.i8 [p], 1; call f()", f"store.i8 [p], {stored}; call f()", plain=False)
    assert hand.judged([*RUN, Step("call", (), (hand("var", 0),)), Step("finish")], narrow=True) == open_


def test_a_register_may_settle_at_the_head_of_a_loop():
    loops = "top:; a = add a, 1; if a < n goto top; again:; b = add b, 1; if b < n goto again"
    pair = make_pair(f"out a, b; {loops}", loops)
    explorer = Explorer(Task(pair, Solver(Clock(600)), QUICK))
    explorer.draft = Draft(pair, explorer.prover, narrow=True)
    assert check(pair, explorer.attempt().result, explorer.task.solver).open is None
