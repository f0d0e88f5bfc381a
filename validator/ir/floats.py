"""IEEE 754 arithmetic on bit patterns: nearest-even, with one NaN."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable

FORMATS = {32: (8, 24), 64: (11, 53)}  # width: (exponent bits, precision)
NAN = {32: 0x7FC00000, 64: 0x7FF8000000000000}
_LAYOUT = {32: struct.Struct("<f"), 64: struct.Struct("<d")}


def to_float(width: int, bits: int) -> float:
    value: float = _LAYOUT[width].unpack(bits.to_bytes(width // 8, "little"))[0]
    return value


def to_bits(width: int, value: float) -> int:
    if value != value:
        return NAN[width]
    try:
        packed = _LAYOUT[width].pack(value)
    except OverflowError:
        packed = _LAYOUT[width].pack(math.copysign(math.inf, value))
    return int.from_bytes(packed, "little")


def round_ratio(width: int, numerator: int, denominator: int) -> int:
    """The float nearest to a ratio, rounded once. The denominator is positive."""
    exponent_bits, precision = FORMATS[width]
    size = abs(numerator)
    lowest = 3 - (1 << exponent_bits - 1) - precision  # the exponent of the smallest subnormal
    unit = size.bit_length() - denominator.bit_length() - precision
    if (size << max(-unit, 0)) // (denominator << max(unit, 0)) >> precision:
        unit += 1
    unit = max(unit, lowest) if size else lowest
    divisor = denominator << max(unit, 0)
    digits, rest = divmod(size << max(-unit, 0), divisor)
    digits += 2 * rest > divisor or (2 * rest == divisor and digits & 1)
    infinity = ((1 << exponent_bits) - 1) << (precision - 1)
    return (numerator < 0) << (width - 1) | min(((unit - lowest) << (precision - 1)) + digits, infinity)


def from_decimal(width: int, text: str) -> int:
    value = float(text)
    if width == 64 or not value or not math.isfinite(value):
        return to_bits(width, value)
    from fractions import Fraction  # slow to import, and seldom needed

    return round_ratio(width, *Fraction(text).as_integer_ratio())


def lifted(function: Callable[..., float]) -> Callable[..., int]:
    """A double has over twice a single's precision, so rounding + - * / twice gives the right single."""
    return lambda width, *args: to_bits(width, function(*map(to_float, (width, width), args)))


def divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def fused_multiply_add(width: int, *args: int) -> int:
    a, b, c = (to_float(width, bits) for bits in args)
    if not (math.isfinite(a) and math.isfinite(b) and a and b):
        return to_bits(width, a * b + c)
    if not math.isfinite(c):
        return to_bits(width, c)
    (an, ad), (bn, bd), (cn, cd) = a.as_integer_ratio(), b.as_integer_ratio(), c.as_integer_ratio()
    return round_ratio(width, an * bn * cd + cn * ad * bd, ad * bd * cd)
