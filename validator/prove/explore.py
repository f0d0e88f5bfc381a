"""Builds a cut-point proof: follows the pipelined program, and folds at joins and loop heads."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from heapq import heappop, heappush

from validator.core.cutpoints import ORIGINAL, PIPELINED, Goal
from validator.core.proofs import Proof
from validator.ir.analysis.shape import NaturalLoop
from validator.limits import FORKS_A_TRIP, LAG, PATHS_APART, PEELED_PASSES, THOROUGH, UNROLLED_PASSES
from validator.prove.attempts import Attempt, Failure, InStep, LoopPair, Stuck, Task
from validator.prove.kernels import prove_kernel
from validator.prove.lockstep import merge
from validator.prove.overlap import Overlap, TooEarly
from validator.prove.plain_loops import PlainLoop
from validator.prove.rehearsal import Rehearsal
from validator.prove.stepping import ASKED_STEPS, Abandoned, Stepper, original_at, pipelined_at
from validator.prove.unfolded import unfolding

_QUICKLY_APART = 24  # goals at one block; more are left to a thorough attempt
_FEW_KERNELS = 4
_MERGE_ABOVE = 12  # goals; fewer are cheaper to follow one by one, if no loop lies ahead


@dataclass
class Peeling:
    """The passes of a loop that have been followed one by one."""

    passes: int = 0
    failure: Stuck | None = None
    filling: int = 0
    """Steps that come before those, in which a predicated kernel has idle stages."""


def _still_in(loop: NaturalLoop, goals: list[Goal]) -> Goal | None:
    return next((goal for goal in goals if pipelined_at(goal).block in loop.blocks), None)


class Explorer(Stepper):
    def __init__(self, task: Task, settling: bool = False) -> None:
        """With `settling`, a loop is peeled until its registers have settled, which costs a second guess."""
        super().__init__(task)
        self._settling = settling
        self.heads = self.pipelined.loops
        """The pipelined loops, by the block at which each is cut."""
        self._paired: dict[NaturalLoop, LoopPair] = {}
        self._joins = {number for number in self.original.rank if self.original.is_join(number)}
        self._calls = {number for number, block in enumerate(self.original.cfg.blocks) if block.call}
        self.counted: dict[NaturalLoop, bool] = {}
        """Whether the loop's last test was of constants."""

    def attempt(self) -> Attempt:
        result: Proof | Failure
        try:
            goals = [self.draft.root]
            while goals:
                goals = self._stretch(goals)
            result = self.draft.proof(self.prover.most)
        except Stuck as stuck:
            result = self.failure(stuck)
        except Abandoned as abandoned:
            result = self.failure(*abandoned.args)
        return Attempt(result, tuple(self._paired.values()), self.task.pair)

    def _stretch(self, goals: list[Goal]) -> list[Goal]:
        """Once several kernels are proved, it is cheaper to try harder on the next than to start again."""
        worth_keeping = len(self._paired) > _FEW_KERNELS
        try:
            return self.explore(goals, None)[0]
        except Stuck as stuck:
            if self.thorough or not worth_keeping:
                raise
            if self.task.differs_plainly():
                raise Abandoned(stuck) from None
            with suppress(Stuck), self.prover.spending(THOROUGH):
                return self.explore(goals, None)[0]
            raise

    def failure(self, stuck: Stuck) -> Failure:
        return Failure(stuck, self.draft, tuple(self.counts))

    def explore(self, goals: list[Goal], loop: NaturalLoop | None) -> tuple[list[Goal], list[Goal]]:
        """Follow goals once through `loop`: those that go round, and those that leave.

        With none, follow them to the end, or give the one goal in which all paths have met after a loop.
        """
        again: list[Goal] = []
        left: list[Goal] = []
        waiting: dict[int, list[Goal]] = {}
        queue: list[tuple[int, int]] = []
        peelings: dict[NaturalLoop, Peeling] = defaultdict(Peeling)

        def enqueue(goal: Goal) -> None:
            block = pipelined_at(goal).block
            if block not in waiting:
                heappush(queue, (self.pipelined.rank[block], block))
            waiting.setdefault(block, []).append(goal)

        for goal in goals:
            enqueue(goal)
        while queue:
            block = heappop(queue)[1]
            group, inner = waiting.pop(block), self.heads.get(block)
            if len(group) > (1 if block in self.pipelined.before_a_loop else _MERGE_ABOVE) and self.may_merge(
                group
            ):
                group = merge(self, group, self._joins)
                if len(group) == 1 and peelings and not (loop or queue or self.pipelined.nest[block]):
                    return group, []
                most = PATHS_APART.most if self.thorough else _QUICKLY_APART
                if len(group) > most and block in self.pipelined.before_a_loop:
                    apart = InStep("the programs are in step where their paths meet")
                    raise Stuck(group[-1], "exit", apart, PATHS_APART)
            for goal in group:
                entering = inner if inner is not loop else None
                try:
                    following = (
                        self.enter(goal, entering, peelings[entering]) if entering else self.step(goal)
                    )
                except Stuck:
                    if self.is_unreachable(goal):
                        continue
                    raise
                for goal in following:
                    target = pipelined_at(goal).block
                    if loop and target == loop.header:
                        again.append(goal)
                    elif loop and target not in loop.blocks:
                        left.append(goal)
                    else:
                        enqueue(goal)
        return again, left

    def may_merge(self, goals: list[Goal]) -> bool:
        return True

    def step(self, goal: Goal, ask: bool = False) -> list[Goal]:
        """Take the pipelined program through one block."""
        number, cfg = pipelined_at(goal).block, self.pipelined.cfg
        if number == cfg.exit:
            for ended in self.original_until(goal, "exit", {self.original.cfg.exit}, ran=False):
                with self.obliged(ended, "exit"):
                    self.draft.finish(ended)
            return []
        goal = self.run_pipelined(goal)
        if (condition := pipelined_at(goal).condition) and self.pipelined.staying_way(number) is not None:
            self.counted[self.pipelined.nest[number][-1]] = condition.op == "const"
        if not cfg.blocks[number].call:
            return list(self.branches(goal, PIPELINED, ask))
        returned = []
        for calling in self.original_until(goal, "exit", self._calls, ran=True):
            with self.obliged(calling, "exit"):
                returned.append(self.draft.make_call(calling))
        return returned

    def enter(self, goal: Goal, kernel: NaturalLoop, peeling: Peeling) -> list[Goal]:
        """Prove a loop for any number of passes and return its exits, or else start one more pass of it."""
        counted = peeling.passes > 0 and self.counted.get(kernel, False)
        if peeling.passes <= PEELED_PASSES.most:
            last = peeling.passes == PEELED_PASSES.most
            try:
                return self._match(goal, kernel, not last)
            except TooEarly:
                pass
            except Stuck as stuck:
                peeling.failure = peeling.failure or stuck
                if not self.thorough or (last and not counted):
                    raise peeling.failure from None
        elif not counted or peeling.passes > UNROLLED_PASSES.most:
            first = peeling.failure or Stuck(goal, "entry", InStep("the loop has an invariant"))
            raise Stuck(first.goal, first.phase, first.failure, UNROLLED_PASSES if counted else PEELED_PASSES)
        return self.peel(goal, peeling)

    def peel(self, goal: Goal, peeling: Peeling) -> list[Goal]:
        peeling.passes += 1
        return self.step(goal, ask=True)

    def _match(self, goal: Goal, kernel: NaturalLoop, may_peel: bool, guards: int = 0) -> list[Goal]:
        """Move the original on to the loop that goes with this one, and prove them."""
        failure, passed = None, None
        for step in range(LAG.most):
            visit = original_at(goal)
            nest = self.original.nest[visit.block]
            loop = nest[kernel.depth] if kernel.depth < len(nest) else None
            if loop and loop is not passed:
                passed = loop
                if self._is_leaving(goal, loop):
                    if (exits := self._skipped(goal, kernel)) is not None:
                        return exits
                else:
                    try:
                        return self._prove(goal, loop, kernel, may_peel)
                    except Stuck as stuck:
                        failure = failure or stuck
            if following := self.advance(goal, leaving=passed is not None, ask=step < ASKED_STEPS):
                goal = following
            elif loop is None and failure is None and visit.condition:  # the original has a guard of its own
                if guards == FORKS_A_TRIP.most:  # they may be the tests of another loop
                    break
                forks = self.draft.split(goal, ORIGINAL)
                return [
                    after
                    for fork in forks
                    for after in self._skip_or_match(fork, kernel, may_peel, guards + 1)
                ]
            else:
                break
        stepped = self.step(goal, ask=True)
        if staying := _still_in(kernel, stepped):
            raise failure or Stuck(staying, "entry", InStep("the original is at a loop too"))
        return stepped

    def _skip_or_match(self, goal: Goal, kernel: NaturalLoop, may_peel: bool, guards: int) -> list[Goal]:
        exits = self._skipped(goal, kernel)
        return self._match(goal, kernel, may_peel, guards) if exits is None else exits

    def _skipped(self, goal: Goal, kernel: NaturalLoop) -> list[Goal] | None:
        """The exits, if the loop is sure to be left from its first block."""
        stepped = self.step(goal, ask=True)
        return None if _still_in(kernel, stepped) else stepped

    def _is_leaving(self, goal: Goal, loop: NaturalLoop) -> bool:
        """Whether the original has been in this loop since the last cut, and leaves at its next test."""
        if goal.paths[ORIGINAL][0].block not in loop.blocks:
            return False
        for _ in range(4):
            visit = original_at(goal)
            staying = self.original.staying_way(visit.block)
            if visit.after and staying is not None:
                return self.prover.obvious(goal.known, self.draft.test(visit, 1 - staying))
            goal = self.advance(goal, ask=False) or goal
        return False

    def _prove(self, goal: Goal, loop: NaturalLoop, kernel: NaturalLoop, may_peel: bool) -> list[Goal]:
        if not (loop.cycle and kernel.cycle):
            return PlainLoop(self, loop, kernel).prove(goal, self.explore, exactly=False)
        if self.original.size(loop) == self.pipelined.size(kernel) and not self.counts_again(kernel):
            with suppress(Stuck):
                return PlainLoop(self, loop, kernel).prove(goal, self.explore, exactly=True)
        failure = None
        for guess in self.guesses(goal, self._rehearsed(goal, loop, kernel), may_peel):
            try:
                exits, prolog = self.prove_overlap(guess)
            except Stuck as stuck:
                failure = failure or stuck
            else:
                delta = guess.rehearsal.delta
                self._paired[kernel] = self._paired[kernel]._replace(mu=guess.mu, delta=delta, prolog=prolog)
                return exits
        assert failure
        raise failure

    def counts_again(self, kernel: NaturalLoop) -> bool:
        """Whether the code after the kernel works out how often it went round, so that a cut must say."""
        return False

    def prove_overlap(self, guess: Overlap) -> tuple[list[Goal], tuple[int, ...]]:
        return prove_kernel(self, guess, self.explore)

    def _rehearsed(self, goal: Goal, loop: NaturalLoop, kernel: NaturalLoop) -> Rehearsal:
        rehearsal = Rehearsal(self, goal, loop, kernel)
        earlier = self._paired.get(kernel) or LoopPair(loop, kernel)
        self._paired[kernel] = earlier._replace(
            loop=loop,
            counted=earlier.counted or rehearsal.counted,
            settles=earlier.settles or rehearsal.settles(rehearsal.start),
        )
        return rehearsal

    def guesses(self, goal: Goal, rehearsal: Rehearsal, may_peel: bool) -> Iterator[Overlap]:
        """Each moves the goal on, so the next must not be made before this one has failed."""
        yield (guess := Overlap(self, goal, rehearsal, may_peel, self._settling or self.thorough))
        if guess.anchor > rehearsal.start:
            self.doubt(goal)
            yield Overlap(self, goal, rehearsal, may_peel, settling=False)
        if guess.starts_from_constants:
            self.doubt(goal)
            with unfolding(self, goal) as again:
                unfolded = Rehearsal(self, again, rehearsal.loop, rehearsal.kernel, unfolding=True)
            yield Overlap(self, goal, unfolded, may_peel, self._settling or self.thorough)
