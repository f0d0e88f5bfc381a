"""Joins two programs into a checked pair."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import filterfalse
from types import MappingProxyType

from validator.ir.analysis.provenance import label_accesses
from validator.ir.analysis.shape import Shape
from validator.ir.cells import Cell, cell_named, register_in
from validator.ir.cfg import Cfg, lower, lower_assumptions
from validator.ir.program import Declarations, Program, expression_registers, reads, walk, writes
from validator.ir.source import InputError, suggestion
from validator.ir.straighten import straighten
from validator.ir.widths import Widths, check_nesting


@dataclass(frozen=True, eq=False, repr=False)
class Pair:
    """Two programs that obey the width rules. Only the original's declarations count."""

    original: Program
    pipelined: Program
    widths: Mapping[str, int]
    observed: tuple[str, ...]
    branching: Pair | None = None
    """If this pair is if-converted, the one that it was made from."""
    more_cells: tuple[str, ...] = ()
    """Cells that no declaration names, but that a search sets like registers."""
    is_staged: bool = False
    """Whether the pipelined program has a `stages` block."""

    @cached_property
    def original_cfg(self) -> Cfg:
        """With an alias label on each access that `noalias` says something about."""
        if self.branching:
            return self._straight(self.branching.original_cfg)
        return label_accesses(lower(self.original, self.widths), self.original.declarations.noalias)

    @cached_property
    def pipelined_cfg(self) -> Cfg:
        if self.branching:
            return self._straight(self.branching.pipelined_cfg)
        return lower(self.pipelined, self.widths)

    def _straight(self, cfg: Cfg) -> Cfg:
        """With a shape of its own, since the guessers hold the others."""
        return straighten(Shape(cfg, self.observed))

    @cached_property
    def straightened(self) -> Pair:
        """The same pair, if-converted."""
        return replace(self, branching=self)

    @cached_property
    def shapes(self) -> tuple[Shape, Shape]:
        return Shape(self.original_cfg, self.observed), Shape(self.pipelined_cfg, self.observed)

    @property
    def assumed_registers(self) -> set[str]:
        assumptions = self.original.declarations.assumptions
        names = {name for each in assumptions for name in expression_registers(each.condition)}
        return names | set(map(register_in, names))

    @cached_property
    def assumed_places(self) -> set[str]:
        """What the assumptions speak of, with each cell named as `noalias` would."""
        cells = self.cells
        return {cells[n]._replace(width=0).name if n in cells else n for n in self.assumed_registers}

    @cached_property
    def cells(self) -> dict[str, Cell]:
        """The places in memory that have a name, with the pointers last."""
        names = (*self.assumed_registers, *self.original.declarations.noalias, *self.more_cells)
        named = {name: cell for name in sorted(names) if (cell := cell_named(name))}
        return dict(sorted(named.items(), key=lambda item: not item[1].width))

    @cached_property
    def assumptions_cfg(self) -> Cfg:
        """One block, whose condition is not 0 just where the assumptions hold, if it runs without a fault."""
        original = self.original
        return lower_assumptions(original.declarations.assumptions, self.widths, original.pointer_width)


def link(original: Program, pipelined: Program) -> Pair:
    """Check both programs and infer their widths. Raises `InputError`."""
    check_repeats(original.declarations, Declarations(), pipelined.declarations)
    if pipelined.pointer_width != original.pointer_width:
        cause = (
            f"pointers have {pipelined.pointer_width} bits here, but {original.pointer_width} in the original"
        )
        raise pipelined.source.error(cause)
    if original.pointer_width not in (16, 32, 64):
        raise original.source.error(f"pointers have 16, 32 or 64 bits, not {original.pointer_width}")
    widths = Widths()
    widths.add_program(original)
    for source, line in widths.staged:
        raise source.error("only the pipelined program can have stages", line)
    declared = original.declarations
    observed = tuple(filterfalse(cell_named, widths.registers())) if declared.out is None else declared.out
    unsized = widths.named.keys() - widths.known.keys()
    widths.add_program(pipelined)
    pair = Pair(
        original, pipelined, MappingProxyType(widths.solve()), observed, is_staged=bool(widths.staged)
    )
    if narrow := [name for name in unsized if pair.widths[name] < 64]:
        _check_not_narrowed(pair, narrow, widths)
    _check_out(pair, [name for name in declared.out or () if name in unsized])
    return pair


def _check_not_narrowed(pair: Pair, names: list[str], both: Widths) -> None:
    """With fewer bits in a register that the original reads, the claim would cover fewer of its inputs."""
    alone = Widths()
    alone.add_program(pair.original)
    own = alone.solve()
    read = {*pair.observed, *pair.assumed_registers}.union(*map(reads, walk(pair.original.body)))
    # One register may narrow others through copies. It is the one that the pipelined file gives a width.
    for name in sorted(
        read.intersection(names), key=lambda n: (both.origin[n][0] is pair.original.source, n)
    ):
        if (width := pair.widths[name]) < own[name]:
            source, line = both.origin[name]
            raise source.error(
                f"the pipelined file narrows `{name}` from the original's {own[name]} bits to {width};"
                f" if that is meant, declare `reg {name}: i{width}` in the original",
                line,
                name,
            )


def _check_out(pair: Pair, suspects: list[str]) -> None:
    """`out summ` for `sum` would observe nothing, and so let a wrong sum pass."""
    if not suspects:
        return
    statements = walk((*pair.original.body, *pair.pipelined.body))
    used = {name for statement in statements for name in (*reads(statement), *writes(statement))}
    for name in suspects:
        if name not in used:
            source, line = pair.original.declarations.places.get(("out", name), (pair.original.source, 0))
            hint = suggestion(name, sorted(used)) or "; declare it with `reg` if it only passes through"
            raise source.error(f"neither program uses `{name}`{hint}", line, name)


def believe(original: Program, pipelined: Program, extra: Declarations) -> tuple[Program, Program]:
    """Add the caller's declarations to the original's, and drop the pipelined program's repeats of them."""
    check_repeats(original.declarations, extra, pipelined.declarations)
    places = Declarations(places=pipelined.declarations.places)
    return replace(original, declarations=original.declarations | extra), replace(
        pipelined, declarations=places
    )


def check_repeats(original: Declarations, extra: Declarations, pipelined: Declarations) -> None:
    """Refuse what the pipelined program declares, unless the original or the caller declares it too."""
    believed = original | extra
    for assumption in (*believed.assumptions, *pipelined.assumptions):
        check_nesting(assumption.condition, assumption.source, assumption.line)
    rule = "only the original and the command line may declare"

    def error(keyword: str, name: str, cause: str) -> InputError:
        source, line = pipelined.places.get((keyword, name), (None, 0))
        return source.error(cause, line, name or 0) if source else InputError(cause)

    for name in pipelined.noalias:
        if name not in believed.noalias:
            hint = suggestion(name, [other for other in believed.noalias if other.lower() == name.lower()])
            raise error("noalias", name, f"the pipelined file adds `noalias {name}`; {rule} that{hint}")
    for assumption in pipelined.assumptions:
        if assumption not in believed.assumptions:
            raise assumption.source.error(
                f"the pipelined file adds an assumption; {rule} one", assumption.line
            )
    if pipelined.out is not None and not any(
        out is not None and set(out) == set(pipelined.out) for out in (original.out, believed.out)
    ):
        first = pipelined.out[0] if pipelined.out else ""
        raise error("out", first, f"the pipelined file changes `out`; {rule} what is observed")
