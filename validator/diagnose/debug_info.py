"""The C file and line that an instruction of MIR was compiled from, if `-g` left them in its file."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import takewhile

from validator.decide.findings import SourceLine, source_text
from validator.diagnose.values import DEBUG_LOCATION
from validator.ir import Source

_NODE = re.compile(
    r"^ *(!\d+) = (?:distinct )?(!DI(?:Location|File|Subprogram|LexicalBlock).*)", re.MULTILINE
)
_FIELD = re.compile(r'(\w+): ("[^"]*"|!\d+|\d{1,10}\b)')


def source_of(source: Source, line: int, nearby: bool = True) -> tuple[SourceLine, ...]:
    """The line, and then each call that it was inlined at. Empty if the file does not say.

    An instruction that has no line of its own, such as a PHI, may take a `nearby` one from its block.
    """
    info = _info(source)
    return next(filter(None, map(info.own, info.neighbours(line) if nearby else [line])), ()) if info else ()


def with_source_lines(text: str, sources: Iterable[Source]) -> str:
    """Adds to each `FILE:LINE` of these files where that was compiled from."""
    known = {source.name: source for source in sources if _info(source)}

    def extended(place: re.Match[str]) -> str:
        lines = source_of(known[place[1]], int(place[2]))
        return f"{place[0]} ({source_text(lines)})" if lines else place[0]

    return re.sub(rf"({'|'.join(map(re.escape, known))}):(\d+)", extended, text) if known else text


@lru_cache(maxsize=2)
def _info(source: Source) -> _DebugInfo | None:
    return _DebugInfo(source.text) if " debug-location !" in source.text else None


class _DebugInfo:
    def __init__(self, text: str) -> None:
        self._text, self._lines = text, ["", *text.split("\n")]

    @cached_property
    def _nodes(self) -> dict[str, str]:
        return dict(_NODE.findall(self._text))

    def _fields(self, node: str) -> dict[str, str]:
        return dict(_FIELD.findall(self._nodes.get(node, node)))

    def neighbours(self, line: int) -> Iterator[int]:
        """The line itself, the rest of its block, and then what comes before it there."""

        def inside(number: int) -> bool:
            return self._lines[number].startswith("    ") or not self._lines[number].strip()

        if 0 < line < len(self._lines) and self._lines[line].startswith(" "):
            yield line
            yield from takewhile(inside, range(line + 1, len(self._lines)))
            yield from takewhile(inside, range(line - 1, 0, -1)) if inside(line) else ()

    def own(self, line: int) -> tuple[SourceLine, ...]:
        text = self._lines[line] if 0 < line < len(self._lines) else ""
        location = None if text.lstrip().startswith("DBG_") else re.search(DEBUG_LOCATION, text)
        frames = self._chain(location[1], "inlinedAt") if location else []
        lines = list(map(self._source_line, frames))
        return tuple(lines) if lines and lines[0].line and lines[0].file else ()

    def _chain(self, node: str, link: str) -> Sequence[dict[str, str]]:
        """A node's fields, and those of the nodes that it leads to. An edited file may have a cycle."""
        chain: dict[str, dict[str, str]] = {}
        while node and node not in chain:
            chain[node] = self._fields(node)
            node = chain[node].get(link, "")
        return list(chain.values())

    def _source_line(self, location: dict[str, str]) -> SourceLine:
        scopes = self._chain(location.get("scope", ""), "scope")
        file, function = (next((each[key] for each in scopes if key in each), "") for key in ("file", "name"))
        folder, name = (_string(self._fields(file).get(key, "")) for key in ("directory", "filename"))
        numbers = (location.get(key, "") for key in ("line", "column"))
        line, column = (int(each) if each.isdigit() else 0 for each in numbers)
        return SourceLine(
            name and _short(os.path.normpath(os.path.join(folder, name))), line, column, _string(function)
        )


def _string(quoted: str) -> str:
    from validator.frontends.mir.llvm_ir import unescaped

    return unescaped(quoted)


def _short(path: str) -> str:
    """From the working folder, if it lies under that."""
    return path.removeprefix(os.path.join(os.getcwd(), ""))
