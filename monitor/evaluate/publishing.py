"""One version's figures as they are published: its windows, its baseline and its timeline."""

from collections.abc import Mapping
from functools import cached_property, partial

from monitor.evaluate.alerts.evidence import TOTAL, Evidence
from monitor.evaluate.alerts.rivalry import Rivalry, rivalry
from monitor.evaluate.alerts.rules import Against
from monitor.evaluate.alerts.subject import Reach, Subject
from monitor.evaluate.baselines.figures import across_versions
from monitor.evaluate.snapshot import BASELINE, VersionFigures, WindowFigures
from monitor.evaluate.windows.plan import timeline_view, window_view
from monitor.evaluate.windows.view import Figures, ViewSpec
from monitor.stats.drift import NO_DRIFT, across_scores

_STRAY_SHARE = 0.01


class Publication:
    def __init__(self, subject: Subject) -> None:
        model, code, now = subject.history.model, subject.version.code, subject.now
        self._subject = subject
        self._model = model
        self._windows = {
            window.name: [window_view(model, code, window.length, now, labeled=labeled) for labeled in (True, False)]
            for window in model.windows
        }
        self._timeline = timeline_view(model, subject.version, now)

    @property
    def specs(self) -> list[ViewSpec]:
        references = filter(None, (self._subject.baseline, self._subject.usual_scores))
        windows = (spec for both in self._windows.values() for spec in both)
        return [*windows, self._timeline, *(spec for reference in references for spec in reference.specs)]

    @cached_property
    def mostly_probabilities(self) -> bool:
        """A stray score takes away the figures that need probabilities, but must not silence their alerts."""
        return bool(self._improbable <= _STRAY_SHARE * sum(one.total.predictions[0] for one in self._shown))

    def labeled(self, window: str) -> Figures:
        return self._figures[window][0]

    def figures(self, evidence: Evidence, detectable_drops: Mapping[str, float]) -> VersionFigures:
        subject, memo, windows = self._subject, evidence.memo, []
        usual, own = (one.views[0].figures if one else None for one in (subject.usual_scores, subject.own_baseline))
        rivalries = self._rivalries(evidence)
        for name, (labeled, label_free) in self._figures.items():
            drift = across_scores(label_free.drifts_from(usual, calibrated=usual is own)) if usual else NO_DRIFT
            span, detectable = self._windows[name][0].span, detectable_drops.get(name, float("nan"))
            windows.append(
                WindowFigures(name, span, labeled, label_free, drift, detectable, rivalries.get(name, Rivalry()))
            )
        if baseline := subject.baseline:
            versions = [view.figures for view in baseline.views]
            whole = memo.get((subject.version.code, BASELINE), (versions, own), partial(across_versions, versions, own))
            windows.append(WindowFigures(BASELINE, baseline.span, whole, whole))
        [timeline] = subject.history.views([self._timeline])
        assert self._timeline.periods is not None
        return VersionFigures(
            name=subject.version.name,
            rows=subject.version.rows,
            is_served=subject.version in subject.versions.served,
            rival=subject.rival.name if subject.rival else None,
            windows=windows,
            own_baseline=own,
            probabilities=not self._improbable,
            timeline=timeline.frozen_tallies(),
            periods=self._timeline.periods,
        )

    def _rivalries(self, evidence: Evidence) -> dict[str, Rivalry]:
        subject, rival = self._subject, self._subject.rival
        if rival is None or subject.version not in subject.versions.served:
            return {}
        compare = partial(evidence.comparison, Against.OTHER_VERSION)
        settings = self._model.alerts.version_regression
        return {
            one.name: rivalry(compare(Reach(one.length), TOTAL), settings, rival.name) for one in self._model.windows
        }

    @cached_property
    def _figures(self) -> dict[str, list[Figures]]:
        views = self._subject.history.views
        return {name: [view.figures for view in views(both)] for name, both in self._windows.items()}

    @cached_property
    def _shown(self) -> set[Figures]:
        own = self._subject.own_baseline
        return {*(one for both in self._figures.values() for one in both), *([own.views[0].figures] if own else ())}

    @cached_property
    def _improbable(self) -> float:
        return float(sum(one.total.improbable[0] for one in self._shown))
