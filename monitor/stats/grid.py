"""Bins over the whole real line. A bin is either wide, or a point: `[v, nextafter(v))`, which holds one score only."""

from collections.abc import Iterable

import numpy as np

from monitor.stats.arrays import Floats, Indices

_WORTH_SORTING = 4096


class Grid:
    """Immutable, so that histograms can share one and bin a batch of scores once."""

    def __init__(self, cuts: Iterable[Floats] = (), points: Iterable[Floats] = (), finer: "Grid | None" = None) -> None:
        """`finer` has all of these edges and more, so that its bins tell ours without another search."""
        singled_out = np.concatenate([np.empty(0), *points])
        with np.errstate(over="ignore"):
            self.edges = np.unique(np.concatenate([*cuts, singled_out, np.nextafter(singled_out, np.inf)]))
            self.lower = np.append(-np.inf, self.edges)
            self.upper = np.append(self.edges, np.inf)
            self.is_point = np.nextafter(self.lower, np.inf) == self.upper
        self.is_point[0] = False
        self.finer = finer
        self.from_finer = self.edges.searchsorted((finer or self).lower, "right")

    def __len__(self) -> int:
        return len(self.lower)

    def locate(self, scores: Floats) -> Indices:
        """The bin of each score."""
        if len(scores) < _WORTH_SORTING:
            return self.edges.searchsorted(scores, "right")
        # A binary search mispredicts half of its branches; sorting first takes half the time.
        order = scores.argsort()
        bins = np.empty(len(scores), np.intp)
        sizes = np.diff(scores[order].searchsorted(self.edges), prepend=0, append=len(scores))
        bins[order] = np.repeat(np.arange(len(self)), sizes)
        return bins
