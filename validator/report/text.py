"""Results as lines of styled text. Rich colours them on a terminal; piped, they are plain."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TextIO

from validator.ir import InputError
from validator.result import Counterexample, LoopProof, Result

Line = list[tuple[str, str]]
"""Pieces of text, each with a style. No text is ever read as markup."""
STYLES = {"valid": "bold green", "invalid": "bold red", "error": "bold red", "unknown": "bold yellow"}
_STATUS_STYLES = {"holds": "green", "open": "red"}
_INPUT_LINES, _WIDTH = 6, 100


def write(lines: Iterable[Line], file: TextIO) -> None:
    lines = [[(_printable(text), style) for text, style in line] for line in lines]
    if file.isatty():
        from rich.console import Console
        from rich.text import Text

        console = Console(file=file, soft_wrap=True)
        for line in lines:
            console.print(Text.assemble(*line))
    else:
        file.writelines("".join(text for text, _ in line) + "\n" for line in lines)
    file.flush()


def _printable(text: str) -> str:
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else " " if c == "\t" else "?" for c in text)
    )


def error_lines(error: InputError) -> Iterator[Line]:
    yield [("error", STYLES["error"]), (f": {error}", "")]
    if error.text:
        start = max(error.column - 1 - _WIDTH // 2, 0) if len(error.text) > _WIDTH else 0
        yield [(f"{error.line:>5} | ", "dim"), (error.text[start : start + _WIDTH], "")]
        yield [("      | ", "dim"), (" " * (error.column - 1 - start) + "^", STYLES["error"])]


def result_lines(result: Result) -> Iterator[Line]:
    """The whole report on one pair."""
    if result.error:
        yield from error_lines(result.error)
        return
    yield [(f"{result.original} → {result.pipelined}", "bold")]
    for each in result.functions or (result,):
        if each.function:
            yield [(f"function {each.function}", "bold")]
        for loop in each.loops:
            yield from _loop_lines(loop)
        yield from verdict_lines(each)
    if result.functions:
        good = sum(each.verdict == "valid" for each in result.functions)
        yield [
            (result.verdict, STYLES[result.verdict]),
            (f": {good} of {len(result.functions)} functions are valid", ""),
        ]


def _loop_lines(loop: LoopProof) -> Iterator[Line]:
    shape = f": μ = {loop.mu}, δ = {loop.delta}" if loop.mu is not None else ""
    yield [(f"loop at line {loop.line}{shape}", "")]
    for name, lines in loop.alphas.items():
        yield [(f"  {name}", "bold")]
        yield from ([(f"    {line}", "")] for line in lines)
    for condition in loop.conditions:
        head = (f"  {condition.name:<4}{condition.statement:<32}", "")
        detail = (f"  {condition.detail}" if condition.detail else "", "")
        yield [head, (condition.status, _STATUS_STYLES.get(condition.status, "dim")), detail]


def verdict_lines(result: Result) -> Iterator[Line]:
    yield [(result.verdict, STYLES[result.verdict]), (f": {result.reason}", "")]
    if result.counterexample:
        yield from _counterexample_lines(result.counterexample)
    if result.assumed:
        yield _field("assumed", "; ".join(result.assumed))
    if result.advice:
        yield _field("hint", result.advice)


def _field(name: str, text: str) -> Line:
    return [(f"  {name:<9}", "dim"), (text, "")]


def _counterexample_lines(counterexample: Counterexample) -> Iterator[Line]:
    yield _field("trips", str(counterexample.trips))
    rows = [""]
    for name, value in counterexample.shown:
        item = f"{name} = {value}"
        if rows[-1] and len(rows[-1]) + len(item) > _WIDTH - 14:
            rows.append("")
        rows[-1] += f"{'   ' * bool(rows[-1])}{item}"
    rest = "more in --json" if len(rows) > _INPUT_LINES else "all else is 0"
    for number, row in enumerate([*filter(None, rows[:_INPUT_LINES]), rest]):
        yield _field("" if number else "input", row)
    if counterexample.replayed:
        yield _field("replay", "the machine code differs on this input too")
    elif counterexample.rests_on_opaque:
        names = list(dict.fromkeys(name for name, *_ in counterexample.opaque))
        listed = ", ".join(names[:4]) + ", …" * (len(names) > 4)
        yield _field("opaque", f"this rests on values made up for {listed}; --json lists them")


def brief_lines(result: Result) -> Iterator[Line]:
    """One pair of a batch: a line if it is valid, and what is wrong if not."""
    if result.error:
        yield from error_lines(result.error)
        return
    yield [(f"{result.verdict:<8}", STYLES[result.verdict]), (result.pipelined, "")]
    for each in result.functions or (result,):
        if each.verdict != "valid":
            yield _field("function", each.function) if each.function else _field("cause", each.reason)
            if each.function:
                yield _field("cause", each.reason)
            yield from list(verdict_lines(each))[1:]
