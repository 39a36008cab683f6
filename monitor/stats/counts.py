"""Amounts by [layer, group, kind, bin], in memory that follows the rows however many groups and bins there are.

Layer 0 counts rows. While rows are few beside the cells, only the occupied cells are held. While they are few at all,
and have no other layers, a cell takes two bytes.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import NamedTuple, TypeAlias

import numpy as np

from monitor.arrays import Floats, Indices, starts_of_runs

KINDS = 4

_ALWAYS_DENSE = 1 << 15
_CELLS_PER_ROW = 8
"""Adding to a full array is many times faster, so it is used once it has no more cells than this for each row."""
_BINS_AT_ONCE = 16_000
_FEW_ROWS = np.iinfo(np.int16).max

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
    """[membership, entry], or [membership, 1] if they have the same."""
    kinds: Indices
    bins: Indices
    amounts: Amounts

    @property
    def rows(self) -> tuple[float, float]:
        """How many they add, and how many they move either way."""
        rows = self.amounts[0]
        return (rows * len(self.kinds),) * 2 if isinstance(rows, float) else (rows.sum(), np.abs(rows).sum())


class Dense:
    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.dtype: type = np.int16 if shape.layers == 1 else float
        self._cells: Floats = np.zeros((shape.layers, shape.groups, KINDS, shape.bins), self.dtype)
        self._rows = 0.0

    def plus(self, entries: Entries) -> "Dense":
        """In place."""
        if self.dtype is not float:
            added, moved = entries.rows
            self.dtype = self.dtype if self._rows + moved <= _FEW_ROWS else float
            self._rows += added
        self._cells = self._cells.astype(self.dtype, copy=not self._cells.flags.writeable)
        within_group = entries.kinds * self.shape.bins + entries.bins
        for groups in entries.groups:
            slots = within_group if self.shape.groups == 1 else groups * (KINDS * self.shape.bins) + within_group
            for layer, amount in zip(self._cells, entries.amounts, strict=True):
                np.add.at(layer.reshape(-1), slots, np.asarray(amount, self.dtype))
        return self

    def copy(self) -> "Dense":
        """The two share their cells until one changes."""
        self._cells.flags.writeable = False
        return copy(self)

    def occupied(self) -> Entries:
        groups, kinds, bins = np.nonzero(self._cells[0] != 0)
        return Entries(groups[None], kinds, bins, list(self._cells[:, groups, kinds, bins].astype(float)))

    def totals(self) -> Floats:
        """[layer, group, kind]"""
        totals: Floats = self._cells.sum(axis=-1, dtype=float)
        return totals

    def of(self, groups: slice) -> tuple[Indices, Floats]:
        """The bins that some groups use, and the amounts by [layer, group, kind, bin in use]."""
        chosen = self._cells[:, groups]
        used = _in_use(chosen)
        return used, chosen.take(used, axis=-1).astype(float, copy=False)

    def blocks(self) -> Iterator[Block]:
        """A group that has no rows may be in none."""
        if len(used := _in_use(self._cells)):
            # Leaving out a few empty bins costs more than it saves.
            is_full = len(used) > 0.85 * self.shape.bins
            bins = np.arange(self.shape.bins) if is_full else used
            step = max(1, _BINS_AT_ONCE // len(bins))
            for first in range(0, self.shape.groups, step):
                groups = slice(first, first + step)
                cells = self._cells[:, groups] if is_full else self._cells[:, groups].take(used, axis=-1)
                yield Block(groups, bins[None], cells.astype(float, copy=False))


def _in_use(cells: Floats) -> Indices:
    return np.flatnonzero(cells[0].any(axis=(0, 1)))


class Sparse:
    """Has the methods of `Dense`, and never changes."""

    dtype = float

    def __init__(self, shape: Shape, keys: Indices, amounts: Floats) -> None:
        self.shape = shape
        self._keys = keys
        """Of the occupied cells, in order of group, bin and kind."""
        self._amounts = amounts

    def plus(self, entries: Entries) -> "Counts":
        shape, placed = self.shape, len(entries.groups) * len(entries.kinds)
        if shape.groups * KINDS * shape.bins <= _CELLS_PER_ROW * (self._amounts[0].sum() + placed):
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
        is_used = np.bincount(bins) > 0
        amounts = np.zeros((self.shape.layers, past - first, KINDS, np.count_nonzero(is_used)))
        amounts[:, members - first, kinds, is_used.cumsum().take(bins) - 1] = self._amounts[:, part]
        return np.flatnonzero(is_used), amounts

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
