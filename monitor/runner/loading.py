"""The one road from a source to the evaluator: the daemon stays on it, and a command takes it once."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Any

from monitor.aggregate.sync import AggregateSync
from monitor.evaluate.evaluator import DOCUMENTS, Evaluator
from monitor.evaluate.snapshot import AlertEvent, Findings
from monitor.records.layout import Records
from monitor.runner import reach
from monitor.runner.joined import Joined
from monitor.settings.schema import Model
from monitor.state.documents import Documents, reporting_wrong_shapes, shaped
from monitor.state.store import Store
from monitor.sync.audit import audit, last_audit
from monitor.sync.base import Repairs, Sync, Traffic
from monitor.sync.model_state import ModelState, Stamp, StoredRecords
from monitor.sync.rows import RowsSync
from monitor.times import FOREVER, MINUTE, NO_TIME, Span, difference

STAMP_INTERVAL = 5 * MINUTE
"""How often an idle model stores that it is alive, and its alerts' wording, which changes at every poll."""

_SYNCS: dict[str, Callable[[str, Model, Store, Traffic], Sync[Any]]] = {"rows": RowsSync, "aggregate": AggregateSync}


class LoadedModel:
    """A model's state, the sync that changes it, and an evaluator that is told of each change."""

    def __init__(self, name: str, model: Model, store: Store, traffic: Traffic) -> None:
        self.sync = _SYNCS[model.source.mode](name, model, store, traffic)
        self.state: ModelState[StoredRecords] = self.sync.state
        self.model = model
        self._evaluator: Evaluator | None = None
        self._evaluated_ledger: StoredRecords | None = None
        self._stamped_at = NO_TIME

    @property
    def evaluator(self) -> Evaluator:
        """Counted from the ledger when first needed, which is cheaper than storing histograms at every poll."""
        if self._evaluator is None or self._evaluated_ledger is not self.state.ledger:
            state, self._evaluator = self.state, None
            saved = {name: state.documents.get(name) for name in DOCUMENTS}
            with reporting_wrong_shapes():
                self._evaluator = Evaluator(self.model, self.sync.reader(), state.ledger, state.names, saved)
            self._evaluated_ledger = state.ledger
        return self._evaluator

    @property
    def succeeded_at(self) -> int | None:
        """The last poll that left a trace in the state."""
        return max(filter(None, (self.state.polled_at, self.state.documents.read("assessed", Stamp).at)), default=None)

    def stored_health(self) -> dict[str, Any]:
        """The fields of `Health` that outlast the process."""
        audited = last_audit(self.state)
        return {"last_audit": audited.at, "audit_refused": audited.refused, "kept_rows": self.state.kept.rows}

    def is_emptied(self) -> bool:
        return self.evaluator.totals.rows > self.state.kept.rows and self.sync.oldest() is None

    def stored_events(self) -> tuple[AlertEvent, ...]:
        return tuple(shaped(event, AlertEvent) for event in self.state.documents.events())

    def catch_up(self, now: int) -> None:
        state = self.state
        if state.covers(reach.required_spans(self.model, now)):
            self.sync.poll(now, partial(self._on_change, now))
        else:
            self._load(reach.first_spans(self.model, now), now)
        if state.has_new_reach or state.documents.get("search").get("under_way"):
            self._search_for_baselines(now)
        self.sync.sharpen(lambda: self.evaluator.arrange(now), now)

    def evaluate(self, now: int) -> tuple[Findings, list[AlertEvent]]:
        """The findings, and the changes of alerts since the last call. Both are stored before they are returned."""
        evaluator, state = self.evaluator, self.state
        findings = evaluator.evaluate(now)
        events, evaluator.alerts.events = evaluator.alerts.events, []
        documents = evaluator.documents()
        if events or not 0 <= now - self._stamped_at < STAMP_INTERVAL:
            self._stamped_at, documents["assessed"] = now, {"at": now}
        else:
            del documents["alerts"]
        if events or state.documents.differ(documents):
            with state.store.writing() as connection:
                state.documents.save(connection, documents)
                state.documents.add_events(connection, [event._asdict() for event in events])
        return findings, events

    def tidy(self, now: int) -> None:
        self.sync.tidy(self.evaluator.needed_spans(now), partial(self._on_change, now))

    def audit(self, now: int, *, everything: bool, force: bool, drop_purged: bool) -> Repairs:
        oldest, on_change = self.state.stored.oldest, partial(self._on_change, now)
        repairs = audit(
            self.sync,
            self.evaluator.totals,
            now,
            on_change,
            everything=everything,
            force=force,
            drop_purged=drop_purged,
        )
        if (self.state.stored.oldest or FOREVER) < (oldest or FOREVER):
            # History has been loaded into the source since, and may hold a baseline.
            self._search_for_baselines(now)
        return repairs

    def close(self) -> None:
        self.sync.close()

    def _load(self, spans: list[Span], now: int) -> None:
        self.sync.traffic.progress = 0
        # Should the process die before the search is over, the next one must not settle for a lesser baseline.
        self.state.save({"search": {"under_way": True}})
        self.sync.load(spans, now)
        self.state.save({"audit": {"at": now}})

    def _search_for_baselines(self, now: int) -> None:
        oldest = cache(self.sync.oldest)
        self._load_baselines(now)
        while self.evaluator.lacks_older_rows(now) and (
            span := reach.further_span(self.model, now, self._start, oldest())
        ):
            self._load([span], now)
        if self.evaluator.wants_a_baseline(now):
            self._look_back(reach.sample_of_older(self.model, now, self._start, oldest(), self.evaluator.totals), now)
        self.state.save({"search": {}})

    @property
    def _start(self) -> int:
        """From here on the ledger is whole."""
        return self.state.stored.covered[-1].start

    def _look_back(self, sample: list[Span], now: int) -> None:
        """The model may have fallen before the ledger starts. The sample that tells is read beside the ledger."""
        state = self.state
        if sample := difference(sample, state.stored.covered):
            with load_once(state.name, self.model, now, self.sync.traffic, sample, state) as older:
                both = Joined([(older.state.ledger, sample), (state.ledger, state.stored.covered)])
                self.evaluator.look_back(both, older.sync.reader(), sample, now)
            state.save({"baselines": self.evaluator.baselines.to_json()})
            self._load_baselines(now)

    def _load_baselines(self, now: int) -> None:
        if not self.state.covers(spans := self.evaluator.baselines.spans):
            self._load(spans, now)

    def _on_change(self, now: int, old: Records, new: Records) -> None:
        if self._evaluator is not None and self._evaluated_ledger is self.state.ledger:
            self._evaluator.apply(old, new, now)


@contextmanager
def load_once(
    name: str,
    model: Model,
    now: int,
    traffic: Traffic,
    spans: list[Span] | None = None,
    like: ModelState[Any] | None = None,
) -> Iterator[LoadedModel]:
    """Read the spans, or else what the daemon would, into a scratch state that lasts as long as the block.

    Starting `like` another state gives labels the same codes in both, and bins that add up.
    """
    with Store.scratch() as store:
        if like:
            stored = replace(like.stored, covered=[], pinned=[])
            with store.writing() as connection:
                documents = {"settings": stored.to_json(), "grids": like.documents.get("grids")}
                Documents(store, name).save(connection, documents)
        with closing(LoadedModel(name, model, store, traffic)) as loaded:
            if spans is None:
                loaded.catch_up(now)
            else:
                loaded.sync.load(spans, now)
            yield loaded
