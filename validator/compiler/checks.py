"""Gives each compilation of a command its record, from the cache if nothing has changed."""

from __future__ import annotations

import os
import time
from typing import Any

from validator.compiler import store
from validator.compiler.command import Command, apparent_sources
from validator.compiler.plan import Compilation, plan
from validator.compiler.records import Record, crash_record, plain_record

Options = dict[str, Any]
"""Those of `validate-cc` that were given, by name."""
_IN_THE_RECORD = ("timeout", "explain", "keep", "html", "certificate", "reproducer")
_MISMATCH = "clang made other code when it was run again, so the build's own code was not validated"


def check_entry(command: Command, file: str, options: Options) -> list[Record]:
    """For a command that is not being run."""
    try:
        compilations = plan(command)
    except OSError as error:
        return [plain_record(file, "error", cannot_run(command, error))]
    except ValueError as error:
        return [plain_record(file, "error", f"clang refuses the command: {error}")]
    if compilations is None:
        return not_clang(command)
    return [_check(command.folder, each, options, None) for each in compilations]


def check_built(
    folder: str, compilations: list[Compilation], changes: list[tuple[str, str]] | None, options: Options
) -> list[Record]:
    """`changes` is what the build's own run printed, if it was watched."""
    if changes == []:
        return [_unchanged(folder, each) for each in compilations]
    seen = None if changes is None else [code for _, code in changes]
    records = [
        _check(folder, each, options, seen if len(compilations) == 1 else None) for each in compilations
    ]
    if seen is None or seen == [code for each in records for code in each.get("changes", ())]:
        return records
    return [
        plain_record(each["file"], "unknown", _MISMATCH) if each["verdict"] == "valid" else each
        for each in records
    ]


def cannot_run(command: Command, error: OSError) -> str:
    where = "" if os.path.isdir(command.folder) else f" in {command.folder}"
    return f"cannot run `{command.words[0]}`{where}: {str(error.strerror).lower()}"


def not_clang(command: Command) -> list[Record]:
    return unplanned(command, "unknown", f"`{command.words[0]}` is not clang, so nothing was validated")


def unplanned(command: Command, verdict: str, reason: str) -> list[Record]:
    folder, words = command
    files = (os.path.normpath(os.path.join(folder, each)) for each in apparent_sources(words))
    return [plain_record(file, verdict, reason) for file in files]


def _file(folder: str, compilation: Compilation) -> str:
    return os.path.normpath(os.path.join(folder, compilation.source))


def _unchanged(folder: str, compilation: Compilation) -> Record:
    if compilation.pipelines:
        return plain_record(_file(folder, compilation), "valid", "no loop was pipelined", "ran")
    return plain_record(_file(folder, compilation), "valid", "the pipeliner never ran", "never ran")


def _check(folder: str, compilation: Compilation, options: Options, seen: list[str] | None) -> Record:
    file, started = _file(folder, compilation), time.perf_counter()
    if compilation.obstacle:
        return plain_record(file, "unknown", compilation.obstacle)
    telling = [options.get(name) for name in _IN_THE_RECORD]
    name = store.digest(folder, compilation.words)
    program = store.clang_stamp(compilation.words[0])
    key = store.digest(name, store.own_digest(), program, store.file_digest(file), telling)
    known = store.recall(key)
    if (
        known
        and seen in (None, known["record"].get("changes"))
        and known["inputs"] == store.inputs_digest(known["files"], known["searched"])
        and known["written"] == {path: store.file_digest(path) for path in known["written"]}
    ):
        return {**known["record"], "cached": True, "seconds": round(time.perf_counter() - started, 6)}
    from validator.compiler.rerun import Rerun

    rerun = Rerun(folder, compilation, f"{os.path.basename(file)}-{name[:8]}", options)
    try:
        record = _unchanged(folder, compilation) | rerun.findings()
    except Exception as error:  # the rest of the build goes on
        if os.environ.get("VALIDATE_TRACEBACK"):
            raise
        return crash_record(file, f"{type(error).__name__}: {error}")
    record["seconds"] = round(time.perf_counter() - started, 6)
    draws = record["pipelined_loops"] and options.keys() & {"html", "certificate"}
    if record["verdict"] != "error" and not draws and (inputs := rerun.inputs()):
        written = {path: store.file_digest(path) for path in rerun.written}
        store.remember(key, {"record": record, "written": written, **inputs})
    return record
