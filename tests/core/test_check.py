"""Nothing that a guesser does to its own objects, or to a proof, gets a false one past the core."""

from random import Random

import pytest

from tests.support import CORPUS
from tests.support.core_setup import make_judge, make_pair
from tests.support.near_misses import RIGHT
from validator import Source, parse
from validator.core.check import check
from validator.core.cutpoints import ORIGINAL, PIPELINED
from validator.core.obligations import Open, SameRegister, WellFormed
from validator.core.proofs import BlockProof, Node, Step
from validator.core.queries import RememberingSolver
from validator.core.solver import Clock, Solver
from validator.decide.decision import decide
from validator.frontends.problem import Problem
from validator.limits import QUICK
from validator.prove.attempts import Task
from validator.prove.draft import Draft
from validator.prove.strategies import cuts, nests

LOOP = (
    "out s; top:; u = load.i8 [x]; s = add.i8 s, u; store.i8 [y], s; {}; if x != e goto top;"
    " r = call f(s); s = add.i8 s, t"
)
STEP = "x = add.i16 x, 1"


def judged(pair, proof):
    return check(pair, proof, Solver(Clock(600))).open


def to_the_end(draft):
    goal = draft.root
    for side in (ORIGINAL, PIPELINED):
        goal = draft.follow(draft.run(goal, side), side, 0)
    return goal


def test_a_false_fact_of_the_guesser_proves_nothing():
    draft = Draft(make_pair("out r; r = 1", "r = 2"), make_judge())
    draft.root.known.facts[draft.terms.const(0, 1)] = None
    draft.refute(draft.root)
    assert judged(draft.pair, draft.proof())


def test_a_state_that_the_guesser_has_changed_proves_nothing():
    draft = Draft(make_pair("out r; r = 1", "r = 2"), make_judge())
    goal = to_the_end(draft)
    goal.paths[PIPELINED][-1].before.registers["r"] = draft.terms.const(1, 64)
    draft.finish(goal)
    assert judged(draft.pair, draft.proof()) == SameRegister("r")


def test_a_false_rewrite_of_the_guesser_proves_nothing():
    draft = Draft(make_pair("out r; r = add a, b", "r = mul a, b"), make_judge())
    operands = draft.initial["a"], draft.initial["b"]
    draft.terms.results["mul", 64, operands] = draft.terms.apply("add", 64, *operands)
    draft.finish(to_the_end(draft))
    assert judged(draft.pair, draft.proof()) == SameRegister("r")


def test_a_guesser_cannot_change_the_blocks_or_the_widths():
    pair = make_pair("noalias x; assume c > 0; if c goto end; store [x], 1; end:", "r = 2")
    straight = pair.straightened
    for cfg in (
        pair.original_cfg,
        pair.pipelined_cfg,
        pair.assumptions_cfg,
        straight.original_cfg,
        straight.pipelined_cfg,
    ):
        for holder in (pair.widths, cfg.widths, cfg.blocks, *[block.code for block in cfg.blocks]):
            assert not hasattr(holder, "__setitem__")
        with pytest.raises(AttributeError):
            cfg.blocks[0].successors = ()


def test_if_conversion_does_not_rest_on_what_a_guesser_holds_live():
    text = "out r; if c goto end; r = {}; end:"
    pair = make_pair(text.format(1), text.format(2))
    for shape in pair.shapes:
        shape.live.update(dict.fromkeys(shape.live, frozenset()))
    draft = Draft(pair.straightened, make_judge())
    with pytest.raises(Open, match="register r"):
        draft.finish(to_the_end(draft))


def test_a_calls_result_must_be_new():
    draft = Draft(make_pair("out r; r = call f(a)", "r = call f(a); r = a"), make_judge())
    proof, a = draft.proof(), dict(draft.proof().initial)["a"]
    steps = [Step("run", (0,)), Step("run", (1,)), Step("call", (), (a, len(proof.nodes)))]
    steps += [Step("run", (1,)), Step("follow", (1, 0)), Step("finish")]
    cheat = proof._replace(nodes=(*proof.nodes, Node("var", 0)), steps=tuple(steps))
    assert judged(draft.pair, cheat) == WellFormed("what is arbitrary is a variable of its own")


@pytest.mark.parametrize("way", [-1, -2, 2])
def test_a_branch_has_only_two_ways(way):
    draft = Draft(make_pair("out r; c = 0; r = 1; if c goto end; r = 2; end:", "r = 1"), make_judge())
    steps = [
        Step("run", (0,)),
        Step("follow", (0, way)),
        Step("run", (1,)),
        Step("follow", (1, 0)),
        Step("finish"),
    ]
    assert isinstance(judged(draft.pair, draft.proof()._replace(steps=tuple(steps))), WellFormed)


