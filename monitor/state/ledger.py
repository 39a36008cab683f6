"""What has been counted for each prediction, so that a row can be read twice, or corrected, and still count once."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise

import numpy as np
import sqlalchemy as sa

from monitor.arrays import Ints, among
from monitor.records.layout import Layout, Records
from monitor.records.operations import join, pick
from monitor.state.blobs import Blob, BlobTable
from monitor.state.journal import PLACE, Journal, decode_entry, encode_entry, places
from monitor.state.ordering import BY_ID, BY_TIME
from monitor.state.pages import PAGE_BYTES, Pages
from monitor.state.read_ahead import read_ahead
from monitor.state.spill import Spill
from monitor.state.store import Store
from monitor.times import ALWAYS, FOREVER, NO_TIME, Span

_SAMPLE_PAGES = 192


class Ledger:
    """After a failed write the mirrors in memory cannot be trusted: open the ledger again."""

    def __init__(self, store: Store, model: str, generation: int, layout: Layout) -> None:
        self.dtype = dtype = layout.dtype
        self._store = store
        self._by_time = Pages(BlobTable(store, model, generation, "time"), dtype, BY_TIME)
        self._locator = Pages(BlobTable(store, model, generation, "id"), PLACE, BY_ID)
        self._journal_table = BlobTable(store, model, generation, "journal")
        self._entries: list[int] = self._journal_table.directory()[:, 0].tolist()
        self._journal = Journal(np.empty(0, dtype))
        for entry in self._journal_table.read(self._entries):
            self._journal = self._journal.with_entry(*decode_entry(entry, dtype))

    @property
    def rough_size(self) -> int:
        """About how many records there are."""
        return len(self._by_time.pages_in(*ALWAYS)) * PAGE_BYTES // self.dtype.itemsize + len(self._journal.records)

    @property
    def unmerged_rows(self) -> int:
        return len(self._journal.visited)

    @property
    def unmerged_entries(self) -> int:
        return len(self._entries)

    def fill(self, chunks: Iterable[Records]) -> None:
        """Load an empty ledger from chunks that follow each other in order of id."""
        with Spill(self.dtype, BY_TIME) as stragglers:
            for located, in_order in read_ahead(_in_order_of_time(chunks, stragglers)):
                self._locator.append(located)
                self._by_time.append(in_order)
            for chunk in read_ahead(stragglers) if stragglers.rows else ():
                self._by_time.edit(chunk[:0], chunk)

    def lookup(self, ids: Ints, guesses: Records | None = None) -> Records:
        """All records of some distinct, ordered ids, in order of id.

        Where no id has several records, `guesses` may say where some probably are, which saves asking the locator.
        """
        journal = self._journal
        found = [journal.find(ids)]
        ids = ids[~among(ids, journal.touched)]
        if guesses is not None:
            found.append(self._by_time.find(pick(guesses, among(guesses["id"], ids))))
            ids = ids[~among(ids, np.sort(found[-1]["id"]))]
        keys = np.zeros(len(ids), PLACE)
        keys["id"] = ids
        return BY_ID.sort(join([*found, self._by_time.find(self._locator.find(keys))]))

    def scan(self, span: Span, *, sample: bool = False) -> Iterator[Records]:
        """The records in a span, or an even sample of them. Each chunk is in order of time."""
        journal = self._journal
        stride = max(1, len(self._by_time.pages_in(*span)) // _SAMPLE_PAGES) if sample else 1
        for records in self._by_time.scan(*span, stride):
            if len(live := pick(records, journal.void.absent_from(records))):
                yield live
        start, end = journal.times.searchsorted(span)
        if start < end:
            yield np.ascontiguousarray(journal.records[start:end:stride])

    def replace(self, connection: sa.Connection, old: Records, new: Records) -> None:
        """Within the caller's transaction, swap what `lookup` gave for some ids for their new records."""
        # Filed after the last, whose id is no lower than its own number.
        number = self._entries[-1] + 1 if self._entries else 0
        self._entries += self._journal_table.write(connection, [Blob(number, 0, encode_entry(old, new))])
        self._journal = self._journal.with_entry(old, new)

    def merge(self) -> None:
        """Move the journal into the pages. It stays valid over them until the end, so a crash loses nothing."""
        journal = self._journal
        if not self._entries:
            return
        self._by_time.edit(journal.visited, journal.records)
        self._locator.edit(
            pick(journal.visited, among(journal.touched, journal.moved)),
            places(pick(journal.records, among(journal.records["id"], journal.moved))),
        )
        with self._store.writing() as connection:
            self._journal_table.write(connection, removed=self._entries)
        self._entries, self._journal = [], Journal(np.empty(0, self.dtype))

    def prune(self, span: Span, along: Callable[[sa.Connection, Records], None]) -> Iterator[Records]:
        """Drop the records in a span, and give what each transaction dropped. `along` runs within each."""
        if any(map(len, self.scan(span))):
            self.merge()
            yield from self._by_time.drop(span, along)
            # Last, since a place without its record is harmless, and goes with the next pruning.
            for _ in self._locator.drop(span, lambda *_: None):
                pass


def _in_order_of_time(chunks: Iterable[Records], stragglers: Spill) -> Iterator[tuple[Records, Records]]:
    """Each chunk's places, and those of its records that lie between its neighbours' in time. The rest are spilled.

    Where ids are counted up, that leaves few to be sorted through a file.
    """
    start = NO_TIME
    for chunk, following in pairwise(chain(chunks, [np.empty(0, PLACE)])):
        times = np.ascontiguousarray(chunk["time"])
        fitting = (times >= start) & (times < following["time"].min(initial=FOREVER))
        start = times.max(initial=start - 1, where=fitting) + 1
        stragglers.add(pick(chunk, ~fitting))
        yield places(chunk), BY_TIME.sort(pick(chunk, fitting))
