"""Has the assembler expand a file's macros and conditions, by printing each statement that it reaches."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from validator.frontends.asm.assembler import (
    MACRO,
    preprocess,
    preprocess_again,
    printed,
    without_last_commas,
)
from validator.frontends.asm.clang import STDIN
from validator.frontends.asm.target import Target
from validator.frontends.problem import Reading
from validator.ir import Source

_STRING = r'"(?:\\.|[^"\\\n])*"'
_MARKER = re.compile(r'# (\d+) "(.*)"[ \d]*')
_STATEMENT = re.compile(rf"[ \t]*[\w.$\\()@]+:|(?:{_STRING}|[^;])+")
_STEERS = re.compile(r"\.(?:macro|endm(?:acro)?|exitm|purgem|if\w*|else(?:if)?|endif|rept?|irpc?|endr)", re.I)
_ASSIGNS = re.compile(r"\.(?:set|equ|equiv)\s|[^\s=]+\s*=", re.IGNORECASE)
_INCLUDE = re.compile(r'^[ \t]*\.include(?=[ \t]+")', re.MULTILINE)
_NOT_FOLLOWED = re.compile(r"\.(?:include|ifn?def|ifnotdef|altmacro)", re.IGNORECASE)
_KEPT = "__validate_at "  # a marker that the preprocessor leaves alone
_QUOTE = "\x01"
_NOTHING_ASSEMBLED = '.if . - 0b; .error "a macro is used where it is not defined"; .endif\n'


class Expanded(NamedTuple):
    marker: str
    """The preprocessor's line that says where it was written, or where its macro was used."""
    text: str


def expand(source: Source, target: Target, reading: Reading, text: str) -> Iterator[Expanded]:
    """Each label, directive and instruction of `text`, which is the source, already preprocessed."""
    if _INCLUDE.search(text):
        text = preprocess(Source(source.name, _INCLUDE.sub("#include", text)), target, reading)
    comments = rf"({_STRING}|^{_MARKER.pattern}$)|/\*(?s:.*?)\*/|(?://|^[ \t]*#|{target.comment}).*"
    text = re.sub(comments, lambda found: found[1] or "\n" * found[0].count("\n") or " ", text, flags=re.M)
    macros, marker = set(MACRO.findall(text)), ""
    script = "\n".join(
        [f'0:\n# 1 "{STDIN}"', *_printing(source, without_last_commas(text), macros), _NOTHING_ASSEMBLED]
    )
    # SLOTHY expands macros first, so one of them may put together a name that is #defined.
    statements = printed(source, target, script).replace(_QUOTE, '"')
    flat = preprocess_again(source, target, reading, statements, text)
    for line in flat.split("\n"):
        if line.startswith(_KEPT):
            marker = "# " + line.removeprefix(_KEPT)
        elif line.strip() and not _MARKER.fullmatch(line):
            if line.split()[0] in macros:
                raise source.error(
                    f"with symbolic registers, the macro `{line.split()[0]}` cannot be an argument"
                )
            yield Expanded(marker, line.strip())


def _printing(source: Source, text: str, macros: set[str]) -> Iterator[str]:
    """Line by line, a file that takes the same course and assembles nothing."""
    number, file, depth = 0, STDIN, 0
    for line in text.split("\n"):
        number += 1
        if marker := _MARKER.fullmatch(line):
            number, file = int(marker[1]) - 1, marker[2]
            yield line
            continue
        steps = []
        for statement in filter(None, map(str.strip, _STATEMENT.findall(line))):
            word = re.split(r"[\s,(]", statement, maxsplit=1)[0]
            if _NOT_FOLLOWED.fullmatch(word):
                raise source.error(
                    f"`{word}` is not followed in a file with symbolic registers", number * (file == STDIN)
                )
            steers = word in macros or _STEERS.fullmatch(word)
            if not depth:
                steps.append(_print(f'{_KEPT}{number} "{file}"'))
            steps += [] if steers else [_print(statement)]
            steps += [statement] if steers or _ASSIGNS.match(statement) else []
            depth += (word.lower() == ".macro") - word.lower().startswith(".endm")
        yield "; ".join(steps)


def _print(text: str) -> str:
    return '.print "' + text.replace('"', _QUOTE) + '"'
