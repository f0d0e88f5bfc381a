"""Splits a MIR file, which is a YAML stream, into its IR module and its functions."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import yaml

from validator.frontends.mir.printed import cut_registers, function_name, listed_classes, pieces
from validator.ir import Source
from validator.limits import MAX_YAML_NESTING

_OPENING = (yaml.MappingStartEvent, yaml.SequenceStartEvent)
_CLOSING = (yaml.MappingEndEvent, yaml.SequenceEndEvent)
_MAPPING, _SEQUENCE, _END = "\0{", "\0[", "\0]"
_ONLY_AN_END = re.compile(r"(?:(?:\.\.\.)? *(?:#.*)?\n)*")
"""LLVM lets a file start by ending a document that never began."""


class _Contents(NamedTuple):
    line: int
    sections: dict[str, list[str]]
    lines: dict[str, int]
    """Where each section's value starts."""


@dataclass
class Document:
    """One function. Its YAML is read only when a section is asked for."""

    source: Source
    line: int
    name: str
    text: str
    """From its `---` on."""
    start: int
    """How many lines of the file come before that."""

    @cached_property
    def _cut(self) -> tuple[str, str, str]:
        return cut_registers(self.text)

    @cached_property
    def _contents(self) -> _Contents:
        head, registers, rest = self._cut
        contents = _read(self.source, head + "\n" * registers.count("\n") + rest, self.start)
        assert isinstance(contents, _Contents)
        return contents

    @property
    def sections(self) -> dict[str, list[str]]:
        """For each top-level key, the scalars under it, nested keys and brackets included, in order."""
        return self._contents.sections

    @property
    def body(self) -> str:
        return _plainly_spaced(self.sections["body"][0])

    @property
    def body_line(self) -> int:
        return self._contents.lines["body"] + 1

    def classes(self) -> dict[str, str]:
        """Of the virtual registers that `registers:` lists."""
        if printed := self._cut[1]:
            return listed_classes(printed)
        listed = self.sections.get("registers", [])
        return {
            f"%{listed[at + 1]}": listed[at + 3]
            for at in range(len(listed) - 3)
            if listed[at] == "id" and listed[at + 2] == "class"
        }

    def leaves(self, key: str) -> Iterator[tuple[tuple[str, ...], str]]:
        """Each scalar of a section, after the keys and positions that lead to it. A list itself is `[]`."""
        rest = iter(self.sections.get(key, ()))

        def under(path: tuple[str, ...], first: str) -> Iterator[tuple[tuple[str, ...], str]]:
            if first != _MAPPING:
                yield path, "[]" if first == _SEQUENCE else first
            for n, item in enumerate(iter(rest.__next__, _END) if first in (_MAPPING, _SEQUENCE) else ()):
                yield from (
                    under((*path, item), next(rest, ""))
                    if first == _MAPPING
                    else under((*path, str(n)), item)
                )

        for first in rest:
            yield from under((key,), first)


@dataclass(slots=True)
class Module:
    source: Source
    ir: str = ""
    functions: dict[str, Document] = field(default_factory=dict)


def split(source: Source) -> Module:
    module, start = Module(source), 0
    for piece in pieces(source.text):
        text = "\n" * piece.count("\n") if not start and _ONLY_AN_END.fullmatch(piece) else piece
        if name := function_name(text):
            _add(module, Document(source, start + 2, name, text, start))
        elif isinstance(contents := _read(source, text, start), _Contents):
            _add(module, Document(source, contents.line, contents.sections["name"][0], text, start))
        else:
            module.ir = module.ir or _plainly_spaced(contents)
        start += text.count("\n")
    if not module.functions:
        raise source.error(
            "there is no machine function here; write the file with `llc -stop-before=pipeliner`", 1
        )
    return module


def _plainly_spaced(code: str) -> str:
    """As LLVM prints it, if an editor has put in tabs or a web page no-break spaces."""
    if "\t" not in code and "\xa0" not in code:
        return code
    return re.sub(r'("[^"\n]*")|[ \t\xa0]+', lambda found: found[1] or " ", code)


def _add(module: Module, document: Document) -> None:
    if module.functions.setdefault(document.name, document) is not document:
        raise module.source.error(f"there is already a function `{document.name}`", document.line)


def _read(source: Source, text: str, start: int) -> _Contents | str:
    """One YAML document, which comes after `start` lines: a function, or else the IR."""
    try:
        contents = _collect(source, yaml.parse(text, yaml.CBaseLoader), start + 1)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = (start + mark.line + 1, mark.column + 1) if mark else ()
        raise source.error(f"this is not MIR, as its YAML is broken: {error.problem}", *place) from None
    except yaml.reader.ReaderError as error:
        line = start + text.encode().count(b"\n", 0, error.position) + 1
        raise source.error(f"this is not MIR: {error.reason}", line) from None
    if isinstance(contents, _Contents):
        for key in ("name", "body"):
            if len(contents.sections.get(key, ())) != 1:
                raise source.error(f"this machine function has no `{key}:`", contents.line)
    return contents


def _collect(source: Source, events: Any, first_line: int) -> _Contents | str:
    # Events, not `yaml.load`: they carry line numbers, and cost a quarter of the time.
    depth, key, ir = 0, None, ""
    contents = _Contents(0, {}, {})
    scalars: list[str] = []
    for event in events:
        kind = type(event)
        if kind is yaml.ScalarEvent:
            if depth > 1:
                scalars.append(event.value)
            elif depth == 0:
                ir = event.value
            elif key is None:
                key = event.value
                if key in contents.sections:
                    raise source.error(f"`{key}` is given twice", first_line + event.start_mark.line)
                scalars = contents.sections[key] = []
            else:
                scalars.append(event.value)
                contents.lines[key], key = first_line + event.start_mark.line, None
        elif kind in _OPENING:
            if depth:
                scalars.append(_MAPPING if kind is yaml.MappingStartEvent else _SEQUENCE)
            elif contents.line:
                raise source.error("this is not MIR, which has one function after each `---`", contents.line)
            else:
                contents = contents._replace(line=first_line + event.start_mark.line)
            depth += 1
            if depth > MAX_YAML_NESTING:
                cause = f"this is not MIR, as it nests too deeply, past the limit of {MAX_YAML_NESTING}"
                raise source.error(cause, first_line + event.start_mark.line)
        elif kind in _CLOSING:
            depth, key = depth - 1, key if depth > 2 else None
            if depth:
                scalars.append(_END)
        elif kind is yaml.AliasEvent:
            raise source.error(
                "this is not MIR, which has no YAML aliases", first_line + event.start_mark.line
            )
    return contents if contents.line else ir
