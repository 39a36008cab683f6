"""Feeds of many shapes: how seldom a healthy one is stale, and how soon a dead one is. Time 0 is a Monday's start."""

import pickle
from dataclasses import asdict

import numpy as np
import pytest

from monitor.evaluate.alerts.staleness import Arrivals, Waits
from monitor.times import DAY, HOUR, MINUTE, WEEK

YEAR = 52 * WEEK
MIN_SILENCE = 15 * MINUTE
LEDGER = 29 * DAY


def poisson(per_hour, length):
    random = np.random.default_rng(4)
    return np.sort(random.integers(0, length, random.poisson(per_hour * length / HOUR)))


def every(step, length=6 * WEEK):
    return np.arange(0, length, step)


def weekdays(times):
    return times[times % WEEK < 5 * DAY]


def office(times):
    return weekdays(times[(times % DAY >= 9 * HOUR) & (times % DAY < 17 * HOUR)])


def summer_time(times):
    return HOUR * ((times % YEAR > 12 * WEEK + 6 * DAY) & (times % YEAR < 42 * WEEK + 6 * DAY))


def quiet_at_night(times):
    share = 0.51 + 0.49 * np.sin(2 * np.pi * (times + summer_time(times)) / DAY)
    return times[np.random.default_rng(5).random(len(times)) < share]


