"""A model's rows over all its versions, as pools and as figures period by period."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import numpy as np

from monitor.arrays import allowing_nan
from monitor.evaluate.comparing.matching import Sides, made_alike_by_period
from monitor.evaluate.comparing.pool import Pool, Reference, Views
from monitor.evaluate.windows.totals import HourlyCounts
from monitor.evaluate.windows.view import Periods, Purpose, ViewSpec
from monitor.settings.spec import ModelSpec
from monitor.stats.change_points import Series
from monitor.times import HOUR, Span

MOST_VERSIONS = 50
"""In one pool. Where there are more, those with the most rows speak for the rest."""

_ROWS_A_PERIOD = 50


class History:
    def __init__(self, model: ModelSpec, hourly_counts: Mapping[int, HourlyCounts], views: Views, now: int) -> None:
        self.model = model
        self.hourly_counts = hourly_counts
        self.views = views
        self.now = now

    @cached_property
    def hourly(self) -> HourlyCounts:
        return HourlyCounts.merged(list(self.hourly_counts.values()) or [HourlyCounts(2)])

    def versions_in(self, span: Span) -> list[int]:
        """Those that have rows there, from the most rows down."""
        rows = {code: hourly.rows_in(span) for code, hourly in self.hourly_counts.items() if hourly.extent(span)}
        return sorted(rows, key=rows.__getitem__, reverse=True)[:MOST_VERSIONS]

    def pool(self, specs: Sequence[ViewSpec], span: Span) -> Pool:
        return Pool(specs, span, self.views, self.hourly_counts)

    def reference(self, span: Span, versions: Collection[int], purpose: Purpose = Purpose.INTERNAL) -> Reference:
        specs = [ViewSpec(code, span, purpose, segmented=True, anchor=span) for code in sorted(versions)]
        return Reference(self.model, specs, self.views, self.hourly_counts)

    def by_period(self, span: Span, width: int, normal: Span) -> "ByPeriod | None":
        """Each period's rows beside those of a normal stretch, made alike. None if either has no rows.

        Periods are some multiple of `width`, so that a typical one has enough rows to rank.
        """
        if not (versions := self.versions_in(span)) or not (theirs := self.versions_in(normal)):
            return None
        rows = self.hourly.extent(span) or span
        typical = self.hourly.rows_in(span) * width / max(HOUR, rows.length)
        width *= int(np.ceil(_ROWS_A_PERIOD / typical))
        # They end with the span, so that the latest period is a whole one.
        number = -(-(span.end - rows.start) // width)
        periods = Periods(span.end - number * width, width, number)
        pool = self.pool([ViewSpec(code, span, periods=periods, anchor=span) for code in versions], span)
        reference = self.reference(normal, theirs)
        self.views([*pool.specs, *reference.specs])
        return ByPeriod(periods, span, made_alike_by_period(self.model, pool, reference, self.now))


class ByPeriod:
    """How far each period's figures lie above the normal ones."""

    def __init__(self, periods: Periods, span: Span, sides: Sides) -> None:
        self._edges = periods.edges.clip(*span)
        self._sides = sides
        self._own, self._normal = (side.summary.part(slice(periods.number)) for side in (sides.window, sides.reference))

    @property
    @allowing_nan
    def auc(self) -> Series:
        own, normal = self._own, self._normal
        # A period's own variance would be small just where a few rows happen to rank well.
        variances = normal.auc_variance * normal.effective_rarest / own.effective_rarest
        return Series.of(self._edges, own.auc - normal.auc, variances.clip(1e-12))

    @property
    def normal_variance(self) -> float:
        """Of the normal AUC, which all periods share."""
        return float(np.nanmin(self._normal.auc_variance, initial=np.inf))

    @property
    @allowing_nan
    def others(self) -> list[Series]:
        """The share of positives and the mean score, for each class."""
        found = []
        for own, normal in zip(self._sides.window.by_class, self._sides.reference.by_class, strict=True):
            ratio = normal.positive_ratio
            variances = ratio * (1 - ratio) / own.effective_labeled
            found.append(Series.of(self._edges, own.positive_ratio - ratio, variances))
            # Far too small a variance, which the series widens to what it observes.
            variances = normal.gap_variance / own.predictions
            found.append(Series.of(self._edges, own.mean_score - normal.mean_score, variances))
        return found
