"""What every way of filling a ledger has in common, and what the rest of the pipeline asks of one."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from monitor.aliases import Json
from monitor.errors import SourceError
from monitor.evaluate.windows.chunks import RecordReader, RecordStore
from monitor.evaluate.windows.histograms import WindowHistograms
from monitor.evaluate.windows.totals import LedgerTotals
from monitor.records.layout import Layout, Records
from monitor.records.names import Names
from monitor.settings.schema import Model
from monitor.source.feed import oldest_in_table
from monitor.state.blobs import discard_generations
from monitor.state.documents import Documents
from monitor.state.store import Store
from monitor.sync.stored_settings import (
    StoredSettings,
    fingerprint,
    form,
    label_relation_digest,
    reach_digest,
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


class StoredRecords(RecordStore, Protocol):
    dtype: np.dtype[np.void]


class Sync(ABC):
    """After a `StateError` an intake cannot be trusted: open another."""

    stored: StoredSettings
    ledger: StoredRecords

    def __init__(self, name: str, model: Model, store: Store, traffic: Traffic) -> None:
        self.name = name
        self.model = model
        self.store = store
        self.traffic = traffic
        self.documents = Documents(store, name)
        self.names = Names(self.documents.get("names"))
        self._fingerprint, self._reach = fingerprint(model), reach_digest(model)
        self._swept = False
        self.has_ledger = False
        """One of another form does not count: see `discard_other_form`."""
        if (saved := self.documents.get("edition")) and (stored := StoredSettings.from_json(saved)).form == form(model):
            self.stored, self.has_ledger = stored, True
        earlier = self.stored.layout if self.has_ledger else None
        self._layout = Layout.of(model, Layout((), earlier.spellings) if earlier and form(model) else earlier)

    @property
    def is_current(self) -> bool:
        """Whether there is a ledger, counted as this config counts."""
        return self.has_ledger and self.stored.fingerprint == self._fingerprint

    @property
    def has_new_reach(self) -> bool:
        """Whether the config has changed how far back the ledger must go, since it was last pruned."""
        return self.stored.reach != self._reach

    @property
    def polled_at(self) -> int | None:
        """When the ledger last changed, or was last seen to need no change."""
        at: int | None = self.documents.get("cursors").get("at")
        return at

    def covers(self, spans: list[Span]) -> bool:
        return self.is_current and not difference(spans, self.stored.kept)

    def reader(self) -> RecordReader:
        """How the present ledger's records are read. A new ledger needs a new one."""
        return RecordReader(self.model, self.stored.layout)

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

    def sharpen(self, arrange: Callable[[], WindowHistograms[Any]], now: int) -> None:  # noqa: B027 - scores need no sharpening
        """Have the source bin more finely where a board's views need it. That may come as a new `ledger`.

        `arrange` gives a board on the present ledger, with its views counted.
        """

    def tidy(self, needed: list[Span], on_change: OnChange) -> None:
        """Prune to what is needed."""
        stored = self.stored
        if self.has_new_reach:
            oldest = self.start_of_source(stored)
            purged = difference(stored.kept, [Span((self.polled_at or 0) + 1 if oldest is None else oldest, FOREVER)])
            stored = replace(stored, reach=self._reach, pinned=union([*stored.pinned, *purged]))
        unneeded = difference(stored.kept, [UNDATED, *needed, *stored.pinned])
        # Pruning hashed ids rewrites pages all over the locator, so it waits until there is a good deal to do.
        if sum(span.length for span in unneeded) > max(HOUR, (self.model.longest_window or 0) // 30):
            stored = replace(stored, kept=difference(stored.kept, unneeded))
        if stored != self.stored or not self._swept:
            self.save({"edition": stored.to_json()})
            self.stored = stored
            discard_generations(self.store, self.name, keep=stored.generation)
            self._sweep(on_change)
            self._swept = True

    def save(self, named: dict[str, Json]) -> None:
        if self.documents.differ(named):
            with self.store.writing() as connection:
                self.documents.save(connection, named)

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

    def _next_settings(self, spans: list[Span], oldest: int | None) -> StoredSettings:
        old = self.stored if self.has_ledger else None
        return StoredSettings(
            generation=old.generation + 1 if old else 1,
            form=form(self.model),
            layout=self._layout,
            fingerprint=self._fingerprint,
            relation=relation_digest(self.model),
            table=self.model.source.table,
            time_column=self.model.columns.predicted_at,
            zone=self.model.source.timezone.key,
            label_relation=label_relation_digest(self.model),
            reach=old.reach if old else self._reach,
            kept=spans,
            oldest=oldest,
            pinned=old.pinned if old else [],
        )
