"""A counterexample in the user's terms."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from validator.decide.findings import Counterexample
from validator.diagnose.values import is_lifted, plural, show_value
from validator.ir.analysis.shape import NaturalLoop, Shape
from validator.ir.interpreter import Run, cell_bytes
from validator.ir.link import Pair
from validator.ir.operations import signed
from validator.ir.program import Address, Load, Store
from validator.refute.counterexample import Witness
from validator.refute.evidence import Evidence
from validator.refute.inputs import Inputs
from validator.refute.trials import Trial

_MOST_CELLS = 200  # more than a report has room for
_LOWEST_ARRAY = 0x800  # below it, a pointer that steers a loop reads better as a count


def count_trips(ran: Run, original: Shape, outermost: bool = False) -> int:
    """How often the body of the original's busiest loop ran."""
    runs = Counter(ran.blocks)
    blocks = original.cfg.blocks
    bodies = [
        max(_on_every_trip(loop, original), key=lambda n: (len(blocks[n].code), n))
        for loop in original.loops.values()
        if not (outermost and loop.depth)
    ]
    return max((runs[number] for number in bodies), default=0)


def _on_every_trip(loop: NaturalLoop, shape: Shape) -> Iterator[int]:
    """The blocks that no branch inside the loop jumps over."""
    furthest = 0
    for number in sorted(loop.blocks, key=shape.rank.__getitem__):
        if shape.rank[number] >= furthest:
            yield number
        ahead = [shape.rank[each] for each in shape.cfg.blocks[number].successors if each in loop.blocks]
        furthest = max([furthest, *ahead])


class Landmarks:
    """Speaks of one input's addresses and counts by the registers that hold them."""

    def __init__(self, pair: Pair, trial: Trial, inputs: Inputs) -> None:
        counts = [name for name in inputs.steering if name not in inputs.pointers]
        if len(pair.shapes[0].loops) == 1:  # what only steers a branch in the body is no count
            counts = [name for name in counts if name in pair.shapes[0].counting]
        self._counts = {name: value for name in counts if (value := trial.start.registers[name])}
        self._bases = {name: trial.start.registers[name] for name in inputs.pointers}
        self._width = pair.original.pointer_width

    def count(self, trips: int) -> str:
        """The register that holds the trip count, if there is just one."""
        return next(iter(self._counts)) if list(self._counts.values()) == [trips] else ""

    def when(self, trips: int) -> str:
        return f"when {self.count(trips)} = {trips}" if self.count(trips) else f"with {plural(trips, 'trip')}"

    def sizes(self) -> str:
        return ", ".join(f"{name} = {value}" for name, value in self._counts.items())

    def address(self, address: int) -> str:
        """An address from the nearest pointer."""
        offsets = [
            (signed(self._width, (address - base) % (1 << self._width)), name)
            for name, base in self._bases.items()
        ]
        offset, name = min(offsets, key=lambda pair: abs(pair[0]), default=(1 << 24, ""))
        if abs(offset) >= 1 << 24:
            return f"[{address:#x}]"
        return f"[{name} {'-' if offset < 0 else '+'} {abs(offset)}]" if offset else f"[{name}]"


def _difference(pair: Pair, witness: Witness, names: Landmarks, inputs: Inputs) -> str:
    kind, register, address, width, expected, found, line, _ = witness.difference
    place = f"line {line}" if line else "the pipelined program"
    if kind in ("register", "memory"):
        stores = [
            a.instruction
            for a in witness.trial.original.accesses
            if a.address == address and isinstance(a.instruction, Store)
        ]
        floating = register in inputs.floats or (
            kind == "memory" and any(store.floating for store in stores[:1])
        )
        what = register or f"{names.address(address)} ({address:#x})"
        values = [
            hex(value)
            if register in inputs.pointers and value >= _LOWEST_ARRAY
            else show_value(value, width, floating)
            for value in (found, expected)
        ]
        stored = f" (stored on line {line})" if line else ""
        if _is_invented(pair, witness):
            return f"{what}{stored} is not what the original gives"
        return f"{what} is {values[0]}{stored}, but the original gives {values[1]}"
    if witness.lie:
        both = f"lines {line} and {witness.lie.other} both touch {names.address(address)} ({address:#x})"
        return f"a memory operand lies: {both}, but {witness.lie.words}"
    span = f"{plural(width // 8, 'byte')} at {names.address(address)} ({address:#x})"
    return {
        "unmapped": f"{place} touches {span}, outside what the original touches",
        "read-only": f"{place} writes {span}, where the original only reads",
        "division": f"the division on {place} faults, and the original does not",
        "misaligned": f"the access on {place} is misaligned and faults, and the original does not",
        "undefined": f"{place} has undefined behaviour, and the original has none",
        "call": f"the call of {register} is not made in both programs with the same operands",
        "endless": f"the original ends, but the loop at {place} never does",
    }[kind]


