"""The `validate` command."""

from __future__ import annotations

import argparse
import io
import json
import os
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from validator import api
from validator.frontends.problem import Reading, Unreadable
from validator.frontends.rtl import parse, show
from validator.ir import InputError, Source
from validator.pairs import find_pairs
from validator.report import text
from validator.result import EXIT_STATUS, Result, Verdict, worst

INTERNAL_ERROR, INTERRUPTED, BROKEN_PIPE = 70, 130, 141


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="validate",
        usage="validate ORIGINAL PIPELINED [options]\n"
        "       validate --pairs PATH... [options]\n"
        "       validate --show FILE",
        description="Prove a pipelined loop equal to its original, or show an input on which it is not.",
        epilog="Exit status: 0 valid, 1 invalid, 2 error, 3 unknown.",
    )
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="files in RTL (.rtl), LLVM MIR (.mir) or assembly (.s, .S)")
    add("--pairs", action="store_true", help="check the pairs that these files and folders belong to")
    add("--show", action="store_true", help="print a file as RTL, to see what was understood")
    add("--assume", action="append", default=[], metavar="COND", help="a condition on the initial registers")
    add("--noalias", action="append", default=[], metavar="P,Q", help="pointers that are restrict")
    add("--out", action="append", metavar="A,B", help="registers observed at the end; '' for none")
    add(
        "--timeout",
        type=float,
        default=api.DEFAULT_TIMEOUT,
        metavar="S",
        help="seconds for each pair (%(default)g)",
    )
    add("--json", action="store_true", help="print one JSON object for each pair")
    add("--explain", action="store_true", help="print the symbolic states")
    add("--solver-only", action="store_true", help="cross-check: give z3 every obligation, with no rewriting")
    add("--certificate", metavar="DIR", help="write the obligations of a proof as SMT-LIB")
    add("--function", action="append", default=[], metavar="A[=B]", help="check only A, against B")
    add("--arch", help="the assembly's architecture, if it is not to be detected")
    add("-I", dest="include", action="append", default=[], metavar="DIR", help="a folder for #include")
    add("-D", dest="define", action="append", default=[], metavar="NAME[=VALUE]", help="a preprocessor macro")
    return parser


def _options(args: argparse.Namespace) -> dict[str, Any]:
    """The library's keywords."""
    names = [name.partition("=") for name in args.function]
    return {
        key: getattr(args, key)
        for key in ("assume", "timeout", "solver_only", "explain", "certificate", "arch", "include", "define")
    } | {
        "noalias": ",".join(filter(None, args.noalias)),
        "out": None if args.out is None else ",".join(filter(None, args.out)),
        "functions": {original: pipelined or original for original, _, pipelined in names},
    }


def _show(path: str, options: dict[str, Any]) -> int:
    source = Source.read(path)
    kind = api.format_of(source)
    if kind == "rtl":
        print(show(parse(source)), end="")
        return 0
    declared = api.declarations(options["assume"], options["noalias"], options["out"])
    reading = Reading(
        declared, options["functions"], options["arch"], tuple(options["include"]), tuple(options["define"])
    )
    programs = api.front_end(kind).lift(source, reading)
    for name, program in programs.items():
        print(
            f"# function {name}\n"
            + (f"# unknown: {program.reason}\n" if isinstance(program, Unreadable) else show(program)),
            end="",
        )
    return (
        EXIT_STATUS["unknown"] if any(isinstance(program, Unreadable) for program in programs.values()) else 0
    )


def _report(result: Result, args: argparse.Namespace) -> None:
    if args.json:
        print(json.dumps(result.to_json()), flush=True)
    else:
        lines = text.brief_lines(result) if args.pairs and not args.explain else text.result_lines(result)
        text.write(lines, sys.stderr if result.error and not args.pairs else sys.stdout)


def _run(argv: Sequence[str] | None) -> int:
    parser = _parser()
    args = parser.parse_intermixed_args(argv)
    options, paths = _options(args), args.paths
    if args.show and (args.pairs or len(paths) != 1):
        parser.error("--show takes one file")
    if not args.show and (not paths if args.pairs else len(paths) != 2):
        parser.error("give ORIGINAL and PIPELINED, or --pairs and some files or folders")
    if args.show:
        return _show(paths[0], options)
    verdicts: list[Verdict] = []
    for pair in find_pairs(paths) if args.pairs else [(paths[0], paths[1])]:
        if isinstance(pair, InputError):
            result = Result("error", pair.file, reason=str(pair), error=pair)
        else:
            result = api.validate(*pair, **options)
        verdicts.append(result.verdict)
        _report(result, args)
    if args.pairs and not args.json:
        print(", ".join(f"{count} {verdict}" for verdict, count in Counter(verdicts).items()))
    return EXIT_STATUS[worst(verdicts)]


def main(argv: Sequence[str] | None = None) -> int:
    return guarded("validate", lambda: _run(argv))


def guarded(name: str, run: Callable[[], int]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # not every terminal has α and μ
    try:
        return run()
    except InputError as error:
        text.write(text.error_lines(error), sys.stderr)
        return EXIT_STATUS["error"]
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except Exception as error:  # Python would exit with 1, which means `invalid`
        print(f"{name}: internal error, so no verdict: {type(error).__name__}: {error}", file=sys.stderr)
        if os.environ.get("VALIDATE_TRACEBACK"):
            import traceback

            traceback.print_exc()
        return INTERNAL_ERROR
