"""When an alert starts, what it says, and when it stops."""

import logging
import re

import numpy as np
import pytest
import sqlalchemy as sa

from monitor.evaluate.alerts import judging
from monitor.times import DAY, HOUR, MINUTE, SECOND, spell_instant
from tests.evaluate.traffic import PAGES


def auc_drop(polls):
    return [got("alert", alert="auc_drop") for got in polls]


def test_a_change_must_have_lasted_ten_minutes(traffic, site):
    traffic.past(8.5 * DAY, 5 * MINUTE)
    traffic.past(5 * MINUTE, rate=12_000, auc=0.5)
    assert auc_drop([site.poll(), site.poll(4 * MINUTE), site.poll(7 * MINUTE)]) == [0, 0, 1]


def test_a_drop_that_crosses_the_line_again_and_again_fires_once(traffic):
    traffic.healthy_then()
    polls = [got for auc in (0.7, 0.8) * 3 for got in traffic.run(DAY, auc=auc)]
    past_the_line = [
        got("roc_auc", window="baseline") - got("roc_auc", window="1d") > got("detectable_auc_drop") for got in polls
    ]
    assert np.count_nonzero(np.diff(past_the_line)) >= 4
    assert [event.firing for event in traffic.events()] == [True]


def test_a_restart_keeps_an_alert_that_would_not_start_now(traffic, site):
    traffic.healthy_then(auc=0.65)
    traffic.run(DAY, auc=0.81)
    before = traffic.events()
    site.stop()
    got = site.poll(MINUTE)
    assert got("roc_auc", window="baseline") - got("roc_auc", window="1d") < got("detectable_auc_drop")
    assert auc_drop([got]) == [1]
    assert traffic.events() == before


def test_an_alert_does_not_resolve_because_data_stopped(traffic, site):
    traffic.past(8.5 * DAY, DAY)
    traffic.past(DAY, 3 * HOUR, auc=0.7)
    # The last rows to leave the window look healthy, but are too few to say so.
    traffic.past(3 * HOUR, auc=0.86)
    polls = [site.poll(), *(site.poll(2 * HOUR) for _ in range(13)), site.poll(40 * DAY)]
    assert set(auc_drop(polls)) == {1}
    assert polls[-1]("alert_ready", alert="auc_drop") == 0


def test_an_alert_resolves_when_the_model_recovers(traffic):
    assert auc_drop([traffic.healthy_then(auc=0.65)]) == [1]
    # An hour has about 10 positives, and it takes 20 to judge any rows.
    assert auc_drop(traffic.run(HOUR, 30 * MINUTE, auc=0.86)) == [1, 1]
    assert traffic.run(2 * DAY, 6 * HOUR, auc=0.86)[-1].firing() == set()
    fired, resolved = traffic.events()
    assert (resolved.firing, resolved.fired_at) == (False, fired.at)


def test_an_alert_resolves_when_the_model_recovers_at_a_lower_volume(traffic):
    assert auc_drop([traffic.healthy_then(auc=0.65)]) == [1]
    assert auc_drop(traffic.run(4 * DAY, DAY, rate=8, auc=0.9))[-1] == 0


def test_an_alert_resolves_when_labels_are_corrected(traffic, site):
    # A day's 240 positives are often a tenth off by chance, which would not yet show a recovery from the default.
    site.configure(windows=["1d"], alerts={"miscalibration": {"min_factor": 1.5}})
    traffic.past(8.5 * DAY)
    last_day = site.table.c.predicted_at > site.at(DAY)
    site.update(last_day, label=1 - site.table.c.label)
    assert {"inverted", "auc_drop", "class_imbalance"} <= site.poll().firing()
    site.now += MINUTE
    site.update(last_day, label=1 - site.table.c.label, labeled_at=site.at(0))
    assert site.poll(SECOND).firing() == set()


def test_switching_an_alert_off_resolves_it(traffic, site):
    traffic.healthy_then(auc=0.65)
    site.configure(windows=["1d"], alerts={"auc_drop": False})
    site.poll()
    assert traffic.events()[-1].evidence == "It is no longer watched."


