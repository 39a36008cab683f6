"""Keeps a ledger in which records are found and replaced by their ids."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace

import numpy as np
import sqlalchemy as sa

from monitor.arrays import Ints
from monitor.json_types import Json
from monitor.records.layout import Records
from monitor.records.operations import pick
from monitor.state.ledger import Ledger
from monitor.sync.base import OnChange, Sync
from monitor.sync.merging import changed_ids, in_spans, with_ids
from monitor.sync.retention import Kept
from monitor.sync.stored_settings import StoredSettings
from monitor.times import ALWAYS, NO_TIME, Span, difference

_MERGE_ROWS = 32_768
_MERGE_ENTRIES = 256
_MERGE_ROWS_IN_A_HURRY = 400_000


class SyncById(Sync[Ledger]):
    def tidy(self, needed: list[Span], on_change: OnChange) -> None:
        """Also merge the journal, once it is large."""
        ledger = self.state.ledger
        if ledger.unmerged_rows > _MERGE_ROWS or ledger.unmerged_entries > _MERGE_ENTRIES:
            ledger.merge()
        super().tidy(needed, on_change)

    def lookup(self, ids: Ints, guesses: Records) -> Records:
        """An id recurs across versions and members, and once it has passed from a kept row to another."""
        recurs = any(each.identifies for each in self.state.stored.layout.fields)
        has_one_each = not recurs and self.state.kept.before == NO_TIME
        return self.state.ledger.lookup(ids, guesses if has_one_each else None)

    def commit(self, old: Records, new: Records, on_change: OnChange) -> tuple[Records, Records]:
        """Replace all records of some ids. Returns the old and the new records of those ids that really changed."""
        state, new = self.state, self.within_covered(new)
        ids = changed_ids(old, new)
        old, new = with_ids(old, ids), with_ids(new, ids)
        if len(ids):
            with state.store.writing() as connection:
                state.ledger.replace(connection, old, new)
                state.documents.save(connection, {"names": state.names.to_json()})
                self._save_kept(connection, old, new)
            on_change(old, new)
            if state.ledger.unmerged_rows > _MERGE_ROWS_IN_A_HURRY:
                state.ledger.merge()
        return old, new

    def within_covered(self, records: Records) -> Records:
        return pick(records, in_spans(records["time"], self.state.stored.covered))

    def publish_generation(
        self, stored: StoredSettings, chunks: Iterable[Records], cursors: Json, labels_before: int
    ) -> None:
        """Write a new ledger beside the old one, and switch over in one transaction."""
        ledger, kept = self.state.open_ledger(stored), Kept(labels_before=labels_before)

        def counted() -> Iterator[Records]:
            nonlocal kept
            for chunk in chunks:
                records = pick(chunk, in_spans(chunk["time"], stored.covered))
                kept = self._counting(kept, records)
                yield records

        ledger.fill(counted())
        self.state.switch_to(stored, ledger, {"cursors": cursors, "kept": asdict(kept)})

    def _counting(self, kept: Kept, records: Records) -> Kept:
        """With the kept ones among some more records."""
        if not len(records := pick(records, np.ascontiguousarray(records["kept"]))):
            return kept
        rows, newest = int(self.label_classes.usable(records).sum()), int(records["time"].max())
        return replace(kept, rows=kept.rows + rows, before=max(kept.before, newest + 1))

    def _save_kept(self, connection: sa.Connection, old: Records, new: Records | None = None) -> None:
        kept = self.state.kept
        kept = replace(kept, rows=kept.rows - self._counting(Kept(), old).rows)
        self.state.documents.save(connection, {"kept": asdict(kept if new is None else self._counting(kept, new))})

    def _sweep(self, on_change: OnChange) -> None:
        for span in difference([ALWAYS], self.state.stored.covered):
            for dropped in self.state.ledger.prune(span, self._save_kept):
                on_change(dropped, dropped[:0])
