"""Runs the LALR(1) tables that lark makes of a grammar. To import lark takes longer than a small proof."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from typing import Any

from validator.frontends.deadline import tick

END = "$END"

Rule = tuple[str, int, list[tuple[int, bool]], str, bool]
"""The symbol that it makes, its length, the places that it keeps and whether each is spliced in, the method
that takes those, and whether a lone one is passed on instead. With no method, it is itself spliced in."""
State = tuple[str, dict[str, int]]
"""A pattern with a group for each token that may come, and for each symbol a state or a rule's `~number`."""
Tables = tuple[list[State], list[Rule], set[str], int, int]
"""The states, the rules, the ignored tokens, and the first and the last state."""


class Token(str):
    __slots__ = ("line", "type", "value")
    type: str
    value: str
    """The text, as a plain string."""
    line: int


class Unexpected(Exception):
    """A syntax error. At the end of the text `found` is empty, and the line is that of the last token."""

    def __init__(self, text: str, position: int, line: int, symbols: Collection[str]) -> None:
        self.found = text[position : position + 1]
        self.line, self.column = line, position - text.rfind("\n", 0, position)
        self.expected = {symbol for symbol in symbols if symbol.isupper()}


class Parser:
    """`builder` has a method for each rule, which takes the list of its children. Threads can share both."""

    def __init__(self, tables: Tables, builder: object) -> None:
        states, rules, self._ignored, self._first, self._last = tables
        self._patterns, self._actions = zip(*states, strict=True)
        self._rules = [(*rule, method and getattr(builder, method), lone) for *rule, method, lone in rules]
        self._scanners: list[Callable[[str, int], Any] | None] = [None] * len(states)

    def _scanner(self, state: int) -> Callable[[str, int], Any]:
        """Most texts reach few states, and a pattern is slow to compile."""
        scanner = self._scanners[state] = re.compile(self._patterns[state]).match
        return scanner

    def parse(self, text: str) -> Any:
        """Raises `Unexpected`."""
        actions, scanners, rules, ignored = self._actions, self._scanners, self._rules, self._ignored
        state, position, line, token = self._first, 0, 1, Token()
        states, values, token.line = [state], list[Any](), 1
        while True:
            start, kind = position, END
            if position < len(text):
                found = (scanners[state] or self._scanner(state))(text, position)
                if not found:
                    raise Unexpected(text, start, line, actions[state])
                kind, value, position = found.lastgroup, found[0], found.end()
                if kind not in ignored:
                    token = Token(value)
                    token.type, token.value, token.line = kind, value, line
                if "\n" in value:
                    line += value.count("\n")
                    tick()
                if kind in ignored:
                    continue
            while (action := actions[state].get(kind)) is not None and action < 0:
                symbol, length, kept, build, lone = rules[~action]
                base = len(values) - length
                children = _children(values, base, kept)
                del values[base:], states[base + 1 :]
                if lone and len(children) == 1:
                    values.append(children[0])
                else:
                    values.append(build(children) if build else children)
                states.append(state := actions[states[-1]][symbol])
                if kind == END and state == self._last:
                    return values[-1]
            if action is None:
                raise Unexpected(text, start, token.line, actions[state])
            values.append(token)
            states.append(state := action)


def _children(values: list[Any], base: int, kept: list[tuple[int, bool]]) -> list[Any]:
    children: list[Any] = []
    for place, spliced in kept:
        if not spliced:
            children.append(values[base + place])
        elif children:
            children += values[base + place]
        else:
            children = values[base + place]  # a copy would make a long list quadratic
    return children
