"""Shared memory as registers, with the copies and dots that are in flight. Each hazard is a fault."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from validator.frontends.isa.bits import Bits
from validator.frontends.mlir.syntax import Malformed, Unmodelled
from validator.frontends.mlir.triton import tiles
from validator.frontends.mlir.triton.accesses import Place
from validator.frontends.mlir.triton.nodes import Block, Kernel, Node, TileType, every
from validator.frontends.mlir.triton.tiles import Tile
from validator.frontends.mlir.values import Code
from validator.limits import RING_SLOTS

_TAKE_MEMORY = {
    *("ttg.local_alloc", "ttg.convert_layout", "tt.atomic_rmw", "tt.atomic_cas"),
    *("tt.atomic_load", "tt.atomic_poll"),
    *("tt.reduce", "tt.scan", "tt.histogram", "tt.gather", "tt.reshape", "tt.cat"),
}
"""Later passes may give these the memory of a buffer that is past its last use."""


class Slot:
    def __init__(self, code: Code, name: str, kind: TileType) -> None:
        width = tiles.word_width(kind)
        self.word = code.named(name, width)
        self.copy_age = code.named(f"age of the copy to {name}", 64)
        """0 if no copy is in flight, 1 until it is committed, and one more for each commit."""
        self.dot_age = code.named(f"age of the dot of {name}", 64)
        """0 if no dot is reading it, or else the number of dots issued from that one on."""
        self.source = Place(
            kind,
            code.named(f"source of {name}", 64),
            code.named(f"lanes of {name}", 64),
            code.named(f"guard of {name}", 1),
        )
        self.copied = code.named(f"bytes of {name}", width)


@dataclass(eq=False, slots=True)
class Ring:
    """What one `local_alloc` gives, every time that it runs."""

    kind: TileType
    slots: list[Slot]
    indexed: bool
    filled: bool
    """Whether the allocation gives it its contents."""
    region: object = None
    """Where it was allocated, until it is freed."""
    needs_freeing: bool = False
    kept_until: Node | None = None
    """Its last use, from the allocation up to there."""


@dataclass(frozen=True, slots=True)
class View:
    """A `memdesc`: a whole ring, or one slot of it, perhaps transposed."""

    ring: Ring
    index: Bits | None
    steps: tuple[tuple[str, TileType], ...] = ()


def _last_use(allocation: Node, region: Block) -> Node:
    """The operation of the region that is or holds it. Other ways to name the buffer are not counted."""
    names, last = set(allocation.results), allocation
    for node in region.nodes[region.nodes.index(allocation) + 1 :]:
        if any(names.intersection(each.operands) for each in every(Block((), [node]))):
            last = node
            names.update(node.results if node.name == "ttg.memdesc_trans" else ())
    return last


def _with_changing_registers(nodes: list[Node]) -> set[Node]:
    """The asynchronous dots whose first operand is made anew by the innermost loop around them."""
    changing: dict[Node, bool] = {}
    for loop in (each for each in nodes if each.name in ("scf.for", "scf.while")):  # outer ones first
        inside = [each for block in loop.blocks for each in every(block)]
        made = {name for each in inside for name in each.results}
        made |= {name for each in (loop, *inside) for block in each.blocks for name in block.arguments}
        made = {name.partition("#")[0] for name in made}
        for dot in (each for each in inside if each.is_async and each.operands and each.types):
            changing[dot] = bool(dot.types[0].layout) and dot.operands[0].partition("#")[0] in made
    return {dot for dot, changes in changing.items() if changes}


class Shared:
    def __init__(self, code: Code, kernel: Kernel) -> None:
        self.code, nodes = code, list(every(kernel.body))
        self._copies = any(each.name == "ttg.async_copy_global_to_local" for each in nodes)
        self._dots = any(each.is_async for each in nodes)
        if code.original and (self._copies or self._dots):
            raise Unmodelled("an original with asynchronous copies or dots of its own")
        indexed = {each.types[0] for each in nodes if each.name == "ttg.memdesc_index" and each.types}
        allocations = [each for each in nodes if each.name == "ttg.local_alloc" and each.types]
        self.rings = {each: self._ring(each, each.types[-1] in indexed) for each in allocations}
        changing = _with_changing_registers(nodes) if self._dots else set()
        self._register_ages = {
            each: code.named(f"age of the dot@{each.line}", 64) for each in nodes if each in changing
        }
        for age in self._register_ages.values():
            code.assign(age, age.like(0))

    def _ring(self, node: Node, indexed: bool) -> Ring:
        kind, indexed = node.types[-1], indexed and not node.operands and len(node.types[-1].shape) > 1
        count, kind = (kind.shape[0], kind._replace(shape=kind.shape[1:])) if indexed else (1, kind)
        if count > RING_SLOTS.most:
            raise Unmodelled(f"a ring of more than {RING_SLOTS.most} buffers")
        name = f"{''.join(node.results)}@{node.line}"
        slots = [Slot(self.code, f"{name}[{n}]", kind) for n in range(count)]
        for slot in slots:
            for age in (slot.copy_age, slot.dot_age):
                self.code.assign(age, age.like(0))
        return Ring(kind, slots, indexed, bool(node.operands))

    def allocate(self, node: Node, region: Block, unknown: Callable[[TileType, int], Tile]) -> View:
        if not (ring := self.rings.get(node)):
            raise Malformed("`ttg.local_alloc` lacks its type")
        ring.region = region
        ring.kept_until = _last_use(node, region) if self._dots and ring.filled else None
        for number, slot in enumerate(ring.slots):
            # Where an earlier use had to end in a `local_dealloc`, that has checked it.
            for age in [slot.copy_age] + [slot.dot_age] * (not ring.filled):
                self.code.assign(age, age.like(0))
            self._require_idle(slot, self.code.literal(1, 1))
            if not ring.filled:
                self.code.assign(slot.word, tiles.word_of(self.code, unknown(ring.kind, number)))
        return View(ring, None if ring.indexed else self.code.literal(0, 32))

    def before(self, node: Node) -> None:
        if self._dots and node.name in _TAKE_MEMORY:
            for ring in self.rings.values():
                if ring.filled and not ring.kept_until:
                    self.code.require(ring.slots[0].dot_age.test("eq", 0))

    def after(self, node: Node) -> None:
        for ring in self.rings.values() if self._dots else ():
            if ring.kept_until is node:
                ring.kept_until = None

    def free(self, view: View, region: object) -> None:
        if view.ring.region is not region:
            raise Unmodelled("a `ttg.local_dealloc` outside the region of its allocation")
        for slot in view.ring.slots:
            self._require_idle(slot, self.code.literal(1, 1))
        view.ring.region = None

    def leave(self, region: object) -> None:
        """Later passes may give a buffer's memory to another from its last use on."""
        if any(ring.region is region and ring.needs_freeing for ring in self.rings.values()):
            raise Unmodelled("a buffer that is used asynchronously and has no `ttg.local_dealloc`")

    def index(self, view: View, index: Bits) -> View:
        if view.index is not None or index.width != 32:
            raise Unmodelled("this `ttg.memdesc_index`")
        return View(view.ring, index)

    def _choices(self, view: View) -> Iterator[tuple[Slot, Bits]]:
        """Each slot that the view may be, with the bit that says so."""
        if view.index is None or view.ring.region is None:
            raise Unmodelled("an access of a whole ring" if view.ring.region else "a use of a freed buffer")
        self.code.require(view.index.test("ult", len(view.ring.slots)))
        for n, slot in enumerate(view.ring.slots):
            if (chosen := view.index.test("eq", n) if view.ring.slots[1:] else self.code.literal(1, 1)).value:
                yield slot, chosen

    def _require_idle(self, slot: Slot, chosen: Bits, writing: bool = True) -> None:
        for age in [slot.copy_age] * self._copies + [slot.dot_age] * (self._dots and writing):
            self.code.require(chosen.select(age, 0).test("eq", 0))

    def _set(self, chosen: Bits, register: Bits, value: Bits | int) -> None:
        self.code.assign(register, chosen.select(register.like(value), register))

    def read(self, view: View) -> Tile:
        word = None
        for slot, chosen in self._choices(view):
            self._require_idle(slot, chosen, writing=False)
            word = chosen.select(slot.word, word) if word else slot.word
        tile = tiles.named(self.code, view.ring.kind, (word or view.ring.slots[0].word).held())
        for how, kind in view.steps:
            tile = tiles.moved(self.code, how, kind, tile)
        return tile

    def write(self, view: View, tile: Tile, copy: tuple[Place, Bits] | None = None) -> None:
        """An asynchronous `copy` has its source, and what that holds now."""
        if view.steps or str(tile.type) != str(view.ring.kind):
            raise Unmodelled(f"a write of `{tile.type}` to this view")
        tiles.forbid_poison(self.code, tile)
        word = tiles.word_of(self.code, tile)
        for slot, chosen in self._choices(view):
            self._require_idle(slot, chosen)
            self._set(chosen, slot.word, word)
            if copy:
                view.ring.needs_freeing = True
                self._set(chosen, slot.copy_age, 1)
                self._set(chosen, slot.copied, copy[1])
                for register, value in zip(slot.source[1:], copy[0][1:], strict=True):
                    self._set(chosen, register, value)

    def _open_slots(self) -> list[Slot]:
        """A ring is idle when it is freed, so the others have no copy in flight."""
        return [slot for ring in self.rings.values() if ring.region and self._copies for slot in ring.slots]

    def _age(self, ages: list[Bits]) -> None:
        for age in ages:
            self.code.assign(age, age + age.apply("ne", 0))

    def _retire(self, ages: list[Bits], oldest_left: int) -> None:
        for age in ages:
            self._set(age.test("ugt", oldest_left) if oldest_left else self.code.literal(1, 1), age, 0)

    def commit(self) -> None:
        self._age([slot.copy_age for slot in self._open_slots()])

    def wait_for_copies(self, pending: int) -> None:
        self._retire([slot.copy_age for slot in self._open_slots()], pending + 1)

    def _dot_ages(self) -> list[Bits]:
        ages = [slot.dot_age for ring in self.rings.values() if self._dots for slot in ring.slots]
        return [*ages, *self._register_ages.values()]

    def issue_dot(self, node: Node, views: list[View]) -> None:
        self._age(self._dot_ages())
        if own := self._register_ages.get(node):  # this trip has overwritten what the last one's dot reads
            self.code.require(own.test("eq", 0))
            self.code.assign(own, own.like(1))
        for view in views:
            view.ring.needs_freeing |= not view.ring.filled
            for slot, chosen in self._choices(view):
                self._set(chosen, slot.dot_age, 1)

    def wait_for_dots(self, pending: int) -> None:
        self._retire(self._dot_ages(), pending)

    def require_sources_kept(self) -> None:
        """After a write to global memory: a copy may read its source at any time until it is waited for."""
        for slot in self._open_slots():
            reading = slot.copy_age.test("ne", 0) & slot.source.guard
            now = slot.source._replace(guard=reading).contents(self.code)
            self.code.require(now.test("eq", reading.select(slot.copied, 0)))
