"""Amounts by [layer, group, kind, bin], in memory that follows the rows however many groups and bins there are.

Layer 0 counts rows. While rows are few beside the cells, only the occupied cells are held.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from monitor.arrays import Floats, Indices, distinct, starts_of_runs

KINDS = 4

_ALWAYS_DENSE = 1 << 15
_CELLS_PER_ROW = 8
"""Adding to a full array is many times faster, so it is used once it has no more cells than this for each row."""
_BINS_AT_ONCE = 16_000

Amounts: TypeAlias = Sequence[Floats | float]
"""What each entry adds to each layer."""


class Shape(NamedTuple):
    layers: int
    groups: int
    bins: int


class Block(NamedTuple):
    """So few groups that many passes over them stay in the processor's cache."""

    groups: Indices | slice
    bins: Indices
    """[group, place], or [1, place] if they have the same. Rising, and some may be empty."""
    amounts: Floats
    """[layer, group, kind, place]"""


class Entries(NamedTuple):
    groups: Indices
    """[membership, entry]"""
    kinds: Indices
    bins: Indices
    amounts: Amounts


class Dense:
    def __init__(self, shape: Shape, cells: Floats | None = None) -> None:
        self.shape = shape
        self._cells = np.zeros((shape.layers, shape.groups, KINDS, shape.bins)) if cells is None else cells

    def plus(self, entries: Entries) -> "Dense":
        """In place."""
        if not self._cells.flags.writeable:
            self._cells = self._cells.copy()
        within_group = entries.kinds * self.shape.bins + entries.bins
        for groups in entries.groups:
            slots = within_group if self.shape.groups == 1 else groups * (KINDS * self.shape.bins) + within_group
            for layer, amount in zip(self._cells, entries.amounts, strict=True):
                np.add.at(layer.reshape(-1), slots, amount)
        return self

    def copy(self) -> "Dense":
        """The two share their cells until one changes."""
        self._cells.flags.writeable = False
        return Dense(self.shape, self._cells)

    def occupied(self) -> Entries:
        groups, kinds, bins = np.nonzero(self._cells[0] != 0)
        return Entries(groups[None], kinds, bins, list(self._cells[:, groups, kinds, bins]))

    def totals(self) -> Floats:
        """[layer, group, kind]"""
        totals: Floats = self._cells.sum(axis=-1)
        return totals

    def of(self, groups: slice) -> tuple[Indices, Floats]:
        """The bins that some groups use, and the amounts by [layer, group, kind, bin in use]."""
        chosen = self._cells[:, groups]
        used = np.flatnonzero(chosen[0].any(axis=(0, 1)))
        return used, chosen.take(used, axis=-1)

    def blocks(self) -> Iterator[Block]:
        """A group that has no rows may be in none."""
        used = np.flatnonzero(self._cells[0].any(axis=(0, 1)))
        if len(used):
            step = max(1, _BINS_AT_ONCE // len(used))
            for first in range(0, self.shape.groups, step):
                groups = slice(first, first + step)
                yield Block(groups, used[None], self._cells[:, groups].take(used, axis=-1))


class Sparse:
    """Has the methods of `Dense`, and never changes."""

    def __init__(self, shape: Shape, keys: Indices, amounts: Floats) -> None:
        self.shape = shape
        self._keys = keys
        """Of the occupied cells, in order of group, bin and kind."""
        self._amounts = amounts

    def plus(self, entries: Entries) -> "Counts":
        shape = self.shape
        if shape.groups * KINDS * shape.bins <= _CELLS_PER_ROW * (self._amounts[0].sum() + entries.groups.size):
            return Dense(shape).plus(self.occupied()).plus(entries)
        slots = (entries.groups * shape.bins + entries.bins) * KINDS + entries.kinds
        keys, which = np.unique(slots.ravel(), return_inverse=True)
        added = np.array([np.bincount(which, np.broadcast_to(each, slots.shape).ravel()) for each in entries.amounts])
        places = self._keys.searchsorted(keys)
        new = self._keys.searchsorted(keys, "right") == places
        all_keys = np.insert(self._keys, places[new], keys[new])
        amounts = np.array([np.insert(layer, places[new], 0) for layer in self._amounts])
        amounts[:, places + new.cumsum() - new] += added
        kept = amounts[0] != 0
        return Sparse(shape, all_keys[kept], amounts.compress(kept, axis=1))

    def copy(self) -> "Sparse":
        return self

    def occupied(self) -> Entries:
        groups, bins = np.divmod(self._keys // KINDS, self.shape.bins)
        return Entries(groups[None], self._keys % KINDS, bins, list(self._amounts))

    def totals(self) -> Floats:
        layers, groups, bins = self.shape
        slots = self._keys // (bins * KINDS) * KINDS + self._keys % KINDS
        sums = [np.bincount(slots, layer, groups * KINDS) for layer in self._amounts]
        return np.array(sums, float).reshape(layers, groups, KINDS)

    def of(self, groups: slice) -> tuple[Indices, Floats]:
        first, past, _ = groups.indices(self.shape.groups)
        part = slice(*self._keys.searchsorted(np.array([first, past]) * self.shape.bins * KINDS))
        (members,), kinds, bins, _ = Sparse(self.shape, self._keys[part], self._amounts[:, part]).occupied()
        used = distinct(bins)
        amounts = np.zeros((self.shape.layers, past - first, KINDS, len(used)))
        amounts[:, members - first, kinds, used.searchsorted(bins)] = self._amounts[:, part]
        return used, amounts

    def blocks(self) -> Iterator[Block]:
        """Each group has only the bins that it uses, and groups that use about as many go together."""
        starts = starts_of_runs(in_group := self._keys // KINDS)
        in_use = in_group[starts]
        packed = np.zeros((self.shape.layers, KINDS, len(in_use) + 1))
        packed[:, self._keys % KINDS, starts.cumsum()] = self._amounts
        bins = np.append(0, in_use % self.shape.bins)
        ends = in_use.searchsorted(np.arange(1, self.shape.groups + 1) * self.shape.bins)
        widths = np.diff(ends, prepend=0)
        waiting = np.argsort(-widths)[: np.count_nonzero(widths)]
        while len(waiting):
            width = widths[waiting[0]]
            groups, waiting = np.split(waiting, [max(1, _BINS_AT_ONCE // width)])
            back = np.arange(width)[::-1]
            # Narrower groups are padded in front with place 0, which is empty.
            places = np.where(back < widths[groups, None], ends[groups, None] - back, 0)
            yield Block(groups, bins.take(places), packed.take(places, axis=-1).swapaxes(1, 2))


Counts: TypeAlias = Dense | Sparse


def no_counts(shape: Shape) -> Counts:
    if shape.groups * KINDS * shape.bins <= _ALWAYS_DENSE:
        return Dense(shape)
    return Sparse(shape, np.empty(0, np.intp), np.empty((shape.layers, 0)))