def batches(starts, length, jitter):
    starts = starts + np.random.default_rng(6).integers(0, jitter, len(starts))
    return (starts[:, None] + every(MINUTE // 2, length)).ravel()


def silence(times, until, now, kept=LEDGER):
    arrivals = Arrivals(MIN_SILENCE)
    arrivals.add(times[slice(*times.searchsorted([until - kept, until + 1]))])
    return arrivals.silence(now)


def limit(times, dies_at, kept=LEDGER):
    return silence(times, dies_at, dies_at + YEAR, kept).limit


def false_alerts(times, kept=LEDGER, since=LEDGER, longest=1000):
    """Among the longest gaps, each judged just before it ends and as after a restart."""
    gaps = np.diff(times) * (times[:-1] >= since)
    places = [place for place in np.argsort(-gaps)[:longest] if gaps[place] > MIN_SILENCE]
    assert places
    return sum(silence(times, times[place], times[place + 1] - 1, kept).stale for place in places)


@pytest.mark.parametrize(
    ("per_hour", "years", "dead_within"),
    [(60, 5, HOUR), (12, 50, 3 * HOUR), (3 / 24, 200, 7 * DAY), (1 / 24, 200, 35 * DAY), (1 / 168, 300, YEAR)],
)
def test_random_rows_raise_a_false_alert_once_in_fifty_years_at_most(per_hour, years, dead_within):
    times = poisson(per_hour, years * YEAR)
    assert false_alerts(times) <= 0.02 * years
    assert np.median([limit(times, end) for end in times[:: -len(times) // 20][:15]]) < dead_within


@pytest.mark.parametrize("kept", [LEDGER, 8 * DAY])
@pytest.mark.parametrize(
    "feed",
    [
        lambda: office(every(MINUTE, YEAR)),
        lambda: office(poisson(12, YEAR)),
        lambda: weekdays(every(HOUR, YEAR)),
        lambda: batches(every(DAY, YEAR), 20 * MINUTE, jitter=6 * HOUR),
        lambda: batches(weekdays(every(DAY, YEAR)), 4 * HOUR, jitter=HOUR // 2),
        lambda: batches(every(WEEK, YEAR), 2 * HOUR, jitter=DAY),
    ],
    ids=["office", "sparse office", "weekdays", "nightly", "long nightly", "weekly"],
)
def test_rests_are_no_outage_when_the_clocks_change_either(feed, kept):
    local = feed()
    assert false_alerts(np.sort(local - summer_time(local)), kept, longest=365) == 0


@pytest.mark.parametrize("per_hour", [5, 60, 200])
def test_nights_with_a_fiftieth_of_the_rows_are_no_outage(per_hour):
    assert false_alerts(quiet_at_night(poisson(per_hour, YEAR))) == 0


def test_monthly_batches_are_no_outage():
    months = np.cumsum([31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31] * 2) * DAY
    assert false_alerts(batches(months, 3 * HOUR, jitter=DAY), kept=YEAR, since=0) == 0


@pytest.mark.parametrize("first_day", range(7))
def test_a_young_feed_that_rests_at_night_may_rest_at_its_first_weekend(first_day):
    times = office(every(MINUTE, 5 * WEEK))
    assert false_alerts(times[times >= first_day * DAY], since=0) == 0


@pytest.mark.parametrize("kept", [LEDGER, 8 * DAY])
@pytest.mark.parametrize(
    ("times", "within"),
    [
        (office(every(MINUTE)), 15 * MINUTE),
        (weekdays(poisson(12, 6 * WEEK)), 4 * HOUR),
        (weekdays(every(HOUR)), 3 * HOUR),
    ],
)
def test_a_feed_that_rests_at_weekends_and_dies_midweek_is_soon_stale(times, within, kept):
    assert limit(times, 5 * WEEK + 2 * DAY + 12 * HOUR, kept) <= within + 1


def test_a_feed_that_does_not_come_back_is_stale_that_morning_and_a_holiday_is_not_learned():
    times, weekend = office(every(MINUTE)), 64 * HOUR
    times = times[times // DAY != 4 * 7]
    assert weekend + HOUR < limit(times, 4 * WEEK + 5 * DAY) < weekend + 3 * HOUR


@pytest.mark.parametrize("days", [1, 3, 12])
def test_an_outage_does_not_excuse_its_hours_in_later_weeks(days):
    times, start = every(MINUTE, 8 * WEEK), 4 * WEEK
    times = times[(times < start) | (times > start + days * DAY)]
    assert limit(times, start + 3 * WEEK + HOUR) == MIN_SILENCE


def stale_days(times, loads, days):
    """The days on which a daemon, restarted every hour, finds the feed stale. `loads` gives the time loaded up to."""
    arrivals, saved, loaded, found = Arrivals(MIN_SILENCE), {}, 0, set()
    for now in range(4 * WEEK + 2 * HOUR, 4 * WEEK + days * DAY, HOUR):
        before, loaded = loaded, times.searchsorted(loads(now), "right")
        arrivals.add(times[before:loaded])
        waits = Waits(**saved)
        if waits.silence(arrivals, now).stale:
            found.add((now - 4 * WEEK) // DAY)
        saved = asdict(waits)
    return found


def test_office_hours_that_are_loaded_the_next_night_are_stale_only_before_the_first_load():
    times = office(every(5 * MINUTE, 8 * WEEK))
    assert stale_days(times, lambda now: (now - 2 * HOUR) // DAY * DAY, days=21) == {0, 1}


def test_outages_whose_rows_were_loaded_afterwards_hide_no_later_one():
    def loads(now):
        day, hour = divmod(now - 4 * WEEK, DAY)
        return now - hour if day in (4, 6, 8) and hour < 8 * HOUR else now

    assert stale_days(every(MINUTE), loads, days=10) == {4, 6, 8}


def test_waits_stored_by_the_first_release_still_count():
    arrivals = Arrivals(MIN_SILENCE)
    arrivals.add(every(MINUTE))
    stored = {"longest_by_day": {"41": DAY}, "newest": 0, "length": 0}
    assert [Waits(**stored).silence(arrivals, 6 * WEEK + days * DAY).stale for days in (1, 3)] == [False, True]


def test_the_order_in_which_rows_are_added_does_not_matter():
    times, arrivals = poisson(30, 2 * WEEK), Arrivals(MIN_SILENCE)
    for part in np.array_split(np.random.default_rng(1).permutation(times), 50):
        arrivals.add(np.sort(part))
    assert arrivals.silence(3 * WEEK) == silence(times, 2 * WEEK, 3 * WEEK)


@pytest.mark.parametrize("feed", [lambda times: times, office])
def test_a_busy_feed_keeps_its_limits_in_a_fraction_of_the_memory(feed):
    times = feed(poisson(40, 4 * WEEK))
    now, arrivals = int(times[-1]) + WEEK, Arrivals(MIN_SILENCE)
    arrivals.add(times)
    whole, size = arrivals.silence(now), len(pickle.dumps(arrivals))
    arrivals.forget_the_unused(now)
    assert arrivals.silence(now).limit == pytest.approx(whole.limit, rel=0.02)
    assert arrivals.newest(now) == times[-1]
    assert len(pickle.dumps(arrivals)) < size / 2
