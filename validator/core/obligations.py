"""The things that a proof must show, as types."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from validator.core.memory import Footprint
from validator.core.terms import Term
from validator.ir.program import Statement


@dataclass(frozen=True)
class Obligation:
    """A subclass says which kind. `instruction` is the pipelined program's."""

    name: str = ""
    instruction: Statement | None = None
    claim: ClassVar[str] = "{}"
    """In words, with a place for `name`."""

    def __str__(self) -> str:
        return self.claim.format(self.name)


class SameRegister(Obligation):
    claim = "register {} is the same"


class SameMemory(Obligation):
    claim = "memory is the same"


class SameCall(Obligation):
    claim = "both programs make the same call"


class SafeLoad(Obligation):
    claim = "the original touches all that a load reads"


class SafeStore(Obligation):
    claim = "the original writes all that a store writes"


class NoFault(Obligation):
    claim = "{} cannot fault"


class KeptLabels(Obligation):
    claim = "the accesses that are carried on keep their alias labels"


class Unreachable(Obligation):
    claim = "the path cannot be taken"


class WellFormed(Obligation):
    """A side condition of a rule. A proof that fails one is the guesser's fault, and not the program's."""


class AboutTrips(Obligation):
    """What stands in for conditions 4 to 7: the loops' tests and counters agree."""


class BranchGoes(AboutTrips):
    pass


class Rewritten(AboutTrips):
    claim = "a guard or a counter has the value that the path gives it"


class CounterInvariant(AboutTrips):
    claim = "an invariant of the loop's counters"


class InAnotherOrder(Obligation):
    """What only the rule for nests asks."""


class Counted(InAnotherOrder):
    pass


class SameValue(InAnotherOrder):
    claim = "a value is the one that the original computes"


class EveryStore(InAnotherOrder):
    claim = "each store of the original's line {} is made"


class KeptOrder(InAnotherOrder):
    claim = "the original's lines {} keep their order"


class SameSurroundings(Obligation):
    claim = "the code around the stages is the original's, and they stand in the place of a loop"


class OriginalWork(Obligation):
    claim = "the original's trip has the same access, call, division or inner loop, under the same conditions"


class SameExit(Obligation):
    claim = "the first stage jumps out just when the original leaves its loop"


class UpToDate(Obligation):
    claim = "the stage's own `{}` is the original's as each trip begins"


class NoState(Obligation):
    claim = "a parallel stage does not need the `{}` of an earlier trip"


class NoRace(Obligation):
    claim = "line {} of a later trip does not touch the same bytes"


class WithinLimit(Obligation):
    claim = "the loop is within {}"


class Known(NamedTuple):
    """What holds on a path."""

    facts: dict[Term, None]
    """Bits that are 1, in the order learnt."""
    footprint: Footprint


class Open(Exception):
    """An obligation that was not proved. That alone does not show it false."""

    def __init__(
        self,
        obligation: Obligation,
        known: Known | None = None,
        claim: Term | None = None,
        compared: tuple[Term, Term] | None = None,
    ) -> None:
        """`compared` has the original's value and the pipelined one, if they were to be equal."""
        super().__init__(str(obligation))
        self.obligation, self.claim, self.compared = obligation, claim, compared
        self.known = known or Known({}, Footprint())


def demand(condition: object, words: str) -> None:
    if not condition:
        raise Open(WellFormed(words))
