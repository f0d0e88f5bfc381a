"""What `validate` does with its arguments: checks the pairs that they select, and reports."""

from __future__ import annotations

import argparse
import gc
import os
import sys
from collections.abc import Generator
from contextlib import ExitStack, chdir, closing, nullcontext
from typing import Any

from validator import api
from validator.batch.job import Job, writes_files
from validator.batch.pairs import Found, files_of
from validator.batch.runs import run_jobs
from validator.cli.selection import select, select_staged
from validator.cli.settings import LISTS, merge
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


class Checking:
    def __init__(self, args: argparse.Namespace, cleanup: ExitStack) -> None:
        self.args = args
        selection = select_staged(args, cleanup) if args.staged else select(args)
        self.settings, self.pairs, self.batch, self._folder, self._locate = selection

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
