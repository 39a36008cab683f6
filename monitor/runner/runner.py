"""One model from source to snapshot. Whatever fails, the snapshot says so and memory agrees with the state."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from monitor.errors import AucmonError, AuditRefusedError, SourceError, StateError
from monitor.evaluate.snapshot import AlertEvent, Findings, Health, Snapshot
from monitor.records.labels import explain_rejections
from monitor.runner.loading import LoadedModel
from monitor.settings.schema import Model
from monitor.source.driver import ReadAgainError
from monitor.state.documents import KEPT_EVENTS, forget_model
from monitor.state.store import Store
from monitor.sync.base import Repairs, Traffic
from monitor.times import SECOND, Clock, Span, spell_instant

log = logging.getLogger(__name__)

_MISSED_POLLS = 3
"""After so many, figures are no longer said to be fresh."""
_LEAST_PATIENCE = 10 * SECOND


class Runner:
    """Not for several threads at once, except that any may read `snapshot`."""

    def __init__(self, name: str, model: Model, store: Store, clock: Clock, interval: int) -> None:
        self._snapshot = Snapshot(name, model, Health(interval))
        self._model = model
        self._store = store
        self._clock = clock
        self._traffic = Traffic()
        self._loaded: LoadedModel | None = None
        self._audit_tried = 0
        self._busy_since: int | None = None
        self._polls_in_doubt = 0
        """How many in a row have read nothing, or followed a refused audit."""
        self._said: dict[str, str] = {}

    @property
    def name(self) -> str:
        return self._snapshot.name

    @property
    def snapshot(self) -> Snapshot:
        snapshot, traffic, busy_since = self._snapshot, self._traffic, self._busy_since
        health = replace(snapshot.health, rows_read=traffic.rows_read, progress=traffic.progress)
        # A source that hangs fails no poll until the timeout.
        if busy_since is not None and self._clock() - busy_since > max(
            _MISSED_POLLS * health.interval, _LEAST_PATIENCE
        ):
            health = replace(health, source_up=False)
        return replace(snapshot, health=health)

    def reconfigure(self, model: Model, interval: int) -> None:
        """The present figures are served until the next poll has those of the new config."""
        if model != self._model:
            self.close()
        self._model = model
        self._set_health(interval=interval)

    def poll(self) -> None:
        """Catch up with the source and publish. A failure is published, logged once and raised."""
        started, now, rows_read = time.perf_counter(), self._clock(), self._traffic.rows_read
        self._set_health(polls=self._snapshot.health.polls + 1)
        try:
            with self._opened() as loaded:
                try:
                    loaded.catch_up(now)
                except ReadAgainError as error:
                    log.info("%s: %s", self.name, error)
                    loaded.catch_up(now)
                evaluated = loaded.evaluate(now)
        except SourceError:
            self._publish_stored()
            raise
        seconds = time.perf_counter() - started
        self._publish(*evaluated, source_up=True, state_up=True, problem="", last_success=now, poll_seconds=seconds)
        in_doubt = self._snapshot.health.audit_refused or self._traffic.rows_read == rows_read
        self._polls_in_doubt = self._polls_in_doubt + 1 if in_doubt else 0

    def maintain(self) -> None:
        """What can wait until the figures are out: pruning, merging, and the audit when it is due."""
        now, health = self._clock(), self._snapshot.health
        with self._opened() as loaded:
            loaded.tidy(now)
            # An emptied table looks idle, and a reloaded one too. Asking ever more seldom costs an idle source little.
            looks_again = self._polls_in_doubt > _MISSED_POLLS and self._polls_in_doubt.bit_count() == 1
            is_urgent = looks_again and (health.audit_refused or loaded.is_emptied())
            is_urgent |= bool(loaded.sync.doubted) and not health.audit_refused
        if is_urgent or not 0 <= now - max(health.last_audit, self._audit_tried) < self._model.source.audit_interval:
            with suppress(AuditRefusedError, SourceError):
                self.audit(everything=False)
        # Only now, or a fault that spares the poll but not the merge would be said again at every turn.
        self._say_once("problem", "", recovered="polls succeed again")

    def restate(self) -> None:
        """Publish the last poll again, without the rows that have been pruned since."""
        with self._opened() as loaded:
            evaluated = loaded.evaluate(self._snapshot.health.last_success)
        self._publish(*evaluated)

    def audit(self, *, everything: bool, force: bool = False, drop_purged: bool = False) -> Repairs:
        """Straight after a poll. Unless `everything`, a large ledger is checked a part at a time."""
        health, self._audit_tried = self._snapshot.health, self._clock()
        try:
            with self._opened(harmless=(AuditRefusedError, SourceError)) as loaded:
                repairs = loaded.audit(health.last_success, everything=everything, force=force, drop_purged=drop_purged)
                evaluated = loaded.evaluate(health.last_success)
        except (AuditRefusedError, SourceError) as error:
            self._set_health(audit_refused=health.audit_refused or isinstance(error, AuditRefusedError))
            self._say_once("audit", str(error), key=type(error).__name__, level=logging.ERROR)
            raise
        self._publish(*evaluated, repaired_rows=health.repaired_rows + repairs.total)
        self._say_once("audit", "")
        log.log(
            logging.INFO if repairs.total and not everything else logging.DEBUG, "%s: the audit %s", self.name, repairs
        )
        return repairs

    def reset_baseline(self) -> Span | None:
        """Straight after a poll."""
        now = self._snapshot.health.last_success
        with self._opened() as loaded:
            baseline = loaded.evaluator.reset_baseline(now)
            evaluated = loaded.evaluate(now)
        self._publish(*evaluated)
        return baseline

    def forget(self) -> None:
        self.close()
        forget_model(self._store, self.name)
        self._traffic.progress = 0
        self._snapshot = replace(self._snapshot, findings=None, events=())

    def close(self) -> None:
        loaded, self._loaded = self._loaded, None
        if loaded is not None:
            loaded.close()

    @contextmanager
    def _opened(self, harmless: tuple[type[Exception], ...] = ()) -> Iterator[LoadedModel]:
        self._busy_since = self._clock()
        try:
            if self._loaded is None:
                self._loaded = LoadedModel(self.name, self._model, self._store, self._traffic)
                self._snapshot = replace(self._snapshot, events=self._loaded.stored_events())
            yield self._loaded
        except harmless:
            raise
        except Exception as error:
            self._fail(error)
            raise
        finally:
            self._busy_since = None

    def _fail(self, error: Exception) -> None:
        if not isinstance(error, SourceError):
            # The work may have stopped anywhere, so only the state itself can be believed.
            self.close()
        problem = str(error) if isinstance(error, AucmonError) else f"an unexpected {type(error).__name__}"
        failures = self._snapshot.health.poll_failures + 1
        self._set_health(
            source_up=False, state_up=not isinstance(error, StateError), problem=problem, poll_failures=failures
        )
        self._say_once("problem", problem, level=logging.ERROR)

    def _publish(self, findings: Findings, events: list[AlertEvent], **health: Any) -> None:
        assert self._loaded is not None
        self._traffic.progress = 1
        self._snapshot = replace(
            self._snapshot,
            model=self._model,
            health=replace(self._snapshot.health, **self._loaded.stored_health(), **health),
            findings=findings,
            events=(*self._snapshot.events, *events)[-KEPT_EVENTS:],
        )
        for event in events:
            log.log(logging.WARNING if event.firing else logging.INFO, "%s: %s", self.name, _spelled(event))
        rejections = explain_rejections(findings.rejected, findings.rows, self._traffic.examples)
        if findings.mostly_rejected:
            self._say_once("rejected", f"most rows are rejected, so alerts are not ready. {rejections}", key="most")
        else:
            self._say_once(
                "rejected", rejections, key=repr(sorted(name for name, rows in findings.rejected.items() if rows))
            )

    def _publish_stored(self) -> None:
        """With the source down since the start, what was last counted is better than nothing: alerts stay firing."""
        if self._snapshot.findings is None and self._loaded and self._loaded.state.is_current:
            with self._opened() as loaded:
                self._publish(*loaded.evaluate(loaded.succeeded_at or self._clock()))

    def _set_health(self, **changes: Any) -> None:
        self._snapshot = replace(self._snapshot, health=replace(self._snapshot.health, **changes))

    def _say_once(
        self, topic: str, message: str, *, key: str = "", level: int = logging.WARNING, recovered: str = ""
    ) -> None:
        before, self._said[topic] = self._said.get(topic, ""), message and (key or message)
        if message and before != self._said[topic]:
            log.log(level, "%s: %s", self.name, message)
        elif before and recovered and not message:
            log.info("%s: %s", self.name, recovered)


def _spelled(event: AlertEvent) -> str:
    if event.fired_at is None:
        return f"{event.id} is firing since {spell_instant(event.at)}. {event.evidence}"
    return f"{event.id} has resolved; it fired from {spell_instant(event.fired_at)}. {event.evidence}"
