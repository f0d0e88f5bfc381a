"""RTL statements as the lines of one C function."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from validator.c_code.names import FUNCTIONS, LOCALS, identifiers
from validator.c_code.operations import REALS, Operations, Value, c_type, cut, indented, number
from validator.ir import (
    Address,
    Branch,
    Call,
    Cond,
    Expr,
    Goto,
    Label,
    Load,
    Loop,
    Op,
    Opaque,
    Operand,
    Program,
    Statement,
    Store,
)
from validator.ir.cfg import literal, lower
from validator.ir.operations import OPERATIONS, signed
from validator.ir.program import expression_registers, reads, walk, writes
from validator.ir.widths import literal_width

_Signature = tuple[str, tuple[int, ...], tuple[int, ...]]
"""An external function's name, and the widths of its operands and of its results."""


class Scope:
    """What all the functions of a file share: names, helpers and external functions."""

    def __init__(self, original: Program, program: Program, widths: Mapping[str, int]) -> None:
        self.widths, self.operations, statements = widths, Operations(), list(walk(program.body))
        # The original alone says which function a name stands for, since the user links them by name.
        self.functions = identifiers(self._externals(original).items(), FUNCTIONS)
        called = self._externals(program)
        added = [each for each in called.items() if each[0] not in self.functions]
        self.functions |= identifiers(added, FUNCTIONS, self.functions.values())
        self.prototypes = list(map(self._prototype, called))
        self.registers = identifiers([(name, name) for name in widths], LOCALS, self.functions.values())
        self.labels = identifiers(
            [(each.name, each.name) for each in statements if isinstance(each, Label)], LOCALS
        )
        self.floats = {
            op.dest for op in statements if isinstance(op, Op) and OPERATIONS[op.opcode].shape == "float"
        }
        """The registers that are held as floats, which spares a recurrence the moves to integers and back."""
        self.floats.difference_update(*[writes(each) for each in statements if len(writes(each)) > 1])

    def _externals(self, program: Program) -> dict[_Signature, str]:
        steps = (each for each in walk(program.body) if isinstance(each, (Opaque, Call)))
        return {self.signature(step): step.name for step in steps}

    def signature(self, step: Opaque | Call) -> _Signature:
        literal_bits = step.width if isinstance(step, Opaque) else 0
        operands = tuple(self.widths[arg] if isinstance(arg, str) else literal_bits for arg in step.args)
        return step.name, operands, tuple(self.widths[name] for name in step.dests)

    def _prototype(self, signature: _Signature) -> str:
        _, operands, results = signature
        returned, pointed_to = (c_type(results[0]), ()) if len(results) == 1 else ("void", results)
        parameters = [*map(c_type, operands), *[f"{c_type(width)} *" for width in pointed_to]]
        return f"extern {returned} {self.functions[signature]}({', '.join(parameters) or 'void'});"

    def declaration(self, name: str) -> str:
        width = self.widths[name]
        return f"{REALS[width] if name in self.floats else c_type(width)} {self.registers[name]}"

    def value(self, name: str) -> Value:
        variable, width = self.registers[name], self.widths[name]
        return self.operations.of_real(variable, width) if name in self.floats else Value(variable, width)

    def fitted(self, name: str, value: Value) -> str:
        """The value in the type of the register's variable."""
        return self.operations.as_real(value) if name in self.floats else value.text

    def from_outside(self, name: str, text: str) -> str:
        """The same for a field or a function's result, which may have more bits than the register."""
        width = self.widths[name]
        return self.fitted(
            name, Value(text, width) if c_type(width) == f"uint{width}_t" else cut(text, width)
        )


