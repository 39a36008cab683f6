"""Figures by prediction date over any stretch of the past, also one that the ledger no longer has."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from itertools import islice
from math import ceil
from typing import Any, NamedTuple, Protocol

import numpy as np

from monitor.errors import ConfigError, SourceError
from monitor.evaluate.snapshot import Findings, Part, WindowFigures
from monitor.evaluate.windows.chunks import RecordReader
from monitor.evaluate.windows.histograms import WindowHistograms
from monitor.evaluate.windows.segment_choice import SegmentChoice
from monitor.evaluate.windows.segments import OTHER, SegmentGroups
from monitor.evaluate.windows.totals import HourlyCounts, LedgerTotals
from monitor.evaluate.windows.view import Figures, Purpose, View, ViewSpec
from monitor.records.layout import Records
from monitor.records.names import VERSION
from monitor.runner.joined import Joined
from monitor.runner.loading import load_once
from monitor.runner.parts import parts_of
from monitor.settings.schema import Model
from monitor.stats.drift import across_scores
from monitor.sync.base import Sync
from monitor.times import FOREVER, NO_TIME, UNDATED, WEEK, Span, difference, to_datetime

WHOLE = "total"

# A view takes up to about 1 MB for each score, so only so many are held at a time.
_HISTOGRAMS_AT_ONCE = 64
_NAMES = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m", "quarter": "%Y-Q{}", "year": "%Y"}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_MAX_RUNS = 10_000


class Cohort(NamedTuple):
    version: str
    figures: WindowFigures
    """Those that need labels are of the mature rows alone."""
    complete: bool
    """False if part of it is in neither the state nor a source that answers."""
    psi_reference: str
    parts: list[Part]
    """What groups 1, 2 and so on of its summary are. Only the whole span has segments."""
    usual_aucs: Mapping[Part | None, float]
    """In the model's baseline, for each part that it has, and under None for the whole."""
    own_baseline: Figures | None


class Past(Protocol):
    """What cohorts are counted from."""

    model: Model
    span: Span
    gaps: list[Span]

    def reader(self) -> RecordReader: ...

    def scan(self, span: Span, *, sample: bool = False) -> Iterator[Records]: ...

    def count(self, specs: Sequence[ViewSpec], segments: SegmentGroups, now: int) -> list[View]: ...

    def of(self, field: str) -> dict[int, str]: ...


class History:
    """Records from the ledger where that is complete, and from the source for the rest."""

    def __init__(self, sync: Sync[Any], span: Span) -> None:
        self.sync = sync
        self.model = sync.model
        self.span = span.within(Span(UNDATED.end, FOREVER))
        self.gaps = difference([self.span], sync.state.stored.covered)
        self.problem = ""
        """Why there still are gaps."""
        self._parts = [(sync, sync.state.stored.covered)]

    @contextmanager
    def filled_from_source(self, now: int) -> Iterator[None]:
        """Within the block there are no gaps, unless the source fails. The state is left alone."""
        if not self.gaps:
            yield
            return
        own = self.sync.state
        with ExitStack() as scratch:
            try:
                loaded = scratch.enter_context(load_once(own.name, own.model, now, self.sync.traffic, self.gaps, own))
            except SourceError as error:
                self.problem = str(error)
            else:
                self._parts.append((loaded.sync, self.gaps))
                self.gaps = []
            yield

    def reader(self) -> RecordReader:
        return self.sync.reader()

    def scan(self, span: Span, *, sample: bool = False) -> Iterator[Records]:
        return Joined([(sync.state.ledger, held) for sync, held in self._parts]).scan(span, sample=sample)

    def of_members(self, names: Iterable[str]) -> Iterator["History"]:
        parts = parts_of(self.sync.state, Joined([(self, [self.span])]))
        for name in names:
            own = copy(self)
            own.scan = parts.of(name).scan  # type: ignore[method-assign]
            yield own

    def count(self, specs: Sequence[ViewSpec], segments: SegmentGroups, now: int) -> list[View]:
        """Where the source does the binning, what was read from it here is binned as finely as the views need."""
        sync, _ = self._parts[-1]

        @lru_cache(maxsize=1)
        def histograms_on(generation: int) -> WindowHistograms:
            reader = sync.reader()
            reader.segments = segments
            histograms = WindowHistograms(self, reader)
            histograms.arrange(specs)
            return histograms

        if sync is not self.sync:
            sync.sharpen(lambda: histograms_on(sync.state.stored.generation), now)
        return histograms_on(sync.state.stored.generation).arrange(specs)

    def of(self, field: str) -> dict[int, str]:
        """The names of a field's codes."""
        return {code: name for sync, _ in self._parts for code, name in sync.state.names.of(field).items()}


