"""What came of a problem, as frozen data. Every report is made from this alone."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from validator.core.check import CheckedBlock
from validator.core.obligations import Obligation
from validator.core.proofs import CutProof, Proof
from validator.decide.result import Verdict
from validator.frontends.problem import Problem, Refutation
from validator.frontends.rtl.printer import show_condition
from validator.ir.link import Pair
from validator.prove.attempts import Correspondence

if TYPE_CHECKING:
    from validator.prove.gaps import Gap
    from validator.refute.counterexample import Witness


class Obstacle(NamedTuple):
    """A cause of `unknown` that is no open obligation."""

    cause: str
    advice: str = ""


class Outcome(NamedTuple):
    problem: Problem
    proof: Proof | None = None
    """One that the core has accepted."""
    alias_facts: frozenset[str] = frozenset()
    witness: Witness | None = None
    blocks: tuple[CheckedBlock, ...] = ()
    """The conditions of each `pipeline` block, if the programs differ only in those."""
    correspondence: Correspondence = ()
    followed: Pair | None = None
    """The pair that `correspondence` and `gap` speak of: the problem's, or that one if-converted."""
    gap: Gap | None = None
    disorder: Obligation | None = None
    """What kept the rule for nests from holding."""
    obstacle: Obstacle | None = None
    doubt: str = ""
    """Something suspicious that was seen, but falls short of a counterexample."""
    solver_gave_up: bool = False
    parts: tuple[Outcome, ...] = ()
    """If a function was proved part by part, the outcomes of all parts. This one is the first's."""
    partial: bool = False
    """Whether the problem is a part of a function."""
    exact: Problem | None = None
    """What `proof` is of, if it needed the exact meaning of some opaque operations."""
    refutation: Refutation | None = None
    """In place of a witness, where the front end runs the programs."""
    unsplit: Obligation | None = None
    """What kept the rule for stages from holding."""

    @property
    def verdict(self) -> Verdict:
        if self.witness or self.refutation:
            return "invalid"
        return "valid" if self.proof and not self.obstacle else "unknown"

    @property
    def by_cuts(self) -> bool:
        return isinstance(self.proof, CutProof)

    @property
    def assumed(self) -> tuple[str, ...]:
        """What a proof rests on, as declarations."""
        original = self.problem.original
        declared = original.declarations
        lines = [f"assume {show_condition(each.condition)}" for each in declared.assumptions]
        lines += [*sorted(self.alias_facts), *self.problem.assumed]
        if declared.out is not None and not self.partial:
            is_assembly = original.source.name.lower().endswith(".s")
            # Where assembly returns to is always compared, under a name that users cannot declare.
            out = [name for name in declared.out if not (is_assembly and name == "return_address")]
            lines.append(f"out {', '.join(out)}".rstrip())
        return tuple(lines)
