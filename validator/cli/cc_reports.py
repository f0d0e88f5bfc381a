"""What `validate-cc` prints and writes, on one command of a build or on a whole project."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from validator.cli.cc_arguments import without_launcher
from validator.cli.process import guarded
from validator.compiler.checks import Options, check_entry
from validator.compiler.database import commands_in, records_in
from validator.compiler.log import locked
from validator.compiler.records import Record, crash_record, headline, json_line, note, summary
from validator.decide.result import EXIT_STATUS, INTERNAL_ERROR, Result, worst
from validator.files import check_report_path, write_whole
from validator.ir import InputError
from validator.report import text


def report_on_command(records: list[Record], options: Options) -> int:
    """The launcher's exit status."""

    def report(_: object) -> int:
        for record in records:
            text.write(_launcher_lines(record, options), sys.stderr)
        if "junit" in options:
            with locked(options["log"]):  # every command of the build writes it anew
                _write_junit(options["junit"], records_in(options["log"]))
        status = _status(records)
        return status if "strict" in options else int(any(each["verdict"] == "invalid" for each in records))

    return guarded("validate-cc", report, ())


def _launcher_lines(record: Record, options: Options) -> Iterator[text.Line]:
    verdict = record["verdict"]
    if verdict != "valid":
        head = f"validate-cc: {record['file']}: "
        yield [(head, "bold"), (verdict, text.STYLES[verdict]), (f": {headline(record)}", "")]
    elif line := "quiet" not in options and note(record):
        yield [(line, "")]
    yield from record["report"]


def report_on_project(options: Options, argv: Sequence[str] | None) -> int:
    return guarded("validate-cc", lambda _: _report_on_project(options), argv)


def _report_on_project(options: Options) -> int:
    if "junit" in options:
        check_report_path(options["junit"], ())
    records = []
    with ExitStack() as cleanup:
        for record in records_in(options["summary"]) if "summary" in options else _check(options, cleanup):
            records.append(record)
            if "json" in options:
                print(json_line(record), flush=True)
            elif record["verdict"] != "valid" or (record["pipelined_loops"] and "quiet" not in options):
                text.write(_project_lines(record), sys.stdout)
    if not records:
        raise InputError("it has no compilation of C or C++", options.get("summary") or options["database"])
    text.write(
        ([(line, "bold")] for line in summary(records)), sys.stderr if "json" in options else sys.stdout
    )
    if "junit" in options:
        _write_junit(options["junit"], records)
    return _status(records)


def _check(options: Options, cleanup: ExitStack) -> Iterator[Record]:
    path, jobs = options["database"], options.get("jobs", 1) or os.cpu_count() or 1
    entries = commands_in(os.path.join(path, "compile_commands.json") if os.path.isdir(path) else path)
    entries = [(command._replace(words=without_launcher(command.words)), file) for command, file in entries]
    if jobs == 1 or len(entries) < 2:
        for entry in entries:
            yield from check_entry(*entry, options | {"jobs": jobs if jobs > 1 else None})
            gc.collect(0)  # the collector is off, and this file's garbage is all young
        return
    from validator.batch.workers import WorkerDied, Workers

    workers = Workers(min(jobs, len(entries)))
    cleanup.callback(workers.shutdown, cancel_futures=True)
    options = options | {"jobs": jobs // len(entries) if jobs >= 2 * len(entries) else None}
    for future, file in [(workers.submit(check_entry, *entry, options), entry[1]) for entry in entries]:
        try:
            yield from future.result()
        except WorkerDied as error:
            yield crash_record(file, str(error))


def _project_lines(record: Record) -> Iterator[text.Line]:
    verdict = record["verdict"]
    file = record["file"].removeprefix(os.getcwd() + os.sep)
    yield [(f"{verdict:<8}", text.STYLES[verdict]), (f"{file}: {headline(record)}", "")]
    yield from record["report"]


def _write_junit(path: str, records: list[Record]) -> None:
    from validator.report.junit import junit_xml

    check_report_path(path, ())
    results = [Result(r["verdict"], "", r["file"], r["seconds"], r["reason"]) for r in records]
    write_whole(path, junit_xml(results, [text.plain(_project_lines(each)) for each in records]))


def _status(records: list[Record]) -> int:
    if any(each.get("internal") for each in records):
        return INTERNAL_ERROR
    return EXIT_STATUS[worst([each["verdict"] for each in records])]