class Body:
    """`special` gives the lines of `send` and `stages`, and `leave` a jump to a label outside `code`."""

    def __init__(
        self,
        scope: Scope,
        code: Sequence[Statement],
        special: Callable[[Statement], Iterable[str]],
        leave: Callable[[str], str] | None = None,
        after_write: Mapping[str, str] | None = None,
    ) -> None:
        self._scope, self._operations, self._special, self._leave = scope, scope.operations, special, leave
        self._after_write, self.read = after_write or {}, set[str]()
        statements = list(walk(code))
        self._labels = {each.name for each in statements if isinstance(each, Label)}
        self._targets = {each.label for each in statements if isinstance(each, (Goto, Branch))}
        self.lines = list(self._lines(code))

    def _lines(self, code: Sequence[Statement]) -> Iterator[str]:
        for statement in code:
            yield from self._statement(statement)
            yield from filter(None, map(self._after_write.get, writes(statement)))

    def _statement(self, statement: Statement) -> Iterator[str]:
        names, operations = self._scope.registers, self._operations
        match statement:
            case Op(dest, "copy", (source,)) if source == dest:
                pass
            case Op(dest):
                result = self._operation(statement, self._scope.widths, {})
                yield f"{names[dest]} = {self._scope.fitted(dest, result)};"
            case Load(dest, address, width, guard):
                loaded = operations.load(self._address(address), width)
                loaded = f"{self._operand(guard, 0)} ? {loaded} : 0" if guard else loaded
                yield f"{names[dest]} = {self._scope.fitted(dest, Value(loaded, width))};"
            case Store(address, value, width, guard):
                stored = operations.store(self._address(address), self._operand(value, width))
                yield f"if ({self._operand(guard, 0)}) {stored};" if guard else f"{stored};"
            case Opaque() | Call():
                yield from self._external(statement)
            case Label(name):
                yield from [f"{self._scope.labels[name]}:;"] if name in self._targets else []
            case Goto(label):
                yield self._jump(label)
            case Branch(condition, label):
                yield f"if ({self._condition(condition).text}) {self._jump(label)}"
            case Loop(index, bound, body):
                yield f"while ({self._condition(Cond('<', (index, bound))).text}) {{"
                yield from indented(self._lines(body))
                yield "}"
            case _:
                yield from self._special(statement)

    def _jump(self, label: str) -> str:
        return (
            self._leave(label)
            if self._leave and label not in self._labels
            else f"goto {self._scope.labels[label]};"
        )

    def _operand(self, operand: Operand, width: int) -> Value:
        if isinstance(operand, str):
            self.read.add(operand)
            return self._scope.value(operand)
        return number(literal(operand, width), width)

    def _operands(self, op: Op, widths: Mapping[str, int], inlined: Mapping[Operand, Value]) -> list[Value]:
        width = widths[op.dest] if op.opcode == "copy" else literal_width(op)
        return [inlined.get(arg) or self._operand(arg, width) for arg in op.args]

    def _operation(self, op: Op, widths: Mapping[str, int], inlined: Mapping[Operand, Value]) -> Value:
        return self._operations.apply(op.opcode, widths[op.dest], self._operands(op, widths, inlined))

    def _condition(self, condition: Expr) -> Value:
        if isinstance(condition, Cond) and condition.operator in ("&&", "||"):
            left, right = map(self._condition, condition.args)
            return Value(f"{left} {condition.operator} {right}", 1, is_compound=True)
        if isinstance(condition, Cond) and condition.operator == "!":
            return Value(f"!{self._condition(condition.args[0])}", 1)
        widths = {name: self._scope.widths[name] for name in expression_registers(condition)}
        cfg = lower(Program([Branch(condition, ""), Label("")]), widths)
        ops = {op.dest: op for op in cfg.blocks[0].code if isinstance(op, Op)}

        def operands(op: Op) -> dict[Operand, Value]:
            return {name: value(name) for name in reads(op) if name in ops}

        def value(name: str) -> Value:
            return (
                self._operation(ops[name], cfg.widths, operands(ops[name]))
                if name in ops
                else self._operand(name, 0)
            )

        last = ops.get(tested := cfg.blocks[0].condition or "")
        if last and OPERATIONS[last.opcode].shape == "compare":
            return self._operations.test(last.opcode, *self._operands(last, cfg.widths, operands(last)))
        return self._operations.test("ne", value(tested), number(0, cfg.widths[tested]))

    def _address(self, address: Address) -> str:
        base, index, scale, offset, _ = address
        text, offset = self._operand(base, 64).text, signed(64, offset % (1 << 64))
        text = text if isinstance(base, str) else f"(uint64_t){text}"
        if index is not None:
            text += f" + {self._operand(index, 64)}" + (
                f" * {self._operand(scale, 64)}" if scale != 1 else ""
            )
        return f"{text} {'-' if offset < 0 else '+'} {number(abs(offset), 64)}" if offset else text

    def _external(self, step: Opaque | Call) -> Iterator[str]:
        scope, names = self._scope, self._scope.registers
        signature = scope.signature(step)
        args = [self._operand(arg, width).text for arg, width in zip(step.args, signature[1], strict=True)]
        if len(step.dests) == 1:
            called = f"{scope.functions[signature]}({', '.join(args)})"
            yield f"{names[step.dests[0]]} = {scope.from_outside(step.dests[0], called)};"
            return
        for after, name in enumerate(step.dests, 1):  # of two results for one register, the last counts
            args.append(
                f"&({c_type(scope.widths[name])}){{0}}" if name in step.dests[after:] else f"&{names[name]}"
            )
        yield f"{scope.functions[signature]}({', '.join(args)});"
        for name in step.dests:
            if (value := scope.from_outside(name, names[name])) != names[name]:
                yield f"{names[name]} = {value};"
