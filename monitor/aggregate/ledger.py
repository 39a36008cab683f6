"""The stored periods, one blob each."""

from collections.abc import Iterator, Sequence

import numpy as np
import sqlalchemy as sa

from monitor.aggregate.cells import cell_dtype
from monitor.aggregate.period import Period
from monitor.records.layout import Layout, Records
from monitor.records.operations import join
from monitor.state.blobs import Blob, BlobTable
from monitor.state.store import Store
from monitor.times import Span

_PERIODS_AT_ONCE = 8
_CELLS_AT_ONCE = 32_768
_SAMPLE_PERIODS = 16


class PeriodLedger:
    """After a failed write the directory in memory cannot be trusted: open the ledger again."""

    def __init__(self, store: Store, model: str, generation: int, layout: Layout) -> None:
        self.dtype = cell_dtype(layout)
        self._layout = layout
        self._table = BlobTable(store, model, generation, "period")
        self._blob_ids: dict[int, int] = {start: blob_id for blob_id, start, _ in self._table.directory().tolist()}

    def starts(self, spans: Sequence[Span]) -> list[int]:
        """Of the periods that start in some spans, which are in order."""
        starts = np.array(sorted(self._blob_ids), np.int64)
        return [start for span in spans for start in starts[slice(*starts.searchsorted(span))].tolist()]

    def periods(self, starts: Sequence[int]) -> Iterator[Period]:
        for first in range(0, len(starts), _PERIODS_AT_ONCE):
            for blob in self._table.read([self._blob_ids[start] for start in starts[first : first + _PERIODS_AT_ONCE]]):
                yield Period.decode(blob, self._layout)

    def scan(self, span: Span, *, sample: bool = False) -> Iterator[Records]:
        """The cells of the periods that start in a span, or of an even sample of them, in order of time."""
        starts = self.starts([span])
        if sample:
            starts = starts[:: 1 + len(starts) // _SAMPLE_PERIODS]
        waiting: list[Records] = []
        for period in self.periods(starts):
            waiting.append(period.cells())
            if sum(map(len, waiting)) >= _CELLS_AT_ONCE:
                yield join(waiting)
                waiting = []
        if waiting:
            yield join(waiting)

    def cells(self, periods: Sequence[Period]) -> Records:
        return join([np.empty(0, self.dtype), *(period.cells() for period in periods)])

    def replace(self, connection: sa.Connection, removed: Sequence[int], added: Sequence[Period]) -> None:
        """Within the caller's transaction. `removed` has the starts of any that `added` replace."""
        blobs = [Blob(period.start, 0, period.encode()) for period in added]
        ids = self._table.write(connection, blobs, [self._blob_ids.pop(start) for start in removed])
        self._blob_ids |= zip((period.start for period in added), ids, strict=True)
