"""Fills the ledger with one histogram for each period."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from monitor.aggregate.cells import CellReader
from monitor.aggregate.comparing import Totals, is_same, rows_that_differ
from monitor.aggregate.counter import PeriodCounter
from monitor.aggregate.delays import delay_bounds
from monitor.aggregate.grids import EngineGrids
from monitor.aggregate.ledger import PeriodLedger
from monitor.aggregate.period import Period
from monitor.aggregate.purges import Purges, lost_predictions
from monitor.aggregate.sql.changes import Changes
from monitor.aggregate.sql.source import Source
from monitor.aggregate.sql.tables import Tables
from monitor.aliases import Json
from monitor.evaluate.windows.chunks import RecordReader
from monitor.evaluate.windows.histograms import WindowHistograms
from monitor.evaluate.windows.totals import LedgerTotals
from monitor.evaluate.windows.view import View
from monitor.settings.schema import Model
from monitor.source.cursors import Cursors
from monitor.state.blobs import discard_generations
from monitor.state.store import Store
from monitor.sync.base import OnChange, Repairs, Sync, Traffic
from monitor.sync.guards import refuse_empty_source, refuse_large_loss
from monitor.sync.model_state import ModelState
from monitor.sync.stored_settings import Mode, StoredSettings, label_relation_digest
from monitor.times import ALWAYS, FOREVER, UNDATED, Span, difference, intersection, union

_SHARPENING_ROUNDS = 5
_PERIODS_PER_SWEEP = 16


class _Change(NamedTuple):
    old: Period | None
    new: Period | None


class AggregateSync(Sync[PeriodLedger]):
    def __init__(self, name: str, model: Model, store: Store, traffic: Traffic) -> None:
        def open_ledger(stored: StoredSettings) -> PeriodLedger:
            return PeriodLedger(store, name, stored.generation, stored.layout)

        super().__init__(ModelState(name, model, store, _mode(model), open_ledger), traffic)
        self.period = model.source.period
        self._source = Source(model)
        self._plain = RecordReader(model, self.state.layout)
        self._counter = PeriodCounter(model, self.state.layout, self._plain.direction, self.state.names, traffic)
        self._grids = self._new_grids(self.state.documents.get("grids") if self.state.has_ledger else {})
        self._cursors = Cursors.from_json(self.state.documents.get("cursors").get("marks", {}))
        self._grids_in_use = self._grids.grids.copy()

    def reader(self) -> RecordReader:
        return CellReader(self.model, self.state.stored.layout, self._grids.grids.copy())

    def oldest(self) -> int | None:
        return self._source.oldest()

    def close(self) -> None:
        self._source.close()

    def load(self, spans: list[Span], now: int) -> None:
        """What is already counted as this config counts is only brought up to date."""
        spans = union([UNDATED, *spans, *(self.state.stored.kept if self.state.has_ledger else ())])
        if self.state.is_current and self.state.stored.kept:
            self._reopen()
            self._extend(spans, now)
        else:
            self._load_afresh(spans, now)

    def poll(self, now: int, on_change: OnChange | None) -> None:
        with self._source.tables() as tables:
            changed, cursors = self._changes(tables, self.state.stored.kept).since(self._cursors, now)
            for changes in self._recount(tables, intersection(changed, self._kept), now):
                self._commit(changes, on_change)
        if changed:
            self.state.save({"cursors": _saved(cursors, now)})
        self._cursors = cursors

    def audit(
        self, spans: list[Span], now: int, counted: int, totals: LedgerTotals, on_change: OnChange, *, force: bool
    ) -> Repairs:
        oldest, spans, label_classes = self.oldest(), self._counter.whole_periods(spans), self._plain.label_classes
        if not force:
            refuse_empty_source(oldest, counted)
        read_before = self.traffic.rows_read
        with self._source.tables() as tables:
            batches = list(self._recount(tables, spans, now, keep_purged=not force))
        changes = [change for batch in batches for change in batch]
        if changes and not force:
            sizes = [(Totals.of(old, label_classes), Totals.of(new, label_classes)) for old, new in changes]
            lost_rows = sum(max(0, old.rows - new.rows) for old, new in sizes)
            lost_labels = sum(old.labels - new.labels for old, new in sizes)
            labels = sum(period.labels for period in self.state.ledger.periods(self.state.ledger.starts(spans)))
            refuse_large_loss(self.model, lost_rows, counted, lost_labels, labels)
        for batch in batches:
            self._commit(batch, on_change)
        self.state.stored = replace(self.state.stored, oldest=oldest)
        self.state.save({"edition": self.state.stored.to_json()})
        # Rows written since the poll are news, not repairs.
        repaired = [rows_that_differ(old, new) for old, new in changes if new is None or new.last_written < now]
        return Repairs(self.traffic.rows_read - read_before, *map(sum, zip(*repaired, strict=True)))

    def sharpen(self, arrange: Callable[[], WindowHistograms[Any]], now: int) -> None:
        for _ in range(_SHARPENING_ROUNDS):
            histograms = arrange()
            if not (views := histograms.falling_short()) or not self._count_more_finely(views, now):
                histograms.tolerate()
                return

    def _count_more_finely(self, views: list[View], now: int) -> bool:
        """Refine the grids where the views need it, and count again those of their periods that are on older ones."""
        purges = Purges(self._source, now)
        starts = self.state.ledger.starts(union(view.spec.span.within(Span(UNDATED.end, FOREVER)) for view in views))
        pieces, counted_on, crowding = self._grids.pieces_for(views), {}, {}
        for period in self.state.ledger.periods(starts):
            if not purges.touched(period):
                # Copies, so that the period's whole blob need not stay in memory.
                counted_on[period.start] = [edges.copy() for edges in period.edges]
                crowding[period.start] = self._grids.crowding(period, pieces)
        if not counted_on:
            return False
        [most_crowded] = self._spans([max(crowding, key=crowding.__getitem__)])
        with self._source.tables() as tables:
            self._grids.refine(tables, self._spans(list(counted_on)), most_crowded, pieces, now)
            edges = self._grids.edges
            coarse = [start for start, own in counted_on.items() if not all(map(np.array_equal, own, edges))]
            if not coarse:
                return False
            self._reopen()
            for changes in self._recount(tables, self._spans(coarse), now):
                self._commit(changes)
        return True

    def _load_afresh(self, spans: list[Span], now: int) -> None:
        """Into a new generation, which one transaction then switches to."""
        oldest = self.oldest() if self.state.has_ledger else None
        stored = self.state.next_settings(spans, oldest)
        discard_generations(self.state.store, self.state.name, keep=stored.generation - 1)
        ledger = PeriodLedger(self.state.store, self.state.name, stored.generation, self.state.layout)
        carried = self._carry_over(ledger, oldest, now) if self.state.has_ledger else []
        grids = self._new_grids(self._grids.to_json() if carried or self.state.is_current else {})
        with self._source.tables() as tables:
            cursors = self._changes(tables, spans).begin(now)
            self._fill(tables, ledger, grids, difference(self._counter.whole_periods(spans), self._spans(carried)))
        saved = {"edition": stored.to_json(), "cursors": _saved(cursors, now), "grids": grids.to_json()}
        self.state.save({**saved, "names": self.state.names.to_json()})
        self.state.stored, self.state.has_ledger, self._grids, self._cursors = stored, True, grids, cursors
        self._reopen()
        discard_generations(self.state.store, self.state.name, keep=stored.generation)

    def _carry_over(self, ledger: PeriodLedger, oldest: int | None, now: int) -> list[int]:
        """Copies the periods that the source no longer has whole, and returns their starts."""
        horizon, purges = self.purged_before(self.state.stored, oldest), Purges(self._source, now)
        same_label_table = self.state.stored.label_relation == label_relation_digest(self.model)
        carried = []
        for period in self.state.ledger.periods(self.state.ledger.starts([Span(UNDATED.end, FOREVER)])):
            if lost_predictions(period, horizon) or (same_label_table and purges.took_labels(period)):
                carried.append(period.start)
                with self.state.store.writing() as connection:
                    ledger.replace(connection, [], [period.in_layout(self.state.layout)])
        return carried

    def _extend(self, spans: list[Span], now: int) -> None:
        self.poll(now, None)
        with self._source.tables() as tables:
            self._fill(
                tables, self.state.ledger, self._grids, difference(self._counter.whole_periods(spans), self._kept)
            )
        stored = replace(self.state.stored, kept=spans)
        self.state.save(
            {"edition": stored.to_json(), "grids": self._grids.to_json(), "names": self.state.names.to_json()}
        )
        self.state.stored = stored
        self._reopen()

    def _fill(self, tables: Tables, ledger: PeriodLedger, grids: EngineGrids, spans: list[Span]) -> None:
        if with_rows := self._counter.with_rows(tables, spans):
            grids.learn(tables, with_rows)
        total, done = sum(span.length for span in with_rows), 0
        with closing(self._counter.count(tables, grids, intersection(spans, [UNDATED, *with_rows]))) as batches:
            for counted in batches:
                with self.state.store.writing() as connection:
                    ledger.replace(connection, ledger.starts(counted.spans), counted.periods)
                done += sum(span.length for span in counted.spans)
                self.traffic.progress = 0.9 * min(1, done / max(1, total))

    def _recount(
        self, tables: Tables, spans: list[Span], now: int, *, keep_purged: bool = True
    ) -> Iterator[list[_Change]]:
        """The periods that differ, in batches. One that a purge has made smaller stays as it is."""
        purges = Purges(self._source, now)
        with closing(self._counter.count(tables, self._grids, spans)) as batches:
            for counted in batches:
                fresh, changes = {period.start: period for period in counted.periods}, []
                for old in self.state.ledger.periods(self.state.ledger.starts(counted.spans)):
                    new = fresh.pop(old.start, None)
                    if not (new and is_same(old, new)) and not (keep_purged and purges.explain(old, new)):
                        changes.append(_Change(old, new))
                yield changes + [_Change(None, new) for new in fresh.values()]

    def _commit(self, changes: Sequence[_Change], on_change: OnChange | None = None) -> None:
        if not changes:
            return
        old, new = ([period for period in side if period] for side in zip(*changes, strict=True))
        if self._grids.grids != self._grids_in_use:
            self._reopen()
        with self.state.store.writing() as connection:
            self.state.ledger.replace(connection, [period.start for period in old], new)
            self.state.documents.save(connection, {"names": self.state.names.to_json(), "grids": self._grids.to_json()})
        if on_change:
            on_change(self.state.ledger.cells(old), self.state.ledger.cells(new))

    def _sweep(self, on_change: OnChange) -> None:
        starts = self.state.ledger.starts(difference([ALWAYS], self.state.stored.kept))
        for first in range(0, len(starts), _PERIODS_PER_SWEEP):
            unneeded = self.state.ledger.periods(starts[first : first + _PERIODS_PER_SWEEP])
            self._commit([_Change(period, None) for period in unneeded], on_change)

    def _reopen(self) -> None:
        """A new `ledger` has the views counted afresh, as they must be on new grids or after changes not told."""
        self.state.ledger = PeriodLedger(
            self.state.store, self.state.name, self.state.stored.generation, self.state.stored.layout
        )
        self._grids_in_use = self._grids.grids.copy()

    @property
    def _kept(self) -> list[Span]:
        return self._counter.whole_periods(self.state.stored.kept)

    def _spans(self, starts: Sequence[int]) -> list[Span]:
        return union(Span(start, start + self.model.source.period) for start in starts)

    def _changes(self, tables: Tables, kept: list[Span]) -> Changes:
        source = self.model.source
        return Changes(tables, source.period, source.lookback, self._counter.whole_periods(kept))

    def _new_grids(self, saved: Json) -> EngineGrids:
        return EngineGrids(self._plain, self.model.source.period, saved)


def _mode(model: Model) -> Mode:
    baked_in = model.source.period, model.higher_score_means, model.columns.weight, list(model.score_columns)
    thresholds = sorted(threshold.value for threshold in model.thresholds or ())
    return Mode("aggregate", baked_in, counted_apart=(thresholds, delay_bounds(model)))


def _saved(cursors: Cursors, now: int) -> Json:
    return {"marks": cursors.to_json(), "at": now}
