"""Cuts a program's loops into stages, has the result validated, and prints it as C only if it is valid."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass, field, replace
from typing import Any

from validator.api import validate
from validator.c_code import check_printable, print_c
from validator.core.clock import Clock, OutOfTime
from validator.decide.result import Result, Verdict, failed
from validator.files import check_program_path, sealed, write_whole
from validator.frontends.formats import Given
from validator.frontends.rtl import parse, show
from validator.ir import InputError, Program, Source
from validator.ir.link import link
from validator.ir.program import walk
from validator.limits import DEFAULT_TIMEOUT, MAX_THREADS
from validator.scheduler.api import DEFAULT_MACHINE, read_rtl
from validator.scheduler.machine import Machine, load_machine
from validator.scheduler.threads.loops import Cutter
from validator.scheduler.threads.result import CutLoop


@dataclass(frozen=True, slots=True)
class Threaded:
    """What `across_cores` returns. It is true if the verdict is `valid`."""

    validation: Result
    threads: int = 1
    program: Program | None = field(default=None, repr=False)
    """The staged program. None unless it was proved."""
    c: str = field(default="", repr=False)
    """The same as C. Empty unless it was proved."""
    loops: tuple[CutLoop, ...] = ()
    seconds: float = 0.0
    inputs: tuple[str, ...] = field(default=(), repr=False)

    @property
    def verdict(self) -> Verdict:
        return self.validation.verdict

    def __bool__(self) -> bool:
        return self.verdict == "valid"

    def write(self, path: str | os.PathLike[str]) -> None:
        """RTL to a `.rtl` file, and C to any other. Raises `InputError`, or `ValueError` if not proved."""
        if self.program is None:
            raise ValueError(f"there is no program: the verdict is {self.verdict}: {self.validation.reason}")
        text, comment = (
            (show(self.program), "#") if os.fspath(path).lower().endswith(".rtl") else (self.c, "//")
        )
        check_program_path(path, text, self.inputs, comment)
        write_whole(path, sealed(text, comment))

    def to_json(self) -> dict[str, Any]:
        validation = {key: value for key, value in self.validation.to_json().items() if key != "pipelined"}
        loops = [loop.to_json() for loop in self.loops]
        return validation | {"seconds": round(self.seconds, 6), "threads": self.threads, "loops": loops}


def across_cores(
    original: Given,
    threads: int,
    machine: Machine | str | os.PathLike[str] = DEFAULT_MACHINE,
    *,
    stages: Given | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Threaded:
    """Cut each outermost loop of an RTL program into stages for so many threads, and validate the whole.

    `machine` gives the weights. With `stages`, that staged program is taken, and none is made.
    Bad input gives the verdict `error`.
    """
    started = time.perf_counter()
    try:
        if type(threads) is not int or not 1 <= threads <= MAX_THREADS:
            raise InputError(f"the number of threads must be from 1 to {MAX_THREADS}, not {threads}")
        if not timeout > 0:
            raise InputError(f"the timeout must be a positive number of seconds, not {timeout}")
        target = machine if isinstance(machine, Machine) else load_machine(machine)
        program = _with_lines(read_rtl(original))
        alone = link(program, program)
        check_printable(alone)
        if stages is None:
            staged, validation, loops = _proved(
                program, Cutter(alone, target, threads, Clock(timeout)), timeout
            )
        else:
            staged = _with_lines(read_rtl(stages))
            validation, loops = validate(program, staged, timeout=timeout), []
        result = Threaded(validation, threads, loops=tuple(loops))
        if validation:
            c = print_c(link(program, staged), threads)
            inputs = program.source.name, staged.source.name, target.source.name
            result = replace(result, program=staged, c=c, inputs=inputs)
    except InputError as error:
        result = Threaded(failed(error))
    except OutOfTime as stop:
        result = Threaded(Result("unknown", reason=stop.cause, advice=stop.advice), threads)
    return replace(result, seconds=time.perf_counter() - started)


def _with_lines(program: Program) -> Program:
    """IR that was built or changed in code gets the lines that `show` gives it."""
    lines = [statement.line for statement in walk(program.body)]
    return program if 0 not in lines and len(set(lines)) == len(lines) else parse(show(program))


def _proved(program: Program, cutter: Cutter, timeout: float) -> tuple[Program, Result, list[CutLoop]]:
    """The original stands in for stages that are not proved."""
    candidate, loops = cutter.program(), cutter.loops
    if candidate is not program:
        staged = parse(Source("<stages>", show(candidate)))
        if validation := validate(program, staged, timeout=timeout, diagnose=False):
            return staged, validation, loops
        reason = f"the stages that were tried are {validation.verdict}: {validation.reason}"
        loops = [loop if loop.reason else CutLoop(loop.line, reason=reason) for loop in loops]
    return program, validate(program, program, timeout=timeout), loops
