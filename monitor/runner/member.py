"""A model that is published: one from the config, or one member of a fleet."""

from typing import Any, NamedTuple

import sqlalchemy as sa

from monitor.evaluate.evaluator import DOCUMENTS, Evaluator
from monitor.evaluate.snapshot import AlertEvent, Findings
from monitor.evaluate.windows.chunks import RecordStore
from monitor.json_types import Json
from monitor.records.layout import Records
from monitor.state.documents import KEPT_EVENTS, Documents, reporting_wrong_shapes, shaped
from monitor.sync.base import Sync
from monitor.sync.reference_set import stored_reference
from monitor.times import ALWAYS, FOREVER, MINUTE, NO_TIME, WEEK, Span

STAMP_INTERVAL = 5 * MINUTE
"""How often an idle model stores that it is alive, and its alerts' wording, which changes at every poll."""

_LAG = 1 / 10
"""Of its shortest window or silence: how far an idle member's figures may trail the clock."""


class Evaluated(NamedTuple):
    findings: Findings | None
    """None once it is retired."""
    events: list[AlertEvent]
    """The changes of alerts since the last evaluation."""
    history: tuple[AlertEvent, ...]


class Member:
    """Counted from the ledger, which is cheaper than storing histograms at every poll."""

    def __init__(self, name: str, sync: Sync[Any], records: RecordStore) -> None:
        state, model = sync.state, sync.model
        self.documents = state.documents if name == state.name else Documents(state.store, name)
        with reporting_wrong_shapes():
            saved = {each: self.documents.get(each) for each in DOCUMENTS}
            self.evaluator = Evaluator(model, sync.reader(), records, state.names, saved, stored_reference(state, name))
        self.history = stored_events(self.documents)
        self.findings: Findings | None = None
        self._model = model
        self._records = records
        self._stamped_at = NO_TIME
        self._unsaved: dict[str, Json] = {}
        self._has_changed = self._is_retired = False
        self._needed: list[Span] | None = None
        lengths = [window.length for window in model.windows if window.length]
        lengths += [model.alerts.predictions_stale.min_silence, model.alerts.labels_stale.min_silence]
        self._rest = min(STAMP_INTERVAL, _LAG * min(lengths)) if model.is_fleet else 0

    def apply(self, old: Records, new: Records, now: int) -> None:
        self.evaluator.apply(old, new, now)
        self._has_changed = True

    def has_gone(self, newest: int) -> bool:
        """Whether the fleet has gone on, up to `newest`, until this one's windows were empty and it was a week stale.

        Rejected rows show that it is still there.
        """
        arrivals, model = self.evaluator.totals.predictions, self._model
        since = newest - max(WEEK, (model.longest_window or 0) + model.maturity)
        last = arrivals.newest(FOREVER) if self.evaluator.totals.hourly_counts else None
        if last is None:
            return all(NO_TIME < chunk["time"][-1] < since for chunk in self._records.scan(ALWAYS))
        if last >= since or any(map(len, self._records.scan(Span(since, FOREVER)))):
            return False
        silence = arrivals.silence(newest)
        return silence.length > silence.limit + WEEK

    def evaluate(self, now: int, *, afresh: bool) -> Evaluated:
        """Unless `afresh`, a member of a fleet whose rows have not changed keeps its findings for a while."""
        at = self.findings.at if self.findings else NO_TIME
        # A row may have been written while the last poll ran, and so have lain in its future.
        has_news = self._has_changed or self.evaluator.totals.predictions.newest(now) != (
            self.findings and self.findings.newest_prediction
        )
        if not (afresh or has_news) and 0 <= now - at < self._rest:
            return Evaluated(self.findings, [], self.history)
        self.findings, self._has_changed, self._needed = self.evaluator.evaluate(now), False, None
        self._is_retired = False
        return self._conclude(now)

    def retire(self, now: int) -> Evaluated:
        """Its alerts end, and its baseline and history wait for its return."""
        self.findings, self._needed, self._is_retired = None, None, True
        self.evaluator.rest(now)
        return self._conclude(now) if self.evaluator.alerts.events else Evaluated(None, [], self.history)

    def needed_spans(self, now: int, rows: int) -> list[Span]:
        # One whose rows are all rejected would keep the whole fleet's from being pruned.
        if self._is_retired or (rows and not self.evaluator.totals.hourly_counts):
            return self.evaluator.baselines.spans
        if self._needed is None:
            self._needed = self.evaluator.needed_spans(now, rows)
        return self._needed

    @property
    def is_unsaved(self) -> bool:
        return bool(self._unsaved)

    def save(self, connection: sa.Connection, events: list[AlertEvent]) -> None:
        documents, self._unsaved = self._unsaved, {}
        self.documents.save(connection, documents)
        self.documents.add_events(connection, [event._asdict() for event in events])

    def _conclude(self, now: int) -> Evaluated:
        events, self.evaluator.alerts.events = self.evaluator.alerts.events, []
        documents = self.evaluator.documents()
        if events or not 0 <= now - self._stamped_at < STAMP_INTERVAL:
            self._stamped_at, documents["assessed"] = now, {"at": now}
        else:
            del documents["alerts"]
        self._unsaved = documents if events or self.documents.differ(documents) else {}
        self.history = (*self.history, *events)[-KEPT_EVENTS:]
        return Evaluated(self.findings, events, self.history)


def stored_events(documents: Documents) -> tuple[AlertEvent, ...]:
    return tuple(shaped(event, AlertEvent) for event in documents.events())
