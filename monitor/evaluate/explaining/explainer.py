"""Explains a version's rows against its baseline, from the histograms that are there already."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from monitor.arrays import Indices, allowing_nan
from monitor.evaluate.alerts.subject import Subject
from monitor.evaluate.baselines.figures import across_versions
from monitor.evaluate.baselines.stretches import first_stretch
from monitor.evaluate.comparing.history import History
from monitor.evaluate.comparing.matching import MIN_LABELS, made_alike
from monitor.evaluate.comparing.pool import Pool
from monitor.evaluate.explaining import onset
from monitor.evaluate.explaining.explanation import Explanation
from monitor.evaluate.explaining.placements import Placed, Rows
from monitor.evaluate.explaining.slices import Column, Found, search
from monitor.evaluate.windows.plan import window_view
from monitor.evaluate.windows.segments import NONE, Segment
from monitor.evaluate.windows.spans import labeled_span
from monitor.evaluate.windows.view import Purpose, ViewSpec
from monitor.records.layout import BLANK
from monitor.settings.values import Window
from monitor.stats.summary import Summary
from monitor.stats.tally import UNLABELED
from monitor.times import DAY, UNDATED, Span


class Explainer(NamedTuple):
    subject: Subject
    rows: Pool
    """The version's own."""
    name: str
    """The window's."""

    @classmethod
    def of_window(cls, subject: Subject, window: Window) -> "Explainer":
        spec = window_view(subject.history.model, subject.version.code, window.length, subject.now)
        return cls(subject, subject.history.pool([spec], spec.span), window.name)

    @classmethod
    def of_span(cls, subject: Subject, span: Span) -> "Explainer":
        span = span.within(labeled_span(subject.history.model, Window("", None), subject.now))
        spec = ViewSpec(subject.version.code, span, Purpose.PUBLISHED, segmented=True, anchor=span)
        return cls(subject, subject.history.pool([spec], span), "")

    def figures(self) -> Explanation:
        """The two AUCs as they are exported, or what is missing."""
        own, baseline = self.rows.views[0].figures.total, self.subject.baseline
        explanation = Explanation(self.name, float(own.auc[0]))
        if baseline is None:
            is_given = self.subject.history.model.baseline.has_figures
            why = "the baseline is a figure, which has no rows" if is_given else "no baseline has enough labels"
            return replace(explanation, missing=why)
        versions = [view.figures for view in baseline.views]
        normal = across_versions(versions, versions[0]).total
        return replace(explanation, baseline_auc=float(normal.auc[0]), missing=lack(own.rarest[0], normal.rarest[0]))

    def why_and_where(self, bar: float) -> Explanation:
        subject, explanation = self.subject, self.figures()
        if explanation.missing or (baseline := subject.baseline) is None:
            return explanation
        sides = made_alike(subject.history.model, self.rows, baseline, subject.history.now, by_group=False)
        alike, error = self._difference(sides.window.total, sides.reference.total)
        if np.isnan(alike):
            return replace(explanation, missing="the two sides have no labels at the same scores")
        # A version that has no baseline of its own has no calibration to go by.
        own = subject.own_baseline
        population = np.mean([one.population() for one in self._placed(own, [0])[0]]) if own else 0
        each = zip(subject.history.model.score_columns, sides.reference.by_class, sides.window.by_class, strict=True)
        explanation = replace(
            explanation,
            classes={name: (float(before.auc[0]), float(now.auc[0])) for name, before, now in each},
            labels=explanation.change - alike,
            population=float(population),
            error=error,
            is_real=max(abs(alike), abs(explanation.change)) >= bar * error,
        )
        columns, found = list(dict.fromkeys(one.column for one in subject.segments)), [Found([], 0)]
        segments: dict[Segment, float] = {}
        for name in columns:
            members = {group: one for group, one in enumerate(subject.segments, 1) if one.column == name}
            placed, codes = self._placed(baseline, list(members))
            effects = [
                one.within_and_mix(code, len(members)).sum(axis=0) for one, code in zip(placed, codes, strict=True)
            ]
            segments |= dict(zip(members.values(), np.mean(effects, axis=0).tolist(), strict=True))
            found.append(
                search(placed, [_column(list(members.values()), codes)], explanation.search_for, explanation.cause)
            )
        # There are no counts by two columns, so the one that has the largest slice speaks for all.
        best = max(found, key=lambda one: sum(abs(part.within + part.mix) for part in one.slices[:1]))
        return replace(explanation, segments=segments).located(best, columns)

    def when(self, explanation: Explanation, rejected: Callable[[Span], float]) -> onset.Onset | None:
        subject, history = self.subject, self.subject.history
        assert subject.baseline is not None
        # Versions that run beside this one would only dilute it, unless the baseline is theirs.
        beside = {one.code for one in subject.versions.served if one is not subject.version}
        beside -= {spec.version for spec in subject.baseline.specs}
        counts = {code: hourly for code, hourly in history.hourly_counts.items() if code not in beside}
        history, normal = History(history.model, counts, history.views, history.now), subject.baseline.span
        if normal == UNDATED:
            # A reference set is no part of the history, which may or may not begin at its level.
            dated = Span(UNDATED.end, self.rows.span.end)
            normal = first_stretch(history.hourly, dated) or history.hourly.extent(dated) or dated
        if explanation.cause == "labels":
            found = onset.of_coverage(history.hourly, Span(normal.start, self.rows.span.end))
        else:
            found = onset.of_auc(history, normal, self.rows.span, explanation.change - explanation.labels)
        return found and found._replace(
            coincides=tuple(onset.coinciding(found, subject.history, subject.versions.in_order, rejected))
        )

    def _difference(self, own: Summary, normal: Summary) -> tuple[float, float]:
        assert self.subject.baseline is not None
        usual = self.subject.first_week if self.subject.baseline.span == UNDATED else self.subject.baseline
        widening = usual.widening(min(DAY, self.rows.span.length)).auc if usual else 1
        variance = np.fmax(own.auc_variance, normal.auc_variance * normal.effective_rarest / own.effective_rarest)
        return float(own.auc[0] - normal.auc[0]), float(np.sqrt(widening * (variance + normal.auc_variance))[0])

    def _placed(self, reference: Pool, groups: Sequence[int]) -> tuple[list[Placed], list[Indices]]:
        """For each score, the cells of some adjoining groups, and which of those each is in."""
        placed, codes, usual = [], [], self.subject.own_baseline
        one_scale = usual is not None and reference.specs == usual.specs
        for score in range(len(self.subject.history.model.score_columns)):
            sides = [
                _cells(pool, score, slice(groups[0], groups[-1] + 1), one_scale) for pool in (reference, self.rows)
            ]
            placed.append(Placed(*(rows for rows, _ in sides)))
            codes.append(np.concatenate([own for _, own in sides]))
        return placed, codes


def lack(labels: float, baseline_labels: float) -> str:
    """Given the labels of each side's rarest class."""
    for name, rows in (("the baseline has", baseline_labels), ("these rows have", labels)):
        if not rows >= MIN_LABELS:
            return f"{name} {np.nan_to_num(rows):.0f} labels of the rarest class, and {MIN_LABELS} are needed"
    return ""


@allowing_nan
def _cells(pool: Pool, score: int, groups: slice, one_scale: bool) -> tuple[Rows, Indices]:
    parts, codes = [], []
    for view in pool.views:
        bins, weights, squares = view.tallies[score].layers(groups)
        cells = group, kind, place = np.nonzero(weights[:, : UNLABELED + 1])
        scores = view.tallies[score].grid.lower[bins[place]]
        version = np.full(len(kind), BLANK if one_scale else view.spec.version)
        parts.append(Rows(scores, kind, weights[cells], squares[cells], version))
        codes.append(group)
    return Rows.joined(parts), np.concatenate(codes)


def _column(segments: Sequence[Segment], codes: Sequence[Indices]) -> Column:
    values = [None if one.value == NONE else one.value for one in segments]
    return Column(segments[0].column, codes, values, np.eye(len(values)))
