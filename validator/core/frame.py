"""Says which registers a state may leave out, so that a cut's size does not grow with the whole program.

A program's *phases* are its blocks, with those that share a cycle as one, in an order that no run goes back
in. A register is *asleep* in a program before the first phase that names it: it still has its first value.
An observed register is *settled* once both programs are past the last that does: if it is the same in both
there, it stays so. Settled registers are counted from the start of one list.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate

from validator.core.terms import Term
from validator.ir.analysis.graphs import components
from validator.ir.cfg import Cfg


class _Phases:
    def __init__(self, cfg: Cfg) -> None:
        groups = components({number: block.successors for number, block in enumerate(cfg.blocks)})
        self.of = {number: phase for phase, group in enumerate(groups) for number in group}
        named = [(name, phase) for number, phase in self.of.items() for name in cfg.blocks[number].named]
        self.first, self.last = dict(reversed(named)), dict(named)


class Frame:
    """Leaves nothing out."""

    def __init__(self, start: Mapping[str, Term], observed: Sequence[str]) -> None:
        self.start, self.observed = start, observed
        self.fixed = frozenset[Term]()
        """The terms that a state may hold without saying so."""

    def woken(self, side: int, source: int | None, target: int) -> Mapping[str, Term]:
        """The registers that a state gains on its way to a block. No `source` is the program's start."""
        return self.start if source is None else {}

    def asleep(self, side: int, block: int, name: str) -> Term | None:
        """Its value, if it is."""
        return None

    def settled(self, blocks: Sequence[int]) -> int:
        """How many of `observed` are, with the programs at these blocks."""
        return 0

    def unsettled(self, registers: Mapping[str, Term], settled: int) -> Mapping[str, Term]:
        return registers


class NarrowFrame(Frame):
    def __init__(self, start: Mapping[str, Term], observed: Sequence[str], cfgs: Sequence[Cfg]) -> None:
        self._phases = list(map(_Phases, cfgs))
        super().__init__(start, sorted(observed, key=lambda name: self._phases[0].last.get(name, -1)))
        self.fixed = frozenset(start.values())
        self._places = {name: place for place, name in enumerate(self.observed)}
        self._waking = [
            sorted((phases.first[name], name) for name in start.keys() & phases.first.keys())
            for phases in self._phases
        ]
        self._lasts = [
            list(accumulate((phases.last.get(name, -1) for name in self.observed), max))
            for phases in self._phases
        ]

    def woken(self, side: int, source: int | None, target: int) -> Mapping[str, Term]:
        phase, waking = self._phases[side].of, self._waking[side]
        low, high = (
            0 if block is None else bisect_right(waking, phase[block], key=lambda each: each[0])
            for block in (source, target)
        )
        return {name: self.start[name] for _, name in waking[low:high]}

    def asleep(self, side: int, block: int, name: str) -> Term | None:
        phases = self._phases[side]
        awake = name in phases.first and phases.first[name] <= phases.of[block]
        return None if awake else self.start.get(name)

    def settled(self, blocks: Sequence[int]) -> int:
        sides = zip(self._lasts, self._phases, blocks, strict=True)
        return min(bisect_left(lasts, phases.of[block]) for lasts, phases, block in sides)

    def unsettled(self, registers: Mapping[str, Term], settled: int) -> Mapping[str, Term]:
        return {name: term for name, term in registers.items() if self._places.get(name, settled) >= settled}
