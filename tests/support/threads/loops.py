"""Random loops with branches, exits, inner loops and lists; their inputs; their stages, right and wrong."""

import re
from itertools import count
from random import Random

from validator import parse, show
from validator.core.clock import Clock
from validator.ir.interpreter import Input
from validator.ir.link import link
from validator.scheduler import load_machine
from validator.scheduler.threads.loops import Cutter

ARENA, ARENA_BYTES = 0x10000000, 0x20000
"""Where all the memory of a run lies."""
_ARRAYS = {"x": 0x100, "y": 0x4100, "z": 0x8100, "table": 0xC100, "p": 0x10000}
_NODE = 32


class _Writer:
    def __init__(self, seed):
        self.random, self._numbers = Random(seed), count()
        self.values = ["a", "b", "i"]
        self.walks = False

    def value(self):
        return self.random.choice(self.values[-4:] if self.random.random() < 0.7 else self.values)

    def dest(self):
        name = self.random.choice(["s", "t"]) if self.random.random() < 0.15 else f"v{next(self._numbers)}"
        self.values.append(name)
        return name

    def condition(self):
        a, b = self.value(), self.value()
        return self.random.choice(
            [f"{a} & 1", f"{a} < {b}", f"{a} % 3 == 0", f"{a} & 2 && ult({b}, 50)", f"!({a} & 4)"]
        )

    def address(self, array):
        choices = [f"{array} + i*8", f"{array} + i*8", f"{array} + i*8 + {self.random.choice((8, -8, 4))}"]
        return self.random.choice(choices + ["p + 8", "p + 16"] * (self.walks and array == "x"))

    def simple(self):
        random, a, b = self.random, self.value(), self.value()
        kind = random.choice(
            ["op"] * 6 + ["load"] * 3 + ["store"] * 2 + ["sum", "copy", "opaque", "table", "rare"]
        )
        if kind == "op":
            operand = random.choice([b, b, random.randrange(1, 9)])
            return [
                f"{self.dest()} = {random.choice(['add', 'sub', 'mul', 'xor', 'lshr', 'or'])} {a}, {operand}"
            ]
        if kind == "load":
            guard = f" if {a}" * (random.random() < 0.1)
            return [f"{self.dest()} = load [{self.address(random.choice('xxxy'))}]{guard}"]
        if kind == "store":
            return [
                f"store [{self.address(random.choice('yz'))}], {a}" + f" if {b}" * (random.random() < 0.1)
            ]
        if kind == "sum":
            return [f"sum = {random.choice(['add', 'xor'])} sum, {a}"]
        if kind == "table":
            k, old = self.dest(), self.dest()
            return [
                f"{k} = and {a}, 7",
                f"slot = and {k}, 7",
                f"{old} = load [table + slot*8]",
                f"store [table + slot*8], {b}",
            ]
        if kind == "rare":
            return random.choice([[f"odd = or {b}, 1", f"{self.dest()} = udiv {a}, odd"], [f"last = {a}"]])
        return [f"{self.dest()} = {a}" if kind == "copy" else f"{self.dest()} = @work {a}"]

    def block(self, size, depth, exits):
        lines = []
        for _ in range(size):
            kind = self.random.choice(["simple"] * 9 + ["if", "else", "inner", "jump"] * (depth < 2))
            lines += self.simple() if kind == "simple" else self.compound(kind, depth, exits)
        return lines

    def compound(self, kind, depth, exits):
        random, label, test, known = (
            self.random,
            f"l{next(self._numbers)}",
            self.condition(),
            len(self.values),
        )
        if kind == "jump":
            arm = [
                f"if {test} goto {label}",
                f"found = {self.value()}",
                f"goto {random.choice(exits)}",
                f"{label}:",
            ]
            return random.choice([arm, [f"if {self.value()} % 7 == 3 goto {random.choice(exits)}"]])
        carried = self.value() if kind == "inner" else None
        first = self.block(random.randint(1, 3), depth + 1, exits + [label] * 2 * (kind == "inner"))
        if kind == "inner":
            j, mixed = f"j{next(self._numbers)}", self.dest()
            body = [*first, f"{mixed} = mul {mixed}, {self.value()}", f"{j} = add {j}, 1"]
            bottom = [f"{label}_top:", *body, f"if {j} < 3 goto {label}_top"]
            loop = random.choice([[f"loop {j} < {random.choice(['2', 'm'])} {{", *body, "}"], bottom])
            return [f"{j} = 0", f"{mixed} = {carried}", *loop, f"{label}:"]
        merged, ours = f"v{next(self._numbers)}", self.value()
        del self.values[known + (random.random() < 0.1) :]
        if kind == "if":
            lines = [
                f"{merged} = {self.value()}",
                f"if {test} goto {label}",
                *first,
                f"{merged} = {ours}",
                f"{label}:",
            ]
        else:
            second = [*self.block(random.randint(1, 2), depth + 1, exits), f"{merged} = {self.value()}"]
            del self.values[known:]
            lines = [
                f"if {test} goto {label}",
                *first,
                f"{merged} = {ours}",
                f"goto {label}_end",
                f"{label}:",
            ]
            lines += [*second, f"{label}_end:"]
        self.values.append(merged)
        return lines

    def loop(self, name, size):
        form = self.random.choice(["counted", "counted", "list", "bottom", "rotated"])
        self.walks, self.values = form == "list", ["a", "b", "i"]
        body = self.block(size, 0, [f"{name}_next", f"{name}_done", f"{name}_left"])
        body += [f"store [z + i*8], {self.value()}", f"{name}_next:", "i = add i, 1"]
        top = f"{name}_top"
        lines = {
            "counted": ["loop i < n {", *body, "}"],
            "list": [f"{top}:", f"if p == 0 goto {name}_done", *body, "p = load [p]", f"goto {top}"],
            "bottom": [f"{top}:", *body, f"if i < n goto {top}"],
            "rotated": [f"goto {name}_test", f"{top}:", *body, f"{name}_test:", f"if i < n goto {top}"],
        }[form]
        return ["i = 0", *lines, f"{name}_done:", "sum = add sum, 1", f"{name}_left:"]


