"""One side of a comparison: the rows that one or more versions have in one span of time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import TypeAlias

import numpy as np

from monitor.arrays import Floats, Indices, Ints, allowing_nan, among
from monitor.evaluate.windows.chunks import without_label
from monitor.evaluate.windows.totals import HourlyCounts
from monitor.evaluate.windows.view import Periods, Purpose, View, ViewSpec
from monitor.settings.spec import ModelSpec
from monitor.stats.dispersion import Dispersion, Widening
from monitor.stats.ranks import Ranks, rows_left
from monitor.stats.summary import Summary
from monitor.stats.tally import Tally
from monitor.times import DAY, HOUR, SECOND, Span

Views: TypeAlias = Callable[[Sequence[ViewSpec]], list[View]]
"""Gives the views, counting them first if need be."""

_GROUPS_AT_ONCE = 32
_MOST_TRAFFIC = 0.6
_FEWEST_LABELS = 100
"""With fewer, a version's own variance is too unsure to weigh it by."""
_REMEMBERED, _CLOSE = 24, 0.005
_MOST_DISPERSION_PERIODS = 400
# The edges of the ranges of label delay, beyond the maturity: from a second to two years.
_LATENESS = np.append(0, SECOND * 1.25 ** np.arange(82)).astype(np.int64)


class Pool:
    def __init__(
        self, specs: Sequence[ViewSpec], span: Span, views: Views, hourly_counts: Mapping[int, HourlyCounts]
    ) -> None:
        self.specs = specs
        self.span = span
        self._views = views
        self._hourly_counts = hourly_counts

    @cached_property
    def views(self) -> list[View]:
        return self._views(self.specs)

    @cached_property
    def gist(self) -> tuple[object, ...]:
        """Equal for as long as the rows have not changed enough to be worth judging again."""
        return tuple(view.gist for view in self.views)

    @property
    def extent(self) -> Span:
        """From the first of its rows to the span's end."""
        rows = (hourly.extent(self.span) for hourly in self._counts)
        return Span(min((span.start for span in rows if span), default=self.span.end), self.span.end)

    @property
    def size(self) -> float:
        """Roughly how many rows, without counting any view."""
        return float(sum(np.diff(hourly.rows_before(np.array(self.span)))[0] for hourly in self._counts))

    @property
    def _counts(self) -> list[HourlyCounts]:
        return [self._hourly_counts[spec.version] for spec in self.specs if spec.version in self._hourly_counts]

    def rows(self, score: int = 0) -> Floats:
        """[group, kind]"""
        each = [_rows(view.figures.by_class[score]) for view in self.views]
        if len(each) == 1:
            return each[0]
        # Where only some of the views are by segment, the total is all that they share.
        rows: Floats = np.sum([counted[: min(map(len, each))] for counted in each], axis=0)
        return rows

    def ranks(self, score: int, groups: Indices, mix: Floats | None = None) -> Ranks:
        return Ranks.total([_ranked(view, score, groups, mix) for view in self.views])

    @allowing_nan
    def old_enough(self, delays: Ints, now: int, spans: Sequence[Span]) -> Floats:
        """By [span, delay], the share of the span's rows that are at least so old."""
        starts, ends = np.array(spans).T[..., None]
        instants = np.hstack([starts, (now - delays).clip(starts, ends), ends])
        rows = sum((hourly.rows_before(instants) for hourly in self._counts), np.zeros(instants.shape))
        shares: Floats = np.nan_to_num((rows[:, 1:-1] - rows[:, :1]) / (rows[:, -1:] - rows[:, :1]), nan=1)
        return shares


