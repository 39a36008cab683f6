"""Which rows count as normal."""

import pytest
import sqlalchemy as sa
from pytest import approx

from monitor.times import DAY, HOUR, WEEK, Span


def ages(site, span):
    """In days."""
    return [(site.now - edge) / DAY for edge in span]


def test_the_default_is_the_week_before_the_longest_window(traffic, site):
    site.configure(windows=["1h", "3d"])
    traffic.past(14 * DAY, 10.1 * DAY, rate=20, auc=0.6)
    traffic.past(10.1 * DAY, rate=20)
    assert site.poll()("roc_auc", window="baseline") == approx(0.85, abs=0.03)
    assert ages(site, traffic.baseline()) == approx([10, 3], abs=1 / 24)


def test_it_reaches_back_until_it_has_enough_labels(traffic, site):
    traffic.past(80 * DAY, rate=2)
    assert 500 <= site.poll()("positives", window="baseline") <= 502
    assert traffic.baseline().length > 6 * WEEK


def test_a_young_model_gets_its_first_week_and_is_judged_on_later_rows(traffic, site):
    site.configure(windows=["30d"])
    traffic.past(6 * DAY)
    first = site.now - 6 * DAY
    assert (site.poll()("alert_ready", alert="auc_drop"), traffic.baseline()) == (0, None)
    traffic.run(DAY)
    (got,) = traffic.run(12 * HOUR, auc=0.65)
    assert traffic.baseline() == Span(first, first + WEEK)
    assert got("roc_auc", window="baseline") - got("roc_auc", window="30d") < 0.02
    assert "auc_drop" in got.firing()


def test_alerts_that_need_no_labels_do_not_wait_for_them(traffic, site):
    traffic.past(9 * DAY, DAY, labeled=False)
    traffic.past(DAY, labeled=False, scores=lambda scores: scores / 2)
    got = site.poll()
    assert (got.firing(), got("estimated_roc_auc"), traffic.baseline()) == ({"score_drift"}, None, None)


def test_a_baseline_by_dates_in_the_sources_zone(traffic, site):
    site.configure({"timezone": "Asia/Tokyo"}, windows=["1d"], baseline={"from": "2026-02-10", "to": "2026-02-14"})
    traffic.past(22 * DAY, 15 * DAY, rate=30)
    traffic.past(9 * DAY, rate=30, auc=0.65)
    assert "auc_drop" in site.poll().firing()
    start = site.now - (20 * 24 + 12 + 9) * HOUR - HOUR // 3
    assert traffic.baseline() == Span(start, start + 4 * DAY)


@pytest.mark.parametrize(
    ("figures", "firing", "unready"),
    [
        ({"roc_auc": 0.85, "positive_ratio": 0.2}, set(), {"ks_drop", "score_drift"}),
        ({"roc_auc": 0.95}, {"auc_drop"}, {"class_imbalance", "single_class"}),
        ({"positive_ratio": 0.05}, {"class_imbalance"}, {"auc_drop"}),
    ],
)
def test_figures_serve_the_alerts_that_they_can(traffic, site, figures, firing, unready):
    site.configure(windows=["1d"], baseline=figures)
    traffic.past(DAY)
    got = site.poll()
    assert got.firing() == firing
    assert not unready & got.firing("alert_ready")


def test_it_stays_fixed_through_pruning_and_restarts_so_a_slow_slide_fires(traffic, site):
    first, chosen = traffic.healthy_then(), traffic.baseline()
    for auc in (0.83, 0.8, 0.77, 0.74, 0.71):
        traffic.run(10 * DAY, rate=30, auc=auc)
        site.stop()
    site.execute(site.table.delete().where(site.table.c.predicted_at < site.at(10 * DAY)))
    site.audit()
    got = site.poll()
    assert site.runner.snapshot.findings.rows < 0.8 * site.next_id
    assert (traffic.baseline(), got.counts(window="baseline")) == (chosen, first.counts(window="baseline"))
    assert "auc_drop" in got.firing()


