"""Validates the MIR of one compilation, and counts its loops."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from validator.batch.job import Job
from validator.batch.runs import run_jobs
from validator.compiler import store
from validator.compiler.command import values
from validator.compiler.records import Record
from validator.decide.result import Result, failed
from validator.files import keep_programs
from validator.frontends.mir.documents import split
from validator.frontends.mir.loop_count import pipelined_loops
from validator.ir import InputError, Source
from validator.report import text


def judge(
    name: str, before: str, after: str, functions: list[str], words: list[str], options: Mapping[str, Any]
) -> tuple[Record, list[str]]:
    """The record, and the files that it refers to. With no `functions`, all are checked."""
    stem = os.path.join(options.get("keep") or store.path_of("mir"), name)
    pair = Source(f"{stem}.before.mir", before), Source(f"{stem}.after.mir", after)
    passed = {key: options[key] for key in ("timeout", "explain", "html", "certificate") if key in options}
    job = Job(*pair, passed | {"functions": {each: each for each in functions}})
    (result,) = run_jobs([job], None, options.get("jobs") if len(functions) > 1 else None)
    written: list[str] = []
    old, new = ({} if result.error else split(each).functions for each in pair)
    loops = {
        each: pipelined_loops(old[each].body, new[each].body) for each in functions or old if each in old
    }
    lines = list(text.result_lines(result)) if options.get("explain") else _findings(result)
    try:
        if "reproducer" in options and result.verdict == "invalid":
            from validator.compiler.reproducer import Toolchain, write_reproducers

            tools = Toolchain(words[0], values(words, "-mllvm"))
            for folder in write_reproducers(options["reproducer"], pair, result, tools):
                written.append(os.path.join(folder, "run.sh"))
                lines.append(text.reproducer_line(folder))
        if "keep" in options or not result:
            written += keep_programs(pair)
    except InputError as error:
        result = failed(error) if result else result  # a miscompile stays one
        lines += text.error_lines(error)
    return result.to_json() | {
        "pipeliner": "ran",
        "pipelined_loops": sum(loops.values()),
        "proved_loops": sum(loops.get(each.function or "", 0) for each in result.parts if each),
        "report": lines,
    }, written


def _findings(result: Result) -> list[text.Line]:
    return list(text.brief_lines(result))[not result.error :]
