"""The last day's share of rejected rows, where the warehouse does the counting."""

import pytest

from monitor.times import DAY, HOUR


def test_a_bad_day_shows_for_a_day(postgres):
    site = postgres
    site.configure({"mode": "aggregate"}, windows=["1d", "30d"])
    site.add_history([0, 1] * 1000, 0.5, since=20 * DAY)
    site.add_history([1] * 100, [None] * 100, since=4 * HOUR)
    assert site.poll()("rejected_ratio") == pytest.approx(0.5, abs=0.02)
    assert site.poll(2 * DAY)("rejected_ratio") == 100 / 2100
