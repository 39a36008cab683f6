"""Fills the ledger with one record per prediction."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, replace

import numpy as np

from monitor.arrays import Ints, among, distinct
from monitor.json_types import Json
from monitor.records.batch import Batch
from monitor.records.fields import configured
from monitor.records.layout import Flaw, Layout, Records, converted
from monitor.records.operations import as_bytes, join, pick
from monitor.settings.schema import Model
from monitor.source.cursors import Cursors
from monitor.source.feed import label_feed, prediction_feed
from monitor.state.ledger import Ledger
from monitor.state.ordering import BY_ID
from monitor.state.spill import Spill
from monitor.state.store import Store
from monitor.sync.base import Audited, OnChange, Repairs, Scope, Traffic, stored_cursors
from monitor.sync.by_id import SyncById
from monitor.sync.comparison import Comparison, Spills
from monitor.sync.guards import is_most, refuse_large_loss
from monitor.sync.merging import (
    AfterPoll,
    AfterReading,
    Settle,
    Step,
    changed_ids,
    differing,
    in_spans,
    labels_in,
    latest,
    out_of_place,
    renumbered,
    resolve,
    with_ids,
)
from monitor.sync.model_state import Earlier, History, ModelState
from monitor.sync.retention import Kept, beyond_purges, certain_for_labels, purged_before, selects_the_same
from monitor.sync.stored_settings import Mode, StoredSettings
from monitor.times import ALWAYS, DAY, FOREVER, NO_TIME, UNDATED, Span, difference, intersection

_READING_SHARE = 0.8
_LARGE_POLL = 500_000


class RowsSync(SyncById):
    def __init__(self, name: str, model: Model, store: Store, traffic: Traffic) -> None:
        def layout_after(earlier: Layout | None) -> Layout:
            columns = (model.label_source or model).columns
            has_updated_at = bool(columns.labeled_at and columns.updated_at)
            return replace(Layout.of(model, earlier), has_updated_at=has_updated_at, has_kept=True)

        state = ModelState(name, model, store, Mode("rows", {}, {}), layout_after, Ledger)
        super().__init__(state, traffic)
        self._last_read: list[Records] = []
        """The predictions and labels at the end of the last poll, while nothing else has changed the ledger."""
        self._predictions = prediction_feed(model, state.layout)
        self._labels = label_feed(model, state.layout) if model.label_source else None
        saved = state.documents.get("cursors") if state.is_current else {}
        self._cursors = {name: stored_cursors(saved.get(name, {})) for name in ("predictions", "labels")}

    @property
    def doubted(self) -> list[Span]:
        predictions, labels = self._cursors["predictions"], self._cursors["labels"]
        # A label may be for a prediction of any age.
        return intersection([ALWAYS] if labels.doubted else predictions.doubted, self.state.stored.covered)

    def oldest(self) -> int | None:
        return self._predictions.oldest()

    def close(self) -> None:
        for feed in filter(None, (self._predictions, self._labels)):
            feed.close()

    def _load(self, spans: list[Span], histories: list[History], now: int) -> None:
        state, self._last_read = self.state, []
        cursors = {"predictions": Cursors(), "labels": Cursors()}
        with self._spills() as spills:
            batches = self._predictions.read(spans, cursors["predictions"], now)
            self._gather(self._with_progress(batches, now), spills.predictions)
            self.rows_loaded = spills.predictions.rows
            if self._labels:
                self._gather(self._labels.read([ALWAYS], cursors["labels"], now), spills.labels)
            stored, saved = state.next_settings(spans), _saved(cursors, now)
            if not any(self._carry_on(each, spills, stored, saved, now) for each in histories if each.covered):
                nothing, settle = state.layout.zeros(), AfterReading([ALWAYS], NO_TIME)
                steps = (Step(nothing, nothing, *read) for read in Spill.in_step([spills.predictions, spills.labels]))
                self.publish_generation(stored, (self._resolve(step, settle, settle) for step in steps), saved, NO_TIME)
        self._cursors = cursors

    def poll(self, now: int, on_change: OnChange) -> None:
        state, cursors = self.state, {name: cursor.copy() for name, cursor in self._cursors.items()}
        floor = state.stored.covered[-1].start
        seen, self._last_read = self._last_read, []
        with self._spills() as (held, predictions, labels):
            self._gather(self._predictions.changes(cursors["predictions"], now, floor), predictions)
            if self._labels:
                self._gather(self._labels.changes(cursors["labels"], now, floor), labels)
            if predictions.rows > max(_LARGE_POLL, state.ledger.rough_size):
                # Changing most of a ledger page by page costs far more than writing it anew.
                for records in state.ledger.scan(ALWAYS):
                    held.add(records)
                chunks = (self._resolve_poll(*step) for step in Spill.in_step([held, predictions, labels]))
                following = replace(state.stored, generation=state.next_settings([]).generation)
                self.publish_generation(following, chunks, _saved(cursors, now), state.kept.labels_before)
            elif predictions.rows or labels.rows:
                for step in Spill.in_step([predictions, labels]):
                    self._take_in([latest(rows) for rows in step], seen, on_change)
                state.save({"cursors": _saved(cursors, now)})
        self._cursors = cursors

    def audit(self, scope: Scope, oldest: int | None, now: int, on_change: OnChange) -> Audited:
        state, spans, self._last_read = self.state, scope.spans, []
        # A label seldom comes long before its prediction; the audit that reaches the ledger's start reads them all.
        label_spans = [ALWAYS] if spans[0].start == NO_TIME else [UNDATED, Span(spans[0].start - DAY, FOREVER)]
        with self._spills() as spills:
            self._gather(self._predictions.read(spans), spills.predictions)
            if self._labels:
                self._gather(self._labels.read(label_spans), spills.labels)
            repairs, held_labels = Repairs(spills.predictions.rows + spills.labels.rows), 0
            for span in spans:
                for records in state.ledger.scan(span):
                    spills.held.add(records)
                    held_labels += int(np.count_nonzero(records["label"]))
            by_file = bool(self.model.source.file and self.model.columns.predicted_at and not self.model.columns.id)
            with Comparison(
                spills, state.layout.dtype, self.label_classes, edited=False, by_file=by_file
            ) as comparison:
                if comparison.moved and not scope.whole:
                    return Audited(repairs, left_losses=True)
                kept = self._certainly_purged(state.kept, oldest, now)
                if scope.whole:
                    kept = self._judged(comparison, kept, spans, now)
                settle = AfterReading(spans, NO_TIME), AfterReading(label_spans, kept.labels_before)
                differs, lost_rows, lost_labels = self._survey(self._differences(comparison, kept, settle))
                if not scope.force:
                    refuse_large_loss(self.model, lost_rows - comparison.repeated, scope.rows, lost_labels, held_labels)
                if scope.drop_purged:
                    differs, kept, settle = True, Kept(), (settle[0], AfterReading(label_spans, NO_TIME))
                left_losses = False
                for ids, step, _ in self._differences(comparison, kept, settle) if differs else ():
                    old = state.ledger.lookup(ids)
                    unread = pick(old, old["kept"] & ~in_spans(old["time"], spans))
                    new = self._resolve(step._replace(held=old, kept=BY_ID.sort(join([step.kept, unread]))), *settle)
                    if not scope.whole and len(in_doubt := self._perhaps_purged(old, new, now)):
                        old, new = (pick(rows, ~among(rows["id"], in_doubt)) for rows in (old, new))
                        left_losses = True
                    repairs = _with_repairs(repairs, *self.commit(old, new, on_change), now)
                if scope.whole:
                    # Purged rows may have been restored, which takes the end of the purges back.
                    ends = replace(kept, rows=state.kept.rows, before=comparison.end_of_kept(kept.before))
                    state.save({"kept": asdict(ends)})
        if not left_losses and not difference(self.doubted, spans):
            self._cursors = {name: replace(cursors, doubted=[]) for name, cursors in self._cursors.items()}
        return Audited(repairs, left_losses)

    def _certainly_purged(self, known: Kept, oldest: int | None, now: int) -> Kept:
        """As far as earlier purges came, and whatever is older than all that the source has."""
        labels_before = certain_for_labels(self._labels.oldest(), now) if self._labels else NO_TIME
        return Kept(known.rows, max(known.before, oldest or NO_TIME), max(known.labels_before, labels_before))

    def _judged(self, comparison: Comparison, known: Kept, spans: list[Span], now: int) -> Kept:
        kept = known
        if comparison.has_lost_rows:
            kept = replace(known, before=purged_before(comparison.losses(), known.before, spans, now))
        if not self._labels:
            return kept
        losses = comparison.label_losses()
        return replace(kept, labels_before=losses.end_before(purged_before(losses, known.labels_before, [ALWAYS], now)))

    def _carry_on(self, history: History, read: Spills, fresh: StoredSettings, cursors: Json, now: int) -> bool:
        """Publish what has been read along with the history's purged rows, unless the config selects other rows."""
        dtype, edited = self.state.layout.dtype, history.stored.digests.columns != fresh.digests.columns
        with Spill(dtype, BY_ID) as held:
            for earlier in history.ledgers:
                for records in self._records_of(earlier):
                    held.add(records)
            with Comparison(read._replace(held=held), dtype, self.label_classes, edited=edited) as comparison:
                if kept := self._carried(comparison, history, now):
                    settle = AfterReading([ALWAYS], NO_TIME), AfterReading([ALWAYS], kept.labels_before)
                    chunks = (self._resolve(step, *settle) for step in comparison.steps(kept.before, of_all=True))
                    self.publish_generation(history.carried_on(fresh), chunks, cursors, kept.labels_before)
        return kept is not None

    def _carried(self, comparison: Comparison, history: History, now: int) -> Kept | None:
        """How far the history was purged; None if the config now selects other rows.

        What is lost along with an edit of the selection is laid to that edit, unless the whole table lacks it.
        """
        old, new, known = history.stored, self.state.digests, history.purged
        certain = self._certainly_purged(known, self.oldest(), now)
        kept, losses = self._judged(comparison, certain, old.covered, now), comparison.losses()
        if old.digests.selection != new.selection:
            if kept.before > certain.before and not self._are_gone(comparison, Span(certain.before, kept.before)):
                kept = replace(kept, before=certain.before)
            losses = losses.since(kept.before)
            seen = intersection(old.covered, [Span(kept.before, int(losses.starts.max(initial=NO_TIME)) + 1)])
            gained = sum(int(in_spans(times, seen).sum()) for times in comparison.gained_times())
            if not selects_the_same(losses.had.sum(), losses.lost.sum() + gained):
                return None
        elif is_most(losses.since(kept.before).lost.sum(), losses.had.sum()):
            # An audit would refuse this. The rows cease to be kept ones if they come back.
            kept = replace(kept, before=FOREVER)
        if old.digests.label_selection != new.label_selection:
            losses = comparison.label_losses().since(known.labels_before)
            is_same = selects_the_same(losses.had.sum(), losses.lost.sum())
            kept = replace(kept, labels_before=known.labels_before if is_same else NO_TIME)
        return kept

    def _are_gone(self, comparison: Comparison, span: Span) -> bool:
        """Whether the rows lost in a span are missing without `where` too. A query cannot be asked so."""
        source = self.model.source
        if source.query:
            return False
        unfiltered = self.model.model_copy(update={"source": source.model_copy(update={"where": None})})
        with closing(prediction_feed(unfiltered, self.state.layout)) as feed:
            return not comparison.finds_lost_among(batch.records for batch in feed.read([span]))

    def _records_of(self, earlier: Earlier) -> Iterator[Records]:
        """In this config's layout. A quantity that was read from another column starts from its default."""
        old, layout = earlier.stored, self.state.layout
        stale = [
            each
            for each, column in configured(self.model.columns).items()
            if not each.identifies and old.field_columns.get(each.name, column) != column
        ]
        ledger = self.state.open_ledger(old)
        for span in earlier.spans:
            for stored in ledger.scan(span):
                records = converted(stored, old.layout, layout)
                for each in stale:
                    records = as_bytes(records).copy().view(records.dtype)
                    records[each.name][records["flaw"] != Flaw.LABEL_ONLY] = each.default
                yield records

    def _differences(
        self, comparison: Comparison, kept: Kept, settle: Sequence[Settle]
    ) -> Iterator[tuple[Ints, Step, Records]]:
        """The ids on which ledger and source differ, their rows, and what should stand for them."""
        for step in comparison.steps(kept.before, of_all=False):
            # The other labels belong to predictions outside the audited spans.
            if len(labels := step.labels):
                labels = with_ids(labels, distinct(np.concatenate([step.held["id"], step.predictions["id"]])))
            own = step._replace(labels=labels)
            resolved = self.within_covered(self._resolve(own, *settle))
            if len(ids := changed_ids(own.held, resolved)):
                yield ids, Step(*(with_ids(rows, ids) for rows in own)), with_ids(resolved, ids)

    def _survey(self, differences: Iterable[tuple[Ints, Step, Records]]) -> tuple[bool, int, int]:
        """Whether there is anything to repair, and how many rows and labels fewer that would leave."""
        differs, lost_rows, lost_labels, usable = False, 0, 0, self.label_classes.usable
        for _, step, resolved in differences:
            differs, lost_rows = True, lost_rows + int(usable(step.held).sum() - usable(resolved).sum())
            lost_labels += int(np.count_nonzero(step.held["label"]) - np.count_nonzero(resolved["label"]))
        return differs, lost_rows, lost_labels

    def _perhaps_purged(self, old: Records, new: Records, now: int) -> Ints:
        """The ids that would lose a prediction or a label which is old enough for a purge to have taken it."""
        gone = pick(old, self.label_classes.ever_usable(old) & out_of_place(old, new))
        if self._labels:
            labels = labels_in(old)
            gone = join([gone, pick(labels, ~among(labels["id"], np.ascontiguousarray(labels_in(new)["id"])))])
        return distinct(gone["id"][in_spans(gone["time"], [Span(UNDATED.end, beyond_purges(self.state.kept, now))])])

    def _take_in(self, read: list[Records], seen: list[Records], on_change: OnChange) -> None:
        """Most rows are the lookback's, and the same as last time; looking those up would cost a page each."""
        news = [pick(rows, differing(rows, before)) for rows, before in zip(read, seen, strict=True)] if seen else read
        if len(ids := distinct(np.concatenate([rows["id"] for rows in news]))):
            predictions, labels = (with_ids(rows, ids) for rows in read)
            old = self.lookup(ids, predictions)
            self.commit(old, self._resolve_poll(old, predictions, labels), on_change)
        self._last_read = read

    def _resolve(self, step: Step, settle: Settle, settle_labels: Settle) -> Records:
        return resolve(step, settle, settle_labels if self._labels else None)

    def _resolve_poll(self, held: Records, predictions: Records, labels: Records) -> Records:
        # The held prediction may have been purged, which only an audit can tell.
        seen_until = (self.state.polled_at or NO_TIME) - self.model.source.lookback
        predictions = pick(predictions, ~renumbered(predictions, held, seen_until))
        kept = pick(held, held["kept"])
        if len(kept):
            kept = pick(kept, out_of_place(kept, predictions))
        step = Step(held, kept, predictions, labels)
        return self._resolve(step, AfterPoll(self._predictions), AfterPoll(self._labels or self._predictions))

    @contextmanager
    def _spills(self) -> Iterator[Spills]:
        dtype = self.state.layout.dtype
        with Spill(dtype, BY_ID) as held, Spill(dtype, BY_ID) as predictions, Spill(dtype, BY_ID) as labels:
            yield Spills(held, predictions, labels)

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
    """Rows written since the poll are news, not repairs. Nor is it one to mark a row as kept."""
    kept = pick(new, np.ascontiguousarray(new["kept"]))
    old, new = (pick(records, out_of_place(records, kept)) for records in (old, new))
    news = distinct(new["id"][np.maximum(new["time"], new["labeled_at"]) >= polled_at])
    before, after = (np.setdiff1d(records["id"], news) for records in (old, new))
    both = len(np.intersect1d(before, after))
    return Repairs(
        repairs.rows_checked,
        repairs.added + len(after) - both,
        repairs.changed + both,
        repairs.removed + len(before) - both,
    )