def test_each_change_is_logged_once_and_kept_with_its_evidence(traffic, site, caplog):
    caplog.set_level(logging.INFO)
    got, began = traffic.healthy_then(auc=0.65), spell_instant(site.now)
    positives, negatives = got.counts(window="1d")
    words = (
        f"AUC is {got('roc_auc', window='1d'):.3f} against the baseline's {got('roc_auc', window='baseline'):.3f}, "
        f"on {positives:,.0f} positives and {negatives:,.0f} negatives over 1d."
    )
    site.poll(MINUTE)
    traffic.run(DAY, auc=0.88)
    site.stop()
    site.poll()
    fired, resolved = (line for line in caplog.messages if "auc_drop (" in line and "estimated" not in line)
    assert fired == f"m: auc_drop (window 1d) is firing since {began}. {words}"
    assert re.match(rf"m: auc_drop \(window 1d\) has resolved; it fired from {began}\. AUC is 0\.[89]", resolved)
    assert [event.evidence for event in traffic.events()] == [words, resolved.partition("UTC. ")[2]]


def test_figures_are_judged_again_once_they_have_changed_noticeably(traffic, site, monkeypatch):
    traffic.healthy_then()
    site.poll(SECOND)
    looks, look = [], judging.look
    monkeypatch.setattr(judging, "look", lambda *arguments: looks.append(1) or look(*arguments))
    site.poll(SECOND)
    site.add([1], [0.9])
    site.poll()
    assert not looks
    site.add([1] * 10, 0.9)
    site.poll()
    assert looks


def test_a_recovery_ends_the_alerts_of_a_long_window_for_good(traffic, site):
    site.configure(windows=["14d"], alerts={"auc_floor": {"min": 0.82}})
    traffic.past(22 * DAY, 7 * DAY, rate=30)
    traffic.past(7 * DAY, rate=30, auc=0.6)
    assert {"auc_drop", "ks_drop", "precision_drop", "auc_floor"} <= site.poll().firing()
    polls = traffic.run(14 * DAY, DAY, rate=30, auc=0.87)
    assert polls[4]("roc_auc", window="14d") < 0.78
    assert not any(got.firing() & PAGES for got in polls[4:])


def test_a_segment_recovers_by_itself(traffic, site):
    site.create(country=sa.String(2))
    site.configure(windows=["14d"], segments=["country"])
    traffic.past(22 * DAY, rate=60, country="US")
    for since, until, auc in [(22, 14, 0.85), (14, 4, 0.55)]:
        traffic.past(since * DAY, until * DAY, rate=10, auc=auc, ratio=0.4, country="BR")
    assert "auc_drop" in site.poll().firing("segment_alert")
    traffic.past(4 * DAY, rate=10, auc=0.88, ratio=0.4, country="BR")
    site.audit()
    assert site.poll().firing("segment_alert") == set()


@pytest.mark.parametrize(("labeled", "auc", "fires"), [(True, 0.85, False), (True, 0.55, True), (False, 0.85, True)])
def test_a_window_that_fired_in_a_rush_is_judged_on_the_rows_since(traffic, site, labeled, auc, fires):
    site.configure(windows=["1h"])
    traffic.past(9 * DAY, HOUR, rate=30)
    traffic.past(HOUR, rate=1000, auc=0.55)
    assert "auc_drop" in site.poll().firing()
    got = traffic.run(3 * DAY, DAY // 2, rate=30, auc=auc, labeled=labeled)[-1]
    assert (got("alert_ready", alert="auc_drop"), "auc_drop" in got.firing()) == (0, fires)


def test_a_recovery_is_held_against_the_trouble_and_not_the_good_rows_before_it(traffic, site):
    site.configure(windows=["30d"])
    traffic.past(38 * DAY, 8 * DAY, rate=40)
    traffic.past(8 * DAY, rate=40, auc=0.6)
    assert "auc_drop" in site.poll().firing()
    assert "auc_drop" not in traffic.run(DAY, rate=40, auc=0.87)[-1].firing()
