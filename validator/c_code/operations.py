"""Each operation as a C expression with RTL's exact meaning, and the small functions that some need."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from validator.ir import floats
from validator.ir.operations import OPERATIONS, signed

_INFIX = {
    **{
        "add": "+",
        "sub": "-",
        "mul": "*",
        "and": "&",
        "or": "|",
        "xor": "^",
        "shl": "<<",
        "lshr": ">>",
        "ashr": ">>",
    },
    **{"udiv": "/", "urem": "%", "sdiv": "/", "srem": "%", "eq": "==", "ne": "!="},
    **{"ult": "<", "ule": "<=", "ugt": ">", "uge": ">=", "slt": "<", "sle": "<=", "sgt": ">", "sge": ">="},
    **{"fadd": "+", "fsub": "-", "fmul": "*", "fdiv": "/"},
}
REALS = {32: "float", 64: "double"}
_SIGNED = ("ashr", "sdiv", "srem", "slt", "sle", "sgt", "sge")
_SHIFTS = ("shl", "lshr", "ashr")


class Value(NamedTuple):
    """An expression whose value is below 2 ** `width`."""

    text: str
    width: int
    constant: int | None = None
    is_compound: bool = False
    real: str = ""
    """The same bits as a `float` or a `double`, if that is at hand."""

    def __str__(self) -> str:
        return f"({self.text})" if self.is_compound else self.text


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def function(head: str, *body: str) -> str:
    return "\n".join([head, "{", *indented(body), "}"])


def _bits(width: int) -> int:
    return max(8, 1 << (width - 1).bit_length())


def c_type(width: int) -> str:
    return f"uint{_bits(width)}_t"


def number(value: int, width: int) -> Value:
    if value >> 64:
        return Value(f"(uint128_t){value >> 64:#x}u << 64 | {value % (1 << 64):#x}u", width, value, True)
    return Value(f"{value:#x}u" if value >> 16 else f"{value}u", width, value)


def cut(text: str, width: int, fits: bool = False) -> Value:
    """Of any integer type, to the type that holds so many bits."""
    if width != _bits(width) and not fits:
        text = f"({c_type(width)})({text}) & {number((1 << width) - 1, width)}"
    return Value(f"({c_type(width)})({text})", width)


def _signed(value: Value) -> str:
    bits = _bits(value.width)
    if value.constant is not None and abs(small := signed(value.width, value.constant)) < 1 << 31:
        return str(small) if small >= 0 else f"({small})"
    if bits == value.width:
        return f"(int{bits}_t){value}"
    sign = number(1 << value.width - 1, value.width)
    return f"(int{bits}_t)(({value} ^ {sign}) - {sign})"


def _formula(opcode: str, a: Value, b: Value) -> Value:
    """A comparison is left as C's `int`."""
    width, symbol = a.width, _INFIX[opcode]
    left, right = (_signed(a), _signed(b)) if opcode in _SIGNED else (str(a), str(b))
    if OPERATIONS[opcode].shape == "compare":
        return Value(f"{left} {symbol} {right}", width, is_compound=True)
    if opcode in _SHIFTS:
        right = f"({b} % {width}u)" if b.constant is None else str(b.constant % width)
    elif opcode == "add" and b.constant is not None and -(1 << 16) < signed(width, b.constant) < 0:
        symbol, right = "-", str(number((1 << width) - b.constant, width))
    if _bits(width) < 32 and opcode in ("mul", "shl"):
        left = f"(uint32_t){left}"  # or it would be an `int`, which must not overflow
    text = f"{left} {symbol} {right}"
    is_whole = width == _bits(width) >= 32 and opcode not in _SIGNED
    return Value(text, width, is_compound=True) if is_whole else cut(text, width)


def _may_draw_a_warning(opcode: str, a: Value, b: Value) -> bool:
    """Compilers warn of what looks foregone. A literal on the left would also have too narrow a type."""
    if a.constant is not None or a == b:
        return True
    if OPERATIONS[opcode].shape != "compare":
        return False
    top = 1 << a.width - 1
    edges = () if opcode in ("eq", "ne") else (top - 1, top) if opcode in _SIGNED else (0, 2 * top - 1)
    return b.constant in edges or not all(
        each.text.isidentifier() or each.constant is not None for each in (a, b)
    )


