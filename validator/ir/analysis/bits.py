"""Sets of numbers, as the bits of an integer."""

from __future__ import annotations

from collections.abc import Iterator


def positions(bits: int) -> Iterator[int]:
    """Those of the ones, lowest first."""
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest
