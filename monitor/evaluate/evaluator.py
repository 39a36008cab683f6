"""From a model's records to its figures and alerts. The daemon, reports and the backtest all run this."""

from collections.abc import Callable, Mapping
from functools import cache

import numpy as np

from monitor.aliases import Json
from monitor.evaluate.alerts.evidence import Evidence
from monitor.evaluate.alerts.states import AlertStates
from monitor.evaluate.alerts.verdict import persistence
from monitor.evaluate.baseline_reset import present_stretch
from monitor.evaluate.rejections import Rejections
from monitor.evaluate.snapshot import BASELINE, Findings, Part, VersionFigures, WindowFigures
from monitor.evaluate.windows.chunks import Chunk, RecordReader, RecordStore
from monitor.evaluate.windows.histograms import WindowHistograms
from monitor.evaluate.windows.plan import Key, Plan, Role
from monitor.evaluate.windows.segments import SegmentCounts
from monitor.evaluate.windows.spans import labeled_span, longest
from monitor.evaluate.windows.totals import LedgerTotals
from monitor.evaluate.windows.versions import Version, Versions
from monitor.evaluate.windows.view import View
from monitor.records.labels import REASONS
from monitor.records.layout import Records
from monitor.records.names import Names
from monitor.records.operations import join, pick
from monitor.settings.spec import ModelSpec
from monitor.settings.values import Window
from monitor.stats.drift import across_scores
from monitor.times import ALWAYS, Span

DOCUMENTS = ("roster", "alerts", "rejections")

_SHOWN = (Role.LABELED, Role.LABEL_FREE, Role.BASELINE)
_STRAY_SHARE = 0.01


class Evaluator:
    def __init__(
        self, model: ModelSpec, reader: RecordReader, records: RecordStore, names: Names, saved: Mapping[str, Json]
    ) -> None:
        self.totals = LedgerTotals(model, reader)
        self.versions = Versions(model, self.totals, names, saved.get("roster", {}))
        self.alerts = AlertStates(model, saved.get("alerts", {}))
        self._rejections = Rejections(reader, saved.get("rejections", {}), first_load=not saved.get("alerts"))
        self._model = model
        self._reader = reader
        self._records = records
        self._max_fpr = np.array([rate.value for rate in model.max_fpr])
        self.histograms: WindowHistograms[Key] = WindowHistograms(records, reader, self._max_fpr)
        self._segment_counts = SegmentCounts(model.segments, names)
        self._segment_span = Span(0, 0)
        for chunk in records.scan(ALWAYS):
            self.totals.add(reader.chunks(chunk))
            self.totals.add_labels(chunk)
            self._rejections.add(chunk)

    def documents(self) -> dict[str, Json]:
        return {
            "roster": self.versions.to_json(),
            "alerts": self.alerts.to_json(),
            "rejections": self._rejections.to_json(),
        }

    def apply(self, old: Records, new: Records, now: int) -> None:
        """Count a change that the records have just had."""
        both = join([old, new])
        order = both["time"].argsort()
        chunks = self._reader.chunks(pick(both, order), np.where(order < len(old), -1.0, 1.0))
        self.totals.add(chunks)
        self.totals.add_labels(new, seen_at=now)
        self._rejections.add(new)
        self._rejections.add(old, -1)
        self._count_segments(chunks, self._segment_span)
        self.histograms.apply(chunks)

    def arrange(self, now: int) -> WindowHistograms[Key]:
        """Count the views that an evaluation at this time needs."""
        model = self._model
        self.versions.update(now)
        self._choose_segments(now)
        plans = [Plan(model, version, now).specs for version in self.versions.watched]
        self.histograms.arrange({key: spec for plan in plans for key, spec in plan.items()})
        return self.histograms

    def evaluate(self, now: int) -> Findings:
        model = self._model
        self.arrange(now)
        parts = [Part(*segment) for segment in self._reader.segments.segments]
        parts += [Part(None, name) for name in model.score_columns if model.multiclass]
        self.alerts.begin(now)
        versions = [self._evaluate_version(version, parts, now) for version in self.versions.watched]
        newest_prediction = self.alerts.judge_silence("predictions_stale", "prediction", self.totals.predictions)
        newest_label = self.alerts.judge_silence("labels_stale", "label", self.totals.labels)
        self.alerts.end()
        return Findings(
            at=now,
            direction=self._reader.direction,
            versions=versions,
            parts=parts,
            alerts=self.alerts.statuses,
            rows=self.totals.rows,
            rejected={reason: self._rejections.by_reason[reason] for reason in REASONS},
            last_day_rejected_ratio=self._rejections.last_day_ratio(self.totals, now),
            newest_prediction=newest_prediction,
            newest_label=newest_label,
        )

    def reset_baselines(self, now: int) -> dict[str, Span]:
        """Take the present as each watched version's normal. Returns the new baselines; with too few labels, none."""
        model, chosen = self._model, {}
        for version in self.versions.watched:
            hourly, firing = self.totals.hourly_counts.get(version.code), self.alerts.firing_names(version.name)
            histograms: WindowHistograms[str] = WindowHistograms(self._records, self._reader, self._max_fpr)
            if span := hourly and present_stretch(model, version, hourly, histograms, now - model.maturity + 1, firing):
                version.baseline, version.was_reset = span, True
                chosen[version.name] = span
                self.alerts.clear(version.name, now, "The baseline was reset.")
        return chosen

    def _evaluate_version(self, version: Version, parts: list[Part], now: int) -> VersionFigures:
        model, views = self._model, self.histograms.views
        shown = [view for key, view in views.items() if key.version == version.code and key.role in _SHOWN]
        improbable = sum(view.figures.total.improbable[0] for view in shown)
        probabilities, has_own_thresholds = not improbable, model.thresholds is not None
        thresholds = self._reader.thresholds if probabilities or has_own_thresholds else ()
        # A stray score takes the default threshold's figures away, but must not silence its alert.
        strays = improbable <= _STRAY_SHARE * sum(view.figures.total.predictions[0] for view in shown)
        names = [threshold.text for threshold in self._reader.thresholds if strays or has_own_thresholds]

        windows = []
        for window in model.windows:
            evidence = Evidence(model, version.code, window, self.histograms.read, names)
            self.alerts.judge_window(version.name, window, parts, evidence, self._earlier(version, window, names, now))
            drift = across_scores(evidence.drifts(evidence.label_free))
            span, detectable = labeled_span(model, window, now), self.alerts.detectable_drop(evidence)
            windows.append(WindowFigures(window.name, span, evidence.labeled, evidence.label_free, drift, detectable))
        if baseline := views.get(Key(version.code, Role.BASELINE)):
            windows.append(WindowFigures(BASELINE, baseline.spec.span, baseline.figures, baseline.figures))
        timeline = views[Key(version.code, Role.TIMELINE)]
        assert timeline.spec.periods is not None
        return VersionFigures(
            name=version.name,
            rows=version.rows,
            rival=version.rival.name if version.rival else None,
            windows=windows,
            probabilities=probabilities,
            thresholds=thresholds,
            timeline=timeline.frozen_tallies(),
            periods=timeline.spec.periods,
        )

    def _earlier(self, version: Version, window: Window, thresholds: list[str], now: int) -> Callable[[], Evidence]:
        """The evidence as it was a little earlier, made only if an alert is about to change."""

        @cache
        def evidence() -> Evidence:
            specs = Plan(self._model, version, now - persistence(window.length)).specs

            @cache
            def view(key: Key) -> View | None:
                moves = key.window and key in specs
                return self.histograms.moved(key, specs[key].span) if moves else self.histograms.read(key)

            return Evidence(self._model, version.code, window, view, thresholds)

        return evidence

    def _choose_segments(self, now: int) -> None:
        if not self._model.segments:
            return
        span = labeled_span(self._model, longest(self._model), now)
        for sign, moving in ((1, span.without(self._segment_span)), (-1, self._segment_span.without(span))):
            for part in moving:
                for records in self._records.scan(part):
                    self._count_segments(self._reader.chunks(records), part, sign)
        self._segment_span = span
        groups = self._segment_counts.choose(self._model.max_segment_values, self._reader.segments)
        if groups is not self._reader.segments:
            self._reader.segments = groups
            self.histograms.drop_segmented()

    def _count_segments(self, chunks: Mapping[int, Chunk], span: Span, sign: int = 1) -> None:
        for chunk in chunks.values() if self._model.segments else ():
            part = chunk.part(span)
            self._segment_counts.add(chunk.records[part], None if chunk.rows is None else chunk.rows[part], sign)
