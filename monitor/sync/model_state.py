"""What is stored of one model: its ledger, the settings that it was counted under, names and documents."""

from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

import numpy as np

from monitor.aliases import Json
from monitor.evaluate.windows.chunks import RecordStore
from monitor.records.layout import Layout
from monitor.records.names import Names
from monitor.settings.schema import Model
from monitor.state.documents import Documents
from monitor.state.store import Store
from monitor.sync.stored_settings import (
    Mode,
    StoredSettings,
    fingerprint,
    form,
    label_relation_digest,
    reach_digest,
    relation_digest,
)
from monitor.times import Span, difference


class StoredRecords(RecordStore, Protocol):
    dtype: np.dtype[np.void]


LedgerT = TypeVar("LedgerT", bound=StoredRecords)


class ModelState(Generic[LedgerT]):
    """After a `StateError` it cannot be trusted: open another."""

    stored: StoredSettings
    ledger: LedgerT

    def __init__(
        self, name: str, model: Model, store: Store, mode: Mode, open_ledger: Callable[[StoredSettings], LedgerT]
    ) -> None:
        self.name = name
        self.model = model
        self.store = store
        self.open_ledger = open_ledger
        self.documents = Documents(store, name)
        self.names = Names(self.documents.get("names"))
        self._fingerprint, self._form, self.reach = fingerprint(model, mode), form(mode), reach_digest(model)
        self.has_ledger = False
        """One of another form does not count."""
        if (saved := self.documents.get("edition")) and (stored := StoredSettings.from_json(saved)).form == self._form:
            self.stored, self.ledger, self.has_ledger = stored, open_ledger(stored), True
        earlier = self.stored.layout if self.has_ledger else None
        self.layout = Layout.of(model, Layout((), earlier.spellings) if earlier and self._form else earlier)
        """Of the records that this config reads."""

    @property
    def is_current(self) -> bool:
        """Whether there is a ledger, counted as this config counts."""
        return self.has_ledger and self.stored.fingerprint == self._fingerprint

    @property
    def has_new_reach(self) -> bool:
        """Whether the config has changed how far back the ledger must go, since it was last pruned."""
        return self.stored.reach != self.reach

    @property
    def polled_at(self) -> int | None:
        """When the ledger last changed, or was last seen to need no change."""
        at: int | None = self.documents.get("cursors").get("at")
        return at

    def covers(self, spans: list[Span]) -> bool:
        return self.is_current and not difference(spans, self.stored.kept)

    def save(self, named: dict[str, Json]) -> None:
        if self.documents.differ(named):
            with self.store.writing() as connection:
                self.documents.save(connection, named)

    def next_settings(self, spans: list[Span], oldest: int | None) -> StoredSettings:
        old = self.stored if self.has_ledger else None
        return StoredSettings(
            generation=old.generation + 1 if old else 1,
            form=self._form,
            layout=self.layout,
            fingerprint=self._fingerprint,
            relation=relation_digest(self.model),
            table=self.model.source.table,
            time_column=self.model.columns.predicted_at,
            zone=self.model.source.timezone.key,
            label_relation=label_relation_digest(self.model),
            reach=old.reach if old else self.reach,
            kept=spans,
            oldest=oldest,
            pinned=old.pinned if old else [],
        )
