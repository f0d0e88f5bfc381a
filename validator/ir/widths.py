"""Gives every register of a pair its one width, and checks each statement against the width rules."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from validator.ir import floats
from validator.ir.cells import cell_named
from validator.ir.operations import C_OPERATORS, OPERATIONS
from validator.ir.program import (
    SPAN_WIDTH,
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
    Pipeline,
    Program,
    Real,
    Send,
    Stages,
    Statement,
    Store,
    expression_registers,
)
from validator.ir.source import InputError, Source, suggestion
from validator.limits import MAX_NESTING, MAX_STAGES, MAX_THREAD_STAGES, MAX_UNROLLED, MAX_WIDTH

_Place = tuple[Source, int]


def is_test(operator: str) -> bool:
    """Whether a condition's operator gives 1 or 0, at whatever width is wanted."""
    return operator in ("!", "&&", "||") or (
        operator in C_OPERATORS and OPERATIONS[C_OPERATORS[operator]].shape == "compare"
    )


def cast_width(operator: str) -> int | None:
    cast = re.fullmatch(r"i([1-9]\d{0,3})", operator)
    return int(cast[1]) if cast else None


def leaves(expressions: Sequence[Expr]) -> list[Expr]:
    """The registers, literals and casts that share one width in some arithmetic."""
    found: list[Expr] = []
    for expression in expressions:
        if not isinstance(expression, Cond) or cast_width(expression.operator):
            found.append(expression)
        elif not is_test(expression.operator):
            found += leaves(expression.args)
    return found


def check_nesting(condition: Expr, source: Source, line: int) -> None:
    """Refuse a condition too deep for the code that walks it by recursion."""
    level = [condition]
    for _ in range(MAX_NESTING + 1):
        level = [arg for part in level if isinstance(part, Cond) for arg in part.args]
        if not level:
            return
    raise source.error(f"the condition nests deeper than the limit of {MAX_NESTING}", line)