class Reference(Pool):
    """Rows that others are held against. It also knows how long their labels took, and how their hours varied."""

    def __init__(
        self, model: ModelSpec, specs: Sequence[ViewSpec], views: Views, hourly_counts: Mapping[int, HourlyCounts]
    ) -> None:
        super().__init__(specs, specs[0].span, views, hourly_counts)
        span, self._maturity = self.span, model.maturity
        self._without_label = without_label(model)
        self._periods = dispersion_periods(span)
        unchecked = [ViewSpec(spec.version, span, Purpose.UNCHECKED, anchor=span) for spec in specs]
        self._by_hour = [replace(spec, periods=self._periods) for spec in unchecked]
        edges = _delay_edges(model.maturity)
        self._by_delay = [replace(spec, delays=edges) for spec in unchecked if model.labels_are_dated]

    @property
    def all_specs(self) -> list[ViewSpec]:
        return [*self.specs, *self._by_hour, *self._by_delay]

    @property
    def delays(self) -> Ints:
        """The middle of each range of label delay."""
        middles: Ints = self._maturity + (np.append(0, _LATENESS) + np.append(_LATENESS, _LATENESS[-1])) // 2
        return middles

    @cached_property
    def has_late_labels(self) -> bool:
        """Whether any came after the maturity, so that a window can lack them."""
        views = self._views(self._by_delay)
        return any(view.derived("late", partial(_has_late_labels, view)) for view in views)

    def widening(self, length: int) -> Widening:
        """For a window of this length: the mean over versions of the largest over classes."""
        views, block = self._views(self._by_hour), periods_per_block(self._periods, length)
        each = [view.derived(block, partial(_widening, view, block)) for view in views]
        if len(views) == 1:
            return each[0]
        rows = np.array([1 + view.rows().sum() for view in views])
        within = Widening(*(rows / rows.sum() @ np.array(each)).tolist())
        # With daily releases, how the days differ shows only between the versions.
        auc, ks, balance = self._between_versions * max(1, block) / self._periods.number
        return within._replace(auc=within.auc + auc, ks=within.ks + ks, balance=within.balance + balance)

    @cached_property
    @allowing_nan
    def _between_versions(self) -> Floats:
        """Of the AUC, KS and share of positives: how far their chi-square over versions exceeds what chance gives."""
        excess = np.zeros(3)
        for of_class in zip(
            *(view.figures.by_class for view in self.views if self._had_the_traffic(view)), strict=True
        ):
            if len(known := [one for one in of_class if one.rarest[0] >= _FEWEST_LABELS]) > 1:
                values, variances = np.array([_with_variances(one) for one in known]).transpose(1, 0, 2)
                mean = np.average(values, axis=0, weights=1 / variances)
                excess = np.fmax(excess, ((values - mean) ** 2 / variances).sum(axis=0) - (len(known) - 1))
        # Whole numbers, so that each late label does not have every window judged again.
        return excess.round()

    def _had_the_traffic(self, view: View) -> bool:
        """Versions that ran side by side differ in their traffic, which says nothing about how days differ."""
        own = self._hourly_counts.get(view.spec.version)
        if own is None or (rows := own.extent(self.span)) is None:
            return False
        return own.rows_in(rows) > _MOST_TRAFFIC * sum(hourly.rows_in(rows) for hourly in self._counts)

    def ranks(self, score: int, groups: Indices, mix: Floats | None = None) -> Ranks:
        return Ranks.total([_remembered(view, score, groups, mix, None, _ranked) for view in self.views])

    def cut_back(self, score: int, groups: Indices, mix: Floats | None, old_enough: Floats) -> Ranks:
        """Each label counts by the share of another side's rows that are old enough to have had it."""
        parts = []
        for view, by_delay in zip(self.views, self._views(self._by_delay), strict=True):
            arrival = by_delay.derived(score, partial(_Arrival, by_delay.tallies[score], self._without_label))
            parts.append(
                _remembered(view, score, groups, mix, old_enough, partial(_ranked, ages=(arrival, old_enough)))
            )
        return Ranks.total(parts)


class _Arrival:
    """How each class's labels, at each score, are shared out over the ranges of delay."""

    @allowing_nan
    def __init__(self, by_delay: Tally, without_label: int) -> None:
        used, weights, _ = by_delay.layers()
        self._lower = np.append(-np.inf, by_delay.grid.lower[used])
        self._without_label = without_label
        # One more bin in front, for a view that has no rows. Where a bin has no labels, none of them is late.
        self._shares = np.pad(np.nan_to_num(weights[:, :2] / weights[:, :2].sum(axis=0)), ((0, 0), (0, 0), (1, 0)))
        self._shares[0] += 1 - self._shares.sum(axis=0)

    def cut_back(self, old_enough: Floats, lower: Floats, weights: Floats, squares: Floats) -> tuple[Floats, Floats]:
        bins = self._lower.searchsorted(lower, "right") - 1
        both = []
        for whole, power in ((weights, 1), (squares, 2)):
            labeled = whole[:, :2] * np.tensordot(old_enough**power, self._shares, 1).take(bins, axis=-1)
            amounts = np.concatenate([labeled, np.broadcast_to(whole[:, 2:3], labeled[:, :1].shape)], axis=1)
            amounts[:, self._without_label] += (whole[:, :2] - labeled).sum(axis=1)
            both.append(amounts)
        return both[0], both[1]


