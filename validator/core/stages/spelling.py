"""Code step by step, whatever its labels, its blocks and the names of its registers."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import NamedTuple

from validator.core.obligations import demand
from validator.ir.analysis.trips import InnerLoop
from validator.ir.cfg import Cfg
from validator.ir.program import Call, Load, Op, Opaque

Point = tuple[int, int]
"""A block, and how many of its instructions have run."""


class Spelled(NamedTuple):
    words: Hashable
    """Two steps with the same words do the same to the registers that are named alike."""
    following: tuple[Point, ...]
    line: int


def settled(cfg: Cfg, point: Point, stays: Callable[[int], bool] = lambda block: True) -> Point:
    """The next point that does something, is the end, or lies in a block that is not to be entered."""
    for _ in cfg.blocks:  # an empty loop has none
        block = cfg.blocks[point[0]]
        is_over = point[1] == len(block.code) + bool(block.call) and len(block.successors) == 1
        if not (is_over and stays(point[0])):
            break
        point = block.successors[0], 0
    return point


def spelled(cfg: Cfg, point: Point, name: Callable[[str], Hashable]) -> Spelled:
    def named(*operands: object) -> tuple[Hashable, ...]:
        return tuple((name(each), cfg.widths[each]) if isinstance(each, str) else each for each in operands)

    block, position = cfg.blocks[point[0]], point[1]
    step = block.code[position] if position < len(block.code) else block.call
    if step is None or position > len(block.code):
        words = ("branch", len(block.successors), *named(block.condition))
        return Spelled(words, tuple((each, 0) for each in block.successors), block.branch_line)
    if isinstance(step, Op):
        words = (step.opcode, step.width, *named(*step.args, step.dest))
    elif isinstance(step, Opaque):
        words = ("opaque", step.width, step.name, named(*step.args), named(*step.dests))
    elif isinstance(step, Call):
        words = ("call", 0, step.name, named(*step.args), named(*step.dests))
    else:
        demand(not step.address.span, "an access has a fixed size")
        data = step.dest if isinstance(step, Load) else step.value
        words = (type(step).__name__, step.width, *named(*step.address, step.guard, data))
    return Spelled(words, ((point[0], position + 1),), step.line)


def loop_words(cfg: Cfg, entry: int, loop: InnerLoop) -> tuple[Hashable, list[str], list[tuple[int, int]]]:
    """The same for two loops that differ only in names. With its registers and exits, in the words' order."""
    inside = set(loop.blocks).__contains__
    registers: dict[str, int] = {}
    points = [settled(cfg, (entry, 0), inside)]
    numbers, exits, text = {points[0]: 0}, [], []
    for point in points:
        words, following, _ = spelled(cfg, point, lambda name: registers.setdefault(name, len(registers)))
        targets = []
        for way, target in enumerate(settled(cfg, each, inside) for each in following):
            if not inside(target[0]):
                exits.append((point[0], way))
            elif target not in numbers:
                numbers[target] = len(points)
                points.append(target)
            targets.append(numbers.get(target))
        text.append((words, *targets))
    return tuple(text), list(registers), exits
