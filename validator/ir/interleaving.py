"""Runs a program with stages on concrete values, in one of the orders that threads could take."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from random import Random

from validator.ir.analysis.graphs import reachable
from validator.ir.cfg import Block, Cfg, StageBlocks
from validator.ir.interpreter import Input, Machine, Run, Turn
from validator.ir.program import Call, Instruction, Load, Store, reads, writes

_Registers = dict[str, int]


class _Stopped(Exception):
    """By a fault, for lack of fuel, or because there is no end."""


def run_interleaved(
    cfg: Cfg, start: Input, fuel: int, within: Run | None = None, clock: Callable[[], object] | None = None
) -> Run:
    """As `run`, by the input's schedule."""
    runner = _Runner(cfg, start, fuel, within, clock)
    state, number = runner.machine.state, 0
    registers = state.registers
    try:
        while number != cfg.exit:
            if number in cfg.staged:
                number = _Threads(runner, number, registers).finish()
            else:
                for _ in runner.block(number, registers, set()):
                    pass
                number = runner.successor(number, registers)
        state.ended = True
    except _Stopped:
        pass
    state.registers = registers
    return state


class _Runner:
    def __init__(
        self, cfg: Cfg, start: Input, fuel: int, within: Run | None, clock: Callable[[], object] | None
    ) -> None:
        self.cfg, self.schedule, self.machine = cfg, start.schedule, Machine(cfg, start, within, None, False)
        self._fuel, self._clock = fuel, clock
        self._pieces = [_pieces(block) for block in cfg.blocks]

    def block(self, number: int, registers: _Registers, written: set[str]) -> Iterator[int]:
        """Pauses after each access or call, with its line."""
        state, block = self.machine.state, self.cfg.blocks[number]
        if state.executed > self._fuel:
            raise _Stopped
        if self._clock and len(state.blocks) % 64 == 63:
            self._clock()
        state.executed += len(block.code) + 1
        state.blocks.append(number)
        for piece in self._pieces[number]:
            state.registers = registers
            state.fault = self.machine.execute(piece)
            if state.fault:
                raise _Stopped
            written.update(*map(writes, piece.code))
            if isinstance(piece.code[-1], (Load, Store)):
                yield piece.code[-1].line
        if block.call:
            state.registers = registers
            self.machine.call(block.call)
            written.update(block.call.dests)
            yield block.call.line

    def successor(self, number: int, registers: _Registers) -> int:
        block = self.cfg.blocks[number]
        return block.successors[block.condition is not None and not registers.get(block.condition)]


def _pieces(block: Block) -> list[Block]:
    ends = [
        n for n, each in enumerate(block.code, 1) if isinstance(each, (Load, Store)) or n == len(block.code)
    ]
    return [block._replace(code=block.code[a:b], decoded=[]) for a, b in zip([0, *ends], ends, strict=False)]


@dataclass(eq=False, repr=False)
class _Task:
    stage: int
    copy: int
    trip: int
    steps: Iterator[int]
    last_ran: int = 0


