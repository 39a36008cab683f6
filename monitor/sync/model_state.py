"""What is stored of one model: its ledger, the settings that it was counted under, names and documents.

A config edit destroys nothing: the ledger that it replaces is set aside, and is taken up again if the edit is undone.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from monitor.evaluate.evaluator import DOCUMENTS
from monitor.evaluate.windows.chunks import RecordStore
from monitor.json_types import Json
from monitor.records.fields import configured
from monitor.records.layout import Layout
from monitor.records.names import Names
from monitor.settings.schema import Model
from monitor.state.blobs import discard_generations
from monitor.state.documents import Documents, shaped
from monitor.state.store import Store
from monitor.sync.format_0001 import recognised
from monitor.sync.retention import Kept
from monitor.sync.stored_settings import Digests, Mode, StoredSettings, reach_digest
from monitor.times import ALWAYS, NO_TIME, Span, difference, intersection, union

log = logging.getLogger(__name__)

NO_LEDGER = -1
"""The generation of the blobs that belong to no ledger."""

_OF_BASELINES = [name for name in DOCUMENTS if name != "alerts"]
"""The evaluator's documents that an undone edit brings back. Alerts are judged again instead."""

_WITH_A_LEDGER = ("settings", "kept", "purged_periods", "grids", "cursors", *_OF_BASELINES)
_MOST_SPARE_LEDGERS = 4


class StoredRecords(RecordStore, Protocol):
    dtype: np.dtype[np.void]


LedgerT = TypeVar("LedgerT", bound=StoredRecords)


@dataclass(frozen=True)
class Stamp:
    at: int | None = None


@dataclass(frozen=True)
class Earlier:
    """A ledger from before a load, and the documents that go with it."""

    stored: StoredSettings
    documents: dict[str, Json]
    spans: list[Span]
    """What to take from it."""

    @property
    def kept(self) -> Kept:
        return shaped(self.documents["kept"], Kept)


class History(NamedTuple):
    """What a load may take purged rows from: ledgers of one lineage, each for its own spans."""

    ledgers: list[Earlier]

    @property
    def stored(self) -> StoredSettings:
        """What the source is compared with."""
        return self.ledgers[0].stored

    @property
    def covered(self) -> list[Span]:
        return union(span for each in self.ledgers for span in each.stored.covered)

    @property
    def purged(self) -> Kept:
        """How far its purges had come."""
        kept = [each.kept for each in self.ledgers]
        return Kept(0, max(each.before for each in kept), max(each.labels_before for each in kept))

    def carried_on(self, fresh: StoredSettings) -> StoredSettings:
        """The settings of a new ledger that has taken it over."""
        old, pinned = self.stored, union(span for each in self.ledgers for span in each.stored.pinned)
        columns = old.field_columns | fresh.field_columns
        return replace(
            fresh, lineage=old.lineage, field_columns=columns, reach=old.reach, oldest=old.oldest, pinned=pinned
        )


@dataclass(frozen=True)
class _SetAside:
    ledgers: list[dict[str, dict[str, Any]]] = field(default_factory=list)
    """The documents of each, oldest first."""


