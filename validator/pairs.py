"""Finds each file's partner by its name."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator

from validator.ir import InputError

_NAME = re.compile(r"(.*\.)(orig|piped|before|after)(\.(?:rtl|mir|s))", re.IGNORECASE | re.DOTALL)
_ROLES = {role: roles for roles in (("orig", "piped"), ("before", "after")) for role in roles}


def find_pairs(paths: Iterable[str]) -> list[tuple[str, str] | InputError]:
    """Each pair once, in the order of the paths. A file without its partner is an error in its place."""
    found: dict[object, tuple[str, str] | InputError] = {}
    for path in paths:
        files = sorted(_files_in(path)) if os.path.isdir(path) else [path]
        if not files:
            found[path] = InputError(
                "this folder holds no pairs (X.orig.EXT with X.piped.EXT, or .before with .after)", path
            )
        for file in files:
            pair = _pair_of(file)
            found.setdefault(file if isinstance(pair, InputError) else os.path.abspath(pair[0]), pair)
    return list(found.values())


def _files_in(folder: str) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (
            os.path.join(parent, name) for name in names if _NAME.fullmatch(name) and not name.startswith(".")
        )


def _pair_of(file: str) -> tuple[str, str] | InputError:
    parts = _NAME.fullmatch(file)
    if not os.path.exists(file):
        return InputError("cannot read it: no such file or directory", file)
    if not parts:
        return InputError(
            "the name must be X.orig.EXT, X.piped.EXT, X.before.EXT or X.after.EXT, for .rtl, .mir or .s",
            file,
        )
    stem, role, extension = parts.groups()
    cased = str.upper if role.isupper() else str.title if role.istitle() else str.lower
    original, pipelined = (stem + cased(each) + extension for each in _ROLES[role.lower()])
    missing = [name for name in (original, pipelined) if not os.path.exists(name)]
    return InputError(f"its partner {missing[0]} is missing", file) if missing else (original, pipelined)
