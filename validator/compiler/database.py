"""Reads a compile_commands.json, and the log of a build."""

from __future__ import annotations

import json
import os
import re
import shlex
from typing import Any

from validator.compiler.command import Command
from validator.compiler.records import Record, plain_record
from validator.decide.result import EXIT_STATUS
from validator.documents import json_in
from validator.ir import InputError

_BEFORE_AN_ENTRY = re.compile(r"[\[,]\s*")


def commands_in(path: str) -> list[tuple[Command, str]]:
    """Each command, once, with the file that it compiles."""
    entries = json_in(data := _contents(path), path)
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
            raise InputError(cause, path, _line_of_entry(data, number)) from None
        commands[folder, tuple(words)] = Command(folder, words), file
    return list(commands.values())


def records_in(path: str) -> list[Record]:
    """The last record on each compilation."""
    records = {}
    for number, line in enumerate(_contents(path).splitlines(), 1):
        if line.strip():
            if not _is_record(record := json_in(line, path, number)):
                raise InputError("this is no log of validate-cc", path, number)
            records[record["file"], record.get("output")] = record
    return list(records.values())


def _is_record(data: Any) -> bool:
    match data:
        case {"verdict": str(verdict), "report": list(report)} if verdict in EXIT_STATUS:
            model = plain_record("", "", "")
            return (
                all(type(data.get(key)) is type(value) for key, value in model.items())
                and isinstance(data.get("output"), str | None)
                and all(isinstance(line, list) and all(map(_is_styled, line)) for line in report)
            )
    return False


def _is_styled(piece: object) -> bool:
    return isinstance(piece, list) and list(map(type, piece)) == [str, str]


def _contents(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise InputError(f"cannot read it: {str(error.strerror).lower()}", path) from None


def _line_of_entry(data: bytes, number: int) -> int:
    text, start, end = data.decode(json.detect_encoding(data), "replace"), 0, 0
    for _ in range(number):
        start = next(_BEFORE_AN_ENTRY.finditer(text, end)).end()
        end = json.JSONDecoder().raw_decode(text, start)[1]
    return text.count("\n", 0, start) + 1
