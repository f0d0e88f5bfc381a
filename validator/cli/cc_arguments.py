"""The `validate-cc` command's arguments."""

from __future__ import annotations

import argparse
import os
from functools import partial
from typing import Any

from validator import __version__
from validator.compiler.command import is_database
from validator.limits import DEFAULT_TIMEOUT

_FOLDERS = ("keep", "html", "certificate", "reproducer")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="validate-cc",
        usage="validate-cc [options] COMPILER [its arguments]\n"
        "       validate-cc compile_commands.json [options]\n"
        "       validate-cc --summary LOG [options]",
        description="Validate what clang's pipeliner does in a build.",
        epilog="As a launcher it exits as the compiler does, and with 1 on a miscompile."
        " Otherwise: 0 valid, 1 invalid, 2 error, 3 unknown.",
        allow_abbrev=False,
        formatter_class=partial(argparse.HelpFormatter, width=100),  # asking the terminal is a slow import
        argument_default=argparse.SUPPRESS,
    )
    add = parser.add_argument
    add("--version", action="version", version=f"%(prog)s {__version__}")
    add("--timeout", type=float, metavar="S", help=f"seconds for each file ({DEFAULT_TIMEOUT:g})")
    add("-j", "--jobs", type=int, metavar="N", help="use N worker processes; 0 is one for each core")
    add("--strict", action="store_true", help="as a launcher, fail on `unknown` and `error` too")
    add("--quiet", action="store_true", help="print nothing on a file that is valid")
    add("--log", metavar="FILE", help="as a launcher, add each result to this file")
    add("--summary", metavar="LOG", help="report on the build that wrote this log")
    add("--json", action="store_true", help="print one JSON object for each file")
    add("--explain", action="store_true", help="print the symbolic states")
    add("--junit", metavar="FILE", help="write JUnit XML")
    add("--html", metavar="DIR", help="write a picture of each file that was pipelined")
    add("--certificate", metavar="DIR", help="write the obligations of each proof as SMT-LIB")
    add("--keep", metavar="DIR", help="keep the MIR files there")
    add("--reproducer", metavar="DIR", help="for each `invalid`, write a program that shows it")
    add("command", nargs=argparse.REMAINDER, default=[], help=argparse.SUPPRESS)
    return parser


def without_launcher(words: list[str]) -> list[str]:
    """A build that had `CC="validate-cc clang"` lists its commands so."""
    return (parse(words[1:])[1] or words) if os.path.basename(words[0]) == "validate-cc" else words


def parse(words: list[str]) -> tuple[dict[str, Any], list[str]]:
    """The options that were given, with any `database`, and the compiler's command."""
    parser = _parser()
    options = vars(parser.parse_args(words))
    command = options.pop("command")
    command = command[command[:1] == ["--"] :]
    if command and is_database(command[0]):
        options |= vars(parser.parse_args(command[1:])) | {"database": command[0]}
        command = options.pop("command")
    if bool(command) + ("database" in options) + ("summary" in options) != 1:
        parser.error("give a compiler's command, one compile_commands.json, or --summary LOG")
    if "log" in options and not command:
        parser.error("--log goes with a compiler's command")
    if "summary" in options and options.keys() - {"summary", "json", "junit", "quiet"}:
        parser.error("--summary takes no option but --json, --junit and --quiet")
    if options.get("jobs", 0) < 0:
        parser.error(f"--jobs cannot be {options['jobs']}")
    if not options.get("timeout", 1) > 0:
        parser.error(f"the timeout must be a positive number of seconds, not {options['timeout']}")
    if command and "junit" in options:
        options.setdefault("log", f"{options['junit']}.log")
    return options | {key: os.path.abspath(options[key]) for key in _FOLDERS if key in options}, command
