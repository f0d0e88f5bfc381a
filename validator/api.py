"""The library's calls. They print nothing, keep nothing, and report bad input as a verdict."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from validator.core.solver import Clock
from validator.decide import Decision, Settings
from validator.frontends.problem import Problem, Reading, Unchanged, Unit
from validator.frontends.rtl import parse, parse_declarations
from validator.ir import Declarations, InputError, Loop, Pipeline, Program, Source, Statement
from validator.ir.link import believe
from validator.result import Result, worst

if TYPE_CHECKING:
    from validator.certificate import Certificate

DEFAULT_TIMEOUT = 60.0
FORMATS = {".rtl": "rtl", ".mir": "mir", ".s": "asm"}
Given = Program | Source | str | os.PathLike[str]
"""IR, a named text, RTL text, or a path. A string is text if it has a line break, and otherwise a path."""
Names = str | Iterable[str]
"""Registers, as a list or with commas between them."""


def validate(
    original: Given,
    pipelined: Given,
    *,
    assume: str | Iterable[str] = (),
    noalias: Names = (),
    out: Names | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    solver_only: bool = False,
    explain: bool = False,
    certificate: str | os.PathLike[str] | None = None,
    functions: Mapping[str, str] | None = None,
    arch: str | None = None,
    include: Iterable[str] = (),
    define: Iterable[str] = (),
) -> Result:
    """Prove `pipelined` equal to `original`, or find an input on which it is not.

    The keywords are the command's options. `timeout` is in seconds, for the whole pair.
    """
    started, clock = time.perf_counter(), Clock(timeout)
    try:
        if not timeout > 0:
            raise InputError(f"the timeout must be a positive number of seconds, not {timeout}")
        reading = Reading(
            declarations(assume, noalias, out), dict(functions or {}), arch, tuple(include), tuple(define)
        )
        settings = Settings(solver_only, explain)
        given = load(original, "<original>"), load(pipelined, "<pipelined>")
        record = _certificate(certificate, *given)
        result = _combine([_judge(unit, clock, settings, record) for unit in read(*given, reading)])
        if record and result:
            record.write(result)
    except InputError as error:
        result = Result("error", reason=str(error), error=error)
    names = {"original": _name(original, "<original>"), "pipelined": _name(pipelined, "<pipelined>")}
    functions_named = tuple(replace(each, **names) for each in result.functions)  # type: ignore[arg-type]
    return replace(result, **names, seconds=time.perf_counter() - started, functions=functions_named)  # type: ignore[arg-type]


def validate_schedule(
    body: str | Sequence[Statement],
    prolog: str | Sequence[Statement],
    steady: str | Sequence[Statement],
    epilog: str | Sequence[Statement],
    mu: int,
    delta: int,
    theta: Names | None = None,
    *,
    index: str = "i",
    bound: str | int = "n",
    assume: str | Iterable[str] = (),
    noalias: Names = (),
    timeout: float = DEFAULT_TIMEOUT,
    explain: bool = False,
) -> Result:
    """Validate B, P, S, E, μ, δ and θ as a scheduler has them, each part as RTL text or as IR.

    B is the body of `loop index < bound`, which also runs what the pipeline leaves over.
    """
    try:
        parts = {"B": body, "P": prolog, "S": steady, "E": epilog}
        b, p, s, e = (_statements(part, f"<{name}>") for name, part in parts.items())
    except InputError as error:
        return Result("error", "<original>", "<pipelined>", reason=str(error), error=error)
    loop = Loop(index, bound, b)
    pair = Program([loop]), Program([Pipeline(index, bound, mu, delta, p, s, e), loop])
    return validate(*pair, assume=assume, noalias=noalias, out=theta, timeout=timeout, explain=explain)


def _statements(part: str | Sequence[Statement], name: str) -> Sequence[Statement]:
    if not isinstance(part, str):
        return part
    if all(not line.partition("#")[0].strip() for line in part.splitlines()):
        return []
    program = parse(Source.of(part, name))
    if program.declarations != Declarations() or program.widths:
        raise program.source.error("a part of a schedule holds only statements; declare with the keywords", 1)
    return program.body


def declarations(assume: str | Iterable[str], noalias: Names, out: Names | None) -> Declarations:
    """What the caller declares."""

    def listed(names: Names) -> str:
        return names if isinstance(names, str) else ", ".join(names)

    lines = [("assume", condition) for condition in ([assume] if isinstance(assume, str) else assume)]
    lines += [("noalias", pointers)] if (pointers := listed(noalias)) else []
    lines += [("out", listed(out))] if out is not None else []
    declared = Declarations()
    for keyword, text in lines:
        source = Source.of(f"{keyword} {' '.join(text.split())}", f"--{keyword}")
        declared |= parse_declarations(source.text, source)
    return declared


def _is_path(given: Given) -> bool:
    return isinstance(given, os.PathLike) or (
        isinstance(given, str) and "\n" not in given and "\r" not in given
    )


def _name(given: Given, default: str) -> str:
    if isinstance(given, (Program, Source)):
        return given.name if isinstance(given, Source) else given.source.name
    return os.fspath(given) if _is_path(given) else default


def load(given: Given, default_name: str) -> Program | Source:
    if isinstance(given, Program):
        return given
    if isinstance(given, Source):
        return Source.of(given.text, given.name)
    return Source.read(given) if _is_path(given) else Source.of(os.fspath(given), default_name)


def format_of(given: Program | Source) -> str:
    if isinstance(given, Program) or (given.name.startswith("<") and given.name.endswith(">")):
        return "rtl"
    extension = os.path.splitext(given.name)[1].lower()
    if extension not in FORMATS:
        raise InputError("the format follows the extension, which must be .rtl, .mir, .s or .S", given.name)
    return FORMATS[extension]


def front_end(name: str) -> ModuleType:
    return import_module(f"validator.frontends.{name}")


def read(first: Program | Source, second: Program | Source, reading: Reading) -> list[Unit]:
    """The things to compare in a pair. Raises `InputError`."""
    kind = format_of(first)
    if format_of(second) != kind:
        raise InputError("the two files must have the same format", _name(second, ""))
    if kind != "rtl":
        units: list[Unit] = front_end(kind).read(first, second, reading)
        return units
    programs = [given if isinstance(given, Program) else parse(given) for given in (first, second)]
    return [Problem(*believe(programs[0], programs[1], reading.declarations))]


def _certificate(
    folder: str | os.PathLike[str] | None, original: Program | Source, pipelined: Program | Source
) -> Certificate | None:
    if folder is None:
        return None
    from validator.certificate import Certificate

    return Certificate(folder, original, pipelined)


def _judge(unit: Unit, clock: Clock, settings: Settings, record: Certificate | None) -> Result:
    if isinstance(unit, Problem):
        decision = Decision(unit, clock, settings)
        result = decision.result()
        if record and result:
            record.add(decision)
        return replace(result, function=unit.function) if unit.function else result
    if isinstance(unit, Unchanged):
        return Result("valid", reason="the function is the same in both files", function=unit.function)
    return Result(
        "unknown",
        reason=unit.reason,
        advice="only code that the front end models can be judged",
        function=unit.function,
    )


def _combine(results: list[Result]) -> Result:
    if not results:
        raise InputError("the files hold no function to compare")
    if len(results) == 1:
        return results[0]
    verdict = worst([result.verdict for result in results])
    if verdict != "valid":
        return replace(
            next(result for result in results if result.verdict == verdict), functions=tuple(results)
        )
    return Result("valid", reason=f"all {len(results)} functions are valid", functions=tuple(results))
