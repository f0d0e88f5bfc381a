"""Refuses assumptions that no state meets, under which anything would be valid."""

from __future__ import annotations

from collections.abc import Sequence

from validator.core import bitvectors
from validator.core.cutpoints import assumed
from validator.core.evaluate import State
from validator.core.integers import IntegerScript
from validator.core.memory import Memory
from validator.core.rewrite import RULES
from validator.core.solver import Solver
from validator.core.terms import MEMORY, Term, Terms
from validator.ir.interpreter import Input, assumptions_hold
from validator.ir.link import Pair

_LIKELY = (960, 0, 64, 7, 1)  # trying these first saves starting z3


def check_assumptions(pair: Pair, solver: Solver) -> bool:
    """Whether a state is known that meets them. Raises `InputError` if there is none."""
    assumptions, names = pair.original.declarations.assumptions, pair.assumed_registers
    if any(
        assumptions_hold(pair, Input({name: value % (1 << pair.widths[name]) for name in names}))
        for value in _LIKELY
    ):
        return True
    terms = Terms(RULES)
    bits = assumed(pair, terms, State({}, Memory(terms, terms.variable("memory", MEMORY), set())))
    met = satisfiable(terms, solver, bits, pair.original.pointer_width)
    if met is False:
        cause = "no state meets the assumptions" if len(assumptions) > 1 else "no state meets this assumption"
        last = max(reversed(assumptions), key=lambda each: bool(each.source.text))  # not a front end's own
        raise last.source.error(cause, last.line)
    return bool(met)


def satisfiable(
    terms: Terms, solver: Solver, bits: Sequence[Term], pointer_width: int, effort: int = 0
) -> bool | None:
    """Whether the bits can all be 1, or None if z3 cannot tell."""
    script = IntegerScript(terms, bits)
    text = script.text if script.exact else bitvectors.script(bits, pointer_width, exact=True)
    status = solver.check(text, script.exact, effort).status
    return None if status == "unknown" else status == "sat"
