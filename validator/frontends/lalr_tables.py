"""Has lark compile a grammar, and writes down its tables as plain data."""

from __future__ import annotations

from typing import Any

from lark import Lark
from lark.parsers.lalr_analysis import Shift

from validator.frontends.lalr import Rule, Tables


def tables_of(grammar: str) -> Tables:
    lark = Lark(grammar, parser="lalr", maybe_placeholders=False)
    parser: Any = lark.parse_interactive("")
    table, lexers = parser.parser_state.parse_conf.parse_table, parser.lexer_thread.lexer.lexers
    patterns = {lexer: _pattern(lexer) for lexer in set(lexers.values())}
    numbers = {rule: ~number for number, rule in enumerate(lark.rules)}
    states = [
        (
            patterns[lexers[state]],
            {str(symbol): to if how is Shift else numbers[to] for symbol, (how, to) in actions.items()},
        )
        for state, actions in sorted(table.states.items())
    ]
    ends = table.start_states["start"], table.end_states["start"]
    return states, list(map(_rule, lark.rules)), set(map(str, lark.ignore_tokens)), *ends


def _pattern(lexer: Any) -> str:
    """The tokens of one state, in the order in which lark tries them."""
    tokens = lexer.scanner.terminals
    if lexer.callback:
        raise ValueError(f"{', '.join(lexer.callback)} matches a literal too; give one of them a priority")
    return "|".join(f"(?P<{token.name}>{token.pattern.to_regexp()})" for token in tokens)


def _rule(rule: Any) -> Rule:
    name = str(rule.origin.name)
    kept = [
        (place, not symbol.is_term and symbol.name.startswith("_"))
        for place, symbol in enumerate(rule.expansion)
        if rule.options.keep_all_tokens or not (symbol.is_term and symbol.filter_out)
    ]
    lone = rule.options.expand1 and not rule.alias
    only_passes_on = lone and [spliced for _, spliced in kept] == [False]
    method = "" if name.startswith("_") or only_passes_on else str(rule.alias or name)
    return name, len(rule.expansion), kept, method, lone
