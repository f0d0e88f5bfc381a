"""Results as lines of styled text. Rich colours them on a terminal; piped, they are plain."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, TextIO

from validator.decide.result import LoopProof, Result
from validator.ir import InputError

if TYPE_CHECKING:
    from validator.decide.findings import Blame, Counterexample, Place, Precondition
    from validator.ir.interpreter import Turn

Line = list[tuple[str, str]]
"""Pieces of text, each with a style. No text is ever read as markup."""
STYLES = {"valid": "bold green", "invalid": "bold red", "error": "bold red", "unknown": "bold yellow"}
_STATUS_STYLES = {"holds": "green", "open": "red"}
_INPUT_LINES, _SCHEDULE_LINES, _WIDTH = 4, 12, 100


def write(lines: Iterable[Line], file: TextIO) -> None:
    if file.isatty():
        from rich.console import Console
        from rich.text import Text

        console = Console(file=file, soft_wrap=True)
        for line in lines:
            console.print(Text.assemble(*[(printable(text), style) for text, style in line]))
    else:
        file.write(plain(lines))
    file.flush()


def plain(lines: Iterable[Line]) -> str:
    return "".join(printable("".join(text for text, _ in line)) + "\n" for line in lines)


def printable(text: str) -> str:
    """Without control characters, which could steer a terminal or spoil XML."""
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
    arch = f" ({result.arch})" if result.arch else ""
    yield [(f"{result.original} → {result.pipelined}", "bold"), (arch, "")]
    for each in result.parts:
        if each.function:
            yield [(f"function {each.function}", "bold")]
        for loop in each.loops:
            yield from loop_lines(loop)
        yield from verdict_lines(each)
    if result.functions:
        yield [(result.verdict, STYLES[result.verdict]), (f": {headline(result)}", "")]


def headline(result: Result) -> str:
    if not result.functions:
        return result.reason
    return f"{sum(map(bool, result.functions))} of {len(result.functions)} functions are valid"


def loop_lines(loop: LoopProof) -> Iterator[Line]:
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
    yield from detail_lines(result)


def detail_lines(result: Result) -> Iterator[Line]:
    if result.blame:
        yield from _blame_lines(result.blame)
    if result.counterexample:
        yield from _counterexample_lines(result.counterexample, result.arch)
    if result.precondition:
        yield from _precondition_lines(result.precondition)
    if result.verdict == "valid":
        yield _field("assumed", "; ".join(result.assumed) or "nothing")
    if result.advice:
        yield _field("hint", result.advice)


def _field(name: str, text: str, style: str = "") -> Line:
    return [(f"  {name:<9}", "dim"), (text, style)]


def reproducer_line(folder: str) -> Line:
    return _field("run", f"{folder}/run.sh")


def _blame_lines(blame: Blame) -> Iterator[Line]:
    if blame.pipelined:
        yield from _place_lines("blame", blame.pipelined)
    k = f" (here k = {blame.iteration})" if re.search(r"iteration k\b", blame.message) else ""
    subject = "" if blame.pipelined else "the pipelined program "
    yield [*_field("" if blame.pipelined else "blame", subject + blame.message, "red"), (k, "dim")]
    for each in blame.related:
        where = f"line {each.line} ({each.compiled_from})" if each.source else f"line {each.line}"
        yield [*_field("", f"{where}: ", "dim"), (each.text[:_WIDTH], "")]
    if blame.original:
        yield from _place_lines("original", blame.original)


def _place_lines(name: str, place: Place) -> Iterator[Line]:
    """The line of C comes first, since the MIR may have been a temporary file."""
    if place.source:
        yield _field(name, place.compiled_from, "bold")
    yield [*_field("" if place.source else name, f"{place}: "), (place.text[:_WIDTH], "bold")]


def _precondition_lines(precondition: Precondition) -> Iterator[Line]:
    caveat = "" if precondition.weakest else "; something weaker may do"
    yield _field("needs", f"proved valid with this added to the original, if its callers keep to it{caveat}:")
    yield from (_field("", line, "bold green") for line in precondition.lines)
    yield from (_field("" if n else "gives up", each) for n, each in enumerate(precondition.gives_up))


def _counterexample_lines(counterexample: Counterexample, arch: str) -> Iterator[Line]:
    yield _field("trips", str(counterexample.trips))
    rows = [""]
    for name, value in counterexample.shown:
        item = f"{name} = {value}"
        if rows[-1] and len(rows[-1]) + len(item) > _WIDTH - 14:
            rows.append("")
        rows[-1] += f"   {item}" if rows[-1] else item
    rest = "more in --json" if len(rows) > _INPUT_LINES else "all else is 0"
    for number, row in enumerate([*filter(None, rows[:_INPUT_LINES]), rest]):
        yield _field("" if number else "input", row)
    yield from _schedule_lines(counterexample.schedule)
    if counterexample.replayed:
        what = "the machine code differs" if arch else "with true values for opaque operations, they differ"
        yield _field("replay", f"{what} on this input too")
    elif counterexample.rests_on_opaque:
        names = list(dict.fromkeys(name for name, *_ in counterexample.opaque))
        listed = ", ".join([*names[:4], "…"] if len(names) > 4 else names)
        yield _field("opaque", f"this rests on values made up for {listed}; --json lists them")


def _schedule_lines(turns: Sequence[Turn]) -> Iterator[Line]:
    copied = {turn.stage for turn in turns if turn.copy}
    order = [(turn.trip, turn.stage) for turn in turns]
    if turns and not copied and order == sorted(order):
        yield _field("schedule", "each trip goes through all the stages before the next begins")
        return
    rows = []
    for (stage, copy, line), group in groupby(turns, key=lambda turn: (turn.stage, turn.copy, turn.line)):
        trips = list(dict.fromkeys(str(turn.trip) for turn in group))
        who = f"stage {stage + 1}" + (f", copy {copy + 1}," if stage in copied else "")
        which = f"trip {trips[0]}" if len(trips) == 1 else f"trips {', '.join(trips)}"
        rows.append(f"{who} runs {which} as far as line {line}" if line else f"{who} finishes {which}")
    rows[_SCHEDULE_LINES:] = ["more in --json"] * (len(rows) > _SCHEDULE_LINES)
    yield from (_field("" if number else "schedule", row) for number, row in enumerate(rows))


def brief_lines(result: Result) -> Iterator[Line]:
    """One pair of a batch: a line if it is valid, and what is wrong if not."""
    if result.error:
        yield from error_lines(result.error)
        return
    head = [(f"{result.verdict:<8}", STYLES[result.verdict]), (result.pipelined, "")]
    head += [(f" ({result.arch})", "")] if result.arch else []
    if result:
        yield [*head, (f"  [{'; '.join(result.assumed) or 'nothing assumed'}]", "dim")]
        return
    yield head
    for each in result.parts:
        if not each:
            yield from [_field("function", each.function)] if each.function else []
            yield _field("cause", each.reason)
            yield from detail_lines(each)