def _remembered(
    view: View, score: int, groups: Indices, mix: Floats | None, old_enough: Floats | None, rank: Callable[..., Ranks]
) -> Ranks:
    """A reference seldom changes, and neither do the ages and the traffic that it is asked for."""
    if old_enough is not None and len(old_enough) > 1:
        # Ranks for each of many periods are large, and are asked for once.
        return rank(view, score, groups, mix)
    asked = np.append(() if mix is None else mix / mix.max(), () if old_enough is None else old_enough)
    # Nothing that changes over time may be in the key, since a baseline's keys last as long as it does.
    key = score, len(groups) == 1, mix is None, old_enough is None
    known: deque[tuple[Indices, Floats, Ranks]] = view.derived(key, lambda: deque(maxlen=_REMEMBERED))
    for held, was_asked, ranks in known:
        is_close = len(asked) == len(was_asked) and np.abs(asked - was_asked).max(initial=0) <= _CLOSE
        if is_close and among(groups, held).all():
            return ranks if len(held) == len(groups) else ranks.part(held.searchsorted(groups))
    known.appendleft((groups, asked, ranks := rank(view, score, groups, mix)))
    return ranks


def _ranked(
    view: View, score: int, groups: Indices, mix: Floats | None, ages: tuple[_Arrival, Floats] | None = None
) -> Ranks:
    """Some of a view's groups. With a `mix`, the only group is the sum of them all, each weighed by its entry."""
    tally, rows = view.tallies[score], _rows(view.figures.by_class[score])
    blocks: Iterable[tuple[Floats, Indices, Floats, Floats]] = (
        ((rows[members], bins, weights, squares) for members, bins, weights, squares in _blocks(tally, groups))
        if mix is None
        else [((mix @ rows)[None], *_mixed(tally, mix))]
    )
    parts = []
    for counted, bins, weights, squares in blocks:
        if ages:
            whole, (weights, squares) = weights, ages[0].cut_back(ages[1], tally.grid.lower[bins], weights, squares)
            counted = rows_left(counted, whole, weights)
        scores = np.where(np.abs(typical := tally.grid.typical[bins]) < 1e150, typical, 0)
        parts.append(Ranks.of(weights, squares, counted, scores, tally.probabilities(bins), tally.thresholds))
    return Ranks(*map(np.concatenate, zip(*parts, strict=True)))


def dispersion_periods(span: Span) -> Periods:
    """Hours, or as few of them together as keeps the number of periods bounded."""
    width = HOUR * max(1, -(-span.length // (HOUR * _MOST_DISPERSION_PERIODS)))
    return Periods(span.start, width, max(1, -(-span.length // width)))


def periods_per_block(periods: Periods, length: int) -> int:
    """Blocks are as long as the window, but a baseline of a week has too few of any longer than a day."""
    return min(DAY, length) // periods.width


@cache
def _delay_edges(maturity: int) -> tuple[int, ...]:
    return tuple((maturity + _LATENESS).tolist())


def _with_variances(summary: Summary) -> list[list[float]]:
    ratio = summary.positive_ratio[0]
    return [
        [summary.auc[0], summary.ks[0], ratio],
        [summary.auc_variance[0], summary.ks_variance[0], ratio * (1 - ratio) / summary.effective_labeled[0]],
    ]


def _has_late_labels(by_delay: View) -> bool:
    return bool(by_delay.rows()[1:, :2].any())


def _widening(by_hour: View, block: int) -> Widening:
    dispersions = by_hour.derived("dispersions", lambda: [Dispersion(tally) for tally in by_hour.tallies])
    return Widening(*np.array([dispersion.widening(block) for dispersion in dispersions]).max(axis=0).tolist())


def _blocks(tally: Tally, groups: Indices) -> Iterator[tuple[Indices, Indices, Floats, Floats]]:
    """Some groups, their bins in use, and their weights and squared weights; a few at a time, to bound the memory."""
    for members in np.split(groups, np.flatnonzero(np.diff(groups // _GROUPS_AT_ONCE)) + 1):
        bins, weights, squares = tally.layers(slice(members[0], members[-1] + 1))
        yield members, bins, weights[members - members[0]], squares[members - members[0]]


def _mixed(tally: Tally, mix: Floats) -> tuple[Indices, Floats, Floats]:
    sums = np.zeros((2, 1, 3, len(tally.grid)))
    for members, bins, *amounts in _blocks(tally, np.flatnonzero(mix)):
        for power in (1, 2):
            sums[power - 1, 0][:, bins] += np.tensordot(mix[members] ** power, amounts[power - 1][:, :3], 1)
    return np.arange(len(tally.grid)), sums[0], sums[1]


def _rows(summary: Summary) -> Floats:
    return np.array([summary.negatives, summary.positives, summary.unlabeled]).T
