"""The `pipeline` command."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from validator.cli.process import add_version, guarded
from validator.decide.result import EXIT_STATUS, failed
from validator.ir import InputError
from validator.limits import DEFAULT_TIMEOUT, SEARCH_SECONDS
from validator.report import text
from validator.scheduler.api import DEFAULT_MACHINE, Pipelined, pipeline
from validator.scheduler.machine import bundled_machines
from validator.scheduler.methods import FORMS, METHODS, NEST_METHODS
from validator.scheduler.report import report_lines

if TYPE_CHECKING:
    from validator.scheduler.threads import Threaded

_SCHEDULING = ("method", "nest", "retiming", "unroll", "kernel_only", "search_seconds")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pipeline",
        description="Software-pipeline the loops and nests of an RTL file, and prove the result equal to it.",
        epilog="Exit status: 0 valid, 1 invalid, 2 error, 3 unknown. Only a valid program is written.",
    )
    add_version(parser)
    add = parser.add_argument
    add("original", metavar="ORIGINAL", help="an RTL file")
    add("-o", dest="output", metavar="PIPELINED", help="the file to write (standard output)")
    machines = f"{', '.join(bundled_machines())}, or a TOML file (%(default)s)"
    add("--machine", default=DEFAULT_MACHINE, metavar="NAME|FILE.toml", help=machines)
    add("--method", choices=METHODS, default="best", help="how to schedule (%(default)s)")
    add("--nest", choices=NEST_METHODS, default="best", help="how to schedule a loop nest (%(default)s)")
    add("--retiming", choices=FORMS, help="the form of `--nest retime` (the fastest)")
    add("--unroll", type=int, default=1, metavar="N", help="schedule N iterations as one body (%(default)s)")
    add("--kernel-only", action="store_true", help="emit one predicated kernel, with no prolog or epilog")
    search = "seconds for the exact search on each loop (%(default)g)"
    add("--search-seconds", type=float, default=SEARCH_SECONDS, metavar="S", help=search)
    add(
        "--timeout",
        type=float,
        default=DEFAULT_TIMEOUT,
        metavar="S",
        help="seconds for the proof (%(default)g)",
    )
    add(
        "--threads",
        type=int,
        metavar="N",
        help="cut loops into stages for N cores; write C, or RTL to a .rtl file",
    )
    add("--stages", metavar="FILE.rtl", help="with --threads: prove these stages, and write them as C")
    add("--json", action="store_true", help="print one JSON object in place of the report")
    add("--html", metavar="FILE", help="write a picture of each schedule and of both programs")
    return parser


def _pipeline_and_write(args: argparse.Namespace) -> Pipelined:
    options = {key: getattr(args, key) for key in (*_SCHEDULING, "timeout")}
    result = pipeline(Path(args.original), args.machine, **options)
    try:
        if args.html is not None:
            from validator.scheduler.page import write_schedule_page

            write_schedule_page(args.html, result, args.original, args.output, args.timeout)
        if result and args.output is not None:
            result.write(args.output)
    except InputError as error:
        return Pipelined.refusal(error)
    return result


def _cut_and_write(args: argparse.Namespace) -> tuple[Threaded, Iterator[text.Line]]:
    from validator.scheduler.threads import Threaded, across_cores
    from validator.scheduler.threads.report import report_lines

    parser = _parser()
    try:
        for key in (*_SCHEDULING, "html"):
            if getattr(args, key) != parser.get_default(key):
                raise InputError(f"--{key.replace('_', '-')} does not go with --threads")
        if args.threads is None:
            raise InputError("--stages needs --threads")
        stages = None if args.stages is None else Path(args.stages)
        result = across_cores(
            Path(args.original), args.threads, args.machine, stages=stages, timeout=args.timeout
        )
        if result and args.output is not None:
            result.write(args.output)
    except InputError as error:
        result = Threaded(failed(error))
    return result, report_lines(result)


def _run(argv: Sequence[str] | None) -> int:
    args = _parser().parse_args(argv)
    result: Pipelined | Threaded
    if args.threads is None and args.stages is None:
        result = _pipeline_and_write(args)
        report, program = report_lines(result), result.text if result and args.output is None else ""
    else:
        result, report = _cut_and_write(args)
        program = result.c
    output = args.output
    if args.json:
        where = {"program": program} if result and output is None else {}
        named = {"original": args.original, "pipelined": output if result else None}
        print(json.dumps(result.to_json() | named | where), flush=True)
    elif result.validation.error:
        raise result.validation.error
    else:
        closing = "nothing was written" if not result else output and f"wrote {output}"
        text.write(
            [*report, *([[(closing, "")]] if closing else [])], sys.stderr if output is None else sys.stdout
        )
        if result and output is None:
            print(program, end="", flush=True)
    return EXIT_STATUS[result.verdict]


def main(argv: Sequence[str] | None = None) -> int:
    return guarded("pipeline", _run, argv)
