"""The rule for stages takes what people write by hand, and refuses each thing that can be wrong with it."""

from functools import reduce
from itertools import product

import pytest

from tests.support.threads.hunt import hunt
from validator import parse, validate
from validator.core.check import check
from validator.core.proofs import BlockProof, StagedProof
from validator.core.solver import Clock, Solver
from validator.core.stages.guards import ALWAYS, NEVER, Guards
from validator.core.terms import Terms
from validator.ir.link import link
from validator.ir.program import Span, Store, walk
from validator.limits import QUICK


def text(lines):
    return "\n".join(line.strip() for line in lines.replace(";", "\n").split("\n")) + "\n"


def loop(body, head="reg sum: i64; noalias y; out sum"):
    return text(f"{head}; loop i < n {{; {body}; i = add i, 1; }}")


def stages(second, first="send", queue="i", kind="stage keeps sum", rest="", after=""):
    counter = f"if i >= n goto done; {first}; i = add i, 1"
    return text(
        f"stages {{; stage {{; {counter}; }}; queue {queue}; "
        f"{kind} {{; {second}; }}; {rest} }}; done:; {after}"
    )


def judged(original, staged, with_arms=False):
    """The kind of obligation that stays open, if any."""
    failure = check(
        link(parse(original), parse(staged)), StagedProof(QUICK, with_arms), Solver(Clock(60))
    ).open
    return failure and type(failure).__name__


