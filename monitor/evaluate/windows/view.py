"""A view is one version's rows in one span of time, as histograms. Windows and baselines are all views."""

from collections.abc import Callable, Hashable, Sequence
from copy import copy
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property, reduce
from itertools import pairwise
from operator import sub
from typing import Any, NamedTuple, TypeVar

import numpy as np

from monitor.arrays import Floats, Indices, Ints
from monitor.evaluate.windows.chunks import Chunk, RecordReader
from monitor.stats.accuracy import INTERNAL, PUBLISHED
from monitor.stats.curves import CurveFigures, curve_figures
from monitor.stats.drift import NO_DRIFT, Drift, ScoreBaseline
from monitor.stats.histogram import Histogram
from monitor.stats.learning import Grids, Learner
from monitor.stats.summary import Summary, across_classes, class_confusion, summarize
from monitor.stats.tally import KINDS, Extras, Sum, Tally
from monitor.times import Span

# A view is judged again once this share of any class has changed, or a published figure has moved by as much.
_NOTICEABLE = 0.005
# So a published view, whose figures are watched at every change, may wait for more rows.
_NOTICEABLE_IF_PUBLISHED = 0.02
# Figures by period only serve to check the grid and to widen variances. The page computes its own.
_NOTICEABLE_BY_PERIOD = 0.25

T = TypeVar("T")


class Purpose(Enum):
    PUBLISHED = PUBLISHED
    INTERNAL = INTERNAL
    UNCHECKED = None
    """Its bins only have to be roughly right, and it has no figures."""

    __hash__ = object.__hash__  # an enum's own is written in Python


class Periods(NamedTuple):
    origin: int
    width: int
    number: int

    @property
    def edges(self) -> Ints:
        return self.origin + self.width * np.arange(self.number + 1)

    def of(self, ordered: Ints) -> Indices:
        """The period of each time, or the nearest."""
        ends = ordered.searchsorted(self.edges)
        ends[0], ends[-1] = 0, len(ordered)
        return np.arange(self.number).repeat(ends[1:] - ends[:-1])

    @property
    def spans(self) -> list[Span]:
        return [Span(*ends) for ends in pairwise(self.edges.tolist())]


@dataclass(frozen=True)
class ViewSpec:
    """Which rows a view holds, and how it sorts them. Two that differ only in their span are equal."""

    version: int
    span: Span = field(compare=False)
    purpose: Purpose = Purpose.INTERNAL
    segmented: bool = False
    periods: Periods | None = None
    """Group the rows by period."""
    only: int = 0
    """Of a view by period: the one segment's group that it is about. The other rows are a last group."""
    delays: tuple[int, ...] = ()
    """Group the rows by which of these their label's delay does not exceed."""
    anchor: Hashable = None
    """What tells it from others of its kind: its span if that is fixed, or its length if it slides."""
    lag: int = 0
    """How far it slides behind the clock, to show what a view was a little earlier."""

    @property
    def slides(self) -> bool:
        return not isinstance(self.anchor, Span)

    @property
    def is_published(self) -> bool:
        return self.purpose is Purpose.PUBLISHED and not self.lag

    @property
    def kind(self) -> tuple[object, ...]:
        """Views of one kind hold the same if their spans are the same."""
        return type(self), self.version, self.purpose, self.segmented, self.periods, self.only, self.delays


class Summaries:
    """A summary for each score, and the model's over all of them."""

    def __init__(self, by_class: list[Summary]) -> None:
        self.by_class = by_class
        self.summary = across_classes(by_class)

    @cached_property
    def total(self) -> Summary:
        return self.summary.part(slice(1)) if len(self.summary.auc) > 1 else self.summary


class Gist:
    """The same object for as long as a view has not changed enough to be worth judging again."""

    def __init__(self) -> None:
        self.derived: dict[Hashable, Any] = {}
        """For whatever others work out from the view, and need not work out again."""


class Figures(Summaries):
    """A view's figures at one moment. Lists have an entry for each score."""

    def __init__(self, tallies: list[Tally], max_fpr: Floats | None) -> None:
        super().__init__([summarize(tally) for tally in tallies])
        self.histograms = [Histogram(tally) for tally in tallies]
        self.confusion = class_confusion(tallies)
        self.curves = [] if max_fpr is None else [curve_figures(histogram, max_fpr) for histogram in self.histograms]
        self._drifts: tuple[Figures, list[Drift]] | None = None

    def drifts_from(self, normal: "Figures", *, calibrated: bool) -> list[Drift]:
        """For each score, how these rows compare with others. Only a proper baseline has the labels to calibrate on."""
        if self._drifts is None or self._drifts[0] is not normal:
            drifts = [
                baseline.compare(own) for baseline, own in zip(normal._score_baselines, self.histograms, strict=True)
            ]
            unknown = NO_DRIFT.estimated_auc
            self._drifts = normal, drifts if calibrated else [drift._replace(estimated_auc=unknown) for drift in drifts]
        return self._drifts[1]

    @cached_property
    def _score_baselines(self) -> list[ScoreBaseline]:
        return [ScoreBaseline(histogram) for histogram in self.histograms]


