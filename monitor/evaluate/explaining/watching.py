"""The explanations that a daemon keeps: of real changes only, with onsets that outlast the rows that showed them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from monitor.evaluate.alerts.comparison import Finding
from monitor.evaluate.alerts.evidence import Evidence
from monitor.evaluate.alerts.judging import Judgement
from monitor.evaluate.alerts.rules import AUC_DROP
from monitor.evaluate.alerts.subject import Subject
from monitor.evaluate.explaining.explainer import Explainer
from monitor.evaluate.explaining.explanation import Explanation
from monitor.evaluate.explaining.onset import Onset
from monitor.evaluate.snapshot import AlertId, AlertStatus, Part, VersionFigures
from monitor.evaluate.windows.plan import timeline_view
from monitor.evaluate.windows.segments import NONE, Segment
from monitor.evaluate.windows.view import Purpose
from monitor.json_types import Json, validated
from monitor.settings.values import Window
from monitor.stats.tally import Tally
from monitor.times import DAY, MINUTE, Span

_BAR_TO_GO_ON = 2
_REFRESHES_A_WINDOW = 24
_LEAST_WAIT = 10 * MINUTE
_MOST_TIMELINES = 4


class _Search(NamedTuple):
    version: str
    window: str
    subject: tuple[Span, bool, bool]
    """The baseline, whether the change is a fall, and whether it is the labels'."""
    at: int
    onset: Onset | None


class Explanations:
    def __init__(self, saved: Json, rejected: Callable[[Span], float]) -> None:
        self._searches = {one[:2]: one for one in validated(saved.get("searches", ()), list[_Search])}
        self._rejected = rejected

    def to_json(self) -> Json:
        return {"searches": list(self._searches.values())}

    def forget_all_but(self, versions: Sequence[VersionFigures]) -> None:
        explained = {(version.name, window) for version in versions for window in version.explanations}
        self._searches = {key: one for key, one in self._searches.items() if key in explained}

    def added_to(
        self,
        figures: VersionFigures,
        evidence: Evidence,
        of_auc: Mapping[str, Judgement],
        alerts: Sequence[AlertStatus],
    ) -> VersionFigures:
        if figures.baseline is None:
            return figures
        firing = [one.id for one in alerts if one.firing and one.id[:2] == (AUC_DROP.name, figures.name)]
        explanations, normal = {}, float(figures.baseline.labeled.total.auc[0])
        for window, shown in zip(evidence.subject.history.model.windows, figures.windows, strict=False):
            alike = next((case.observations[0].found for case in of_auc[window.name].cases), None)
            here = [alert for alert in firing if alert.window == window.name]
            exported = Explanation(window.name, float(shown.labeled.total.auc[0]), normal)
            if found := self._of(evidence, window, exported, alike, here):
                explanations[window.name] = found
        named = [part.where for one in explanations.values() for part in one.found.slices]
        parts = [Part(column, str(value or NONE)) for where in named for column, value in where.items()]
        parts += [alert.part for alert in firing if alert.part and tuple(alert.part) in evidence.subject.segments]
        timelines = {part: _timeline(evidence.subject, part) for part in list(dict.fromkeys(parts))[:_MOST_TIMELINES]}
        return replace(figures, explanations=explanations, segment_timelines=timelines)

    def _of(
        self, evidence: Evidence, window: Window, figures: Explanation, alike: Finding | None, firing: Sequence[AlertId]
    ) -> Explanation | None:
        """`figures` has the exported AUCs, `alike` what `auc_drop` saw, and `firing` its alerts in this window."""
        subject = evidence.subject
        key = subject.version.name, window.name
        bar = _BAR_TO_GO_ON if key in self._searches else AUC_DROP.bar
        # Young labels alone lift the exported AUC of a healthy model, so its rise is no news.
        is_real = alike and max(-figures.change, abs(alike.change[0])) >= max(
            bar * alike.error[0], bar / 8 * alike.least
        )
        if not subject.baseline or not (is_real or firing):
            return None
        if any(not alert.part for alert in firing):
            bar = 0
        explainer = Explainer.of_window(subject, window)
        age = subject.now * _REFRESHES_A_WINDOW // (window.length or DAY)
        explanation = evidence.memo.get(
            (subject.version.code, "explanation", window.name),
            (bar, list(subject.segments), subject.baseline.gist, age),
            lambda: explainer.why_and_where(bar),
            lambda known: abs(known.change - figures.change) < known.error / 2,
        )
        if not explanation.is_real:
            return None
        explanation = replace(explanation, auc=figures.auc, baseline_auc=figures.baseline_auc)
        return replace(explanation, onset=self.onset(explainer, explanation))

    def onset(self, explainer: Explainer, explanation: Explanation, *, afresh: bool = False) -> Onset | None:
        """A search scans the ledger, so the next waits until a quarter more has been seen since the change."""
        subject = explainer.subject
        if subject.baseline is None or not explanation.is_real:
            return None
        key = subject.version.name, explainer.name
        sought = subject.baseline.span, explanation.change < 0, explanation.cause == "labels"
        last = self._searches.get(key)
        known = last.onset if last and last.subject == sought else None
        if last and last.subject == sought and not afresh:
            seen = last.at - known.at if known else min(DAY, explainer.rows.span.length)
            if 0 <= subject.now - last.at < max(_LEAST_WAIT, seen // 4):
                return known
        found = explainer.when(explanation, self._rejected)
        # Once the rows around an onset are pruned, a search can only find a wider interval around it.
        if known and (not found or (found.earliest < known.earliest and known.latest <= found.latest)):
            found = known
        self._searches[key] = _Search(*key, sought, subject.now, found)
        return found


def _timeline(subject: Subject, part: Part) -> list[Tally]:
    spec = timeline_view(subject.history.model, subject.version, subject.now)
    group = 1 + subject.segments.index(Segment(part.segment or "", part.value))
    [view] = subject.history.views([replace(spec, purpose=Purpose.UNCHECKED, segmented=True, only=group)])
    return view.frozen_tallies()
