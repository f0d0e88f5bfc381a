"""Reads the functions of two files, and finds what is to be proved of each."""

from __future__ import annotations

from dataclasses import replace

from validator.frontends.mir.aliasing import AliasFacts
from validator.frontends.mir.comparison import Comparison
from validator.frontends.mir.declarations import declarations_in, declared_names, physical_name, resolve
from validator.frontends.mir.documents import Document, Module, split
from validator.frontends.mir.lengths import for_every_length
from validator.frontends.mir.lifter import lift_function
from validator.frontends.mir.likeness import same_but_for_numbers
from validator.frontends.mir.llvm_ir import IrModule
from validator.frontends.mir.ordering import restore_orderings
from validator.frontends.mir.outline import Outline
from validator.frontends.mir.printed import is_printed, is_untouched, only_drops_flags
from validator.frontends.mir.registers import RegisterNames
from validator.frontends.mir.surroundings import Surroundings, changed_section
from validator.frontends.mir.syntax import Function, parse
from validator.frontends.mir.target import Target, Unmodelled
from validator.frontends.mir.targets import target_of, target_of_pair
from validator.frontends.problem import Reading, Unchanged, Unit, Unreadable
from validator.frontends.suffixes import heirs
from validator.ir import Declarations, Program, Source
from validator.ir.link import check_repeats
from validator.ir.source import suggestion

_NUMBERED_SECTIONS = ("constants", "jumpTable", "stack", "fixedStack")
"""The body names their entries by number, so if they differ not even a counterexample holds."""


def read(original: Source, pipelined: Source, reading: Reading) -> list[Unit]:
    before, after = split(original), split(pipelined)
    believed = _Believed(before, reading, target_of_pair(before, after, reading.arch))
    repeated, around = declarations_in(pipelined), Surroundings(before, after)
    ir = believed.ir if after.ir == before.ir else IrModule(after.ir)
    renamed = heirs(before.functions, after.functions)
    names = [name for name in (*before.functions, *after.functions) if name not in renamed.values()]
    pairs = reading.functions or {name: renamed.get(name, name) for name in names}
    return [
        replace(
            believed.compare(_function(before, name), _function(after, partner), repeated, around, ir),
            arch=believed.target.name,
        )
        for name, partner in pairs.items()
    ]


def lift(source: Source, reading: Reading) -> dict[str, Program | Unreadable]:
    module = split(source)
    believed = _Believed(module, reading, target_of(module, reading.arch))
    programs: dict[str, Program | Unreadable] = {}
    for name in reading.functions or module.functions:
        function = parse(_function(module, name))
        try:
            programs[name] = believed.lift(function)
        except Unmodelled as error:
            programs[name] = Unreadable(name, str(error))
    return programs


def _function(module: Module, name: str) -> Document:
    if name not in module.functions:
        raise module.source.error(f"there is no function `{name}`{suggestion(name, list(module.functions))}")
    return module.functions[name]


class _Believed:
    """The original file and the command line: the only sources of facts."""

    def __init__(self, module: Module, reading: Reading, target: Target) -> None:
        self.target = target
        self.ir = IrModule(module.ir)
        self.own, self.extra = declarations_in(module.source), reading.declared_for

    def names(self, *functions: Function) -> RegisterNames:
        target = for_every_length(self.target, self.ir, functions)
        given = self.own | self.extra(functions[0].document.name)
        declared = [physical_name(target, name) for name in declared_names(given)]
        return RegisterNames(target, self.ir, functions, declared)

    def lift(self, function: Function) -> Program:
        names = self.names(function)
        declared = resolve(self.own | self.extra(function.document.name), function, names)
        program = lift_function(
            function, names, declared_names(declared), AliasFacts(self.ir, function)
        ).program
        return replace(program, declarations=program.declarations | declared)

    def compare(
        self, first: Document, second: Document, repeated: Declarations, around: Surroundings, ir: IrModule
    ) -> Unit:
        """`ir` is the pipelined file's."""
        if not is_printed(first.text):
            parse(first)  # a mistake in what was written by hand is told, even if both files have it
        undeclared = repeated == Declarations()
        if (
            undeclared
            and is_untouched(first.text, second.text)
            and not around.difference_in_ir(first, second)
        ):
            return Unchanged(first.name)
        changed, place = around.difference(first, second), f"{second.source.name}:{second.line}"
        by_number = (self.own | self.extra(first.name)).out  # it may name a virtual register
        if undeclared and not (changed or by_number) and self._is_same(first, second):
            return Unchanged(first.name)
        before, after = parse(first), parse(second)
        names = self.names(before, after)
        given = self.own, self.extra(first.name), repeated
        own, extra, repeated = (resolve(each, before, names) for each in given)
        check_repeats(own, extra, repeated)
        if section := changed_section(first, second, _NUMBERED_SECTIONS):
            return Unreadable(first.name, f"{place}: {section} differs from the original's")
        try:
            restore_orderings(before, after)
        except Unmodelled as error:
            return Unreadable(first.name, str(error))
        doubt = changed and f"{place}: {changed} differs from the original's"
        return Comparison(before, after, names, own | extra, doubt, self.target, ir).unit()

    def _is_same(self, first: Document, second: Document) -> bool:
        """A flag that only the pipelined function has must be true."""
        if not same_but_for_numbers(first, second):
            return False
        if only_drops_flags(first.body, second.body):
            return True
        function = parse(second)
        return not Outline(function, self.names(function)).complaint()
