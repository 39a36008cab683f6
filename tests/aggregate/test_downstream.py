"""From the histograms on: alerts, like with like, the report and the backtest."""

import csv

import numpy as np
from pytest import approx
from sklearn.metrics import roc_auc_score

from monitor.runner.backtest import replay
from monitor.settings.loader import load_config
from monitor.sync.base import Traffic
from monitor.times import DAY, HOUR, NO_TIME, Span
from tests.support.streams import probabilities

FOUR_HOURS = {"period": "4h"}


def add_reviewed(site, random, since, until, noise=0):
    """Flagged rows are reviewed within hours and the rest over days, so a young window's labels are no fair sample."""
    rows = 4000 * (since - until) // DAY
    labels, scores = probabilities(random, rows, 0.9, positive_ratio=0.3)
    labels = np.where(random.random(rows) < noise, random.permutation(labels), labels)
    delays = np.where(scores > 0.5, random.exponential(HOUR, rows), random.uniform(0, 5 * DAY, rows))
    site.add_history(labels, scores, since, until, delay=delays)


def test_a_window_is_held_against_the_baseline_as_it_looked_at_that_age(postgres, random):
    site = postgres
    site.configure(FOUR_HOURS, windows=["2d"], baseline={"from": "2026-02-20", "to": "2026-02-25"})
    add_reviewed(site, random, 10 * DAY, 0)
    metrics = site.poll()
    assert metrics("roc_auc", window="2d") < metrics("roc_auc", window="baseline") - 0.03
    assert "auc_drop" in metrics.firing("alert_ready", window="2d") - metrics.firing(window="2d")
    site.now += 2 * DAY
    add_reviewed(site, random, 2 * DAY, 0, noise=0.3)
    assert "auc_drop" in site.poll().firing(window="2d")


def test_the_backtest_finds_a_drop_and_never_before_it(postgres, random):
    site = postgres
    site.configure(FOUR_HOURS, windows=["1d"])
    site.add_history(*probabilities(random, 10_000, 0.9, positive_ratio=0.3), since=12 * DAY, until=2 * DAY)
    site.add_history(*probabilities(random, 2000, 0.6, positive_ratio=0.3), since=2 * DAY)
    model = load_config(site.path, {}).models["m"]
    result = replay("m", model, Span(NO_TIME, site.now), HOUR, Traffic(), lambda share: None)["m"]
    [fired] = [event.at for event in result.events if event.id.name == "auc_drop"]
    assert site.now - 2 * DAY < fired < site.now - DAY
    assert (result.step, result.rows) == (4 * HOUR, 12_000)
    assert not [event for event in result.events if event.at <= site.now - 2 * DAY]


def test_the_report_reads_cohorts_that_the_state_does_not_hold(postgres, random):
    site = postgres.use_real_time()
    site.configure({"period": "1d"}, windows=["1d"], baseline={"roc_auc": 0.85})
    site.add_history(*probabilities(random, 3000), since=2 * DAY)
    labels, scores = probabilities(random, 2000, positive_ratio=0.3)
    site.add_history(labels, 0.3 + 1e-7 * scores, since=40 * DAY, until=40 * DAY)
    site.poll()
    done = site.command("report", "--by", "day", "--format", "csv")
    _, oldest, *_ = csv.DictReader(done.stdout.splitlines())
    assert int(oldest["positives"]) == labels.sum()
    assert float(oldest["auc"]) == approx(roc_auc_score(labels, scores), abs=0.001)
