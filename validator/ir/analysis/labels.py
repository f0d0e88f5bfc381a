"""Tells which of many alias labels `noalias` keeps apart from one, without a look at each."""

from __future__ import annotations

from collections.abc import Iterator

from validator.ir.program import Alias

FEW_LABELS = 8
"""So many are quicker to compare one by one."""


class LabelIndex:
    """Whatever has a label goes by a bit."""

    def __init__(self) -> None:
        self._among: dict[frozenset[str], int] = {}
        self._naming: dict[str, int] = {}

    def copy(self) -> LabelIndex:
        index = LabelIndex()
        index._among, index._naming = self._among.copy(), self._naming.copy()
        return index

    def add(self, label: Alias, bits: int) -> None:
        self._among[label.every] = self._among.get(label.every, 0) | bits
        for region in label.but | label.inside | label.local:
            self._naming[region] = self._naming.get(region, 0) | bits

    def apart_from(self, label: Alias) -> Iterator[tuple[str, int]]:
        """Some regions that the label is inside of, each with some of those that it separates from it."""
        for region in (label.inside & label.every & label.but) - label.outside - label.local:
            yield region, self._among.get(label.every, 0) & ~self._naming.get(region, 0)
