"""Gives a reference the label age and the traffic of the rows that are held against it, and both the same coverage."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Indices
from monitor.evaluate.comparing.pool import Pool, Reference
from monitor.evaluate.windows.chunks import without_label
from monitor.evaluate.windows.view import Summaries
from monitor.settings.spec import ModelSpec
from monitor.stats.ranks import Ranks, same_coverage, share
from monitor.stats.summary import Summary
from monitor.stats.tally import NEGATIVE, POSITIVE, UNLABELED
from monitor.times import Span

MIN_LABELS = 20
"""Of each class, for a figure to be judged."""

_TOTAL = np.zeros(1, np.intp)


_NOTICEABLE = 0.01


class Matched(NamedTuple):
    """One score's two sides, made alike."""

    window: Ranks
    reference: Ranks
    kept: Floats
    """By [group, class, bin], the share of the reference's labels that this has left."""

    @classmethod
    def of(cls, window: Ranks, whole: Ranks, cut_back: Ranks | None, *, implied_negatives: bool) -> "Matched":
        """`cut_back` is the reference as it looked at the window's age.

        Labels that were loaded in bulk have no true times, which leaves that one too empty. Then the whole serves.
        """
        reference = whole
        if cut_back is not None:
            # Where every row counts as labeled, only the share of positives shows whether labels are still to come.
            kinds = [POSITIVE] if implied_negatives else [NEGATIVE, POSITIVE]
            own, young, old = (
                np.log((side.rows[:, kinds].sum(axis=1) + 0.5) / (side.rows.sum(axis=1) + 1))
                for side in (window, cut_back, whole)
            )
            fits = np.abs(own - young) <= np.abs(own - old)
            if implied_negatives:
                # That share may also have changed for real, so it overrules only times that leave next to nothing.
                fits |= cut_back.rows[:, POSITIVE] >= MIN_LABELS
            reference = cut_back.where(fits, whole)
        window, reference = same_coverage(window, reference)
        return cls(window, reference, share(reference.weights[:, :2], whole.weights[:, :2]))

    def seen_like(self, groups: Indices, other: "Matched", without_label: int) -> "Matched":
        """Some groups, with only such labels as the same groups have in a comparison of younger rows."""
        kept = share(other.kept, self.kept[groups])
        window, reference = (side.part(groups).thinned(kept, without_label) for side in (self.window, self.reference))
        return Matched(window, reference, self.kept[groups] * kept)


@dataclass(frozen=True, eq=False)
class Sides:
    window: Summaries
    reference: Summaries
    matched: Sequence[Matched] = ()
    """For each score; none if the two were alike as they are."""
    groups: Indices = field(default_factory=lambda: _TOTAL)
    """Those that were matched."""
    is_mixed: bool = False

    @classmethod
    def of(cls, matched: Sequence[Matched], groups: Indices, size: int, *, is_mixed: bool = False) -> "Sides":
        window = Summaries([_scattered(one.window.summary(), groups, size) for one in matched])
        reference = Summaries([_scattered(one.reference.summary(), groups, size) for one in matched])
        return cls(window, reference, matched, groups, is_mixed)

    @property
    def are_adjusted(self) -> bool:
        """Whether so much was taken away that the figures are not those that are exported."""
        sides = (side.weights[0] for one in self.matched for side in (one.window, one.reference))
        thinned = any(weights[UNLABELED].sum() > _NOTICEABLE * weights.sum() for weights in sides)
        return self.is_mixed or thinned or any(one.kept[0].mean() < 1 - _NOTICEABLE for one in self.matched)

    def seen_like(self, younger: "Sides", model: ModelSpec) -> "Sides":
        """Young rows have only their early labels, and cannot show what is wrong among the late ones."""
        if not self.matched or not younger.matched:
            return self
        groups, own, theirs = np.intersect1d(self.groups, younger.groups, return_indices=True)
        matched = [
            one.seen_like(own, other._replace(kept=other.kept[theirs]), without_label(model))
            for one, other in zip(self.matched, younger.matched, strict=True)
        ]
        return Sides.of(matched, groups, len(self.window.by_class[0].auc))


def plain(pool: Pool, *, by_group: bool) -> Summaries:
    """A pool's figures with all its labels."""
    if len(pool.views) == 1:
        return pool.views[0].figures
    groups, size = _judgeable(pool, by_group)
    scores = range(len(pool.views[0].tallies))
    return Summaries([_scattered(pool.ranks(score, groups).summary(), groups, size) for score in scores])


def made_alike(
    model: ModelSpec, window: Pool, reference: Pool, now: int, *, by_group: bool, mix: Floats | None = None
) -> Sides:
    """`now` is when the window's labels are as of. A reference that is a plain pool has rows of the same age."""
    old_enough = _old_enough(model, window, reference, now, [window.span])
    lacks_labels = old_enough is not None or any(pool.rows()[0, UNLABELED] for pool in (window, reference))
    if len(window.views) == len(reference.views) == 1 and mix is None and not lacks_labels:
        return Sides(window.views[0].figures, reference.views[0].figures)

    groups, size = _judgeable(window, by_group)
    matched = [
        _matched(model, window.ranks(score, groups), reference, score, groups, mix, old_enough)
        for score in range(len(model.score_columns))
    ]
    return Sides.of(matched, groups, size, is_mixed=mix is not None)


def made_alike_by_period(model: ModelSpec, periods: Pool, reference: Reference, now: int) -> Sides:
    """The same for a pool whose groups are periods, each held against the reference's total."""
    of_time = periods.specs[0].periods
    assert of_time is not None
    old_enough = _old_enough(model, periods, reference, now, of_time.spans)
    groups = np.arange(of_time.number)
    matched = [
        _matched(model, periods.ranks(score, groups), reference, score, _TOTAL, None, old_enough)
        for score in range(len(model.score_columns))
    ]
    return Sides.of(matched, groups, len(groups))


def _matched(
    model: ModelSpec,
    window: Ranks,
    reference: Pool,
    score: int,
    groups: Indices,
    mix: Floats | None,
    old_enough: Floats | None,
) -> Matched:
    whole = reference.ranks(score, groups, mix)
    cut_back = None
    if old_enough is not None and isinstance(reference, Reference):
        cut_back = reference.cut_back(score, groups, mix, old_enough)
    return Matched.of(window, whole, cut_back, implied_negatives=model.unlabeled == "negative")


def _old_enough(model: ModelSpec, window: Pool, reference: Pool, now: int, spans: Sequence[Span]) -> Floats | None:
    """None where the window cannot be waiting for labels that the reference has."""
    may_wait = model.unlabeled == "negative" or window.rows()[:, UNLABELED].any()
    if may_wait and isinstance(reference, Reference) and reference.has_late_labels:
        return window.old_enough(reference.delays, now, spans)
    return None


def _judgeable(pool: Pool, by_group: bool) -> tuple[Indices, int]:
    """The total and the groups that have enough labels, and how many groups there are."""
    if not by_group:
        return _TOTAL, 1
    enough = pool.rows()[:, :2].min(axis=1) >= MIN_LABELS
    enough[0] = True
    return np.flatnonzero(enough), len(enough)


def _scattered(summary: Summary, groups: Indices, size: int) -> Summary:
    if len(groups) == size:
        return summary
    whole = Summary(*(np.full((size, *figure.shape[1:]), np.nan) for figure in summary))
    for into, figure in zip(whole, summary, strict=True):
        into[groups] = figure
    return whole
