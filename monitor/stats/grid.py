"""Bins over the whole real line. A bin is either wide, or a point: `[v, nextafter(v))`, which holds one score only."""

import weakref
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache

import numpy as np

from monitor.arrays import Floats, Indices, allowing_nan

_WORTH_A_TABLE = 4096
_CELLS = 16_384


class Grid:
    """Immutable, so that histograms can share one and bin a batch of scores once."""

    def __init__(self, cuts: Iterable[Floats] = (), points: Iterable[Floats] = (), finer: "Grid | None" = None) -> None:
        """`finer` has all of these edges and more, so that its bins tell ours without another search."""
        singled_out = np.concatenate([np.empty(0), *points])
        with np.errstate(over="ignore"):
            edges = np.unique(np.concatenate([*cuts, singled_out, np.nextafter(singled_out, np.inf)]))
            ends = np.concatenate([[-np.inf], edges, [np.inf]])
            self.lower, self.edges, self.upper = ends[:-1], ends[1:-1], ends[1:]
            self.is_point = np.nextafter(self.lower, np.inf) == self.upper
        self.is_point[0] = False
        self._finer = finer and weakref.ref(finer)

    def __len__(self) -> int:
        return len(self.lower)

    @property
    def finer(self) -> "Grid | None":
        """None once nothing else uses it."""
        return self._finer() if self._finer else None

    @cached_property
    def from_finer(self) -> Indices:
        assert self.finer is not None
        return self.edges.searchsorted(self.finer.lower, "right")

    @cached_property
    @allowing_nan
    def typical(self) -> Floats:
        """A score for each bin. One far wider than the last reaches into a tail, and its rows lie near its start."""
        scores, wide = self.lower.copy(), np.flatnonzero(~self.is_point)[1:-1]
        widths = self.upper[wide] - self.lower[wide]
        scores[wide] += np.minimum(widths, np.append(0, widths[:-1])) / 2
        scores[0] = np.nextafter(self.edges[0], -np.inf) if len(self.edges) else 0
        return scores

    def locate(self, scores: Floats) -> Indices:
        """The bin of each score."""
        if len(scores) < _WORTH_A_TABLE or len(self.edges) < 2:
            return self.edges.searchsorted(scores, "right")
        # A binary search mispredicts half of its branches. The table leaves it only the scores in crowded cells.
        table = _table_for(self)
        bins = table.first_bins.take(table.cells(scores)).astype(np.intp)
        bins += self.upper.take(bins) <= scores
        crowded = np.flatnonzero(self.upper.take(bins, mode="clip") <= scores)
        bins[crowded] = self.edges.searchsorted(scores[crowded], "right")
        return bins


@lru_cache(maxsize=16)
def _table_for(grid: Grid) -> "_Table":
    """A table is several times the size of its grid, and serves only while a scan lasts."""
    tables = [_Table(grid.edges, scale) for scale in (np.asarray, _bit_order)]
    return max(tables, key=lambda table: np.count_nonzero(np.diff(table.first_bins)))


class _Table:
    """Cuts the edges' range into equal cells on some rising scale, and knows the first bin of each cell."""

    @allowing_nan
    def __init__(self, edges: Floats, scale: Callable[[Floats], Floats]) -> None:
        self._scale = scale
        # A threshold may lie far from every score.
        self._start, end = scale(edges)[[len(edges) // 200, -1 - len(edges) // 200]]
        self._density = np.nan_to_num(_CELLS / (end - self._start)) or 1.0
        self.first_bins = np.bincount(self.cells(edges) + 1, minlength=_CELLS + 1).cumsum(dtype=np.int32)

    @allowing_nan
    def cells(self, scores: Floats) -> Indices:
        positions: Floats = self._scale(scores) - self._start
        positions *= self._density
        return np.fmin(np.fmax(positions, 0, out=positions), _CELLS, out=positions).astype(np.intp)


def _bit_order(scores: Floats) -> Floats:
    """Roughly the logarithm, with its sign: it spreads out scores that crowd near 0."""
    return np.copysign(np.abs(scores).view(np.int64), scores)
