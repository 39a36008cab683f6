"""One term as the state's writer: from taking the lock to losing it."""

import logging
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from apscheduler.schedulers.base import BaseScheduler

from monitor.daemon.worker import Worker
from monitor.errors import StateError
from monitor.export.exposition import Exposition
from monitor.pipeline.snapshot import Snapshot
from monitor.pipeline.tasks import Outcome, Task, perform
from monitor.pipeline.tracker import Tracker
from monitor.settings.schema import Config
from monitor.state import requests
from monitor.state.store import Store
from monitor.times import Clock

log = logging.getLogger(__name__)


class Writer:
    def __init__(self, store: Store, scheduler: BaseScheduler, exposition: Exposition, clock: Clock) -> None:
        self._store = store
        self._scheduler = scheduler
        self._exposition = exposition
        self._clock = clock
        # A removed model keeps its worker, so that adding it again cannot run beside a poll that has not ended.
        self._workers: dict[str, Worker] = {}

    def snapshots(self) -> list[Snapshot]:
        return [worker.tracker.snapshot for worker in list(self._workers.values()) if worker.settings]

    def configure(self, config: Config) -> None:
        for name in self._workers.keys() - config.models.keys():
            self._retire(name)
        for place, (name, model) in enumerate(config.models.items(), 1):
            settings = model, model.interval or config.interval
            if name not in self._workers:
                tracker = Tracker(name, model, self._store, self._clock, settings[1])
                self._workers[name] = Worker(tracker, self._exposition.prepare)
            if (worker := self._workers[name]).settings == settings:
                continue
            worker.settings = settings
            interval = timedelta(microseconds=settings[1])
            self._scheduler.add_job(worker.take_turn, kwargs={"at_once": True})
            # Spread over the interval, so that many models do not all hit their database at one instant.
            first = datetime.now(UTC) + interval * place / len(config.models)
            self._scheduler.add_job(
                worker.take_turn,
                "interval",
                seconds=interval.total_seconds(),
                next_run_time=first,
                id=f"model {name}",
                replace_existing=True,
            )

    def attend(self) -> None:
        """Check that the lock still holds, and start on what commands have asked for."""
        self._store.confirm_writer()
        for request_id, request in requests.take_waiting(self._store, self._clock()).items():
            self._scheduler.add_job(self._answer, args=[request_id, Task(**request)])

    def end(self) -> None:
        for name in self._workers:
            self._retire(name)
        self._store.close()

    def _retire(self, name: str) -> None:
        if (worker := self._workers[name]).settings:
            worker.settings = None
            self._scheduler.remove_job(f"model {name}")
            self._scheduler.add_job(worker.take_turn, kwargs={"at_once": True})

    def _answer(self, request_id: str, task: Task) -> None:
        worker = self._workers.get(task.model)
        outcome = Outcome(False, "the daemon met a fault of its own: see its log")
        try:
            outcome = worker.serve(task, self._store) if worker else perform(task, None, self._store)
        finally:
            log.info("%s: %s, on request: %s", task.model, task.action, outcome.message)
            with suppress(StateError):
                requests.answer(self._store, request_id, outcome._asdict())
        if worker and task.action == "reset":
            worker.take_turn(at_once=True)