class Operations:
    def __init__(self) -> None:
        self._helpers: dict[str, str] = {}
        """Definitions by name, each after those that it needs."""

    def helpers_of(self, code: str) -> list[str]:
        needed, called = [], set(re.findall(r"\w+(?=\()", code))
        for name, definition in reversed(self._helpers.items()):
            if name in called:
                needed.append(definition)
                called.update(re.findall(r"\w+(?=\()", definition))
        return needed[::-1]

    def apply(self, opcode: str, width: int, args: Sequence[Value]) -> Value:
        operation, a, b = OPERATIONS[opcode], args[0], args[-1]
        if opcode == "copy":
            return a
        if opcode == "select":
            return cut(f"{self.test('ne', a, number(0, a.width))} ? {args[1]} : {b}", width, fits=True)
        if operation.shape == "compare":
            return cut(self.test(opcode, a, b).text, width, fits=True)
        if opcode == "concat":
            return cut(f"({c_type(width)}){a} << {b.width} | {b}", width, fits=True)
        if opcode in ("sext", "zext", "trunc"):
            return cut(_signed(a) if opcode == "sext" else a.text, width, fits=opcode == "zext")
        if operation.shape == "float":
            return self._float(opcode, width, args)
        if not (operation.faults or _may_draw_a_warning(opcode, a, b)):
            return _formula(opcode, a, b)
        result = _formula(opcode, Value("a", width), Value("b", width)).text if opcode in _INFIX else "a"
        faults = [
            " && ".join(
                f"{name} == {number(bad, width)}"
                for name, bad in zip("ab", pair, strict=True)
                if bad is not None
            )
            for pair in (operation.faults(width) if operation.faults else ())
        ]
        return self._call(opcode, args, *[f"if ({each}) abort();" for each in faults], f"return {result};")

    def test(self, opcode: str, a: Value, b: Value) -> Value:
        if not _may_draw_a_warning(opcode, a, b):
            return _formula(opcode, a, b)
        formula = _formula(opcode, Value("a", a.width), Value("b", a.width))
        return self._call(opcode, (a, b), f"return {formula.text};", result="int")

    def load(self, address: str, width: int) -> str:
        head, at = f"{c_type(width)} load{width}(uint64_t address)", "(const void *)(uintptr_t)address"
        self._define(
            head, f"{c_type(width)} value = 0;", f"memcpy(&value, {at}, {width // 8});", "return value;"
        )
        return f"load{width}({address})"

    def store(self, address: str, value: Value) -> str:
        head = f"void store{value.width}(uint64_t address, {c_type(value.width)} value)"
        self._define(head, f"memcpy((void *)(uintptr_t)address, &value, {value.width // 8});")
        return f"store{value.width}({address}, {value.text})"

    def of_real(self, real: str, width: int) -> Value:
        self._define(
            f"{c_type(width)} bits{width}({REALS[width]} real)",
            f"{c_type(width)} bits;",
            "memcpy(&bits, &real, sizeof bits);",
            "return bits;",
        )
        return Value(f"bits{width}({real})", width, real=real)

    def as_real(self, value: Value) -> str:
        width = value.width
        if value.constant is not None and math.isfinite(real := floats.to_float(width, value.constant)):
            literal = f"{real!r}{'f' * (width == 32)}"
            return f"({literal})" if literal[0] == "-" else literal
        self._define(
            f"{REALS[width]} real{width}({c_type(width)} bits)",
            f"{REALS[width]} real;",
            "memcpy(&real, &bits, sizeof real);",
            "return real;",
        )
        return value.real or f"real{width}({value.text})"

    def _float(self, opcode: str, width: int, args: Sequence[Value]) -> Value:
        real, operands = REALS[width], list(map(self.as_real, args))
        nan = self.as_real(number(floats.NAN[width], width))
        self._define(f"{real} one_nan{width}({real} a)", f"return KERNEL_SELDOM(a != a) ? {nan} : a;")
        if opcode == "fma":
            name = "fmaf" if width == 32 else "fma"
            self._helpers[name] = f"{real} {name}({real}, {real}, {real}); /* link with -lm */"
            result = f"{name}({', '.join(operands)})"
        else:
            result = f"-{operands[0]}" if opcode == "fneg" else f" {_INFIX[opcode]} ".join(operands)
        return self.of_real(f"one_nan{width}({result})", width)

    def _call(self, opcode: str, args: Sequence[Value], *body: str, result: str = "") -> Value:
        width = args[0].width
        parameters = ", ".join(f"{c_type(width)} {name}" for name in "abc"[: len(args)])
        self._define(f"{result or c_type(width)} {opcode}{width}({parameters})", *body)
        return Value(f"{opcode}{width}({', '.join(arg.text for arg in args)})", width)

    def _define(self, head: str, *body: str) -> None:
        self._helpers[head.partition("(")[0].split()[-1]] = function(f"static inline {head}", *body)
