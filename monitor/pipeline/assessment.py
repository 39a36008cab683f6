"""From a model's records to its figures and alerts. The daemon, reports and the backtest all run this."""

from collections.abc import Callable, Mapping
from functools import cache

import numpy as np

from monitor.alerts.verdict import persistence
from monitor.pipeline.counting.board import Board
from monitor.pipeline.counting.census import Census
from monitor.pipeline.counting.plan import Key, Plan, Role
from monitor.pipeline.counting.reading import Chunk, Reading, RecordStore
from monitor.pipeline.counting.roster import Roster, Version
from monitor.pipeline.counting.segments import SegmentCounts
from monitor.pipeline.counting.view import View
from monitor.pipeline.counting.windows import labeled_span, longest
from monitor.pipeline.judging.evidence import Evidence
from monitor.pipeline.judging.judge import Judge
from monitor.pipeline.judging.present import present_stretch
from monitor.pipeline.meaning import REASONS
from monitor.pipeline.names import Names
from monitor.pipeline.snapshot import BASELINE, Findings, Part, VersionFigures, WindowFigures
from monitor.records import Records, join, pick
from monitor.settings.schema import Model
from monitor.settings.values import Window
from monitor.state.documents import Json
from monitor.stats.drift import across_scores
from monitor.times import ALWAYS, Span

DOCUMENTS = ("roster", "alerts")

_SHOWN = (Role.LABELED, Role.LABEL_FREE, Role.BASELINE)
_STRAY_SHARE = 0.01