def test_a_change_of_the_setting_takes_effect(traffic, site):
    traffic.healthy_then()
    site.configure(windows=["1d"], baseline={"from": "2026-02-23", "to": "2026-02-26"})
    site.poll()
    assert traffic.baseline().length == 3 * DAY
    site.configure(windows=["1d"])
    site.poll()
    assert traffic.baseline().length == WEEK


@pytest.mark.parametrize(
    "normal", [{"auc": 0.7}, {"ratio": 0.45}, {"scores": lambda scores: scores / 3}], ids=["auc", "balance", "scores"]
)
def test_after_a_reset_the_alerts_stop_and_stay_stopped(traffic, site, normal):
    site.configure(windows=["1d", "7d"])
    traffic.past(14.5 * DAY, 3 * DAY)
    traffic.past(3 * DAY, **normal)
    assert site.poll().firing()
    chosen = site.runner.reset_baseline()["m"]
    assert 2 <= ages(site, chosen)[0] <= 3.1
    assert site.metrics().firing() == set()
    assert site.runner.snapshot.events[-1].evidence == "The baseline was reset."
    site.stop()
    polls = traffic.run(3 * DAY, DAY, **normal)
    assert not any(got.firing() for got in polls)
    assert (traffic.baseline(), polls[-1]("alert_ready", alert="auc_drop", window="1d")) == (chosen, 1)
    assert "auc_drop" in traffic.run(DAY, **normal | {"auc": 0.52})[-1].firing()


@pytest.mark.parametrize("given", [{"roc_auc": 0.85}, {"from": "2026-02-22", "to": "2026-02-26"}])
def test_a_reset_overrides_a_baseline_in_the_config(traffic, site, given):
    site.configure(windows=["1d"], baseline=given)
    traffic.past(10 * DAY, 2 * DAY)
    traffic.past(2 * DAY, auc=0.7)
    assert "auc_drop" in site.poll().firing()
    site.runner.reset_baseline()
    site.stop()
    (got,) = traffic.run(DAY, auc=0.7)
    assert (got.firing(), got("alert_ready", alert="auc_drop")) == (set(), 1)


def test_a_reset_soon_after_a_change_does_not_mix_the_old_normal_in(traffic, site):
    assert "auc_drop" in traffic.healthy_then(12 * HOUR, auc=0.6).firing()
    site.runner.reset_baseline()
    assert site.metrics()("roc_auc", window="baseline") == approx(0.6, abs=0.06)
    assert not any(got.firing() for got in traffic.run(3 * DAY, 12 * HOUR, auc=0.6))


def test_a_reset_of_a_quiet_model_takes_the_last_week(traffic, site):
    traffic.healthy_then()
    assert ages(site, site.runner.reset_baseline()["m"]) == approx([7, 0], abs=0.01)


def test_a_reset_leaves_a_breached_limit_firing(traffic, site):
    site.configure(windows=["1d"], alerts={"auc_floor": {"min": 0.8}})
    traffic.healthy_then(auc=0.65)
    site.runner.reset_baseline()
    assert site.metrics().firing() == {"auc_floor"}
    assert len(traffic.events("auc_floor")) == 1


def test_another_baseline_in_the_config_leaves_no_alert_stranded(traffic, site):
    assert {"auc_drop", "ks_drop"} <= traffic.healthy_then(auc=0.65).firing()
    site.configure(windows=["1d"], baseline={"roc_auc": 0.65})
    assert site.poll().firing() == set()


def test_a_reset_needs_labels(traffic, site):
    traffic.past(HOUR)
    site.poll()
    assert site.runner.reset_baseline()["m"] is None


def reason(site):
    return site.runner.snapshot.findings.baseline.reason.name


