"""The soundness of core/cutpoints.py's `check`, for any two programs and any cuts.

A step runs one block. A state holds the program's place and the calls made so far. The goals under a cut
split its states by their paths, so the cut and a pair of states fix the path that the pair takes.
"""

import z3
from z3 import And, Implies, Not, Or

from tests.support.induction_prover import Code, State, Theory, assert_follows

Int, Bool = z3.IntSort(), z3.BoolSort()
original, pipelined = Code("original"), Code("pipelined")
at_exit = z3.Function("at exit", State, Bool)
result = z3.Function("result", State, z3.DeclareSort("Result"))  # observed registers, memory and calls
covers = z3.Function("covers", Int, State, State, Bool)
rank = z3.Function("rank", Int, Int)  # a cut's place in the topological order of those that stand still
ROOT = z3.IntVal(0)
first_original, first_pipelined = z3.Consts("first_original first_pipelined", State)


def _of_path(name, sort):
    return z3.Function(name, Int, State, State, sort)


finishes, folds = _of_path("finishes", Bool), _of_path("folds", Bool)
next_cut, anchor, blocks = (_of_path(name, Int) for name in ("next cut", "anchor", "pipelined blocks"))
length = z3.Function("length of the original's run", State, Int)


def ends(code, k, s):
    return And(k >= 0, code.safe(k, s), at_exit(code.run(k, s)))


def arrival(c, s, t):
    return original.run(anchor(c, s, t), s), pipelined.run(blocks(c, s, t), t)


def on_path(rule, claim):
    """The core may assume that the original ends without a fault."""

    def premise(c, s, t):
        taken = And(covers(c, s, t), ends(original, length(s), s), True if rule is None else rule(c, s, t))
        return Implies(taken, claim(c, s, t, *arrival(c, s, t)))

    return premise


PREMISES = {
    "the root covers the start": lambda: covers(ROOT, first_original, first_pipelined),
    "every goal is closed": on_path(None, lambda c, s, t, a, b: Or(finishes(c, s, t), folds(c, s, t))),
    "risks are safe": on_path(None, lambda c, s, t, a, b: pipelined.safe(blocks(c, s, t), t)),
    "the anchor is a visit": on_path(None, lambda c, s, t, a, b: anchor(c, s, t) >= 0),
    "no path passes the exit": on_path(None, lambda c, s, t, a, b: anchor(c, s, t) <= length(s)),
    "finish: the original has ended": on_path(finishes, lambda c, s, t, a, b: at_exit(a)),
    "finish: the pipelined program has ended": on_path(finishes, lambda c, s, t, a, b: at_exit(b)),
    "finish: the results agree": on_path(finishes, lambda c, s, t, a, b: result(a) == result(b)),
    "fold: the states have the cut's form": on_path(
        folds, lambda c, s, t, a, b: covers(next_cut(c, s, t), a, b)
    ),
    "fold: no cycle stands still": on_path(
        folds, lambda c, s, t, a, b: Implies(anchor(c, s, t) == 0, rank(next_cut(c, s, t)) < rank(c))
    ),
}


def setting(c, s, t):
    """Nothing runs after the exit, and `length` is the length of a run that ends."""
    return And(rank(c) >= 0, blocks(c, s, t) >= 0, Implies(at_exit(s), Not(original.ok(s))))


def length_is_of_the_run(k, s):
    return Implies(ends(original, k, s), ends(original, length(s), s))


def goal(c, s, t, k):
    """If the original ends, the pipelined program ends too, after `k` blocks, with the same result."""
    same = result(pipelined.run(k, t)) == result(original.run(length(s), s))
    return Implies(And(covers(c, s, t), ends(original, length(s), s)), And(ends(pipelined, k, t), same))


def test_a_whole_proof_suffices_for_every_run_and_each_check_is_needed():
    semantics = Theory(setting, length_is_of_the_run)
    semantics.add_code(original)
    semantics.add_code(pipelined)

    def a_run_ends_once(k, j, s):
        return Implies(And(ends(original, k, s), j >= 0, original.safe(j, s)), j <= k)

    semantics.prove(a_run_ends_once, lambda k, j, s: ([k, k + 1, j - k - 1], [s, original.run(k, s)]))
    theory = Theory(*semantics.facts, premises=PREMISES)

    # Well-founded induction on (what is left of the original's run, the cut's rank). `needed` names the
    # number of blocks that the hypothesis promises.
    c, (s, t), needed = z3.Int("c"), z3.Consts("s t", State), _of_path("needed", Int)
    (a, b), then = arrival(c, s, t), next_cut(c, s, t)
    smaller = Or(
        And(length(a) >= 0, length(a) < length(s)), And(length(a) == length(s), rank(then) < rank(c))
    )
    hypothesis = Implies(smaller, goal(then, a, b, needed(then, a, b)))
    moved, ran, rest = anchor(c, s, t), blocks(c, s, t), needed(then, a, b)
    counts = [c, moved, ran, rest, length(s), length(a), length(s) - moved]
    theory.case("step", Or(goal(c, s, t, ran), goal(c, s, t, ran + rest)), counts, [s, t, a], [hypothesis])

    s, t, k = first_original, first_pipelined, z3.Int("k")
    theory.facts.append(lambda c, s, t: goal(c, s, t, needed(c, s, t)))
    total = needed(ROOT, s, t)
    same = And(ends(pipelined, total, t), result(pipelined.run(total, t)) == result(original.run(k, s)))
    theory.case("root", Implies(ends(original, k, s), same), [ROOT, k, length(s)], [s, t])
    assert theory.needed == set(PREMISES)


def test_a_register_that_a_cut_leaves_out_has_kept_its_value():
    """One step of a run, for core/frame.py. By induction it holds from the start, and up to the end."""
    phase, following, first, last, before, after, kept = z3.Ints(
        "phase following first last before after kept"
    )
    named = z3.Bool("the block names the register")
    premises = {
        "no run goes back a phase": phase <= following,
        "only its phases name it": Implies(named, And(first <= phase, phase <= last)),
        "only a block that names it changes it": Or(named, after == before),
    }
    asleep = Implies(And(Implies(phase < first, before == kept), following < first), after == kept)
    settled = Implies(phase > last, And(following > last, after == before))
    assert_follows(And(asleep, settled), premises)
