"""The report of `pipeline --threads`, as lines of styled text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from validator.diagnose.values import plural
from validator.report.text import Line, verdict_lines
from validator.scheduler.threads.api import Threaded
from validator.scheduler.threads.result import CutLoop

_MOST_ROWS, _MOST_RUNS = 40, 6
_STAGE_STYLES = ("cyan", "green", "yellow")


class _Row(NamedTuple):
    stage: int
    units: list[int]


def report_lines(result: Threaded) -> Iterator[Line]:
    yield [(f"{result.validation.original} on {plural(result.threads, 'thread')}", "bold")]
    for loop in result.loops:
        head = (f"loop at line {loop.line}: ", "bold")
        if loop.reason:
            yield [head, (f"stays sequential: {loop.reason}", "yellow")]
        else:
            yield [head, (f"{loop.form}, expected to be {loop.speedup:.2f} times as fast", "bold")]
        yield from _graph_lines(loop)
        yield from _stage_lines(loop)
    yield from verdict_lines(result.validation)


def _runs(numbers: Sequence[int]) -> str:
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), key=lambda item: item[1] - item[0])]
    words = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs]
    return ", ".join([*words[:_MOST_RUNS], "…"] if words[_MOST_RUNS:] else words)


def _graph_lines(loop: CutLoop) -> Iterator[Line]:
    """Neighbours that carry nothing share a row."""
    units, rows = loop.units, list[_Row]()
    for number, unit in sorted(enumerate(units), key=lambda item: item[1].stage):
        if not rows or rows[-1].stage != unit.stage or unit.carries or units[rows[-1].units[-1]].carries:
            rows.append(_Row(unit.stage, []))
        rows[-1].units.append(number)
    row_of = {unit: number for number, row in enumerate(rows, 1) for unit in row.units}
    if rows:
        yield [(f"  {'node':<6}{'stage':<7}{'cycles':>7}  {'lines':<20} {'depends on':<12} carries", "dim")]
    for number, (stage, members) in enumerate(rows[:_MOST_ROWS], 1):
        lines = _runs(sorted({line for each in members for line in units[each].lines}))
        after = _runs(sorted({row_of[other] for each in members for other in units[each].after} - {number}))
        cycles, carries = sum(units[each].cycles for each in members), ", ".join(units[members[0]].carries)
        text = f"  {number:<6}{stage + 1:<7}{cycles:>7.0f}  {lines:<20} {after:<12} {carries}"
        yield [(text.rstrip(), _STAGE_STYLES[stage])]
    if len(rows) > _MOST_ROWS:
        yield [("  more in --json", "dim")]


def _stage_lines(loop: CutLoop) -> Iterator[Line]:
    for number, cycles in enumerate(loop.stage_cycles if loop.queues else ()):
        kind = "parallel" if loop.parallel[number] else "sequential"
        sends = [
            f", sends {', '.join(queue) or 'an empty message'}" for queue in loop.queues[number : number + 1]
        ]
        yield [
            (f"  stage {number + 1}: ", _STAGE_STYLES[number]),
            (f"{kind}, {plural(round(cycles), 'cycle')}{''.join(sends)}", ""),
        ]
