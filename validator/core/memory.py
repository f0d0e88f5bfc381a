"""Symbolic memory, accurate to the byte.

Memory is a first term and a list of writes. A load sees a *view*: the writes that its alias label does not
rule out. In a view, a run of writes at constant offsets from one base is a *layer*. A load from the same
base is answered from the layer's bytes, and layers that hold the same bytes get the same term.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from validator.core.terms import MEMORY, Term, Terms, split
from validator.ir.analysis.bits import positions
from validator.ir.analysis.labels import FEW_LABELS, LabelIndex
from validator.ir.operations import signed
from validator.ir.program import Alias

Tag = tuple[Alias, int] | None
"""The label of one of the original's accesses, and which run of a block made it if the label is local."""
_Cell = tuple[int, Term]
"""A stored value, after its offset."""


class Access(NamedTuple):
    address: Term
    size: int
    stores: bool
    guard: Term | None


class Write(NamedTuple):
    access: Access
    value: Term
    tag: Tag


def write_of(store: Term) -> Write:
    _, address, value = store.args
    return Write(Access(address, value.width // 8, True, None), value, None)


def separators(a: Tag, b: Tag) -> frozenset[str]:
    """The declared facts by which a store with one tag shares no byte with an access with the other."""
    return a[0].separators(b[0], a[1] == b[1]) if a and b else frozenset()


def locate(address: Term) -> tuple[Term | None, int]:
    """Base and signed offset. Offsets stay far from wrapping, so different ones mean different bytes."""
    base, offset = split(address)
    offset = signed(address.width, offset)
    return (base, offset) if abs(offset) < 1 << address.width - 2 else (address, 0)


class _View:
    __slots__ = ("base", "below", "cells", "digest", "seen", "term", "unbuilt")

    def __init__(self, term: Term) -> None:
        self.seen = 0  # how many of memory's writes it has considered
        self.below = self.term = term
        self.base: Term | None = None
        self.cells: dict[int, _Cell] = {}  # the top layer, by byte
        self.digest = 0  # of the top layer, whatever the order of its writes
        self.unbuilt: list[tuple[Term, Term]] = []  # writes that `term` does not hold yet

    def copy(self) -> _View:
        view = _View(self.term)
        view.seen, view.below, view.base, view.digest = self.seen, self.below, self.base, self.digest
        view.cells, view.unbuilt = self.cells.copy(), self.unbuilt.copy()
        return view

    def store(self, terms: Terms, address: Term, value: Term) -> None:
        base, offset = locate(address)
        if base is not self.base:
            self.below, self.base, self.cells, self.digest = self.built(terms), base, {}, 0
        old, cell = self.cells.get(offset), (offset, value)
        if old and old[0] == offset and old[1].width == value.width:
            self.digest -= hash((offset, old[1].serial)) ** 2
        self.digest += hash((offset, value.serial)) ** 2
        self.cells.update(dict.fromkeys(range(offset, offset + value.width // 8), cell))
        self.unbuilt.append((address, value))

    def load(self, terms: Terms, address: Term, size: int) -> Term:
        base, offset = locate(address)
        if base is not self.base:
            return terms.node("load", 8 * size, self.built(terms), address)
        span = range(offset, offset + size)
        if self.cells.keys().isdisjoint(span):
            return terms.node("load", 8 * size, self.below, address)
        result, start = None, offset
        for cell, run in groupby(map(self.cells.get, span)):
            width = 8 * len(list(run))
            if cell:
                piece = terms.extract(cell[1], 8 * (start - cell[0]), width)
            else:
                piece = terms.node("load", width, self.below, terms.plus(address, start - offset))
            result = piece if result is None else terms.apply("concat", width + result.width, piece, result)
            start += width // 8
        assert result is not None
        return result

    def built(self, terms: Terms) -> Term:
        if self.unbuilt:
            for address, value in self.unbuilt:
                self.term = terms.node("store", MEMORY, self.term, address, value)
            self.unbuilt = []
            # The digest only finds a candidate. Its bytes are compared before it is used.
            twin = terms.layers.setdefault((self.below, self.base, self.digest), self.term)
            if twin is not self.term and _same_bytes(twin, self.term):
                self.term = twin
        return self.term


def _same_bytes(a: Term, b: Term) -> bool:
    """Whether two layers on the same memory and base write the same, since the point where they part."""
    chains, written = [a, b], (dict[int, _Cell](), dict[int, _Cell]())
    while chains[0] is not chains[1]:
        newer = chains[1].serial > chains[0].serial
        chains[newer], address, value = chains[newer].args
        offset = locate(address)[1]
        for byte in range(offset, offset + value.width // 8):
            written[newer].setdefault(byte, (offset, value))
    return written[0] == written[1]


class Memory:
    __slots__ = ("_index", "_indexed", "_owned", "_views", "first", "terms", "used", "writes")

    def __init__(self, terms: Terms, first: Term, used: set[str], writes: Iterable[Write] = ()) -> None:
        self.terms, self.first = terms, first
        self.used = used
        """Collects the declared facts by which a view has left out a write."""
        self.writes = list(writes)
        self._views: dict[Tag, _View] = {}
        self._owned: set[Tag] = set()  # the other views are shared with a copy
        self._index: LabelIndex | None = None
        self._indexed = 0

    def copy(self) -> Memory:
        memory = Memory(self.terms, self.first, self.used, self.writes)
        memory._views, self._owned = self._views.copy(), set()
        memory._index, memory._indexed = self._index and self._index.copy(), self._indexed
        return memory

    def load(self, address: Term, size: int, tag: Tag) -> Term:
        if self.terms.rewriting:
            return self._view(tag).load(self.terms, address, size)
        return self.terms.node("load", 8 * size, self.term(None), address)

    def term(self, tag: Tag) -> Term:
        """A memory that agrees with this one on every byte that an access with this tag can touch."""
        return self._view(tag if self.terms.rewriting else None).built(self.terms)

    def _view(self, tag: Tag) -> _View:
        view, terms = self._views.get(tag), self.terms
        if view is not None and view.seen == len(self.writes):
            return view
        if view is None or tag not in self._owned:
            view = self._views[tag] = view.copy() if view else _View(self.first)
            self._owned.add(tag)
        for (address, size, _, guard), value, other in self._candidates(tag, view.seen):
            if other != tag and (facts := separators(tag, other)):
                self.used |= facts
                continue
            if guard is not None:
                old = view.load(terms, address, size) if terms.rewriting else None
                old = old or terms.node("load", value.width, view.term, address)
                value = terms.apply("select", value.width, guard, value, old)
            if terms.rewriting:
                view.store(terms, address, value)
            else:
                view.term = terms.node("store", MEMORY, view.term, address, value)
        view.seen = len(self.writes)
        return view

    def _candidates(self, tag: Tag, first: int) -> list[Write]:
        """The writes from the `first` on, less some that the tag rules out."""
        if tag is None or len(self._views) <= FEW_LABELS:
            return self.writes[first:]
        index = self._index = self._index or LabelIndex()
        for number, write in enumerate(self.writes[self._indexed :], self._indexed):
            index.add(write.tag[0] if write.tag else Alias(), 1 << number)
        self._indexed = len(self.writes)
        left = (1 << len(self.writes)) - (1 << first)
        for region, apart in index.apart_from(tag[0]):
            if left & apart:
                self.used.add(region)
                left &= ~apart
        return [self.writes[number] for number in positions(left)]


class Footprint:
    """The accesses that the original makes. Only they are safe, and only they have alias labels."""

    __slots__ = ("others", "tags")

    def __init__(self) -> None:
        self.tags: dict[Access, Tag] = {}
        """Both programs use an access's first tag, so that they see the same view."""
        self.others: list[tuple[Access, Tag]] = []
        """The later tags of accesses that were made again."""

    def copy(self) -> Footprint:
        footprint = Footprint()
        footprint.tags, footprint.others = self.tags.copy(), self.others.copy()
        return footprint

    def add(self, access: Access, tag: Tag) -> Tag:
        first = self.tags.setdefault(access, tag)
        if first != tag:
            self.others.append((access, tag))
        return first

    def tagged(self) -> list[tuple[Access, Tag]]:
        return [*self.tags.items(), *self.others]

    def allowing(self, access: Access) -> list[Access]:
        """The accesses whose bytes this one may touch."""
        return [other for other in self.tags if other.stores or not access.stores]

    def match(self, access: Access) -> Access | None:
        """An access of the original that touches the same bytes whenever this one does, and allows it."""
        if access in self.tags:
            return access
        for guard in (access.guard, None):
            for stores in (access.stores, True):
                if (found := Access(access.address, access.size, stores, guard)) in self.tags:
                    return found
        return None
