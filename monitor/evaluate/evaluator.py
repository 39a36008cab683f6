"""From a model's records to its figures and alerts. The daemon, reports and the backtest all run this."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cache, partial

import numpy as np

from monitor.evaluate.alerts.evidence import TOTAL, Evidence, Memo
from monitor.evaluate.alerts.judging import Judgement, judge
from monitor.evaluate.alerts.rules import AUC_DROP
from monitor.evaluate.alerts.staleness import Silence
from monitor.evaluate.alerts.states import AlertStates
from monitor.evaluate.alerts.subject import Subject
from monitor.evaluate.alerts.verdict import persistence
from monitor.evaluate.baselines.baselines import Baselines
from monitor.evaluate.baselines.choice import TO_HOLD, before_windows
from monitor.evaluate.baselines.reference_set import ReferenceRows
from monitor.evaluate.baselines.stretches import latest_stretch
from monitor.evaluate.comparing.history import History
from monitor.evaluate.comparing.matching import MIN_LABELS
from monitor.evaluate.explaining.watching import Explanations
from monitor.evaluate.publishing import Publication
from monitor.evaluate.rejections import Rejections
from monitor.evaluate.snapshot import AlertId, Blindness, Findings, Part, VersionFigures
from monitor.evaluate.windows.chunks import RecordReader, RecordStore
from monitor.evaluate.windows.histograms import WindowHistograms
from monitor.evaluate.windows.segment_choice import SegmentChoice
from monitor.evaluate.windows.spans import labeled_span, longest
from monitor.evaluate.windows.totals import LedgerTotals
from monitor.evaluate.windows.versions import Version, Versions
from monitor.evaluate.windows.view import Figures
from monitor.json_types import Json
from monitor.records.labels import REASONS
from monitor.records.layout import Records
from monitor.records.names import Names
from monitor.records.operations import join, pick
from monitor.settings.spec import ModelSpec
from monitor.times import ALWAYS, DAY, FOREVER, NO_TIME, WEEK, Span

DOCUMENTS = ("versions", "baselines", "alerts", "rejections", "explanations")

ROWS_KEPT_IN_HOPE = 10_000_000
"""Older rows may yet become a missing baseline, but a model that gets no labels must not grow for ever."""
_JUDGING_AUC = ("auc_drop", "auc_floor")


class Evaluator:
    def __init__(
        self,
        model: ModelSpec,
        reader: RecordReader,
        records: RecordStore,
        names: Names,
        saved: Mapping[str, Json],
        reference: ReferenceRows | None = None,
    ) -> None:
        self.totals = LedgerTotals(model, reader)
        self.versions = Versions(model, self.totals, names, saved.get("versions", {}))
        self.baselines = Baselines(model, saved.get("baselines", {}), reference)
        self.alerts = AlertStates(model, saved.get("alerts", {}))
        self._rejections = Rejections(reader, saved.get("rejections", {}), first_load=not saved.get("alerts"))
        self.explanations = Explanations(saved.get("explanations", {}), self._rejections.rows_in)
        self._model = model
        self._reader = reader
        self._names = names
        self.histograms = WindowHistograms(records, reader, self.totals.hourly_counts)
        self._segments = SegmentChoice(model, reader, records, names)
        self._memo = Memo()
        for chunk in records.scan(ALWAYS):
            self.totals.add(reader.chunks(chunk))
            self.totals.add_labels(chunk)
            self._rejections.add(chunk)

    def documents(self) -> dict[str, Json]:
        return {
            "versions": self.versions.to_json(),
            "baselines": self.baselines.to_json(),
            "alerts": self.alerts.to_json(),
            "rejections": self._rejections.to_json(),
            "explanations": self.explanations.to_json(),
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
        self._segments.apply(chunks)
        self.histograms.apply(chunks)

    def arrange(self, now: int) -> WindowHistograms:
        """Count the views that an evaluation at this time publishes."""
        self._arrange(now)
        return self.histograms

    def evaluate(self, now: int, *, alerts_only: bool = False) -> Findings:
        model, alerts = self._model, self.alerts
        publications = self._arrange(now)
        parts = [Part(*segment) for segment in self._reader.segments.segments]
        parts += [Part(None, name) for name in model.score_columns if model.multiclass]

        alerts.begin(now)
        if self.baselines.has_changed:
            self.baselines.has_changed = False
            alerts.clear(now, "The config names another baseline.")
        predictions = alerts.judge_silence("predictions_stale", "prediction", self.totals.predictions)
        labels = alerts.judge_silence("labels_stale", "label", self.totals.labels)
        if main := self.versions.main:
            alerts.hand_over([version.name for version in self.versions.served], main.name)
        judged = [(publication, *self._judge(subject, publication, parts)) for subject, publication in publications]
        versions = [] if alerts_only else [self._figures(*one) for one in judged]
        alerts.end()
        self.explanations.forget_all_but(versions)
        self.histograms.drop_unused()
        self._memo.end_evaluation()
        return Findings(
            at=now,
            direction=self._reader.direction,
            versions=versions,
            parts=parts,
            baseline=self.baselines.current,
            alerts=alerts.statuses,
            blindness=self._blindness(labels),
            rows=self.totals.rows,
            rejected={reason: self._rejections.by_reason[reason] for reason in REASONS},
            last_day_rejected_ratio=self._rejections.last_day_ratio(self.totals, now),
            newest_prediction=predictions.newest if model.columns.predicted_at else None,
            newest_label=labels.newest,
        )

    def rest(self, now: int) -> None:
        """End every alert and free the views, until the next evaluation."""
        self.alerts.begin(now)
        self.alerts.end()
        self.histograms.views, self._memo = {}, Memo()

    def subjects(self, now: int, records: RecordStore | None = None) -> list[Subject]:
        """The versions that are watched. With `records`, those are read in place of the ledger."""
        watched = [subject for subject, _ in self._arrange(now)]
        if records is None:
            return watched
        totals = LedgerTotals(self._model, self._reader).count(records, ALWAYS)
        views = WindowHistograms(records, self._reader).read
        history = History(self._model, totals.hourly_counts, views, self._history(now).now)
        versions = Versions(self._model, totals, self._names, self.versions.to_json())
        versions.update(now)
        return [replace(self._subject(one, history, now), versions=versions) for one in versions.in_order]

    def reset_baseline(self, now: int) -> Span | None:
        """Take the present as normal. Returns the new baseline; with too few labels, None."""
        span = self.baselines.reset(self._history(now), after_a_change=self.alerts.any_fires_on_a_window)
        if span:
            self.alerts.clear(now, "The baseline was reset.")
        return span

    def wants_a_baseline(self, now: int) -> bool:
        return self.baselines.is_wanting(self._history(now))

    def lacks_older_rows(self, now: int) -> bool:
        """Whether rows older than the ledger could give a baseline that lies before the windows, or a rival."""
        self.versions.update(now)
        history = self._history(now)
        if self.versions.may_lack_a_rival() and self.totals.rows < ROWS_KEPT_IN_HOPE:
            return True
        within = Span(NO_TIME + 1, before_windows(history))
        return self.baselines.is_wanting(history) and latest_stretch(history.hourly, within) is None

    def look_back(self, records: RecordStore, reader: RecordReader, older: Sequence[Span], now: int) -> None:
        """Choose the baseline from `records`: the ledger's, and a sample of `older` ones that the ledger lacks."""
        totals = LedgerTotals(self._model, reader)
        totals.hourly_counts = deepcopy(self.totals.hourly_counts)
        totals.count(records, *older)
        views = WindowHistograms(records, reader).read
        self.baselines.choose(History(self._model, totals.hourly_counts, views, self._history(now).now))

    def needed_spans(self, now: int, rows: int) -> list[Span]:
        """What a ledger of so many rows must keep."""
        model, baselines = self._model, self.baselines
        # Counting from the newest row rather than from the clock, a clock that jumps ahead prunes nothing.
        newest = min(now, max((version.rows.end for version in self.versions.in_order), default=NO_TIME))
        # A better level must be seen to have held, and after a restart staleness learns its weeks from the ledger.
        reach = TO_HOLD + model.maturity
        floor = max(NO_TIME, min(labeled_span(model, longest(model), newest).start, newest - reach) - DAY)
        spans = [Span(floor, FOREVER), *baselines.spans]
        for version in self.versions.watched:
            subject, start = self._subject(version, self._history(now), now), version.settled
            if subject.own_baseline is None:
                is_hopeful = rows < ROWS_KEPT_IN_HOPE and not model.baseline.has_figures
                spans.append(Span(start, FOREVER if is_hopeful and version in self.versions.served else start + WEEK))
            if baselines.reference_set and subject.first_week:
                spans.append(subject.first_week.span)
            if subject.rivals_last_week and version in self.versions.served:
                spans.append(subject.rivals_last_week.span)
        return spans

    def _history(self, now: int) -> History:
        """A missing label means a negative only as far as the labels' feed has run."""
        if self._model.unlabeled == "negative":
            now = self.totals.labels.newest(now) or now
        return History(self._model, self.totals.hourly_counts, self.histograms.read, now)

    def _subject(self, version: Version, history: History, now: int) -> Subject:
        return Subject(version, self.versions, self.baselines, history, self._reader.segments.segments, now)

    def _arrange(self, now: int) -> list[tuple[Subject, Publication]]:
        self.versions.update(now)
        if self._segments.update(now):
            self.histograms.drop_segmented()
        history = self._history(now)
        self.baselines.update(history)
        if given := self.baselines.reference_set:
            given.group_by(self._reader.segments)
        self.baselines.forget_all_but([version.code for version in self.versions.watched])
        subjects = [self._subject(version, history, now) for version in self.versions.watched]
        publications = [Publication(subject) for subject in subjects]
        specs = [spec for publication in publications for spec in publication.specs]
        if not self._memo:
            # The others are counted when they are asked for, which at the start would take a scan each.
            specs += [spec for subject in subjects if subject.version in self.versions.served for spec in subject.specs]
        self.histograms.arrange(specs)
        return list(zip(subjects, publications, strict=True))

    def _judge(
        self, subject: Subject, publication: Publication, parts: list[Part]
    ) -> tuple[Evidence, dict[str, Judgement]]:
        """Returns the evidence, and what `auc_drop` makes of each window if the version is served."""
        evidence, of_auc = Evidence(subject, publication.mostly_probabilities, self._memo), {}
        earlier = cache(partial(self._earlier, subject, publication.mostly_probabilities))
        for window in self._model.windows:
            if subject.version not in self.versions.served:
                self.alerts.skip(subject.version.name, window)
                continue
            self.alerts.judge_window(window, parts, evidence, partial(earlier, persistence(window.length)))
            past = self.alerts.past([AlertId(AUC_DROP.name, subject.version.name, window.name)], window)
            of_auc[window.name] = judge(evidence, AUC_DROP, TOTAL, window, AUC_DROP.bar, past)
        if subject.version is self.versions.main and self.baselines.is_due(subject.now):
            window = longest(self._model)
            self._review(subject, publication.labeled(window.name), of_auc[window.name])
        return evidence, of_auc

    def _figures(self, publication: Publication, evidence: Evidence, of_auc: dict[str, Judgement]) -> VersionFigures:
        figures = publication.figures(evidence, {name: one.detectable for name, one in of_auc.items()})
        return self.explanations.added_to(figures, evidence, of_auc, self.alerts.statuses) if of_auc else figures

    def _earlier(self, subject: Subject, probabilities: bool, shift: int) -> Evidence:
        """The evidence as it was a little earlier, made only if an alert is about to change."""
        views = partial(self.histograms.read_earlier, shift)
        then = History(self._model, self.totals.hourly_counts, views, subject.history.now - shift)
        return Evidence(replace(subject, history=then, now=subject.now - shift), probabilities, Memo())

    def _review(self, subject: Subject, longest_window: Figures, of_auc: Judgement) -> None:
        assert subject.baseline is not None
        segments = subject.segments
        labels = longest_window.summary.rarest
        lacks = (subject.baseline.rows()[:, :2].min(axis=1) < MIN_LABELS) & (
            labels[: 1 + len(segments)] >= 4 * MIN_LABELS
        )
        # Only to spare a scan of four weeks, so the bar is low.
        findings = (case.found for case in of_auc.cases)
        looks_better = any(-found.change[0] > max(found.least / 4, found.error[0]) for found in findings)
        self.baselines.review(
            subject.history, segments, (np.flatnonzero(lacks[1:]) + 1).tolist(), looks_better=looks_better
        )

    def _blindness(self, labels: Silence) -> Blindness | None:
        """Why the AUC of the version that serves most cannot be judged, unless it can or nobody wants it to be."""
        main = self.versions.main
        statuses = [status for status in self.alerts.statuses if status.id.name in _JUDGING_AUC and not status.id.part]
        if main is None or not self.totals.rows:
            return Blindness.NO_PREDICTIONS
        if labels.stale and statuses:
            return Blindness.LABELS_STALE
        if not statuses or any(status.ready for status in statuses if status.id.version == main.name):
            return None
        if self._model.baseline.has_figures:
            return Blindness.TOO_FEW_LABELS if self._model.baseline.roc_auc else Blindness.NO_BASELINE
        current, given = self.baselines.current, self.baselines.reference_set
        history = given.history if given else self._history(NO_TIME)
        has_baseline = current and history.hourly.labels_in(current.span) >= MIN_LABELS
        return Blindness.TOO_FEW_LABELS if has_baseline else Blindness.NO_BASELINE
