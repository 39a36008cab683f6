"""Figures that are old or in doubt are never healthy."""

from contextlib import closing

import numpy as np
import pytest

from monitor.export.page.status import state_of
from monitor.runner.loading import LoadedModel
from monitor.runner.read_only import read_only_snapshots
from monitor.sync.base import Traffic
from monitor.sync.rows import RowsSync
from monitor.times import DAY, MINUTE, SECOND
from tests.support.streams import probabilities


@pytest.fixture
def healthy(site):
    site.configure(alerts={"auc_floor": {"min": 0.6}}, top={"interval": "10s"})
    site.add_history(*probabilities(np.random.default_rng(2), 1000), since=DAY)
    site.poll()
    assert state_of(site.runner.snapshot) == "healthy"
    return site


def test_a_source_that_hangs_is_down_after_three_missed_polls(healthy, monkeypatch):
    site, seen = healthy, []

    def hang(*_):
        for _ in range(2):
            site.now += 20 * SECOND
            seen.append((state_of(site.runner.snapshot), site.metrics()("source_up")))

    monkeypatch.setattr(RowsSync, "poll", hang)
    assert site.poll()("source_up") == 1
    assert seen == [("healthy", 1), ("source_down", 0)]


def test_an_emptied_source_is_in_doubt_after_a_few_polls_and_until_it_is_back(healthy):
    site = healthy
    with site.engine.connect() as connection:
        rows = [row._asdict() for row in connection.execute(site.table.select().where(site.table.c.id < 900))]
    site.execute(site.table.delete())
    assert [site.poll(after=10 * SECOND)("audit_refused") for _ in range(4)] == [0, 0, 0, 1]
    site.stop()
    site.poll()
    with closing(LoadedModel("m", site.runner.snapshot.model, site.store, Traffic())) as loaded:
        for snapshot in (site.runner.snapshot, *read_only_snapshots(loaded, site.now, MINUTE)):
            assert state_of(snapshot) == "rows_missing"
            assert not snapshot.can_tell
    assert site.metrics().firing("alert_ready") == set()
    site.execute(site.table.insert(), rows)
    assert [site.poll(after=10 * SECOND)("audit_refused") for _ in range(3)] == [1, 1, 0]
