"""A bad release must fire although it has no history of its own."""

from itertools import pairwise

import pytest
import sqlalchemy as sa

from monitor.times import DAY, HOUR
from tests.evaluate.alerts.test_slow_labels import add_with_delays, flagged_first
from tests.evaluate.traffic import PAGES


@pytest.fixture
def configure(traffic, site):
    site.create(release=sa.String(10), country=sa.String(2))

    def configured(**settings):
        site.configure(**{"windows": ["1d"], "columns": {"version": "release"}} | settings)

    configured()
    return configured


def regressed(got):
    return {sample.labels["model_version"] for sample in got.every("alert", alert="version_regression") if sample.value}


@pytest.mark.parametrize("old_until", [0, DAY // 2], ids=["beside", "after"])
@pytest.mark.parametrize(("auc", "worse"), [(0.65, {"1.10"}), (0.85, set()), (0.95, set())])
def test_a_release_is_held_against_the_one_before(traffic, site, configure, old_until, auc, worse):
    traffic.past(3 * DAY, old_until, release="1.9")
    traffic.past(DAY // 2, auc=auc, rate=100, release="1.10")
    got = site.poll()
    assert regressed(got) == worse
    assert got("alert_ready", alert="version_regression", model_version="1.10") == 1


def test_versions_side_by_side_are_compared_over_the_same_hours(traffic, site, configure):
    traffic.past(3 * DAY, 8 * HOUR, auc=0.95, release="old")
    for release in ("old", "new"):
        traffic.past(8 * HOUR, auc=0.7, rate=100, release=release)
    got = site.poll()
    assert got("roc_auc", model_version="old") - got("roc_auc", model_version="new") > 0.08
    assert regressed(got) == set()


@pytest.mark.parametrize(("champion", "worse"), [(None, {"b"}), ("a", {"b", "c"}), ("c", set())])
def test_a_champion_replaces_the_predecessor(traffic, site, configure, champion, worse):
    configure(champion=champion)
    for release, since, auc in [("a", 3 * DAY, 0.9), ("b", 2 * DAY, 0.7), ("c", DAY, 0.7)]:
        traffic.past(since, auc=auc, release=release)
    assert regressed(site.poll()) == worse


@pytest.mark.parametrize("champion", [None, "old"])
def test_a_rival_that_has_left_is_still_the_measure(traffic, site, configure, champion):
    configure(champion=champion)
    traffic.past(20 * DAY, rate=25, release="old")
    site.poll()
    traffic.run(45 * DAY, 15 * DAY, rate=15, release="new")
    site.execute(site.table.delete().where(site.table.c.release == "old"))
    site.stop()
    (got,) = traffic.run(DAY, auc=0.6, release="new")
    assert site.runner.snapshot.findings.rows < 0.9 * site.next_id
    assert not got.every("alert", model_version="old")
    assert regressed(got) == {"new"}


@pytest.mark.parametrize(("auc", "worse"), [(0.85, set()), (0.6, {"new"})])
def test_a_release_with_young_labels_is_held_against_its_predecessor_at_that_age(traffic, site, configure, auc, worse):
    configure(windows=["7d"])
    add_with_delays(traffic, 9 * DAY, 2 * DAY, 0.85, flagged_first, release="old")
    add_with_delays(traffic, 2 * DAY, 0, auc, flagged_first, rate=250, release="new")
    got = site.poll()
    assert got("roc_auc", model_version="old", window="7d") - got("roc_auc", model_version="new", window="7d") > 0.02
    assert got("alert_ready", alert="version_regression", model_version="new") == 1
    assert regressed(got) == worse


def test_a_rollback_ends_the_alert_when_the_bad_release_leaves(traffic, site, configure):
    traffic.past(3 * DAY, DAY, release="old")
    traffic.past(DAY, auc=0.6, release="new")
    assert regressed(site.poll()) == {"new"}
    assert traffic.run(2 * DAY, DAY // 2, release="old")[-1].firing() == set()
    assert [event.firing for event in traffic.events("version_regression")] == [True, False]


@pytest.mark.parametrize("accept", ["reset", "champion"])
def test_a_worse_release_can_be_accepted(traffic, site, configure, accept):
    traffic.past(3 * DAY, DAY, release="old")
    traffic.past(DAY, auc=0.7, release="new")
    assert regressed(site.poll()) == {"new"}
    if accept == "reset":
        site.runner.reset_baseline()
    else:
        configure(champion="new")
    assert traffic.run(DAY, auc=0.7, release="new")[-1].firing() == set()


def test_versions_that_have_always_run_side_by_side_are_each_held_to_their_own_rows(traffic, site, configure):
    for release, usual, auc in [("weak", 0.7, 0.7), ("strong", 0.9, 0.75)]:
        traffic.past(8.5 * DAY, DAY, auc=usual, release=release)
        traffic.past(DAY, auc=auc, release=release)
    got = site.poll()
    assert [got("alert", alert="auc_drop", model_version=release) for release in ("weak", "strong")] == [0, 1]


def rescaled(index):
    """Each release has a score scale of its own."""
    return lambda scores: scores ** (1 + index % 3) / (1 + index % 2)


@pytest.mark.parametrize(("slide", "fires"), [(0, False), (0.008, True)])
def test_daily_releases_with_too_few_labels_each_are_judged_together(traffic, site, configure, slide, fires):
    configure(windows=["1d", "14d"])
    for day in range(40):
        auc = 0.88 - slide * max(0, day - 15)
        traffic.past(
            (40 - day) * DAY, (39 - day) * DAY, rate=4, auc=auc, ratio=0.4, scores=rescaled(day), release=f"v{day}"
        )
    got = site.poll()
    assert got("roc_auc", model_version="v39", window="baseline") == pytest.approx(0.88, abs=0.025)
    assert got("precision", model_version="v39", window="baseline") is None
    assert (
        got("alert", alert="auc_drop", model_version="v39", window="14d"),
        sum(one.value for one in got.every("blind")),
    ) == (fires, 0)


def test_dates_are_the_baseline_of_later_versions_too(traffic, site, configure):
    configure(baseline={"from": "2026-02-10", "to": "2026-02-17"})
    for release, since, until, auc in [("a", 21, 12, 0.88), ("b", 12, 2, 0.7), ("c", 2, 0, 0.7)]:
        traffic.past(since * DAY, until * DAY, rate=30, auc=auc, release=release)
    assert site.poll().firing(model_version="c") >= {"auc_drop"}


def test_a_version_whose_labels_are_not_mature_answers_for_those_before_it(traffic, site, configure):
    configure(windows=["3d"], maturity="10d")
    for week, auc in enumerate([0.88, 0.88, 0.7, 0.7]):
        traffic.past((28 - 7 * week) * DAY, (21 - 7 * week) * DAY, rate=30, auc=auc, release=f"v{week}")
    assert "auc_drop" in site.poll().firing(model_version="v3")
    assert "those that it replaced" in traffic.events()[0].evidence


@pytest.mark.parametrize(("auc", "fires"), [(0.6, True), (0.85, False)])
def test_a_page_outlives_its_version_until_the_next_shows_recovery(traffic, site, configure, auc, fires):
    configure(windows=["7d"])
    traffic.past(17 * DAY, 2 * DAY, release="a")
    traffic.past(2 * DAY, auc=0.6, release="b")
    assert "auc_drop" in site.poll().firing(model_version="b")
    (blind,) = traffic.run(HOUR, labeled=False, release="c")
    assert (blind.firing(model_version="b"), "auc_drop" in blind.firing(model_version="c")) == (set(), True)
    assert ("auc_drop" in traffic.run(DAY, auc=auc, release="c")[-1].firing()) == fires


def test_a_rollback_ends_the_page_at_once(traffic, site, configure):
    configure(windows=["7d"])
    traffic.past(17 * DAY, DAY, release="a")
    traffic.past(DAY, auc=0.6, release="b")
    assert {"auc_drop", "version_regression"} <= site.poll().firing()
    assert traffic.run(HOUR, release="a")[-1].firing() == set()


def test_an_old_worse_version_that_comes_back_pages(traffic, site, configure):
    for release, since, until, auc in [("a", 60, 50, 0.7), ("b", 50, 1, 0.88), ("a", 1, 0, 0.7)]:
        traffic.past(since * DAY, until * DAY, rate=25, auc=auc, release=release)
    assert "auc_drop" in site.poll().firing(model_version="a")


@pytest.mark.parametrize(("canary", "pages"), [(0.72, set()), (0.55, {"auc_drop", "version_regression"})])
def test_a_canary_is_held_against_its_own_part_of_the_traffic(traffic, site, configure, canary, pages):
    configure(windows=["3d"], segments=["country"])
    traffic.past(11 * DAY, auc=0.92, rate=90, release="a", country="US")
    traffic.past(11 * DAY, 2 * DAY, auc=0.7, release="a", country="BR")
    traffic.past(2 * DAY, auc=canary, release="b", country="BR")
    got = site.poll()
    assert got.firing() & PAGES - {"ks_drop"} == pages
    assert {"auc_drop", "version_regression"} <= got.firing("alert_ready", model_version="b")


def by_country(traffic, since, until, hard, easy):
    """Scores and positives run higher in the hard country."""
    traffic.past(since, until, auc=0.7, ratio=0.5, scores=lambda scores: scores**0.3, release=hard, country="BR")
    traffic.past(since, until, auc=0.95, ratio=0.1, rate=100, release=easy, country="US")


@pytest.mark.parametrize(
    "stages",
    [
        [(20, "a", "a"), (12, "b", "a"), (4, "b", "b")],
        [(12, "a", "a"), (3, "b", "a")],
        [(14, "a", "a"), (4, "b", "a"), (2.5, "b", "b"), (1, "c", "b")],
        [(14, "a", "b"), (4, "a", "a")],
    ],
    ids=["grown to all traffic", "the old version keeps the rest", "the next canary", "one of two takes over"],
)
def test_a_rollout_of_an_equal_version_raises_nothing(traffic, site, configure, stages):
    configure(windows=["3d"], segments=["country"])
    for (since, *releases), (until, *_) in pairwise([*stages, (0,)]):
        by_country(traffic, since * DAY, until * DAY, *releases)
    got = site.poll()
    assert got.firing() == set()
    assert "auc_drop" in got.firing("alert_ready")


@pytest.mark.parametrize(("auc", "fires"), [(0.81, False), (0.6, True)])
def test_daily_releases_keep_the_swings_between_days_in_the_error(traffic, site, configure, auc, fires):
    for day, usual in enumerate([0.82, 0.88] * 4 + [auc]):
        traffic.past((9 - day) * DAY, (8 - day) * DAY, rate=250, auc=usual, release=f"v{day}")
    assert ("auc_drop" in site.poll().firing()) == fires
