"""Keeps a ledger in which records are found and replaced by their ids."""

from collections.abc import Iterable
from dataclasses import replace

from monitor.aliases import Json
from monitor.arrays import distinct
from monitor.records.layout import Records
from monitor.records.operations import pick
from monitor.settings.schema import Model
from monitor.state.blobs import discard_generations
from monitor.state.ledger import Ledger
from monitor.state.ordering import BY_ID
from monitor.state.spill import Spill
from monitor.state.store import Store
from monitor.sync.base import OnChange, Sync, Traffic
from monitor.sync.merging import changed_ids, with_ids
from monitor.sync.settling import in_spans
from monitor.sync.stored_settings import StoredSettings
from monitor.times import ALWAYS, Span, difference

_MERGE_ROWS = 32_768
_MERGE_ENTRIES = 256
_MERGE_ROWS_IN_A_HURRY = 400_000
_LARGE_SWEEP = 100_000


class SyncById(Sync):
    ledger: Ledger

    def __init__(self, name: str, model: Model, store: Store, traffic: Traffic) -> None:
        super().__init__(name, model, store, traffic)
        if self.has_ledger:
            self.ledger = Ledger(store, name, self.stored.generation, self.stored.layout.dtype)

    def tidy(self, needed: list[Span], on_change: OnChange) -> None:
        """Also merge the journal, once it is large."""
        super().tidy(needed, on_change)
        if self.ledger.unmerged_rows > _MERGE_ROWS or self.ledger.unmerged_entries > _MERGE_ENTRIES:
            self.ledger.merge()

    def commit(self, old: Records, new: Records, on_change: OnChange) -> tuple[Records, Records]:
        """Replace all records of some ids. Returns the old and the new records of those ids that really changed."""
        new = self.within_kept(new)
        ids = changed_ids(old, new)
        old, new = with_ids(old, ids), with_ids(new, ids)
        if len(ids):
            with self.store.writing() as connection:
                self.ledger.replace(connection, old, new)
                self.documents.save(connection, {"names": self.names.to_json()})
            on_change(old, new)
            if self.ledger.unmerged_rows > _MERGE_ROWS_IN_A_HURRY:
                self.ledger.merge()
        return old, new

    def within_kept(self, records: Records) -> Records:
        return pick(records, in_spans(records["time"], self.stored.kept))

    def publish_generation(self, stored: StoredSettings, chunks: Iterable[Records], cursors: Json) -> None:
        """Write a new ledger beside the old one, and switch over in one transaction."""
        discard_generations(self.store, self.name, keep=stored.generation - 1)
        ledger = Ledger(self.store, self.name, stored.generation, stored.layout.dtype)
        ledger.fill(pick(chunk, in_spans(chunk["time"], stored.kept)) for chunk in chunks)
        self.save({"edition": stored.to_json(), "cursors": cursors, "names": self.names.to_json()})
        self.stored, self.ledger, self.has_ledger = stored, ledger, True
        discard_generations(self.store, self.name, keep=stored.generation)

    def _sweep(self, on_change: OnChange) -> None:
        unneeded = difference([ALWAYS], self.stored.kept)
        rows = sum(len(chunk) for span in unneeded for chunk in self.ledger.scan(span))
        if rows > max(_LARGE_SWEEP, self.ledger.rough_size // 5):
            self._rewrite()
            return
        for span in unneeded:
            while (chunk := next(self.ledger.scan(span), None)) is not None:
                held = self.ledger.lookup(distinct(chunk["id"]), None if self.stored.layout.versioned else chunk)
                self.commit(held, held, on_change)

    def _rewrite(self) -> None:
        """Dropping much of a ledger through the journal would rewrite the locator over and over."""
        with Spill(self.ledger.dtype, BY_ID) as kept:
            for span in self.stored.kept:
                for records in self.ledger.scan(span):
                    kept.add(records)
            stored = replace(self.stored, generation=self.stored.generation + 1)
            self.publish_generation(stored, kept, self.documents.get("cursors"))
