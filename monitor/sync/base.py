"""What every way of filling a ledger has in common, and what the runner asks of one."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Generic, NamedTuple, TypeAlias

from monitor.errors import SourceError
from monitor.evaluate.windows.chunks import RecordReader
from monitor.evaluate.windows.histograms import WindowHistograms
from monitor.evaluate.windows.totals import LedgerTotals
from monitor.records.layout import Records
from monitor.source.feed import oldest_in_table
from monitor.state.blobs import discard_generations
from monitor.sync.model_state import LedgerT, ModelState
from monitor.sync.stored_settings import (
    StoredSettings,
    relation_digest,
)
from monitor.times import FOREVER, HOUR, NO_TIME, UNDATED, Span, difference, union

OnChange: TypeAlias = Callable[[Records, Records], None]
"""Told the old and the new records of each committed change."""


@dataclass
class Traffic:
    """What has been read from the source. Another thread may watch it."""

    rows_read: int = 0
    progress: float = 0
    """Of the load in hand; 1 when there is none."""
    examples: dict[str, list[str]] = field(default_factory=dict)
    """A few of the values that rows were rejected for, by reason."""


class Repairs(NamedTuple):
    rows_checked: int = 0
    added: int = 0
    changed: int = 0
    removed: int = 0

    @property
    def total(self) -> int:
        return self.added + self.changed + self.removed

    def __str__(self) -> str:
        found = f"added {self.added:,}, changed {self.changed:,} and removed {self.removed:,}"
        return f"checked {self.rows_checked:,} rows and {found if self.total else 'found nothing to repair'}"


class Sync(ABC, Generic[LedgerT]):
    """Changes a model's `state` to follow its source. After a `StateError` it cannot be trusted: open another."""

    period = 0
    """Rows within so long a period all bear its start as their time; 0 where each has its own."""

    def __init__(self, state: ModelState[LedgerT], traffic: Traffic) -> None:
        self.state = state
        self.model = state.model
        self.traffic = traffic
        self._swept = False

    def reader(self) -> RecordReader:
        """How the present ledger's records are read. A new ledger needs a new one."""
        return RecordReader(self.model, self.state.stored.layout)

    @abstractmethod
    def load(self, spans: list[Span], now: int) -> None:
        """Count the spans, and all that was kept so far, afresh into a new ledger. Purged history is carried over."""

    @abstractmethod
    def poll(self, now: int, on_change: OnChange) -> None:
        """Take in what has changed. So much may have that it comes as a new `ledger` rather than as changes."""

    @abstractmethod
    def audit(
        self, spans: list[Span], now: int, counted: int, totals: LedgerTotals, on_change: OnChange, *, force: bool
    ) -> Repairs:
        """Make the spans agree with the source. `now` is the time of the poll just before."""

    @abstractmethod
    def oldest(self) -> int | None:
        """The time of the source's oldest row."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _sweep(self, on_change: OnChange) -> None:
        """Drop what lies outside the kept spans, a crash's leftovers included."""

    def sharpen(self, arrange: Callable[[], WindowHistograms[Any]], now: int) -> None:
        """Have the source bin more finely where the views need it. That may come as a new `ledger`.

        `arrange` gives the histograms of the present ledger, with its views counted.
        """

    def tidy(self, needed: list[Span], on_change: OnChange) -> None:
        """Prune to what is needed."""
        stored = self.state.stored
        if self.state.has_new_reach:
            oldest = self.start_of_source(stored)
            purged = difference(
                stored.kept, [Span((self.state.polled_at or 0) + 1 if oldest is None else oldest, FOREVER)]
            )
            stored = replace(stored, reach=self.state.reach, pinned=union([*stored.pinned, *purged]))
        unneeded = difference(stored.kept, [UNDATED, *needed, *stored.pinned])
        # Pruning hashed ids rewrites pages all over the locator, so it waits until there is a good deal to do.
        if sum(span.length for span in unneeded) > max(HOUR, (self.model.longest_window or 0) // 30):
            stored = replace(stored, kept=difference(stored.kept, unneeded))
        if stored != self.state.stored or not self._swept:
            self.state.save({"edition": stored.to_json()})
            self.state.stored = stored
            discard_generations(self.state.store, self.state.name, keep=stored.generation)
            self._sweep(on_change)
            self._swept = True

    def start_of_source(self, old: StoredSettings) -> int | None:
        """Its oldest row, or the front of a purge that the last audit saw to have spared that row."""
        oldest = self.oldest()
        if oldest is None or old.oldest is None or old.relation != relation_digest(self.model):
            return oldest
        return max(oldest, old.oldest)

    def purged_before(self, old: StoredSettings, oldest: int | None, apparently: int = NO_TIME) -> int:
        """Rows that a new table or query lacks are history only if the old one had purged them too.

        Where the old one can no longer be asked, that goes by its last audit, or by what has `apparently` been purged.
        """
        horizon = FOREVER if oldest is None else oldest
        if old.relation == relation_digest(self.model):
            return horizon
        before = apparently if old.oldest is None else max(apparently, old.oldest)
        if old.table is not None:
            with suppress(SourceError):
                before = max(old.oldest or NO_TIME, oldest_in_table(self.model, old.table, old.time_column) or FOREVER)
        return min(horizon, before)
