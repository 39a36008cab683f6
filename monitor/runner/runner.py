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
from monitor.runner.member import Evaluated, stored_events
from monitor.settings.schema import Model
from monitor.source.driver import ReadAgainError
from monitor.state.documents import forget_model
from monitor.state.store import Store
from monitor.sync.base import Repairs, Traffic
from monitor.times import SECOND, Clock, Span, spell_instant

log = logging.getLogger(__name__)

_MISSED_POLLS = 3
"""After so many, figures are no longer said to be fresh."""
_LEAST_PATIENCE = 10 * SECOND


class Runner:
    """Not for several threads at once, except that any may read `snapshots`."""

    def __init__(self, name: str, model: Model, store: Store, clock: Clock, interval: int) -> None:
        self._snapshot = Snapshot(name, model, Health(interval))
        """Its health is that of all the members."""
        self._published: dict[str, Snapshot] = {}
        self._model = model
        self._store = store
        self._clock = clock
        self._traffic = Traffic()
        self._loaded: LoadedModel | None = None
        self._audit_tried = 0
        self._busy_since: int | None = None
        self._polls_in_doubt = 0
        """How many in a row have read nothing, or followed a refused audit."""
        self._said: dict[tuple[str, str], str] = {}

    @property
    def name(self) -> str:
        return self._snapshot.name

    @property
    def snapshot(self) -> Snapshot:
        """Of a fleet, the first member's."""
        return self.snapshots[0]

    @property
    def snapshots(self) -> list[Snapshot]:
        snapshot, traffic, busy_since = self._snapshot, self._traffic, self._busy_since
        health = replace(snapshot.health, rows_read=traffic.rows_read, progress=traffic.progress)
        # A source that hangs fails no poll until the timeout.
        if busy_since is not None and self._clock() - busy_since > max(
            _MISSED_POLLS * health.interval, _LEAST_PATIENCE
        ):
            health = replace(health, source_up=False)
        return [replace(each, health=health) for each in self._published.values() or [snapshot]]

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
                evaluated = loaded.evaluate(now, afresh=False)
        except SourceError:
            self._publish_stored()
            raise
        seconds = time.perf_counter() - started
        self._publish(evaluated, source_up=True, state_up=True, problem="", last_success=now, poll_seconds=seconds)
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
            evaluated = loaded.evaluate(self._snapshot.health.last_success, afresh=False)
        self._publish(evaluated)

    def audit(self, *, everything: bool, force: bool = False, drop_purged: bool = False) -> Repairs:
        """Straight after a poll. Unless `everything`, a large ledger is checked a part at a time."""
        health, self._audit_tried = self._snapshot.health, self._clock()
        try:
            with self._opened(harmless=(AuditRefusedError, SourceError)) as loaded:
                repairs = loaded.audit(health.last_success, everything=everything, force=force, drop_purged=drop_purged)
                evaluated = loaded.evaluate(health.last_success, afresh=False)
        except (AuditRefusedError, SourceError) as error:
            self._set_health(audit_refused=health.audit_refused or isinstance(error, AuditRefusedError))
            self._say_once("audit", str(error), key=type(error).__name__, level=logging.ERROR)
            raise
        self._publish(evaluated, repaired_rows=health.repaired_rows + repairs.total)
        self._say_once("audit", "")
        log.log(
            logging.INFO if repairs.total and not everything else logging.DEBUG, "%s: the audit %s", self.name, repairs
        )
        return repairs

    def reset_baseline(self, member: str | None = None) -> dict[str, Span | None]:
        """Straight after a poll: of one member, or of all."""
        now = self._snapshot.health.last_success
        with self._opened() as loaded:
            chosen = {name: one for name, one in loaded.watched(now).items() if member in (None, name)}
            baselines = {name: one.evaluator.reset_baseline(now) for name, one in chosen.items()}
            evaluated = loaded.evaluate(now)
        self._publish(evaluated)
        return baselines

    def forget(self, member: str | None = None) -> None:
        """One member, whose rows stay in the fleet's ledger, or everything."""
        self.close()
        forget_model(self._store, member or self.name)
        if member is None:
            self._traffic.progress, self._published = 0, {}
            self._snapshot = replace(self._snapshot, events=())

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
                self._snapshot = replace(self._snapshot, events=stored_events(self._loaded.state.documents))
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

    def _publish(self, evaluated: dict[str, Evaluated], **health: Any) -> None:
        assert self._loaded is not None
        self._traffic.progress, before = 1, self._published
        self._published = {
            name: Snapshot(name, self._model, self._snapshot.health, findings, history)
            for name, (findings, _, history) in evaluated.items()
            if findings
        }
        self._set_health(**self._loaded.stored_health(), **health)
        for name, (findings, events, _) in evaluated.items():
            for event in events:
                log.log(logging.WARNING if event.firing else logging.INFO, "%s: %s", name, _spelled(event))
            if findings:
                self._say_rejections(name, findings)
            elif name in before and name != self.name:
                log.warning("%s: it has gone from the source, and is retired until it predicts again", name)

    def _say_rejections(self, name: str, findings: Findings) -> None:
        said = explain_rejections(findings.rejected, findings.rows, self._traffic.examples)
        key = repr(sorted(reason for reason, rows in findings.rejected.items() if rows))
        if findings.mostly_rejected:
            said, key = f"most rows are rejected, so alerts are not ready. {said}", "most"
        self._say_once("rejected", said, key=key, of=name)

    def _publish_stored(self) -> None:
        """With the source down since the start, what was last counted is better than nothing: alerts stay firing."""
        if not self._published and self._loaded and self._loaded.state.is_current:
            with self._opened() as loaded:
                self._publish(loaded.evaluate(loaded.succeeded_at or self._clock()))

    def _set_health(self, **changes: Any) -> None:
        self._snapshot = replace(self._snapshot, health=replace(self._snapshot.health, **changes))

    def _say_once(
        self,
        topic: str,
        message: str,
        *,
        key: str = "",
        level: int = logging.WARNING,
        recovered: str = "",
        of: str = "",
    ) -> None:
        before, self._said[of, topic] = self._said.get((of, topic), ""), message and (key or message)
        if message and before != self._said[of, topic]:
            log.log(level, "%s: %s", of or self.name, message)
        elif before and recovered and not message:
            log.info("%s: %s", self.name, recovered)


def _spelled(event: AlertEvent) -> str:
    if event.fired_at is None:
        return f"{event.id} is firing since {spell_instant(event.at)}. {event.evidence}"
    return f"{event.id} has resolved; it fired from {spell_instant(event.fired_at)}. {event.evidence}"