LOAD, STORE, SUM = "v = load [x + i*8]", "store [y + i*8], v", "sum = add sum, v"
INNER = "j = 0; loop j < m {; v = mul v, v; j = add j, 1; }"
TWO_WAYS = "j = 0; loop j < m {; if v & 1 goto odd; v = lshr v, 1; j = add j, 1; }; v = 7; odd:"
BRANCH = "if v & 1 goto skip; store [y + i*8], v; skip:"
ROW = "r = mul.i32 a, b; k = add.i32 j, r; w = sext.i64 k; store [y + w*8], i; j = add.i32 j, 1"
DIAGONAL = "a = sext.i64 j; b = zext.i64 j; k = sub a, b; store [y + k*8], i; j = add.i32 j, 1"
PARALLEL, LAST = "parallel stage", "parallel stage keeps sum"
RIGHT = {
    "plain": (loop(f"{LOAD}; {SUM}"), stages(f"{LOAD}; {SUM}")),
    "parallel": (loop(f"{LOAD}; {STORE}"), stages(f"{LOAD}; {STORE}", kind=PARALLEL)),
    "own counter": (loop(f"{LOAD}; {SUM}"), stages(f"{LOAD}; {SUM}; i = add i, 1", queue="")),
    "other names": (
        loop(f"{LOAD}; {SUM}"),
        stages("w = load [at]; sum = add w, sum", "k = shl i, 3; at = add x, k; send", "at"),
    ),
    "load made twice": (loop(f"{LOAD}; {STORE}; {SUM}"), stages(f"{LOAD}; {SUM}", f"{LOAD}; {STORE}; send")),
    "load on fewer paths": (
        loop(f"{LOAD}; if a goto skip; {SUM}; skip:"),
        stages(f"if a goto skip; {LOAD}; {SUM}; skip:"),
    ),
    "loads of one place": (loop(f"v = load [x]; {STORE}"), stages(f"v = load [x]; {STORE}", kind=PARALLEL)),
    "narrow index and a row": (
        loop(ROW),
        stages(ROW.partition("; j = add")[0], "send; j = add.i32 j, 1", "i, j", PARALLEL),
    ),
    "second send counts": (loop(f"{LOAD}; {SUM}"), stages(SUM, f"send; {LOAD}; send", "v")),
    "message only if needed": (
        loop(f"{LOAD}; {BRANCH}"),
        stages(STORE, f"{LOAD}; if v & 1 goto skip; send; skip:", "i, v", PARALLEL),
    ),
    "flag": (
        loop(f"{LOAD}; {BRANCH}"),
        stages(
            f"if f == 0 goto end; {STORE}; end:",
            f"{LOAD}; f = 0; if v & 1 goto skip; f = 1; skip:; send",
            "i, v, f",
        ),
    ),
    "guard for a branch": (
        loop(f"{LOAD}; {BRANCH}"),
        stages(f"{LOAD}; odd = and v, 1; g = eq odd, 0; {STORE} if g"),
    ),
    "nested tests for one": (
        loop(f"{LOAD}; if v < 0 || v > 9 goto skip; {STORE}; skip:"),
        stages(f"{LOAD}; if v > 9 goto skip; if v < 0 goto skip; {STORE}; skip:"),
    ),
    "inner loop": (
        loop(f"{LOAD}; {INNER}; {STORE}"),
        stages(f"{LOAD}; {INNER.replace('j', 'k')}; {STORE}", kind=PARALLEL),
    ),
    "inner loop with two exits": (
        loop(f"{LOAD}; {TWO_WAYS}; {STORE}"),
        stages(f"{LOAD}; {TWO_WAYS}; {STORE}"),
    ),
    "last write": (
        loop(f"{LOAD}; if v goto skip; sum = i; skip:"),
        stages(f"{LOAD}; if v goto skip; sum = i; skip:", kind=LAST),
    ),
    "store runs ahead of a load": (
        loop("store [y + i*8 + 8], i; v = load [y + i*8]; " + SUM),
        stages("v = load [y + i*8]; " + SUM, "store [y + i*8 + 8], i; send"),
    ),
    "arms change places": (
        loop("if a goto other; store [y], i; goto end; other:; store [y], a; end:"),
        stages("if !a goto other; store [y], a; goto end; other:; store [y], i; end:"),
    ),
    "division": (loop("v = udiv i, a; " + SUM), stages("v = udiv i, a; w = udiv i, 3; " + SUM)),
    "calls": (
        loop("v = call get(); call put(v); " + SUM),
        stages(SUM, "v = call get(); call put(v); send", "v"),
    ),
}
WRONG = {
    "other code before": (loop(SUM), "v = 1\n" + stages(SUM), "SameSurroundings"),
    "other code after": (loop(SUM), stages(SUM, after="sum = 0"), "SameSurroundings"),
    "other operand after": (loop(SUM) + "sum = v\n", stages(SUM, after="sum = n"), "SameSurroundings"),
    "no loop there": (text("out sum; sum = 0"), stages(SUM), "SameSurroundings"),
    "leaves late": (loop(SUM), stages(SUM).replace(">=", ">"), "SameExit"),
    "leaves early": (loop(SUM), stages(SUM, "if a goto done; send"), "SameExit"),
    "never leaves": (
        loop(SUM),
        stages(SUM).replace("goto done", "goto spin\ngoto on\nspin:\ngoto spin\non:"),
        "OriginalWork",
    ),
    "counter goes back": (
        loop(SUM),
        stages(f"{SUM}; i = add i, 1").replace("i = add i, 1\n", "", 1),
        "UpToDate",
    ),
    "value not sent": (loop(f"{LOAD}; {SUM}"), stages(SUM, f"{LOAD}; send"), "UpToDate"),
    "own counter is wrong": (
        loop(f"{LOAD}; {SUM}"),
        stages(f"{LOAD}; {SUM}; i = add i, 2", queue=""),
        "UpToDate",
    ),
    "own counter misses a trip": (
        loop(f"if a goto skip; {LOAD}; {SUM}; skip:"),
        stages(f"{LOAD}; {SUM}; i = add i, 1", "if a goto skip; send; skip:", ""),
        "UpToDate",
    ),
    "carried through another": (
        loop("sum = add sum, a; a = add a, b; b = add b, 1"),
        stages("sum = add sum, a; a = add a, b; b = add b, 2"),
        "UpToDate",
    ),
    "result not kept": (loop(SUM), stages(SUM, kind="stage"), "UpToDate"),
    "result of the last trip": (
        text("out sum; top:; sum = i; if i >= n goto done; i = add i, 1; goto top; done:"),
        stages("sum = i"),
        "SameRegister",
    ),
    "result that only the stages write": (
        loop("v = i"),
        stages("v = i", "send").replace("if i >= n", "sum = 1\nif i >= n").replace(" keeps sum", ""),
        "SameRegister",
    ),
    "parallel sum": (loop(SUM), stages(SUM, kind=LAST), "NoState"),
    "parallel stage keeps by a copy": (loop("sum = sum"), stages("sum = sum", kind=LAST), "NoState"),
    "parallel stage reads what it received before": (
        loop("if a goto skip; v = i; skip:; " + STORE),
        stages(f"if a goto skip; v = i; skip:; {STORE}", kind=PARALLEL),
        "NoState",
    ),
    "inner loop may not write": (
        loop("j = 0; loop j < m {; v = i; j = add j, 1; }; " + STORE),
        stages("j = 0; loop j < m {; v = i; j = add j, 1; }; " + STORE, kind=PARALLEL),
        "NoState",
    ),
    "store left out": (loop(f"{STORE}; {SUM}"), stages(SUM), "EveryStore"),
    "store made twice": (loop(STORE), stages(f"{STORE}; {STORE}"), "OriginalWork"),
    "store of another value": (loop(STORE), stages("store [y + i*8], a"), "OriginalWork"),
    "store of another size": (loop("store [y], 0"), stages("store.i32 [y], 0"), "OriginalWork"),
    "store on fewer paths": (loop(STORE), stages(f"if a goto skip; {STORE}; skip:"), "OriginalWork"),
    "load on more paths": (loop(f"if a goto skip; {LOAD}; skip:"), stages(LOAD), "OriginalWork"),
    "load without its guard": (loop(f"{LOAD} if a"), stages(LOAD), "OriginalWork"),
    "another division": (loop("v = udiv i, a"), stages("v = udiv i, b"), "OriginalWork"),
    "another inner loop": (
        loop(f"{INNER}; {STORE}"),
        stages(f"{INNER.replace('mul', 'add')}; {STORE}"),
        "OriginalWork",
    ),
    "inner loop on other inputs": (
        loop(f"{INNER}; {STORE}"),
        stages(f"{INNER.replace('= 0', '= 1')}; {STORE}"),
        "OriginalWork",
    ),
    "inner loop's exits change places": (
        loop(f"{LOAD}; {TWO_WAYS}; {STORE}"),
        stages(f"{LOAD}; {TWO_WAYS.replace('v = 7; odd:', 'goto on; odd:; v = 7; on:')}; {STORE}"),
        "OriginalWork",
    ),
    "inner loop with two entries": (
        loop(SUM),
        stages(f"if a goto two; one:; v = 1; two:; if b goto one; {SUM}"),
        "WellFormed",
    ),
    "load before a store": (
        loop(f"store [x], a; {LOAD}; {SUM}"),
        stages(f"{LOAD}; store [x], a; {SUM}"),
        "KeptOrder",
    ),
    "load after a store": (
        loop(f"{LOAD}; store [x], a; {SUM}"),
        stages(f"store [x], a; {LOAD}; {SUM}"),
        "KeptOrder",
    ),
    "first load for the second": (
        loop(f"w = load [x]; store [z], a; v = load [x]; {SUM}"),
        stages(f"v = load [x]; store [z], a; {SUM}"),
        "UpToDate",
    ),
    "stores change places": (
        loop("store [x], a; store [x + 7], b"),
        stages("store [x + 7], b; store [x], a"),
        "KeptOrder",
    ),
    "calls change places": (loop("call f(); call g()"), stages("call g(); call f()"), "KeptOrder"),
    "arrays may overlap": (loop(f"{LOAD}; {STORE}", "out"), stages(STORE, f"{LOAD}; send", "i, v"), "NoRace"),
    "store feeds a later load": (
        loop("v = load [y + i*8]; store [y + i*8 + 8], v"),
        stages("store [y + i*8 + 8], v", "v = load [y + i*8]; send", "i, v"),
        "NoRace",
    ),
    "copies store to one place": (loop("store [y], i"), stages("store [y], i", kind=PARALLEL), "NoRace"),
    "copies' stores overlap": (
        loop("store [y + i*4], i"),
        stages("store [y + i*4], i", kind=PARALLEL),
        "NoRace",
    ),
    "place comes from data": (
        loop(f"{LOAD}; store [y + v*8], i"),
        stages(f"{LOAD}; store [y + v*8], i", kind=PARALLEL),
        "NoRace",
    ),
    "place is no sum": (
        loop("k = lshr i, 1; store [y + k*8], i"),
        stages("k = lshr i, 1; store [y + k*8], i", kind=PARALLEL),
        "NoRace",
    ),
    "place moves on some trips": (
        loop("store [y + k*8], i; if a goto skip; k = add k, 1; skip:"),
        stages("store [y + k*8], i", "send; if a goto skip; k = add k, 1; skip:", "i, k", PARALLEL),
        "NoRace",
    ),
    "another register moves": (
        loop("store [y + k*8], i; z = add k, 1"),
        stages("store [y + k*8], i", kind=PARALLEL),
        "NoRace",
    ),
    "two narrow indexes cancel": (
        loop(DIAGONAL),
        stages(DIAGONAL.partition("; j = add")[0], "send; j = add.i32 j, 1", "i, j", PARALLEL),
        "NoRace",
    ),
    "call in a parallel stage": (loop("call f()"), stages("call f()", kind=PARALLEL), "NoRace"),
    "inner loop stores": (
        loop("j = 0; loop j < m {; store [y + j*8], i; j = add j, 1; }"),
        stages("j = 0; loop j < m {; store [y + j*8], i; j = add j, 1; }", kind=PARALLEL),
        "NoRace",
    ),
    "race across a stage between": (
        loop("v = load [y]; store [y], i"),
        stages("send", "v = load [y]; send", kind="stage", rest="queue i; stage {; store [y], i; };"),
        "NoRace",
    ),
}


