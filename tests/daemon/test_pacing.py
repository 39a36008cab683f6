"""Jobs that are due at once go one after another, but none waits for one that is stuck."""

import threading
from functools import partial
from itertools import count

import pytest

from monitor.daemon import pacing
from monitor.daemon.worker import Worker
from monitor.times import SECOND


@pytest.fixture
def busy_process(monkeypatch):
    monkeypatch.setattr(pacing.time, "process_time", count(step=0.01).__next__)


def test_in_a_busy_process_a_job_starts_when_the_last_has_ended(busy_process, monkeypatch):
    monkeypatch.setattr(pacing, "_PATIENCE_SECONDS", 10**6)
    steps = []

    def job(number):
        steps.append(number)
        sum(each for each in range(500_000))
        steps.append(number)

    pacing.start_in_turn(partial(job, number) for number in range(4))
    assert steps == [0, 0, 1, 1, 2, 2, 3, 3]


def assert_passes_stuck_jobs(stuck):
    freed, outcomes = threading.Event(), []
    *waiting, _ = pacing.start_in_turn([*[lambda: outcomes.append(freed.wait(60))] * stuck, freed.set])
    for thread in waiting:
        thread.join()
    assert outcomes == [True] * stuck


def test_jobs_that_only_wait_hold_up_no_other(monkeypatch):
    monkeypatch.setattr(pacing, "_PATIENCE_SECONDS", 10**6)
    assert_passes_stuck_jobs(20)


def test_a_long_job_holds_up_the_next_only_for_a_while(busy_process):
    assert_passes_stuck_jobs(1)


def test_a_scheduled_turn_does_not_jump_the_line(site):
    site.configure()
    worker = Worker(site.runner, lambda _: None, lambda *_: None)
    first_turn = worker.line_up((site.runner.snapshot.model, SECOND))
    polls = []
    for turn in (worker.take_turn, first_turn, worker.take_turn):
        turn()
        polls.append(site.runner.snapshot.health.polls)
    assert polls == [0, 1, 2]
