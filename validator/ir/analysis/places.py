"""Finds the accesses at a fixed offset from a register's initial value, and the loads that see a cell."""

from __future__ import annotations

from collections.abc import Mapping

from validator.ir.analysis.graphs import fixed_point
from validator.ir.analysis.shape import Shape
from validator.ir.cells import Cell
from validator.ir.cfg import Cfg
from validator.ir.operations import signed
from validator.ir.program import Alias, Load, Op, Store, writes

Site = tuple[int, int]
"""A block, and a position in its code."""
_Offsets = dict[str, tuple[str, int] | None]
"""For each live register that has been written: the initial register and offset that it holds, if any."""
_Threats = frozenset[tuple[int, Alias]]
"""Each cell that a store may have reached, with that store's label."""


def fixed_places(cfg: Cfg) -> dict[Site, Cell | None]:
    """For each access that can be reached."""
    places: dict[Site, Cell | None] = {}
    live = Shape(cfg, ()).live

    def run(number: int, before: _Offsets) -> _Offsets:
        block, held = cfg.blocks[number], {name: before[name] for name in live[number] & before.keys()}

        def moved(name: object, by: int) -> tuple[str, int] | None:
            start = held.get(name, (name, 0)) if isinstance(name, str) else None
            width = cfg.pointer_width
            return start and (start[0], signed(width, (start[1] + by) % (1 << width)))

        for position, step in enumerate(block.code):
            value = None
            if isinstance(step, (Load, Store)):
                address = step.address
                place = None if address.index or address.span else moved(address.base, address.offset)
                places[number, position] = place and Cell(*place, step.width)
            elif isinstance(step, Op) and cfg.widths[step.dest] == cfg.pointer_width:
                if step.opcode == "copy":
                    value = moved(step.args[0], 0)
                elif step.opcode in ("add", "sub") and isinstance(by := step.args[1], int):
                    value = moved(step.args[0], by if step.opcode == "add" else -by)
            held.update(dict.fromkeys(writes(step), value))
        return held | dict.fromkeys(block.call.dests if block.call else ())

    def meet(a: _Offsets, b: _Offsets) -> _Offsets:
        both = ((name, a.get(name, (name, 0)), b.get(name, (name, 0))) for name in {**a, **b})
        return {name: first if first == second else None for name, first, second in both}

    unwritten: _Offsets = {}
    fixed_point(_graph(cfg), {0: unwritten}, run, meet)
    return places


def cells_seen(cfg: Cfg, cells: Mapping[int, Cell]) -> dict[Site, tuple[int, int]]:
    """For each load, the cells that it must give the initial pointer of, and those that it may touch.

    Each cell goes by a bit of its own.
    """
    places, seen, size = fixed_places(cfg), dict[Site, tuple[int, int]](), cfg.pointer_width // 8
    whole = {cell._replace(width=cfg.pointer_width): bit for bit, cell in cells.items()}

    def touched(place: Cell | None) -> list[int]:
        return [
            bit
            for bit, cell in cells.items()
            if place is None
            or place.base != cell.base
            or (place.offset - cell.offset) % (1 << cfg.pointer_width) < size
            or (cell.offset - place.offset) % (1 << cfg.pointer_width) < place.width // 8
        ]

    def run(number: int, threats: _Threats) -> _Threats:
        for position, step in enumerate(cfg.blocks[number].code):
            place = places.get((number, position))
            if isinstance(step, Store):
                threats |= {(bit, step.alias or Alias()) for bit in touched(place)}
            elif isinstance(step, Load):
                own, label = whole.get(place, 0) if place and not step.guard else 0, step.alias or Alias()
                intact = all(label.separators(other, False) for bit, other in threats if bit == own)
                seen[number, position] = own if intact else 0, sum(touched(place))
        return threats | {(bit, Alias()) for bit in cells if cfg.blocks[number].call}

    untouched: _Threats = frozenset()
    fixed_point(_graph(cfg), {0: untouched}, run, lambda a, b: a | b)
    return seen


def _graph(cfg: Cfg) -> dict[int, tuple[int, ...]]:
    return {number: block.successors for number, block in enumerate(cfg.blocks)}
