"""Which elements of a tensor a thread holds in its first registers."""

from __future__ import annotations

import re
from itertools import takewhile

_NUMBERS = r"\d{1,9}(?:,\d{1,9})*"
_SLICE = re.compile(r"#ttg\.slice<\{dim=(\d),parent=")
_Steps = list[tuple[int, int]]
"""For each bit of a register's number, the dimension that it moves along, and how far."""


def _field(layout: str, name: str) -> list[int]:
    found = re.search(rf"\b{name}=\[?({_NUMBERS})", layout)
    return list(map(int, found[1].split(","))) if found else []


def _neighbours(dimension: int, count: int) -> _Steps:
    return [(dimension, 1 << bit) for bit in range(count.bit_length() - 1)]


def _first_steps(layout: str) -> _Steps:
    last = len(_field(layout, "warpsPerCTA")) - 1
    match layout.partition("<")[0]:
        case "#ttg.blocked":
            sizes = dict(enumerate(_field(layout, "sizePerThread")))
            return [step for n in _field(layout, "order") for step in _neighbours(n, sizes.get(n, 1))]
        case "#ttg.linear" if found := re.search(r"register=\[(.*?)\],lane", layout):
            bases = [list(map(int, each.split(","))) for each in re.findall(_NUMBERS, found[1])]
            return [(each.index(max(each)), max(each) if max(each) == sum(each) else 0) for each in bases]
        case "#ttg.nvidia_mma":
            return _neighbours(last, 2)
        case "#ttg.amd_mfma" if "elementBitWidth=64" not in layout:
            return _neighbours(last if "isTransposed=true" in layout else last - 1, 4)
        case "#ttg.dot_op" if "_mma" in layout or "_mfma" in layout:
            return _neighbours(last - sum(_field(layout, "opIdx")), sum(_field(layout, "kWidth")))
    return []


def held_in_a_row(layout: str) -> tuple[int, int]:
    """The dimension along which those registers lie, and how many of them are neighbours."""
    steps = _first_steps(_SLICE.sub("", layout))
    for gone in map(int, reversed(_SLICE.findall(layout))):
        steps = [(n - (n > gone), far) for n, far in steps if n != gone or not far]
    dimension = steps[0][0] if steps else 0
    in_a_row = takewhile(bool, (step == (dimension, 1 << bit) for bit, step in enumerate(steps)))
    return dimension, 1 << len(list(in_a_row))
