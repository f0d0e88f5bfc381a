"""Declarations that stand in the comments of assembly and MIR files."""

from __future__ import annotations

import re

from validator.frontends.rtl import parse_declarations
from validator.ir import Declarations, Source

_DECLARATION = re.compile(
    r"(?://|/\*|[#;@])[ \t]*validate[ \t]*:(.*?)(?://|\*/|$)", re.IGNORECASE | re.MULTILINE
)


def comment_declarations(source: Source) -> Declarations:
    """What the `validate:` comments declare, with registers named as the user typed them."""
    declarations = Declarations()
    for found in _DECLARATION.finditer(source.text):
        start = source.text.rfind("\n", 0, found.start()) + 1
        line = source.text.count("\n", 0, start) + 1
        declarations |= parse_declarations(" " * (found.start(1) - start) + found[1], source, line)
    return declarations
