"""The share of rejected rows shows an outage of hours, and no more than that."""

import numpy as np
import pytest

from monitor.times import DAY, HOUR, MINUTE


@pytest.fixture
def month(site):
    """200 rows a day for 29 days."""
    site.configure(windows=["30d"], alerts={"auc_floor": {"min": 0.1}})
    ages = np.linspace(MINUTE, 29 * DAY, 5800).astype(int)
    site.add(np.arange(len(ages)) % 2, np.linspace(0.1, 0.9, len(ages)), ages)
    return site


def test_a_bad_day_shows_for_a_day_and_leaves_alerts_ready(month):
    month.poll()
    month.add([1] * 300, [None] * 300)
    for _ in range(2):
        got = month.poll(HOUR)
        assert got("rejected_ratio") == pytest.approx(0.6, abs=0.03)
        assert "auc_floor" in got.firing("alert_ready")
        month.stop()
    assert month.poll(DAY)("rejected_ratio") == 300 / 6100


def test_a_few_strays_are_judged_among_all_rows(month):
    month.add([1] * 10, [None] * 10)
    assert month.poll()("rejected_ratio") == 10 / 5810


def test_rows_without_a_time_are_dated_by_when_they_were_read_across_restarts(month):
    month.poll()
    month.stop()
    month.add([1] * 50, 0.5, predicted_at=[None] * 50)
    for _ in range(2):
        assert month.poll(HOUR)("rejected_ratio") == pytest.approx(0.2, abs=0.02)
        month.stop()
    for _ in range(2):
        assert month.poll(DAY)("rejected_ratio") == 50 / 5850
        month.stop()


def test_mended_rows_leave_the_last_day_too(month):
    month.add([1] * 25, 0.5, predicted_at=[None] * 25)
    month.add([1] * 25, [None] * 25)
    assert month.poll()("rejected_ratio") > 0.15
    month.execute(month.table.update().where(month.table.c.predicted_at.is_(None)).values(predicted_at=month.at(HOUR)))
    month.execute(month.table.update().where(month.table.c.score.is_(None)).values(score=0.5))
    month.poll(HOUR)
    month.audit()
    assert month.poll()("rejected_ratio") == 0
