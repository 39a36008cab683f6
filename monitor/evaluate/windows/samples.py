"""A version's labeled rows in a span, sampled by id, so that two versions keep the same ones of those they share."""

from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Ints, Mask, among
from monitor.evaluate.windows.chunks import Chunk
from monitor.evaluate.windows.view import View, ViewSpec
from monitor.stats.learning import Grids
from monitor.stats.tally import NEGATIVE, POSITIVE

MOST_ROWS = 32_768
"""Of each class. A model that has several scores shares this out among them."""

_SHUFFLE = -0x61C8864680B583EB
"""Odd, so that no two ids get one key."""
_NO_CEILING = np.iinfo(np.int64).max


class Sample(NamedTuple):
    """All of one class's rows whose key is no higher than the ceiling, in order of key."""

    keys: Ints = np.empty(0, np.int64)
    values: Floats = np.empty((2, 0))
    """The rows' scores, and their weights."""
    ceiling: int = _NO_CEILING

    def changed(self, keys: Ints, values: Floats, entering: Mask, most: int) -> "Sample":
        kept = np.concatenate([~among(self.keys, np.sort(keys[~entering])), entering])
        keys, places = np.concatenate([self.keys, keys]), kept.nonzero()[0]
        places = places.take(keys.take(places).argsort(kind="stable"))
        ceiling = int(keys[places[most - 1]]) if len(places) > most else self.ceiling
        return Sample(keys.take(places[:most]), np.hstack([self.values, values]).take(places[:most], axis=1), ceiling)


class SampleSpec(ViewSpec):
    """Asks for a `SampleView`."""


class SampleView(View):
    """It slides and follows changes as any view does, and has no histograms."""

    samples: dict[tuple[int, int], Sample]
    """By score and class."""

    def empty(self, grids: list[Grids]) -> None:
        self.samples = {(score, kind): Sample() for score in range(len(grids)) for kind in (NEGATIVE, POSITIVE)}
        self._most = MOST_ROWS // len(grids)

    def count(self, chunk: Chunk, part: slice, *, leaving: bool = False) -> None:
        if chunk.records.dtype != self._reader.layout.dtype:
            return  # rows that the source has counted together have no ids
        keys = chunk.records["id"][part] * _SHUFFLE
        self.samples = dict(self.samples)
        for (score, kind), sample in self.samples.items():
            scores = chunk.scores[score]
            mass = scores.mass(part)
            chosen = np.flatnonzero((keys <= sample.ceiling) & (chunk.kinds[score][part] == kind) & (mass != 0))
            if len(chosen):
                values = np.array([scores.values[part][chosen], mass[chosen]])
                entering = (mass[chosen] > 0) & (not leaving)
                self.samples[score, kind] = sample.changed(keys[chosen], values, entering, self._most)

    @property
    def is_stale(self) -> bool:
        """Whether so many rows have left that those above a ceiling are wanted back."""
        return any(one.ceiling < _NO_CEILING and 4 * len(one.keys) < self._most for one in self.samples.values())

    def shortfall(self) -> Floats:
        return np.array([2.0 * self.is_stale])
