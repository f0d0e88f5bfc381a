"""Finds the instruction forms that the assembly front end accepts, by disassembling random encodings.

Usage: python -m tests.support.asm.sweep TARGET [SEED] > tests/asm/forms/TARGET.txt
"""

from __future__ import annotations

import random
import re
import struct
import sys
from collections import defaultdict
from collections.abc import Iterator

import capstone

from validator.frontends.asm.assembler import assemble
from validator.frontends.asm.builder import AsmBuilder
from validator.frontends.asm.elf import read_image
from validator.frontends.asm.image import Image
from validator.frontends.asm.listing import Listing
from validator.frontends.asm.sections import Location, Section
from validator.frontends.asm.tables import Tables
from validator.frontends.asm.target import Target
from validator.frontends.asm.targets import named_target
from validator.frontends.problem import Reading
from validator.ir import InputError, Opaque, Source

# Forms that need a label, open a block or move the stack are written out in forms/*.sequences.txt.
_NEEDS_CONTEXT = re.compile(
    r"\bpc\b|^(adr|auipc|it|vps?t[te]*\b|dls|hint|v?push|v?pop)|^(ldr\w*|prfm) .*, 0x\w+$"
)
_WRONG_IN_UNICORN = re.compile(r"fcvtzs h\d+, h\d+, #")  # it writes 32 bits of a 16-bit result
_RESERVED = re.compile(r"\b(sp|ra|tp)\b|^v\S*\.[isup]\d+ d")  # the qemu harness's registers, and Neon
_REGISTER = re.compile(r"\b(?:([bhsdqvwxr])\d+|[ast]\d+|lr|ra|[gt]p)\b")
_NUMBER = re.compile(r"(?<![\w.])(0x[0-9a-f]+|\d[\d.e+]*)")


def _encodings(target: Target, rng: random.Random) -> Iterator[bytes]:
    if target.name == "AArch64":
        for top in range(1 << 22):
            middle = top >> 6 & 31
            if top >> 16 & 7 > 1 and (
                middle in (0, 1, 2, 8, 14, 16, 17, 24, 25, 30, 31) or rng.random() < 0.3
            ):
                yield struct.pack("<I", top << 10 | rng.getrandbits(10) & rng.choice((-1, -1, -1, ~0x17)))
                if top >> 15 & 7 != 7 and rng.random() < 0.1:
                    yield struct.pack(
                        "<I", top << 10 | rng.getrandbits(10) | rng.choice((0x1F, 0x3E0, 0x3FF))
                    )
    elif target.name == "Thumb":
        yield from (struct.pack("<H", half) for half in range(0xE800) if half >> 8 != 0xBF)
        for first in (
            *range(0xE800, 0x10000),
            *list(range(0xEE00, 0xF000)) * 8,
            *list(range(0xFE00, 0x10000)) * 8,
        ):
            for _ in range(220):
                second = rng.getrandbits(16) & rng.choice((0xFFFF, 0xEF5E, 0xEF5E, rng.getrandbits(16)))
                yield struct.pack("<HH", first, second | rng.choice((0, 0, 0x0F00, 0x0E00, 0xF000)))
    else:
        for _ in range(1_000_000):
            top = rng.choice((rng.getrandbits(12), rng.getrandbits(12) & 0x6BF, 0x080, 0x698, 0x6B8))
            yield struct.pack("<I", top << 20 | rng.getrandbits(20) | 3)


def _texts(target: Target, rng: random.Random) -> dict[str, list[tuple[str, bytes]]]:
    """A few instructions of each shape."""
    arch, syntax, *modes = (getattr(capstone, name) for name in target.capstone)
    shapes: dict[str, list[tuple[str, bytes]]] = defaultdict(list)
    decoder = None
    for encoding in _encodings(target, rng):
        if decoder is None:
            decoder = capstone.Cs(arch, sum(modes))
            decoder.syntax = syntax
        for _, _, name, operands in decoder.disasm_lite(encoding, 0, 1):
            text = f"{name} {operands}".strip()
            if name.startswith(("vpt", "vpst")):
                decoder = None
            if not _NEEDS_CONTEXT.search(text) and not re.search(r"\b[zp]\d|\bza", operands):
                shape = _NUMBER.sub("", _REGISTER.sub(lambda found: found[1] or "r", operands))
                if target.name.startswith("RV"):
                    shape = ""
                if target.name == "Thumb" and "{" in shape:
                    shape = re.sub(r"(, \w+)+\}", "}", shape)
                shape = re.sub(r"[wx]zr|w?sp|zero|zr", "r", shape.replace("-", ""))
                shapes[
                    f"{name} {re.sub(r'(?<![.a-z])[wx](?=[],])', 'r', shape) if '[' in shape else shape}"
                ].append((text, encoding))
    return {shape: rng.sample(found, min(len(found), 40)) for shape, found in shapes.items()}


def _is_exact(target: Target, empty: Image, encoding: bytes) -> bool | None:
    """None if the front end refuses it, or it jumps."""
    empty.sections = [section := Section(".text", encoding, executable=True, marks={0: "x"})]
    listing = Listing(empty)
    instruction = listing.at(Location(section, 0))
    code = AsmBuilder(target.registers(listing.operands()), Tables(empty))
    code.start(Location(section, 0), instruction, 0)
    try:
        target.handler(instruction)(code, *instruction.operands)
        code.finish()
    except (ValueError, TypeError):
        return None
    return None if code.transfer else not any(isinstance(statement, Opaque) for statement in code.body)


def _assembling(target: Target, lines: list[str]) -> list[str]:
    """Leaves out what the assembler refuses: unpredictable forms, and those of other profiles."""
    try:
        assemble(Source("forms.s", "\n".join(lines)), target, Reading())
    except InputError as error:
        return lines[: error.line - 1] + _assembling(target, lines[error.line :])
    return lines


def sweep(target: Target, rng: random.Random) -> list[str]:
    empty = read_image(
        Source("empty.s", "nop"), target, assemble(Source("empty.s", "nop"), target, Reading())
    )
    forms = []
    for _, found in sorted(_texts(target, rng).items()):
        if target.name != "AArch64":
            found = [(text, code) for text, code in found if not _RESERVED.search(text)]
        exact = {text: _is_exact(target, empty, encoding) for text, encoding in found[:12]}
        lifted = [text for text in exact if exact[text] is not None and not _WRONG_IN_UNICORN.match(text)]
        if lifted:
            scalar = exact[lifted[0]] and not re.search(r"[\[{]|\bv\d", lifted[0])
            forms += _assembling(target, lifted)[: 8 if target.name.startswith("RV") else 2 if scalar else 1]
    return forms


if __name__ == "__main__":
    print("\n".join(sweep(named_target(sys.argv[1]), random.Random(int((*sys.argv, 0)[2])))))
