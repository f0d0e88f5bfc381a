"""What a file offers to the linker: pairs its functions with the original's, and compares all the rest."""

from __future__ import annotations

import re
from collections.abc import Iterator
from math import gcd

from validator.frontends.asm.builds import named_cpus
from validator.frontends.asm.image import Image, Symbol
from validator.frontends.asm.lifter import Lifted
from validator.frontends.asm.listing import Function, Listing
from validator.frontends.asm.sections import Location, Section
from validator.frontends.asm.tables import DIFFERENT_DATA, Tables
from validator.frontends.asm.target import Unsupported
from validator.frontends.problem import Reading
from validator.frontends.suffixes import heirs
from validator.ir.source import suggestion

Pairs = list[tuple[Function, Function | None]]
_READ_BY_NAME = re.compile(
    r"\.(?:(?:pre)?init|fini)(?:_array)?\b|\.[cd]tors\b|\.note\.|\.(?:isr_)?vectors?\b|\.gnu\.sgstubs"
)
_PLAIN = re.compile(r"\.(?:text|s?(?:ro)?data|s?bss|tdata|tbss|eh_frame|ARM\.ex(?:idx|tab)|gcc_except_table)")
# The tags from 14 to 28 describe the procedure call standard.
_ATTRIBUTE = re.compile(
    r"^[ \t]*(\.eabi_attribute[ \t]+(?:1[4-9]|2[0-8]|tag_abi_(?!\w*optimization)\w+))[ \t,]+([\w-]+)",
    re.MULTILINE,
)
_LANDING_PADS = ("bti", "hint")
_CACHE_LINE = 64  # code that is aligned to more than this is not so for speed


def pair_functions(original: Listing, pipelined: Listing, reading: Reading) -> Pairs:
    if reading.functions:
        return [(_named(original, a), _named(pipelined, b)) for a, b in reading.functions.items()]
    ours, theirs = original.functions(), pipelined.functions()
    if len(ours) == len(theirs) == 1:
        return [(ours[0], theirs[0])]
    by_name = {name: function for function in theirs for name in function.names}
    renamed = _renamed(ours, theirs)
    pairs: Pairs = []
    for function in ours:
        # Two names of one function may have become two functions.
        partners = dict.fromkeys(by_name[name] for name in function.names if name in by_name)
        for partner in partners:
            names = tuple(
                name for name in function.names if by_name.get(name, next(iter(partners))) == partner
            )
            pairs.append((function._replace(names=names), partner))
        pairs += [] if partners else [(function, renamed.get(function))]
    if not any(partner for _, partner in pairs):
        listed = [", ".join(function.names[0] for function in side) for side in (theirs, ours)]
        cause = f"it has {listed[0]}, but the original has {listed[1]}; pair them with --function A=B"
        raise pipelined.image.source.error(cause)
    return pairs


def _renamed(ours: list[Function], theirs: list[Function]) -> dict[Function, Function]:
    """Those whose name is gone, each with the one new function whose name is theirs and a suffix."""
    old, new = ({name: function for function in side for name in function.names} for side in (ours, theirs))
    found = ((old[name], new[heir]) for name, heir in heirs(old, new).items())
    return {a: b for a, b in found if new.keys().isdisjoint(a.names) and old.keys().isdisjoint(b.names)}


def _named(listing: Listing, name: str) -> Function:
    image = listing.image
    if name not in image.labels or not image.labels[name].section.executable:
        known = [name for function in listing.functions() for name in function.names]
        raise image.source.error(f"there is no function `{name}`{suggestion(name, known)}")
    return Function((name,), image.labels[name])


def _changes(name: str, old: Symbol, new: Symbol, image: Image) -> Iterator[str]:
    """Saying more than the original does about a type or a size is harmless."""
    for field, was, now in zip(Symbol._fields, old, new, strict=True):
        if was != now and (field, was) not in (("type", "notype"), ("size", 0)):
            yield f"the {field} of `{name}` is {now} in {image.source.name}, but {was} in the original"


def function_doubts(before: Lifted, after: Lifted, by_request: bool) -> Iterator[str]:
    """How callers may find the two to differ, whatever their code computes."""
    original, function, pipelined, partner = before.listing, before.function, after.listing, after.function
    old, new = original.image, pipelined.image
    names, offered = (
        [n for n in f.names if n in image.exported] for f, image in ((function, old), (partner, new))
    )
    fresh = [name for name in offered if name not in old.exported or by_request]
    all_renamed = set(names).isdisjoint(offered)
    for name in names:
        successors = (other for other in fresh if all_renamed or other.startswith(f"{name}_"))
        if heir := name if name in offered else next(successors, None):
            fresh = [other for other in fresh if other != heir]
            yield from _changes(heir, old.symbols[name], new.symbols[heir], new)
        elif not by_request:
            yield f"{new.source.name} does not export `{name}`"
    if names and not by_request:
        yield from (f"only {new.source.name} exports `{name}`" for name in fresh)
        for name in sorted((_replaceable(before) ^ _replaceable(after)) & old.exported & new.exported):
            yield f"only one of the two calls `{name}`, which another module may replace"
    first, second = original.instructions.get(function.entry), pipelined.instructions.get(partner.entry)
    if first and second and first.mnemonic in _LANDING_PADS and first.text != second.text:
        yield f"`{partner.names[0]}` no longer begins with `{first.text}`, which an indirect call may need"
    if first and first.mnemonic in _LANDING_PADS and _uses_br(pipelined) and not _uses_br(original):
        yield f"{new.source.name} returns with `br`, which faults where branch targets are checked"
    if _misses_landing_pads(after) and not _misses_landing_pads(before):
        yield f"{new.source.name} makes a tail call through neither x16 nor x17, which `bti c` does not admit"
    was, now = (gcd(section.alignment, offset) for section, offset in (function.entry, partner.entry))
    if partner.entry.offset % new.target.instruction_alignment or was > max(now, _CACHE_LINE):
        yield f"`{partner.names[0]}` is not aligned in {new.source.name} as it is in the original"