@pytest.mark.parametrize("name", RIGHT)
def test_right_stages_are_proved(name):
    assert judged(*RIGHT[name]) is None


@pytest.mark.parametrize("name", WRONG)
def test_wrong_stages_are_refused_for_their_fault(name):
    original, staged, obligation = WRONG[name]
    assert judged(original, staged) == obligation


def test_an_exit_may_take_its_last_instructions_into_the_stage():
    body = f"{LOAD}; if v goto on; sum = i; goto done; on:"
    pair = loop(f"{body}; {STORE}") + "done:\n", stages(STORE, f"{body}; send", "i, v", PARALLEL)
    assert judged(*pair) and judged(*pair, with_arms=True) is None
    assert validate(*pair)


def test_the_code_around_may_have_loops_and_the_block_may_stand_in_one():
    around = "out sum; loop k < m {{; i = 0; {}; k = add k, 1; }}"
    assert (
        judged(text(around.format(loop(SUM, ""))), text(around.format(stages(SUM)).removeprefix("out sum;")))
        is None
    )


def test_no_other_rule_judges_a_program_with_stages():
    pair = link(*map(parse, RIGHT["plain"]))
    assert (
        str(check(pair, BlockProof(QUICK), Solver(Clock(60))).open) == "the pipelined program is one thread"
    )


