"""Fills the ledger with one record per prediction."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from monitor.aliases import Json
from monitor.arrays import Ints, distinct
from monitor.evaluate.windows.totals import LedgerTotals
from monitor.records.batch import Batch
from monitor.records.labels import LabelClasses
from monitor.records.layout import Records, converted
from monitor.records.operations import pick
from monitor.settings.schema import Model
from monitor.source.cursors import Cursors
from monitor.source.feed import label_feed, prediction_feed
from monitor.state.ledger import Ledger
from monitor.state.ordering import BY_ID
from monitor.state.spill import Spill
from monitor.state.store import Store
from monitor.sync.base import OnChange, Repairs, Traffic
from monitor.sync.by_id import SyncById
from monitor.sync.guards import labels_purged_before, refuse_empty_source, refuse_large_loss
from monitor.sync.merging import (
    AfterPoll,
    AfterReading,
    Settle,
    also_in,
    changed_ids,
    differing,
    latest,
    resolve,
    with_ids,
)
from monitor.sync.model_state import ModelState
from monitor.sync.overlap import Overlap
from monitor.sync.purge_front import predictions_by, purge_front
from monitor.sync.stored_settings import Mode, StoredSettings, label_relation_digest, refuse_to_lose
from monitor.times import ALWAYS, DAY, FOREVER, NO_TIME, UNDATED, Span, union

_READING_SHARE = 0.8
_LARGE_POLL = 500_000


class _Difference(NamedTuple):
    """The ids on which ledger and source differ, and their rows."""

    ids: Ints
    held: Records
    resolved: Records
    predictions: Records
    labels: Records


class _Read(NamedTuple):
    predictions: Records
    labels: Records


class RowsSync(SyncById):
    def __init__(self, name: str, model: Model, store: Store, traffic: Traffic) -> None:
        def open_ledger(stored: StoredSettings) -> Ledger:
            return Ledger(store, name, stored.generation, stored.layout.dtype)

        super().__init__(ModelState(name, model, store, Mode("rows"), open_ledger), traffic)
        self._last_read: _Read | None = None
        """The end of the last poll, while nothing else has changed the ledger."""
        self._label_classes = LabelClasses(model, self.state.layout)
        self._predictions = prediction_feed(model, self.state.layout)
        self._labels = label_feed(model, self.state.layout) if model.label_source else None
        saved = self.state.documents.get("cursors") if self.state.is_current else {}
        self._cursors: dict[str, Cursors] = {
            name: Cursors.from_json(saved[name]) for name in ("predictions", "labels") if name in saved
        }

    def oldest(self) -> int | None:
        return self._predictions.oldest()

    def close(self) -> None:
        for feed in filter(None, (self._predictions, self._labels)):
            feed.close()

    def load(self, spans: list[Span], now: int) -> None:
        old, self._last_read = self.state.stored if self.state.has_ledger else None, None
        spans = union([UNDATED, *spans, *(old.kept if old else ())])
        cursors = {"predictions": Cursors(), "labels": Cursors()}
        with self._spills() as (held, predictions, labels):
            self._gather(
                self._with_progress(self._predictions.read(spans, cursors["predictions"], now), now), predictions
            )
            if self._labels:
                self._gather(self._labels.read([ALWAYS], cursors["labels"], now), labels)
            settle, settle_labels = AfterReading([ALWAYS], NO_TIME), AfterReading([ALWAYS], NO_TIME)
            oldest = None
            if old:
                for records in self.state.ledger.scan(ALWAYS):
                    held.add(converted(records, old.layout, self.state.layout))
                oldest = self._front_of_source(old, now)
                horizon = self._history_before(old, oldest, Overlap.of(held, predictions, old.oldest or NO_TIME))
                refuse_to_lose(self.state.ledger.scan(Span(NO_TIME, horizon)), old.layout, self.state.layout)
                settle = AfterReading([ALWAYS], horizon, self._label_classes)
                if old.label_relation == label_relation_digest(self.model):
                    settle_labels = AfterReading([ALWAYS], self._labels_purged_before(now))
            chunks = (self._resolve(step, settle, settle_labels) for step in Spill.in_step([held, predictions, labels]))
            self.publish_generation(self.state.next_settings(spans, oldest), chunks, _saved(cursors, now))
        self._cursors = cursors

    def poll(self, now: int, on_change: OnChange) -> None:
        cursors = {name: cursor.copy() for name, cursor in self._cursors.items()}
        floor = self.state.stored.kept[-1].start
        seen, self._last_read = self._last_read, None
        with self._spills() as (held, predictions, labels):
            self._gather(self._predictions.changes(cursors["predictions"], now, floor), predictions)
            if self._labels:
                self._gather(self._labels.changes(cursors["labels"], now, floor), labels)
            if predictions.rows > max(_LARGE_POLL, self.state.ledger.rough_size):
                # Changing most of a ledger page by page costs far more than writing it anew.
                for records in self.state.ledger.scan(ALWAYS):
                    held.add(records)
                chunks = (self._resolve_poll(step) for step in Spill.in_step([held, predictions, labels]))
                stored = replace(self.state.stored, generation=self.state.stored.generation + 1)
                self.publish_generation(stored, chunks, _saved(cursors, now))
            elif predictions.rows or labels.rows:
                for incoming, incoming_labels in Spill.in_step([predictions, labels]):
                    self._take_in(latest(incoming), latest(incoming_labels), seen, on_change)
                self.state.save({"cursors": _saved(cursors, now)})
        self._cursors = cursors

    def audit(
        self, spans: list[Span], now: int, counted: int, totals: LedgerTotals, on_change: OnChange, *, force: bool
    ) -> Repairs:
        self._last_read = None
        # A label seldom comes long before its prediction; the audit that reaches the ledger's start reads them all.
        label_spans = [ALWAYS] if spans[0].start == NO_TIME else [UNDATED, Span(spans[0].start - DAY, FOREVER)]
        with self._spills() as spills:
            held, predictions, labels = spills
            self._gather(self._predictions.read(spans), predictions)
            if self._labels:
                self._gather(self._labels.read(label_spans), labels)
            oldest = self.oldest()
            if not force:
                refuse_empty_source(oldest, counted)
                kept, rows_by_day = self.state.stored.kept, totals.rows_by_day
                oldest = oldest and purge_front(self.state.ledger, kept, rows_by_day, self._predictions, oldest, now)
            settle = AfterReading(spans, NO_TIME if force or oldest is None else oldest, self._label_classes)
            settle_labels = AfterReading(label_spans, NO_TIME if force else self._labels_purged_before(now))
            held_labels = 0
            for span in spans:
                for records in self.state.ledger.scan(span):
                    held.add(records)
                    held_labels += int(np.count_nonzero(records["label"]))
            repairs = Repairs(predictions.rows + labels.rows)
            if self._survey(self._differences(spills, settle, settle_labels), counted, held_labels, force=force):
                for found in self._differences(spills, settle, settle_labels):
                    old = self.state.ledger.lookup(found.ids)
                    new = self._resolve((old, found.predictions, found.labels), settle, settle_labels)
                    repairs = _with_repairs(repairs, *self.commit(old, new, on_change), now)
        self.state.stored = replace(self.state.stored, oldest=oldest)
        self.state.save({"edition": self.state.stored.to_json()})
        return repairs

    def _differences(self, spills: Sequence[Spill], settle: Settle, settle_labels: Settle) -> Iterator[_Difference]:
        for held, predictions, labels in Spill.in_step(spills):
            if len(labels):
                # The other labels belong to predictions outside the audited spans.
                labels = with_ids(labels, distinct(np.concatenate([held["id"], predictions["id"]])))
            resolved = self.within_kept(self._resolve((held, predictions, labels), settle, settle_labels))
            if len(ids := changed_ids(held, resolved)):
                yield _Difference(ids, *(with_ids(rows, ids) for rows in (held, resolved, predictions, labels)))

    def _survey(self, differences: Iterable[_Difference], rows: int, labels: int, *, force: bool) -> bool:
        """Whether there is anything to repair. Raises if the repair would more likely be a mistake."""
        differs, lost_rows, lost_labels = False, 0, 0
        for found in differences:
            before, after = (
                pick(records, self._label_classes.usable(records)) for records in (found.held, found.resolved)
            )
            differs, lost_rows = True, lost_rows + int((~also_in(before, after)).sum())
            lost_labels += int(np.count_nonzero(found.held["label"]) - np.count_nonzero(found.resolved["label"]))
        if not force:
            refuse_large_loss(self.model, lost_rows, rows, lost_labels, labels)
        return differs

    def _take_in(self, predictions: Records, labels: Records, seen: _Read | None, on_change: OnChange) -> None:
        """Most rows are the lookback's, and the same as last time; looking those up would cost a page each."""
        read = _Read(predictions, labels)
        news = (
            read
            if seen is None
            else [pick(rows, differing(rows, before)) for rows, before in zip(read, seen, strict=True)]
        )
        if len(ids := distinct(np.concatenate([rows["id"] for rows in news]))):
            predictions, labels = with_ids(predictions, ids), with_ids(labels, ids)
            old = self.state.ledger.lookup(ids, None if self.state.layout.versioned else predictions)
            self.commit(old, self._resolve_poll((old, predictions, labels)), on_change)
        self._last_read = read

    def _resolve(self, step: Sequence[Records], settle: Settle, settle_labels: Settle) -> Records:
        held, predictions, labels = step
        return resolve(held, predictions, labels, settle, settle_labels if self._labels else None)

    def _resolve_poll(self, step: Sequence[Records]) -> Records:
        return self._resolve(step, AfterPoll(self._predictions), AfterPoll(self._labels or self._predictions))

    def _front_of_source(self, old: StoredSettings, now: int) -> int | None:
        """`start_of_source`, had an audit just run. It is asked without `where`, which would pass for a purge."""
        if (oldest := self.oldest()) is None:
            return None
        rows_by_day = predictions_by(DAY, self.state.ledger.scan(Span(UNDATED.end, FOREVER)))
        source = self.model.source.model_copy(update={"where": None})
        with closing(
            prediction_feed(self.model.model_copy(update={"source": source}), self.state.layout)
        ) as unfiltered:
            front = purge_front(self.state.ledger, old.kept, rows_by_day, unfiltered, oldest, now)
        return max(front, self.start_of_source(old) or front)

    def _history_before(self, old: StoredSettings, oldest: int | None, overlap: Overlap) -> int:
        """The held time before which a row that did not come again counts as purged."""
        horizon = self.purged_before(old, oldest, overlap.first_shared if overlap.is_a_purge else NO_TIME)
        # Under another column or zone, the source's oldest time says nothing about the held ones.
        if (old.time_column, old.zone) != (self.model.columns.predicted_at, self.model.source.timezone.key):
            return overlap.first_shared if overlap.is_a_purge else min(horizon, overlap.first_shared)
        return horizon

    def _labels_purged_before(self, now: int) -> int:
        return labels_purged_before(self._labels.oldest() if self._labels else None, now)

    @contextmanager
    def _spills(self) -> Iterator[tuple[Spill, Spill, Spill]]:
        """For held records, predictions and labels."""
        dtype = self.state.layout.dtype
        with Spill(dtype, BY_ID) as held, Spill(dtype, BY_ID) as predictions, Spill(dtype, BY_ID) as labels:
            yield held, predictions, labels

    def _gather(self, batches: Iterable[Batch], spill: Spill) -> None:
        for batch in batches:
            self.traffic.rows_read += len(batch.records)
            self.traffic.examples |= batch.examples
            self.state.names.learn(batch, self.state.layout)
            spill.add(batch.records)

    def _with_progress(self, batches: Iterable[Batch], now: int) -> Iterator[Batch]:
        """Tables are mostly stored in order of time, which tells how far a read has come without a count."""
        first = now - 1
        for batch in batches:
            if len(times := batch.records["time"][::64]) and (typical := int(np.median(times))) > NO_TIME:
                first = min(first, typical)
                self.traffic.progress = max(
                    self.traffic.progress, _READING_SHARE * min(1, (typical - first) / (now - first))
                )
            yield batch
        self.traffic.progress = _READING_SHARE


def _saved(cursors: dict[str, Cursors], now: int) -> Json:
    return {name: cursor.to_json() for name, cursor in cursors.items()} | {"at": now}


def _with_repairs(repairs: Repairs, old: Records, new: Records, polled_at: int) -> Repairs:
    """Rows written since the poll are news, not repairs."""
    news = distinct(new["id"][np.maximum(new["time"], new["labeled_at"]) >= polled_at])
    before, after = (np.setdiff1d(records["id"], news) for records in (old, new))
    both = len(np.intersect1d(before, after))
    return Repairs(
        repairs.rows_checked,
        repairs.added + len(after) - both,
        repairs.changed + both,
        repairs.removed + len(before) - both,
    )
