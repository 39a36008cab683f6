"""Runs jobs in threads, now or at intervals, through any step of the wall clock."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import takewhile

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.jobstores.base import JobLookupError
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.schedulers.base import STATE_RUNNING
from apscheduler.triggers.base import BaseTrigger

from monitor.daemon.pacing import start_in_turn


@dataclass
class _Every(BaseTrigger):  # type: ignore[misc]
    """APScheduler's own trigger lists every turn that was missed, which after a jump of years fills the memory."""

    interval: timedelta

    def get_next_fire_time(self, previous: datetime, now: datetime) -> datetime:
        return previous + self.interval * ((now - previous) // self.interval + 1)


class Schedule:
    def __init__(self, threads: int) -> None:
        self._scheduler = BackgroundScheduler(
            executors={"default": ThreadPoolExecutor(threads)},
            job_defaults={"coalesce": True, "misfire_grace_time": None},
            timezone=UTC,
        )

    def start(self) -> None:
        self._scheduler.start()

    def stop(self) -> None:
        """Jobs that are running are not waited for."""
        # Its shutdown races with the removal of a job that has just started, and then logs a traceback.
        self._scheduler.pause()

    def soon(self, job: Callable[[], object]) -> None:
        self._scheduler.add_job(job)

    def in_turn(self, jobs: Iterable[Callable[[], object]]) -> None:
        self.soon(lambda: start_in_turn(takewhile(lambda _: self._scheduler.state == STATE_RUNNING, jobs)))

    def later(self, job: Callable[[], object], pause: timedelta) -> None:
        self._scheduler.add_job(job, next_run_time=datetime.now(UTC) + pause)

    def repeat(self, name: str, job: Callable[[], object], interval: timedelta, phase: float = 0) -> None:
        """Replaces any job of that name. It first runs after `phase` intervals, and never beside itself."""
        first = datetime.now(UTC) + interval * phase
        self._scheduler.add_job(job, _Every(interval), next_run_time=first, id=name, replace_existing=True)

    def cancel(self, name: str) -> None:
        self._scheduler.remove_job(name)

    def follow_clock(self) -> None:
        """To be called often: the scheduler goes by the wall clock, and would wait out a step back."""
        for job in self._scheduler.get_jobs():
            now = datetime.now(UTC)
            if job.next_run_time > now + getattr(job.trigger, "interval", timedelta()):
                with suppress(JobLookupError):
                    job.modify(next_run_time=now)
        self._scheduler.wakeup()
