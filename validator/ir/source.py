"""Input text, and errors that point into it."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field

from validator.limits import MAX_FILE_BYTES


class InputError(Exception):
    """Bad input or usage. Line and column count from 1; 0 means that there is none."""

    def __init__(self, cause: str, file: str = "", line: int = 0, column: int = 0, text: str = "") -> None:
        super().__init__(cause, file, line, column, text)
        self.cause, self.file, self.line, self.column, self.text = cause, file, line, column, text

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part)
        return f"{place}: {self.cause}" if place else self.cause


@dataclass(frozen=True, slots=True)
class Source:
    """A file's name and text, with line ends as `\\n`."""

    name: str = "<program>"
    text: str = field(default="", repr=False)

    @staticmethod
    def read(path: str | os.PathLike[str]) -> Source:
        name = os.fspath(path)
        try:
            with open(name, encoding="utf-8-sig") as file:
                text = file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise InputError(f"cannot read it: {(error.strerror or str(error)).lower()}", name) from None
        except UnicodeDecodeError:
            raise InputError("this is not UTF-8 text; save it as UTF-8", name) from None
        return Source.of(text, name)

    @staticmethod
    def of(text: str, name: str) -> Source:
        if len(text) > MAX_FILE_BYTES:
            raise InputError(f"the file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB", name)
        if "\0" in text:
            raise InputError("this is not UTF-8 text (it holds NUL bytes); save it as UTF-8", name)
        return Source(name, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))

    def line(self, number: int) -> str:
        lines = self.text.split("\n", number)
        return lines[number - 1] if 0 < number <= len(lines) else ""

    def error(self, cause: str, line: int = 0, at: int | str = 0) -> InputError:
        """An error on `line`, at a column or at the first place where a word stands."""
        text = self.line(line)
        if isinstance(at, str):
            found = re.search(rf"(?<![\w.]){re.escape(at)}(?!\w)", text, re.IGNORECASE)
            at = found.start() + 1 if found else 0
        if text and not at:
            at = len(text) - len(text.lstrip()) + 1
        return InputError(cause, self.name, line, at, text)


def suggestion(word: str, choices: list[str]) -> str:
    import difflib  # only errors need it

    near = [choice for choice in choices if choice.lower() == word.lower()]
    near = near or difflib.get_close_matches(word, choices[:1000], 1)
    return f"; did you mean `{near[0]}`?" if near else ""
