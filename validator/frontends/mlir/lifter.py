"""Lifts one function, with those that it calls, to a program."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

from validator.frontends.deadline import tick
from validator.frontends.isa.bits import Bits
from validator.frontends.mlir import affine, control, floating, forms, integers, memrefs, transfers, vectors
from validator.frontends.mlir.modules import (
    NOALIAS,
    Function,
    Module,
    Remarks,
    Signature,
    located,
    placed,
    symbol,
)
from validator.frontends.mlir.operation import MlirBlock, Operation
from validator.frontends.mlir.scope import Scope
from validator.frontends.mlir.storage import LiftAgain, expose
from validator.frontends.mlir.syntax import Items, Malformed, Unmodelled
from validator.frontends.mlir.types import MemrefType, Numeric, Type, read_type
from validator.frontends.mlir.values import Code, Data, Lane, Meaning, Memref, Value, lane_name
from validator.ir import Call, Load, Op
from validator.limits import MAX_NESTING, MAX_UNROLLED

MEANINGS: dict[str, Meaning] = {
    name: meaning
    for dialect in (integers, floating, memrefs, vectors, transfers, affine)
    for name, meaning in dialect.MEANINGS.items()
}
Types: TypeAlias = tuple[list[Type], list[Type]]
"""Of a function's arguments and results."""
_TERMINATORS = ("func.return", "scf.yield", "scf.condition", "affine.yield")
_KNOWN = {*MEANINGS, *control.MEANINGS, *_TERMINATORS, "func.call", "memref.get_global"}


@dataclass(frozen=True, slots=True)
class Lifted:
    code: Code
    arguments: dict[str, Value]
    own_names: Sequence[str]
    """What the file itself calls the arguments."""
    results: dict[str, Numeric | None]
    """The registers that hold what is returned, with their types unless they describe a memref."""
    types: Types
    callees: dict[str, Types | None]
    """The types of each declared function that is called. None for one with a body."""
    remarks: Remarks
    """On the function, its modules and the functions that it calls."""
    annotations: Remarks
    """On its operations."""

    @property
    def floats(self) -> frozenset[str]:
        """The registers of the arguments and results that are floats."""
        given = [each for each in self.arguments.values() if isinstance(each, Data) and each.type.floating]
        returned = [name for name, kind in self.results.items() if kind and kind.floating]
        return frozenset([*returned, *[str(lane.bits.value) for each in given for lane in each.lanes]])


def lift_function(
    module: Module,
    function: Function,
    widths: dict[str, int],
    like: Lifted | None = None,
    strict: bool = False,
) -> Lifted:
    """`like` is the original, if this is not. Raises `Refused` and `InputError`."""
    escaping, poisoned = set[int](), set[int]()
    while True:
        code = Code(widths, like is None, strict, escaping, poisoned)
        with located(module.source, function.statement.line), suppress(LiftAgain):
            return _Lifter(module, code).lift(function, like)


