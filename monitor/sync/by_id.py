"""Keeps a ledger in which records are found and replaced by their ids."""

from collections.abc import Iterable
from dataclasses import replace

from monitor.aliases import Json
from monitor.arrays import distinct
from monitor.records.layout import Records
from monitor.records.operations import pick
from monitor.state.blobs import discard_generations
from monitor.state.ledger import Ledger
from monitor.state.ordering import BY_ID
from monitor.state.spill import Spill
from monitor.sync.base import OnChange, Sync
from monitor.sync.merging import changed_ids, in_spans, with_ids
from monitor.sync.stored_settings import StoredSettings
from monitor.times import ALWAYS, Span, difference

_MERGE_ROWS = 32_768
_MERGE_ENTRIES = 256
_MERGE_ROWS_IN_A_HURRY = 400_000
_LARGE_SWEEP = 100_000


class SyncById(Sync[Ledger]):
    def tidy(self, needed: list[Span], on_change: OnChange) -> None:
        """Also merge the journal, once it is large."""
        super().tidy(needed, on_change)
        if self.state.ledger.unmerged_rows > _MERGE_ROWS or self.state.ledger.unmerged_entries > _MERGE_ENTRIES:
            self.state.ledger.merge()

    def commit(self, old: Records, new: Records, on_change: OnChange) -> tuple[Records, Records]:
        """Replace all records of some ids. Returns the old and the new records of those ids that really changed."""
        new = self.within_kept(new)
        ids = changed_ids(old, new)
        old, new = with_ids(old, ids), with_ids(new, ids)
        if len(ids):
            with self.state.store.writing() as connection:
                self.state.ledger.replace(connection, old, new)
                self.state.documents.save(connection, {"names": self.state.names.to_json()})
            on_change(old, new)
            if self.state.ledger.unmerged_rows > _MERGE_ROWS_IN_A_HURRY:
                self.state.ledger.merge()
        return old, new

    def within_kept(self, records: Records) -> Records:
        return pick(records, in_spans(records["time"], self.state.stored.kept))

    def publish_generation(self, stored: StoredSettings, chunks: Iterable[Records], cursors: Json) -> None:
        """Write a new ledger beside the old one, and switch over in one transaction."""
        discard_generations(self.state.store, self.state.name, keep=stored.generation - 1)
        ledger = Ledger(self.state.store, self.state.name, stored.generation, stored.layout.dtype)
        ledger.fill(pick(chunk, in_spans(chunk["time"], stored.kept)) for chunk in chunks)
        self.state.save({"edition": stored.to_json(), "cursors": cursors, "names": self.state.names.to_json()})
        self.state.stored, self.state.ledger, self.state.has_ledger = stored, ledger, True
        discard_generations(self.state.store, self.state.name, keep=stored.generation)

    def _sweep(self, on_change: OnChange) -> None:
        unneeded = difference([ALWAYS], self.state.stored.kept)
        rows = sum(len(chunk) for span in unneeded for chunk in self.state.ledger.scan(span))
        if rows > max(_LARGE_SWEEP, self.state.ledger.rough_size // 5):
            self._rewrite()
            return
        for span in unneeded:
            while (chunk := next(self.state.ledger.scan(span), None)) is not None:
                held = self.state.ledger.lookup(
                    distinct(chunk["id"]), None if self.state.stored.layout.versioned else chunk
                )
                self.commit(held, held, on_change)

    def _rewrite(self) -> None:
        """Dropping much of a ledger through the journal would rewrite the locator over and over."""
        with Spill(self.state.ledger.dtype, BY_ID) as kept:
            for span in self.state.stored.kept:
                for records in self.state.ledger.scan(span):
                    kept.add(records)
            stored = replace(self.state.stored, generation=self.state.stored.generation + 1)
            self.publish_generation(stored, kept, self.state.documents.get("cursors"))
