"""Cohorts agree with scikit-learn on the same rows, wherever those rows come from."""

from contextlib import closing
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
import sqlalchemy as sa
from sklearn.metrics import roc_auc_score, roc_curve

from monitor.export.report.document import cohorts_json
from monitor.runner.cohorts import Cohorts, History, period_holding
from monitor.runner.loading import LoadedModel
from monitor.sync.base import Traffic
from monitor.times import DAY, HOUR, NO_TIME, Span, to_datetime, to_instant
from tests.support.site import Site
from tests.support.streams import logits, probabilities, sigmoid


def cohorts_of(site, by, span=None):
    snapshot, traffic = site.runner.snapshot, Traffic()
    with closing(LoadedModel("m", snapshot.model, site.store, traffic)) as loaded:
        history = History(loaded.sync, span or Span(NO_TIME, site.now))
        with history.filled_from_source(site.now):
            found = cohorts_json(snapshot.model, Cohorts(history, snapshot.findings, by), snapshot.findings.direction)
    return {(cohort["version"], cohort["name"]) if cohort["version"] else cohort["name"]: cohort for cohort in found}


def spread(rows, days):
    return np.linspace(days * DAY, 0, rows, endpoint=False).astype(np.int64)


def dates(site, ages, pattern, zone=UTC):
    return np.array([to_datetime(site.now - age).astimezone(zone).strftime(pattern) for age in ages.tolist()])


def assert_agrees(cohort, labels, scores, weights=None):
    auc = roc_auc_score(labels, scores, sample_weight=weights)
    fpr, tpr, _ = roc_curve(labels, scores, sample_weight=weights)
    assert (cohort["positives"], cohort["negatives"]) == (labels.sum(), (1 - labels).sum())
    assert abs(cohort["auc"] - auc) <= cohort["auc_error_bound"] + 1e-12 < 0.001
    assert cohort["gini"] == pytest.approx(2 * auc - 1, abs=0.002)
    assert cohort["ks"] == pytest.approx(np.abs(tpr - fpr).max(), abs=0.003 + 3 / labels.sum())


def test_months_come_from_the_source_where_the_state_has_none(any_site):
    site, random, ages = any_site, np.random.default_rng(1), spread(16_000, 88)
    labels, z = logits(random, len(ages), positive_ratio=0.4)
    months = dates(site, ages, "%Y-%m")
    # One month lies far from the others, so that no shared grid could keep the promise.
    scores, weights = np.where(months == "2026-01", 50 + z / 1e6, z), random.uniform(1, 5, len(z))
    site.create(amount=sa.Double)
    site.configure(windows=["1d"], higher_score_means="negative", columns={"weight": "amount"})
    site.add(labels, -scores, age=ages, amount=weights)
    site.poll()
    held = site.poll()("ledger_rows")
    found = cohorts_of(site, "month")
    assert list(found) == ["total", "2025-12", "2026-01", "2026-02", "2026-03"]
    for name, cohort in found.items():
        rows = (months == name) | (name == "total")
        assert_agrees(cohort, labels[rows], scores[rows], weights[rows])
    assert found["2026-01"]["psi"] > 1 > 0.05 > found["2025-12"]["psi"]
    assert site.poll()("ledger_rows") == held < len(ages) / 2


def test_aggregate_mode_with_its_state_in_postgres_gives_the_same_cohorts(tmp_path, postgres_url):
    ages = spread(12_000, 88)
    labels, scores = probabilities(np.random.default_rng(8), len(ages), positive_ratio=0.4)
    with Site(tmp_path, postgres_url) as site:
        site.configure({"mode": "aggregate", "period": "1d"}, {"state": postgres_url}, windows=["1d"])
        site.add(labels, scores, age=ages + DAY)
        assert site.poll()("ledger_rows") < len(ages) / 2
        with site.store.frozen():
            found = cohorts_of(site, "month")
        months = dates(site, ages + DAY, "%Y-%m")
    assert list(found) == ["total", *np.unique(months)]
    for name, cohort in found.items():
        rows = (months == name) | (name == "total")
        assert_agrees(cohort, labels[rows], scores[rows])


def test_history_that_only_the_state_has_is_kept(site):
    labels, scores = probabilities(np.random.default_rng(2), 6000, positive_ratio=0.4)
    site.add(labels, scores, age=spread(6000, 30))
    site.poll()
    site.execute(site.table.delete().where(site.table.c.id <= 3000))
    site.audit()
    assert_agrees(cohorts_of(site, None)["total"], labels, scores)


