"""A silence counts only if it is far longer than what is usual for those hours of the week."""

import numpy as np
import pytest

from monitor.times import DAY, HOUR, MINUTE, WEEK
from tests.evaluate.traffic import Traffic

BOTH = {"predictions_stale", "labels_stale"}


def add_at(site, ages):
    site.add(np.arange(len(ages)) % 2, 0.5, ages)


def office_hours(site, since, days=5):
    """The ages of rows that come every five minutes from 9 to 17 on the week's first days."""
    ages = np.arange(0, since, 5 * MINUTE)
    since_monday = (site.now - ages - 4 * DAY) % WEEK
    return ages[(since_monday < days * DAY) & (since_monday % DAY >= 9 * HOUR) & (since_monday % DAY < 17 * HOUR)]


def test_a_steady_feed_fires_after_a_quarter_of_an_hour_and_resolves_when_rows_come(traffic, site):
    traffic.past(2 * DAY)
    assert site.poll(10 * MINUTE).firing() == set()
    assert site.poll(10 * MINUTE).firing(window="", model_version="") == BOTH
    assert traffic.events("labels_stale")[0].evidence.startswith("No label has come for 21.2m, since 2026-03-02 12:18")
    site.stop()
    assert site.poll(60 * DAY).firing() == BOTH
    assert traffic.run(HOUR, labeled=False)[-1].firing() == {"labels_stale"}
    assert traffic.run(HOUR)[-1].firing() == set()


def test_the_least_silence_can_be_raised_and_the_alert_switched_off(traffic, site):
    site.configure(alerts={"predictions_stale": {"min_silence": "2h"}, "labels_stale": False})
    traffic.past(2 * DAY)
    assert [site.poll(90 * MINUTE).firing() for _ in range(2)] == [set(), {"predictions_stale"}]


def test_a_feed_under_a_day_old_cannot_tell(traffic, site):
    traffic.past(8 * HOUR)
    got = site.poll(10 * HOUR)
    assert not BOTH & (got.firing() | got.firing("alert_ready"))


@pytest.mark.parametrize("restarts", [False, True], ids=["daemon", "restarted"])
@pytest.mark.parametrize("days", [7, 5], ids=["nights", "weekends"])
def test_usual_quiet_hours_are_no_outage(traffic, site, days, restarts):
    site.configure(windows=["1h"], baseline={"roc_auc": 0.5})
    add_at(site, office_hours(site, 2 * WEEK, days))
    for _ in range(18):
        assert not BOTH & site.poll().firing()
        site.now += 11 * HOUR
        if len(ages := office_hours(site, 11 * HOUR, days)):
            add_at(site, ages)
        if restarts:
            site.stop()
    assert site.poll(DAY).firing() == BOTH


def test_rows_that_were_pruned_are_no_gap(traffic, site):
    traffic.healthy_then()
    traffic.run(20 * DAY, 10 * DAY, rate=20)
    site.stop()
    assert site.poll(HOUR).firing() == BOTH


def test_monthly_batches(traffic, site):
    site.configure(windows=["30d"])
    add_at(site, np.repeat([62 * DAY, 31 * DAY, 0], 50))
    for month in (28, 31, 30):
        assert not BOTH & site.poll(month * DAY).firing()
        add_at(site, np.zeros(50))
        site.poll()
        site.stop()
    assert site.poll(150 * DAY).firing() == BOTH


@pytest.mark.parametrize("restarts", [False, True], ids=["daemon", "restarted"])
def test_rows_loaded_a_day_late_fire_only_until_that_is_known_to_be_usual(traffic, site, restarts):
    traffic.past(3 * DAY, DAY, rate=20)
    assert site.poll().firing() == BOTH
    for _ in range(11):
        if restarts:
            site.stop()
        site.now += DAY
        traffic.past(2 * DAY, DAY, rate=20)
        assert site.poll().firing() == set()
    assert site.poll(3 * DAY).firing() == BOTH


def test_an_outage_of_a_young_feed_excuses_only_its_own_hours_after_a_week(traffic, site):
    traffic.past(2 * DAY, rate=20)
    assert site.poll(6 * HOUR).firing() == BOTH
    traffic.run(9 * DAY, 3 * DAY, rate=20)
    assert site.poll(HOUR).firing() == BOTH


def test_implied_negatives_do_not_hide_a_dead_label_feed(traffic, site):
    site.configure(windows=["1d"], maturity="1h", unlabeled="negative")
    traffic.past(3 * DAY, 6 * HOUR)
    traffic.past(6 * HOUR, labeled=False)
    assert site.poll().firing() == {"labels_stale"}


@pytest.mark.parametrize("restarts", [False, True], ids=["daemon", "restarted"])
def test_one_outage_does_not_hide_the_next(traffic, site, restarts):
    site.configure(windows=["30d"])
    traffic.past(16 * DAY, rate=20)
    for _ in range(3):
        assert site.poll().firing() == set()
        assert site.poll(12 * HOUR).firing() == BOTH
        traffic.run(2 * DAY, DAY, rate=20)
        if restarts:
            site.stop()


def test_rows_that_are_loaded_a_day_late_are_usual_after_an_outage_too(site):
    traffic = Traffic(site)
    site.configure(windows=["30d"])
    traffic.past(20 * DAY, 4 * DAY, rate=20)
    traffic.past(2 * DAY, DAY, rate=20)
    site.poll()
    for _ in range(7):
        site.now += DAY
        traffic.past(2 * DAY, DAY, rate=20)
        assert "predictions_stale" not in site.poll().firing()


def test_one_outage_does_not_hide_the_next_when_rows_land_minutes_late(site):
    traffic, lag = Traffic(site), 6 * MINUTE
    site.configure(windows=["30d"])
    traffic.past(16 * DAY, lag, rate=60)
    site.poll()
    assert site.poll(12 * HOUR).firing() == BOTH
    site.now += MINUTE
    traffic.past(lag + MINUTE, lag, rate=60)
    assert site.poll().firing() == set()
    site.now += 2 * DAY
    traffic.past(2 * DAY + lag, lag, rate=60)
    site.poll()
    assert site.poll(12 * HOUR).firing() == BOTH
