"""Proves predicated pipelines and bodies with branches.

Both programs are if-converted. Where a guard of the pipelined program depends on how far the original's
loop goes, the original is run ahead until it is decided, and the guard is folded. So a cut describes only
the passes in which every stage is at work. Short trip counts and the last passes are followed one by one.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice

from validator.core.cutpoints import ORIGINAL, PIPELINED, Goal
from validator.core.obligations import Open
from validator.ir.analysis.shape import NaturalLoop
from validator.ir.program import Op, reads
from validator.limits import DRAINED_PASSES, LOOKAHEAD, STAGES
from validator.prove.attempts import Attempt, SameTrips, Stuck, Task
from validator.prove.counters import comparisons
from validator.prove.explore import Explorer, Peeling
from validator.prove.kernels import count_bounds, prove_kernel
from validator.prove.lemmas import Guesser, Scan, guard_of
from validator.prove.overlap import Overlap, TooEarly
from validator.prove.rehearsal import Rehearsal
from validator.prove.samples import value
from validator.prove.stepping import has_run, original_at, pipelined_at

_LEAVING_STEPS = 8


def attempt(task: Task) -> Attempt:
    return Guarded(task).attempt()


class Guarded(Explorer):
    runs_ahead = True

    def __init__(self, task: Task) -> None:
        super().__init__(task._replace(pair=task.pair.straightened), settling=task.budget.thorough)
        self.inner = {loop for loop in self.original.loops.values() if loop.cycle}
        """The original's loops in which it may be run ahead."""
        self._guesser = Guesser(self)
        self._hopeless: set[tuple[int, int]] = set()
        """The places of bits that no number of trips decides."""
        self._latest: tuple[Goal, Scan] | None = None

    def _scan(self, goal: Goal) -> Scan:
        if not self._latest or self._latest[0] is not goal:
            self._latest = goal, Scan(self._guesser, goal, self._has_left(goal))
        return self._latest[1]

    def run_block(self, goal: Goal) -> Goal:
        try:
            return self.draft.run(goal, PIPELINED, self._scan(goal).lemmas)
        except Open as failure:  # z3 need not prove a lemma again when it is put in other words
            raise Stuck(goal, "step", failure) from None

    def rehearse(self, goal: Goal) -> Goal:
        return self.run_block(self._decide(goal)[0])

    def step(self, goal: Goal, ask: bool = False) -> list[Goal]:
        following, pending = [], [goal]
        while pending:
            goal, others = self._decide(pending.pop())
            pending += others
            following += super().step(goal, ask)
        return following

    def _decide(self, goal: Goal) -> tuple[Goal, list[Goal]]:
        """The goal with enough known to decide the block's guards, and the goals for the other cases."""
        goal, others = self._out_of_the_loop(goal), list[Goal]()
        while further := self._catch_up(goal) or self._run_ahead(goal) or self._pick_slot(goal):
            goal, others = further[0], others + further[1]
        return goal, others

    def _out_of_the_loop(self, goal: Goal) -> Goal:
        """After a kernel that cannot go round again, no guard may have had to run the original to its end."""
        last, *here = (self.pipelined.nest[visit.block] for visit in goal.paths[PIPELINED][-2:])
        if not (here and last and last[-1].cycle and last[-1] not in here[0] and self._in_loop(goal)):
            return goal
        ahead: Goal | None = goal
        for _ in range(_LEAVING_STEPS):
            if not (ahead := ahead and self.advance(ahead, leaving=True)) or not self._in_loop(ahead):
                return ahead or goal
        return goal

    def _catch_up(self, goal: Goal) -> tuple[Goal, list[Goal]] | None:
        """Outside its loops the original may work out the same value, which must then stay as it is."""
        if self.original.nest[original_at(goal).block] or not self._scan(goal).rewrites:
            return None
        following = self.advance(goal, ask=False)
        return (following, []) if following and not self.original.nest[original_at(following).block] else None

    def _run_ahead(self, goal: Goal) -> tuple[Goal, list[Goal]] | None:
        for position, bit in self._scan(goal).undecided:
            place = pipelined_at(goal).block, position
            trips = 0 if place in self._hopeless else LOOKAHEAD.most
            for number, (ahead, exits) in enumerate(islice(self._trips(goal), trips), 1):
                if self._guesser.decided(ahead.known, bit):
                    return ahead, exits
                if number == trips:
                    self._hopeless.add(place)
        return None

    def _pick_slot(self, goal: Goal) -> tuple[Goal, list[Goal]] | None:
        slot = self._scan(goal).slot
        if not (slot and (samples := self.prover.samples(goal.known.facts))):
            return None
        this, other = self.draft.cases(goal, self.terms.compare("eq", slot, value(slot, samples[0])))
        return this, [other]

    def _trips(self, goal: Goal) -> Iterator[tuple[Goal, list[Goal]]]:
        """The original at each of its next tests if it enters its loop and stays, and the ways out so far."""
        shape, exits = self.original, list[Goal]()
        entered = self._in_loop(goal)
        while True:
            visit = original_at(goal)
            if visit.after is None and visit.block != shape.cfg.exit:
                goal = self.draft.run(goal, ORIGINAL)
                if entered and (original_at(goal).condition or shape.cfg.blocks[visit.block].call):
                    yield goal, exits
                continue
            successors, staying = shape.cfg.blocks[visit.block].successors, shape.staying_way(visit.block)
            # A loop that is sure to end here leads on to the next.
            entered = self._in_loop(goal) or (entered and bool(exits))
            if not successors or shape.cfg.blocks[visit.block].call or entered != self._in_loop(goal):
                return
            if following := self.advance(goal):
                goal = following
            elif entered or staying is None:
                # More often than not, the earlier successor leads to the loop.
                way = (
                    int(shape.rank[successors[0]] > shape.rank[successors[1]]) if staying is None else staying
                )
                forks = self.draft.split(goal, ORIGINAL)
                goal, exits = forks[way], [*exits, forks[1 - way]]
            else:
                return

    def _in_loop(self, goal: Goal) -> bool:
        nest = self.original.nest[original_at(goal).block]
        return bool(nest) and nest[-1] in self.inner

    def _has_left(self, goal: Goal) -> bool:
        nests = [self.original.nest[visit.block] for visit in goal.paths[ORIGINAL]]
        return not self._in_loop(goal) and any(nest and nest[-1] in self.inner for nest in nests)

    def _is_between_loops(self, goal: Goal) -> bool:
        """Whether the pipelined program has left a kernel, and the original has gone on to its next loop."""
        loops = {loop for visit in goal.paths[ORIGINAL] for loop in self.original.nest[visit.block][-1:]}
        kernels = {visit.block for visit in goal.paths[PIPELINED]} & self.pipelined.loops.keys()
        return len(loops & self.inner) > 1 and any(self.pipelined.loops[each].cycle for each in kernels)

    def may_merge(self, goals: list[Goal]) -> bool:
        """Not the ways that were just told apart: each must first get through its kernel."""
        shape = self.pipelined
        nest = shape.nest[pipelined_at(goals[0]).block]
        return not (nest and nest[-1].cycle) and not any(
            (self._in_loop(goal) and not self._is_between_loops(goal))
            or (
                self._has_left(goal)
                and not any(visit.block in shape.loops for visit in goal.paths[PIPELINED])
            )
            for goal in goals
        )

    def enter(self, goal: Goal, kernel: NaturalLoop, peeling: Peeling) -> list[Goal]:
        if not kernel.cycle:
            return super().enter(goal, kernel, peeling)
        # Several paths may come here from an earlier loop, and each has its own passes to peel.
        made = sum(visit.block == kernel.header for visit in goal.paths[PIPELINED][:-1])
        peeling.passes, peeling.filling = min(peeling.passes, made), min(peeling.filling, made)
        looping = [visit for visit in goal.paths[ORIGINAL] if self.original.nest[visit.block]]
        nests = [self.original.nest[visit.block][0] for visit in looping]
        tests = [visit.condition for visit, nest in zip(looping, nests, strict=True) if nest is nests[-1]]
        counted = all(test.op == "const" for test in tests if test)
        if (counted or not self._in_loop(goal)) and (exits := self._drained(goal, kernel)) is not None:
            return exits
        if further := self._run_ahead(goal):  # so the cut's window reaches as far as the kernel's test looks
            return [further[0], *further[1]]
        if peeling.filling < STAGES.most and (self._is_filling(goal, kernel) or self._is_short(goal)):
            peeling.filling += 1
            return self.step(goal, ask=True)
        if not counted:  # the kernel's test was constant only because it was folded
            self.counted[kernel] = False
        return super().enter(goal, kernel, peeling)

    def _is_filling(self, goal: Goal, kernel: NaturalLoop) -> bool:
        """Whether some stage is idle in the next pass, however long the original goes on."""
        for _ in kernel.cycle:
            first = self._scan(goal)
            goal = self._decide(goal)[0]
            if first.slot or self._scan(goal).idle:
                return True
            forks = self.draft.split(self.run_block(goal), PIPELINED)
            goal = next(fork for fork in forks if pipelined_at(fork).block in kernel.blocks)
        return False

    def _is_short(self, goal: Goal) -> bool:
        """Whether the original's loop ends too soon to be rehearsed, which is costly to find out."""
        tests = [
            each
            for visit in goal.paths[ORIGINAL][-2:]
            if visit.condition
            for each in comparisons(visit.condition)
        ]
        bounded = any(
            arg.op == "const" and 0 < arg.value < 2 * LOOKAHEAD.most
            for test in tests
            for arg in test.args[1:]
        )
        return (bounded or self.thorough) and len(
            list(islice(self._trips(goal), 2 * LOOKAHEAD.most))
        ) < 2 * LOOKAHEAD.most

    def _drained(self, goal: Goal, kernel: NaturalLoop) -> list[Goal] | None:
        """The way out of the kernel, if every test on it is decided."""
        for _ in range(DRAINED_PASSES.most * len(kernel.cycle)):
            following = super().step(goal, ask=True)
            if not any(pipelined_at(each).block in kernel.blocks for each in following):
                return following
            if len(following) > 1:
                break
            (goal,) = following
        return None

    def guesses(self, goal: Goal, rehearsal: Rehearsal, may_peel: bool) -> Iterator[Overlap]:
        if may_peel and rehearsal.is_filling:
            raise TooEarly
        rounds = rehearsal.ring_size() if rehearsal.turns else 1
        if rounds > 1:
            if may_peel and rehearsal.joins_late(rounds):
                raise TooEarly
            yield self._ring(goal, rehearsal, rounds, may_peel)
            self.doubt(goal)
        strided, counting = rehearsal.has_strides, self.counts_again(rehearsal.kernel)
        if strided and counting:
            yield Overlap(self, goal, rehearsal, may_peel, False, strided=True)
        yield from super().guesses(goal, rehearsal, may_peel)
        self.doubt(goal)
        if rounds == 1 and (rounds := rehearsal.ring_size()) > 1:
            yield self._ring(goal, rehearsal, rounds, may_peel)
        if strided and not counting:
            yield Overlap(self, goal, rehearsal, may_peel, False, strided=True)

    def _ring(self, goal: Goal, rehearsal: Rehearsal, rounds: int, may_peel: bool) -> Overlap:
        ring = Rehearsal(self, goal, rehearsal.loop, rehearsal.kernel, rounds=rounds)
        return Overlap(self, goal, ring, may_peel, False)

    def prove_overlap(self, guess: Overlap) -> tuple[list[Goal], tuple[int, ...]]:
        go_round = partial(self._go_round, guess)
        if not (self.thorough or guess.rehearsal.counted or self.counts_again(guess.kernel)):
            with suppress(Stuck):
                return prove_kernel(self, guess, go_round, [])
            self.doubt(guess.goal)
        return prove_kernel(self, guess, go_round, count_bounds(self, guess))

    def counts_again(self, kernel: NaturalLoop) -> bool:
        shape = self.pipelined
        later = [
            n for n, rank in shape.rank.items() if rank > shape.rank[kernel.header] and n not in kernel.blocks
        ]
        code = [each for number in later for each in shape.cfg.blocks[number].code]
        quotients = {each.dest for each in code if type(each) is Op and each.opcode == "sdiv"}
        if quotients and quotients.isdisjoint(chain.from_iterable(map(reads, code))):
            return False  # the count is worked out, but nothing uses it
        guards = list(map(guard_of, code))
        return not shape.counting.isdisjoint(
            shape.sources(list(filter(None, guards)), lambda each: each.args)
        )

    def _go_round(
        self, guess: Overlap, goals: list[Goal], kernel: NaturalLoop
    ) -> tuple[list[Goal], list[Goal]]:
        """One pass of a cut. Where the original has ended its loop, the kernel is followed to its end too."""
        left: list[Goal] = []
        goals = [each for goal in goals for each in self._pinned(guess, goal)]
        for _ in range(guess.rehearsal.rounds):
            goals, exits = self.explore(goals, kernel)
            left += exits + self._last_passes([goal for goal in goals if not self._in_loop(goal)], kernel)
            goals = list(filter(self._in_loop, goals))
        again, wanted = [], guess.rehearsal.stride + guess.end - guess.anchor
        for goal in goals:
            exits, trips = [], self._trips(goal)
            while has_run(goal) < wanted and (trip := next(trips, None)):
                goal, exits = trip
            ending = has_run(goal) < wanted
            again += [] if ending else [goal]
            left += self._last_passes([*exits, goal] if ending else exits, kernel)
        return again, left

    def _pinned(self, guess: Overlap, goal: Goal) -> list[Goal]:
        """A loop with a constant count has a cut of its own for its last pass, in which that count folds."""
        trips = list(islice(self._trips(goal), guess.rehearsal.delta + 1)) if guess.rehearsal.counted else []
        for leaving in trips[-1][1] if trips else ():
            if last := self._guesser.equal(leaving.known, guess.count, []):
                at_last, before = self.draft.cases(goal, self.terms.compare("eq", guess.count, last))
                cut = guess.pinned(last)
                with self.obliged(at_last, "step"):
                    self.draft.fold(at_last, cut, 0, {})
                return [before, self.draft.unfold(cut)]
        return [goal]

    def _last_passes(self, goals: list[Goal], kernel: NaturalLoop) -> list[Goal]:
        left = []
        for goal in goals:
            if (exits := self._drained(goal, kernel)) is None:
                self.refute(Stuck(goal, "exit", SameTrips("the kernel ends when the original's loop has")))
            left += exits or []
        return left
