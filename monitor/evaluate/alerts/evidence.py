"""The comparisons that the rules are shown for one served version, made again only when their rows have changed."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from monitor.arrays import Floats
from monitor.evaluate.alerts.comparison import Comparison, given_figures, same_coverage
from monitor.evaluate.alerts.rivalry import paired
from monitor.evaluate.alerts.rules import Against
from monitor.evaluate.alerts.subject import Reach, Subject
from monitor.evaluate.comparing.matching import Sides, made_alike, plain
from monitor.evaluate.comparing.pool import Pool, Reference
from monitor.evaluate.windows.samples import SampleView
from monitor.evaluate.windows.view import Summaries
from monitor.stats.dispersion import Widening
from monitor.stats.drift import NO_DRIFT, across_scores
from monitor.stats.summary import Summary
from monitor.times import DAY, UNDATED

TOTAL, PARTS = "total", "parts"
Scope: TypeAlias = str | int
"""One of those, or the index of a multiclass model's class. The parts are the segments and classes."""

T = TypeVar("T")


class Memo:
    """Results that last for as long as what went into them. One that an evaluation does not ask for is dropped."""

    def __init__(self) -> None:
        self._before: dict[Hashable, tuple[object, Any]] = {}
        self._results: dict[Hashable, tuple[object, Any]] = {}

    def __bool__(self) -> bool:
        return bool(self._before)

    def end_evaluation(self) -> None:
        self._before, self._results = self._results, {}

    def get(
        self, key: Hashable, inputs: object, compute: Callable[[], T], still_holds: Callable[[T], bool] = lambda _: True
    ) -> T:
        known = self._results.get(key) or self._before.get(key)
        result: T = known[1] if known and known[0] == inputs and still_holds(known[1]) else compute()
        self._results[key] = inputs, result
        return result