class Assessment:
    def __init__(
        self, model: Model, reading: Reading, records: RecordStore, names: Names, saved: Mapping[str, Json]
    ) -> None:
        self.census = Census(model, reading)
        self.roster = Roster(model, self.census, names, saved.get("roster", {}))
        self.judge = Judge(model, saved.get("alerts", {}))
        self._model = model
        self._reading = reading
        self._records = records
        self._max_fpr = np.array([rate.value for rate in model.max_fpr])
        self.board: Board[Key] = Board(records, reading, self._max_fpr)
        self._segment_counts = SegmentCounts(model.segments, names)
        self._segment_span = Span(0, 0)
        for chunk in records.scan(ALWAYS):
            self.census.add(reading.chunks(chunk))
            self.census.add_labels(chunk)
            self.census.rejected.update(reading.rejections(chunk))

    def documents(self) -> dict[str, Json]:
        return {"roster": self.roster.to_json(), "alerts": self.judge.to_json()}

    def apply(self, old: Records, new: Records, now: int) -> None:
        """Count a change that the records have just had."""
        both = join([old, new])
        order = both["time"].argsort()
        chunks = self._reading.chunks(pick(both, order), np.where(order < len(old), -1.0, 1.0))
        self.census.add(chunks)
        self.census.add_labels(new, seen_at=now)
        self.census.rejected.update(self._reading.rejections(new))
        self.census.rejected.subtract(self._reading.rejections(old))
        self._count_segments(chunks, self._segment_span)
        self.board.apply(chunks)

    def arrange(self, now: int) -> Board[Key]:
        """Count the views that an assessment at this time needs."""
        model = self._model
        self.roster.update(now)
        self._choose_segments(now)
        plans = [Plan(model, version, now).lenses for version in self.roster.watched]
        self.board.arrange({key: lens for plan in plans for key, lens in plan.items()})
        return self.board

    def assess(self, now: int) -> Findings:
        model = self._model
        self.arrange(now)
        parts = [Part(*segment) for segment in self._reading.segments.segments]
        parts += [Part(None, name) for name in model.score_columns if model.multiclass]
        self.judge.begin(now)
        versions = [self._assess_version(version, parts, now) for version in self.roster.watched]
        newest_prediction = self.judge.judge_silence("predictions_stale", "prediction", self.census.predictions)
        newest_label = self.judge.judge_silence("labels_stale", "label", self.census.labels)
        self.judge.end()
        return Findings(
            at=now,
            direction=self._reading.direction,
            versions=versions,
            parts=parts,
            alerts=self.judge.statuses,
            rows=self.census.rows,
            rejected={reason: self.census.rejected[reason] for reason in REASONS},
            newest_prediction=newest_prediction,
            newest_label=newest_label,
        )

    def reset_baselines(self, now: int) -> dict[str, Span]:
        """Take the present as each watched version's normal. Returns the new baselines; with too few labels, none."""
        model, chosen = self._model, {}
        for version in self.roster.watched:
            calendar, firing = self.census.calendars.get(version.code), self.judge.firing_names(version.name)
            board: Board[str] = Board(self._records, self._reading, self._max_fpr)
            if span := calendar and present_stretch(model, version, calendar, board, now - model.maturity + 1, firing):
                version.baseline, version.was_reset = span, True
                chosen[version.name] = span
                self.judge.clear(version.name, now, "The baseline was reset.")
        return chosen

    def _assess_version(self, version: Version, parts: list[Part], now: int) -> VersionFigures:
        model, views = self._model, self.board.views
        shown = [view for key, view in views.items() if key.version == version.code and key.role in _SHOWN]
        improbable = sum(view.figures.total.improbable[0] for view in shown)
        probabilities, has_own_thresholds = not improbable, model.thresholds is not None
        thresholds = self._reading.thresholds if probabilities or has_own_thresholds else ()
        # A stray score takes the default threshold's figures away, but must not silence its alert.
        strays = improbable <= _STRAY_SHARE * sum(view.figures.total.predictions[0] for view in shown)
        names = [threshold.text for threshold in self._reading.thresholds if strays or has_own_thresholds]

        windows = []
        for window in model.windows:
            evidence = Evidence(model, version.code, window, self.board.read, names)
            self.judge.judge_window(version.name, window, parts, evidence, self._earlier(version, window, names, now))
            drift = across_scores(evidence.drifts(evidence.label_free))
            span, detectable = labeled_span(model, window, now), self.judge.detectable_drop(evidence)
            windows.append(WindowFigures(window.name, span, evidence.labeled, evidence.label_free, drift, detectable))
        if baseline := views.get(Key(version.code, Role.BASELINE)):
            windows.append(WindowFigures(BASELINE, baseline.lens.span, baseline.figures, baseline.figures))
        timeline = views[Key(version.code, Role.TIMELINE)]
        assert timeline.lens.periods is not None
        return VersionFigures(
            name=version.name,
            rows=version.rows,
            rival=version.rival.name if version.rival else None,
            windows=windows,
            probabilities=probabilities,
            thresholds=thresholds,
            timeline=timeline.frozen_tallies(),
            periods=timeline.lens.periods,
        )

    def _earlier(self, version: Version, window: Window, thresholds: list[str], now: int) -> Callable[[], Evidence]:
        """The evidence as it was a little earlier, made only if an alert is about to change."""

        @cache
        def evidence() -> Evidence:
            lenses = Plan(self._model, version, now - persistence(window.length)).lenses

            @cache
            def view(key: Key) -> View | None:
                moves = key.window and key in lenses
                return self.board.moved(key, lenses[key].span) if moves else self.board.read(key)

            return Evidence(self._model, version.code, window, view, thresholds)

        return evidence

    def _choose_segments(self, now: int) -> None:
        if not self._model.segments:
            return
        span = labeled_span(self._model, longest(self._model), now)
        for sign, moving in ((1, span.without(self._segment_span)), (-1, self._segment_span.without(span))):
            for part in moving:
                for records in self._records.scan(part):
                    self._count_segments(self._reading.chunks(records), part, sign)
        self._segment_span = span
        groups = self._segment_counts.choose(self._model.max_segment_values, self._reading.segments)
        if groups is not self._reading.segments:
            self._reading.segments = groups
            self.board.drop_segmented()

    def _count_segments(self, chunks: Mapping[int, Chunk], span: Span, sign: int = 1) -> None:
        for chunk in chunks.values() if self._model.segments else ():
            part = chunk.part(span)
            self._segment_counts.add(chunk.records[part], None if chunk.rows is None else chunk.rows[part], sign)
