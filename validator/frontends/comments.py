"""Declarations that stand in the comments of assembly and MIR files."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from validator.frontends.rtl import parse_declarations
from validator.ir import Declarations, Source

_KEYWORD = re.compile(r"validate[ \t\xa0]*:", re.IGNORECASE)
# `#`, `@` and `;` also stand in code, so after code they open a comment only where nothing else fits.
_STRING_OR_COMMENT = r"""(?imx)
      "(?:\\.|[^"\\\n])*"
    | ^[ \t]*\#[ \t]*(?:include|define|undef|if|ifn?def|elif|else|endif)\b
    | /\*(?P<block>(?s:.*?))(?:\*/|\Z)
    | (?://+ | ^[ \t\xa0]*[#;@]+ | [#@]+(?=[ \t]+[^\d\s(]|//)
        | [#;@]+(?=[ \t\xa0]*validate[ \t\xa0]*:))(?P<line>.*)
"""
_DECLARATION = re.compile(r"[ \t\xa0]*validate[ \t\xa0]*:(.*?)(?://|$)", re.IGNORECASE | re.MULTILINE)


class Comment(NamedTuple):
    """One that begins with `validate:`."""

    line: int
    start: int
    end: int
    """Where it stands in the file's text. For a `/* */` comment, both are the place before it."""
    declaration: str
    """Indented to its own column."""


def may_declare(text: str) -> bool:
    return "validate" in text.lower() and bool(_KEYWORD.search(text))


def declaring_comments(source: Source) -> Iterator[Comment]:
    """What stands in a string, or further on in another comment, declares nothing."""
    text, line, counted = source.text, 1, 0
    if not may_declare(text):
        return
    last = max((keyword.start() for keyword in _KEYWORD.finditer(text)), default=-1)
    for token in re.finditer(_STRING_OR_COMMENT, text):  # most files never need it compiled
        if token.start() > last:
            return
        if token.lastgroup and (found := _DECLARATION.match(text, *token.span(token.lastgroup))):
            line, counted = line + text.count("\n", counted, token.start()), token.start()
            column = found.start(1) - text.rfind("\n", 0, found.start()) - 1
            end = token.end() if token.lastgroup == "line" else token.start()
            yield Comment(line, token.start(), end, " " * column + found[1])


def comment_declarations(source: Source, comments: Iterable[Comment] | None = None) -> Declarations:
    """What these comments declare, or else all of the file's, with registers named as the user typed them."""
    declarations = Declarations()
    for comment in declaring_comments(source) if comments is None else comments:
        declarations |= parse_declarations(comment.declaration, source, comment.line)
    return declarations
