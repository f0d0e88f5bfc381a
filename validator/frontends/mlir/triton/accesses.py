"""Global memory. A tile is a span that may lie anywhere, so two tiles are the same or may overlap in part."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from validator.frontends.isa.bits import Bits
from validator.frontends.mlir.syntax import Malformed, Unmodelled
from validator.frontends.mlir.triton import tiles
from validator.frontends.mlir.triton.nodes import TileType
from validator.frontends.mlir.triton.tiles import Tile
from validator.frontends.mlir.values import Code
from validator.ir import Address
from validator.ir.program import Span


class Place(NamedTuple):
    """The bytes that the pointers of the true lanes reach, if `guard` is set."""

    kind: TileType
    base: Bits
    shape: Bits
    guard: Bits

    def _operands(self, code: Code) -> tuple[Address, str | None]:
        span = Span(code.literal(-1).register(), self.shape.register()) if self.kind.size > 1 else None
        return Address(
            self.base.register(), span=span
        ), None if self.guard.value == -1 else self.guard.register()

    def contents(self, code: Code) -> Bits:
        width = tiles.word_width(self.kind)
        return Bits(code, code.load(width, *self._operands(code)), width)

    def tile(self, code: Code, contents: Bits) -> Tile:
        """With zeros in the false lanes."""
        if self.kind.size > 1:
            contents = code.uninterpreted(f"gathered {self.kind}", 64, self.shape, contents)
        return tiles.named(code, self.kind, contents)

    def unpadded(self, code: Code, loaded: Tile, mask: Tile, strict: bool) -> Tile:
        """With nothing defined in the false lanes, in a way that the other kernel's load can match.

        Unless `strict`, nothing in the original says what those lanes hold, and zeros serve as well.
        """
        nothing = tiles.undefined(code, self.kind, "masked", self.base, self.shape)
        if self.kind.size == 1:  # two loads from one address must not cancel out
            nothing = replace(nothing, poison=code.literal(1, 1))
        return tiles.select(code, mask if strict else _guard(code, mask), loaded, nothing)

    def store(self, code: Code, tile: Tile) -> None:
        if str(tile.type) != str(self.kind):
            raise Malformed(f"`{tile.type}` is stored where `{self.kind}` belongs")
        contents = tile.scalar
        if self.kind.size > 1:  # lanes may share an address, so a load need not give the tile back
            contents = code.uninterpreted(f"scattered {self.kind}", 64, self.shape, *tiles.parts([tile]))
        address, guard = self._operands(code)
        code.store(contents.width, address, contents.value, guard)


def place(code: Code, pointers: Tile, mask: Tile | None) -> Place:
    kind = pointers.type.pointee
    if kind.width == 1:
        raise Unmodelled("an access of `i1`")
    if mask and (mask.type.width, mask.type.shape) != (1, kind.shape):
        raise Malformed(f"`{mask.type}` is no mask for `{kind}`")
    guard, lanes = (mask.scalar, mask.lanes) if mask else (code.literal(1, 1), code.literal(0))
    shape = code.uninterpreted(f"tile {kind}", 64, pointers.lanes, lanes) if kind.size > 1 else lanes
    return Place(kind, pointers.scalar, shape, guard)


def padded(code: Code, loaded: Tile, mask: Tile, other: Tile) -> Tile:
    """With `other` in the false lanes."""
    with_zeros = tiles.select(code, _guard(code, mask), loaded, tiles.zeros(code, loaded.type))
    if other.is_uniform and other.scalar.value == 0:
        return with_zeros
    return tiles.select(code, mask, with_zeros, other)


def _guard(code: Code, mask: Tile) -> Tile:
    return Tile(mask.type, mask.scalar, code.literal(0))
