"""One term as the state's writer: from taking the lock to losing it."""

import logging
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from functools import partial

from monitor.daemon.schedule import Schedule
from monitor.daemon.worker import Worker
from monitor.errors import StateError
from monitor.evaluate.snapshot import Snapshot
from monitor.export.exposition import Exposition
from monitor.runner.runner import Runner
from monitor.runner.tasks import Outcome, Task, perform
from monitor.settings.schema import Config
from monitor.state import requests
from monitor.state.store import Store
from monitor.times import Clock

log = logging.getLogger(__name__)

_UNCONFIRMED_SECONDS = 30


class Writer:
    def __init__(self, store: Store, schedule: Schedule, exposition: Exposition, clock: Clock) -> None:
        self._store = store
        self._schedule = schedule
        self._exposition = exposition
        self._clock = clock
        # A removed model keeps its worker, so that adding it again cannot run beside a poll that has not ended.
        self._workers: dict[str, Worker] = {}
        self._owner: Callable[[str], str] = str
        self._unsent: deque[tuple[str, Outcome]] = deque()
        self._confirmed_at = time.monotonic()

    def snapshots(self) -> list[Snapshot]:
        snapshots = [one for each in list(self._workers.values()) if each.settings for one in each.runner.snapshots]
        if time.monotonic() - self._confirmed_at < _UNCONFIRMED_SECONDS:
            return snapshots
        # A state that hangs fails no poll: it holds them all, and their last figures must not look healthy.
        return [replace(one, health=replace(one.health, source_up=False, state_up=False)) for one in snapshots]

    def configure(self, config: Config) -> None:
        self._owner = config.owner
        for name in self._workers.keys() - config.models.keys():
            self._retire(name)
        first_turns = []
        for place, (name, model) in enumerate(config.models.items(), 1):
            settings = model, model.interval or config.interval
            if name not in self._workers:
                runner = Runner(name, model, self._store, self._clock, settings[1])
                self._workers[name] = Worker(runner, self._exposition.prepare, self._schedule.later)
            if (worker := self._workers[name]).settings == settings:
                continue
            first_turns.append(worker.line_up(settings))
            # Spread over the interval, so that many models do not all hit their database at one instant.
            interval, phase = timedelta(microseconds=settings[1]), place / len(config.models)
            if model.is_metered:
                # But by the clock on a warehouse, which then wakes once for all of them.
                phase = 1 - self._clock() % settings[1] / settings[1]
            self._schedule.repeat(f"model {name}", worker.take_turn, interval, phase)
        self._schedule.in_turn(first_turns)

    def attend(self) -> None:
        """Check that the lock still holds, answer what has been done, and start on what commands have asked for."""
        self._store.confirm_writer()
        self._confirmed_at = time.monotonic()
        while self._unsent:
            request_id, outcome = self._unsent[0]
            requests.answer(self._store, request_id, outcome._asdict())
            self._unsent.popleft()
        for request_id, request in requests.take_waiting(self._store, self._clock()).items():
            self._schedule.soon(partial(self._answer, request_id, Task(**request)))

    def end(self) -> None:
        for name in self._workers:
            self._retire(name)
        self._store.close()

    def _retire(self, name: str) -> None:
        if (worker := self._workers[name]).settings:
            self._schedule.cancel(f"model {name}")
            self._schedule.soon(worker.line_up(None))

    def _answer(self, request_id: str, task: Task) -> None:
        worker = self._workers.get(self._owner(task.model))
        outcome = Outcome(False, "the daemon met a fault of its own: see its log")
        try:
            outcome = worker.serve(task, self._store) if worker else perform(task, None, self._store)
        finally:
            log.info("%s: %s, on request: %s", task.model, task.action, outcome.message)
            try:
                requests.answer(self._store, request_id, outcome._asdict())
            except StateError:
                self._unsent.append((request_id, outcome))
        if worker and task.action == "reset":
            worker.poll_now()
