"""What the whole ledger holds, whatever the windows: each version's rows by hour, and arrivals."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from monitor.arrays import Floats, Indices, Ints, among, distinct, starts_of_runs
from monitor.evaluate.alerts.staleness import Arrivals
from monitor.evaluate.windows.chunks import Chunk, RecordReader, RecordStore, check_version_count
from monitor.records.layout import NO_LABEL, Records
from monitor.settings.spec import ModelSpec
from monitor.stats.tally import NEGATIVE, POSITIVE
from monitor.times import DAY, FOREVER, HOUR, NO_TIME, WEEK, Span


class HourlyCounts:
    """One version's rows in each hour that has any."""

    def __init__(self, classes: int) -> None:
        self.starts: Ints = np.empty(0, np.int64)
        self.counts: Floats = np.empty((0, 1 + classes))
        """All rows, then the labels of each class."""
        self._extremes: Ints = np.empty((0, 2), np.int64)

    @classmethod
    def merged(cls, parts: Sequence["HourlyCounts"]) -> "HourlyCounts":
        """Of one or more versions together."""
        if len(parts) == 1:
            return parts[0]
        whole = cls(parts[0].counts.shape[1] - 1)
        whole._make_room(distinct(np.concatenate([part.starts for part in parts])))
        for part in parts:
            whole._add(whole.starts.searchsorted(part.starts), part.counts, *part._extremes.T)
        return whole

    def rows_in(self, span: Span) -> float:
        """This and the next go by whole hours."""
        return float(self.counts[self.hours_in(span), 0].sum())

    def labels_in(self, span: Span) -> float:
        """Of the rarest class."""
        return float(self.counts[self.hours_in(span), 1:].sum(axis=0).min())

    def add(self, chunk: Chunk) -> None:
        hours = chunk.times // HOUR
        firsts = starts_of_runs(hours).nonzero()[0]
        starts = hours[firsts] * HOUR
        self._make_room(starts)
        kinds = chunk.kinds
        classes = [kinds[0] == NEGATIVE] * (len(kinds) == 1) + [of_class == POSITIVE for of_class in kinds]
        counts = [
            np.add.reduceat(members if chunk.rows is None else members * chunk.rows, firsts, dtype=float)
            for members in (np.ones(len(hours), bool), *classes)
        ]
        lasts = np.concatenate([firsts[1:], [0]]) - 1
        self._add(self.starts.searchsorted(starts), np.transpose(counts), chunk.times[firsts], chunk.times[lasts])

    def _make_room(self, starts: Ints) -> None:
        if len(new := starts[~among(starts, self.starts)]):
            starts = np.concatenate([self.starts, new])
            order = starts.argsort(kind="stable")
            self.starts = starts.take(order)
            self.counts = np.concatenate([self.counts, np.zeros((len(new), self.counts.shape[1]))]).take(order, axis=0)
            self._extremes = np.concatenate([self._extremes, [(FOREVER, NO_TIME)] * len(new)]).take(order, axis=0)

    def _add(self, places: Indices, counts: Floats, firsts: Ints, lasts: Ints) -> None:
        self.counts[places] += counts
        self._extremes[places, 0] = np.minimum(self._extremes[places, 0], firsts)
        self._extremes[places, 1] = np.maximum(self._extremes[places, 1], lasts)
        if not self.counts[places, 0].all():
            keep = self.counts[:, 0] != 0
            self.starts, self.counts, self._extremes = self.starts[keep], self.counts[keep], self._extremes[keep]

    def extent(self, span: Span) -> Span | None:
        """From the first row in a span to just past the last. It may be up to an hour too wide, never too narrow."""
        first = int(self._extremes[:, 1].searchsorted(span.start))
        past = int(self._extremes[:, 0].searchsorted(span.end))
        if first >= past:
            return None
        return Span(int(self._extremes[first, 0]), int(self._extremes[past - 1, 1]) + 1).within(span)

    @property
    def turning_points(self) -> Ints:
        """Where each hour's rows start and end."""
        points: Ints = (self._extremes + np.array([0, 1])).ravel()
        return points

    def usual_gap(self) -> int:
        """The longest pause that has had its like in the last two weeks of rows."""
        extremes = self._extremes[self.starts > self.starts[-1] - 2 * WEEK - DAY]
        return int(np.sort(np.append([0, 0], extremes[1:, 0] - extremes[:-1, 1]))[-2])

    def rows_before(self, instants: Ints) -> Floats:
        """Taking each hour's rows to be evenly spread."""
        running = np.repeat(np.append(0, self.counts[:, 0].cumsum()), 2)[1:-1]
        rows: Floats = np.interp(instants, self.turning_points, running)
        return rows

    def hours_in(self, span: Span) -> slice:
        """The hours that start in a span, or hold its start."""
        return slice(*self.starts.searchsorted([span.start - HOUR + 1, span.end]).tolist())


class LedgerTotals:
    def __init__(self, model: ModelSpec, reader: RecordReader) -> None:
        self.hourly_counts: dict[int, HourlyCounts] = {}
        self.predictions = Arrivals(model.alerts.predictions_stale.min_silence)
        self.labels = Arrivals(model.alerts.labels_stale.min_silence)
        self._reader = reader
        self._rows_by_label = np.zeros(256)

    @property
    def rows(self) -> int:
        return int(sum(hourly.counts[:, 0].sum() for hourly in self.hourly_counts.values()))

    def count(self, records: RecordStore, *spans: Span) -> Self:
        for span in spans:
            for chunk in records.scan(span):
                self.add(self._reader.chunks(chunk))
        return self

    def add(self, chunks: Mapping[int, Chunk]) -> None:
        for version, chunk in chunks.items():
            hourly = self.hourly_counts.setdefault(version, HourlyCounts(max(2, len(self._reader.layout.scores))))
            hourly.add(chunk)
            if not len(hourly.starts):
                del self.hourly_counts[version]
            self.predictions.add(chunk.arrivals)
            self._rows_by_label += np.bincount(chunk.labels, chunk.rows, len(self._rows_by_label))
        check_version_count(len(self.hourly_counts))
        self._reader.label_classes.refuse_third_label(self._rows_by_label)

    def add_labels(self, records: Records, seen_at: int | None = None) -> None:
        """A label with no time of its own arrived when it was first seen, if that is known."""
        times = distinct(self._reader.label_times(records)[records["label"] != NO_LABEL])
        if len(times) and times[0] == NO_TIME:
            times = times[1:] if seen_at is None else np.sort(np.append(times[1:], seen_at))
        self.labels.add(times)

    def span_holding(self, rows: int, before: int) -> Span:
        """A span that ends at `before` and holds about this many rows; from the very start if there are fewer."""
        hourly_counts = self.hourly_counts.values()
        instants = distinct(np.concatenate([[before], *(hourly.turning_points for hourly in hourly_counts)]))
        instants = instants[instants <= before]
        earlier = sum((hourly.rows_before(instants) for hourly in hourly_counts), np.zeros(len(instants)))
        if (wanted := earlier[-1] - rows) <= 0:
            return Span(NO_TIME, before)
        return Span(min(before - 1, int(np.interp(wanted, earlier, instants))), before)