@pytest.mark.parametrize(
    "node",
    [
        Node("add", 8, (0, 0)),
        Node("add", 64, (0,)),
        Node("eq", 64, (0, 0)),
        Node("select", 64, (0, 0, 0)),
        Node("zext", 8, (0,)),
        Node("trunc", 128, (0,)),
        Node("concat", 64, (0, 0)),
        Node("load", 8, (0, 0)),
        Node("load", 8, (1, 0)),
        Node("store", 0, (1, 0, 0)),
        Node("const", 0),
        Node("const", 8, (0,)),
        Node("var", 8, (0,)),
        Node("var", -1),
        Node("@f", 8, (1,)),
        Node("unheard of", 8),
        Node("@read 2", 8, (0,)),  # a certificate's name for what memory holds
        Node("add", 64, (0, 99)),
        Node("add", 64, (0, 0, 0)),
        Node("fadd", 64, (0, 0, 0)),
        Node("eq", 1, (0, 2)),
        Node("fadd", 64, (0, 2)),
        Node("fadd", 12, (3, 3)),
        Node("x0:f", 8),
        Node("load", 12, (1, 2)),
        Node("load", 0, (1, 2)),
        Node("store", 64, (1, 2, 0)),
        Node("store", 0, (1, 2, 0, 0)),
        Node("store", 0, (1, 2, 3)),
        Node("store", 0, (1, 2, 1)),
    ],
)
def test_every_term_must_be_well_typed(node):
    draft = Draft(make_pair("out a; a = a", "a = a"), make_judge())
    draft.finish(to_the_end(draft))
    proof = draft.proof()
    assert [each.width for each in proof.nodes] == [64, 0]
    right = Node("var", 16), Node("var", 12), Node("store", 0, (1, 2, 0)), Node("@0:f", 8, (3,))
    proof = proof._replace(nodes=(*proof.nodes, *right))
    assert judged(draft.pair, proof) is None
    assert isinstance(judged(draft.pair, proof._replace(nodes=(*proof.nodes, node))), WellFormed)


def test_a_block_proof_needs_programs_that_are_otherwise_the_same():
    assert isinstance(judged(make_pair("out r; r = 1", "r = 2"), BlockProof(QUICK)), WellFormed)


def test_a_block_proof_is_rewritten_unless_its_obligations_are_asked_for():
    pair, solver, asked = make_pair(*RIGHT["copying"]), Solver(Clock(600)), []
    assert check(pair, BlockProof(QUICK), solver).open is None
    assert solver.queries == 0
    assert check(pair, BlockProof(QUICK), solver, lambda *obligation: asked.append(obligation)).open
    assert asked


def damaged(data, random):
    """With one number changed, or one item dropped or repeated."""
    if isinstance(data, int):
        return data + random.choice((-2, -1, 1, 2))
    if not isinstance(data, tuple) or not data:
        return data
    at, items = random.randrange(len(data)), list(data)
    if hasattr(data, "_fields"):
        return data._make([*items[:at], damaged(items[at], random), *items[at + 1 :]])
    middle = random.choice([[], [items[at]] * 2, *[[damaged(items[at], random)]] * 4])
    return (*items[:at], *middle, *items[at + 1 :])


@pytest.mark.parametrize(
    "wrong", [f"{STEP}; s = add.i8 s, 1", "x = add.i16 x, 2", f"{STEP}; d = load.i8 [x]"]
)
def test_no_damaged_proof_passes_for_a_wrong_program(wrong):
    right, random = make_pair(LOOP.format(STEP), LOOP.format(STEP + "; d = d")), Random(0)
    proof = cuts.attempt(Task(right, Solver(Clock(600)), QUICK)).result
    assert judged(right, proof) is None
    pair = make_pair(LOOP.format(STEP), LOOP.format(wrong))
    assert all(judged(pair, damaged(damaged(proof, random), random)) for _ in range(300))


@pytest.mark.parametrize(
    ("name", "twin"),
    [
        ("kernel_only_pred", "wrong_stage"),
        ("branchy_body_piped", "wrong_iteration"),
        ("clamped_prefetch", "clamped_to_n"),
        ("call_in_body", "early_argument"),
    ],
)
def test_no_damaged_proof_of_a_guarded_loop_passes_for_its_twin(name, twin):
    right, wrong = (
        Problem(
            *[parse(Source.read(CORPUS / "rtl/shapes" / f"{stem}.{role}.rtl")) for role in ("orig", "piped")]
        )
        for stem in (name, f"{name}_{twin}")
    )
    solver, random = RememberingSolver(Clock(600)), Random(0)
    proof = decide(right, solver).proof
    assert proof.steps
    for each in (proof, *[proof._replace(cuts=damaged(proof.cuts, random)) for _ in range(20)]):
        assert check(wrong.pair, each._replace(steps=damaged(each.steps, random)), solver).open
        assert check(wrong.pair, each, solver).open


def test_a_nests_obligations_are_handed_on_to_whoever_settles_them():
    fill = "reg i, n: i16; out; i = 0; loop i < n {store.i8 [p + i], 0; i = add.i16 i, 1}"
    pair, solver = make_pair(fill, fill), Solver(Clock(600))
    proof = nests.attempt(Task(pair, solver, QUICK)).result
    assert check(pair, proof, solver, lambda *_: True).open is None
    assert check(pair, proof, solver, lambda *_: False).open is not None
