"""A project's settings, from `[tool.pipeline-validator]` in its pyproject.toml."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from validator.batch.pairs import Pairing, has_format
from validator.batch.patterns import Pattern, whole_path
from validator.documents import toml_in
from validator.frontends.options import declarations
from validator.ir import InputError, Source
from validator.ir.source import suggestion

TABLE = "pipeline-validator"
_HAS_TABLE = re.compile(rb"(?:^|\r)[^#=\r\n]*" + TABLE.encode() + rb"[\"']?[ \t]*[].=]", re.MULTILINE)
LISTS = ("assume", "noalias", "out", "function", "include", "define")
_SCALARS: dict[str, tuple[tuple[type, ...], str]] = {
    "timeout": ((int, float), "a number of seconds"),
    "arch": ((str,), "a string"),
    "jobs": ((int,), "a whole number"),
}
DECLARATIONS = ("assume", "noalias", "out")
_FOR_SOME = (*LISTS, "timeout", "arch", "for_functions")
"""The keys of an override, and of an entry of `pairs`."""
_NARROWING = ("assume", "noalias", "function", "define")
"""With `out`, the keys that change what `valid` says."""


def merge(base: Mapping[str, Any], more: Mapping[str, Any]) -> dict[str, Any]:
    """Lists add up, and other values replace. None is no value."""
    given = {key: value for key, value in more.items() if value is not None}
    return {**base, **given} | {
        key: [*base[key], *given[key]] for key in LISTS if key in base and key in given
    }


class ProjectSettings(NamedTuple):
    file: str = ""
    common: Mapping[str, Any] = {}
    overrides: tuple[tuple[list[str], Mapping[str, Any]], ...] = ()
    """Patterns, and what they add for the pairs whose original they match."""

    pairs: tuple[tuple[Pattern, Mapping[str, Any]], ...] = ()
    exclude: tuple[str, ...] = ()

    def pairing(self) -> Pairing:
        folder = glob.escape(whole_path(os.path.dirname(self.file)))
        left_out = [os.path.normpath(os.path.join(folder, each)) for each in self.exclude]
        return Pairing([pattern for pattern, _ in self.pairs], left_out)

    def name_of(self, file: str) -> str:
        """As the settings write it."""
        return os.path.relpath(file or ".", os.path.dirname(self.file) or ".").replace(os.sep, "/")

    def for_pair(self, original: str, pipelined: str) -> dict[str, Any]:
        name, values, by_function = self.name_of(original), dict(self.common), dict[str, Any]()
        tables = [more for pattern, more in self.pairs if pattern.joins(original, pipelined)]
        tables += [more for files, more in self.overrides if any(fnmatchcase(name, each) for each in files)]
        for more in tables:
            own = {key: more[key] for key in DECLARATIONS if key in more and "for_functions" in more}
            for function in more.get("for_functions", ()):
                by_function[function] = merge(by_function.get(function, {}), own)
            values = merge(values, {key: more[key] for key in more.keys() - own.keys()})
        folders = [os.path.join(os.path.dirname(self.file), each) for each in values.get("include", ())]
        return values | {"include": folders, "for_functions": by_function}

    def disclosure(self, original: str, pipelined: str) -> tuple[str, ...]:
        """What a `valid` has to own up to, whether or not the proof needed it."""
        values = self.for_pair(original, pipelined)
        items = _narrowing(values)
        items += [
            f"{item} in {name}" for name, own in values["for_functions"].items() for item in _narrowing(own)
        ]
        return tuple(f"{item} (from {self.file})" for item in dict.fromkeys(items))

    def says_the_same(self, other: ProjectSettings) -> bool:
        first, second = (
            each._replace(pairs=tuple((entry._replace(line=0), more) for entry, more in each.pairs))
            for each in (self, other)
        )
        return first == second


def _narrowing(values: Mapping[str, Any]) -> list[str]:
    items = [f"{key} {each}" for key in _NARROWING for each in values.get(key, ())]
    return items + ([f"out {', '.join(filter(None, values['out']))}".rstrip()] if "out" in values else [])


def nearest_pyproject() -> str | None:
    """The first one from the working folder upwards, within the git repository if there is one."""
    folder = os.getcwd()
    while not os.path.isfile(path := os.path.join(folder, "pyproject.toml")):
        if os.path.exists(os.path.join(folder, ".git")) or folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return os.path.relpath(path)


def find_settings() -> ProjectSettings:
    path = nearest_pyproject()
    if path is None:
        return ProjectSettings()
    try:
        with open(path, "rb") as file:
            mentioned = _HAS_TABLE.search(file.read())
    except OSError as error:
        raise InputError(f"cannot read it: {(error.strerror or str(error)).lower()}", path) from None
    return read_settings(path) if mentioned else ProjectSettings()  # most runs can skip importing tomllib


def read_settings(path: str) -> ProjectSettings:
    """Raises `InputError`."""
    return parse_settings(Source.read(path))


def parse_settings(source: Source) -> ProjectSettings:
    tools = toml_in(source).get("tool", {})
    table = tools.get(TABLE, {}) if isinstance(tools, dict) else None
    if not isinstance(table, dict):
        raise _error(source, TABLE, f"`tool.{TABLE}` must be a table")
    overrides = _entries(source, table, "overrides", "files")
    pairs = _entries(source, table, "pairs", "original", "pipelined")
    common = _checked(source, table, (*LISTS, *_SCALARS, "exclude"))
    exclude = tuple(common.pop("exclude", ()))
    return ProjectSettings(
        source.name,
        common,
        tuple((each.pop("files"), each) for each in overrides),
        tuple((_pattern(source, each.pop("original"), each.pop("pipelined")), each) for each in pairs),
        exclude,
    )


def _entries(source: Source, table: dict[str, Any], key: str, *needed: str) -> list[dict[str, Any]]:
    """Takes them out of the table."""
    entries = table.pop(key, [])
    if not isinstance(entries, list) or not all(
        isinstance(each, dict) and each.keys() >= set(needed) for each in entries
    ):
        raise _error(source, key, f"each `[[tool.{TABLE}.{key}]]` needs `{'` and `'.join(needed)}`")
    return [_checked(source, each, (*_FOR_SOME, *needed)) for each in entries]


def _pattern(source: Source, originals: list[str], pipelined: list[str]) -> Pattern:
    for key, names in (("original", originals), ("pipelined", pipelined)):
        if len(names) != 1 or not has_format("_" + names[0]):
            raise _error(source, key, f"`{key}` must be one name that ends in .rtl, .mir, .mlir, .s or .S")
    found = re.search(rf"original\W+?{re.escape(originals[0])}", source.text)
    line = source.text.count("\n", 0, found.start()) + 1 if found else 0
    stars = originals[0].count("*")
    if stars > min(pipelined[0].count("*"), 1):
        cause = "`original` may have one `*`, if `pipelined` has one too; it matches `/` as well"
        raise source.error(cause, line)
    if os.path.normpath(originals[0]) == os.path.normpath(pipelined[0]):
        raise source.error("`original` and `pipelined` are the same", line)
    return Pattern(originals[0], pipelined[0], source.name, line)


def _checked(source: Source, table: dict[str, Any], known: tuple[str, ...]) -> dict[str, Any]:
    values = {}
    for key, value in table.items():
        if key not in known:
            raise _error(source, key, f"there is no setting `{key}` here{suggestion(key, list(known))}")
        if key in _SCALARS:
            types, meaning = _SCALARS[key]
            if type(value) not in types:
                raise _error(source, key, f"`{key}` must be {meaning}")
            if (key == "timeout" and not value > 0) or (key == "jobs" and value < 0):
                raise _error(source, key, f"`{key}` cannot be {value}")
        else:
            value = [value] if isinstance(value, str) else value
            if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
                raise _error(source, key, f"`{key}` must be a string or a list of strings")
        if key in DECLARATIONS:
            _check_declaration(source, key, value)
        values[key] = value
    return values


def _check_declaration(source: Source, key: str, values: list[str]) -> None:
    try:
        declarations(values if key == "assume" else (), () if key == "assume" else filter(None, values), None)
    except InputError as error:
        raise _error(source, key, f"in `{key}`: {error.cause}") from None


def _error(source: Source, key: str, cause: str) -> InputError:
    """At the first place, from the table's start on, where the key is given a value."""
    start = max(source.text.find(f"tool.{TABLE}"), 0)
    found = re.compile(rf"{re.escape(key)}[\"']?\s*[]=]").search(source.text, start)
    return source.error(cause, source.text.count("\n", 0, found.start() if found else start) + 1, key)
