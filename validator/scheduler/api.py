"""Schedules a program, has the result validated, and hands it out only if it is valid."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from validator.api import validate
from validator.decide.result import Result, Verdict
from validator.files import check_program_path, sealed, write_whole
from validator.frontends.formats import Given, format_of, load
from validator.frontends.rtl import parse, show
from validator.ir import InputError, Program
from validator.limits import DEFAULT_TIMEOUT, SEARCH_SECONDS
from validator.scheduler.loops import has_nest
from validator.scheduler.machine import Machine, load_machine
from validator.scheduler.methods import Form, Method, NestMethod
from validator.scheduler.result import HEADLINE, ScheduledLoop, SkippedLoop
from validator.scheduler.rewrite import Options, Rewriter

if TYPE_CHECKING:
    from validator.scheduler.nests.result import ScheduledNest

DEFAULT_MACHINE = "vliw4"


@dataclass(frozen=True, slots=True)
class Pipelined:
    """What `pipeline` returns. It is true if the verdict is `valid`."""

    validation: Result
    program: Program | None = field(default=None, repr=False)
    """The pipelined program. None unless it was proved."""
    loops: tuple[ScheduledLoop | SkippedLoop, ...] = ()
    """Each innermost loop, in the order of the text."""
    machine: Machine | None = field(default=None, repr=False)
    seconds: float = 0.0
    nests: tuple[ScheduledNest, ...] = ()
    """Each loop that holds only innermost loops, in the order of the text."""

    @staticmethod
    def refusal(error: InputError) -> Pipelined:
        return Pipelined(Result("error", reason=str(error), error=error))

    @property
    def verdict(self) -> Verdict:
        return self.validation.verdict

    def __bool__(self) -> bool:
        return self.verdict == "valid"

    @property
    def scheduled(self) -> list[ScheduledLoop]:
        return [loop for loop in self.loops if isinstance(loop, ScheduledLoop)]

    @property
    def text(self) -> str:
        """The program as RTL. Raises `ValueError` unless it was proved."""
        if self.program is None:
            raise ValueError(f"there is no program: the verdict is {self.verdict}: {self.validation.reason}")
        return show(self.program)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Replace a file in one step. Raises `InputError` if it cannot, or if the file is the user's own."""
        inputs = [self.validation.original, self.machine.source.name if self.machine else ""]
        check_program_path(path, self.text, inputs)
        write_whole(path, sealed(self.text))

    def to_json(self) -> dict[str, Any]:
        """The first pipelined loop's main figures stand at the top too."""
        loops = [loop.to_json() for loop in self.loops]
        first = next((loop for loop in loops if loop["pipelined"]), {})
        validation = self.validation.to_json()
        return {
            **{key: first.get(key) for key in HEADLINE},
            **{key: value for key, value in validation.items() if key not in ("pipelined", "loops")},
            "seconds": round(self.seconds, 6),
            "machine": self.machine and self.machine.name,
            "loops": loops,
            "nests": [nest.to_json() for nest in self.nests],
        }


def pipeline(
    original: Given,
    machine: Machine | str | os.PathLike[str] = DEFAULT_MACHINE,
    *,
    method: Method = "best",
    unroll: int = 1,
    kernel_only: bool = False,
    nest: NestMethod = "best",
    retiming: Form | None = None,
    search_seconds: float = SEARCH_SECONDS,
    timeout: float = DEFAULT_TIMEOUT,
) -> Pipelined:
    """Pipeline each innermost loop of an RTL program, and validate the whole.

    With `kernel_only`, each becomes one predicated kernel, with no prolog, epilog or remainder loop.
    `nest` is the method for nests, and `retiming` holds `retime` to one form.
    `search_seconds` limits the exact search on each loop, and `timeout` the validation.
    Bad input gives the verdict `error`.
    """
    started = time.perf_counter()
    try:
        options = Options(method, unroll, search_seconds, kernel_only, nest, retiming)
        target = machine if isinstance(machine, Machine) else load_machine(machine)
        rewriter = Rewriter(read_rtl(original), target, options)
        candidate, validation, nests = _schedule(rewriter, timeout)
    except InputError as error:
        return Pipelined.refusal(error)
    proved = candidate if validation.verdict == "valid" else None
    seconds = time.perf_counter() - started
    return Pipelined(validation, proved, tuple(rewriter.loops), target, seconds, tuple(nests))


def _schedule(rewriter: Rewriter, timeout: float) -> tuple[Program, Result, list[ScheduledNest]]:
    program, left = rewriter.program, timeout
    if not has_nest(program.body):
        candidate = rewriter.finished(rewriter.pipelined(program.body))
        return candidate, validate(program, candidate, timeout=timeout), []
    from validator.scheduler.nests.choice import schedule_nests

    def check(candidate: Program, optional: bool) -> Result:
        """A version that others could replace gets a third of the time that is left."""
        nonlocal left
        result = validate(program, candidate, timeout=left / 3 if optional else left, diagnose=not optional)
        left -= min(result.seconds, left / 2)
        return result

    return schedule_nests(rewriter, check)


def read_rtl(original: Given) -> Program:
    given = load(original, "<original>")
    if format_of(given) != "rtl":
        raise InputError("only RTL can be pipelined", getattr(given, "name", ""))
    return given if isinstance(given, Program) else parse(given)