class View:
    def __init__(self, spec: ViewSpec, reader: RecordReader) -> None:
        self.spec = spec
        self.tallies: list[Tally] = []
        self.demanding: set[int] = set()
        """The groups whose scores lie apart from the rest, and so need bins of their own."""
        self.tolerated = 1.0
        """The shortfall that even a fresh grid left, which is therefore no reason for another."""
        self.is_short = False
        """Whether a fresh grid has just left a shortfall, which only finer records could mend."""
        self.idle_rounds = 0
        self._reader = reader
        self._figures: Figures | None = None
        self._has_changed = False
        self._gist, self._rates = Gist(), np.zeros(0)
        self._allowance: list[float] | None = None
        """How many more rows may change unnoticed, if any."""
        self._frozen: list[Tally] | None = None

    def empty(self, grids: list[Grids]) -> None:
        spec, reader = self.spec, self._reader
        published = spec.purpose is Purpose.PUBLISHED
        is_shown = published or spec.only or (spec.purpose is Purpose.INTERNAL and spec.periods)
        segments = spec.segmented * len(reader.segments.segments)
        groups = spec.periods.number + bool(spec.only) if spec.periods else 1 + len(spec.delays) + segments
        self.tallies = [
            reader.tally_type(
                learned.fine if published else learned.coarse,
                reader.threshold_scores,
                reader.extras if is_shown else Extras(reader.extras.impossible),
                groups=groups,
                weighted=reader.weighted,
                sums=len(Sum) if published else 0 if spec.periods or spec.delays else Sum.SQUARED_SCORE + 1,
                exact=published and learned.exact,
            )
            for learned in grids
        ]
        self._figures = self._frozen = self._allowance = None

    def count(self, chunk: Chunk, part: slice, *, leaving: bool = False) -> None:
        groups = self._groups(chunk, part)
        for tally, scores, kinds in zip(self.tallies, chunk.scores, chunk.kinds, strict=True):
            tally.add(scores.negated if leaving else scores, part, kinds[part], groups)
        self._has_changed, self._frozen = True, None
        if self._allowance:
            rows = None if chunk.rows is None else np.abs(chunk.rows[part])
            changed = _watched([np.bincount(kinds[part], rows, KINDS) for kinds in chunk.kinds])
            left = list(map(sub, self._allowance, changed))
            self._allowance = left if min(left) >= 0 else None

    def teach(self, learners: list[Learner], chunk: Chunk, part: slice) -> None:
        groups = self._groups(chunk, part)
        for learner, scores, kinds in zip(learners, chunk.scores, chunk.kinds, strict=True):
            learner.add(scores.values[part], scores.mass(part), kinds[part], groups)

    @property
    def is_stale(self) -> bool:
        return not self._allowance or (self._has_changed and self.spec.purpose is Purpose.PUBLISHED)

    @property
    def figures(self) -> Figures:
        """Unless it is published, they trail the rows as its gist does."""
        if self.is_stale:
            self._refresh()
        assert self._figures is not None, "a view that is not checked has no figures"
        return self._figures

    @property
    def gist(self) -> Gist:
        if self.is_stale:
            self._refresh()
        return self._gist

    def derived(self, key: Hashable, compute: Callable[[], T]) -> T:
        known = self.gist.derived
        if key not in known:
            known[key] = compute()
        result: T = known[key]
        return result

    def rows(self, score: int = 0) -> Floats:
        """[group, kind]"""
        rows: Floats = self.tallies[score].counts.totals()[0]
        return rows

    def shortfall(self) -> Floats:
        """By group, how far the grid is from keeping its promise; up to 1 it does."""
        if (promise := self.spec.purpose.value) is None:
            return np.zeros(1)
        figures = self.figures
        curves: Sequence[CurveFigures | None] = figures.curves or [None] * len(self.tallies)
        each = [
            promise.shortfall(*of_class) for of_class in zip(figures.by_class, figures.histograms, curves, strict=True)
        ]
        worst: Floats = reduce(np.maximum, each)
        return worst

    def frozen_tallies(self) -> list[Tally]:
        """Copies that later rows do not change."""
        self._frozen = self._frozen or [tally.copy() for tally in self.tallies]
        return self._frozen

    def copy(self, spec: ViewSpec) -> "View":
        twin = copy(self)
        twin.spec, twin.tallies, twin.demanding = spec, [tally.copy() for tally in self.tallies], set(self.demanding)
        return twin

    def _groups(self, chunk: Chunk, part: slice) -> Indices | None:
        if periods := self.spec.periods:
            by_period = periods.of(chunk.times[part])[None]
            if self.spec.only and chunk.segment_groups is not None:
                by_period[:, (chunk.segment_groups[:, part] != self.spec.only).all(axis=0)] = periods.number
            return by_period
        if self.spec.delays:
            return np.searchsorted(self.spec.delays, chunk.delays[part])[None]
        groups = chunk.segment_groups if self.spec.segmented else None
        return None if groups is None else groups[:, part]

    def _refresh(self) -> None:
        spec, rates, self._has_changed = self.spec, self._rates, False
        if spec.purpose is not Purpose.UNCHECKED:
            self._figures = figures = Figures(self.tallies, self._reader.max_fpr if spec.is_published else None)
            rates = np.concatenate([figures.summary.auc, figures.summary.precision[0]])
        if self._allowance and not np.count_nonzero(np.abs(rates - self._rates) > _NOTICEABLE):
            return
        share = _NOTICEABLE_IF_PUBLISHED if spec.purpose is Purpose.PUBLISHED else _NOTICEABLE
        share, groups = _NOTICEABLE_BY_PERIOD if spec.periods else share, None if spec.periods or spec.delays else 1
        self._gist, self._rates = Gist(), rates
        self._allowance = _watched(
            [share * self.rows(score)[:groups].sum(axis=0) for score in range(len(self.tallies))]
        )


def _watched(by_kind: Sequence[Floats | Indices]) -> list[float]:
    """From each score's rows by kind: those of any kind, and then each score's two classes."""
    each = [rows.tolist() for rows in by_kind]
    return [sum(each[0]), *(of_class for rows in each for of_class in rows[:2])]
