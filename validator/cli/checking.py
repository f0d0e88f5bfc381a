"""What `validate` does with its arguments: finds the pairs and settings, checks, and reports."""

from __future__ import annotations

import argparse
import gc
import os
import sys
from collections.abc import Callable, Generator
from contextlib import ExitStack, chdir, closing, nullcontext, suppress
from typing import Any

from validator import api
from validator.batch.job import Job, writes_files
from validator.batch.pairs import Found, files_of, find_pairs, has_format
from validator.batch.runs import run_jobs
from validator.cli.settings import LISTS, ProjectSettings, find_settings, merge, parse_settings, read_settings
from validator.decide.result import EXIT_STATUS, Result, exit_status
from validator.files import check_report_path, write_whole
from validator.frontends.formats import format_of, front_end
from validator.frontends.options import make_reading
from validator.frontends.problem import Unreadable
from validator.frontends.rtl import parse, show
from validator.ir import InputError, Source
from validator.limits import DEFAULT_TIMEOUT
from validator.report import text
from validator.report.summary import summary_lines, with_progress

_PARTICULAR = {
    "function": ("--function", ("mir", "mlir", "asm"), "it is for files that hold functions"),
    "arch": ("--arch", ("mir", "asm"), "it is for MIR and assembly"),
    "reproducer": ("--reproducer", ("mir",), "it is for MIR"),
    "include": ("-I", ("asm",), "it is for assembly"),
    "define": ("-D", ("asm",), "it is for assembly"),
}
"""The options that only some formats have."""


def _check_options_apply(args: argparse.Namespace, files: list[str], batch: bool) -> None:
    """In a batch, an option needs only one pair that it applies to."""
    formats = {}
    for file in files:
        with suppress(InputError):  # reported when the file is read
            formats[format_of(Source(file))] = file
    for key, (option, takers, why) in _PARTICULAR.items():
        if getattr(args, key) is not None and formats and not formats.keys() & takers:
            where = "any of these pairs" if batch else files[0]
            raise InputError(f"{option} does not apply to {where}: {why}")


def _settings(path: str | None, wanted: bool) -> ProjectSettings:
    if path is not None:
        return read_settings(path)
    return find_settings() if wanted else ProjectSettings()


def _may_differ(versions: tuple[Source, Source]) -> bool:
    """Whether two versions of the settings may judge a pair otherwise.

    If the texts are the same, the change is in an earlier commit, as when a whole branch is checked.
    """
    with suppress(InputError):
        return versions[0] == versions[1] or not parse_settings(versions[0]).says_the_same(
            parse_settings(versions[1])
        )
    return True


