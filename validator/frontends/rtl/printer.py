"""IR to RTL text that parses back to the same program."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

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
    Pipeline,
    Program,
    Real,
    Send,
    Stages,
    Statement,
    Store,
)
from validator.ir.cells import cell_named
from validator.ir.operations import OPERATIONS

_NAME = re.compile(r"[A-Za-z_]\w*|[%$]\w+|`[^`\n]+`", re.ASCII)
_LEVELS = ["||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"]
_PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators.split()}


def show_declared(name: str) -> str:
    """A register or a cell."""
    cell = cell_named(name)
    return cell._replace(base=_name(cell.base)).name if cell else _name(name)


def _name(name: str) -> str:
    return name if _NAME.fullmatch(name) else "`" + name.replace("`", "'").replace("\n", " ") + "`"


def _quoted(text: str) -> str:
    return '"' + text.replace('"', "'").replace("\n", " ") + '"'


def _operand(operand: Operand, floating: bool = False) -> str:
    if isinstance(operand, Real):
        return operand.text
    if isinstance(operand, str):
        return _name(operand)
    return hex(operand) if floating or abs(operand) >= 2**20 else str(operand)


def _list(operands: Iterable[Operand], floating: bool = False) -> str:
    return ", ".join(_operand(operand, floating) for operand in operands)


def _suffix(instruction: Op | Opaque | Load | Store, always: bool = False) -> str:
    if instruction.floating:
        return f".f{instruction.width}"
    return f".i{instruction.width}" if always or instruction.width != 64 else ""


def _address(address: Address) -> str:
    text = _operand(address.base)
    if address.index is not None:
        text += f" + {_name(address.index)}" + (f"*{address.scale}" if address.scale != 1 else "")
    if address.offset:
        text += f" {'-' if address.offset < 0 else '+'} {abs(address.offset)}"
    return f"[{text}]" + (f" span({_list(address.span)})" if address.span else "")


def _notes(access: Load | Store) -> str:
    text = f" if {_name(access.guard)}" if access.guard else ""
    for kind, regions in access.alias._asdict().items() if access.alias else ():
        if regions:
            text += f" {kind}({', '.join(map(_quoted, sorted(regions)))})"
    return text


def show_condition(expression: Expr, level: int = 0) -> str:
    if not isinstance(expression, Cond):
        return show_declared(expression) if isinstance(expression, str) else _operand(expression)
    operator, args = expression
    if operator in ("!", "neg"):
        return ("!" if operator == "!" else "-") + show_condition(args[0], len(_LEVELS))
    if operator not in _PRECEDENCE:
        return f"{operator}({', '.join(map(show_condition, args))})"
    own = _PRECEDENCE[operator]
    text = f"{show_condition(args[0], own)} {operator} {show_condition(args[1], own + 1)}"
    return f"({text})" if own < level else text


def show_statement(statement: Statement) -> str:
    """One line: a block's first."""
    match statement:
        case Op(dest, "copy", args):
            return f"{_name(dest)} = {_list(args)}"
        case Op(dest, opcode, args):
            shape = OPERATIONS[opcode].shape if opcode in OPERATIONS else "same"
            floating = shape == "float" or (shape == "select" and statement.floating)
            suffix = _suffix(statement, shape in ("widen", "narrow", "concat"))
            return f"{_name(dest)} = {opcode}{suffix} {_list(args, floating)}"
        case Opaque(dests, name, args):
            name = name if re.fullmatch(r"\w+", name) else _quoted(name)
            return f"{_list(dests)} = @{name}{_suffix(statement)} {_list(args, statement.floating)}".rstrip()
        case Load(dest, address):
            return f"{_name(dest)} = load{_suffix(statement, True)} {_address(address)}{_notes(statement)}"
        case Store(address, value):
            operands = f"{_address(address)}, {_operand(value, statement.floating)}"
            return f"store{_suffix(statement, True)} {operands}{_notes(statement)}"
        case Call(dests, name, args):
            return f"{_list(dests)}{' = ' if dests else ''}call {_quoted(name)}({_list(args)})"
        case Label(name):
            return f"{_name(name)}:"
        case Goto(label):
            return f"goto {_name(label)}"
        case Branch(condition, label):
            return f"if {show_condition(condition)} goto {_name(label)}"
        case Loop(index, bound):
            return f"loop {_name(index)} < {_operand(bound)} {{"
        case Pipeline(index, bound, mu, delta):
            return f"pipeline {_name(index)} < {_operand(bound)} mu {mu} delta {delta} {{"
        case Stages():
            return "stages {"
        case Send():
            return "send"


def _lines(body: Sequence[Statement], indent: str) -> Iterator[str]:
    for statement in body:
        yield indent + show_statement(statement)
        if isinstance(statement, Loop):
            yield from _lines(statement.body, indent + "  ")
            yield indent + "}"
        elif isinstance(statement, Pipeline):
            for part in ("prolog", "steady", "epilog"):
                yield f"{indent}  {part} {{"
                yield from _lines(getattr(statement, part), indent + "    ")
                yield f"{indent}  }}"
            yield indent + "}"
        elif isinstance(statement, Stages):
            for number, (code, queue, parallel, keeps) in enumerate(statement.stages, 1):
                yield f"{indent}  {'parallel ' * parallel}stage {f'keeps {_list(keeps)} ' * bool(keeps)}{{"
                yield from _lines(code, indent + "    ")
                yield f"{indent}  }}"
                if number < len(statement.stages):
                    yield f"{indent}  queue {_list(queue)}".rstrip()
            yield indent + "}"


def show(program: Program) -> str:
    """The program as RTL text."""
    declared = program.declarations
    head = [f"pointer i{program.pointer_width}"] if program.pointer_width != 64 else []
    by_width: dict[int, list[str]] = {}
    for name, width in program.widths.items():
        by_width.setdefault(width, []).append(name)
    for width, names in by_width.items():
        head += [f"reg {_list(names[n : n + 12])}: i{width}" for n in range(0, len(names), 12)]
    if declared.noalias:
        head.append("noalias " + ", ".join(map(show_declared, declared.noalias)))
    if declared.out is not None:
        head.append(f"out {_list(declared.out)}".rstrip())
    head += [f"assume {show_condition(assumption.condition)}" for assumption in declared.assumptions]
    return "\n".join([*head, *([""] if head else []), *_lines(program.body, "")]) + "\n"