@pytest.mark.parametrize("at", [0, 1])
def test_an_access_of_any_length_is_refused(at):
    """Before the block, and in it."""
    programs = [parse(text) for text in (loop(STORE, f"out; {STORE}"), f"{STORE}\n" + stages(STORE))]
    for program in programs:
        store = [each for each in walk(program.body) if isinstance(each, Store)][at]
        store.address = store.address._replace(span=Span("n", "n"))
    failure = check(link(*programs), StagedProof(QUICK, False), Solver(Clock(60))).open
    assert str(failure) == "an access has a fixed size"


def test_a_valid_lists_the_alias_facts_that_it_used():
    assert validate(*RIGHT["parallel"]).assumed == ("noalias y", "out sum")


def test_too_many_conditions_give_unknown():
    tests = "; ".join(f"if a == {n} goto skip" for n in range(250))
    assert judged(loop(f"{tests}; {SUM}; skip:"), stages(f"{tests}; {SUM}; skip:")) == "WithinLimit"


def test_guards_are_equal_just_if_their_truth_tables_are():
    terms, guards = Terms(None), Guards()
    bits = [terms.variable("", 1) for _ in range(3)]
    tables = dict(zip(bits, (0xAA, 0xCC, 0xF0), strict=True)) | {
        terms.const(0, 1): 0,
        terms.const(1, 1): 0xFF,
    }
    for _ in range(2):
        for (a, x), (b, y) in product(
            list({table: term for term, table in tables.items()}.items()), repeat=2
        ):
            for op, table in (("and", a & b), ("or", a | b), ("xor", a ^ b)):
                tables[terms.node(op, 1, x, y)] = table
    guard_of = {table: guards.of(term) for term, table in tables.items()}
    assert all(guards.of(term) == guard_of[table] for term, table in tables.items())
    assert len(set(guard_of.values())) == len(guard_of) > 100
    assert (guard_of[0], guard_of[0xFF]) == (NEVER, ALWAYS)
    for a, b in product(list(guard_of)[:20], repeat=2):
        made = guards.both(guard_of[a], guard_of[b]), guards.without(guard_of[a], guard_of[b])
        assert made == (guard_of.get(a & b, made[0]), guard_of.get(a & ~b, made[1]))
        assert reduce(lambda x, y: guards.any_of([x, y]), made) == guard_of[a]


def test_random_loops_are_cut_and_proved_and_no_run_contradicts_a_valid():
    counts, faults = hunt(range(12), mutants=3, timeout=0.2)
    assert faults == []
    assert counts["cut valid"] >= 10 and counts["mutant valid"] >= 3