def test_labels_mean_the_same_in_the_state_and_the_source_after_classes_change(site):
    labels, scores = probabilities(np.random.default_rng(3), 12_000, positive_ratio=0.4)
    site.create(label=sa.Text)
    site.add(np.where(labels, "bad", "good"), scores, age=spread(len(labels), 60))
    for positive, negative in ((["bad", "awful"], ["good"]), (["bad"], ["fine", "good"])):
        site.configure(windows=["1d"], classes={"positive": positive, "negative": negative})
        assert site.poll()("ledger_rows") < len(labels)
    assert_agrees(cohorts_of(site, None)["total"], labels, scores)


def test_a_failing_source_leaves_older_cohorts_partial(site):
    site.configure(windows=["1d"])
    site.add(*probabilities(np.random.default_rng(4), 12_000, positive_ratio=0.4), age=spread(12_000, 60))
    site.poll()
    held = site.poll()("ledger_rows")
    site.table.drop(site.engine)
    found = cohorts_of(site, "month")
    assert {name: cohort["complete"] for name, cohort in found.items()} == {
        "total": False,
        "2026-02": False,
        "2026-03": True,
    }
    assert found["total"]["predictions"] == held


def test_immature_rows_are_no_negatives(site):
    labels, scores = probabilities(np.random.default_rng(5), 6000, positive_ratio=0.3)
    ages = spread(len(labels), 20)
    mature = ages >= 5 * DAY
    site.configure(maturity="5d", unlabeled="negative")
    site.add([1 if known else None for known in (labels == 1) & mature], scores, age=ages)
    site.poll()
    found = cohorts_of(site, "day")
    assert_agrees(found["total"], labels[mature], scores[mature])
    assert (found["total"]["predictions"], found["total"]["immature"]) == (len(labels), (~mature).sum())
    young = found["2026-03-01"]
    assert (young["negatives"], young["auc"], young["scores"][0]["deciles"]) == (0, None, [])
    assert young["immature"] == young["predictions"] > 0
    assert young["psi"] < 0.1


def test_days_are_those_of_the_sources_zone_for_each_version(site):
    random, zone, ages = np.random.default_rng(6), ZoneInfo("America/New_York"), spread(6000, 150)
    labels, z = logits(random, len(ages), positive_ratio=0.4)
    versions, days = np.where(ages > 100 * DAY, "old", "new"), dates(site, ages, "%Y-%m-%d", zone)
    site.create(predicted_at=sa.BigInteger, labeled_at=None, release=sa.Text)
    site.configure({"timezone": zone.key}, windows=["7d"], columns={"version": "release", "labeled_at": None})
    site.add(labels, sigmoid(z), predicted_at=(site.now - ages) // 1000, release=versions)
    site.poll()
    found = cohorts_of(site, "day")
    expected = {key: ((versions == key[0]) & (days == key[1])).sum() for key in set(zip(versions, days, strict=True))}
    assert {key: cohort["predictions"] for key, cohort in found.items() if key[1] != "total"} == expected
    assert (found["old", "2025-11-02"]["from"], found["old", "2025-11-02"]["to"]) == (
        "2025-11-02T00:00:00-04:00",
        "2025-11-03T00:00:00-05:00",
    )


def test_from_is_included_and_to_is_not(site):
    site.add([0, 1, 0, 1], [0.1, 0.9, 0.2, 0.8], age=[4 * HOUR, 3 * HOUR, 2 * HOUR, HOUR])
    site.poll()
    assert cohorts_of(site, None, Span(site.now - 3 * HOUR, site.now - HOUR))["total"]["predictions"] == 2
    assert cohorts_of(site, "week", Span(site.now - 9 * DAY, site.now - DAY)) == {}


def test_psi_is_over_the_baselines_deciles(site):
    random = np.random.default_rng(7)
    labels, normal = logits(random, 5000, positive_ratio=0.4)
    moved = random.choice(normal, 3000) + 0.5
    site.configure(baseline={"from": "2026-02-01", "to": "2026-02-20"})
    site.add_history(labels, normal, since=25 * DAY, until=15 * DAY)
    site.add([None] * len(moved), moved, age=HOUR)
    site.poll()
    shares = np.bincount(np.quantile(normal, np.arange(1, 10) / 10).searchsorted(moved)) / len(moved)
    march = cohorts_of(site, "month")["2026-03"]
    assert march["psi"] == pytest.approx((shares - 0.1) @ np.log(shares / 0.1), abs=0.005)
    assert march["psi_reference"] == "the baseline"


def test_a_week_belongs_to_its_iso_year(site):
    name, span = period_holding(to_instant(datetime(2027, 1, 1, tzinfo=UTC)), "week", site.runner.snapshot.model)
    assert (name, to_datetime(span.start), span.length) == ("2026-W53", datetime(2026, 12, 28, tzinfo=UTC), 7 * DAY)
