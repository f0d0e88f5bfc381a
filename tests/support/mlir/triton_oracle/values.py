"""The operations that only compute. A scalar is an array with no axes, and a pointer is its address."""

import json
import re
from functools import cache

import numpy as np

from tests.support.mlir.triton_oracle.text import shape_and_element


@cache
def dtype_of(type_):
    element = shape_and_element(type_)[1]
    if element.startswith("!") or element == "index":
        return np.dtype(np.int64)
    return np.dtype(bool if element == "i1" else f"{element[0]}{int(element[1:]) // 8}")


def pointee(type_):
    return dtype_of(re.search(r"!tt\.ptr<(\w+)>", type_)[1])


def _unsigned(x):
    return x if x.dtype == bool else x.view(f"u{x.dtype.itemsize}")


def _signed(x):
    return -x.astype(np.int8) if x.dtype == bool else x


def _quotient(a, b):
    return (a - np.fmod(a, b)) // b


def _constant(operation):
    dtype, word = dtype_of(operation.type), operation.text.removeprefix("dense<").removesuffix(">")
    if dtype.kind == "f" and not word.startswith("0x"):
        value = np.array(float(word), dtype)
    elif dtype.kind == "f":
        value = np.array(int(word, 16), f"u{dtype.itemsize}").view(dtype)
    else:
        value = np.array(word == "true" if word.isalpha() else int(word, 0))
    return np.broadcast_to(value, shape_and_element(operation.type)[0])


def _compare(operation, a, b):
    predicate = operation.text.split(",")[0]
    tests = {"eq": np.equal, "ne": np.not_equal, "lt": np.less, "le": np.less_equal}
    test = (tests | {"gt": np.greater, "ge": np.greater_equal})[predicate[-2:]]
    if operation.name == "arith.cmpf":
        return np.where(np.isnan(a) | np.isnan(b), predicate[0] == "u", test(a, b))
    read = _unsigned if predicate[0] == "u" else _signed
    return test(read(a), read(b))


def _spread(operation, x):
    return np.broadcast_to(x, shape_and_element(operation.type)[0])


def _reshape(operation, x):
    return x.reshape(shape_and_element(operation.type)[0])


def transpose(operation, x):
    return x.transpose([int(axis) for axis in re.search(r"array<i32: (.*?)>", operation.text)[1].split(",")])


def dot(a, b, c):
    # Copies in one order, so that the sum is rounded the same way whatever the operands' strides.
    return (np.ascontiguousarray(a, np.float64) @ np.ascontiguousarray(b, np.float64) + c).astype(c.dtype)


def keeps_hints(operation, result):
    """`tt.contiguity`, `tt.constancy` and `tt.divisibility` are promises, which the lowering believes."""
    hints = dict(
        re.findall(r"tt\.(contiguity|constancy|divisibility) = (?:dense<)?(\[.*?\]|\d+)", operation.text)
    )
    if not hints:
        return True
    unit = pointee(operation.type).itemsize if "!tt.ptr" in operation.type else 1
    result = np.atleast_1d(result)
    for axis, length in enumerate(result.shape):
        given = {name: np.resize(json.loads(sizes), result.ndim)[axis] for name, sizes in hints.items()}
        rows = np.moveaxis(result, axis, -1).reshape(-1, length)
        for name, step in (("contiguity", unit), ("constancy", 0)):
            if (np.diff(rows.reshape(-1, min(given.get(name, 1), length))) != step).any():
                return False
        # It speaks of the first of each run of neighbours.
        starts = np.diff(rows, prepend=rows[:, :1]) != unit
        if (result.ndim == 1 or not starts.all()) and (rows[starts] % given.get("divisibility", 1)).any():
            return False
    return True


DIVISIONS = {
    "arith.divsi": _quotient,
    "arith.remsi": np.fmod,
    "arith.ceildivsi": lambda a, b: a // b + (a % b != 0),
    "arith.floordivsi": np.floor_divide,
    "arith.divui": lambda a, b: _unsigned(a) // _unsigned(b),
    "arith.remui": lambda a, b: _unsigned(a) % _unsigned(b),
}
# Each result is then cast to the operation's type, which is all that most conversions do.
OF_OPERANDS = {
    "arith.addi": np.add,
    "arith.addf": np.add,
    "arith.subi": np.subtract,
    "arith.subf": np.subtract,
    "arith.muli": np.multiply,
    "arith.mulf": np.multiply,
    "arith.divf": np.divide,
    "arith.negf": np.negative,
    "arith.andi": np.bitwise_and,
    "arith.ori": np.bitwise_or,
    "arith.xori": np.bitwise_xor,
    "arith.maxsi": np.maximum,
    "arith.minsi": np.minimum,
    "arith.maxnumf": np.fmax,
    "arith.minnumf": np.fmin,
    "arith.select": np.where,
    "arith.extsi": _signed,
    "arith.sitofp": _signed,
    "arith.extui": _unsigned,
    "arith.extf": np.asarray,
    "arith.truncf": np.asarray,
    "math.exp": lambda x: np.exp(x.astype(np.float64)),
    "math.exp2": lambda x: np.exp2(x.astype(np.float64)),
    "math.sqrt": np.sqrt,
    "tt.dot": dot,
    "tt.int_to_ptr": np.asarray,
    "ttg.convert_layout": np.asarray,
}
OF_OPERATION = {
    "arith.constant": _constant,
    "arith.cmpi": _compare,
    "arith.cmpf": _compare,
    "tt.addptr": lambda op, base, offset: base + offset.astype(np.int64) * pointee(op.type).itemsize,
    "tt.make_range": lambda op: np.arange(op.number("start"), op.number("end")),
    "tt.splat": _spread,
    "tt.broadcast": _spread,
    "tt.expand_dims": _reshape,
    "tt.unsplat": _reshape,
    "tt.trans": transpose,
}
