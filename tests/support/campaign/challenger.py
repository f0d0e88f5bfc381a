"""Tries to tell two programs apart by running them. It uses the interpreter, and none of the search."""

from collections import Counter
from dataclasses import dataclass
from itertools import islice, permutations, product
from random import Random
from zlib import crc32

from validator.ir import Cond, Load, Op, Store
from validator.ir.analysis.shape import Shape
from validator.ir.cfg import lower
from validator.ir.interleaving import run_interleaved
from validator.ir.interpreter import Input, Run, Schedule, assumptions_hold, byte_addresses, run
from validator.ir.program import reads, writes

INPUTS = 30
DRAWS = 150
OUT_OF_FUEL = "out of fuel"
_SCHEDULES = (Schedule("newest", 50, 3), Schedule("lockstep", 3, 2), Schedule("random", 5, 4, 1), Schedule())
_FILLINGS = ("random", "float", "small", "sparse")


@dataclass
class Trial:
    """An input that meets the declarations, and the original's run on it, which ends without a fault."""

    start: Input
    original: Run


def _byte(filling, salt, address):
    bits = crc32((address // 4).to_bytes(8, "little"), salt) * 0x9E3779B1 >> 16 & 0xFFFFFFFF
    if filling == "float":  # near 1, as a single and as the high half of a double
        bits = bits & 0x807FFFFF | 0x3F800000
    elif filling == "small":
        bits = bits % 5 if address & 4 == 0 or salt & 1 else 0
    elif filling == "sparse" and crc32((address // 8).to_bytes(8, "little"), salt) % 3 == 0:
        bits = 0
    return bits >> 8 * (address % 4) & 0xFF


def _sources(cfg, registers):
    """The registers, and all that they are computed from other than through memory."""
    found, code = set(registers), [each for block in cfg.blocks for each in block.code]
    while True:
        feeding = [each for each in code if not isinstance(each, Load) and found.intersection(writes(each))]
        more = {name for each in feeding for name in reads(each)}
        if more <= found:
            return found
        found |= more


def _read_first(cfg):
    """The registers that some path reads before it writes them."""
    live, changed = [set() for _ in cfg.blocks], True
    while changed:
        changed = False
        for number, block in reversed(list(enumerate(cfg.blocks))):
            names = {block.condition}.union(*[live[successor] for successor in block.successors])
            for each in reversed([*block.code, *[block.call] * bool(block.call)]):
                names = names.difference(writes(each)).union(reads(each))
            changed |= names != live[number]
            live[number] = names
    return live[0] - {None}


def _literals(expression):
    if isinstance(expression, Cond):
        return [value for arg in expression.args for value in _literals(arg)]
    return [expression] if isinstance(expression, int) else []


def breaks_noalias(steps, pointers, pointer_width):
    """Follows derivation through one run, byte by byte, as the language reference defines it."""
    derived, held, users, written = {name: frozenset([name]) for name in pointers}, {}, {}, set()

    def origins(names):
        return frozenset().union(*[derived.get(name, ()) for name in names])

    for instruction, operands, _, _ in steps:
        subtracts = isinstance(instruction, Op) and instruction.opcode == "sub"
        result = origins(instruction.args[:1] if subtracts else reads(instruction))
        if isinstance(instruction, (Load, Store)):
            size = instruction.width // 8
            span = byte_addresses(operands[0], size, pointer_width) if operands else ()
            for byte in span:
                users.setdefault(byte, set()).add(origins(instruction.address[:2]))
            if isinstance(instruction, Store):
                written.update(span)
                held.update(dict.fromkeys(span, origins([instruction.value])))
            result = frozenset().union(*[held.get(byte, ()) for byte in span])
        derived.update(dict.fromkeys(writes(instruction), result))
    return any(len(users[byte]) > 1 for byte in written)


def breaks_labels(accesses, pointer_width):
    """Whether two accesses share a byte although a front end's labels say that they do not."""
    users = {}
    for instruction, address, _, block_run in accesses:
        if alias := instruction.alias:
            user = (alias, block_run if alias.local else -1, isinstance(instruction, Store))
            for byte in byte_addresses(address, instruction.width // 8, pointer_width):
                users.setdefault(byte, set()).add(user)
    return any(
        stores and alias.separators(other, block_run == other_run)
        for group in users.values()
        for alias, block_run, stores in group
        for other, other_run, _ in group
    )


def admit(pair, cfg, start, fuel, fill=None):
    """The run of the original, given as `cfg`, if it ends and the input meets the declarations."""
    if not assumptions_hold(pair, start):
        return None
    pointers = pair.original.declarations.noalias
    original = run(cfg, start, fuel, fill=fill, trace=bool(pointers))
    if not original.ended or breaks_labels(original.accesses, cfg.pointer_width):
        return None
    return None if breaks_noalias(original.steps, pointers, cfg.pointer_width) else original


def difference(pair, trial, fuel=None):
    """How the pipelined program differs on the trial, where only what the original touches is mapped."""
    start, original = trial.start, trial.original
    runner = run_interleaved if pair.is_staged else run
    pipelined = runner(pair.pipelined_cfg, start, fuel or 20 * original.executed + 3000, within=original)
    if pipelined.fault:
        return pipelined.fault.kind
    if not pipelined.ended:
        return OUT_OF_FUEL

    def changed(memory):
        return {byte: value for byte, value in memory.items() if value != start.memory.get(byte, 0)}

    def events(each):
        return [(call.name, args, call.is_one_way or changed(memory)) for call, args, memory in each.calls]

    if any(original.registers.get(name, 0) != pipelined.registers.get(name, 0) for name in pair.observed):
        return "register"
    if any(
        original.memory[byte] != pipelined.memory.get(byte, start.memory.get(byte, 0))
        for byte in original.written
    ):
        return "memory"
    return "call" if events(original) != events(pipelined) else None


class Challenger:
    """Inputs for one original. They are drawn once, and tried on each of its translations."""

    def __init__(self, pair):
        self._pair, self._random = pair, Random(0)
        self._cfg = cfg = lower(pair.original, pair.widths)
        code = [each for block in cfg.blocks for each in block.code]
        inputs = _read_first(cfg) | pair.assumed_registers
        accesses = [each for each in code if isinstance(each, (Load, Store))]
        addresses = [each.address for each in accesses]
        self._items = [1, 4, 8, 16, *sorted({each.width // 8 for each in accesses}) * 4]
        tested = _sources(cfg, [block.condition for block in cfg.blocks]) | pair.assumed_registers
        based = _sources(cfg, [address.base for address in addresses])
        indices = _sources(cfg, [address.index for address in addresses])
        tested |= _sources(cfg, [each.guard for each in accesses])
        self._pointers = sorted(n for n in inputs & based - indices if pair.widths[n] >= cfg.pointer_width)
        self.counters = sorted(inputs & (tested | based | indices))
        self._literals = [
            value for each in pair.original.declarations.assumptions for value in _literals(each.condition)
        ]
        self.trials = self._collect(45 * (len(code) + len(cfg.blocks)))
        self.trials = self.trials or self._collect(50_000, DRAWS // 8)
        if any(loop.depth for loop in Shape(cfg, ()).loops.values()):
            self.trials += filter(None, map(self._of_sizes, self._nest_sizes()))

    def fits(self, pair):
        own = self._pair
        return (own.original, own.observed) == (pair.original, pair.observed) and all(
            own.widths.get(name, width) == width for name, width in pair.widths.items()
        )

    def challenge(self, pair, fuel=None):
        """The first difference seen, or None. Running out of fuel is given only if nothing else is seen."""
        unset = {
            name: Random(name).getrandbits(width)
            for name, width in pair.widths.items()
            if name not in self._pair.widths
        }
        endless = 0
        for trial, schedule in product(self.trials, _SCHEDULES if pair.is_staged else [Schedule()]):
            start = Input(unset | trial.start.registers, trial.start.memory) if unset else trial.start
            found = difference(pair, Trial(start._replace(schedule=schedule), trial.original), fuel)
            endless += found == OUT_OF_FUEL
            if found and (found != OUT_OF_FUEL or endless > 2):
                return found
        return OUT_OF_FUEL if endless else None

    def _collect(self, fuel, draws=DRAWS):
        """Draws inputs afresh or varies one that ran, and keeps a few for each kind of run."""
        kept, seen, random = {}, Counter(), self._random
        for _ in range(draws):
            filling, salt = random.choice(_FILLINGS), random.getrandbits(32)
            registers = self._data(filling)
            style = random.choice(["apart", "overlapping", "overlapping", "extreme"])
            if kept and random.random() < 0.5:
                earlier = min(
                    random.choices(list(kept.values()), k=2), key=lambda each: each.original.executed
                )
                registers |= {name: earlier.start.registers[name] for name in self.counters}
                self._vary(registers, style)
            else:
                self._place(registers, style)
            if trial := self._trial(registers, filling, salt, fuel):
                # The number of bytes touched tells the ways to overlap apart.
                kind = (len(trial.original.blocks), len(trial.start.memory), style)
                seen[kind] += 1
                kept[seen[kind], *kind] = trial
        # Every short trip count comes first, as the edge cases lie there; then the rarest kinds of run.
        by_length = {key[1]: key for key in random.sample(list(kept), len(kept))}
        shortest = [by_length[length] for length in sorted(by_length)[: INPUTS // 3]]

        def commonness(key):
            repeats, length, _, style = key
            idle = length == min(by_length)
            return repeats + idle + (style != "overlapping") * random.randrange(2), random.random() * length

        rarest = sorted(kept, key=commonness)
        trials = [kept[key] for key in dict.fromkeys(shortest + rarest)][:INPUTS]
        random.shuffle(trials)
        return trials

    def _trial(self, registers, filling, salt, fuel):
        registers = {name: value % (1 << self._pair.widths[name]) for name, value in registers.items()}

        def fill(load, address):
            span = byte_addresses(address, load.width // 8, self._cfg.pointer_width)
            return int.from_bytes(bytes(_byte(filling, salt, byte) for byte in span), "little")

        original = admit(self._pair, self._cfg, Input(registers), fuel, fill)
        memory = {byte: _byte(filling, salt, byte) for byte in original.memory} if original else {}
        return original and Trial(Input(registers, memory), original)

    def _nest_sizes(self):
        """A nest is idle if any size is 0. Any of them may be a stride, or have to pass a tile of 32."""
        names = [name for name in self.counters if name not in self._pointers]
        strides = [{name: 16} for name in names[:6]] * 3
        long_rows = [{row: 34, stride: 48} for row, stride in islice(permutations(names, 2), 12)]
        for large in [{}, {}, *strides, *long_rows]:
            most = 3 if len(large) > 1 else 5
            yield {name: self._random.randint(2, most) for name in names} | large

    def _of_sizes(self, sizes):
        arrays = {name: self.array(number) for number, name in enumerate(self._pointers)}
        return self._trial(self._data("float") | arrays | sizes, "float", self._random.getrandbits(32), 5000)

    def _data(self, filling):
        salt = self._random.getrandbits(32)
        return {
            name: sum(_byte(filling, salt, 64 * number + n) << 8 * n for n in range((width + 7) // 8))
            for number, (name, width) in enumerate(self._pair.widths.items())
        }

    def _small(self):
        random = self._random
        if self._literals and random.random() < 0.3:
            return random.choice(self._literals) * random.choice([1, 1, 2, 3]) + random.randrange(3)
        return random.randrange(random.choice([1, 1, 3, 5, 10, 25]))

    def _edge(self, name, kind):
        """Just below where a signed or an unsigned number wraps, at the register's width or at 32 bits."""
        width = self._pair.widths[name]
        return (1 << width - 1, 0, 1 << min(width, 32) - 1, 1 << min(width, 32))[kind]

    def array(self, number):
        """Where an array starts. Those that overlap are near number -1."""
        return (number + 2) << self._cfg.pointer_width // 2 + 2

    def _place(self, registers, style):
        random = self._random
        kind, below, item = random.randrange(4), random.randrange(16), random.choice(self._items)
        for name in self.counters:
            registers[name] = self._small() * random.choice([1, 1, 1, item])
            if style == "extreme" and random.random() < 0.8:
                registers[name] += self._edge(name, kind) - below
        for number, name in enumerate(self._pointers):
            if style == "overlapping" and random.random() < 0.8:
                registers[name] = self.array(-1) + item * random.randrange(random.choice([2, 3, 8]))
            elif random.random() < 0.9:
                registers[name] = self.array(number)
        if random.random() < 0.5:
            self._vary(registers, "apart")

    def _vary(self, registers, style):
        """Moves a register a little, or next to another, as the end of an array lies near its start."""
        random = self._random
        if not self.counters:
            return
        name, other = random.choice(self.counters), random.choice(self.counters)
        step = random.choice(self._items) * random.choice([1, 1, -1])
        if style == "extreme":
            registers[name] = self._edge(name, random.randrange(4)) + random.randrange(-3, 3)
        elif style == "overlapping" and len(self._pointers) > 1:
            name, other = random.sample(self._pointers, 2)
            registers[name] = registers[other] + step * random.randrange(4)
        elif random.random() < 0.5:
            registers[name] = registers[other] + step * self._small()
        else:
            registers[name] += random.choice([1, 1, step]) * random.randrange(-2, 6)
