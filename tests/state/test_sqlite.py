"""SQLite's write-ahead log stays within its limit."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest

from monitor.times import DAY, MINUTE

LIMIT = 200_000


@pytest.fixture
def log_after_a_turn(site, monkeypatch):
    monkeypatch.setattr("monitor.state.sqlite._LOG_BYTES", LIMIT)

    def turn():
        site.add([1, 0] * 2000, np.linspace(0, 1, 4000))
        site.now += MINUTE
        site.runner.poll()
        site.runner.maintain()
        return (site.folder / "aucmon.db-wal").stat().st_size

    site.add([1, 0], [0.9, 0.1], age=DAY)
    return turn


def test_each_turn_ends_with_the_log_within_its_limit(site, log_after_a_turn):
    assert max(log_after_a_turn() for _ in range(6)) <= LIMIT
    site.stop()
    assert site.poll().counts() == (12_001, 12_001)


def test_a_backup_keeps_the_log_long_only_while_it_reads(site, log_after_a_turn):
    log_after_a_turn()
    with closing(sqlite3.connect(site.folder / "aucmon.db")) as backup:
        backup.execute("BEGIN")
        backup.execute("SELECT * FROM aucmon_writer").fetchall()
        assert max(log_after_a_turn(), log_after_a_turn()) > LIMIT
    assert log_after_a_turn() <= LIMIT
