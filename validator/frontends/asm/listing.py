"""Disassembles an image, and finds its functions."""

from __future__ import annotations

import math
import re
from functools import cached_property
from typing import NamedTuple

import capstone

from validator.frontends.asm.assembler import UNIFIED, UNIFIED_SYNTAX
from validator.frontends.asm.image import Image
from validator.frontends.asm.sections import Instruction, Location, Section
from validator.frontends.asm.target import Unsupported
from validator.limits import MAX_MACHINE_INSTRUCTIONS

_SET_FLAGS_IF_DIVIDED = re.compile(
    r"(?:add|sub|rsb|adc|sbc|mul|mov|mvn|and|orr|eor|bic|lsl|lsr|asr|ror)(?:\.w)? r[0-7](?:, r[0-7]|, #\S+)+"
    r"|movs r[0-7], r[0-7]"  # becomes an adds, which sets the carry too
)
_OPERAND = re.compile(r"(?:\[[^\]]*\]|\{[^}]*\}|[^,\s])(?:\[[^\]]*\]|[^,])*")


def _is_only_unified(instruction: Instruction) -> bool:
    return instruction.mnemonic in ("adds", "subs") or bool(re.search(r"\bq\d", instruction.text))


class Function(NamedTuple):
    names: tuple[str, ...]
    entry: Location


class Listing:
    def __init__(self, image: Image) -> None:
        self.image = image
        self.instructions: dict[Location, Instruction] = {}
        for section in image.sections:
            for start, end, mark in section.runs():
                if mark in "xt":
                    self._decode(section, start, end)

    @cached_property
    def _divided_before(self) -> float:
        """The line up to which GNU as may read divided syntax. It takes no adds, subs or Helium in that."""
        source = self.image.source
        if self.image.target.name != "Thumb":
            return 0
        found = UNIFIED_SYNTAX.search(source.text)
        written = source.text.count("\n", 0, found.start()) + 1 if found else 0
        end = written if UNIFIED in self.image.constants else math.inf
        early = (each for (section, offset), each in self.instructions.items() if section.line(offset) < end)
        return 0 if any(map(_is_only_unified, early)) else end

    def may_set_flags(self, location: Location) -> bool:
        """Whether GNU as would give the instruction's flag-setting form, where clang does not."""
        instruction = self.instructions[location]
        return (
            location.section.line(location.offset) < self._divided_before
            and bool(_SET_FLAGS_IF_DIVIDED.fullmatch(instruction.text))
            and not instruction.predicate
        )

    def at(self, location: Location) -> Instruction:
        """The instruction there, even if it was written as data."""
        section, offset = location
        if location not in self.instructions and section.executable:
            for start, end, mark in section.runs():
                if start <= offset < end and mark == "d":
                    self._decode(section, offset, min(offset + 4, end))
        if location not in self.instructions:
            raise Unsupported(f"control reaches bytes that are no {self.image.target.name} instruction")
        return self.instructions[location]

    def _decode(self, section: Section, start: int, end: int) -> None:
        if len(self.instructions) + (end - start) // 4 > MAX_MACHINE_INSTRUCTIONS:
            cause = f"the code passes the limit of {MAX_MACHINE_INSTRUCTIONS:,} instructions"
            raise self.image.source.error(cause)
        target = self.image.target
        arch, syntax, *modes = (getattr(capstone, name) for name in target.capstone)
        decoder = capstone.Cs(arch, sum(modes))  # a new one, since it remembers open IT blocks
        decoder.syntax, decoder.skipdata = syntax, True
        run = []
        for offset, size, name, operands in decoder.disasm_lite(section.data[start:end], start):
            mnemonic, _, suffix = name.partition(".")
            text, reference = f"{name} {operands}".strip(), section.references.get(offset)
            run.append(
                Instruction(offset, size, mnemonic, suffix, _OPERAND.findall(operands), text, reference)
            )
        target.link_up(run)
        self.instructions.update((Location(section, instruction.offset), instruction) for instruction in run)

    def operands(self) -> set[str]:
        return {operand for instruction in self.instructions.values() for operand in instruction.operands}

    def functions(self) -> list[Function]:
        """The global and the typed labels on code; if there are none, the first instruction."""
        image, found = self.image, []
        declared = image.exported | image.typed_functions
        for section in image.sections:
            code = [range(start, end) for start, end, mark in section.runs() if mark != "d"]
            for offset, labels in sorted(section.labels.items()):
                names = sorted((name for name in labels if name in declared), key=len)
                on_code = any(offset in run for run in code) or self._starts_with_raw_code(section, offset)
                if names and on_code:
                    found.append(Function(tuple(names), Location(section, offset)))
        if found or not self.instructions:
            return found
        section, offset = entry = next(iter(self.instructions))
        return [Function(tuple(section.labels.get(offset, [section.name])), entry)]

    def _starts_with_raw_code(self, section: Section, offset: int) -> bool:
        return section.executable and not self.image.typed_functions.isdisjoint(section.labels[offset])
