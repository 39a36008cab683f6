"""What the engine counted in one period: how that is stored, and how it is spread out into cells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from monitor.aggregate.cells import amount_layers, cell_dtype, typical
from monitor.aggregate.sql.histograms import SUMS, Histograms
from monitor.arrays import Floats, Ints, allowing_nan, distinct
from monitor.records.layout import NO_LABEL, Layout, Records, converted
from monitor.records.operations import as_bytes
from monitor.times import FOREVER, NO_TIME, SECOND

# Its multiples, like those of the golden ratio that draw ages from ids, fall evenly however few are taken.
_ROOT_OF_TWO = 2**0.5


@cache
def _details_dtype(scores: int) -> np.dtype[np.void]:
    times = [(name, "<i8") for name in ("first", "last", "least_delay", "most_delay")]
    return np.dtype([*times, ("cells", "<i8"), ("sums", "<f8", (scores, SUMS))])


@dataclass(frozen=True)
class Period:
    """The fields are those of `Histograms`, with the groups' cells end to end. Their bytes are the state's format."""

    layout: Layout
    edges: Sequence[Floats]
    """The grids that it was counted on, which may since have been refined."""
    groups: Records
    """A group needs no `id`, so that field holds the time of its first label, or 0 where that is not known."""
    details: Records
    bins: NDArray[np.uint16]
    amounts: Floats

    @property
    def start(self) -> int:
        return int(self.groups["time"][0])

    @property
    def first(self) -> int:
        """The time of its first prediction."""
        return int(self.details["first"].min())

    @property
    def first_label(self) -> int:
        """The time of its first dated label where that is known, and else a later one's."""
        times = np.where(self.groups["id"], self.groups["id"], self.groups["labeled_at"])
        return int(times.min(initial=FOREVER, where=times != NO_TIME))

    @property
    def last_written(self) -> int:
        return int(max(self.details["last"].max(), self.groups["labeled_at"].max()))

    @property
    def rows_by_group(self) -> Floats:
        return self._by_group(self.amounts[:, 0, 0])

    @property
    def rows(self) -> int:
        return int(self.rows_by_group.sum())

    @property
    def labels(self) -> int:
        return int(self.rows_by_group @ (self.groups["label"] != NO_LABEL))

    def is_on(self, edges: Sequence[Floats]) -> bool:
        return all(map(np.array_equal, self.edges, edges))

    def in_layout(self, layout: Layout) -> "Period":
        """Of the layers, only that of money can come or go."""
        amounts = np.pad(self.amounts, ((0, 0), (0, 0), (0, 1)))[..., : amount_layers(layout)]
        return replace(self, layout=layout, groups=converted(self.groups, self.layout, layout), amounts=amounts)

    def encode(self) -> bytes:
        sizes = np.array([len(self.groups), len(self.bins), *map(len, self.edges)], "<i8")
        return b"".join(
            array.tobytes() for array in (sizes, *self.edges, self.details, self.amounts, self.bins, self.groups)
        )

    @classmethod
    def decode(cls, blob: bytes, layout: Layout) -> "Period":
        scores = len(layout.scores)
        groups, cells, *edge_counts = np.frombuffer(blob, "<i8", 2 + scores).tolist()
        fields = [(f"edges{index}", "<f8", (count,)) for index, count in enumerate(edge_counts)]
        stored = np.dtype(
            [
                ("sizes", "<i8", (2 + scores,)),
                *fields,
                ("details", _details_dtype(scores), (groups,)),
                ("amounts", "<f8", (cells, scores, amount_layers(layout))),
                ("bins", "<u2", (cells, scores)),
                ("groups", layout.dtype, (groups,)),
            ]
        )
        whole = np.frombuffer(blob, stored)
        edges = [whole[name][0] for name, *_ in fields]
        return cls(layout, edges, *(whole[name][0] for name in ("groups", "details", "bins", "amounts")))

    def bounds(self) -> tuple[Floats, Floats]:
        """The lower and the upper edge of each bin, by [cell, score]."""
        lower, upper = np.empty((2, *self.bins.shape))
        for index, edges in enumerate(self.edges):
            bounds, bins = np.concatenate([[-np.inf], edges, [np.inf]]), self.bins[:, index].astype(np.intp)
            # Padding has no rows, and must not seem to straddle anything.
            lower[:, index], upper[:, index] = bounds.take(bins), bounds.take(bins + (self.amounts[:, index, 0] > 0))
        return lower, upper

    @allowing_nan
    def cells(self) -> Records:
        groups, details, sizes = self.groups, self.details, self.details["cells"]
        lower, upper = self.bounds()
        mass, nearest = self.amounts[..., int(self.layout.weighted)], typical(lower, upper)
        nearest[np.isinf(nearest)] = 0
        sums = details["sums"].copy()
        sums[..., 0] -= self._by_group(mass * nearest)
        sums[..., 1] -= self._by_group(mass * nearest**2)

        heads = np.zeros(len(groups), cell_dtype(self.layout))
        for name in set(groups.dtype.names or ()) & set(heads.dtype.names or ()):
            heads[name] = groups[name]
        heads["means"] = np.nan_to_num(sums / self._by_group(mass)[..., None], posinf=0, neginf=0)
        heads["last_predicted"], heads["last_labeled"] = details["last"], groups["labeled_at"]
        marks = groups["score"]
        heads["likeliest"] = np.where(marks.any(axis=1), marks.argmax(axis=1), marks.shape[1])
        cells: Records = as_bytes(heads).repeat(sizes).view(heads.dtype)
        cells["score"], cells["upper"], cells["amounts"] = lower, upper, self.amounts
        cells["id"] = np.arange(len(cells)) + self.start // SECOND
        cells["labeled_at"] = self._label_times()
        return cells

    def _label_times(self) -> Ints:
        """Each cell's labels come at one of the delays that its group spans, counted from the period's start."""
        dated, details = self.groups["labeled_at"] != NO_TIME, self.details
        longest = np.minimum(details["most_delay"], self.groups["labeled_at"] - details["first"])
        lengths = (dated * (longest - details["least_delay"]).clip(0)).repeat(details["cells"])
        draws = np.arange(len(lengths)) * _ROOT_OF_TWO
        earliest = np.where(dated, self.start + details["least_delay"], NO_TIME).repeat(details["cells"])
        times: Ints = earliest + ((draws - np.floor(draws)) * lengths).astype(np.int64)
        return times

    def _by_group(self, amounts: Floats) -> Floats:
        sizes = self.details["cells"]
        return np.add.reduceat(amounts, sizes.cumsum() - sizes)


def periods_in(found: Histograms, layout: Layout, edges: Sequence[Floats], delays: Sequence[int]) -> Iterator[Period]:
    groups, bounds = found.keys.records, np.array([0, *delays, FOREVER])
    groups["id"] = np.where(found.first_label == NO_TIME, 0, found.first_label)
    details = np.zeros(len(groups), _details_dtype(len(edges)))
    details["first"], details["last"] = found.first, found.last
    details["least_delay"], details["most_delay"] = bounds[found.delay], bounds[found.delay + 1]
    details["cells"], details["sums"] = [len(bins) for bins in found.bins], found.sums
    for start in distinct(np.ascontiguousarray(groups["time"])).tolist():
        members = np.flatnonzero(groups["time"] == start)
        bins = np.concatenate([found.bins[member] for member in members])
        amounts = np.concatenate([found.amounts[member] for member in members])
        yield Period(layout, edges, groups[members], details[members], bins, amounts)