@pytest.mark.parametrize(
    ("levels", "normal", "why"),
    [
        ([(80, 0.89), (45, 0.76)], 0.89, "BEFORE_FALL"),
        ([(95, 0.89), (85, 0.76)], 0.89, "BEFORE_FALL"),
        ([(25, 0.89), (20, 0.7)], 0.89, "BEFORE_FALL"),
        ([(80, 0.76), (45, 0.89)], 0.89, "LATEST"),
        ([(80, 0.76), (15, 0.89)], 0.76, "LATEST"),
        ([(80, 0.85), (7, 0.55), (4, 0.85)], 0.85, "LATEST"),
        ([(130, 0.95), (100, 0.8)], 0.8, "LATEST"),
    ],
    ids=["a fall", "a fall 85 days ago", "in the first week", "a rise", "a young rise", "an incident", "long ago"],
)
def test_a_first_load_takes_the_level_that_a_daemon_would_have_kept(traffic, site, levels, normal, why):
    for (since, auc), (until, _) in zip(levels, [*levels[1:], (0, 0)], strict=True):
        traffic.past(since * DAY, until * DAY, rate=15, auc=auc, ratio=0.4)
    got = site.poll()
    assert (got("roc_auc", window="baseline"), reason(site)) == (approx(normal, abs=0.03), why)
    assert ("auc_drop" in got.firing()) == (why == "BEFORE_FALL")


def test_looking_back_reads_a_sample(traffic, site):
    site.configure(windows=["30d"])
    traffic.past(97 * DAY, rate=60, ratio=0.5)
    assert site.poll()("rows_read_total") < 0.55 * site.next_id


def test_it_moves_up_once_a_better_level_has_held_for_four_weeks(traffic, site):
    traffic.past(9 * DAY, rate=15, auc=0.72, ratio=0.4)
    first = site.poll()("roc_auc", window="baseline")
    traffic.run(21 * DAY, 7 * DAY, rate=15, auc=0.88, ratio=0.4)
    assert site.poll()("roc_auc", window="baseline") == first
    traffic.run(8 * DAY, 4 * DAY, rate=15, auc=0.88, ratio=0.4)
    site.stop()
    assert (site.poll()("roc_auc", window="baseline"), reason(site)) == (approx(0.88, abs=0.02), "BETTER")
    assert "auc_drop" in traffic.run(DAY, rate=40, auc=0.72, ratio=0.4)[-1].firing()


def test_one_that_has_lost_its_labels_gets_a_stand_in_until_they_are_back(traffic, site):
    traffic.healthy_then()
    chosen, cut = traffic.baseline(), site.at(0)
    traffic.run(10 * DAY, rate=30)
    site.configure({"where": f"predicted_at > '{cut}'"}, windows=["1d"])
    assert (site.poll()("alert_ready", alert="auc_drop"), reason(site)) == (1, "STAND_IN")
    site.configure(windows=["1d"])
    site.poll()
    assert traffic.baseline() == chosen


@pytest.mark.parametrize(("latest", "firing"), [(0.75, set()), (0.55, {"auc_drop"}), (0.3, {"auc_drop", "inverted"})])
def test_a_segment_that_is_newer_than_the_baseline_is_held_to_its_first_week(traffic, site, latest, firing):
    site.create(country=sa.String(2))
    site.configure(windows=["14d"], segments=["country"])
    traffic.past(40 * DAY, rate=20, country="US")
    site.poll()
    traffic.run(8 * DAY, rate=20, country="US")
    traffic.past(8 * DAY, rate=10, auc=0.75, ratio=0.4, country="BR")
    site.audit()
    traffic.run(14 * DAY, rate=20, country="US")
    traffic.past(14 * DAY, rate=10, auc=latest, ratio=0.4, country="BR")
    site.audit()
    got = site.poll(DAY)
    assert got.firing("segment_alert", segment_value="BR") == firing
    assert got("segment_alert_ready", alert="auc_drop", segment_value="BR") == 1


@pytest.mark.parametrize(
    ("past", "why"),
    [
        (None, "no_predictions"),
        ({"since": 3 * DAY}, "no_baseline"),
        ({"since": 9 * DAY, "until": 2 * DAY}, "labels_stale"),
    ],
)
def test_a_model_that_cannot_be_judged_says_why(traffic, site, past, why):
    if past:
        traffic.past(**past)
    assert [one.labels["reason"] for one in site.poll().every("blind") if one.value] == [why]


def test_too_few_labels_are_blindness_though_other_alerts_are_ready(traffic, site):
    got = traffic.healthy_then(ratio=0.005)
    assert (got("blind", reason="too_few_labels"), got("alert_ready", alert="score_drift")) == (1, 1)
