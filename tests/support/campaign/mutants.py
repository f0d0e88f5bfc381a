"""The campaign's seed pairs, and the small changes that it makes to their text."""

import re
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from random import Random
from typing import NamedTuple

from tests.support import nests, workloads
from tests.support.campaign.edits import EDITS, edit
from tests.support.mlir import triton_edits
from tests.support.scheduler.nests import NESTS, unproved
from tests.support.threads import loops as threads
from validator import InputError, Source
from validator.batch.pairs import find_pairs
from validator.frontends.formats import format_of
from validator.scheduler.methods import NEST_METHODS


@dataclass(frozen=True)
class Seed:
    name: str
    original: Source
    pipelined: Source

    @property
    def format(self):
        return "triton" if "tt.func" in self.original.text else format_of(self.original)


def generated_seed(number):
    """A small random RTL pair. Bugs in a proof rule show on short loops as well as on long ones."""
    random = Random(number)
    sizes = random.randrange(3, 7), random.choice([1, 2, 2, 2, 3, 3]), random.choice([1, 1, 2, 3])
    shape = "block" if number % 4 == 0 else None
    surrounding = random.choice(["alone"] * 9 + list(workloads.SURROUNDINGS))
    original, pipelined = workloads.make_pair(number, *sizes, shape=shape, surrounding=surrounding)
    return _rtl_seed(f"random{number}", original, pipelined)


def nest_seeds():
    """A nest in each order that the rule for nests is to follow, and what the scheduler makes of others."""
    for order, kernel in zip(nests.ORDERS, cycle(("blur", "filter"))):
        nest = nests.Nest(kernel)
        yield _rtl_seed(f"{kernel}.{order}", nest.plain() + "\n", getattr(nest, order)() + "\n")
    for (name, text), method in zip(NESTS.items(), cycle(NEST_METHODS[1:])):
        yield _rtl_seed(f"{name}.{method}", text, unproved(text, nest=method, method="iterative").text)


def staged_seeds(count=20):
    """Random loops, cut into stages by the partitioner."""
    for number in range(count):
        if stages := threads.staged(original := threads.random_loop(number)):
            yield _rtl_seed(f"staged{number}", original, stages)


def _rtl_seed(name, original, pipelined):
    return Seed(name, Source("made.orig.rtl", original), Source("made.piped.rtl", pipelined))


def stored_seeds(folders, max_lines):
    for pair in find_pairs(folders):
        if isinstance(pair, InputError):
            raise pair
        original, pipelined = map(Source.read, pair)
        name = Path(pair[0]).name.split(".")[0]
        seed = Seed(f"{Path(pair[0]).parent.name}.{name}", original, pipelined)
        if len(_code_lines(seed.format, pipelined.text.splitlines())) <= max_lines:
            yield seed


_CODE = {
    "rtl": re.compile(r"\s*[^#\s]"),
    "mir": re.compile(
        r"\s+(?:[%$]\S+(?:, .*)? = |early-clobber |dead |renamable |[A-Z][\w]+ [%$\d@]|t2?[A-Z])"
    ),
    "mlir": re.compile(r"\s+(?:%\S+ = |(?:memref|vector|affine|scf)\.)"),
    "triton": re.compile(r"\s+(?:ttg|ttng|scf)\.|.* = (?:ttg|ttng|scf)\."),  # the rest is cheap
    "asm": re.compile(r"\s*[a-z][\w.]*\s+[^:=\s]", re.IGNORECASE),
}
_COMMENT = re.compile(r"//|;|::|/\*| @ ")
_TOKEN = re.compile(r"(%bb\.\d+|%\d+|\$\w+|[A-Za-z_][\w]*|0x[\da-fA-F]+|\d+)")
_REGISTER = re.compile(r"(%bb\.|%|\$?[xwrvqdsz])\d+")
_ALIKE = [
    *[("add", "sub"), ("adds", "subs"), ("subs", "sub"), ("cbz", "cbnz"), ("lsr", "lsl", "asr")],
    *[("eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"), ("bne", "beq", "bgt", "bge", "blt")],
    *[("mla", "mls"), ("vadd", "vsub"), ("BNE", "BEQ", "BLT", "BGE", "BLTU", "BGEU"), ("ADD", "SUB")],
    *[("SUBSXri", "ADDSXri"), ("ADDXri", "SUBXri"), ("ADDXrr", "SUBXrr"), ("ADDWrr", "SUBWrr")],
    *[("J2_jumpt", "J2_jumpf"), ("C2_cmpgtui", "C2_cmpgti", "C2_cmpeqi"), ("A2_add", "A2_sub")],
    *[("t2ADDri", "t2SUBri"), ("t2ADDrr", "t2SUBrr"), ("ADD4", "SUBF"), ("BDZ8", "BDNZ8")],
    *[("addi", "subi"), ("addf", "subf", "mulf"), ("divsi", "divui")],
]


def _code_lines(kind, lines):
    first = next((n for n, line in enumerate(lines) if line.startswith("body:")), 0) if kind == "mir" else 0
    return [n for n, line in enumerate(lines) if n >= first and _CODE[kind].match(line)]


