"""Reads TOML and JSON. What is neither raises `InputError`, with its place where the library gives one."""

from __future__ import annotations

import re
from typing import Any

from validator.ir import InputError, Source

_TOO_MUCH = "it nests too deeply, or has a number that is too long"


def toml_in(source: Source) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(source.text)
    except tomllib.TOMLDecodeError as error:
        cause, _, place = str(error).rpartition(" (at ")
        line, column = map(int, re.findall(r"\d+", place) or (source.text.rstrip().count("\n") + 1, 0))
        raise source.error(f"this is not TOML: {cause[:1].lower()}{cause[1:]}", line, column) from None
    except (ValueError, RecursionError):
        raise source.error(_TOO_MUCH) from None


def json_in(data: str | bytes, file: str, line: int = 0) -> Any:
    """With a `line`, the data are only that line of the file."""
    import json

    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        cause = f"this is not JSON: {error.msg.lower().removesuffix(' at')}"
        raise InputError(cause, file, line or error.lineno, error.colno) from None
    except UnicodeDecodeError:
        raise InputError("this is not UTF-8 text; save it as UTF-8", file, line) from None
    except (ValueError, RecursionError):
        raise InputError(_TOO_MUCH, file, line) from None
