"""Finds the ways in which files can be built: the target, and the CPUs that their macros tell apart."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import NamedTuple

from validator.frontends.asm.assembler import assemble, assembling, preprocess, tested_macros
from validator.frontends.asm.clang import Runaway
from validator.frontends.asm.listing import Listing
from validator.frontends.asm.symbolic import SYMBOLIC, with_stand_ins
from validator.frontends.asm.target import Target
from validator.frontends.asm.targets import HINTS, SUPPORTED, foreign_target, named_target
from validator.frontends.problem import Reading
from validator.ir import InputError, Source

_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_CPU = re.compile(
    r'^[ \t]*\.(?:[cf]pu\b|arch\w*|(?:attribute|option)[ \t]+(?:arch|5)[ \t]*,)[ \t"]*([\w.+-]+)',
    re.MULTILINE,
)
_CONDITIONAL = re.compile(r"^[ \t]*[#.][ \t]*(if|endif)", re.MULTILINE)
_OPTION_MACRO = re.compile(
    r"__(?:clang|llvm|pi[ce]_|softfp|arm_pcs|riscv_(?:float_abi|cmodel))|.*_default", re.I
)
_FEATURE_MACRO = re.compile(r"__ARM_FEATURE_|__riscv_[a-z\d]+$")
_NEVER_UNALIGNED = re.compile(r"cortex-m(?:0|1|23)|armv6|armv8-m\.base")
_SINGLES_ONLY = re.compile(r"rv\d\d[^dgzxs]*f[^dg]*?(?:$|[ zxs])")
_HINTED = 1 << 14  # characters, which only say what to try first
_SAVED_WORD = r"\b{}\s+(ra|s\d+)\s*,[^\n(]*\(\s*sp\s*\)"


class Build(NamedTuple):
    name: str
    arch: str
    """The `--arch` that gives this build alone."""
    listings: list[Listing]


def builds(sources: Sequence[Source], reading: Reading) -> list[Build]:
    """For the first target that takes all the files, and on RISC-V for the other width too."""
    errors = []
    for target in map(named_target, [reading.arch] if reading.arch else _likely_targets(sources)):
        try:
            found = _builds(sources, target, reading)
        except Runaway:
            raise
        except InputError as error:
            errors.append(error)
            continue
        if not reading.arch and target.name.startswith("RV"):
            for other in set(_riscv_widths(sources[0])) - {target.width}:
                with suppress(InputError):
                    found += _builds(sources, named_target(f"RV{other}"), reading)
        return found
    for source in sources:
        if foreign := foreign_target(_code(source)):
            raise source.error(f"this is {foreign} assembly, which is not supported; {SUPPORTED}")
    raise max(errors, key=lambda error: error.file == sources[-1].name != sources[0].name)


def named_cpus(source: Source) -> list[str]:
    """What the file's directives say that it is for."""
    return list(dict.fromkeys(_CPU.findall(_code(source))))


def _sure_cpus(source: Source) -> list[str]:
    """Those that no #if or .if can hide."""
    parts, depth, found = _CONDITIONAL.split(_code(source)), 0, []
    for keyword, text in zip(["", *parts[1::2]], parts[::2], strict=True):
        depth += (keyword == "if") - (keyword == "endif")
        found += [] if depth else _CPU.findall(text)
    return found


@lru_cache(2)
def _code(source: Source) -> str:
    return _COMMENT.sub("", source.text[: 1 << 18]).lower()


def _riscv_widths(original: Source) -> list[int]:
    """A function that saves and restores a register as one word does not suit RV64."""
    if named := [int(cpu[2:4]) for cpu in _sure_cpus(original) if cpu.startswith(("rv32", "rv64"))]:
        return named
    code = _code(original)
    saved, restored = (set(re.findall(_SAVED_WORD.format(name), code)) for name in ("sw", "lw"))
    return [32] if saved & restored and not re.search(r"\b[ls]d\s", code) else [32, 64]