def random_loop(seed, size=None):
    writer = _Writer(seed)
    random = writer.random
    lines = writer.loop("first", size or random.randint(3, 12))
    if random.random() < 0.1:
        lines += writer.loop("second", 4)
    head = ["reg sum, last, found, s, y, z, table: i64"]
    head += [random.choice(["noalias y, z, table"] * 5 + ["noalias z", ""])]
    head += [random.choice(["out sum", "out sum, last, found, i", "out s, sum", ""])]
    return "\n".join([*head, *lines]) + "\n"


def work(key):
    """What the C driver makes of `@work`."""
    (operand,) = key[3]
    return operand * 0x9E3779B97F4A7C15 % (1 << 64) >> 7 ^ operand % (1 << 57)


def arena_input(pair, trips, seed, overlapping=False):
    """The input and its arena: arrays, of which x has a 0 after so many words, and a list that long."""
    random = Random(seed)
    wide = random.random() < 0.5
    words = [random.getrandbits(64) if wide else random.randrange(1, 100) for _ in range(509)]
    data = bytearray(b"".join(word.to_bytes(8, "little") for word in words) * 33)[:ARENA_BYTES]
    data[_ARRAYS["x"] + 8 * trips : _ARRAYS["x"] + 8 * trips + 8] = bytes(8)
    nodes = [_ARRAYS["p"] + _NODE * n for n in range(trips)]
    random.shuffle(nodes)
    for node, following in zip(nodes, [*[ARENA + each for each in nodes[1:]], 0], strict=False):
        data[node : node + 8] = following.to_bytes(8, "little")
    registers = {name: random.randrange(100) % (1 << width) for name, width in pair.widths.items()}
    placed = {name: ARENA + offset for name, offset in _ARRAYS.items()}
    if overlapping:
        placed |= {
            name: placed["x"] + random.choice((0, 8, -8, 16, 4))
            for name in random.sample(sorted(placed)[1:], 2)
        }
    placed |= {"p": ARENA + nodes[0] if nodes else 0, "n": trips, "i": 0, "m": random.randrange(4)}
    registers |= {name: value for name, value in placed.items() if name in registers}
    return Input(registers, _Bytes(data), exact=work), data


class _Bytes(dict):
    """As a dict of every byte would be, but quick to make."""

    def __init__(self, data):
        self._data = data

    def get(self, address, default=None):
        return self._data[address - ARENA] if 0 <= address - ARENA < ARENA_BYTES else default


def staged(text, threads=4):
    """The loops cut, whether that pays or not; None if none can be."""
    program = parse(text)
    cutter = Cutter(link(program, program), load_machine("vliw4"), threads, Clock(60), eager=True)
    return None if cutter.program() is program else show(cutter.program())


def mutant(text, seed):
    """One slip of the kind that a person, or a partitioner, makes."""
    random, lines = Random(seed), text.split("\n")
    inside = [n for n, line in enumerate(lines) if line.startswith("    ") and not line.endswith(("{", "}"))]
    heads = [n for n, line in enumerate(lines) if re.match(r"  (parallel )?stage ", line)]
    lists = [n for n, line in enumerate(lines) if re.match(r"  (queue|(parallel )?stage keeps) ", line)]
    kind, at = (
        random.choice(["move", "move", "drop", "twice", "parallel", "list", "name"]),
        random.choice(inside),
    )
    if kind == "move":
        lines.insert(random.choice([*inside, *[head + 1 for head in heads]]), lines.pop(at))
    elif kind == "drop":
        del lines[at]
    elif kind == "twice":
        lines.insert(random.choice(inside), lines[at])
    elif kind == "parallel":
        at = random.choice(heads[1:])
        lines[at] = (
            lines[at].replace("parallel ", "") if "parallel" in lines[at] else f"  parallel{lines[at][1:]}"
        )
    else:
        at = random.choice(lists) if kind == "list" and lists else at
        word = r"\b(?:v\d+\w*|[abist]|sum|last|\w+_sent\d*)\b"
        names, found = re.findall(word, text), list(re.finditer(word, lines[at]))
        for each in random.sample(found, min(1, len(found))):
            lines[at] = lines[at][: each.start()] + random.choice(names) + lines[at][each.end() :]
    return "\n".join(lines)
