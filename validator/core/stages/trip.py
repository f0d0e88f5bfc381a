"""Evaluates all the paths of one trip at once. It knows nothing of memory: that is left to its events."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Sequence
from typing import NamedTuple

from validator.core.clock import Clock
from validator.core.evaluate import Evaluator, State
from validator.core.memory import Footprint, Memory
from validator.core.obligations import Open, WellFormed, demand
from validator.core.rewrite import RULES
from validator.core.stages.guards import ALWAYS, NEVER, Guards
from validator.core.stages.spelling import Point, loop_words
from validator.core.terms import MEMORY, Term, Terms
from validator.ir.analysis.trips import InnerLoop, Tangled, trip_parts
from validator.ir.cfg import Cfg
from validator.ir.operations import OPERATIONS
from validator.ir.program import Call, Instruction, Load, Op, Opaque, Store, reads, writes

Step = Instruction | Call
_Origin = tuple[int, str, bool] | None
"""For a value from before the trip: its stage and register, and whether it is only kept and never read."""


class Event(NamedTuple):
    """An access, a call, an operation that may fault, or a whole inner loop."""

    work: Hashable
    """What it does, with the terms of its operands."""
    guard: int
    point: Point
    steps: Sequence[Step]
    address: Term | None = None
    """Of a single access."""

    @property
    def writes(self) -> bool:
        return any(isinstance(step, (Store, Call)) for step in self.steps)


class Held(NamedTuple):
    """What a register holds where a guard is true."""

    guard: int
    term: Term
    origin: _Origin = None


class Symbols:
    """What the two programs' trips share, so that equal values are one term."""

    def __init__(self, clock: Clock) -> None:
        self.terms, self.guards, self.clock = Terms(RULES), Guards(), clock
        self._variables: dict[Hashable, Term] = {}
        self._numbers: dict[Hashable, int] = {}

    def variable(self, key: Hashable, width: int) -> Term:
        """One for each key. That of a register's name is its value at the head of the original's loop."""
        if key not in self._variables:
            self._variables[key] = self.terms.variable("", width)
        return self._variables[key]

    def number(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def merged(self, values: Sequence[Held]) -> Term:
        cases = self.grouped([Held(guard, term) for guard, term, _ in values])
        return cases[0].term if len(cases) == 1 else self.variable(frozenset(cases), cases[0].term.width)

    def grouped(self, values: list[Held]) -> list[Held]:
        guards: dict[tuple[Term, _Origin], list[int]] = {}
        for guard, term, origin in values:
            guards.setdefault((term, origin), []).append(guard)
        return [Held(self.guards.any_of(each), *value) for value, each in guards.items()]


class Trip:
    """`perform` gives the same number for events only if they have the same results.

    `use` is told of each value that the work depends on.
    """

    def __init__(
        self,
        symbols: Symbols,
        cfg: Cfg,
        perform: Callable[[Event], int],
        use: Callable[[Held, Step | None], None] = lambda held, step: None,
        stage: int = 0,
    ) -> None:
        self._symbols, self._terms, self._guards = symbols, symbols.terms, symbols.guards
        self._cfg, self._perform, self._use, self._stage = cfg, perform, use, stage
        self._evaluator = Evaluator(symbols.terms, cfg.widths, cfg.pointer_width)
        self._unused = Memory(symbols.terms, symbols.variable(None, MEMORY), set()), Footprint()
        self._written: dict[str, list[Held]] = {}

    def run(self, head: int, inside: Collection[int], guard: int) -> dict[int, int]:
        """The guard with which the trip leaves for each block: `head`, or one that is not `inside`."""
        try:
            parts = trip_parts(self._cfg, head, inside)
        except Tangled:
            raise Open(WellFormed("each inner loop has one entry")) from None
        arriving = {head: guard}
        for part in parts:
            self._symbols.clock.left()
            if (guard := arriving.pop(part.block, NEVER)) != NEVER:
                ways = (
                    self._loop(part.block, part.loop, guard) if part.loop else self._block(part.block, guard)
                )
                for target, way in zip(part.successors, ways, strict=True):
                    arriving[target] = self._guards.any_of((arriving.get(target, NEVER), way))
        return {target: way for target, way in arriving.items() if way != NEVER}

    def held(self, name: str, guard: int, kept: bool = False) -> list[Held]:
        """A register's values, with guards that divide `guard` among them."""
        values = []
        for value in reversed(self._written.get(name, ())):
            if guard == NEVER:
                break
            if (part := self._guards.both(guard, value.guard)) != NEVER:
                values.append(value._replace(guard=part))
                guard = self._guards.without(guard, part)
        if guard != NEVER:
            first = self._symbols.variable(name, self._cfg.widths[name])
            values.append(Held(guard, first, (self._stage, name, kept)))
        return values if len(values) == 1 else self._symbols.grouped(values)

    def write(self, name: str, values: Sequence[Held]) -> None:
        self._written.setdefault(name, []).extend(values)

    def value(self, name: str, guard: int, reader: Step | None = None, kept: bool = False) -> Term:
        return self._symbols.merged(self._used(name, guard, reader, kept))

    def where_set(self, name: str, guard: int, reader: Step | None = None) -> int:
        """The part of `guard` in which a register is not 0."""
        guards, values = self._guards, self._used(name, guard, reader)
        return guards.any_of(
            guards.both(each.guard, guards.of(self._terms.truth(each.term))) for each in values
        )

    def _used(self, name: str, guard: int, reader: Step | None, kept: bool = False) -> list[Held]:
        values = self.held(name, guard, kept)
        for value in values:
            self._use(value, reader)
        return values

    def _block(self, number: int, guard: int) -> tuple[int, ...]:
        for position, step in enumerate(self._cfg.blocks[number].steps):
            if isinstance(step, (Load, Store)):
                self._access(step, guard, (number, position))
            elif isinstance(step, Call):
                operands = tuple(self.value(name, guard, step) for name in step.args)
                widths = tuple(self._cfg.widths[name] for name in step.dests)
                event = self._perform(Event((step.name, operands, widths), guard, (number, position), [step]))
                for result, name in enumerate(step.dests):
                    self.write(name, [Held(guard, self._symbols.variable((event, result), widths[result]))])
            elif isinstance(step, Op) and step.opcode == "copy" and isinstance(step.args[0], str):
                self.write(step.dest, self.held(step.args[0], guard))
            else:
                self._compute(step, guard, (number, position))
        block = self._cfg.blocks[number]
        if block.condition is None:
            return (guard,) * len(block.successors)
        taken = self.where_set(block.condition, guard, Op("", "copy", (), line=block.branch_line))
        return taken, self._guards.without(guard, taken)

    def _compute(self, step: Op | Opaque, guard: int, point: Point) -> None:
        operands = {name: self._used(name, guard, step) for name in reads(step)}
        cases = [(guard, {name: self._symbols.merged(values) for name, values in operands.items()})]
        flags = [name for name, values in operands.items() if len(values) > 1]
        is_test = isinstance(step, Op) and OPERATIONS[step.opcode].shape == "compare"
        if is_test and len(flags) == 1 and all(each.term.op == "const" for each in operands[flags[0]]):
            # Its value says which path was taken.
            cases = [(each.guard, cases[0][1] | {flags[0]: each.term}) for each in operands[flags[0]]]
        memory, footprint = self._unused
        for case, registers in cases:
            for fault, _ in self._evaluator.run([step], State(registers, memory), footprint, None).risks:
                if fault is not self._terms.const(0, 1):
                    self._perform(Event(fault, case, point, [step]))
            for name in writes(step):
                self.write(name, [Held(case, registers[name])])

    def _access(self, access: Load | Store, guard: int, point: Point) -> None:
        demand(not access.address.span, "an access has a fixed size")
        made = self.where_set(access.guard, guard, access) if access.guard else guard
        values = [Held(self._guards.without(guard, made), self._terms.const(0, access.width))]
        if made != NEVER:
            registers = {name: self.value(name, made, access) for name in reads(access)}
            address = self._evaluator.address(access, registers)
            data = (
                self._evaluator.read(registers, access.value, access.width)
                if isinstance(access, Store)
                else None
            )
            event = self._perform(Event((address, access.width, data), made, point, [access], address))
            values.append(Held(made, self._symbols.variable((event, 0), access.width)))
        if isinstance(access, Load):
            self.write(access.dest, values)

    def _loop(self, entry: int, loop: InnerLoop, guard: int) -> list[int]:
        """Its results, the way that it leaves and what it has written depend on its inputs and on memory."""
        symbols, guards = self._symbols, self._guards
        words, registers, exits = loop_words(self._cfg, entry, loop)
        steps = [step for number in loop.blocks for step in self._cfg.blocks[number].steps]
        steps = steps or [Op("", "copy", (), line=self._cfg.blocks[entry].branch_line)]
        readers = {name: step for step in reversed(steps) for name in reads(step)}
        inputs = [self.value(n, guard, readers.get(n, steps[0])) for n in registers if n in loop.inputs]
        event = self._perform(Event((symbols.number(words), *inputs), guard, (entry, 0), steps))
        for result, name in enumerate(registers):
            if name in loop.written:
                wrote = (
                    ALWAYS
                    if name in loop.renewed
                    else guards.of(symbols.variable((event, "wrote", result), 1))
                )
                value = symbols.variable((event, result), self._cfg.widths[name])
                self.write(name, [Held(guards.both(guard, wrote), value)])
        ways = {}
        for number, edge in enumerate(exits, 1):
            leaves = (
                ALWAYS if number == len(exits) else guards.of(symbols.variable((event, "exit", number), 1))
            )
            ways[edge], guard = guards.both(guard, leaves), guards.without(guard, leaves)
        return [ways[edge] for edge in loop.exits]
