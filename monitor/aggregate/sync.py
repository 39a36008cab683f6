"""Fills the ledger with one histogram for each period."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from monitor.aggregate.cells import CellReader
from monitor.aggregate.comparing import is_same, rows_that_differ
from monitor.aggregate.counter import PeriodCounter
from monitor.aggregate.delays import delay_bounds
from monitor.aggregate.grids import EngineGrids
from monitor.aggregate.ledger import PeriodLedger
from monitor.aggregate.period import Period
from monitor.aggregate.shortfalls import (
    Oldest,
    PurgedPeriods,
    Recount,
    Size,
    certainly_before,
    judged,
    kept_of,
    shortfalls,
)
from monitor.aggregate.sql.changes import Changes
from monitor.aggregate.sql.source import Source
from monitor.aggregate.sql.tables import Tables
from monitor.evaluate.windows.chunks import RecordReader
from monitor.evaluate.windows.histograms import WindowHistograms
from monitor.evaluate.windows.view import View
from monitor.json_types import Json
from monitor.records.layout import Layout
from monitor.settings.schema import Model
from monitor.source.cursors import Cursors
from monitor.state.documents import shaped
from monitor.state.store import Store
from monitor.sync.base import Audited, OnChange, Repairs, Scope, Sync, Traffic, stored_cursors
from monitor.sync.guards import is_most, refuse_large_loss
from monitor.sync.model_state import Earlier, History, ModelState
from monitor.sync.retention import beyond_purges, certain_for_labels, selects_the_same
from monitor.sync.stored_settings import Mode
from monitor.times import ALWAYS, FOREVER, NO_TIME, UNDATED, Span, difference, intersection, union

_SHARPENING_ROUNDS = 5
_PERIODS_AT_ONCE = 16


class _Change(NamedTuple):
    old: Period | None
    new: Period | None

    @property
    def start(self) -> int:
        return next(period.start for period in (self.old, self.new) if period)


class AggregateSync(Sync[PeriodLedger]):
    def __init__(self, name: str, model: Model, store: Store, traffic: Traffic) -> None:
        def layout_after(earlier: Layout | None) -> Layout:
            return Layout.of(model, earlier and Layout((), earlier.spellings))

        state = ModelState(name, model, store, _mode(model), layout_after, PeriodLedger)
        super().__init__(state, traffic)
        self.period = model.source.period
        self._source = Source(model)
        self._plain = RecordReader(model, state.layout)
        self._counter = PeriodCounter(model, state.layout, self._plain.direction, state.names, traffic)
        self._grids = EngineGrids(self._plain, self.period, state.documents.get("grids") if state.has_ledger else {})
        self._grids_in_use = self._grids.grids.copy()
        self._cursors = stored_cursors(state.documents.get("cursors").get("marks", {}))
        self._shrunk: set[int] = set()
        """The periods that have been seen to be smaller in the source since the last audit."""

    def reader(self) -> RecordReader:
        return CellReader(self.model, self.state.stored.layout, self._grids.grids.copy())

    def oldest(self) -> int | None:
        return self._source.oldest()

    def close(self) -> None:
        self._source.close()

    def _load(self, spans: list[Span], histories: list[History], now: int) -> None:
        """What is already counted as this config counts is only brought up to date."""
        if self.state.covers([UNDATED]):
            self._extend(spans, now)
        else:
            self._load_afresh(spans, histories, now)
        self._reopen()

    def poll(self, now: int, on_change: OnChange | None) -> None:
        with self._source.tables() as tables:
            changed, cursors = self._changes(tables, self.state.stored.covered).since(self._cursors, now)
            self._follow(tables, intersection(changed, self._covered), on_change)
        if changed:
            self.state.save({"cursors": _saved(cursors, now)})
        self._cursors = cursors

    def audit(self, scope: Scope, oldest: int | None, now: int, on_change: OnChange) -> Audited:
        spans, read_before, lacking = self._counter.whole_periods(scope.spans), self.traffic.rows_read, self._lacking
        recounts, changes = [], []
        with self._source.tables() as tables:
            for old, new in chain.from_iterable(self._recount(tables, spans)):
                if old:
                    recounts.append(Recount.of(old, self._size(new), lacking, self.label_classes))
                # A year of purged periods would not fit in memory.
                stays = old and old.start in lacking and self._size(new).rows < old.rows and not scope.drop_purged
                if not stays and not is_same(old, new):
                    changes.append(_Change(old, new))
        recounts.sort()
        in_source = Oldest(oldest, self._oldest_label(now))
        ends = replace(self.state.kept, before=certainly_before(recounts, self.state.kept, in_source))
        purged = shortfalls(recounts, judged(recounts, ends, spans, now) if scope.whole else ends, in_source)
        if not scope.force:
            followed = [each for each in recounts if each.start not in purged]
            added = sum(self._size(new).usable for old, new in changes if old is None)
            lost_rows = sum(each.held.usable - each.has.usable for each in followed) - added
            lost_labels = sum(each.held.labels - each.has.labels for each in followed)
            refuse_large_loss(
                self.model, lost_rows, scope.rows, lost_labels, sum(each.held.labels for each in recounts)
            )
        if scope.drop_purged:
            purged = {}
        in_doubt = {
            each.start
            for each in recounts
            if not scope.whole
            and NO_TIME < each.start < beyond_purges(ends, now)
            and self._is_smaller(each.has, each.held)
        } - purged.keys()
        changes = [change for change in changes if change.start not in purged and change.start not in in_doubt]
        for first in range(0, len(changes), _PERIODS_AT_ONCE):
            self._commit(changes[first : first + _PERIODS_AT_ONCE], on_change)
        checked = {each.start for each in recounts}
        self.state.save(
            _purged({start: size for start, size in self._lacking.items() if start not in checked} | purged)
        )
        self._shrunk = self._shrunk - checked | in_doubt
        # Rows written since the poll are news, not repairs.
        repaired = [rows_that_differ(old, new) for old, new in changes if new is None or new.last_written < now]
        return Audited(
            Repairs(self.traffic.rows_read - read_before, *map(sum, zip(*repaired, strict=True))), bool(in_doubt)
        )

    def sharpen(self, arrange: Callable[[], WindowHistograms], now: int) -> None:
        for _ in range(_SHARPENING_ROUNDS):
            histograms = arrange()
            if not (views := histograms.falling_short()) or not self._count_more_finely(views, now):
                histograms.tolerate()
                return

    def _count_more_finely(self, views: list[View], now: int) -> bool:
        """Refine the grids where the views need it, and count again those of their periods that are on older ones."""
        not_whole = self._shrunk | self._lacking.keys()
        starts = self.state.ledger.starts(union(view.spec.span.within(Span(UNDATED.end, FOREVER)) for view in views))
        pieces, counted_on, crowding = self._grids.pieces_for(views), {}, {}
        for period in self.state.ledger.periods(starts):
            if period.start not in not_whole:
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
            self._follow(tables, self._spans(coarse))
        return True

    def _load_afresh(self, spans: list[Span], histories: list[History], now: int) -> None:
        """Into a new generation, which one transaction then switches to."""
        state = self.state
        stored, lacking = state.next_settings(spans), None
        ledger = state.open_ledger(stored)
        grids = EngineGrids(self._plain, self.period, histories[0].ledgers[0].documents["grids"] if histories else {})
        with self._source.tables() as tables:
            cursors = self._changes(tables, spans).begin(now)
            self._fill(tables, ledger, grids, self._counter.whole_periods(spans))
        for history in histories:
            if (lacking := self._carry_over(history, ledger, now)) is not None:
                stored = history.carried_on(stored)
                break
        saved = {"cursors": _saved(cursors, now), "grids": grids.to_json(), **_purged(lacking or {})}
        state.switch_to(stored, ledger, saved)
        self._grids, self._cursors, self._shrunk = grids, cursors, set()

    def _carry_over(self, history: History, ledger: PeriodLedger, now: int) -> dict[int, Size] | None:
        """Copies the periods that purges have made smaller. None if the config now selects other rows.

        What is lost along with an edit of the selection is laid to that edit, unless it was certainly purged.
        """
        old, new, known = history.stored, self.state.digests, history.purged
        sizes = {period.start: self._size(period) for period in ledger.periods(ledger.starts([ALWAYS]))}
        recounts = sorted(
            Recount.of(period, sizes.get(period.start, Size()), lacking, self.label_classes)
            for earlier in history.ledgers
            for lacking in [shaped(earlier.documents["purged_periods"], PurgedPeriods).lacking]
            for period in self._periods_of(earlier)
        )
        has_same_labels = old.digests.label_selection == new.label_selection
        in_source = Oldest(self.oldest(), self._oldest_label(now) if has_same_labels else NO_TIME)
        certain = replace(known, before=certainly_before(recounts, known, in_source))
        ends = judged(recounts, certain, old.covered, now)
        if old.digests.selection != new.selection:
            # The last period may have grown since.
            ends, shared = certain, [each for each in recounts if each.start >= certain.before]
            differing = sum(each.had.less(each.has).usable for each in shared)
            differing += sum(each.has.less(each.had).usable for each in shared[:-1])
            if not selects_the_same(sum(each.had.usable for each in shared), differing):
                return None
        elif is_most(
            sum(each.had.less(each.has).rows for each in recounts if each.start >= ends.before),
            sum(each.had.rows for each in recounts),
        ):
            # An audit would refuse this. The periods cease to be kept ones if their rows come back.
            ends = replace(ends, before=FOREVER)
        lacking = shortfalls(recounts, ends, in_source)
        for period in chain.from_iterable(map(self._periods_of, history.ledgers)):
            if period.start in lacking:
                with self.state.store.writing() as connection:
                    ledger.replace(connection, [period.start] * (period.start in sizes), [period])
        return lacking

    def _periods_of(self, earlier: Earlier) -> Iterator[Period]:
        ledger = self.state.open_ledger(earlier.stored)
        return (period.in_layout(self.state.layout) for period in ledger.periods(ledger.starts(earlier.spans)))

    def _extend(self, spans: list[Span], now: int) -> None:
        state = self.state
        self._reopen()
        self.poll(now, None)
        with self._source.tables() as tables:
            self._fill(tables, state.ledger, self._grids, difference(self._counter.whole_periods(spans), self._covered))
        state.change(replace(state.stored, covered=spans), grids=self._grids.to_json(), names=state.names.to_json())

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

    def _recount(self, tables: Tables, spans: list[Span]) -> Iterator[list[_Change]]:
        """Each period that the ledger or the source has, in batches."""
        with closing(self._counter.count(tables, self._grids, spans)) as batches:
            for counted in batches:
                ledger, fresh = self.state.ledger, {period.start: period for period in counted.periods}
                pairs = [
                    _Change(old, fresh.pop(old.start, None)) for old in ledger.periods(ledger.starts(counted.spans))
                ]
                yield pairs + [_Change(None, new) for new in fresh.values()]

    def _follow(self, tables: Tables, spans: list[Span], on_change: OnChange | None = None) -> None:
        """Count periods again. One that has become smaller is left for the audit to judge."""
        for pairs in self._recount(tables, spans):
            shrunk = {pair.start for pair in pairs if self._is_smaller(self._size(pair.new), self._size(pair.old))}
            self._commit([pair for pair in pairs if pair.start not in shrunk and not is_same(*pair)], on_change)
            self._shrunk |= shrunk

    def _oldest_label(self, now: int) -> int:
        return certain_for_labels(self._source.oldest_label(), now) if self._source.has_dated_label_table else NO_TIME

    def _is_smaller(self, size: Size, than: Size) -> bool:
        return size.rows < than.rows or (size.labels < than.labels and self._source.has_dated_label_table)

    def _size(self, period: Period | None) -> Size:
        return Size.of(period, self.label_classes)

    @property
    def _lacking(self) -> dict[int, Size]:
        return self.state.documents.read("purged_periods", PurgedPeriods).lacking

    def _commit(self, changes: Sequence[_Change], on_change: OnChange | None = None) -> None:
        if not changes:
            return
        old, new = ([period for period in side if period] for side in zip(*changes, strict=True))
        if self._grids.grids != self._grids_in_use:
            self._reopen()
        state, lacking, replaced = self.state, self._lacking, {period.start for period in old}
        documents = {"names": state.names.to_json(), "grids": self._grids.to_json()}
        if replaced & lacking.keys():
            documents |= _purged({start: size for start, size in lacking.items() if start not in replaced})
        with state.store.writing() as connection:
            state.ledger.replace(connection, sorted(replaced), new)
            state.documents.save(connection, documents)
        if on_change:
            on_change(self.state.ledger.cells(old), self.state.ledger.cells(new))

    def _sweep(self, on_change: OnChange) -> None:
        starts = self.state.ledger.starts(difference([ALWAYS], self.state.stored.covered))
        for first in range(0, len(starts), _PERIODS_AT_ONCE):
            unneeded = self.state.ledger.periods(starts[first : first + _PERIODS_AT_ONCE])
            self._commit([_Change(period, None) for period in unneeded], on_change)

    def _reopen(self) -> None:
        """A new `ledger` has the views counted afresh, as they must be on new grids or after changes not told."""
        self.state.ledger = self.state.open_ledger(self.state.stored)
        self._grids_in_use = self._grids.grids.copy()

    @property
    def _covered(self) -> list[Span]:
        return self._counter.whole_periods(self.state.stored.covered)

    def _spans(self, starts: Sequence[int]) -> list[Span]:
        return union(Span(start, start + self.period) for start in starts)

    def _changes(self, tables: Tables, covered: list[Span]) -> Changes:
        return Changes(tables, self.period, self.model.source.lookback, self._counter.whole_periods(covered))


def _mode(model: Model) -> Mode:
    baked_in = {
        "period": model.source.period,
        "higher_score_means": model.higher_score_means,
        "weight": model.columns.weight,
        "score_order": list(model.score_columns),
    }
    thresholds = sorted(threshold.value for threshold in model.thresholds or ())
    return Mode("aggregate", baked_in, counted_apart={"thresholds": thresholds, "delays": delay_bounds(model)})


def _purged(lacking: dict[int, Size]) -> dict[str, Json]:
    return {"purged_periods": {"lacking": dict(sorted(lacking.items()))}, "kept": asdict(kept_of(lacking))}


def _saved(cursors: Cursors, now: int) -> Json:
    return {"marks": cursors.to_json(), "at": now}
