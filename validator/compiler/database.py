"""Reads a compile_commands.json, and the log of a build."""

from __future__ import annotations

import json
import os
import shlex
from typing import Any

from validator.compiler.command import Command
from validator.compiler.records import Record, plain_record
from validator.ir import InputError


def commands_in(path: str) -> list[tuple[Command, str]]:
    """Each command, once, with the file that it compiles."""
    entries = _parsed(_contents(path), path)
    if not isinstance(entries, list):
        raise InputError("this is no compilation database, which is a list of commands", path, 1)
    commands = {}
    for number, entry in enumerate(entries, 1):
        try:
            words = entry["arguments"] if "arguments" in entry else shlex.split(entry["command"] + "")
            folder = os.path.abspath(os.path.join(os.path.dirname(path), entry["directory"]))
            file = os.path.normpath(os.path.join(folder, entry["file"]))
            if not (words and isinstance(words, list)) or "\0" in "".join([folder, *words]):
                raise ValueError
        except (TypeError, KeyError, ValueError):
            cause = f"entry {number} needs a `directory`, a `file`, and `arguments` or a `command`"
            raise InputError(cause, path) from None
        commands[folder, tuple(words)] = Command(folder, words), file
    return list(commands.values())


def records_in(path: str) -> list[Record]:
    """The last record on each compilation."""
    records, model = {}, plain_record("", "", "")
    for number, line in enumerate(_contents(path).splitlines(), 1):
        if line.strip():
            record = _parsed(line, path, number - 1)
            if not isinstance(record, dict) or any(
                type(record.get(key)) is not type(value) for key, value in model.items()
            ):
                raise InputError("this is no log of validate-cc", path, number)
            records[record["file"], record.get("output")] = record
    return list(records.values())


def _contents(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise InputError(f"cannot read it: {str(error.strerror).lower()}", path) from None


def _parsed(data: bytes, path: str, lines_before: int = 0) -> Any:
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        cause = f"this is not JSON: {error.msg.lower()}"
        raise InputError(cause, path, lines_before + error.lineno, error.colno) from None
    except (ValueError, RecursionError):
        raise InputError("this is not JSON in UTF-8", path) from None
