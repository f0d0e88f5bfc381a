"""A tensor of any size as two registers, and the operations that only compute.

`lanes` is a name for a whole tensor, of which a proof knows only what opaque operations made it. `scalar` is
what all elements share: it is added to integers and pointers, and and-ed with masks. So a prolog may fold
`0 + range`, and a guard stays apart from the mask that it is joined with. The name 0 stands for zeros, or in
a mask for all true. A value of one element is all `scalar`, and a tensor of floats is all `lanes`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import permutations

from validator.frontends.isa.bits import Bits
from validator.frontends.mlir.floating import float_bits
from validator.frontends.mlir.integers import RULES
from validator.frontends.mlir.syntax import Malformed, Unmodelled
from validator.frontends.mlir.triton.nodes import Node, TileType
from validator.frontends.mlir.triton.quotients import Quotient
from validator.frontends.mlir.types import integer
from validator.frontends.mlir.values import Code, Lane, choose, either

PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
RESIZES = ("arith.extsi", "arith.extui", "arith.trunci")
MOVES = ("tt.splat", "tt.unsplat", "tt.broadcast", "tt.expand_dims", "tt.trans")
_BY_ELEMENT = {
    *("tt.bitcast", "tt.clampf", "tt.fp_to_fp", "tt.make_range"),
    *("tt.mulhiui", "tt.precise_divf", "tt.precise_sqrt", "tt.approx_divf"),
}
_BY_LAYOUT = {
    *("tt.dot", "tt.dot_scaled", "ttng.warp_group_dot", "tt.reduce", "tt.scan", "tt.histogram"),
    *("tt.reshape", "tt.cat", "tt.join", "tt.split", "tt.gather", "ttg.fp4_to_fp", "tt.map_elementwise"),
    *(
        "amdg.scaled_upcast_fp4",
        "amdg.scaled_upcast_fp8",
    ),
}
"""Their order of summing, or of elements, may depend on the layouts."""
_IF_PURE = ("tt.extern_elementwise", "tt.elementwise_inline_asm")


@dataclass(frozen=True, slots=True)
class Tile:
    type: TileType
    scalar: Bits
    lanes: Bits
    issued: int | None = None
    """If an asynchronous dot may still be writing it, that dot's number."""
    quotient_of: Quotient | None = None
    poison: Bits | None = None
    """Set if the original's value is poison throughout, or if the pipelined kernel's may be in some lane."""

    @property
    def is_uniform(self) -> bool:
        return self.lanes.value == 0


def is_pure(node: Node) -> bool:
    if node.name in _IF_PURE:
        return node.attributes.get("pure") == "true"
    return node.name.startswith(("arith.", "math.")) or node.name in _BY_ELEMENT or node.name in _BY_LAYOUT


def literal_bits(node: Node) -> int | None:
    """Of each element of a constant, if they are all the same and of a type that we can encode."""
    kind, text = node.result_types[0], "".join(node.words).removeprefix("dense<").removesuffix(">")
    if text.startswith("dense"):
        raise Unmodelled("a constant that is kept in a resource")
    if not text or text[0] in '["':
        return None
    if text in ("true", "false") or not kind.is_float or text.startswith("0x"):
        return int(text == "true") if text in ("true", "false") else integer(text)
    if kind.width == 8:
        return 0 if text == "0.000000e+00" else None
    return float_bits(kind.element, text)


def splat(code: Code, kind: TileType, bits: Bits) -> Tile:
    if bits.width != kind.width:
        raise Malformed(f"{bits.width} bits make no `{kind}`")
    if kind.is_float and kind.size > 1 and bits.value != 0:
        return named(code, kind, code.uninterpreted(f"splat {kind}", 64, bits))
    return Tile(kind, bits, code.literal(0))


def zeros(code: Code, kind: TileType) -> Tile:
    return splat(code, kind, code.literal(0, kind.width))


def word_width(kind: TileType) -> int:
    return kind.width if kind.size == 1 else 64


def named(code: Code, kind: TileType, word: Bits) -> Tile:
    """The value that one register stands for."""
    if kind.size == 1:
        return Tile(kind, word, code.literal(0))
    return Tile(kind, code.literal(kind.width == 1, kind.width), word)


def word_of(code: Code, tile: Tile) -> Bits:
    if tile.type.is_pointer:
        raise Unmodelled("a pointer as data")
    if tile.type.size == 1:
        return tile.scalar
    if tile.scalar.value == named(code, tile.type, tile.lanes).scalar.value:
        return tile.lanes
    return code.uninterpreted(f"whole {tile.type}", 64, tile.scalar, tile.lanes)