class Cohorts:
    """For each version, in order of first prediction: the whole span, then each period that has rows.

    `by` is a period of the calendar, or a number of rows.
    """

    def __init__(self, history: Past, findings: Findings, by: str | int | None) -> None:
        self.progress = 0.0
        self._history = history
        self._model = history.model
        self._reader = history.reader()
        self._by = by
        self._now = findings.at
        self._mature = Span(NO_TIME, findings.at - self._model.maturity + 1)
        self._baselines = {version.name: version.own_baseline for version in findings.versions}
        # The pool of other values holds different ones in the baseline.
        usual = findings.baseline_aucs(findings.versions[-1]) if findings.versions else {}
        self._usual_aucs = {part: auc for part, auc in usual.items() if not part or part.value != OTHER}

    def __iter__(self) -> Iterator[Cohort]:
        history, totals = self._history, LedgerTotals(self._model, self._reader)
        for records in history.scan(history.span):
            totals.add(self._reader.chunks(records))
        names = history.of(VERSION)
        SegmentChoice(self._model, self._reader, history, history).cover(history.span.within(self._mature))
        in_order = sorted(totals.hourly_counts.items(), key=lambda item: item[1].starts[0])
        plans = [(code, dict(self._spans(code, hourly))) for code, hourly in in_order]
        share = 1 / max(1, sum(len(spans) for _, spans in plans))
        for code, spans in plans:
            for cohort in self._of_version(code, names.get(code, f"(version {code:x})"), spans):
                self.progress += share
                if cohort.figures.label_free.summary.predictions[0]:
                    yield cohort

    def _spans(self, code: int, hourly: HourlyCounts) -> Iterator[tuple[str, Span]]:
        asked = self._history.span
        rows = hourly.extent(asked)
        assert rows is not None
        yield WHOLE, rows
        if isinstance(self._by, int):
            yield from self._runs_of_rows(code, rows, self._by, hourly.counts[:, 0].sum())
        while isinstance(self._by, str) and rows:
            name, period = period_holding(rows.start, self._by, self._model)
            yield name, period.within(asked)
            rows = hourly.extent(Span(period.end, asked.end)) if period.end < asked.end else None

    def _runs_of_rows(self, code: int, span: Span, size: int, rows: float) -> Iterator[tuple[str, Span]]:
        """Each is named by its first and last row. Rows that share a time are not parted, so a run may be longer."""
        if rows > size * _MAX_RUNS:
            raise ConfigError(f"--by {size} makes over {_MAX_RUNS:,} cohorts: give at least {ceil(rows / _MAX_RUNS)}")
        start, before, seen, last = span.start, 0, 0, span.start
        for records in self._history.scan(span):
            if chunk := self._reader.chunks(records).get(code):
                amounts = np.ones(len(chunk.times)) if chunk.rows is None else chunk.rows
                firsts = np.flatnonzero(np.diff(chunk.times, prepend=last))
                earlier = seen + (amounts.cumsum() - amounts)[firsts]
                while (place := earlier.searchsorted(before + size)) < len(firsts):
                    end, until = int(chunk.times[firsts[place]]), int(earlier[place])
                    yield f"{before + 1}-{until}", Span(start, end)
                    start, before = end, until
                seen, last = seen + int(amounts.sum()), int(chunk.times[-1])
        yield f"{before + 1}-{seen}", Span(start, span.end)

    def _of_version(self, code: int, version: str, spans: Mapping[str, Span]) -> Iterator[Cohort]:
        if baseline := self._baselines.get(version):
            reference, normal = "the baseline", baseline
        elif self._model.columns.predicted_at is None:
            name, first = [*spans.items()][:2][-1]
            reference, normal = "all rows" if name == WHOLE else f"rows {name}", self._count(code, {first})[first]
        else:
            first_week = Span(spans[WHOLE].start, spans[WHOLE].start + WEEK).within(self._history.span)
            reference, normal = "the first 7 days", self._count(code, {first_week})[first_week]
        classes = [Part(None, name) for name in self._model.score_columns if self._model.multiclass]
        for batch in self._batches(spans):
            segments = self._reader.segments.segments if WHOLE in batch else []
            wanted = {part for span in batch.values() for part in (span, span.within(self._mature))}
            counted = self._count(code, wanted, segmented=bool(segments))
            parts = [*(Part(*segment) for segment in segments), *classes]
            for name, span in batch.items():
                drift = across_scores(counted[span].drifts_from(normal, calibrated=baseline is not None))
                figures = WindowFigures(name, span, counted[span.within(self._mature)], counted[span], drift)
                asked = self._history.span if name == WHOLE else span
                complete = not any(gap.within(asked).length for gap in self._history.gaps)
                yield Cohort(version, figures, complete, reference, parts, self._usual_aucs, baseline)

    def _batches(self, spans: Mapping[str, Span]) -> Iterator[dict[str, Span]]:
        waiting = iter(spans.items())
        if self._reader.segments.segments:
            yield dict(islice(waiting, 1))
        while batch := dict(islice(waiting, max(1, _HISTOGRAMS_AT_ONCE // len(self._model.score_columns)))):
            yield batch

    def _count(self, code: int, spans: set[Span], *, segmented: bool = False) -> dict[Span, Figures]:
        specs = [ViewSpec(code, span, Purpose.PUBLISHED, segmented, anchor=span) for span in spans]
        return {view.spec.span: view.figures for view in self._history.count(specs, self._reader.segments, self._now)}


def period_holding(instant: int, by: str, model: Model) -> tuple[str, Span]:
    """A day, ISO week, month, quarter or year of the source's calendar, and its name."""
    day = to_datetime(instant).astimezone(model.timezone).date()
    first, past = _days(day, by)
    # Where clocks go back over midnight, the old day's last minutes come again after the new day has begun.
    if _midnight(past, model) <= instant:
        first, past = _days(past, by)
    return first.strftime(_NAMES[by]).format((first.month + 2) // 3), Span(
        _midnight(first, model), _midnight(past, model)
    )


def _days(day: date, by: str) -> tuple[date, date]:
    if months := _MONTHS.get(by):
        first = date(day.year, day.month - (day.month - 1) % months, 1)
        return first, (first + timedelta(31 * months)).replace(day=1)
    first = day - timedelta(day.weekday() if by == "week" else 0)
    return first, first + timedelta(7 if by == "week" else 1)


def _midnight(day: date, model: Model) -> int:
    return model.instant(datetime.combine(day, time()))