class Checking:
    def __init__(self, args: argparse.Namespace, cleanup: ExitStack) -> None:
        self.args = args
        self.pairs: Found
        self._folder: str | None = None
        """Where the pairs are read, if not in the working folder."""
        self._locate: Callable[[str], str] = str
        if args.staged:
            self._read_index(cleanup)
            return
        self.settings = _settings(args.settings, not args.no_settings)
        folders = any(map(os.path.isdir, args.paths)) and not any(map(os.path.isfile, args.paths))
        self.batch = args.pairs or (folders and not args.show)
        self.pairs = self._found()
        files = [pair[0] for pair in self.pairs if not isinstance(pair, InputError)]
        _check_options_apply(args, files, self.batch)

    def _found(self) -> Found:
        paths, pairing = self.args.paths, self.settings.pairing()
        if self.args.pairs:
            return find_pairs(paths, pairing=pairing)
        return pairing.of_folders(*paths) if self.batch else [(paths[0], paths[-1])]

    def _read_index(self, cleanup: ExitStack) -> None:
        """A hook has the same options for every commit, so they need not apply to this one."""
        from tempfile import TemporaryDirectory

        from validator.batch.staged import Staged

        args = self.args
        try:
            staged = Staged(
                cleanup.enter_context(TemporaryDirectory(prefix="validate-staged-")), args.settings
            )
            with chdir(staged.here):
                self.settings = _settings(
                    args.settings and staged.locate(args.settings), not args.no_settings
                )
                everything = any(map(_may_differ, staged.settings_changes(args.paths, self.settings.file)))
                self.pairs = staged.pairs(args.paths, self.settings.pairing(), everything)
                if args.settings is None and not args.no_settings:
                    self.pairs += self._paired_elsewhere(staged.settings_files(), staged.locate)
        except OSError as error:
            raise InputError(f"--staged cannot copy git's index: {str(error.strerror).lower()}") from None
        self._folder, self._locate, self.batch = staged.here, staged.locate, True
        args.html, args.certificate, args.reproducer = (
            each and os.path.abspath(each) for each in (args.html, args.certificate, args.reproducer)
        )

    def _paired_elsewhere(self, settings_files: list[str], locate: Callable[[str], str]) -> Found:
        """An error for each path that only settings which are not being read would pair."""
        checked = {name for pair in self.pairs for name in files_of(pair)}
        left = filter(self.settings.pairing().keeps, sorted(set(map(locate, self.args.paths)) - checked))
        names, found = list(filter(has_format, left)), Found()
        for file in set(settings_files if names else ()) - {self.settings.file}:
            with suppress(InputError):  # another project's file need not be sound
                theirs = read_settings(file).pairing()
                found += [
                    InputError(
                        f"only {file} pairs it; check it with --settings {file}, or `exclude` it", name
                    )
                    for name in filter(theirs.keeps, names)
                    if any(pattern.claims(name) for pattern in theirs.patterns)
                ]
        return found

    def _values(self, original: str, pipelined: str) -> dict[str, Any]:
        return merge(self.settings.for_pair(original, pipelined), self._given())

    def _given(self) -> dict[str, Any]:
        return merge({}, {key: getattr(self.args, key) for key in (*LISTS, "timeout", "arch")})

    def _reading(self, original: str, pipelined: str) -> dict[str, Any]:
        values = self._values(original, pipelined)
        names = [name.partition("=") for name in values.get("function", ())]
        return {key: values.get(key, ()) for key in ("assume", "define")} | {
            "include": [self._locate(each) for each in values["include"]],
            "noalias": ",".join(filter(None, values.get("noalias", ()))),
            "out": ",".join(filter(None, values["out"])) if "out" in values else None,
            "functions": {first: second or first for first, _, second in names},
            "arch": values.get("arch"),
            "for_functions": values["for_functions"],
        }

    def _options(self, original: str, pipelined: str) -> dict[str, Any]:
        """The library's keywords."""
        args, timeout = self.args, self._values(original, pipelined).get("timeout", DEFAULT_TIMEOUT)
        passed = {
            key: getattr(args, key) for key in ("solver_only", "explain", "certificate", "html", "suggest")
        }
        passed["also_assumed"] = self.settings.disclosure(original, pipelined)
        return (
            self._reading(original, pipelined)
            | passed
            | {"timeout": timeout, "diagnose": not args.no_diagnose}
        )

    def show(self, path: str) -> int:
        source = Source.read(path)
        kind = format_of(source)
        if kind == "rtl":
            print(show(parse(source)), end="")
            return 0
        programs = front_end(kind).lift(source, make_reading(**self._reading(path, "")))
        unreadable = [name for name, program in programs.items() if isinstance(program, Unreadable)]
        for name, program in programs.items():
            print(f"# function {name}")
            print(f"# unknown: {program.reason}\n" if name in unreadable else show(program), end="")
        return EXIT_STATUS["unknown" if unreadable else "valid"]

    def _batch(self, pairs: Found) -> Generator[Result, None, None]:
        processes = self.settings.common.get("jobs") if self.args.jobs is None else self.args.jobs
        with chdir(self._folder) if self._folder else nullcontext():
            jobs = [
                each if isinstance(each, InputError) else Job(*each, self._options(*each)) for each in pairs
            ]
            with closing(run_jobs(jobs, None, processes)) as results:
                yield from with_progress(results, len(jobs))

    def _single(self, original: str, pipelined: str) -> Result:
        options = self._options(original, pipelined)
        if self.args.jobs in (None, 1) or writes_files(options):
            return api.validate(original, pipelined, **options)
        (result,) = run_jobs([Job(original, pipelined, options)], None, self.args.jobs)
        return result

    def _report(self, result: Result) -> Result:
        args = self.args
        if args.json:
            import json

            print(json.dumps(result.to_json()), flush=True)
        elif not args.suggest:
            lines = text.brief_lines(result) if self.batch and not args.explain else text.result_lines(result)
            text.write(lines, sys.stderr if result.error and not self.batch else sys.stdout)
        if args.reproducer is not None and any(each.counterexample for each in result.parts):
            self._reproduce(result)
        if self.batch:
            gc.collect(0)  # the collector is off, and this pair's garbage is all young
        return result

    def suggest(self) -> int:
        from validator.cli.suggested import suggested_settings

        with closing(self._batch(self.pairs)) as batch:
            results = [self._report(result) for result in batch]
        if not self.args.json:
            folders = self.args.paths if self.batch and not self.args.pairs else ()
            print(suggested_settings(results, self.settings, self._given(), folders), end="")
        return exit_status(results)

    def _reproduce(self, result: Result) -> None:
        """The verdict stands, and the batch goes on, even if this fails."""
        if format_of(Source(result.original)) != "mir":
            return
        from validator.compiler.reproducer import Toolchain, write_reproducers

        try:
            pair = Source.read(result.original), Source.read(result.pipelined)
            for folder in write_reproducers(self.args.reproducer, pair, result, Toolchain(*self.args.llc)):
                text.write([text.reproducer_line(folder)], sys.stderr if self.args.json else sys.stdout)
        except InputError as error:
            text.write(text.error_lines(error), sys.stderr)

    def validate(self) -> int:
        args, pairs = self.args, self.pairs
        inputs = [name for pair in pairs for name in files_of(pair)]
        if args.junit is not None:
            check_report_path(args.junit, inputs)
            if args.html is not None and os.path.realpath(args.html) == os.path.realpath(args.junit):
                raise InputError("--html and --junit need different files", args.junit)
        if self.batch:
            with closing(self._batch(pairs)) as batch:
                results = [self._report(result) for result in batch]
        else:
            results = [self._report(self._single(*args.paths))]
        if self.batch and results and not args.json:
            text.write(summary_lines(results), sys.stdout)
        if args.junit is not None:
            from validator.report.junit import junit_xml

            check_report_path(args.junit, inputs)
            write_whole(args.junit, junit_xml(results))
        return exit_status(results)