def parts(tiles: Sequence[Tile]) -> list[Bits]:
    """All that the values consist of."""
    found = []
    for tile in tiles:
        found += [tile.scalar] * (tile.type.size == 1 or not tile.type.is_float)
        found += [tile.lanes] * (tile.type.size > 1)
    return found


def opaque(code: Code, name: str, kind: TileType, operands: Sequence[Tile], commutes: bool = False) -> Tile:
    # `noalias` follows only a pointer's scalar part.
    if kind.is_pointer or any(each.type.is_pointer for each in operands):
        raise Unmodelled(f"`{name.split()[0]}` on pointers")
    name = f"{name} ({', '.join(str(each.type) for each in operands)}) {kind}"
    word = code.uninterpreted(name, word_width(kind), *parts(operands) or [code.literal(0)])
    if commutes:
        word |= code.uninterpreted(name, word.width, *parts(operands[::-1]) or [code.literal(0)])
    return named(code, kind, word)


def undefined(code: Code, kind: TileType, origin: str, *operands: Bits) -> Tile:
    """Two of different origins or operands need not be equal."""
    name = " ".join([f"undefined {origin} {kind}", *[str(each.width) for each in operands]])
    return named(code, kind, code.uninterpreted(name, word_width(kind), *operands or [code.literal(0)]))


def tainted(result: Tile, operands: Sequence[Tile]) -> Tile:
    poison = either([each.poison for each in (result, *operands)])
    return replace(result, poison=poison) if poison else result


def forbid_poison(code: Code, tile: Tile) -> None:
    """The original is not taken to keep to this: it is then proved for whatever value the poison has."""
    if tile.poison and not code.original:
        code.require(~tile.poison)


def disguised(code: Code, name: str, tile: Tile) -> Tile:
    """Equal only to the same disguise of an equal value. A pointer keeps its base."""
    kind, word = tile.type, code.uninterpreted(f"{name} {tile.type}", word_width(tile.type), *parts([tile]))
    if kind.size > 1:
        return replace(tile, lanes=word, quotient_of=None)
    return replace(tile, scalar=tile.scalar + word if kind.is_pointer else word, quotient_of=None)


def exported(code: Code, tile: Tile) -> Tile:
    """As an operand of an access. Poison matches only the original's poison, and as a mask it may be true."""
    if not tile.poison:
        return tile
    spoilt = disguised(code, "poison", tile)
    if tile.type.width == 1:
        spoilt = replace(spoilt, scalar=code.literal(1, 1) if tile.type.size > 1 else spoilt.scalar)
    return _chosen(tile.poison, spoilt, tile)


def _one_of(bit: Bits, if_set: Bits, if_clear: Bits) -> Bits:
    return if_set if if_set.value == if_clear.value else bit.select(if_set, if_clear)


def _chosen(bit: Bits, a: Tile, b: Tile) -> Tile:
    return Tile(a.type, _one_of(bit, a.scalar, b.scalar), _one_of(bit, a.lanes, b.lanes))


def select(code: Code, mask: Tile, if_set: Tile, if_clear: Tile) -> Tile:
    if mask.type.width != 1 or str(if_set.type) != str(if_clear.type):
        raise Malformed(f"a `{mask.type}` cannot choose between `{if_set.type}` and `{if_clear.type}`")
    if not mask.is_uniform:
        given = [named(code, mask.type, mask.lanes), if_set, if_clear]
        if_set = opaque(code, "where", if_set.type, given)
        if_set = if_set if code.original else tainted(if_set, given)
    bit = mask.scalar
    poison = (
        choose(bit, Lane(bit, if_set.poison), Lane(bit, if_clear.poison)).poison
        if if_set.poison or if_clear.poison
        else None
    )
    return tainted(replace(_chosen(bit, if_set, if_clear), poison=poison), [mask])


def moved(code: Code, how: str, kind: TileType, tile: Tile) -> Tile:
    """After an operation that only copies or reorders elements."""
    if kind.element != tile.type.element or kind.size < tile.type.size:
        raise Malformed(f"`{tile.type}` cannot become `{kind}`")
    if tile.type.size == 1:
        return splat(code, kind, tile.scalar)
    if tile.is_uniform:
        return replace(tile, type=kind)
    return Tile(kind, tile.scalar, code.uninterpreted(f"{how} {tile.type} {kind}", 64, tile.lanes))