def _is_invented(pair: Pair, witness: Witness) -> bool:
    """Whether the two values that differ come from real instructions whose results were made up."""
    trial = witness.trial
    if not (is_lifted(pair.original.source) and (trial.original.opaque or trial.pipelined.opaque)):
        return False
    return Evidence(pair, trial).is_made_up(witness.difference)


def _what_calls_do(trial: Trial, names: Landmarks) -> str:
    calls = {call.name: call for call, _, _ in trial.original.calls}
    clauses = [
        f", if {name} returns {value} in {calls[name].dests[position]}"
        for (name, position), value in trial.start.returns.items()
        if name in calls
    ]
    for number, stored in trial.start.calls.items():
        for call, _, _ in trial.original.calls[number : number + 1]:
            which = f" (call {number + 1} of the run)" if len(trial.original.calls) > 1 else ""
            for address, byte in stored.items():
                clauses.append(f", if {call.name}{which} stores the byte {byte} at {names.address(address)}")
    return "".join(clauses)


def _cells(trial: Trial, names: Landmarks, inputs: Inputs) -> dict[str, str]:
    """Initial memory that is not 0, in the units in which the original reads it, or writes over it."""
    cells, covered, pair = {}, set[int](), inputs.pair
    named = [(Load(n, Address(0), pair.widths[n]), cell_bytes(pair, n, trial.start)[0]) for n in pair.cells]
    for access, address in (*[event[:2] for event in trial.original.accesses], *named):
        data = {byte: trial.start.memory.get(byte, 0) for byte in range(address, address + access.width // 8)}
        if any(bits and byte not in covered for byte, bits in data.items()):
            covered.update(data)
            floating = access.floating or (isinstance(access, Load) and access.dest in inputs.floats)
            value = int.from_bytes(bytes(data.values()), "little")
            cells[names.address(address)] = show_value(value, access.width, floating)
            if len(cells) == _MOST_CELLS:
                break
    return cells


def describe(pair: Pair, witness: Witness) -> Counterexample:
    trial, start, inputs = witness.trial, witness.trial.start, Inputs(pair)
    names = Landmarks(pair, trial, inputs)
    order = dict.fromkeys(
        [*inputs.steering, *inputs.pointers, *[name for name, value in start.registers.items() if value]]
    )
    shown = {
        name: hex(start.registers[name])
        if name in inputs.pointers and start.registers[name] >= _LOWEST_ARRAY
        else show_value(start.registers[name], pair.widths[name], name in inputs.floats)
        for name in order
        if name not in pair.cells
    }
    shown |= _cells(trial, names, inputs)
    memory: dict[int, bytes] = {}
    for _, run in groupby(enumerate(sorted(start.memory)), key=lambda item: item[1] - item[0]):
        addresses = [address for _, address in run]
        if any(data := bytes(start.memory[address] for address in addresses)):
            memory[addresses[0]] = data
    return Counterexample(
        {name: start.registers[name] for name in order if name not in pair.cells},
        memory,
        _difference(pair, witness, names, inputs) + _what_calls_do(trial, names),
        count_trips(trial.original, pair.shapes[0], outermost=pair.is_staged),
        {} if witness.replayed else trial.original.opaque | trial.pipelined.opaque,
        witness.rests_on_opaque,
        witness.replayed,
        tuple(shown.items()),
        start.calls,
        returns=start.returns,
        schedule=tuple(trial.pipelined.turns),
    )
