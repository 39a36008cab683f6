"""What every way of filling a ledger has in common, and what the runner asks of one."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Generic, NamedTuple, TypeAlias

from monitor.evaluate.windows.chunks import RecordReader
from monitor.evaluate.windows.histograms import WindowHistograms
from monitor.records.labels import LabelClasses
from monitor.records.layout import Records
from monitor.source.cursors import OF_FILES, Cursors
from monitor.state.documents import shaped
from monitor.sync.model_state import History, LedgerT, ModelState
from monitor.times import FOREVER, HOUR, UNDATED, Span, difference, union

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


class Scope(NamedTuple):
    """What one audit checks, and what it may do."""

    spans: list[Span]
    rows: int
    """About how many the source was last seen to have in them."""
    whole: bool
    """Only an audit of the whole ledger can tell a purge from a delete. A part leaves what might be either."""
    force: bool = False
    """Accept the loss of most rows."""
    drop_purged: bool = False


class Audited(NamedTuple):
    repairs: Repairs
    left_losses: bool


def stored_cursors(saved: object) -> Cursors:
    of_files = saved.get(OF_FILES) if isinstance(saved, dict) else None
    return shaped(of_files or {"marks": saved}, Cursors)


class Sync(ABC, Generic[LedgerT]):
    """Changes a model's `state` to follow its source. After a `StateError` it cannot be trusted: open another."""

    period = 0
    """Rows within so long a period all bear its start as their time; 0 where each has its own."""

    def __init__(self, state: ModelState[LedgerT], traffic: Traffic) -> None:
        self.state = state
        self.model = state.model
        self.label_classes = LabelClasses(state.model, state.layout)
        self.traffic = traffic
        self.rows_loaded = 0
        """How many rows of predictions the last load fetched, repeats and all."""
        self._swept = False

    @property
    def doubted(self) -> list[Span]:
        """Where polls have seen signs that the source has lost rows, which calls for an audit at once."""
        return []

    def reader(self) -> RecordReader:
        """How the present ledger's records are read. A new ledger needs a new one."""
        return RecordReader(self.model, self.state.stored.layout)

    def load(self, spans: list[Span], now: int) -> None:
        """Count the spans, and all that was covered so far, into a new ledger. Purged history is carried over."""
        histories = self.state.histories()
        self._load(union([*spans, *(span for each in histories for span in each.covered)]), histories, now)

    @abstractmethod
    def _load(self, spans: list[Span], histories: list[History], now: int) -> None: ...

    @abstractmethod
    def poll(self, now: int, on_change: OnChange) -> None:
        """Take in what has changed. So much may have that it comes as a new `ledger` rather than as changes."""

    @abstractmethod
    def audit(self, scope: Scope, oldest: int | None, now: int, on_change: OnChange) -> Audited:
        """Make the ledger agree with the source. `now` is the time of the poll just before."""

    @abstractmethod
    def oldest(self) -> int | None:
        """The time of the source's oldest row, whatever `where` says."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _sweep(self, on_change: OnChange) -> None:
        """Drop what lies outside the covered spans, a crash's leftovers included."""

    def sharpen(self, arrange: Callable[[], WindowHistograms], now: int) -> None:
        """Have the source bin more finely where the views need it. That may come as a new `ledger`.

        `arrange` gives the histograms of the present ledger, with its views counted.
        """

    def tidy(self, needed: list[Span], on_change: OnChange) -> None:
        """Prune to what is needed, and do the rest of the state's upkeep."""
        state, stored = self.state, self.state.stored
        if state.has_new_reach:
            start = max(state.kept.before, self.oldest() or (state.polled_at or 0) + 1)
            purged = difference(stored.covered, [Span(start, FOREVER)])
            stored = replace(stored, reach=state.reach, pinned=union([*stored.pinned, *purged]))
        unneeded = difference(stored.covered, [UNDATED, *needed, *stored.pinned])
        # Pruning hashed ids rewrites pages all over the locator, so it waits until there is a good deal to do.
        if sum(span.length for span in unneeded) > max(HOUR, (self.model.longest_window or 0) // 30):
            stored = replace(stored, covered=difference(stored.covered, unneeded))
        if stored != state.stored or not self._swept:
            state.change(stored)
            state.discard_leftovers()
            self._sweep(on_change)
            self._swept = True
        state.store.trim_log()