class Evidence:
    def __init__(self, subject: Subject, probabilities: bool, memo: Memo) -> None:
        self.subject = subject
        self.memo = memo
        self._model = subject.history.model
        names = tuple(each.text for each in self._model.thresholds_for(probabilities=probabilities))
        self._scale = names, probabilities
        self._comparisons: dict[tuple[Against, Reach, Scope], Comparison] = {}
        self._widenings: dict[tuple[Reference | None, int], Widening] = {}

    def comparison(self, against: Against, reach: Reach, scope: Scope) -> Comparison:
        """The same object as at the last evaluation, unless its rows have changed noticeably."""
        if (key := (against, reach, scope)) not in self._comparisons:
            compare = {
                Against.LIMIT: self._with_limit,
                Against.OWN_SCORES: self._with_scores,
                Against.OTHER_VERSION: self._with_rival,
            }.get(against, self._with_rows)
            self._comparisons[key] = compare(against, reach, scope)
        return self._comparisons[key]

    def seen_like(self, against: Against, reach: Reach, younger: Reach, scope: Scope) -> Comparison:
        """The comparison with only such labels as younger rows have, so that the two can be held against each other."""
        compared = self.comparison(against, reach, scope)
        by_rows = Against.BASELINE if against is Against.LIMIT else against
        whole, part = (self.comparison(by_rows, one, scope).sides for one in (reach, younger))
        if whole is None or part is None:
            alike = same_coverage(compared.window, self.comparison(against, younger, scope).window)
            return replace(compared, window=compared.window._replace(auc=np.where(alike, compared.window.auc, np.nan)))
        if (sides := self.memo.get((whole, part), None, lambda: whole.seen_like(part, self._model))) is whole:
            return compared
        reference = None if compared.reference is None else _select(sides.reference, scope)
        return replace(compared, window=_select(sides.window, scope), reference=reference)

    def rows(self, against: Against, reach: Reach, *, by_group: bool = False) -> Pool:
        return self.subject.rows(against, reach, self.reference(against), by_group=by_group)

    def reference(self, against: Against) -> Reference | None:
        """The baseline that a rule is held against, if it is one of rows."""
        subject = self.subject
        if against is Against.BASELINE:
            return subject.baseline
        return {Against.OWN_BASELINE: subject.own_baseline, Against.OWN_SCORES: subject.usual_scores}.get(against)

    def _with_limit(self, against: Against, reach: Reach, scope: Scope) -> Comparison:
        rows = self.rows(against, reach, by_group=scope == PARTS)
        widening = self._widening(self.subject.baseline or self.subject.usual_scores, reach)

        def compare() -> Comparison:
            return Comparison(
                _select(plain(rows, by_group=scope == PARTS), scope), widening=widening, versions=len(rows.specs)
            )

        return self._remembered((against, reach, scope), (rows.gist, widening), compare)

    def _with_scores(self, against: Against, reach: Reach, scope: Scope) -> Comparison:
        rows, usual = self.rows(against, reach), self.subject.usual_scores_for(reach)
        widening = self._widening(usual, reach)

        def compare() -> Comparison:
            figures = rows.views[0].figures
            if usual is None:
                return Comparison(_select(figures, scope))
            drifts = figures.drifts_from(usual.views[0].figures, calibrated=usual is self.subject.own_baseline)
            drift = drifts[scope] if isinstance(scope, int) else across_scores(drifts)
            return Comparison(_select(figures, scope), widening=widening, drift=drift)

        return self._remembered((against, reach, scope), (rows.gist, usual and usual.gist, widening), compare)

    def _with_rival(self, against: Against, reach: Reach, scope: Scope) -> Comparison:
        apart = self._with_rows(against, reach, scope)
        samples = cast(list[SampleView], self.subject.history.views(self.subject.samples(reach)))
        return self._remembered(("paired", reach), apart, lambda: paired(apart, *samples)) if samples else apart

    def _with_rows(self, against: Against, reach: Reach, scope: Scope) -> Comparison:
        subject, by_group, reference = self.subject, scope == PARTS, self.reference(against)
        rows = self.rows(against, reach, by_group=by_group)
        traffic = subject.traffic(rows, reach, reference)
        candidates: list[Pool | None] = [reference]
        widening = self._widening(reference or subject.baseline or subject.usual_scores, reach)
        if against is Against.OTHER_VERSION:
            candidates = [subject.rival_beside(reach), subject.rivals_last_week]
            widening = Widening(*map(max, widening, self._widening(subject.rivals_last_week, reach)))
        if not (pools := [pool for pool in candidates if pool]):
            return self._with_figures(against, reach, scope, rows)

        mixes = [(pool, traffic.mix_for(pool) if traffic and not by_group else None) for pool in pools]
        theirs, mix = next((pair for pair in mixes if pair[1] is not None), mixes[0])
        sides = self._sides(rows, theirs, by_group, mix)
        late = [
            (self._sides(subject.rows(against, reach, week, by_group=True), week, True, None), segments)
            for week, segments in (subject.segment_baselines if by_group else ())
        ]

        def compare() -> Comparison:
            own, normal = _select(sides.window, scope), _select(sides.reference, scope)
            for other, segments in late:
                kept = np.ones(len(own.auc), bool)
                kept[: len(subject.segments)] = [segment not in segments for segment in subject.segments]
                own, normal = (
                    own.where(kept, _select(other.window, scope)),
                    normal.where(kept, _select(other.reference, scope)),
                )
            comparable = np.full(len(own.auc), traffic is None or mix is not None)
            if traffic and by_group:
                # Its other segments are only a part of the baseline's, and there are no counts by two columns.
                comparable[: len(subject.segments)] = traffic.groups[1:]
            return Comparison(own, normal, comparable, widening, NO_DRIFT, *self._scale, len(rows.specs), sides)

        inputs = sides, [other for other, _ in late], widening, self._scale, traffic and traffic.groups.tobytes()
        return self._remembered((against, reach, scope), inputs, compare)

    def _with_figures(self, against: Against, reach: Reach, scope: Scope, rows: Pool) -> Comparison:
        """Where there are no rows to be held against, the config may give figures."""

        def compare() -> Comparison:
            compared = Comparison(own := _select(plain(rows, by_group=scope == PARTS), scope), versions=len(rows.specs))
            if against is Against.BASELINE and self._model.baseline.has_figures and scope == TOTAL:
                given = given_figures(self._model.baseline, own)
                return replace(compared, reference=given, comparable=same_coverage(own, given), widening=widening)
            return compared

        widening = self._widening(self.subject.usual_scores, reach)
        return self._remembered((against, reach, scope), (rows.gist, widening), compare)

    def _sides(self, rows: Pool, reference: Pool, by_group: bool, mix: Floats | None) -> Sides:
        """Rules that are held against the same rows share the work."""
        key, now = (tuple(rows.specs), tuple(reference.specs), by_group, mix is None), self.subject.history.now
        return self.memo.get(
            key,
            (rows.gist, reference.gist),
            lambda: made_alike(self._model, rows, reference, now, by_group=by_group, mix=mix),
        )

    def _remembered(self, key: Hashable, inputs: object, compare: Callable[[], Comparison]) -> Comparison:
        return self.memo.get((self.subject.version.code, key), inputs, compare)

    def _widening(self, reference: Reference | None, reach: Reach) -> Widening:
        if reference and reference.span == UNDATED:
            # A reference set has no hours that could show how the figures vary.
            reference = self.subject.first_week
        if (key := (reference, min(DAY, reach.length or DAY))) not in self._widenings:
            self._widenings[key] = reference.widening(key[1]) if reference else Widening()
        return self._widenings[key]


def _select(figures: Summaries, scope: Scope) -> Summary:
    if isinstance(scope, int):
        return figures.by_class[scope].part(slice(1))
    return figures.total if scope == TOTAL else figures.summary.part(slice(1, None))
