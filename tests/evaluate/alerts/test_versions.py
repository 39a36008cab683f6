"""A bad release must fire although it has no history of its own."""

import pytest
import sqlalchemy as sa

from monitor.times import DAY, HOUR
from tests.evaluate.alerts.test_slow_labels import add_with_delays, flagged_first


@pytest.fixture
def configure(traffic, site):
    site.create(release=sa.String(10))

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
    traffic.run(15 * DAY, 5 * DAY, rate=25, release="new")
    site.execute(site.table.delete().where(site.table.c.release == "old"))
    site.stop()
    (got,) = traffic.run(DAY, auc=0.6, release="new")
    assert site.runner.snapshot.findings.rows < 0.8 * site.next_id
    assert not got.every("alert", model_version="old")
    assert regressed(got) == {"new"}


@pytest.mark.parametrize(("auc", "worse"), [(0.85, set()), (0.6, {"new"})])
def test_a_release_with_young_labels_is_held_against_its_predecessor_at_that_age(traffic, site, configure, auc, worse):
    configure(windows=["7d"])
    add_with_delays(traffic, 9 * DAY, 2 * DAY, 0.85, flagged_first, release="old")
    add_with_delays(traffic, 2 * DAY, 0, auc, flagged_first, rate=250, release="new")
    got = site.poll()
    assert got("roc_auc", model_version="old", window="7d") - got("roc_auc", model_version="new") > 0.02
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
        site.runner.reset_baselines()
    else:
        configure(champion="new")
    assert traffic.run(DAY, auc=0.7, release="new")[-1].firing() == set()


def test_each_version_has_its_own_baseline(traffic, site, configure):
    for release, usual, auc in [("weak", 0.7, 0.7), ("strong", 0.9, 0.75)]:
        traffic.past(8.5 * DAY, DAY, auc=usual, release=release)
        traffic.past(DAY, auc=auc, release=release)
    got = site.poll()
    assert [got("alert", alert="auc_drop", model_version=release) for release in ("weak", "strong")] == [0, 1]
