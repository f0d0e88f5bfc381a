"""The `validate` command's arguments."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

from validator.cli.process import add_version, guarded
from validator.limits import DEFAULT_TIMEOUT, LONGEST_TIMEOUT


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="validate",
        usage="validate ORIGINAL PIPELINED [options]\n"
        "       validate ORIGINALS/ PIPELINED/ [options]\n"
        "       validate --pairs PATH... [options]\n"
        "       validate --suggest [PATH...] [options]\n"
        "       validate --recheck DIR...\n"
        "       validate --show FILE",
        description="Prove a pipelined loop equal to its original, or show an input on which it is not.",
        epilog="Exit status: 0 valid, 1 invalid, 2 error, 3 unknown, 70 internal error.",
        allow_abbrev=False,
        formatter_class=partial(argparse.HelpFormatter, width=100),  # asking the terminal is a slow import
    )
    add_version(parser)
    add = parser.add_argument
    add(
        "paths",
        nargs="*",
        metavar="PATH",
        help="RTL (.rtl), LLVM MIR (.mir), MLIR (.mlir) or assembly (.s, .S)",
    )
    add("--show", action="store_true", help="print a file as RTL, to see what was understood")
    add("--recheck", action="store_true", help="have cvc5 recheck the certificates in these folders")
    add("--timeout", type=float, metavar="S", help=f"seconds for each pair ({DEFAULT_TIMEOUT:g})")
    add("--solver-only", action="store_true", help="cross-check: give z3 every obligation, with no rewriting")
    add("--settings", metavar="FILE", help="read settings from here, not from the nearest pyproject.toml")
    add("--no-settings", action="store_true", help="read no settings")

    add = parser.add_argument_group("declarations").add_argument
    add("--assume", action="append", metavar="COND", help="a condition on the initial registers")
    add("--noalias", action="append", metavar="P,Q", help="pointers that are restrict")
    add("--out", action="append", metavar="A,B", help="registers observed at the end; '' for none")
    add(
        "--suggest",
        action="store_true",
        help="find the declarations that prove the pairs, and print them as settings",
    )

    add = parser.add_argument_group("reports").add_argument
    add("--json", action="store_true", help="print one JSON object for each pair")
    add("--explain", action="store_true", help="print the symbolic states")
    add("--no-diagnose", action="store_true", help="do not look for the blame or a missing precondition")
    add("--html", metavar="FILE", help="write a picture of the pair; with --pairs, into this folder")
    add("--junit", metavar="FILE", help="write JUnit XML")
    add("--reproducer", metavar="DIR", help="for each `invalid` on MIR, write a program that shows it")
    add("--certificate", metavar="DIR", help="write the obligations of a proof as SMT-LIB")

    add = parser.add_argument_group("batches").add_argument
    add("--pairs", action="store_true", help="check the pairs that these files and folders belong to")
    add("-j", "--jobs", type=int, metavar="N", help="use N worker processes; 0 is one for each core")
    add("--staged", action="store_true", help="for hooks: read every file from git's index")

    add = parser.add_argument_group("MIR and assembly").add_argument
    add("--function", action="append", metavar="A[=B]", help="check only A, against B")
    add("--arch", help="the architecture, if it is not to be detected")
    add("-I", dest="include", action="append", metavar="DIR", help="a folder for #include")
    add("-D", dest="define", action="append", metavar="NAME[=VALUE]", help="a preprocessor macro")
    parser.formatter_class = argparse.HelpFormatter
    return parser


def _arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser, words = _parser(), list(sys.argv[1:] if argv is None else argv)
    end = words.index("--") if "--" in words else len(words)  # intermixed parsing does not respect it
    args = parser.parse_intermixed_args(words[:end])
    args.paths += words[end + 1 :]
    if args.recheck:
        others = vars(args).keys() - {"recheck", "paths", "json", "timeout"}
        if not args.paths or any(getattr(args, key) != parser.get_default(key) for key in others):
            parser.error("--recheck takes folders, and no option but --json and --timeout")
    if args.show and (args.pairs or len(args.paths) != 1):
        parser.error("--show takes one file")
    if args.show and (args.json or args.html or args.junit or args.certificate or args.reproducer):
        parser.error("--show gives no verdict, and so no report")
    if args.suggest:
        if any(
            getattr(args, key)
            for key in ("show", "staged", "explain", "solver_only", "html", "junit", "certificate")
        ):
            parser.error("--suggest prints settings or JSON, and goes with no other report")
        args.pairs |= len(args.paths) != 2
        args.paths = args.paths or ["."]
    if args.staged and not args.pairs:
        parser.error("--staged goes with --pairs")
    if not (args.show or args.staged or args.recheck) and (
        not args.paths if args.pairs else len(args.paths) != 2
    ):
        parser.error(
            "give ORIGINAL and PIPELINED, as files or as folders, or --pairs and some files or folders"
        )
    if args.jobs is not None and args.jobs < 0:
        parser.error(f"--jobs cannot be {args.jobs}")
    if args.timeout is not None and not args.timeout > 0:
        parser.error(f"the timeout must be a positive number of seconds, not {args.timeout}")
    if args.no_settings and args.settings is not None:
        parser.error("give --settings or --no-settings, not both")
    return args


def run(argv: Sequence[str] | None, llc: str = "", llc_flags: Sequence[str] = ()) -> int:
    """`llc` and its flags made the pair, if that is known."""
    args = _arguments(argv)
    args.llc = llc, llc_flags
    if args.recheck:
        from validator.cli.recheck import recheck_all

        return recheck_all(args.paths, args.timeout or LONGEST_TIMEOUT, args.json)
    from validator.cli.checking import Checking  # now that the garbage collector is off

    with ExitStack() as cleanup:
        command = Checking(args, cleanup)
        if args.show:
            return command.show(args.paths[0])
        return command.suggest() if args.suggest else command.validate()


def main(argv: Sequence[str] | None = None) -> int:
    return guarded("validate", run, argv)
