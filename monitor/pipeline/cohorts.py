"""Figures by prediction date over any stretch of the past, also one that the ledger no longer has."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from monitor.errors import SourceError
from monitor.pipeline.counting.board import Board
from monitor.pipeline.counting.census import Calendar, Census
from monitor.pipeline.counting.view import Figures, Lens, Purpose
from monitor.pipeline.follower import open_intake
from monitor.pipeline.intake.base import Intake
from monitor.pipeline.names import VERSION
from monitor.pipeline.snapshot import Findings, WindowFigures
from monitor.records import Records
from monitor.settings.schema import Model
from monitor.state.documents import Documents
from monitor.state.store import Store
from monitor.stats.drift import across_scores
from monitor.times import FOREVER, NO_TIME, UNDATED, WEEK, Span, difference, to_datetime

WHOLE = "total"

# A view takes up to about 1 MB for each score, so only so many are held at a time.
_HISTOGRAMS_AT_ONCE = 64
_NAMES = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}


class Cohort(NamedTuple):
    version: str
    figures: WindowFigures
    """Those that need labels are of the mature rows alone."""
    complete: bool
    """False if part of it is in neither the state nor a source that answers."""
    psi_reference: str


class History:
    """Records from the ledger where that is complete, and from the source for the rest."""

    def __init__(self, intake: Intake, span: Span) -> None:
        self.intake = intake
        self.span = span.within(Span(UNDATED.end, FOREVER))
        self.gaps = difference([self.span], intake.edition.kept)
        self.problem = ""
        """Why there still are gaps."""
        self._parts = [(intake, intake.edition.kept)]

    @contextmanager
    def filled_from_source(self, now: int) -> Iterator[None]:
        """Within the block there are no gaps, unless the source fails. The state is left alone."""
        if not self.gaps:
            yield
            return
        own = self.intake
        with Store.scratch() as store:
            # Starting from the state's edition gives labels the same codes in both ledgers, and bins that add up.
            with store.writing() as connection:
                edition = replace(own.edition, kept=[], pinned=[])
                documents = {"edition": edition.to_json(), "grids": own.documents.get("grids")}
                Documents(store, own.name).save(connection, documents)
            with closing(open_intake(own.name, own.model, store, own.traffic)) as intake:
                try:
                    intake.load(self.gaps, now)
                except SourceError as error:
                    self.problem = str(error)
                else:
                    self._parts.append((intake, self.gaps))
                    self.gaps = []
                yield

    def scan(self, span: Span, *, sample: bool = False) -> Iterator[Records]:
        for intake, held in self._parts:
            for part in held:
                if (wanted := part.within(span)).length:
                    yield from intake.ledger.scan(wanted, sample=sample)

    def count(self, lenses: Mapping[Span, Lens], now: int) -> Board[Span]:
        """Where the source does the binning, what was read from it here is binned as finely as the views need."""
        intake, _ = self._parts[-1]
        max_fpr = np.array([rate.value for rate in intake.model.max_fpr])

        @lru_cache(maxsize=1)
        def board_on(generation: int) -> Board[Span]:
            board: Board[Span] = Board(self, intake.reading(), max_fpr)
            board.arrange(lenses)
            return board

        if intake is not self.intake:
            intake.sharpen(lambda: board_on(intake.edition.generation), now)
        return board_on(intake.edition.generation)

    def version_names(self) -> dict[int, str]:
        return {code: name for intake, _ in self._parts for code, name in intake.names.of(VERSION).items()}


class Cohorts:
    """For each version, in order of first prediction: the whole span, then each day, week or month that has rows."""

    def __init__(self, history: History, findings: Findings, by: str | None) -> None:
        self.progress = 0.0
        self._history = history
        self._model = history.intake.model
        self._reading = history.intake.reading()
        self._by = by
        self._now = findings.at
        self._mature = Span(NO_TIME, findings.at - self._model.maturity + 1)
        self._baselines = {version.name: version.baseline for version in findings.versions}

    def __iter__(self) -> Iterator[Cohort]:
        history, census = self._history, Census(self._model, self._reading)
        for records in history.scan(history.span):
            census.add(self._reading.chunks(records))
        names = history.version_names()
        in_order = sorted(census.calendars.items(), key=lambda item: item[1].starts[0])
        plans = [(code, dict(self._spans(calendar))) for code, calendar in in_order]
        share = 1 / max(1, sum(len(spans) for _, spans in plans))
        for code, spans in plans:
            for cohort in self._of_version(code, names.get(code, f"(version {code:x})"), spans):
                self.progress += share
                if cohort.figures.label_free.summary.predictions[0]:
                    yield cohort

    def _spans(self, calendar: Calendar) -> Iterator[tuple[str, Span]]:
        asked = self._history.span
        rows = calendar.extent(asked)
        assert rows is not None
        yield WHOLE, rows
        while self._by and rows:
            name, period = period_holding(rows.start, self._by, self._model)
            yield name, period.within(asked)
            rows = calendar.extent(Span(period.end, asked.end)) if period.end < asked.end else None

    def _of_version(self, code: int, version: str, spans: Mapping[str, Span]) -> Iterator[Cohort]:
        if baseline := self._baselines.get(version):
            reference, normal = "the baseline", baseline.labeled
        else:
            first_week = Span(spans[WHOLE].start, spans[WHOLE].start + WEEK).within(self._history.span)
            reference, normal = "the first 7 days", self._count(code, {first_week})[first_week]
        waiting = iter(spans.items())
        while batch := dict(islice(waiting, max(1, _HISTOGRAMS_AT_ONCE // len(self._model.score_columns)))):
            counted = self._count(code, {part for span in batch.values() for part in (span, span.within(self._mature))})
            for name, span in batch.items():
                drift = across_scores(counted[span].drifts_from(normal, calibrated=baseline is not None))
                figures = WindowFigures(name, span, counted[span.within(self._mature)], counted[span], drift)
                asked = self._history.span if name == WHOLE else span
                complete = not any(gap.within(asked).length for gap in self._history.gaps)
                yield Cohort(version, figures, complete, reference)

    def _count(self, code: int, spans: set[Span]) -> dict[Span, Figures]:
        board = self._history.count({span: Lens(code, span, Purpose.PUBLISHED) for span in spans}, self._now)
        return {span: view.figures for span, view in board.views.items()}


def period_holding(instant: int, by: str, model: Model) -> tuple[str, Span]:
    """A day, an ISO week or a month of the source's calendar, and its name."""
    day = to_datetime(instant).astimezone(model.source.timezone).date()
    first, past = _days(day, by)
    # Where clocks go back over midnight, the old day's last minutes come again after the new day has begun.
    if _midnight(past, model) <= instant:
        first, past = _days(past, by)
    return first.strftime(_NAMES[by]), Span(_midnight(first, model), _midnight(past, model))


def _days(day: date, by: str) -> tuple[date, date]:
    if by == "month":
        return day.replace(day=1), (day.replace(day=1) + timedelta(31)).replace(day=1)
    first = day - timedelta(day.weekday() if by == "week" else 0)
    return first, first + timedelta(7 if by == "week" else 1)


def _midnight(day: date, model: Model) -> int:
    return model.instant(datetime.combine(day, time()))
