"""Moves the two programs of a goal along together."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from validator.core.cutpoints import ORIGINAL, PIPELINED, Goal, Visit
from validator.core.evaluate import Risk
from validator.core.memory import Access, Memory
from validator.core.obligations import Open
from validator.core.prover import memory_terms
from validator.core.terms import Term
from validator.ir.analysis.shape import NaturalLoop
from validator.limits import LAG, LAG_QUERIES
from validator.prove.attempts import Phase, SameTrips, Stuck, Task
from validator.prove.draft import Draft
from validator.prove.samples import SamplingProver

ASKED_STEPS = 64
"""Of a search along the original, for which z3 may be asked."""
_USUAL_VISITS, _USUAL_QUERIES = 128, 32  # a proof that takes more may well be of something false
_FEW_BLOCKS = 48  # up to which a cut may as well list every live register
_MANY_VISITS, _MANY_QUERIES = 512, 64


def original_at(goal: Goal) -> Visit:
    return goal.paths[ORIGINAL][-1]


def pipelined_at(goal: Goal) -> Visit:
    return goal.paths[PIPELINED][-1]


def places(memory: Memory) -> set[Access]:
    return {write.access for write in memory.writes}


def has_run(goal: Goal) -> int:
    """How many of the original's visits have run."""
    return len(goal.paths[ORIGINAL]) - (original_at(goal).after is None)


Explore = Callable[[list[Goal], NaturalLoop], tuple[list[Goal], list[Goal]]]
"""Follows goals once through a loop, and returns those that go round and those that leave."""


class Abandoned(Exception):
    """The pair was refuted while its proof was under way. Unlike `Stuck`, this leaves nothing else to try."""


