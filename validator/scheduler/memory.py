"""Which accesses of a loop must keep their order, and across how many iterations."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from validator.ir import Alias
from validator.ir.analysis.affine import Form, wrap
from validator.ir.analysis.bits import positions
from validator.ir.analysis.labels import LabelIndex
from validator.limits import MAX_STAGES

_Kind = tuple[object, Alias | None, bool]  # accesses of one kind have the same rivals
_FEW = 16  # accesses to one byte, of which every two get an edge


class Footprint(NamedTuple):
    node: int
    is_store: bool
    address: Form
    size: int
    stride: int | None
    """What an iteration adds to the address, if that is a constant."""
    alias: Alias | None


class Conflict(NamedTuple):
    """`second`, `distance` iterations later, touches a byte of `first`'s, or may if it is not `certain`."""

    first: Footprint
    second: Footprint
    distance: int
    certain: bool


def conflicts(accesses: Sequence[Footprint], pointer_width: int) -> Iterator[Conflict]:
    # A stride that could wrap around memory within one pipeline counts as unknown.
    longest = (1 << pointer_width - 2) // MAX_STAGES
    accesses = [a if abs(a.stride or 0) <= longest else a._replace(stride=None) for a in accesses]
    # Addresses that differ by a constant can meet only in bytes that are equal modulo their stride.
    lanes: dict[tuple[object, int], list[Footprint]] = {}
    for access in accesses:
        period, start = abs(access.stride or 1 << pointer_width), access.address.constant
        for lane in {byte % period for byte in range(start, start + access.size)}:
            lanes.setdefault((access.address.terms, lane), []).append(access)
    # The bytes of one element have the same accesses, and need one look.
    for (_, lane), among in {tuple(a.node for a in item[1]): item for item in lanes.items()}.values():
        for first, second in _neighbours(among, lane) or _pairs(among):
            distance = _distance(first, second, pointer_width)
            if distance is not None and not _apart(first, second):
                yield Conflict(first, second, distance, True)
    yield from _possible_conflicts(accesses)


def _pairs(accesses: list[Footprint]) -> Iterator[tuple[Footprint, Footprint]]:
    stores = [access for access in accesses if access.is_store]
    return ((first, second) for first in accesses for second in (accesses if first.is_store else stores))


def _neighbours(accesses: list[Footprint], lane: int) -> list[tuple[Footprint, Footprint]]:
    """Of many that each touch a byte once, or on every trip: the pairs with no store of it between them."""
    stride, label = accesses[0].stride, accesses[0].alias
    if len(accesses) <= _FEW or any(a.alias != label or 0 < abs(stride or 0) < a.size for a in accesses):
        return []

    def trip(access: Footprint) -> int:
        start = access.address.constant
        return -((start + (lane - start) % abs(stride)) // stride) if stride else 0

    pairs: list[tuple[Footprint, Footprint]] = []
    store, loads = None, list[Footprint]()
    for access in sorted(accesses, key=trip) * (2 if stride == 0 else 1):
        pairs += [(store, access)] if store else []
        if access.is_store:
            pairs += [(load, access) for load in loads]
            store, loads = access, []
        else:
            loads.append(access)
    return pairs


def _apart(a: Footprint, b: Footprint) -> bool:
    return bool(a.alias and b.alias and a.alias.separators(b.alias, same_block_run=False))


def _distance(first: Footprint, second: Footprint, width: int) -> int | None:
    """The least number of iterations after which `second` overlaps `first`. They differ by a constant."""
    gap = wrap(second.address.constant - first.address.constant, width)
    distance, stride = int(second.node <= first.node), first.stride
    if stride:
        short = -second.size - gap if stride > 0 else gap - first.size
        distance = max(distance, short // abs(stride) + 1)
    elif stride is None and distance:
        return None
    overlaps = -second.size < gap + distance * (stride or 0) < first.size
    return distance if overlaps and distance <= MAX_STAGES else None


def _possible_conflicts(accesses: Sequence[Footprint]) -> Iterator[Conflict]:
    """Accesses at an unknown distance from each other keep their order. Orders that follow from others
    are left out, or there would be one for each pair. Bit k is the k-th access of two iterations in a row."""
    kinds: dict[_Kind, tuple[Footprint, int]] = {}
    for bit, access in enumerate(accesses):
        kind: _Kind = (access.address.terms, access.alias, access.is_store)
        kinds[kind] = (access, kinds.get(kind, (access, 0))[1] | 1 << bit)
    listed, index = list(kinds.values()), LabelIndex()
    for number, (access, _) in enumerate(listed):
        index.add(access.alias or Alias(), 1 << number)
    rivals: dict[_Kind, tuple[int, int]] = {}
    for kind, (access, _) in kinds.items():
        within = across = 0
        candidates = (1 << len(listed)) - 1
        for _region, apart in index.apart_from(access.alias or Alias()):
            candidates &= ~apart
        for other, members in map(listed.__getitem__, positions(candidates)):
            if (access.is_store or other.is_store) and not _apart(access, other):
                if access.address.terms != other.address.terms:
                    within |= members
                elif access.stride is None:
                    across |= members
        rivals[kind] = (within, within | across)
    count = len(accesses)
    before: list[int] = []
    for bit, access in enumerate([*accesses, *accesses]):
        within, across = rivals[access.address.terms, access.alias, access.is_store]
        unordered = (within if bit < count else across | within << count) & (1 << bit) - 1
        ordered = 0
        while unordered:
            nearest = unordered.bit_length() - 1
            ordered |= before[nearest] | 1 << nearest
            unordered &= ~ordered
            if bit >= count:
                yield Conflict(accesses[nearest % count], access, int(nearest < count), False)
        before.append(ordered)
