"""How long labels take to come."""

from dataclasses import replace
from itertools import chain
from math import sqrt
from typing import NamedTuple

import numpy as np

from monitor.arrays import Ints
from monitor.inspection.mapping.reading import Reading
from monitor.inspection.sample import UTC, Values, read_sample
from monitor.settings.values import parse_duration
from monitor.source.conditions import select_spans
from monitor.source.decoding.instants import UNREADABLE
from monitor.source.relation import Column, Kind
from monitor.times import DAY, HOUR, Span, spell_duration

WAITS = (
    *("10m", "1h", "3h", "6h", "12h", "1d", "2d", "3d", "7d", "14d", "30d", "45d", "60d", "90d", "120d", "180d"),
    *("270d", "1y", "400d", "550d", "2y", "3y", "5y"),
)
"""The maturities that are proposed."""

_FULL_SHARE = 0.8
_ROWS_OF_AN_AGE = 200
_MISSED = 10


class Delay(NamedTuple):
    median: int
    most: int
    """By then 90% have come."""
    nearly_all: int
    in_bulk: bool
    """The labels were written in one go, so their times say nothing about how long labels take."""

    def __str__(self) -> str:
        if self.in_bulk:
            return "labels were written in one go, so their delay is unknown"
        if not self.most:
            return "labels come with their predictions"
        return f"half of the labels come within {spell_duration(self.median)}, 90% within {spell_duration(self.most)}"


def measure_delay(predicted: Ints, labeled: Ints) -> Delay | None:
    """From the times of rows that have a label."""
    dated = (predicted > UNREADABLE) & (labeled > UNREADABLE)
    if not dated.any():
        return None
    # The slow labels of recent rows have not come yet, which would make labels look faster than they are.
    older = dated & (predicted <= np.median(predicted[dated]))
    predicted, labeled = predicted[older], labeled[older]
    median, most, nearly_all = map(int, np.quantile((labeled - predicted).clip(0), [0.5, 0.9, 0.99]))
    written_over = np.ptp(np.quantile(labeled, [0.05, 0.95]))
    return Delay(median, most, nearly_all, bool(np.ptp(predicted) > max(DAY, 20 * written_over)))


def waits_as_negative(reading: Reading) -> bool:
    """Whether a label that has not come could only look like a negative."""
    label = reading.label
    return bool(reading.classes.negative and not reading.labeled_at and label.among(label.classes).all())


def wait_for_labels(reading: Reading, now: int) -> str | None:
    """For labels without times: the least age at which rows have about their usual share. None if the newest do."""
    if reading.predicted_at is None or (reading.join and not (reading.table.whole and reading.join.table.whole)):
        return None
    predicted, by_default = reading.predicted_at.instants, waits_as_negative(reading)
    classes = reading.classes.positive if by_default else [*chain(*reading.classes.groups.values())]
    dated = np.flatnonzero((predicted > UNREADABLE) & (predicted <= now))
    order = dated[predicted[dated].argsort(kind="stable")]
    times, labeled = predicted[order], reading.label.among(classes)[order]
    if not labeled.any():
        return None
    usual, waited = float(labeled[times <= np.median(times[labeled])].mean()), False
    size = max(_ROWS_OF_AN_AGE, min(int(2 * _MISSED / usual), len(times) // 10) * by_default)
    for wait in ("0s", *WAITS):
        if (end := now - parse_duration(wait)) < times[0]:
            break
        if reading.table.whole:
            rows = labeled[: times.searchsorted(end, "right")][-min(size, len(times) // 10 + 1) :]
        else:
            width = max((now - end) // 10, int(np.ptp(times)) * size // len(times), HOUR)
            rows = _labels_within(reading, reading.predicted_at.column, Span(end - width, end), size).among(classes)
        # The share of positives may really fall, but not to nothing.
        if by_default and len(rows) and not waited and not _MISSED * (1 + rows.sum()) <= usual * len(rows) < len(rows):
            return None
        if len(rows) and rows.mean() >= _FULL_SHARE * usual - 3 * sqrt(usual * (1 - usual) / len(rows)):
            return wait if waited else None
        waited |= len(rows) > 0
    return None


def _labels_within(reading: Reading, time: Column, span: Span, rows: int) -> Values:
    relation = reading.table.relation([time.name, reading.label.name])
    with reading.table.database.session() as session:
        if time.kind is Kind.ANY:
            time = replace(time, kind=session.dialect.time_kind(session, relation, time) or Kind.ANY)
        within = select_spans(session.dialect, time, [span], UTC).sql
        return read_sample(session, relation, [reading.label.column], rows, within)[0]
