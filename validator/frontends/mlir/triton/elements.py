"""What the operations that only compute do to true tensors: lists of elements, the last dimension fastest.

An integer is signed, but an `i1` is 0 or 1. An element that is not defined is an `Undefined`.
"""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from validator.frontends.mlir.floating import decode, encode
from validator.frontends.mlir.triton.nodes import Node, TileType
from validator.frontends.mlir.triton.tiles import literal_bits
from validator.ir.floats import divide

Elements: TypeAlias = list[Any]


class Unrunnable(Exception):
    """The run shows nothing."""


class Undefined:
    """Not a number, so arithmetic on it raises `TypeError`."""

    def __init__(self, node: Node, cause: str) -> None:
        self.node, self.cause = node, cause


class Tensor(NamedTuple):
    type: TileType
    elements: Elements


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_SIGNED: dict[str, Callable[..., Any]] = {
    **{"addi": operator.add, "subi": operator.sub, "muli": operator.mul, "minsi": min, "maxsi": max},
    **{"andi": operator.and_, "ori": operator.or_, "xori": operator.xor, "absi": abs},
    **{"divsi": _quotient, "remsi": lambda a, b: a - b * _quotient(a, b)},
    **{"floordivsi": operator.floordiv, "ceildivsi": lambda a, b: -(-a // b)},
    **{"approx_divf": divide, "precise_divf": divide, "precise_sqrt": math.sqrt},
    **{"shli": operator.lshift, "shrsi": operator.rshift},
    **{"extsi": int, "trunci": int, "sitofp": float, "extf": float, "truncf": float},
    **{"addf": operator.add, "subf": operator.sub, "mulf": operator.mul, "divf": divide},
    **{"negf": operator.neg, "absf": abs, "fma": lambda a, b, c: a * b + c},
    **{
        "maxnumf": lambda a, b: b if b > a or a != a else a,
        "minnumf": lambda a, b: b if b < a or a != a else a,
    },
    **{
        "maximumf": lambda a, b: b if b > a or b != b else a,
        "minimumf": lambda a, b: b if b < a or b != b else a,
    },
    **{name: getattr(math, name) for name in ("exp", "exp2", "log", "log2", "sqrt", "sin", "cos", "erf")},
    **{"rsqrt": lambda a: 1 / math.sqrt(a), "eq": operator.eq, "ne": operator.ne},
    **{f"{sign}{name}": getattr(operator, name) for sign in "so" for name in ("lt", "le", "gt", "ge")},
    **{"oeq": operator.eq, "une": operator.ne},
}
_UNSIGNED: dict[str, Callable[..., Any]] = {
    **{"divui": operator.floordiv, "remui": operator.mod, "minui": min, "maxui": max},
    "shrui": operator.rshift,
    **{"extui": int, "uitofp": float},
    **{f"u{name}": getattr(operator, name) for name in ("lt", "le", "gt", "ge")},
}
_PACKED = {"f16": "e", "f32": "f", "f64": "d"}


def fitted(kind: TileType, elements: Elements) -> Elements:
    """Rounded or wrapped to the type."""
    if not kind.is_float:
        half = (1 << kind.width - 1) * (kind.width > 1)
        if -half <= min(elements) and max(elements) < (half or 2):
            return elements
        return [(each + half) % (1 << kind.width) - half for each in elements]
    if kind.width == 8:
        raise Unrunnable
    try:
        layout = f"{len(elements)}{_PACKED[kind.element]}"
        return list(struct.unpack(layout, struct.pack(layout, *elements)))
    except (KeyError, OverflowError):
        return [decode(kind.element, encode(kind.element, each)) for each in elements]


def first_undefined(*tensors: Elements) -> Undefined | None:
    holding = [elements for elements in tensors if Undefined in set(map(type, elements))]
    return next((each for elements in holding for each in elements if type(each) is Undefined), None)


def constant(node: Node) -> Tensor:
    kind, bits = node.result_types[0], literal_bits(node)
    if bits is None or (kind.is_float and kind.width == 8):
        raise Unrunnable
    return Tensor(kind, fitted(kind, [decode(kind.element, bits) if kind.is_float else bits]) * kind.size)


def by_element(node: Node, operands: Sequence[Tensor], kind: TileType) -> Elements:
    words, source = [word for word in node.words if word != "%"], operands[0].type
    name = words.pop(0) if node.name.startswith("arith.cmp") and words else node.name.partition(".")[2]
    columns, function = [each.elements for each in operands], _SIGNED.get(name) or _UNSIGNED.get(name)
    if words or not function or (source.is_float and name in _UNSIGNED):
        raise Unrunnable
    if source.width == 1 and name not in ("andi", "ori", "xori", "extui", "uitofp", "eq", "ne"):
        raise Unrunnable
    if first_undefined(*columns):
        rows = [[Tensor(source, [each]) for each in row] for row in zip(*columns, strict=True)]
        hiding = {"andi": 0, "muli": 0, "mulf": 0, "ori": 1 if source.width == 1 else -1}
        if name in hiding and any(hiding[name] in column for column in columns):
            raise Unrunnable
        return [
            first_undefined(*[each.elements for each in row]) or by_element(node, row, kind)[0]
            for row in rows
        ]
    if name.startswith("sh") and not 0 <= min(columns[1]) <= max(columns[1]) < source.width:
        raise Unrunnable
    if name in _UNSIGNED:
        columns = [[each % (1 << source.width) for each in column] for column in columns]
    return fitted(kind, list(map(function, *columns)))


@lru_cache(maxsize=64)
def _positions(sizes: tuple[int, ...], strides: tuple[int, ...]) -> list[int]:
    positions = [0]
    for size, stride in zip(sizes, strides, strict=True):
        positions = [start + n * stride for start in positions for n in range(size)]
    return positions


def _strides(shape: tuple[int, ...]) -> list[int]:
    return [math.prod(shape[n + 1 :]) * (size > 1) for n, size in enumerate(shape)]


def broadcast(tensor: Tensor, kind: TileType) -> Tensor:
    if len(tensor.elements) in (1, kind.size):
        return Tensor(kind, tensor.elements * (kind.size // len(tensor.elements)))
    return Tensor(
        kind, [tensor.elements[n] for n in _positions(kind.shape, tuple(_strides(tensor.type.shape)))]
    )


def transposed(tensor: Tensor, order: Sequence[int]) -> Tensor:
    shape, strides = (
        tuple(each[n] for n in order) for each in (tensor.type.shape, _strides(tensor.type.shape))
    )
    return Tensor(tensor.type._replace(shape=shape), [tensor.elements[n] for n in _positions(shape, strides)])


def _rows(tensor: Tensor) -> list[Elements]:
    length = tensor.type.shape[-1]
    return [tensor.elements[at : at + length] for at in range(0, len(tensor.elements), length)]


def slices(tensor: Tensor, axis: int) -> Elements:
    """The elements with that axis first."""
    return transposed(tensor, [axis, *[n for n in range(len(tensor.type.shape)) if n != axis]]).elements


def dot(a: Tensor, b: Tensor, sums: Tensor) -> Tensor:
    if len(a.type.shape) != 2:
        raise Unrunnable
    rows, columns = _rows(a), _rows(transposed(b, (1, 0)))
    if not first_undefined(a.elements, b.elements, sums.elements):
        products = [sum(map(operator.mul, row, column)) for row in rows for column in columns]
        return Tensor(sums.type, fitted(sums.type, list(map(operator.add, products, sums.elements))))
    if not first_undefined(sums.elements) and 0 in (*a.elements, *b.elements):  # a zero may hide it
        raise Unrunnable
    left, right = ([(each, first_undefined(each)) for each in lines] for lines in (rows, columns))
    pairs = zip([(row, column) for row in left for column in right], sums.elements, strict=True)
    return Tensor(
        sums.type,
        [
            first_undefined([start])
            or x
            or y
            or fitted(sums.type, [start + sum(map(operator.mul, row, column))])[0]
            for ((row, x), (column, y)), start in pairs
        ],
    )