def _replaceable(lifted: Lifted) -> set[str]:
    """The subroutines, checked in place, for which a shared library or a group may bring other code."""
    symbols = lifted.listing.image.symbols
    return {
        name
        for (section, offset), _ in lifted.linked_jumps.values()
        for name in section.labels.get(offset, ())
        if name in symbols and (symbols[name].visibility == "default" or section.treatment)
    }


def _misses_landing_pads(lifted: Lifted) -> bool:
    return any(
        lifted.listing.at(place).mnemonic == "br" and register not in ("x16", "x17")
        for place, register in lifted.pointer_calls.items()
    )


def _uses_br(listing: Listing) -> bool:
    return any(instruction.mnemonic == "br" for instruction in listing.instructions.values())


def file_doubts(original: Image, pipelined: Image) -> Iterator[str]:
    """The differences that bear on every function."""
    for name in sorted(original.symbols.keys() & pipelined.symbols.keys()):
        if name not in original.exported and name not in pipelined.exported:
            yield from _changes(name, original.symbols[name], pipelined.symbols[name], pipelined)
    was, now = (dict(_ATTRIBUTE.findall(image.source.text.lower())) for image in (original, pipelined))
    for name in sorted(was.keys() & now.keys()):
        if was[name] != now[name]:
            yield f"`{name}` is {now[name]} in {pipelined.source.name}, but {was[name]} in the original"
    if pipelined.executable_stack and not original.executable_stack:
        yield f"{pipelined.source.name} asks for an executable stack, and the original does not"
    old, new = named_cpus(original.source), named_cpus(pipelined.source)
    for cpu in new if old else ():
        if cpu not in old:
            yield f"{pipelined.source.name} is for {cpu}, but the original for {old[0]}"


def unchecked(before: Listing, after: Listing, pairs: Pairs) -> Iterator[tuple[str, str]]:
    """Each thing outside the pairs of functions that differs, and how."""
    original, pipelined, file = before.image, after.image, after.image.source.name
    rest = original.exported - {name for function, _ in pairs for name in function.names}
    partners = {name for _, partner in pairs if partner for name in partner.names}
    for name in sorted(pipelined.exported - original.exported - partners):
        code = name in pipelined.labels and pipelined.labels[name].section.executable
        hint = f"; check it with --function NAME={name}" if code else ""
        yield name, f"only {file} exports `{name}`{hint}"
    for name in sorted(rest - pipelined.exported):
        yield name, f"{file} does not export `{name}`"
    shared = sorted(rest & pipelined.exported)
    for name in shared:
        for change in _changes(name, original.symbols[name], pipelined.symbols[name], pipelined):
            yield name, change
    labels = [name for name in shared if name in original.labels and name in pipelined.labels]
    data = [name for name in labels if not (_ends_code(original, name) and _ends_code(pipelined, name))]
    # Through a variable of the file's own, one function reaches another.
    data += {s: n for n, (s, _) in original.labels.items() if s.writable and n in pipelined.labels}.values()
    yield from _shared_data(before, after, data)
    old, new = ({s.name: _contents(s) for s in _special_sections(i)} for i in (original, pipelined))
    for name in sorted(old.keys() | new.keys()):
        if old.get(name) != new.get(name):
            yield name, f"the section {name} differs in {file}, and the linker or the loader may act on it"


def _ends_code(image: Image, label: str) -> bool:
    section, offset = image.labels[label]
    return section.executable and offset == len(section.data)


def _shared_data(before: Listing, after: Listing, names: list[str]) -> Iterator[tuple[str, str]]:
    """Whether or not the files' own code uses it. What a special section points at counts too."""
    tables: Tables | None = None
    for listing in (before, after):
        image = listing.image
        tables = Tables(image, tables, {f.entry: f.names[0] for f in listing.functions()})
        roots = [(name, image.labels[name]) for name in names]
        roots += [
            (section.name, tables.pointer_at(Location(section, offset)) or to)
            for section in _special_sections(image)
            for offset, (part, to) in section.references.items()
            if part == "word"
        ]
        for name, location in roots:
            try:
                tables.address(location)
            except Unsupported as error:
                yield name, f"`{name}` cannot be compared: {error}"
                return
    if tables:
        for place, _, _ in tables.differences():
            yield place, f"{DIFFERENT_DATA} {place}"
        yield from tables.misplaced(address_matters=True)


def _special_sections(image: Image) -> list[Section]:
    """Those that take effect with no symbol to name them."""
    return [
        s for s in image.sections if _READ_BY_NAME.match(s.name) or not (s.executable or _PLAIN.match(s.name))
    ]


def _contents(section: Section) -> object:
    """A pointer stands as the labels that it points at."""
    pointers = {
        offset: (part, to.section.labels.get(to.offset) or (to.section.name, to.offset))
        for offset, (part, to) in section.references.items()
    }
    return section.data, section.writable, pointers