class Widths:
    """Collects what statements say of widths. `solve` settles those that copies and comparisons join."""

    def __init__(self) -> None:
        self.known: dict[str, int] = {}
        self.named: dict[str, None] = {}  # registers seen where nothing fixed their width
        self.origin: dict[str, _Place] = {}
        self._joined: list[tuple[Sequence[Operand | Cond], _Place]] = []
        self._resized: list[tuple[Op, _Place]] = []
        self._pipelines: list[tuple[Pipeline, _Place]] = []
        self._longest_body = 0
        self._pointer_width = 64
        self._labels: dict[str, int] = {}
        self._jumps: list[Goto | Branch] = []
        self._within: dict[int | str, int] = {}
        """For a label, or a jump's number: the innermost `pipeline` block whose bound M it needs or has."""
        self.staged: list[_Place] = []
        self._stage_of: dict[int | str, tuple[int, int]] = {}
        """For a label, or a jump's number: which `stages` block it stands in, and which stage of that."""
        self._may_send: bool | None = None  # None outside a stage

    def registers(self) -> list[str]:
        return list({**self.known, **self.named})

    def add_program(self, program: Program) -> None:
        source, declared = program.source, program.declarations
        self._pointer_width, self._labels, self._jumps = program.pointer_width, {}, []
        self._within, self._stage_of = {}, {}
        for name, width in program.widths.items():
            place = declared.places.get(("reg", name), (source, 0))
            self._check_width(width, place)
            self._fix((name,), width, place)
        self.named.update(dict.fromkeys((*(declared.out or ()), *declared.noalias)))
        for name in declared.noalias:
            self._cell(name, declared.places.get(("noalias", name), (source, 0)))
        for assumption in declared.assumptions:
            for name in expression_registers(assumption.condition):
                self._cell(name, (assumption.source, assumption.line))
            self._condition((assumption.condition,), (assumption.source, assumption.line))
            _check_signs(assumption.condition, (assumption.source, assumption.line))
        self._body(program.body, source, 0)
        for number, jump in enumerate(self._jumps):
            if jump.label not in self._labels:
                cause = f"there is no label `{jump.label}`{suggestion(jump.label, list(self._labels))}"
                raise source.error(cause, jump.line, jump.label)
            if jump.label in self._within and self._within[jump.label] != self._within.get(number):
                cause = "this jumps into a `pipeline` block, past where its bound is computed"
                raise source.error(cause, jump.line, jump.label)
            here, there = self._stage_of.get(number), self._stage_of.get(jump.label)
            if here != there and (there or (here and here[1])):
                cause = "this jumps into a stage" if there else "only the first stage can jump out"
                raise source.error(cause, jump.line, jump.label)

    def _cell(self, name: str, place: _Place) -> None:
        if cell := cell_named(name):
            address = Address(cell.base, offset=cell.offset)
            self._access(Load(name, address, cell.width or self._pointer_width), place)

    def _body(self, body: Sequence[Statement], source: Source, depth: int) -> None:
        for statement in body:
            place = (source, getattr(statement, "line", 0))
            if type(statement) is Op:
                self._operation(statement, place)
            elif type(statement) is Load or type(statement) is Store:
                self._access(statement, place)
            elif type(statement) is Opaque:
                self._check_width(statement.width, place)
                self._fix(statement.dests, statement.width, place)
                self._any_width(statement.args, statement.width, place)
            elif type(statement) is Call:
                self._any_width(statement.dests + statement.args, 64, place)
            elif type(statement) is Label:
                if statement.name in self._labels:
                    cause = f"the label `{statement.name}` is already on line {self._labels[statement.name]}"
                    raise _error(place, cause)
                self._labels[statement.name] = statement.line
            elif type(statement) is Goto:
                self._jumps.append(statement)
            elif type(statement) is Branch:
                self._jumps.append(statement)
                check_nesting(statement.condition, source, statement.line)
                if any(map(cell_named, expression_registers(statement.condition))):
                    raise _error(place, "only `assume` can hold a load; here, load into a register first")
                self._condition((statement.condition,), place)
            elif type(statement) is Loop or type(statement) is Pipeline:
                self._block(statement, place, depth)
            elif type(statement) is Stages:
                self._stages(statement, place, depth)
            elif type(statement) is Send:
                if not self._may_send:
                    raise _error(place, "`send` belongs in a stage that has a `queue` after it")
            else:
                raise _error(place, f"{statement!r} is not a statement")

    def _block(self, block: Loop | Pipeline, place: _Place, depth: int) -> None:
        if depth >= MAX_NESTING:
            raise _error(place, f"blocks nest deeper than the limit of {MAX_NESTING}")
        self._join((block.index, block.bound), place)
        if isinstance(block, Loop):
            self._longest_body = max(self._longest_body, len(block.body))
            self._body(block.body, place[0], depth + 1)
            return
        for name, value, least in (("mu", block.mu, 0), ("delta", block.delta, 1)):
            if not least <= value <= MAX_STAGES:
                raise _error(place, f"{name} must be from {least} to {MAX_STAGES}, not {value}", name)
        self._pipelines.append((block, place))
        number, labels, jumps = len(self._pipelines), len(self._labels), len(self._jumps)
        self._body((*block.prolog, *block.steady), place[0], depth + 1)
        for inside in (*list(self._labels)[labels:], *range(jumps, len(self._jumps))):
            self._within.setdefault(inside, number)
        self._body(block.epilog, place[0], depth + 1)

    def _stages(self, block: Stages, place: _Place, depth: int) -> None:
        if self._may_send is not None:
            raise _error(place, "a stage cannot hold a `stages` block")
        if not 2 <= len(block.stages) <= MAX_THREAD_STAGES:
            raise _error(place, f"a `stages` block has from 2 to {MAX_THREAD_STAGES} stages")
        if block.stages[0].parallel:
            raise _error(
                place, "the first stage cannot be parallel; put a stage that counts the trips before it"
            )
        kept = Counter(name for stage in block.stages for name in set(stage.keeps))
        if twice := [name for name, count in kept.items() if count > 1]:
            raise _error(place, f"two stages keep `{min(twice)}`")
        self.staged.append(place)
        for number, stage in enumerate(block.stages):
            self._may_send, labels, jumps = (
                number + 1 < len(block.stages),
                len(self._labels),
                len(self._jumps),
            )
            self.named.update(dict.fromkeys((*stage.queue, *stage.keeps)))
            self._body(stage.body, place[0], depth + 1)
            for inside in (*list(self._labels)[labels:], *range(jumps, len(self._jumps))):
                self._stage_of[inside] = len(self.staged), number
        self._may_send = None

    def _operation(self, op: Op, place: _Place) -> None:
        operation = OPERATIONS.get(op.opcode)
        if operation is None:
            if op.opcode == "load":
                raise _error(place, "write a load as `d = load.T [base + index*scale + offset]`", "load")
            hint = (
                suggestion(op.opcode, [*list(OPERATIONS)[1:], "load"])
                or f"; write `@{op.opcode}` if it is opaque"
            )
            raise _error(place, f"unknown opcode `{op.opcode}`{hint}", op.opcode)
        if len(op.args) != operation.arity:
            wanted = f"{operation.arity} operands" if operation.arity > 1 else "1 operand"
            raise _error(place, f"`{op.opcode}` takes {wanted}, not {len(op.args)}", op.opcode)
        if op.opcode == "copy":
            self._join((op.dest, op.args[0]), place)
            return
        if Real in map(type, op.args) and operation.shape not in ("float", "select"):
            raise _error(place, f"`{op.opcode}` works on integers, and takes no float literal", op.opcode)
        if op.width != 64:
            self._check_width(op.width, place)
            if operation.shape == "float" and op.width not in floats.FORMATS:
                raise _error(place, f"`{op.opcode}` works on f32 or f64, not on {op.width} bits", op.opcode)
        if operation.shape in ("same", "compare", "float"):
            self._fix((*op.args, op.dest), op.width, place)
        elif operation.shape == "select":
            self._fix((*op.args[1:], op.dest), op.width, place)
            self._any_width(op.args[:1], op.width, place)
        else:
            self._fix((op.dest,), op.width, place)
            if operation.shape == "concat" and not all(type(arg) is str for arg in op.args):
                raise _error(
                    place, "`concat` takes registers, as a literal has no width of its own", "concat"
                )
            self._any_width(op.args, literal_width(op), place)
            self._resized.append((op, place))

    def _access(self, access: Load | Store, place: _Place) -> None:
        if access.width % 8 or not 0 < access.width <= MAX_WIDTH:
            raise _error(
                place, f"an access takes whole bytes, up to {MAX_WIDTH} bits, not {access.width} bits"
            )
        base, index, scale, offset, span = access.address
        if span:
            if access.width != SPAN_WIDTH:
                raise _error(place, f"the value of a span has {SPAN_WIDTH} bits")
            self._fix((span.length,), self._pointer_width, place)
            self.named[span.shape] = None
        self._fix(
            (base, offset) if index is None else (base, index, scale, offset), self._pointer_width, place
        )
        self._fix((access.dest if isinstance(access, Load) else access.value,), access.width, place)
        if access.guard is not None:
            self.named[access.guard] = None

    def _condition(self, expressions: Sequence[Expr], place: _Place, joined: bool = False) -> None:
        for expression in expressions:
            if isinstance(expression, Cond):
                operator, args = expression
                arity = 1 if operator in ("!", "neg") or cast_width(operator) else 2
                if arity == 2 and operator not in (*C_OPERATORS, "&&", "||"):
                    raise _error(
                        place, f"unknown function `{operator}`; there are ult, ule, ugt and uge", operator
                    )
                if len(args) != arity:
                    raise _error(place, f"`{operator}` takes {arity}, not {len(args)} operands", operator)
                self._check_width(cast_width(operator) or 1, place)
                arithmetic = not is_test(operator) and not cast_width(operator)
                for group in [(arg,) for arg in args] if operator in ("&&", "||") else [args]:
                    self._condition(group, place, arithmetic)
        if not joined:
            self._join(leaves(expressions), place)

    @staticmethod
    def _check_width(width: int, place: _Place) -> None:
        if not 0 < width <= MAX_WIDTH:
            raise _error(place, f"a width must be from 1 to {MAX_WIDTH} bits, not {width}")

    def _fix(self, operands: Sequence[Operand], width: int, place: _Place) -> None:
        known = self.known
        for operand in operands:
            if type(operand) is not str:
                _check_literal(operand, width, place)
            elif operand not in known:
                known[operand], self.origin[operand] = width, place
            elif known[operand] != width:
                raise self._clash(operand, width, place)

    def _clash(self, name: str, width: int, place: _Place) -> InputError:
        source, line = self.origin[name]
        there = f"on line {line}" if source is place[0] else f"at {source.name}:{line}"
        return _error(place, f"`{name}` has {width} bits here, but {self.known[name]} bits {there}", name)

    def _any_width(self, operands: Sequence[Operand], width_of_literals: int, place: _Place) -> None:
        for operand in operands:
            if type(operand) is str:
                self.named[operand] = None
            else:
                _check_literal(operand, width_of_literals, place)

    def _join(self, operands: Sequence[Operand | Cond], place: _Place) -> None:
        self._joined.append((operands, place))
        for operand in operands:
            if type(operand) is str:
                self.named[operand] = None

    def solve(self) -> dict[str, int]:
        for block, place in self._pipelines:
            if (block.mu + block.delta) * self._longest_body > MAX_UNROLLED:
                raise _error(
                    place, f"mu + delta iterations pass the limit of {MAX_UNROLLED:,} instructions", "mu"
                )
        known = self.known
        waiting: dict[str, list[int]] = {}
        ready = list(range(len(self._joined)))[::-1]
        settled = set()
        while ready:
            number = ready.pop()
            operands, place = self._joined[number]
            width = shared_width(operands, known)
            fresh = [name for name in operands if type(name) is str and name not in known]
            if width is None:
                for name in fresh:
                    waiting.setdefault(name, []).append(number)
            elif number not in settled:
                settled.add(number)
                self._settle(operands, width, place)
                for name in fresh:
                    ready += waiting.pop(name, ())
        for number, (operands, place) in enumerate(self._joined):
            if number not in settled:
                self._settle(operands, 64, place)
        for name in self.named:
            known.setdefault(name, 64)
        for op, place in self._resized:
            self._check_resize(op, place)
        return known

    def _settle(self, operands: Sequence[Operand | Cond], width: int, place: _Place) -> None:
        for operand in operands:
            if not isinstance(operand, Cond):
                self._fix((operand,), width, place)
            elif cast_width(operand.operator) != width:
                raise _error(
                    place, f"`{operand.operator}` is used where {width} bits are wanted", operand.operator
                )

    def _check_resize(self, op: Op, place: _Place) -> None:
        have = sum(self.known[arg] if isinstance(arg, str) else literal_width(op) for arg in op.args)
        shape = OPERATIONS[op.opcode].shape
        if not {"widen": have <= op.width, "narrow": have >= op.width, "concat": have == op.width}[shape]:
            raise _error(place, f"`{op.opcode}` cannot make {op.width} bits of {have}", op.opcode)


