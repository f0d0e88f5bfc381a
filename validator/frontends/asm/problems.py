"""Takes two assembly files to one problem for each pair of functions."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from validator.frontends.asm.assembler import Runaway, assemble
from validator.frontends.asm.declared import Comments, Names
from validator.frontends.asm.frame import Frame
from validator.frontends.asm.image import Image
from validator.frontends.asm.lifter import CALL_SITE, Lifted, NotModelled, lift_function
from validator.frontends.asm.listing import Function, Listing
from validator.frontends.asm.machine import RETURN_ADDRESS
from validator.frontends.asm.pointers import Pointer, Pointers
from validator.frontends.asm.replay import replay
from validator.frontends.asm.tables import Difference, Tables, exported_differences
from validator.frontends.asm.target import Registers, Target
from validator.frontends.asm.targets import TARGETS, named_target
from validator.frontends.problem import Problem, Reading, Unchanged, Unit, Unreadable
from validator.frontends.tidy import tidy
from validator.ir import Declarations, InputError, Label, Program, Source
from validator.ir.link import believe
from validator.ir.program import expression_registers, reads, writes
from validator.ir.widths import suggestion

_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_DIFFERENT_DATA = "the two files hold different data at"
NOTHING_RETURNED = (
    "if the function returns nothing, say so with `// validate: out` in the original, or with --out ''"
)


def read(original: Source, pipelined: Source, reading: Reading) -> list[Unit]:
    listings = _listings((original, pipelined), reading)
    registers = listings[0].image.target.registers(listings[0].operands() | listings[1].operands())
    pairs = _match(listings[0], listings[1], reading)
    comments = [
        Comments(listing, filter(None, (pair[n] for pair in pairs))) for n, listing in enumerate(listings)
    ]
    units: list[tuple[Function, Unit]] = []
    subroutines = set()
    for function, partner in pairs:
        name = function.names[0]
        try:
            if partner is None:
                raise NotModelled(f"{pipelined.name} has no `{name}`; pair it with --function {name}=NAME")
            first = _lift(listings[0], function, registers)
            subroutines |= first.subroutines
            second = _lift(listings[1], partner, registers, first.code.tables)
            problem = _problem(first, second, _declarations([first, second], comments, reading))
            same = len(pairs) > 1 and problem.original.body == problem.pipelined.body
            units.append((function, Unchanged(name) if same else problem))
        except NotModelled as error:
            units.append((function, Unreadable(name, str(error))))
    # A subroutine that only this file can call need not follow the ABI, and was checked in its callers.
    exported = listings[0].image.exported
    checked = [
        unit
        for function, unit in units
        if reading.functions or function.entry not in subroutines or not exported.isdisjoint(function.names)
    ] or [unit for _, unit in units]
    noticed = {place for unit in checked if isinstance(unit, Problem) for place in unit.advice}
    for place, _, _ in () if reading.functions else exported_differences(*(each.image for each in listings)):
        if place not in noticed:
            checked.append(Unreadable(place, f"{_DIFFERENT_DATA} {place}, which other files may read"))
    return checked


def lift(source: Source, reading: Reading) -> dict[str, Program | Unreadable]:
    (listing,) = _listings((source,), reading)
    registers = listing.image.target.registers(listing.operands())
    comments = Comments(listing)
    programs: dict[str, Program | Unreadable] = {}
    for function in listing.functions():
        name = function.names[0]
        try:
            lifted = _lift(listing, function, registers)
            declared = _declarations([lifted], [comments], reading)
            programs[name] = _programs([_frame(lifted, declared)], declared)[0]
        except NotModelled as error:
            programs[name] = Unreadable(name, str(error))
    return programs


def _listings(sources: Sequence[Source], reading: Reading) -> list[Listing]:
    """Assembled for the first target that takes them all, trying the likeliest first."""
    errors = []
    for target in [named_target(reading.arch)] if reading.arch else _likely_targets(sources):
        listings = []
        try:
            for source in sources:
                listings.append(Listing(Image(source, target, assemble(source, target, reading))))
                if not listings[-1].functions():
                    hint = "; if an #if hides it, pass -D" if re.search(r"#\s*if", source.text) else ""
                    raise source.error(f"there is no code in this file{hint}")
            return listings
        except Runaway:
            raise
        except InputError as error:
            errors.append((len(listings), error))
    raise max(errors, key=lambda entry: entry[0])[1]


def _likely_targets(sources: Sequence[Source]) -> list[Target]:
    text = "\n".join(_COMMENT.sub("", source.text[: 1 << 18]) for source in sources).lower()
    return sorted(TARGETS, key=lambda target: -len(re.findall(target.hints, text, re.MULTILINE)))


def _match(original: Listing, pipelined: Listing, reading: Reading) -> list[tuple[Function, Function | None]]:
    if reading.functions:
        return [(_named(original, a), _named(pipelined, b)) for a, b in reading.functions.items()]
    ours, theirs = original.functions(), pipelined.functions()
    if len(ours) == len(theirs) == 1:
        return [(ours[0], theirs[0])]
    by_name = {name: function for function in theirs for name in function.names}
    pairs = [(f, next((by_name[name] for name in f.names if name in by_name), None)) for f in ours]
    if not any(partner for _, partner in pairs):
        names = [", ".join(function.names[0] for function in side) for side in (theirs, ours)]
        cause = f"it has {names[0]}, but the original has {names[1]}; pair them with --function A=B"
        raise pipelined.image.source.error(cause)
    return pairs


def _named(listing: Listing, name: str) -> Function:
    image = listing.image
    if name not in image.labels or not image.labels[name].section.executable:
        known = [name for function in listing.functions() for name in function.names]
        raise image.source.error(f"there is no function `{name}`{suggestion(name, known)}")
    return Function((name,), image.labels[name])


def _lift(
    listing: Listing, function: Function, registers: Registers, original: Tables | None = None
) -> Lifted:
    return lift_function(listing, function, registers, Tables(listing.image, original))


def _declarations(sides: Sequence[Lifted], comments: Sequence[Comments], reading: Reading) -> Declarations:
    """What is believed, with `out` as the user gave it."""
    code = sides[0].code
    names = [
        Names(s.listing.image, c, code.registers, code.tables) for s, c in zip(sides, comments, strict=True)
    ]
    own = [Program((), names[n].translate(comments[n].of(side.function))) for n, side in enumerate(sides)]
    return believe(own[0], own[-1], names[0].translate(reading.declarations))[0].declarations


def _observable(lifted: Lifted, declared: Declarations) -> list[str]:
    """IR registers, and names for parts of them."""
    code, abi = lifted.code, lifted.code.target.abi
    names = (*(abi.results if declared.out is None else declared.out), *abi.preserved, "sp")
    whole = [[name] if code.registers.is_partial(name) else code.view(name).registers for name in names]
    return list(dict.fromkeys(name for group in whole for name in group))


def _frame(lifted: Lifted, declared: Declarations, believed: bool = True) -> Frame:
    """Follow the function's pointers, and make sure that its indirect jumps are returns."""
    code, abi = lifted.code, lifted.code.target.abi
    observed = [code.view(name).registers[0] for name in _observable(lifted, declared)]
    lifted.body = tidy(
        lifted.body, [*observed, RETURN_ADDRESS], dict.fromkeys(lifted.returns, RETURN_ADDRESS)
    )
    saved = [register for name in abi.preserved for register in code.view(name).registers]
    pointers = Pointers(lifted.body, code.widths, [abi.link, *saved])
    for label in lifted.body:
        if not isinstance(label, Label) or label.name not in lifted.returns:
            continue
        expected = lifted.returns[label.name]
        # Where the pipelined function returns to is compared with where the original does.
        checked = believed or expected.startswith(CALL_SITE)
        if checked and pointers.at_labels.get(label.name) != Pointer(expected):
            place = f"{lifted.listing.image.source.name}:{label.line}"
            raise NotModelled(f"{place}: this jump may go elsewhere than back to the caller")
    return Frame(lifted, pointers)


