"""The library's main call. It prints nothing, keeps nothing, and reports bad input as a verdict."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from validator.core.solver import Clock, OutOfTime, Solver
from validator.decide.combine import for_every_build, with_assumed, without_proof
from validator.decide.result import Result, failed
from validator.frontends.deadline import within
from validator.frontends.formats import Given, load, names_of, read
from validator.frontends.options import Listed, make_reading
from validator.frontends.problem import Unchanged
from validator.ir import InputError, Program
from validator.limits import DEFAULT_TIMEOUT, LONGEST_TIMEOUT

if TYPE_CHECKING:
    from validator.decide.outcome import Outcome


def validate(
    original: Given,
    pipelined: Given,
    *,
    assume: str | Iterable[str] = (),
    noalias: Listed = (),
    out: Listed | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    solver_only: bool = False,
    explain: bool = False,
    certificate: str | os.PathLike[str] | None = None,
    functions: Mapping[str, str] | None = None,
    arch: str | None = None,
    include: Iterable[str] = (),
    define: Iterable[str] = (),
    for_functions: Mapping[str, Mapping[str, Listed]] | None = None,
    diagnose: bool = True,
    suggest: bool = False,
    html: str | os.PathLike[str] | None = None,
    also_assumed: Sequence[str] = (),
) -> Result:
    """Prove `pipelined` equal to `original`, or find an input on which it is not.

    The keywords are the command's options. `timeout` is in seconds, for the whole pair.
    `for_functions` has more `assume`, `noalias` and `out` for some functions, by their names.
    With `suggest`, the verdict is the one with the declarations in `precondition` added.
    `also_assumed` has lines for a `valid` to list, such as where the declarations came from.
    """
    started, names = time.perf_counter(), names_of(original, pipelined)
    page = None
    try:
        if suggest and (solver_only or explain or certificate is not None or html is not None):
            raise InputError("suggest does not go with solver_only, explain, certificate or html")
        if html is not None:
            from validator.report.page import Page

            page = Page(html, names)
        if not timeout > 0:
            raise InputError(f"the timeout must be a positive number of seconds, not {timeout}")
        clock = Clock(min(timeout, LONGEST_TIMEOUT))
        reading = make_reading(assume, noalias, out, functions, arch, include, define, for_functions)
        given = load(original, "<original>"), load(pipelined, "<pipelined>")
        record = None
        if certificate is not None:
            from validator.decide.certificate import Certificate

            record = Certificate(certificate, *given)
        if all(isinstance(each, Program) for each in given):
            clock.left()
            units = read(*given, reading)  # there is no text to parse, and so nothing to watch
        else:
            units = within(clock, lambda: read(*given, reading))
        proved: list[Outcome | Unchanged] | None = [] if record else None
        found = [without_proof(unit) for unit in units if isinstance(unit, Unchanged)]
        if record or len(found) < len(units):
            from validator.diagnose.examiner import Examiner

            draw, several = page.add if page else None, len(units) > 1
            examiner = Examiner(given, reading, clock, solver_only, explain, diagnose, draw, several, proved)
            found = (examiner.suggestions if suggest else examiner.results)(units)
        results = zip(units, found, strict=True)
        result = for_every_build([replace(with_assumed(r, also_assumed), arch=u.arch) for u, r in results])
        if record and proved and result:
            record.write(proved, Solver(clock))
    except InputError as error:
        result = failed(error)
    except OutOfTime as stop:
        result = Result("unknown", reason=f"{stop.cause} before the files were read", advice=stop.advice)
    named = tuple(replace(each, original=names[0], pipelined=names[1]) for each in result.functions)
    result = replace(
        result, original=names[0], pipelined=names[1], seconds=time.perf_counter() - started, functions=named
    )
    try:
        if page:
            page.write(result)
    except InputError as error:
        return failed(error, *names)
    return result
