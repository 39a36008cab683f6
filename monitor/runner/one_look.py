"""The findings and cohorts of rows that are given for one look, as of the newest of them if they have times."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from monitor.aggregate.cells import CellReader
from monitor.aggregate.one_pass import Counted, count_in_one_pass
from monitor.evaluate.evaluator import Evaluator
from monitor.evaluate.snapshot import Findings
from monitor.evaluate.windows.histograms import WindowHistograms
from monitor.evaluate.windows.segments import SegmentGroups
from monitor.evaluate.windows.view import View, ViewSpec
from monitor.records.layout import Records, text_code
from monitor.runner.cohorts import WHOLE, Cohort, Cohorts, History
from monitor.runner.loading import load_once
from monitor.settings.schema import Model
from monitor.sync.base import Traffic
from monitor.times import ALWAYS, FOREVER, NO_TIME, UNDATED, Span

_CELLS_AT_ONCE = 65_536


class Look(NamedTuple):
    findings: Findings
    cohorts: list[Cohort]


class _TooCoarseError(Exception):
    """The cells cannot give some figure as closely as is promised, or a window or baseline cuts through some."""


def look_at(name: str, model: Model, span: Span, by: str | int | None, now: int, traffic: Traffic) -> dict[str, Look]:
    """By member. Cells are many times faster than rows, but cannot be parted within their period."""
    with suppress(_TooCoarseError):
        may_count = span == ALWAYS and not model.baseline.model_fields_set and not model.for_each
        if may_count and not isinstance(by, int) and (counted := count_in_one_pass(model, by, traffic)):
            return {name: _CellStore(model, counted).look(by, now)}
    traffic.rows_read = 0
    with load_once(name, model, FOREVER, traffic, [ALWAYS]) as loaded:
        looks, members = {}, loaded.members
        for own, history in zip(members, History(loaded.sync, span).of_members(members), strict=True):
            hourly_counts = members[own].evaluator.totals.hourly_counts.values()
            newest = max((int(hourly.turning_points[-1]) - 1 for hourly in hourly_counts), default=now)
            findings = members[own].evaluator.evaluate(_look_time(model, members[own].evaluator, newest, now))
            history.span = history.span.within(Span(NO_TIME, newest + 1))
            looks[own] = Look(findings, [*Cohorts(history, findings, by)])
        return looks


def _look_time(model: Model, evaluator: Evaluator, newest: int, now: int) -> int:
    """Rows that were written long ago have not stopped coming."""
    return newest if model.columns.predicted_at else max(newest, evaluator.totals.labels.newest(now) or now)


class _CellStore:
    def __init__(self, model: Model, counted: Counted) -> None:
        self.model = model
        self.span = Span(UNDATED.end, int(counted.cells["last_predicted"].max()) + 1)
        self.gaps: list[Span] = []
        self._counted = counted
        self._times = np.ascontiguousarray(counted.cells["time"])

    def look(self, by: str | None, now: int) -> Look:
        evaluator = Evaluator(self.model, self.reader(), self, self._counted.names, {})
        findings = evaluator.evaluate(_look_time(self.model, evaluator, self.span.end - 1, now))
        _refuse_if_short(evaluator.histograms)
        edges = {edge for version in findings.versions for window in version.windows for edge in window.span}
        if any(((self._times < edge) & (edge <= self._counted.cells["last_predicted"])).any() for edge in edges):
            raise _TooCoarseError
        versions = [replace(one, rows=self._to_its_last_row(one.name, one.rows)) for one in findings.versions]
        cohorts = [
            one._replace(figures=replace(one.figures, span=self._to_its_last_row(one.version, one.figures.span)))
            if one.figures.name == WHOLE
            else one
            for one in Cohorts(self, findings, by)
        ]
        return Look(replace(findings, versions=versions), cohorts)

    def _to_its_last_row(self, version: str, span: Span) -> Span:
        """A version's whole span would end where its last period starts."""
        cells = self._counted.cells
        own = cells["version"] == text_code(version) if self._counted.layout.versioned else slice(None)
        return Span(span.start, int(cells["last_predicted"][own].max(initial=span.start)) + 1)

    def reader(self) -> CellReader:
        return CellReader(self.model, self._counted.layout, [self._counted.grid])

    def scan(self, span: Span, *, sample: bool = False) -> Iterator[Records]:
        first, past = self._times.searchsorted(span).tolist()
        for start in range(first, past, _CELLS_AT_ONCE * (1 + sample * (past - first) // _CELLS_AT_ONCE // 2)):
            yield self._counted.cells[start : min(past, start + _CELLS_AT_ONCE)]

    def count(self, specs: Sequence[ViewSpec], segments: SegmentGroups, now: int) -> list[View]:
        reader = self.reader()
        reader.segments = segments
        histograms = WindowHistograms(self, reader)
        views = histograms.arrange(specs)
        _refuse_if_short(histograms)
        return views

    def of(self, field: str) -> dict[int, str]:
        return self._counted.names.of(field)


def _refuse_if_short(histograms: WindowHistograms) -> None:
    if histograms.falling_short():
        raise _TooCoarseError