def _programs(
    frames: Sequence[Frame], declared: Declarations, differences: Sequence[Difference] = ()
) -> list[Program]:
    bodies = [frame.rewrite(frames) for frame in frames]
    written = {name for body in bodies for statement in body for name in writes(statement)}
    first = frames[0].code
    observed = [
        name
        for name in _observable(frames[0].lifted, declared)
        if first.view(name).registers[0] in written or name in (declared.out or ())
    ]
    declared = replace(
        declared, out=(*observed, RETURN_ADDRESS, *(difference.place for difference in differences))
    )
    named = [*(declared.out or ()), *declared.noalias]
    named += [
        name for assumption in declared.assumptions for name in expression_registers(assumption.condition)
    ]
    programs: list[Program] = []
    for frame in frames:
        code = frame.code
        for name in filter(code.registers.is_partial, observed):
            code.set(code.register(name, code.size(name)), code.read(name).value)
        # With a register that differs there is no proof, and replay then shows whether the byte matters.
        for place, *values in differences:
            code.set(code.register(place, 8), values[len(programs)])
        body = tidy(code.body, declared.out or ())
        used = {*named, *(name for statement in body for name in (*reads(statement), *writes(statement)))}
        widths = {name: width for name, width in code.widths.items() if name in used}
        own = Declarations() if programs else declared
        programs.append(Program(body, own, widths, code.width, frame.lifted.listing.image.source))
    return programs


def _problem(first: Lifted, second: Lifted, declared: Declarations) -> Problem:
    differences = second.code.tables.differences()
    advice = {place: f"{_DIFFERENT_DATA} {place}" for place, _, _ in differences}
    frames = [_frame(first, declared), _frame(second, declared, believed=False)]
    original, pipelined = _programs(frames, declared, differences)
    if declared.out is None:
        results = [
            register for name in first.code.target.abi.results for register in first.code.view(name).registers
        ]
        advice.update(dict.fromkeys(results, NOTHING_RETURNED))
    check = partial(replay, frames, _observable(first, declared))
    return Problem(original, pipelined, first.function.names[0], check, advice)
