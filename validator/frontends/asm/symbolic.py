"""SLOTHY's symbolic registers, such as `X<sum>`, which an original leaves for the optimiser to choose.

Each becomes an IR register of its own. To be assembled, it borrows a real one for one instruction at a time.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from validator.frontends.asm.image import STAND_IN, Image
from validator.frontends.asm.target import Registers, Target, Unsupported
from validator.frontends.problem import Reading
from validator.ir import Source

SYMBOLIC = re.compile(r"\b([A-Za-z])<([\w\\()]+)>")
_ALIAS = re.compile(r"(\w+)\s+\.req\s+(\S+)|\.unreq\s+(\w+)", re.IGNORECASE)
_OPERAND_WORD = re.compile(rf"{SYMBOLIC.pattern}|(?<![\w.])[A-Za-z_]\w*")
_RANGE = re.compile(r"\b([a-z])(\d+)[.\w]*\s*-\s*\1(\d+)")
_LIST = re.compile(r"\{[^}]*\}")


def with_stand_ins(source: Source, target: Target, reading: Reading, text: str) -> str:
    """The preprocessed `text` as the assembler takes it. Labels say which register stands in for which."""
    from validator.frontends.asm.expansion import expand

    chooser, lines = _Chooser(target), []
    for number, (marker, statement) in enumerate(expand(source, target, reading, text)):
        try:
            statement, borrowed = chooser.concrete(statement)
        except Unsupported as error:
            raise source.error(f"`{statement}`: {error}", int(marker.split()[1])) from None
        if borrowed:
            uses = " ".join(f"{real}={symbolic}" for symbolic, real in borrowed.items())
            statement = f'"{STAND_IN}{number} {uses}": {statement}; "{STAND_IN}{number}":'
        lines += [marker, statement]
    return "\n".join([*lines, ""])


def with_symbolic(registers: Registers, image: Image) -> Registers:
    uses = (use for section in image.sections for uses in section.stand_ins.values() for use in uses.items())
    widths = {symbolic: registers.views[real].width for real, symbolic in uses}
    return Registers.of({**registers.widths, **widths}, registers.views) if widths else registers


class _Chooser:
    def __init__(self, target: Target) -> None:
        self._views = target.registers(set()).views
        self._files = {
            kind: (kinds[0], numbers) for kinds, numbers in target.symbolic.items() for kind in kinds
        }
        self._aliases: dict[str, str] = {}

    def concrete(self, statement: str) -> tuple[str, dict[str, str]]:
        """The statement with real registers, and the one that each symbolic register borrows."""
        if alias := _ALIAS.fullmatch(statement):
            return self._alias(alias), {}
        mnemonic, *rest = statement.split(maxsplit=1)
        if mnemonic.startswith(".") or not rest:
            return statement, {}
        operands = _OPERAND_WORD.sub(lambda word: self._resolved(word[0]), rest[0])
        if not SYMBOLIC.search(operands):
            return f"{mnemonic} {operands}" if SYMBOLIC.search(statement) else statement, {}
        lists = [names for names in _LIST.findall(operands) if "<" in names]
        if any(re.search(r"[{,]\s*\w+\b(?!<)", names) for names in lists):
            raise Unsupported("a list cannot hold both symbolic and real registers")
        if any("-" in names for names in lists):
            raise Unsupported("a range cannot hold symbolic registers; name each one")
        named = [word[0].lower() for word in _OPERAND_WORD.finditer(operands)]
        for kind, first, last in _RANGE.findall(operands.lower()):
            named += [f"{kind}{n}" for n in range(int(first), int(last))]
        # Those of a list borrow first, since the assembler sorts it.
        uses = SYMBOLIC.finditer(" ".join([*lists, operands]))
        borrowed = self._borrow(map(self._register, uses), named)
        operands = SYMBOLIC.sub(lambda use: use[1] + borrowed[self._register(use)][1:], operands)
        return f"{mnemonic} {operands}", borrowed

    def _alias(self, found: re.Match[str]) -> str:
        """The assembler hears only of those for real registers."""
        if found[3]:
            return "" if "<" in self._aliases.pop(found[3].lower(), "") else found[0]
        meaning = self._aliases.setdefault(found[1].lower(), self._resolved(found[2]))
        return "" if "<" in meaning else f"{found[1]} .req {meaning}"

    def _resolved(self, word: str) -> str:
        """`W<name>` is `w3` where the name is an alias of x3."""
        use = SYMBOLIC.fullmatch(word)
        if not use:
            return self._aliases.get(word.lower(), word)
        kind, meaning = use[1].lower(), self._aliases.get(use[2].lower(), use[2])
        if kind not in self._files:
            raise Unsupported(f"symbolic registers of the kind `{use[1]}` are not modelled")
        if meaning.lower() not in self._views:
            return kind + meaning[1:] if "<" in meaning else f"{kind}<{meaning}>"
        registers = self._views[meaning.lower()].registers
        names = (name for name, view in self._views.items() if view.registers == registers)
        real = next((name for name in names if re.fullmatch(rf"{kind}(?:\d+|zr)", name)), None)
        if real is None:
            raise Unsupported(f"`{use[2]}` is {meaning}, which is another kind of register")
        return real

    def _register(self, use: re.Match[str]) -> str:
        return f"{self._files[use[1]][0]}<{use[2]}>"

    def _borrow(self, wanted: Iterable[str], named: Iterable[str]) -> dict[str, str]:
        """In order, and if it can from an even number on without a gap, as lists and pairs need."""
        taken = {
            register for name in named if name in self._views for register in self._views[name].registers
        }
        wanted, borrowed = list(dict.fromkeys(wanted)), dict[str, str]()
        for kind in dict.fromkeys(name[0] for name in wanted):
            names = [name for name in wanted if name[0] == kind]
            free = [n for n in self._files[kind][1] if taken.isdisjoint(self._views[f"{kind}{n}"].registers)]
            runs = (range(n, n + len(names)) for n in free if n % 2 == 0)
            numbers = next((run for run in runs if set(run).issubset(free)), free)
            if len(numbers) < len(names):
                raise Unsupported("it names more registers than there are")
            borrowed.update((name, f"{kind}{n}") for name, n in zip(names, numbers, strict=False))
        return borrowed