def _mutate_machine_code(random, kind, text):
    """Changes a number, a register, a block or an opcode; or drops, repeats or moves an instruction."""
    lines = text.splitlines()
    code = _code_lines(kind, lines)
    position = random.randrange(len(code))
    at = code[position]
    instruction = _COMMENT.split(lines[at])[0]
    words = _TOKEN.split(instruction)
    near = [word for n in code[max(position - 8, 0) : position + 8] for word in _TOKEN.findall(lines[n])]
    changes = []
    for n, word in enumerate(words):
        if word.isdigit():
            changes += [(n, str(int(word) + step)) for step in (1, -1, random.choice([2, 4, 8, 16]))]
        elif register := _REGISTER.fullmatch(word):
            others = [each for each in near if re.fullmatch(re.escape(register[1]) + r"\d+", each)]
            changes += [(n, random.choice(others or [word])) for _ in range(2)]
        changes += [(n, other) for group in _ALIKE if word in group for other in group]
    draw = random.random()
    if changes and draw < 0.6:
        n, words[n] = random.choice(changes)
        lines[at] = "".join(words) + lines[at][len(instruction) :]
    elif draw < 0.7:
        del lines[at]
    else:
        target = code[min(max(position + random.choice([-4, -2, -1, 1, 2, 4]), 0), len(code) - 1)]
        lines.insert(target, lines[at] if draw < 0.75 else lines.pop(at))
    return "\n".join(lines) + "\n"


def _mutate_mlir(random, text):
    """Mostly, one operand becomes another that is used near it. Other changes seldom leave SSA whole."""
    uses = [*re.finditer(r"(?<=[^\s(] |\S\[)%[\w#-]+\b(?!:\d| =|:)", text)]
    if random.random() < 0.3 or not uses:
        return _mutate_machine_code(random, "mlir", text)
    at = random.randrange(len(uses))
    other = random.choice(uses[max(at - 6, 0) : at + 1])
    return text[: uses[at].start()] + other[0] + text[uses[at].end() :]


class Mutant(NamedTuple):
    kind: str
    original: str
    pipelined: str
    meant: str
    """The original, less any declaration that is hidden in it. Inputs are drawn for this text."""


KINDS = ("code", *EDITS, "promises")
_DECLARATION = re.compile(r"^(.*validate: *)?(noalias|assume|out)\b(.*)\n", re.MULTILINE)


def _change_promises(random, kind, text):
    """The original with a promise dropped, changed or hidden, and the same as its author means it."""
    if kind == "mlir":
        return (edit(random, "declarations", kind, text),) * 2
    if kind == "rtl" and random.random() < 0.4:
        labels = ['inside("a")', 'outside("a")', 'inside("a") outside("a")', 'inside("b") outside("a")']
        labels += ['inside("a") local("a")', 'outside("a") local("a") local("b")', "", ""]
        text = re.sub(r"(?m)^.*\b(load|store)\b.*", lambda found: f"{found[0]} {random.choice(labels)}", text)
        return text, text
    if not (declarations := list(_DECLARATION.finditer(text))):
        return text, text
    found = random.choice(declarations)
    before, line, after = text[: found.start()], found[0], text[found.end() :]
    changed = [
        re.sub(r",[^,\n]*$", "", line, flags=re.MULTILINE),
        re.sub(r"\b\d+\b", lambda number: str(int(number[0]) + random.choice([-1, -1, 1])), line),
        line.replace(">=", "!=").replace("==", ">="),
        "",
    ]
    hidden = {"rtl": [f"# {line}"], "asm": [f"#if 0\n{line}#endif\n", f".if 0\n{line}.endif\n"]}.get(kind, [])
    new = random.choice([each for each in changed if each != line] + hidden)
    return before + new + after, before + ("" if new in hidden else new) + after


def mutants(seed, count):
    """Up to `count` different mutants, always in the same order.

    One in five has a second change, which is to the code: a wrong label or promise shows only beside one.
    """
    random, original, pipelined = Random(seed.name), seed.original.text, seed.pipelined.text

    def change_code(text):
        if seed.format == "triton":
            return next(triton_edits.mutants(text, random))[1]
        if text == pipelined and "\nstages {" in f"\n{text}" and random.random() < 0.7:
            return threads.mutant(text, random.random())
        if seed.format == "rtl":
            return workloads.mutate(random, text)
        if seed.format == "mlir":
            return _mutate_mlir(random, text)
        return _mutate_machine_code(random, seed.format, text)

    def change(kind):
        text = change_code(pipelined) if random.random() < 0.2 else pipelined
        if kind == "promises":
            written, meant = _change_promises(random, seed.format, original)
            # The pipelined file may only repeat what the original declares.
            return written != original and Mutant(kind, written, _DECLARATION.sub("", text), meant)
        changed = change_code(text) if kind == "code" else edit(random, kind, seed.format, text)
        return changed != text and Mutant(kind, original, changed, original)

    def draw():
        seen = {(original, *pipelined.split())}
        for _ in range(8 * count):
            mutant = change("code" if random.random() < 0.4 else random.choice(KINDS[1:]))
            if mutant and (words := (mutant.original, *mutant.pipelined.split())) not in seen:
                seen.add(words)
                yield mutant

    return islice(draw(), count)