class _Threads:
    """One run of a `stages` block. The copies of a parallel stage take its trips in rotation."""

    def __init__(self, runner: _Runner, entry: int, registers: _Registers) -> None:
        self._runner, self._registers, self._stages = runner, registers, runner.cfg.staged[entry]
        self._line, self._random = runner.cfg.blocks[entry].line, Random(runner.schedule.seed)
        self._copies = [
            [dict(registers) for _ in range(runner.schedule.copies if stage.parallel else 1)]
            for stage in self._stages
        ]
        self._started, self._done = [0] * len(self._stages), [0] * len(self._stages)
        self._messages: list[dict[int, _Registers | None]] = [{} for _ in self._stages]
        self._running: dict[tuple[int, int], _Task] = {}
        self._kept: dict[str, tuple[int, int]] = {}
        self._exit: int | None = None
        self._steering, self._steered = _steering(runner.cfg, self._stages), list[int]()

    def finish(self) -> int:
        """Sets the registers, and gives the block that the first stage jumped out to."""
        turns, last, time = self._runner.machine.state.turns, None, 0
        while task := self._next():
            task.last_ran = time = time + 1
            accesses = turns.pop().accesses if task is last else 0
            turns.append(Turn(task.stage, task.copy, task.trip, accesses + 1, 0))
            line, last = next(task.steps, None), task
            if line is None:
                turns[-1] = turns[-1]._replace(accesses=accesses)
                del self._running[task.stage, task.copy]
            else:
                turns[-1] = turns[-1]._replace(line=line)
        elsewhere = {name for stage in self._stages[1:] for name in stage.keeps}
        self._registers.update({n: value for n, value in self._copies[0][0].items() if n not in elsewhere})
        self._registers.update({name: value for name, (_, value) in self._kept.items()})
        assert self._exit is not None
        return self._exit

    def _next(self) -> _Task | None:
        for number in (
            *range(len(self._stages)),
            *range(len(self._stages)),
        ):  # the last makes room for the first
            self._start(number)
        tasks, order = list(self._running.values()), self._runner.schedule.order
        if order == "random":
            return self._random.choice(tasks) if tasks else None
        if order == "lockstep":
            return min(tasks, key=lambda task: (task.stage, task.last_ran), default=None)
        return (min if order == "oldest" else max)(tasks, key=lambda task: task.trip, default=None)

    def _start(self, number: int) -> None:
        while True:
            while self._done[number] in self._messages[number]:
                self._done[number] += 1
            trip = self._started[number]
            copy = trip % len(self._copies[number])
            first_may = self._exit is None and trip - self._done[-1] < self._runner.schedule.depth
            if (number, copy) in self._running or not (
                trip < self._done[number - 1] if number else first_may
            ):
                return
            self._started[number] += 1
            message = self._messages[number - 1][trip] if number else {}
            if message is None:
                self._messages[number][trip] = None
            else:
                self._running[number, copy] = _Task(
                    number, copy, trip, self._trip(number, copy, trip, message)
                )

    def _trip(self, number: int, copy: int, trip: int, message: _Registers) -> Iterator[int]:
        stage, registers, written = self._stages[number], self._copies[number][copy], set(message)
        registers.update(message)
        if number == 0 and self._steering is not None:
            steered = [registers[name] for name in self._steering]
            if trip and steered == self._steered:
                self._runner.machine.state.endless = self._line
                raise _Stopped
            self._steered = steered
        at = stage.blocks.start
        while at in stage.blocks:
            yield from self._runner.block(at, registers, written)
            at = self._runner.successor(at, registers)
        if at != stage.end:
            self._exit = at
        for name in written.intersection(stage.keeps):
            self._kept[name] = max(self._kept.get(name, (-1, 0)), (trip, registers[name]))
        sent = {name: registers[slot] for name, slot in stage.message}
        self._messages[number][trip] = sent if registers[stage.sent] else None


def _steering(cfg: Cfg, stages: Sequence[StageBlocks]) -> list[str] | None:
    """The registers that decide the first stage's way, and their own next values; None if stores may too."""

    def steps(numbers: range) -> list[Instruction | Call]:
        return [step for n in numbers for step in cfg.blocks[n].steps]

    sources: dict[str, list[Instruction | Call]] = {}
    for step in steps(stages[0].blocks):
        for name in writes(step):
            sources.setdefault(name, []).append(step)
    conditions = filter(None, (cfg.blocks[number].condition for number in stages[0].blocks))
    names = reachable(conditions, lambda name: [n for step in sources.get(name, ()) for n in reads(step)])
    from_memory = any(isinstance(step, (Load, Call)) for name in names for step in sources.get(name, ()))
    stores = any(isinstance(step, (Store, Call)) for stage in stages for step in steps(stage.blocks))
    return None if from_memory and stores else sorted(names)
