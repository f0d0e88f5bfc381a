"""Lifts a Triton kernel to a program whose size does not depend on that of its tiles."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from validator.frontends.isa.bits import Bits
from validator.frontends.mlir.lifter import Lifted
from validator.frontends.mlir.modules import Module, Remarks
from validator.frontends.mlir.syntax import Malformed, Unmodelled
from validator.frontends.mlir.triton import accesses, tiles
from validator.frontends.mlir.triton.control import COMMITTED, NONE, UNCOMMITTED, Value, Walker, outline
from validator.frontends.mlir.triton.nodes import TOKEN, Kernel, Node, TileType, every
from validator.frontends.mlir.triton.promises import Conventions
from validator.frontends.mlir.triton.shared import View
from validator.frontends.mlir.triton.tiles import Tile
from validator.frontends.mlir.types import MemrefType, Numeric
from validator.frontends.mlir.values import Code, Data, Lane, Memref
from validator.frontends.passes.tidy import tidy
from validator.ir import Call

GRID = tuple(f"%{name}_{axis}" for name in ("program_id", "num_programs") for axis in "xyz")
_EVENTS = {
    *("tt.atomic_rmw", "tt.atomic_cas", "tt.atomic_load", "tt.atomic_store", "tt.atomic_poll"),
    *("tt.print", "tt.assert", "gpu.barrier", "ttg.barrier"),
    *("tt.grid_dependency_wait", "tt.grid_dependency_launch_dependents"),
}
_CACHING = ("cacheModifier", "evictionPolicy", "cache", "evict", "cachePolicy")


def _described(node: Node) -> str:
    """A hint such as `tt.divisibility` is true of one operation, and need not be of another."""
    return f"`{node.name}`" + (f" of `{node.types[0]}`" if node.types and not node.blocks else "")


class Lifter(Walker):
    def __init__(self, module: Module, kernel: Kernel, code: Code, conventions: Conventions) -> None:
        super().__init__(module, kernel, code)
        self.conventions = conventions
        self.grid: dict[str, Tile] = {}
        self.annotations = Remarks()
        self.token = tiles.zeros(code, TileType(TOKEN, 1))
        self._numbers = {node: number for number, node in enumerate(every(kernel.body))}

    def lift(self, like: Lifted | None) -> Lifted:
        code, own = self.code, [*self.kernel.body.arguments, *GRID]
        types = [*self.kernel.inputs, *[TileType("i32", 32)] * len(GRID)]
        if len(set(own)) < len(own):
            raise Unmodelled("an argument with the name of another, or of a coordinate of the grid")
        declarable: dict[str, Data | Memref] = {}
        given = []
        for name, kind in zip(like.own_names if like else own, types, strict=True):
            code.arguments.add(name)
            bits, number = Bits(code, code.register(name, kind.width), kind.width), Numeric(*kind[:2])
            given.append(tiles.splat(code, kind, bits))
            pointer = Memref(MemrefType(number, (), None, 0, ""), bits, code.literal(0), (), ())
            declarable[name] = pointer if kind.is_pointer else Data(number, [Lane(bits)])
        self.grid = dict(zip(GRID, given[-len(GRID) :], strict=True))
        self.run(self.kernel.body, given[: -len(GRID)], "tt.return")
        code.body = tidy(code.body, ())
        return Lifted(code, declarable, own, {}, ([], []), {}, self.kernel.remarks, self.annotations)

    def operate(self, node: Node, operands: list[Value]) -> Sequence[Value]:
        results = self._meaning(node, operands)
        # A false hint spoils a value, so it is harmless only where the original has it on an equal one.
        if hints := self.conventions.hints_of(node):
            return [
                tiles.disguised(self.code, hints, each) if isinstance(each, Tile) else each
                for each in results
            ]
        return results

    def _meaning(self, node: Node, operands: list[Value]) -> Sequence[Value]:
        if node.name in _MEANINGS:
            meaning, understood = _MEANINGS[node.name]
            self._note_the_rest(node, understood)
            return meaning(self, node, operands)
        if node.name in _EVENTS:
            return self._event(node, operands)
        if not tiles.is_pure(node):
            raise Unmodelled(f"the operation `{node.name}`")
        return self._compute(node, [self.tile(operands, n) for n in range(len(operands))])

    def _exported(self, operands: Sequence[Value], position: int) -> Tile:
        return tiles.exported(self.code, self.tile(operands, position))

    def _optional(self, operands: Sequence[Value], position: int | None) -> Tile | None:
        return None if position is None or position >= len(operands) else self._exported(operands, position)

    def _note_the_rest(self, node: Node, understood: Sequence[str]) -> None:
        """Another dialect's attribute must be in both files. One of the operation's own must be known."""
        if "*" in understood:
            return
        words = [word for n, word in enumerate(node.words) if "=" not in node.words[max(n - 1, 0) : n + 1]]
        for key in (*[word for word in words if word not in ("%", "=")], *node.attributes):
            if "." in key and key in node.attributes:
                self.annotations[_described(node), f"{key} = {node.attributes[key]}"] = node.line
            elif key not in understood and (key, node.attributes.get(key)) != ("isVolatile", "false"):
                raise Unmodelled(f"`{node.name}` with `{key}`")

    def _compute(self, node: Node, given: list[Tile]) -> list[Tile]:
        code, kinds = self.code, node.result_types
        if len(node.results) == 1 and all("." in key for key in node.attributes):
            bits = tiles.literal_bits(node) if node.name == "arith.constant" else None
            if bits is not None:
                self._note_the_rest(node, node.words)
                return [tiles.splat(code, kinds[0], code.literal(bits, kinds[0].width))]
            plain_product = node.name == "arith.muli" and node.words == ["%", "%"]
            product = tiles.as_travelled(code, given, self.travelled) if plain_product else None
            if exact := product or tiles.exactly(code, node, given):
                self._note_the_rest(node, node.words)
                return [tiles.tainted(exact, given)]
        flagged = tiles.flagged_poison(code, node, given)
        captured: list[str] = []
        name = tiles.spelling(node, captured)
        given = given + [self.tile([self.scope.value(each)], 0) for each in captured]
        swapped = bool(kinds) and (node.name, str(kinds[0])) in self.conventions.swapped
        results = [tiles.opaque(code, name + " #" * n, kind, given, swapped) for n, kind in enumerate(kinds)]
        return [tiles.tainted(replace(each, poison=flagged), given) for each in results]

    def _event(self, node: Node, operands: list[Value]) -> list[Value]:
        code, kinds = self.code, node.result_types if node.results else []
        given = [self._exported(operands, n) for n in range(len(operands))]
        if any(each.is_pointer for each in kinds):
            raise Unmodelled(f"`{node.name}` on pointers")
        words = [Bits(code, code.temporary(width), width) for width in map(tiles.word_width, kinds)]
        name = " ".join([tiles.spelling(node, []), *[str(each.type) for each in given]])
        args = tuple(bits.register() for bits in tiles.parts(given))
        code.body.append(Call(tuple(word.register() for word in words), name, args, node.line))
        self._wrote()
        return [tiles.named(code, kind, word) for kind, word in zip(kinds, words, strict=True)]

    def _wrote(self) -> None:
        if self.flying:
            self.shared.require_sources_kept()

    def _assume(self, node: Node, operands: list[Value]) -> list[Value]:
        self.code.require(self.defined(operands, 0).scalar)
        return []

    # Values

    def _coordinate(self, node: Node, operands: list[Value]) -> list[Value]:
        if node.words not in (["x"], ["y"], ["z"]):
            raise Malformed(f"`{node.name}` needs an axis")
        return [self.grid[f"%{node.name.removeprefix('tt.get_')}_{node.words[0]}"]]

    def _select(self, node: Node, operands: list[Value]) -> list[Value]:
        mask = self.tile(operands, 0)
        if len(operands) == 3 and isinstance(operands[1], View):
            a, b = operands[1], self.view(operands, 2)
            if outline(a) != outline(b) or not (a.index and b.index) or str(mask.type) != "i1":
                raise Unmodelled("a choice between two rings")
            return [replace(a, index=self.defined(operands, 0).scalar.select(a.index, b.index))]
        return [tiles.select(self.code, mask, self.tile(operands, 1), self.tile(operands, 2))]

    def _moved(self, node: Node, operands: list[Value]) -> list[Value]:
        how = node.name + node.attributes.get("axis", "") + node.attributes.get("order", "")
        tile = self.tile(operands, 0)
        return [tiles.tainted(tiles.moved(self.code, how, node.result_types[0], tile), [tile])]

    def _reshape(self, node: Node, operands: list[Value]) -> Sequence[Value]:
        if "allow_reorder" in node.words:
            return self._compute(node, [self.tile(operands, 0)])
        self._note_the_rest(node, ("efficient_layout",))
        return self._moved(node, operands)

    def _bitcast(self, node: Node, operands: list[Value]) -> Sequence[Value]:
        tile, kind = self.tile(operands, 0), node.result_types[0]
        if not (tile.type.is_pointer and kind.is_pointer and tile.type.shape == kind.shape):
            return self._compute(node, [tile])
        self._note_the_rest(node, ())
        return [replace(tile, type=kind)]

    def _convert(self, node: Node, operands: list[Value]) -> list[Value]:
        if str((tile := self.tile(operands, 0)).type) != str(node.result_types[0]):
            raise Malformed(f"`{tile.type}` cannot become `{node.result_types[0]}`")
        return [tile]

    def _add_pointer(self, node: Node, operands: list[Value]) -> list[Value]:
        given = self.tile(operands, 0), self.tile(operands, 1)
        return [tiles.tainted(tiles.add_to_pointers(self.code, *given), given)]

    def _to_pointer(self, node: Node, operands: list[Value]) -> list[Value]:
        if (tile := self.tile(operands, 0)).type.size > 1:
            raise Unmodelled("`tt.int_to_ptr` of a tensor")
        return [tiles.tainted(tiles.splat(self.code, node.result_types[0], tile.scalar), [tile])]

    def _poison(self, node: Node, operands: list[Value]) -> list[Value]:
        kind = node.result_types[0]
        if kind.element == TOKEN:
            return [self.token]
        return [replace(tiles.undefined(self.code, kind, "poison"), poison=self.code.literal(1, 1))]

    # Memory

    def _unknown(self, node: Node, kind: TileType, part: int = 0) -> Tile:
        """A value that need not equal any other, not even that of the same operation on another trip."""
        origin = f"{'original' if self.code.original else 'pipelined'} {self._numbers[node]}.{part}"
        return tiles.undefined(self.code, kind, origin, *self.indices)

    def _fetch(
        self, node: Node, pointers: Tile, mask: Tile | None, other: Tile | None
    ) -> tuple[Tile, tuple[accesses.Place, Bits]]:
        code, place = self.code, accesses.place(self.code, pointers, mask)
        tile = place.tile(code, contents := place.contents(code))
        if mask and other:
            tile = accesses.padded(code, tile, mask, other)
        elif mask and str(place.kind) in self.conventions.unpadded:
            tile = place.unpadded(code, tile, mask, strict=str(place.kind) in self.conventions.padded)
        elif mask:
            tile = tiles.select(code, mask, tile, self._unknown(node, place.kind))
        return tile, (place, contents)

    def _load(self, node: Node, operands: list[Value]) -> list[Value]:
        mask, other = self._optional(operands, 1), self._optional(operands, 2)
        tile = self._fetch(node, self._exported(operands, 0), mask, other)[0]
        return [tiles.tainted(tile, [self.tile(operands, 2)]) if other else tile]

    def _store(self, node: Node, operands: list[Value]) -> list[Value]:
        place = accesses.place(self.code, self._exported(operands, 0), self._optional(operands, 2))
        place.store(self.code, self._exported(operands, 1))
        self._wrote()
        return []

    def _copy(self, node: Node, operands: list[Value]) -> list[Value]:
        pointers = self._exported(operands, 0)
        mask, other = (self._optional(operands, node.after(word)) for word in ("mask", "other"))
        if not self.kernel.is_amd:  # cp.async fills with zeros, whatever `other` says
            other = tiles.zeros(self.code, pointers.type.pointee)
        elif (position := node.after("other")) is not None:
            self.defined(operands, position)
        self.shared.write(self.view(operands, 1), *self._fetch(node, pointers, mask, other))
        self.flying = UNCOMMITTED
        return [self.token] * len(node.results)

    def _commit(self, node: Node, operands: list[Value]) -> list[Value]:
        self.shared.commit()
        self.flying = min(self.flying, COMMITTED)
        return [self.token] * len(node.results)

    def _count(self, node: Node, name: str) -> int:
        if (count := node.number(name)) < 0:
            raise Malformed(f"`{name}` cannot be negative")
        return count

    def _wait(self, node: Node, operands: list[Value]) -> list[Value]:
        pending = max(self._count(node, "num"), self.conventions.pending.get(node, 0))
        self.shared.wait_for_copies(pending)
        if self.flying == COMMITTED and not pending:
            self.flying = NONE
        return [self.token] * len(node.results)

    def _allocate(self, node: Node, operands: list[Value]) -> list[Value]:
        view = self.shared.allocate(node, self.region, partial(self._unknown, node))
        if operands:
            self.shared.write(view, self.tile(operands, 0))
        return [view]

    def _free(self, node: Node, operands: list[Value]) -> list[Value]:
        self.shared.free(self.view(operands, 0), self.region)
        return []

    def _index(self, node: Node, operands: list[Value]) -> list[Value]:
        return [self.shared.index(self.view(operands, 0), self.defined(operands, 1).scalar)]

    def _transposed(self, node: Node, operands: list[Value]) -> list[Value]:
        view, step = (
            self.view(operands, 0),
            ("tt.trans" + node.attributes.get("order", ""), node.result_types[0]),
        )
        if view.index is None:
            raise Unmodelled("a transposed ring")
        return [replace(view, steps=(*view.steps, step))]

    def _local_load(self, node: Node, operands: list[Value]) -> list[Value]:
        return self._convert(node, [self.shared.read(self.view(operands, 0))])

    def _local_store(self, node: Node, operands: list[Value]) -> list[Value]:
        self.shared.write(self.view(operands, 1), self.tile(operands, 0))
        return []

    def _group_dot(self, node: Node, operands: list[Value]) -> list[Value]:
        given = [self.shared.read(each) if isinstance(each, View) else each for each in operands]
        if len(given) < 3 or len(node.results) != 1:
            raise Malformed("a dot takes three operands, and has one result")
        given[2] = replace(given[2], issued=None)  # dots into one accumulator run in order
        (result,) = self._compute(node, [self.tile(given, n) for n in range(len(given))])
        if not node.is_async:
            return [result]
        self.shared.issue_dot(node, [each for each in operands if isinstance(each, View)])
        self.dots += 1
        return [replace(result, issued=self.dots)]

    def _dot_wait(self, node: Node, operands: list[Value]) -> list[Value]:
        self.shared.wait_for_dots(pending := self._count(node, "pendings"))
        return [
            replace(each, issued=None)
            if isinstance(each, Tile) and each.issued is not None and self.dots - each.issued >= pending
            else each
            for each in operands
        ]


_MEANINGS: dict[str, tuple[Callable[[Lifter, Node, list[Value]], Sequence[Value]], Sequence[str]]] = {
    "scf.for": (Lifter.loop, ()),
    "scf.if": (Lifter.branch, ()),
    "scf.while": (Lifter.loop_while, ()),
    "llvm.intr.assume": (Lifter._assume, ()),
    "tt.get_program_id": (Lifter._coordinate, ("x", "y", "z")),
    "tt.get_num_programs": (Lifter._coordinate, ("x", "y", "z")),
    "arith.select": (Lifter._select, ()),
    **dict.fromkeys(tiles.MOVES, (Lifter._moved, ("axis", "order"))),
    "tt.reshape": (Lifter._reshape, ("*",)),
    "tt.bitcast": (Lifter._bitcast, ("*",)),
    "ttg.convert_layout": (Lifter._convert, ("force_warp_shuffle",)),
    "tt.addptr": (Lifter._add_pointer, ()),
    "tt.int_to_ptr": (Lifter._to_pointer, ()),
    "ub.poison": (Lifter._poison, ()),
    "tt.load": (Lifter._load, _CACHING),
    "tt.store": (Lifter._store, _CACHING),
    "ttg.async_copy_global_to_local": (Lifter._copy, ("mask", "other", "contiguity", *_CACHING)),
    "ttg.async_commit_group": (Lifter._commit, ("tokens",)),
    "ttg.async_wait": (Lifter._wait, ("num",)),
    "ttg.local_alloc": (Lifter._allocate, ()),
    "ttg.local_dealloc": (Lifter._free, ()),
    "ttg.memdesc_index": (Lifter._index, ()),
    "ttg.memdesc_trans": (Lifter._transposed, ("order",)),
    "ttg.local_load": (Lifter._local_load, ("token",)),
    "ttg.local_store": (Lifter._local_store, ()),
    "ttng.warp_group_dot": (Lifter._group_dot, ("*",)),
    "ttng.warp_group_dot_wait": (Lifter._dot_wait, ("pendings",)),
}
"""Each with the keywords and attributes that it understands."""
