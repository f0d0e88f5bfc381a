"""What a strategy is given, and what it hands back."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

from validator.core.obligations import AboutTrips, Obligation, Open
from validator.core.proofs import Proof
from validator.core.solver import Solver
from validator.core.terms import Term, Terms
from validator.ir.analysis.shape import NaturalLoop
from validator.ir.link import Pair
from validator.limits import Budget, Limit

if TYPE_CHECKING:
    from validator.core.cutpoints import Goal
    from validator.prove.draft import Draft

Phase = Literal["entry", "step", "exit"]
"""The prolog sets up the invariant, the kernel keeps it, and each way out agrees."""


class InStep(Obligation):
    """No place was found at which the two programs could be compared."""


class SameTrips(AboutTrips):
    pass


class Stuck(Exception):
    """The proof could not go on from a goal."""

    def __init__(
        self, goal: Goal, phase: Phase, failure: Open | Obligation, limit: Limit | None = None
    ) -> None:
        super().__init__(str(failure))
        self.goal, self.phase, self.limit = goal, phase, limit
        self.failure = failure if isinstance(failure, Open) else Open(failure, goal.known)


class LoopPair(NamedTuple):
    """A loop of the original and the pipelined loop that goes with it, with what is known of the two."""

    loop: NaturalLoop
    kernel: NaturalLoop
    counted: bool = False
    """Whether the kernel's first tests are of constants."""
    settles: bool = False
    """Whether some register takes its simple form only after the first trip."""
    mu: int | None = None
    """With `delta`, only once the kernel is proved to overlap iterations."""
    delta: int | None = None
    prolog: tuple[int, ...] = ()


Correspondence = tuple[LoopPair, ...]


class Task(NamedTuple):
    pair: Pair
    solver: Solver
    budget: Budget
    correspondence: Correspondence = ()
    """The loops that earlier attempts paired."""
    is_refuted: Callable[[bool], bool] = lambda dragging: False
    """To be asked when the proof gets costly, with True if it drags on."""
    reordered: bool = False
    """Whether all that an earlier attempt lacked is, as far as can be told, that some accesses lie apart."""
    differs_plainly: Callable[[], bool] = lambda: False
    """Runs every loop on plain inputs, which costs about as much as a whole attempt."""


class Failure(NamedTuple):
    stuck: Stuck
    draft: Draft
    counts: tuple[Term, ...]
    """The variables that count a kernel's passes."""

    def lines(self, side: int) -> set[int]:
        """Of one program's instructions on the path where the proof is stuck."""
        blocks = self.draft.cfgs[side].blocks
        return {each.line for visit in self.stuck.goal.paths[side] for each in blocks[visit.block].code}


class Disorder(NamedTuple):
    """Why the programs were not shown to do the same work in another order."""

    failure: Open
    terms: Terms
    initial: Mapping[str, Term]


class Attempt(NamedTuple):
    result: Proof | Failure | Disorder
    correspondence: Correspondence = ()
    followed: Pair | None = None
    """The form of the pair whose loops and blocks those are."""
