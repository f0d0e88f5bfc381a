"""Writes output files: whole or not at all, and never over anything but our own earlier output."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Iterable
from contextlib import suppress

from validator.ir import InputError, Source
from validator.limits import MAX_FILE_BYTES

_INPUT_SUFFIXES = (".rtl", ".mir", ".mlir", ".s", ".h", ".inc", ".toml")
_OWN_REPORT = (
    r'<!doctype html>\n<html lang="en"><head>.*?"default-src \'none\'; style-src \'unsafe-inline\'">'
    r"<title>(valid|invalid|error|unknown): "
    r'|<\?xml [^>]*>\n<testsuites name="validate" tests='
)
"""How a page and a JUnit file begin."""
_SEAL = " Written by pipeline-validator, which replaces this file only while it is unedited ({:08x}).\n"


def check_report_path(path: str | os.PathLike[str], inputs: Iterable[str]) -> None:
    """Refuse a place for a report that holds anything else, or is named like an input."""
    name = os.fspath(path)
    if not name:
        raise InputError("the name of the file to write is empty")
    if any(each.lower().endswith(_INPUT_SUFFIXES) for each in (name, os.path.realpath(name))):
        raise InputError("this is named like an input; write the report to another file", name)
    _check_target(name, inputs)
    if (start := _contents(name, 1024)) and not re.match(_OWN_REPORT, start):
        raise InputError("this file is no earlier report; delete it, or write to another file", name)


def check_program_path(
    path: str | os.PathLike[str], text: str, inputs: Iterable[str] = (), comment: str = "#"
) -> None:
    """Refuse a place for a program, unless it holds nothing, the same text, or what `sealed` gave."""
    name = os.fspath(path)
    _check_target(name, inputs)
    old = _contents(name, 2 * MAX_FILE_BYTES)
    if old not in ("", text, sealed(old[: -len(sealed("", comment))], comment)):
        cause = "this file is no earlier output, or was edited since; delete it, or write to another file"
        raise InputError(cause, name)


def keep_programs(sources: Iterable[Source]) -> list[str]:
    """Writes each under its name, unless one of the places is refused."""
    texts = {source.name: source.text for source in sources}
    for path, text in texts.items():
        check_program_path(path, text)
    for path, text in texts.items():
        write_whole(path, sealed(text))
    return list(texts)


def sealed(text: str, comment: str = "#") -> str:
    """A program with a last comment by which it is known again. People write such files too."""
    return text + comment + _SEAL.format(zlib.crc32(text.encode(errors="replace")))


def _contents(name: str, most: int) -> str:
    try:
        with open(os.path.realpath(name), encoding="utf-8", errors="replace") as file:
            return file.read(most)
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise _unwritable(name, error) from None


def _unwritable(name: str, error: OSError) -> InputError:
    return InputError(f"cannot write it: {(error.strerror or str(error)).lower()}", name)


def _check_target(name: str, inputs: Iterable[str]) -> None:
    name, given = os.path.realpath(name), name  # as it is written: `absent/../a.c` is `a.c`
    if not os.path.exists(name):
        return
    if not os.path.isfile(name):
        raise InputError("cannot write it: it is not a regular file", given)
    if any(os.path.exists(each) and os.path.samefile(each, name) for each in inputs):
        raise InputError("this is an input; write to another file", given)


def write_whole(path: str | os.PathLike[str], text: str | bytes, inputs: Iterable[str] = ()) -> None:
    """Replace a file in one step, making its folder if need be. Raises `InputError` if it cannot."""
    name = os.fspath(path)
    _check_target(name, inputs)
    target = os.path.realpath(name)
    folder = os.path.dirname(target)
    scratch = os.path.join(folder, f".{os.urandom(8).hex()}.tmp")
    try:
        os.makedirs(folder, exist_ok=True)
        try:
            with open(scratch, "wb") as file:
                file.write(text.encode(errors="replace") if isinstance(text, str) else text)
            if os.path.exists(target):
                os.chmod(scratch, os.stat(target).st_mode)
            os.replace(scratch, target)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(scratch)
    except OSError as error:
        raise _unwritable(name, error) from None