class ModelState(Generic[LedgerT]):
    """After a `StateError` it cannot be trusted: open another."""

    stored: StoredSettings
    ledger: LedgerT

    def __init__(
        self,
        name: str,
        model: Model,
        store: Store,
        mode: Mode,
        layout_after: Callable[[Layout | None], Layout],
        ledger_type: Callable[[Store, str, int, Layout], LedgerT],
    ) -> None:
        self.name = name
        self.model = model
        self.store = store
        self._ledger_type = ledger_type
        self.documents = Documents(store, name)
        self.names = Names(shaped(self.documents.get("names"), dict[str, dict[int, str]]))
        self.digests, self.reach, self._mode = Digests.of(model, mode), reach_digest(model), mode
        present = self._present()
        self.has_ledger = present is not None and present.stored.digests.form == self.digests.form
        """One of another form does not count."""
        if present and self.has_ledger:
            self.stored, self.ledger = present.stored, self.open_ledger(present.stored)
        self.layout = layout_after(present.stored.layout if present else None)
        """Of the records that this config reads."""

    @property
    def is_current(self) -> bool:
        """Whether there is a ledger, counted as this config counts."""
        return self.has_ledger and self.stored.digests == self.digests

    @property
    def has_new_reach(self) -> bool:
        """Whether the config has changed how far back the ledger must go, since it was last pruned."""
        return self.stored.reach != self.reach

    @property
    def polled_at(self) -> int | None:
        """When the ledger last changed, or was last seen to need no change."""
        return self.documents.read("cursors", Stamp).at

    @property
    def kept(self) -> Kept:
        return self.documents.read("kept", Kept)

    def open_ledger(self, stored: StoredSettings) -> LedgerT:
        return self._ledger_type(self.store, self.name, stored.generation, stored.layout)

    def covers(self, spans: list[Span]) -> bool:
        return self.is_current and self.stored.layout == self.layout and not difference(spans, self.stored.covered)

    def save(self, named: dict[str, Json]) -> None:
        if self.documents.differ(named):
            with self.store.writing() as connection:
                self.documents.save(connection, named)

    def change(self, stored: StoredSettings, **documents: Json) -> None:
        """The settings of the same ledger."""
        self.save({"settings": stored.to_json(), **documents})
        self.stored = stored

    def histories(self) -> list[History]:
        """One for each lineage. A load takes the first that selects the same rows as this config."""
        ledgers = [each for each in self._ledgers() if each.stored.digests.form == self.digests.form]
        latest = {each.stored.lineage: each for each in ledgers}
        undone = {each.stored.lineage: each for each in ledgers if each.stored.digests.reads_like(self.digests)}
        # An older lineage has the longer history. The others follow, as a mistake may be put right in other words.
        likeliest = sorted({*undone, *(each.stored.lineage for each in ledgers[-1:])})
        histories = []
        for lineage in dict.fromkeys([*likeliest, *reversed(latest)]):
            last = latest[lineage]
            histories.append(History(_spliced(undone.get(lineage, last), last)))
            if histories[-1].stored.digests.selection == self.digests.selection:
                break
        return histories

    def next_settings(self, spans: list[Span]) -> StoredSettings:
        """Of a new ledger, without a history."""
        self.discard_leftovers()
        generation = 1 + max((each.stored.generation for each in self._ledgers()), default=0)
        columns = {each.name: column for each, column in configured(self.model.columns).items()}
        return StoredSettings(generation, generation, self.layout, self.digests, columns, self.reach, spans)

    def switch_to(self, stored: StoredSettings, ledger: LedgerT, documents: dict[str, Json]) -> None:
        """To a new ledger, in one transaction."""
        present, aside = self._present(), self._set_aside()
        if present and not present.stored.digests.reads_like(stored.digests):
            if present.kept.rows and present.stored.lineage != stored.lineage:
                log.warning(
                    "%s: %s purged rows were counted under other settings, and are set aside until those are back",
                    self.name,
                    f"{present.kept.rows:,}",
                )
            kin = [each for each in aside if each.stored.lineage == stored.lineage]
            undone = [each for each in kin if each.stored.digests.reads_like(stored.digests)]
            if resumed := undone if present.stored.lineage == stored.lineage else undone or kin:
                documents = documents | {name: resumed[-1].documents[name] for name in _OF_BASELINES}
            aside = [each for each in aside if each not in undone]
            ledgers = [each.documents for each in _worth_keeping([*aside, present], stored)]
            documents = documents | {"set_aside": {"ledgers": ledgers}}
        self.save({**documents, "settings": stored.to_json(), "names": self.names.to_json()})
        self.stored, self.ledger, self.has_ledger = stored, ledger, True
        self.discard_leftovers()

    def drop_set_aside(self) -> None:
        self.change(replace(self.stored, pinned=[]), set_aside={})
        self.discard_leftovers()

    def discard_leftovers(self) -> None:
        """Ledgers that nothing refers to, such as that of a load which was cut short."""
        generations = [each.stored.generation for each in self._ledgers()]
        discard_generations(self.store, self.name, keep=[NO_LEDGER, *generations])

    def _ledgers(self) -> list[Earlier]:
        """In the order of their last use."""
        return [*self._set_aside(), *filter(None, [self._present()])]

    def _present(self) -> Earlier | None:
        documents = {name: self.documents.get(name) for name in _WITH_A_LEDGER}
        return self._earlier(documents) if documents["settings"] else None

    def _set_aside(self) -> list[Earlier]:
        return [self._earlier(documents) for documents in self.documents.read("set_aside", _SetAside).ledgers]

    def _earlier(self, documents: dict[str, Json]) -> Earlier:
        documents = {name: documents.get(name, {}) for name in _WITH_A_LEDGER}
        stored = recognised(shaped(documents["settings"], StoredSettings), self.model, self._mode)
        return Earlier(stored, documents, [ALWAYS])


def _spliced(undone: Earlier, last: Earlier) -> list[Earlier]:
    """Rows may have come and been purged since a ledger was set aside. The last of its lineage has those."""
    if undone is last:
        return [last]
    until = shaped(undone.documents["cursors"], Stamp).at or NO_TIME
    seen = intersection(undone.stored.covered, [Span(NO_TIME, until + 1)])
    return [replace(undone, spans=seen), replace(last, spans=difference([ALWAYS], seen))]


def _worth_keeping(aside: list[Earlier], stored: StoredSettings) -> list[Earlier]:
    """The latest few, and the last of each lineage that has purged rows or, as the oldest, may have unseen ones."""
    lineages = [*(each.stored.lineage for each in aside), stored.lineage]
    return [
        each
        for place, each in enumerate(aside)
        if place >= len(aside) - _MOST_SPARE_LEDGERS
        or (
            (each.kept.before > NO_TIME or lineages[place] == min(lineages))
            and lineages[place] not in lineages[place + 1 :]
        )
    ]
