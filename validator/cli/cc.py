"""The `validate-cc` command as a compiler launcher. It runs for every file, so it loads very little."""

from __future__ import annotations

import gc
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress

from validator.compiler.changes import changes_in, without_changes
from validator.compiler.checks import Options, cannot_run, check_built, not_clang, unplanned
from validator.compiler.command import Command, apparent_outputs, is_database, with_flags
from validator.compiler.log import add_to_log
from validator.compiler.plan import Compilation, plan, plan_of_a_sibling, watching
from validator.compiler.records import Record, json_line, note

_ERROR, _NOT_FOUND, _INTERRUPTED = 2, 127, 130


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    options: Options = {}
    if len(words) < 2 or words[0].startswith("-") or is_database(words[0]):
        from validator.cli.cc_arguments import parse

        options, words = parse(words)
    if not words:
        from validator.cli.cc_reports import report_on_project

        return report_on_project(options, argv)
    if argv is None:
        gc.disable()  # as in the other commands
    command = Command(os.getcwd(), words)
    try:
        return _launch(command, options)
    except OSError as error:
        print(f"validate-cc: {cannot_run(command, error)}", file=sys.stderr)
        return _NOT_FOUND
    except KeyboardInterrupt:
        return _INTERRUPTED
    finally:
        if argv is None:
            gc.freeze()


def _launch(command: Command, options: Options) -> int:
    guess = plan_of_a_sibling(command)
    compilations, unseen = (guess, []) if guess else _planned(command)
    status, changes = _compile(command.words, compilations)
    if guess and changes and not status:
        compilations, unseen = _planned(command)
    if status or not (compilations or unseen):
        return status if status >= 0 else 128 - status
    outputs = [each.output for each in compilations] or apparent_outputs(command)
    try:
        status = _report(unseen or _check(command, compilations, changes, options), options)
    except KeyboardInterrupt:
        status = _INTERRUPTED
    for output in filter(os.path.isfile, outputs) if status else ():
        with suppress(OSError):  # or the next build would take it to be up to date
            os.unlink(output)
    return status


def _planned(command: Command) -> tuple[list[Compilation], list[Record]]:
    """The compilations, or else what to say of the sources if the command succeeds all the same."""
    try:
        compilations = plan(command)
    except ValueError as error:
        return [], unplanned(command, "error", f"clang built it, but refuses to tell how: {error}")
    return ([], not_clang(command)) if compilations is None else (compilations, [])


def _compile(words: list[str], compilations: list[Compilation]) -> tuple[int, list[tuple[str, str]] | None]:
    """The build's own run: its status, and what the pipeliner changed if that can be seen."""
    if not (compilations and all(each.watchable for each in compilations)):
        return subprocess.call(words, close_fds=False), None
    flags = watching()
    if sys.stderr.isatty() and not any("color" in word for word in words) and _wants_colour():
        flags.append("-fcolor-diagnostics")
    done = subprocess.run(with_flags(words, flags), stderr=subprocess.PIPE, close_fds=False)
    said = os.fsdecode(done.stderr)
    sys.stderr.buffer.write(os.fsencode(without_changes(said)))
    sys.stderr.flush()
    return done.returncode, changes_in(said)


def _wants_colour() -> bool:
    return os.environ.get("TERM", "dumb") != "dumb" and not os.environ.get("NO_COLOR")


def _check(
    command: Command,
    compilations: list[Compilation],
    changes: list[tuple[str, str]] | None,
    options: Options,
) -> list[Record]:
    records = check_built(command.folder, compilations, changes, options)
    return [record | {"output": each.output} for record, each in zip(records, compilations, strict=True)]


def _report(records: list[Record], options: Options) -> int:
    # A configure script takes any message for a failure of its test.
    records = [each for each in records if not os.path.basename(each["file"]).startswith("conftest.")]
    for record in records if "json" in options else ():
        print(json_line(record), flush=True)
    try:
        if records and "log" in options:
            add_to_log(options["log"], records)
    except OSError as error:
        print(f"error: {options['log']}: cannot write it: {str(error.strerror).lower()}", file=sys.stderr)
        return _ERROR
    if any("junit" in options or each["verdict"] != "valid" for each in records):
        from validator.cli.cc_reports import report_on_command

        return report_on_command(records, options)
    for line in () if "quiet" in options else filter(None, map(note, records)):
        print(line, file=sys.stderr)
    return 0
