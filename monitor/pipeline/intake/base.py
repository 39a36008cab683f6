"""What every way of filling a ledger has in common, and what the rest of the pipeline asks of one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

from monitor.pipeline.counting.reading import Reading
from monitor.pipeline.intake.edition import Edition, fingerprint, reach_digest
from monitor.pipeline.intake.resolution import changed_ids, with_ids
from monitor.pipeline.intake.settling import in_spans
from monitor.pipeline.names import Names
from monitor.records import Records, distinct, pick
from monitor.settings.schema import Model
from monitor.state.documents import Documents, Json
from monitor.state.ledger import Ledger
from monitor.state.shelf import discard_generations
from monitor.state.store import Store
from monitor.times import FOREVER, HOUR, NO_TIME, UNDATED, Span, difference, union

OnChange: TypeAlias = Callable[[Records, Records], None]
"""Told the old and the new records of each committed change."""

_MERGE_ROWS = 32_768
_MERGE_ENTRIES = 256
_MERGE_ROWS_IN_A_HURRY = 400_000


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


class Intake(ABC):
    """After a `StateError` an intake cannot be trusted: open another."""

    edition: Edition
    ledger: Ledger

    def __init__(self, name: str, model: Model, store: Store, traffic: Traffic) -> None:
        self.name = name
        self.model = model
        self.store = store
        self.traffic = traffic
        self.documents = Documents(store, name)
        self.names = Names(self.documents.get("names"))
        self.has_ledger = bool(saved := self.documents.get("edition"))
        self._fingerprint, self._reach = fingerprint(model), reach_digest(model)
        self._swept = False
        if saved:
            self.edition = Edition.from_json(saved)
            self.ledger = Ledger(store, name, self.edition.generation, self.edition.layout.dtype)

    @property
    def is_current(self) -> bool:
        """Whether there is a ledger, counted as this config counts."""
        return self.has_ledger and self.edition.fingerprint == self._fingerprint

    @property
    def polled_at(self) -> int | None:
        """When the ledger last changed, or was last seen to need no change."""
        at: int | None = self.documents.get("cursors").get("at")
        return at

    def covers(self, spans: list[Span]) -> bool:
        return self.is_current and not difference(spans, self.edition.kept)

    def reading(self) -> Reading:
        """How the present ledger's records are read. A new ledger needs a new one."""
        return Reading(self.model, self.edition.layout)

    @abstractmethod
    def load(self, spans: list[Span], now: int) -> None:
        """Count the spans, and all that was kept so far, afresh into a new ledger. Purged history is carried over."""

    @abstractmethod
    def poll(self, now: int, on_change: OnChange) -> None:
        """Take in what has changed. So much may have that it comes as a new `ledger` rather than as changes."""

    @abstractmethod
    def audit(self, spans: list[Span], now: int, counted: int, on_change: OnChange, *, force: bool) -> Repairs:
        """Make the spans agree with the source. `now` is the time of the poll just before."""

    @abstractmethod
    def oldest(self) -> int | None:
        """The time of the source's oldest row."""

    @abstractmethod
    def close(self) -> None: ...

    def tidy(self, needed: list[Span], on_change: OnChange) -> None:
        """Prune to what is needed, and merge the journal once it is large."""
        edition = self.edition
        if edition.reach != self._reach:
            oldest = self.oldest()
            purged = difference(edition.kept, [Span(FOREVER if oldest is None else oldest, FOREVER)])
            edition = replace(edition, reach=self._reach, pinned=union([*edition.pinned, *purged]))
        unneeded = difference(edition.kept, [UNDATED, *needed, *edition.pinned])
        # Pruning hashed ids rewrites pages all over the locator, so it waits until there is a good deal to do.
        if sum(span.length for span in unneeded) > max(HOUR, (self.model.longest_window or 0) // 30):
            edition = replace(edition, kept=difference(edition.kept, unneeded))
        if edition != self.edition or not self._swept:
            self.save({"edition": edition.to_json()})
            self.edition = edition
            self._sweep(on_change)
        if self.ledger.unmerged_rows > _MERGE_ROWS or self.ledger.unmerged_entries > _MERGE_ENTRIES:
            self.ledger.merge()

    def save(self, named: dict[str, Json]) -> None:
        if self.documents.differ(named):
            with self.store.writing() as connection:
                self.documents.save(connection, named)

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
        return pick(records, in_spans(records["time"], self.edition.kept))

    def publish_generation(self, edition: Edition, chunks: Iterable[Records], cursors: Json) -> None:
        """Write a new ledger beside the old one, and switch over in one transaction."""
        discard_generations(self.store, self.name, keep=edition.generation - 1)
        ledger = Ledger(self.store, self.name, edition.generation, edition.layout.dtype)
        ledger.fill(pick(chunk, in_spans(chunk["time"], edition.kept)) for chunk in chunks)
        self.save({"edition": edition.to_json(), "cursors": cursors, "names": self.names.to_json()})
        self.edition, self.ledger, self.has_ledger = edition, ledger, True
        discard_generations(self.store, self.name, keep=edition.generation)

    def _sweep(self, on_change: OnChange) -> None:
        """Drop what lies outside the kept spans, and whatever a crash left behind."""
        discard_generations(self.store, self.name, keep=self.edition.generation)
        for span in difference([Span(NO_TIME, FOREVER)], self.edition.kept):
            while (chunk := next(self.ledger.scan(span), None)) is not None:
                held = self.ledger.lookup(distinct(chunk["id"]), None if self.edition.layout.versioned else chunk)
                self.commit(held, held, on_change)
        self._swept = True
