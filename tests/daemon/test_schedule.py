"""Turns keep coming, at no extra cost, when the wall clock steps."""

import threading
from datetime import datetime, timedelta

import pytest

from monitor.daemon.schedule import Schedule
from tests.config.programs import eventually


@pytest.mark.parametrize("step", [timedelta(days=-1), timedelta(days=20_000)], ids=["back", "ahead from 1970"])
def test_turns_go_on_after_a_step_of_the_clock(monkeypatch, step):
    class SteppedClock(datetime):
        @classmethod
        def now(cls, tz):
            return datetime.now(tz) + step

    schedule, turns = Schedule(threads=1), threading.Semaphore(0)
    schedule.repeat("turn", turns.release, timedelta(milliseconds=50))
    schedule.start()
    try:
        assert turns.acquire(timeout=30)
        for module in ("apscheduler.schedulers.base", "monitor.daemon.schedule"):
            monkeypatch.setattr(f"{module}.datetime", SteppedClock)
        for _ in range(5):
            eventually(lambda: schedule.follow_clock() or turns.acquire(blocking=False), "another turn", 30)
    finally:
        schedule.stop()
