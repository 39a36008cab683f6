"""One model's ledger and its evaluator, kept in step with each other and with the source."""

from functools import partial

from monitor.aggregate.sync import AggregateSync
from monitor.errors import AuditRefusedError
from monitor.evaluate.evaluator import DOCUMENTS, Evaluator
from monitor.evaluate.snapshot import AlertEvent, Findings
from monitor.evaluate.windows.baseline import MIN_LENGTH
from monitor.evaluate.windows.spans import labeled_span, longest
from monitor.records.layout import Records
from monitor.settings.schema import Model
from monitor.state.store import Store
from monitor.sync.base import Repairs, StoredRecords, Sync, Traffic
from monitor.sync.rows import RowsSync
from monitor.sync.switching import discard_other_form
from monitor.times import DAY, FOREVER, MINUTE, NO_TIME, Span, intersection

STAMP_INTERVAL = 5 * MINUTE
"""How often an idle model stores that it is alive, and its alerts' wording, which changes at every poll."""

_AUDIT_ROWS = 250_000
_AUDITS_PER_ROUND = 24


def open_sync(name: str, model: Model, store: Store, traffic: Traffic) -> Sync:
    kind = AggregateSync if model.source.mode == "aggregate" else RowsSync
    return kind(name, model, store, traffic)


class Follower:
    def __init__(self, name: str, model: Model, store: Store, traffic: Traffic) -> None:
        self.sync = open_sync(name, model, store, traffic)
        self._model = model
        self._evaluator: Evaluator | None = None
        self._evaluated_ledger: StoredRecords | None = None
        self._stamped_at = NO_TIME

    @property
    def is_evaluated(self) -> bool:
        return self._evaluator is not None and self._evaluated_ledger is self.sync.ledger

    @property
    def evaluator(self) -> Evaluator:
        """Counted from the ledger when first needed, which is cheaper than storing histograms at every poll."""
        if self._evaluator is None or not self.is_evaluated:
            sync, self._evaluator = self.sync, None
            saved = {name: sync.documents.get(name) for name in DOCUMENTS}
            self._evaluator = Evaluator(self._model, sync.reader(), sync.ledger, sync.names, saved)
            self._evaluated_ledger = sync.ledger
        return self._evaluator

    @property
    def audited_at(self) -> int:
        return int(self.sync.documents.get("audit").get("at", 0))

    @property
    def succeeded_at(self) -> int | None:
        """The last poll that left a trace in the state."""
        return max(filter(None, (self.sync.polled_at, self.sync.documents.get("assessed").get("at"))), default=None)

    def stored_events(self) -> tuple[AlertEvent, ...]:
        return tuple(map(AlertEvent.from_json, self.sync.documents.events()))

    def catch_up(self, now: int) -> None:
        windows = self._windows(now)
        dates = [dates] if (dates := self._model.baseline_dates) else []
        if self.sync.covers([windows, *dates]):
            self.sync.poll(now, partial(self._on_change, now))
        else:
            discard_other_form(self.sync)
            self._load([_with_margin(windows, MIN_LENGTH + DAY), *dates], now)
        if self.sync.has_new_reach or self.sync.documents.get("roster").get("searching"):
            self._search_for_baselines(windows, now)
        self.sync.sharpen(lambda: self.evaluator.arrange(now), now)

    def evaluate(self, now: int) -> tuple[Findings, list[AlertEvent]]:
        """The findings, and the changes of alerts since the last call. Both are stored before they are returned."""
        evaluator, sync = self.evaluator, self.sync
        findings = evaluator.evaluate(now)
        events, evaluator.alerts.events = evaluator.alerts.events, []
        documents = evaluator.documents()
        if events or not 0 <= now - self._stamped_at < STAMP_INTERVAL:
            self._stamped_at, documents["assessed"] = now, {"at": now}
        else:
            del documents["alerts"]
        if events or sync.documents.differ(documents):
            with sync.store.writing() as connection:
                sync.documents.save(connection, documents)
                sync.documents.add_events(connection, [event._asdict() for event in events])
        return findings, events

    def tidy(self, now: int) -> None:
        self.sync.tidy(self.evaluator.versions.needed_spans(now), partial(self._on_change, now))

    def audit(self, now: int, *, everything: bool, force: bool) -> Repairs:
        """A part is the newest rows, where most goes wrong, and the next stretch of a round through the older ones."""
        totals, kept = self.evaluator.totals, self.sync.stored.kept
        budget = max(_AUDIT_ROWS, totals.rows // _AUDITS_PER_ROUND)
        newest = totals.span_holding(budget, FOREVER)
        older = totals.span_holding(budget, min(newest.start, self.sync.documents.get("audit").get("before", FOREVER)))
        part = intersection(kept, [newest, older])
        oldest = self.sync.stored.oldest
        audit = partial(self.sync.audit, now=now, totals=totals, on_change=partial(self._on_change, now), force=force)
        if everything or part == kept:
            repairs = audit(kept, counted=totals.rows)
        else:
            try:
                repairs = audit(part, counted=2 * budget)
            except AuditRefusedError:
                # Only the whole can tell a day that was deleted from a table that is being reloaded.
                repairs = audit(kept, counted=totals.rows)
        self.sync.save({"audit": {"at": now, "before": FOREVER if older.start == NO_TIME else older.start}})
        if (self.sync.stored.oldest or FOREVER) < (oldest or FOREVER):
            # History has been loaded into the source since, and may hold a baseline.
            self._search_for_baselines(self._windows(now), now)
        return repairs

    def _windows(self, now: int) -> Span:
        return Span(labeled_span(self._model, longest(self._model), now).start, FOREVER)

    def _load(self, spans: list[Span], now: int) -> None:
        self.sync.traffic.progress = 0
        # Should the process die before the search is over, the next one must not settle for a lesser baseline.
        self.sync.save({"roster": self.sync.documents.get("roster") | {"searching": True}})
        self.sync.load(spans, now)
        self.sync.save({"audit": {"at": now}})

    def _search_for_baselines(self, windows: Span, now: int) -> None:
        """Reach further back, in growing steps, until the baselines are found or the source has nothing older."""
        oldest = None
        while (start := self.sync.stored.kept[-1].start) > NO_TIME and self.evaluator.versions.lacks_older_rows(now):
            if (oldest := oldest or self.sync.oldest()) is None or oldest >= start:
                return
            self._load([_with_margin(windows, 4 * max(windows.start - start, MIN_LENGTH))], now)

    def _on_change(self, now: int, old: Records, new: Records) -> None:
        if self.is_evaluated:
            self.evaluator.apply(old, new, now)


def _with_margin(windows: Span, margin: int) -> Span:
    return Span(max(NO_TIME, windows.start - margin), windows.end)
