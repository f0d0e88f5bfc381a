"""MLIR, as `mlir-opt` prints it, in custom or generic form."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from validator.frontends.mlir import declared
from validator.frontends.mlir.declared import Offered, has_body
from validator.frontends.mlir.lifter import Lifted, lift_function
from validator.frontends.mlir.modules import NOALIAS, Function, Module, Refused
from validator.frontends.mlir.replay import UNCONFIRMED, Replay
from validator.frontends.mlir.syntax import flatten, walk
from validator.frontends.problem import Problem, Reading, Unchanged, Unit, Unreadable
from validator.frontends.suffixes import heirs
from validator.ir import Declarations, Program, Source
from validator.ir.link import check_repeats
from validator.ir.source import suggestion

if TYPE_CHECKING:
    from validator.frontends.mlir.triton import Kernels

__all__ = ["lift", "read"]

_PROMISES = (NOALIAS, "llvm.align", "llvm.dereferenceable", "llvm.nonnull", "llvm.noundef", "llvm.readonly")


def read(original: Source, pipelined: Source, reading: Reading) -> list[Unit]:
    try:
        before, after = _Side(original, reading), _Side(pipelined, Reading())
    except Refused as refusal:
        return [Unreadable(None, str(refusal))]
    pairs = {a.removeprefix("@"): b.removeprefix("@") for a, b in reading.functions.items()}
    renamed = heirs(before.defined, after.defined)
    units = [
        _compare(before, before.function(name), after, after.function(partner))
        for name, partner in (pairs or {name: renamed.get(name, name) for name in before.defined}).items()
    ]
    if all(not isinstance(unit, Unreadable) for unit in units):
        before.extra.check_all_used()
        for side in () if pairs else (before, after):  # a comment may be for a function that is left out
            side.shared.check_all_used()
    return units if pairs else units + _unpaired(before, after, {*before.defined, *renamed.values()})


def lift(source: Source, reading: Reading) -> dict[str, Program | Unreadable]:
    """Each function on its own, as it is understood when it is the original."""
    try:
        side = _Side(source, reading)
    except Refused as refusal:
        return {source.name: Unreadable(None, str(refusal))}
    programs: dict[str, Program | Unreadable] = {}
    for name in [name.removeprefix("@") for name in reading.functions] or side.defined:
        try:
            kernels = _kernels((side.module, function := side.function(name)))
            lifted = kernels.lifted[0] if kernels else lift_function(side.module, function, {})
            programs[name] = side.program(
                lifted, side.declarations(function, lifted) | declared.inherent(lifted)
            )
        except Refused as refusal:
            programs[name] = Unreadable(name, str(refusal))
    return programs


class _Side:
    """One file, with what its comments declare."""

    def __init__(self, source: Source, reading: Reading) -> None:
        self.module = Module(source)
        self.defined = [name for name, function in self.module.functions.items() if has_body(function)]
        shared, self._own = declared.commented(self.module)
        for name, more in reading.for_functions.items():
            self._own[name] = self._own.get(name, Declarations()) | more
        self.shared, self.extra = Offered(shared), Offered(reading.declarations)

    def function(self, name: str) -> Function:
        if name not in self.defined:
            raise self.module.source.error(f"there is no function `{name}`{suggestion(name, self.defined)}")
        return self.module.functions[name]

    def declarations(self, function: Function, lifted: Lifted) -> Declarations:
        own = Offered(self._own.get(function.name, Declarations()))
        found = declared.attributed(lifted, self.module.source, function.statement.line)
        for offered in (own, self.shared, self.extra):
            found |= offered.to(lifted, function.name)
        own.check_all_used()
        return found

    def program(self, lifted: Lifted, declarations: Declarations) -> Program:
        return Program(
            lifted.code.body, declarations, lifted.code.widths, 64, self.module.source, lifted.floats
        )


def _unpaired(before: _Side, after: _Side, paired: set[str]) -> list[Unit]:
    source, functions = after.module.source.name, after.module.functions
    units: list[Unit] = [
        Unreadable(name, f"{source}:{functions[name].statement.line}: the original has no such function")
        for name in after.defined
        if name not in paired
    ]
    for name, contents in before.module.exported.items():
        if after.module.exported.get(name) != contents:
            return [*units, Unreadable(None, f"{source}: the global `{name}` is not as in the original")]
    for module in (before.module, after.module):
        if module.others:
            place, name = f"{module.source.name}:{module.others[0].line}", module.others[0].name
            return [*units, Unreadable(None, f"{place}: `{name}` outside a function is not modelled")]
    return units


def _kernels(*sides: tuple[Module, Function]) -> Kernels | None:
    if all(function.statement.name != "tt.func" for _, function in sides):
        return None
    from validator.frontends.mlir.triton import Kernels

    return Kernels(*sides)


def _lift_both(
    before: Module, first: Function, after: Module, second: Function, strict: bool
) -> tuple[Lifted, Lifted]:
    widths: dict[str, int] = {}
    original = lift_function(before, first, widths, None, strict)
    return original, lift_function(after, second, widths, original, strict)


def _compare(before: _Side, first: Function, after: _Side, second: Function) -> Unit:
    lift_both = partial(_lift_both, before.module, first, after.module, second)
    try:
        kernels = _kernels((before.module, first), (after.module, second))
        original, pipelined = kernels.lifted if kernels else lift_both(False)
    except Refused as refusal:
        same = _is_same(before.module, first, after.module, second)
        return Unchanged(first.name) if same else Unreadable(first.name, str(refusal))
    believed = before.declarations(first, original)
    check_repeats(believed, Declarations(), after.declarations(second, pipelined))
    if _is_same(before.module, first, after.module, second):
        return Unchanged(first.name)
    if obstacle := next(_mismatches(original, pipelined, second.statement.line), None):
        return Unreadable(first.name, f"{after.module.source.name}:{obstacle}")
    problem = Problem(
        before.program(original, believed | declared.inherent(original, pipelined)),
        after.program(pipelined, Declarations()),
        first.name,
        Replay(partial(lift_both, True)),
        doubt=next(_doubts(original, pipelined, before.module.source, after.module.source), ""),
        unconfirmed=UNCONFIRMED,
    )
    return kernels.completed(problem) if kernels else problem


def _mismatches(original: Lifted, pipelined: Lifted, line: int) -> Iterator[str]:
    """What the two programs cannot be compared for, after its line in the pipelined file."""
    ours, theirs = ([b for b in each.code.buffers if not b.cells] for each in (original, pipelined))
    for n, buffer in enumerate(theirs):
        if n >= len(ours) or (ours[n].kind, ours[n].freed) != (buffer.kind, buffer.freed):
            cause = "the original has no allocation like this one, which cannot be kept in registers"
            yield f"{buffer.line}: {cause}"
    for name, types in pipelined.callees.items():
        if original.callees.get(name, types) != types:
            yield f"{line}: `{name}` has other types in the original, or a body in only one file"


def _doubts(original: Lifted, pipelined: Lifted, before: Source, after: Source) -> Iterator[str]:
    """Attributes that only one file has. MLIR lets a pass drop a promise, or what stands on an operation."""
    for (subject, text), line in (pipelined.remarks | pipelined.annotations).items():
        known = (subject, text) in original.remarks or (subject, text) in original.annotations
        if not known and (text != NOALIAS or "`" in subject):  # one's own may come from a declaration
            yield f"{after.name}:{line}: only the pipelined file has `{text}` on {subject}"
    inlined = tuple(f" of `{name}`" for name, types in original.callees.items() if types is None)
    for (subject, text), line in original.remarks.items():
        if not (
            (subject, text) in pipelined.remarks or text.startswith(_PROMISES) or subject.endswith(inlined)
        ):
            yield f"{before.name}:{line}: only the original has `{text}` on {subject}"


def _is_same(before: Module, first: Function, after: Module, second: Function) -> bool:
    """Whether the text is the same, and so is all that it may refer to."""
    if (first.statement, first.context, before.aliases) != (second.statement, second.context, after.aliases):
        return False
    atoms = [
        atom for each in walk([first.statement]) for atom in flatten(each.items) if isinstance(atom, str)
    ]
    refers = "dense_resource" in before.source.text or any(a[0] == "@" for a in atoms if a[1:] != first.name)
    return before.source.text == after.source.text or not refers