class _Lifter:
    def __init__(self, module: Module, code: Code) -> None:
        self.module, self.code = module, code
        self.scope = Scope[Value]()
        self.callers: list[Function] = []
        self.remarks, self.annotations = Remarks(), Remarks()
        self.callees: dict[str, Types | None] = {}
        self.types: dict[Items, Type] = {}
        self.depth = self.lifted = 0

    def type_of(self, items: Items) -> Type:
        if (found := self.types.get(items)) is None:
            found = self.types[items] = read_type(items, self.module.aliases)
        return found

    def lift(self, function: Function, like: Lifted | None) -> Lifted:
        code, signature = self.code, self.module.signature(function)
        code.line, self.remarks = function.statement.line, signature.remarks
        types = list(map(self.type_of, signature.inputs)), list(map(self.type_of, signature.outputs))
        if like and like.types != types:
            raise Unmodelled("a change in the types of the arguments or results")
        if not signature.body or len(signature.body.arguments) != len(types[0]):
            raise Malformed(f"`{function.name}` needs a body, and a name for each argument")
        names = like.own_names if like else signature.body.arguments
        arguments = {name: self.argument(name, kind) for name, kind in zip(names, types[0], strict=True)}
        results: dict[str, Numeric | None] = {}
        for n, value in enumerate(self.enter(function, signature, list(arguments.values()))):
            for lane, bits in enumerate(self.passed(value)):
                name, kind = f"result{n if len(types[1]) > 1 else ''}", value.type
                name = lane_name(name, kind, lane) if isinstance(kind, Numeric) else f"{name}.{lane}"
                code.set(code.register(name, bits.width), bits.value)
                results[name] = kind if isinstance(kind, Numeric) else None
        return Lifted(
            code,
            arguments,
            signature.body.arguments,
            results,
            types,
            self.callees,
            self.remarks,
            self.annotations,
        )

    def argument(self, name: str, kind: Type) -> Value:
        def register(name: str, width: int = 64) -> Bits:
            self.code.arguments.add(name)
            return Bits(self.code, self.code.register(name, width), width)

        if isinstance(kind, MemrefType):
            return memrefs.argument(self.code, name, kind, register)
        return Data(kind, [Lane(register(lane_name(name, kind, n), kind.width)) for n in range(kind.lanes)])

    def passed(self, value: Value) -> list[Bits]:
        return (
            expose(self.code, value)
            if isinstance(value, Memref)
            else list(map(self.code.exported, value.lanes))
        )

    def enter(self, function: Function, signature: Signature, arguments: Sequence[Value]) -> list[Value]:
        assert signature.body
        if function in self.callers:
            raise Unmodelled(f"the recursion of `{function.name}`")
        outer, self.scope, buffers = self.scope, Scope(), len(self.code.buffers)
        self.callers.append(function)
        results = self.run(signature.body, arguments, "func.return")
        self.scope = outer
        self.callers.pop()
        for buffer in self.code.buffers[buffers:]:
            buffer.freed |= buffer.on_stack
        if [value.type for value in results] != list(map(self.type_of, signature.outputs)):
            raise Malformed(f"`{function.name}` does not return what its type says")
        return results

    def run(self, block: MlirBlock, arguments: Sequence[Value], terminator: str) -> list[Value]:
        code, known, results = self.code, len(self.scope), []
        self.depth += 1
        if self.depth >= MAX_NESTING // 2:
            raise Malformed(f"regions and calls nest deeper than the limit of {MAX_NESTING // 2}")
        self.scope.define(block.arguments, arguments)
        for statement in block.statements:
            tick()
            code.line, name = statement.line, forms.full_name(statement)
            try:
                if name not in _KNOWN:
                    raise Unmodelled(
                        "a second block" if statement.name[:1] == "^" else f"the operation `{name}`"
                    )
                op = forms.read(statement, self.module.aliases)
                operands = list(map(self.scope.value, op.operands))
                if name not in _TERMINATORS:
                    self.operate(op, operands)
                elif name == terminator and statement is block.statements[-1]:
                    results = operands
                else:
                    raise Malformed(f"`{name}` cannot stand here")
            except (Malformed, Unmodelled) as error:
                raise placed(error, self.module.source, statement.line) from None
        self.scope.keep_first(known)
        self.depth -= 1
        return results

    def operate(self, op: Operation, operands: list[Value]) -> None:
        code, written, self.lifted = self.code, set(map(self.type_of, op.types)), self.lifted + 1
        if max(self.lifted, len(code.widths)) > MAX_UNROLLED:
            raise Unmodelled(f"a function of more than {MAX_UNROLLED:,} instructions")
        written.difference_update(value.type for value in operands)
        unnamed = not op.results and op.name != "memref.assume_alignment"
        results: Sequence[Value]
        if op.name in control.MEANINGS:
            results = control.MEANINGS[op.name](self, op, operands)
        elif op.name == "func.call":
            results = self.call(op, operands)
        elif op.name == "memref.get_global":
            name = self.callers[-1].scope + symbol(op.take("name"))
            results = memrefs.table(code, op, self.module.constants.get(name))
        elif op.name == "arith.select" and operands and isinstance(operands[-1], Memref):
            results = memrefs.select(code, op, operands)
        else:
            start = len(code.body)
            results = MEANINGS[op.name](code, op, operands)
            if len(results) == len(op.results):
                results = [self.named(*pair, start) for pair in zip(op.results, results, strict=True)]
        written.difference_update(value.type for value in results)
        if written and op.name != "affine.for" and not op.name.startswith("scf."):
            raise Malformed(f"neither the operands nor the results are `{min(map(str, written))}`")
        for key in op.attributes if op.name not in control.MEANINGS else ():
            # Only a name with no dot can be one of the operation's own.
            if not ("." in key or key.startswith("_") or key == "operandSegmentSizes"):
                raise Unmodelled(f"the attribute `{key}` of `{op.name}`")
        self.annotations |= self.module.remarks(f"`{op.name}`", op.attributes, op.line)
        self.scope.define(op.results, () if unnamed else results)

    def named(self, name: str, value: Value, start: int) -> Value:
        """Put a result in registers of its own name. The statements from `start` on computed it."""
        if isinstance(value, Memref):
            return value
        code, lanes = self.code, []
        for n, (bits, poison) in enumerate(value.lanes):
            if isinstance(bits.value, str):
                register = code.named(lane_name(name, value.type, n), bits.width)
                last = code.body[-1] if len(code.body) > start and len(value.lanes) == 1 else None
                if (
                    isinstance(last, (Op, Load))
                    and last.dest == bits.value
                    and last.dest[0] == "_"
                    and not poison
                ):
                    last.dest = str(register.value)
                else:
                    code.assign(register, bits)
                bits = register
            lanes.append(Lane(bits, poison))
        return value._replace(lanes=lanes)

    def call(self, op: Operation, operands: list[Value]) -> list[Value]:
        """A function with a body is inlined. A call of any other is an event."""
        code, name = self.code, self.callers[-1].scope + symbol(op.take("callee"))
        op.flag("no_inline")
        if name not in self.module.functions:
            raise Malformed(f"there is no function `{name}`")
        callee = self.module.functions[name]
        signature = self.module.signature(callee)
        if [value.type for value in operands] != list(map(self.type_of, signature.inputs)):
            raise Malformed(f"the operands are not what `{name}` takes")
        said, types = {text for _, text in signature.remarks}, [*map(self.type_of, signature.outputs)]
        self.remarks |= {(f"{of} of `{name}`", text): at for (of, text), at in signature.remarks.items()}
        self.callees[name] = None if signature.body else ([value.type for value in operands], types)
        if signature.body:
            if code.strict and code.original and NOALIAS in said:  # the input may break that promise
                given = [value for value in operands if isinstance(value, Memref) and not value.buffers]
                code.require(code.literal(len(given) < 2, 1))
            outer, code.prefix = code.prefix, f"@{name}:"
            results = self.enter(callee, signature, operands)
            code.prefix, code.line = outer, op.line
            return control.leave(code, op.results, results)
        if pure := [text for text in said if text.startswith(("llvm.readnone", "memory_effects"))]:
            raise Unmodelled(f"a call of a declared function with `{min(pure)}`")
        args, returned = [bits.register() for value in operands for bits in self.passed(value)], []
        for n, kind in enumerate(types):
            if isinstance(kind, MemrefType):
                raise Unmodelled("a memref that a call returns")
            stem = op.results[n] if n < len(op.results) else f"%_{n}"
            registers = [code.named(lane_name(stem, kind, lane), kind.width) for lane in range(kind.lanes)]
            returned.append(Data(kind, list(map(Lane, registers))))
        dests = tuple(str(lane.bits.value) for value in returned for lane in value.lanes)
        code.body.append(Call(dests, name, tuple(args), op.line))
        return [*returned]