def add_to_pointers(code: Code, pointers: Tile, offsets: Tile) -> Tile:
    kind = pointers.type
    if offsets.type.shape != kind.shape or offsets.type.is_float or offsets.type.is_pointer:
        raise Malformed(f"`{offsets.type}` cannot be added to `{kind}`")
    if offsets.is_uniform:
        return replace(pointers, scalar=pointers.scalar + offsets.scalar.sext(64) * kind.pointee.bytes)
    # Each offset wraps at its own width before it is extended, so its scalar part cannot be taken out.
    name = f"tt.addptr {kind} {offsets.type}"
    return replace(pointers, lanes=code.uninterpreted(name, 64, pointers.lanes, *parts([offsets])))


def exactly(code: Code, node: Node, operands: Sequence[Tile]) -> Tile | None:
    """The result of integer arithmetic, where the scalar parts can be followed."""
    kind, name = node.result_types[0], node.name.removeprefix("arith.")
    if any(each.type.is_float or each.type.is_pointer for each in operands) or kind.is_float:
        return None
    words, uniform = [word for word in node.words if word != "%"], all(each.is_uniform for each in operands)
    if node.name in RESIZES and uniform and not words and len(operands) == 1:
        return splat(code, kind, operands[0].scalar.resize(kind.width, name == "extsi"))
    if len(operands) != 2 or str(operands[0].type) != str(operands[1].type):
        return None
    a, b = operands
    quotient, constant = a.quotient_of, b.scalar.value if b.is_uniform else None
    if (
        name == "cmpi"
        and words == ["sge"]
        and quotient
        and isinstance(constant, int)
        and (bit := quotient.is_at_least(constant))
    ):
        return splat(code, kind, bit)
    if name == "cmpi" and uniform and len(words) == 1 and words[0] in PREDICATES:
        return splat(code, kind, a.scalar.test(words[0], b.scalar))
    if words or name not in RULES:
        return None
    if uniform:
        bits, poison = RULES[name](
            code, (), *(Lane(each.scalar, None if code.original else each.poison) for each in operands)
        )
        if isinstance(constant, int):
            quotient = quotient and quotient.then(name, constant)
        else:
            quotient = Quotient(a.scalar, b.scalar) if name == "divsi" and kind.width <= 64 else None
        return replace(splat(code, kind, bits), poison=poison, quotient_of=quotient)
    if name not in (("andi",) if kind.width == 1 else ("addi", "subi")):
        return None
    if b.is_uniform or (a.is_uniform and name != "subi"):
        lanes = a.lanes if b.is_uniform else b.lanes
    else:
        lanes = code.uninterpreted(f"{node.name} {kind}", 64, a.lanes, b.lanes)
    return Tile(kind, a.scalar.apply(name[:-1], b.scalar), lanes)


def as_travelled(code: Code, operands: Sequence[Tile], travelled: Mapping[object, Bits]) -> Tile | None:
    """The product of a loop's step and its trip count. `travelled` has how far each step has gone."""
    for step, count in permutations(operands) if len(operands) == 2 else ():
        quotient, distance = count.quotient_of, travelled.get(step.scalar.value)
        if (
            quotient
            and distance
            and step.type == count.type
            and not step.type.shape
            and quotient.divisor.value == step.scalar.value
        ):
            product = quotient.times_divisor(code, distance)
            return splat(code, step.type, product) if product else None
    return None


def flagged_poison(code: Code, node: Node, operands: Sequence[Tile]) -> Bits | None:
    """A flag such as `exact` makes a result opaque, and perhaps poison. A division by zero still faults."""
    if node.name.removeprefix("arith.") not in (*RULES, "trunci") or not all(
        each.is_uniform for each in operands
    ):
        return None
    exactly(code, replace(node, words=[]), operands)
    return code.uninterpreted(f"breaks {spelling(node, [])} {node.types[0]}", 1, *parts(operands))


def spelling(node: Node, captured: list[str], own: dict[str, str] | None = None) -> str:
    """All that an operation's result depends on but its operands. What its regions use goes to `captured`."""
    own = {} if own is None else own
    attributes = sorted(f"{key}={text}" for key, text in node.attributes.items() if key != "isAsync")
    words = [node.name, *[word for word in node.words if word != "%" or "scale" in node.words], *attributes]
    if node.name in _BY_LAYOUT or node.name in _IF_PURE:
        words += [each.layout for each in node.types]
    for block in node.blocks:
        own |= {name: f"${len(own) + n}" for n, name in enumerate(block.arguments)}
        for inner in block.nodes:
            if inner.blocks or not (is_pure(inner) or inner.name.endswith(".return")):
                raise Unmodelled(f"`{inner.name}` inside `{node.name}`")
            captured += [name for name in inner.operands if name not in own]
            words += ["{", spelling(inner, captured), *[own.get(name, "%") for name in inner.operands]]
            words += map(str, inner.types)
            own |= {name: f"${len(own) + n}" for n, name in enumerate(inner.results)}
    return " ".join(words)