def shared_width(operands: Sequence[Operand | Cond], known: dict[str, int]) -> int | None:
    for operand in operands:
        if type(operand) is str and operand in known:
            return known[operand]
        if isinstance(operand, Cond):
            return cast_width(operand.operator)
    return None


def literal_width(op: Op) -> int:
    """The width of a literal in an instruction that resizes."""
    return max(op.width, 64) if op.opcode == "trunc" else op.width


def _check_literal(literal: object, width: int, place: _Place) -> None:
    if isinstance(literal, int):
        if not -(1 << width - 1) <= literal < 1 << width:
            raise _error(place, f"{literal} does not fit in {width} bits", str(literal))
    elif not isinstance(literal, Real):
        raise _error(place, f"{literal!r} is not an operand: use a register's name, an int or a Real")
    elif width not in floats.FORMATS:
        raise _error(place, f"the float {literal.text} needs 32 or 64 bits, not {width}", literal.text)


def _error(place: _Place, cause: str, word: str = "") -> InputError:
    return place[0].error(cause, place[1], word or 0)


def _check_signs(condition: Expr, place: _Place) -> None:
    """`load.i8 [p] < 200` would hold only below -56, and so leave out the inputs that it was meant for."""
    if not isinstance(condition, Cond):
        return
    if condition.operator in ("<", "<=", ">", ">="):
        for name, bound in (condition.args, condition.args[::-1]):
            cell = cell_named(name) if isinstance(name, str) else None
            if cell and isinstance(bound, int) and bound.bit_length() == cell.width and bound > 0:
                cause = f"`{condition.operator}` is signed, and {bound} is negative in {cell.width} bits"
                raise _error(place, f"{cause}; use ult, ule, ugt or uge")
    for arg in condition.args:
        _check_signs(arg, place)