def _likely_targets(sources: Sequence[Source]) -> list[str]:
    text, widths = "\n".join(_code(source)[:_HINTED] for source in sources), _riscv_widths(sources[0])
    names = [name for name in HINTS if not name.startswith("RV") or int(name[2:]) in widths]
    return sorted(names, key=lambda name: -len(re.findall(HINTS[name], text, re.MULTILINE)))


def _builds(sources: Sequence[Source], target: Target, reading: Reading) -> list[Build]:
    """A CPU for which the files do not assemble is not the one that is meant."""
    variants: dict[tuple[str, ...], str] = {}
    errors: list[InputError] = []
    named = [cpu for cpu in _sure_cpus(sources[0]) if re.match(target.cpu_names, cpu)]
    meant = target.cpus if len(target.cpus) == 1 else named
    if any(map(_NEVER_UNALIGNED.match, meant)):
        target = replace(target, never_unaligned=True)
    if meant and all(map(_SINGLES_ONLY.match, meant)):
        from validator.frontends.asm.targets.riscv import without_doubles

        target = without_doubles(target)
    text_for = cache(lambda source, cpu: preprocess(source, target, reading, cpu))
    macros = {m for source in sources for m in tested_macros(source, reading, partial(text_for, source, ""))}
    for cpu in _cpus(macros, named, target):
        try:
            variants.setdefault(tuple(text_for(source, cpu) for source in sources), cpu)
        except Runaway:
            raise
        except InputError as error:
            errors.append(error)
    found = []
    for texts, cpu in variants.items():
        try:
            listings = _listings(list(zip(sources, texts, strict=True)), target, reading)
        except Runaway:
            raise
        except InputError as error:
            errors.insert(0, error)
        else:
            name = f"{target.name} for {cpu}" if cpu and (len(variants) > 1 or errors) else target.name
            found.append(Build(name, cpu or reading.arch or target.name, listings))
    if not found:
        raise errors[0]
    return found


def _cpus(macros: set[str], named: Sequence[str], target: Target) -> Sequence[str]:
    """No list of CPUs has every feature, or says how the compiler is run, so those macros are switched."""
    if not macros:
        return [""]
    if len(target.cpus) == 1:
        return target.cpus
    cpus = [cpu + option for cpu in named for option in target.cpu_options] or target.cpus
    switches = [f"-{way}{macro}" for macro in filter(_OPTION_MACRO.match, macros) for way in "DU"]
    switches += [] if named else [f"-D{macro}" for macro in filter(_FEATURE_MACRO.match, macros)]
    return [*cpus, *(f"{cpus[0]} {switch}" for switch in sorted(set(switches)))]


def _listings(files: Sequence[tuple[Source, str]], target: Target, reading: Reading) -> list[Listing]:
    """Of each source and its preprocessed text. They are assembled at the same time."""
    with ExitStack() as running:
        waits = [running.enter_context(assembling(source, target, reading, text)) for source, text in files]
        from validator.frontends.asm.elf import read_image  # slow, so while clang runs

        listings: list[Listing] = []
        for (source, text), wait in zip(files, waits, strict=True):
            assembled = _object(wait, source, text, target, reading, is_original=not listings)
            listings.append(Listing(read_image(source, target, assembled)))
            if not listings[-1].functions():
                hint = "; if an #if hides it, pass -D" if re.search(r"#\s*if", source.text) else ""
                raise source.error(f"there is no code in this file{hint}")
    return listings


def _object(
    wait: Callable[[], bytes], source: Source, text: str, target: Target, reading: Reading, is_original: bool
) -> bytes:
    """If clang refuses an original with symbolic registers, it gets real ones in their place."""
    try:
        return wait()
    except InputError as error:
        if isinstance(error, Runaway) or not SYMBOLIC.search(_COMMENT.sub("", text)):
            raise
        if not is_original:
            hint = "; only the original may have symbolic registers" if SYMBOLIC.search(error.text) else ""
            raise InputError(error.cause + hint, *error.args[1:]) from None
    return assemble(source, target, reading, with_stand_ins(source, target, reading, text))