class Stepper:
    runs_ahead = False
    """Whether the original is run ahead to decide guards. A cut must then keep all that it has run."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.prover = SamplingProver(task.solver, task.pair.original.pointer_width, task.budget)
        self.original, self.pipelined = self.shapes = task.pair.shapes
        narrow = len(self.original.rank) > _FEW_BLOCKS
        self.draft, self.terms = Draft(task.pair, self.prover, narrow), self.prover.terms
        self._patience = 6 + 3 * max((len(loop.cycle) for loop in self.original.loops.values()), default=0)
        self.counts: list[Term] = []
        """The variables that count a kernel's passes."""

    @property
    def thorough(self) -> bool:
        return self.prover.budget.thorough

    @property
    def _queries_a_loop(self) -> int:
        return self.prover.solver.queries // max(len(self.original.loops), 1)

    def doubt(self, goal: Goal) -> None:
        """The proof has got costly, so have a bug looked for. Raises `Abandoned` if there is one."""
        dragging = self._queries_a_loop > _MANY_QUERIES or len(goal.paths[ORIGINAL]) > _MANY_VISITS
        if not self.thorough and self.task.is_refuted(dragging):
            raise Abandoned(Stuck(goal, "step", SameTrips("the original runs on when the kernel does")))

    def same_memory(self, a: Memory, b: Memory) -> bool:
        """Whether the memories look alike enough to try a fold."""
        if self.thorough:
            return len(a.writes) == len(b.writes) or places(a) == places(b)
        return all(x is y for x, y in memory_terms(a, b))

    def sure_way(self, goal: Goal, side: int, leaving: bool = False, ask: bool = True) -> int | None:
        """The successor that a block that has run must go to. `leaving` says which to try first."""
        visit = goal.paths[side][-1]
        if visit.condition is None:
            return 0
        first = (self.shapes[side].staying_way(visit.block) or 0) ^ leaving
        for proves in (self.prover.obvious, self.prover.holds) if ask else (self.prover.obvious,):
            for way in (first, 1 - first):
                if proves(goal.known, self.draft.test(visit, way)):
                    return way
        return None

    def advance(self, goal: Goal, leaving: bool = False, ask: bool = True) -> Goal | None:
        """The original's next step, if that is sure: to run its block, or to go to the next."""
        visit = original_at(goal)
        if len(goal.paths[ORIGINAL]) > _USUAL_VISITS or self._queries_a_loop > _USUAL_QUERIES:
            self.doubt(goal)
        if visit.block == self.original.cfg.exit:
            return None
        if visit.after is None:
            return self.draft.run(goal, ORIGINAL)
        if self.original.cfg.blocks[visit.block].call:
            return None
        way = self.sure_way(goal, ORIGINAL, leaving, ask)
        return None if way is None else self.draft.follow(goal, ORIGINAL, way)

    def branches(self, goal: Goal, side: int, ask: bool = False) -> tuple[Goal, ...]:
        """Where a block that has run may go. Unless asked, a way that cannot be taken is found out later."""
        way = self.sure_way(goal, side, ask=ask)
        return self.draft.split(goal, side) if way is None else (self.draft.follow(goal, side, way),)

    def run_block(self, goal: Goal) -> Goal:
        return self.draft.run(goal, PIPELINED)

    def rehearse(self, goal: Goal) -> Goal:
        """Run the pipelined block as if the original's loop went on for ever. This is only for guessing."""
        return self.run_block(goal)

    def run_pipelined(self, goal: Goal) -> Goal:
        """Run the pipelined block, once the original has made the accesses that allow and label its own."""
        trial = self.run_block(goal)
        wanted = _unmatched(trial.risks[len(goal.risks) :], goal)
        ahead, best, idle = goal, goal, 0
        while wanted and idle < self._patience and (following := self.advance(ahead)):
            ahead, idle = following, idle + bool(self.original.nest[original_at(following).block])
            if original_at(ahead).after and len(rest := _unmatched(wanted, ahead)) < len(wanted):
                wanted, best, idle = rest, ahead, 0
        if best is goal:
            # Looking ahead has put other rules on the goal, and the last one counts.
            return trial if ahead is goal else self.run_block(goal)
        # Addresses that come from loads may match only now that those loads have labels.
        return self.run_pipelined(best) if wanted else self.run_block(best)

    def original_until(self, goal: Goal, phase: Phase, arrived: set[int], ran: bool) -> Iterator[Goal]:
        """Take the original along each way that it may go, to one of some blocks."""
        furthest = len(goal.paths[ORIGINAL]) + LAG.most
        stack, same = [(goal, furthest)], SameTrips("both programs leave the loop after the same trip")
        most_queries = self.prover.solver.queries + LAG_QUERIES.most
        while stack:
            goal, limit = stack.pop()
            visit = original_at(goal)
            if visit.block in arrived and (visit.after is not None or not ran):
                yield goal
                most_queries = self.prover.solver.queries + LAG_QUERIES.most
            elif self.prover.solver.queries > most_queries:
                self.refute(Stuck(goal, phase, same, LAG_QUERIES))
            elif len(goal.paths[ORIGINAL]) < limit and (following := self.advance(goal, leaving=True)):
                stack.append((following, limit))
            elif visit.condition is not None and len(goal.paths[ORIGINAL]) < limit:
                # A trip that the original may or may not make is seldom harmless, so it is not followed far.
                staying, soon = (
                    self.original.staying_way(visit.block),
                    len(goal.paths[ORIGINAL]) + (5 if self.thorough else 1),
                )
                goals = self.draft.split(goal, ORIGINAL)
                forks = [
                    (fork, min(limit, soon) if way == staying else limit) for way, fork in enumerate(goals)
                ]
                stack += forks if staying == 0 else forks[::-1]  # leaving is looked at first
            else:
                lagging = LAG if len(goal.paths[ORIGINAL]) >= furthest else None
                self.refute(Stuck(goal, phase, same, lagging))

    def is_unreachable(self, goal: Goal) -> bool:
        """Whether no run gets to the goal, which is then closed."""
        try:
            self.draft.refute(goal)
        except Open:
            return False
        return True

    def refute(self, stuck: Stuck) -> None:
        """A goal that cannot be proved does not matter if no run gets there."""
        if not self.is_unreachable(stuck.goal):
            raise stuck

    @contextmanager
    def obliged(self, goal: Goal, phase: Phase) -> Iterator[None]:
        """Apply a rule that closes the goal, unless no run gets there."""
        try:
            yield
        except Open as failure:
            self.refute(Stuck(goal, phase, failure))

    def run_through(self, goal: Goal, visits: int, loop: NaturalLoop) -> Goal:
        """Move the original on in a loop, while that is sure, until it has run so many visits."""
        while has_run(goal) < visits:
            following = self.advance(goal)
            if following is None or original_at(following).block not in loop.blocks:
                break
            goal = following
        return goal


def _unmatched(risks: list[Risk] | tuple[Risk, ...], goal: Goal) -> list[Risk]:
    return [
        risk
        for risk in risks
        if isinstance(risk.cause, Access) and not goal.known.footprint.match(risk.cause)
    ]
