"""What the page and reports say about decisions, costs, calibration and confused classes."""

import csv
import io
from datetime import datetime, timedelta

import numpy as np
import pytest
import sqlalchemy as sa
from playwright.sync_api import expect
from pytest import approx
from scipy.stats import binomtest
from sklearn.metrics import precision_score, roc_curve

from monitor.export.metrics import Process
from monitor.export.page.documents import Choice, Documents
from monitor.export.report.document import model_report
from monitor.export.report.files import as_html
from monitor.times import DAY
from tests.export.page.browser import card, chromium, new_tab
from tests.export.page.models import CLASSES, polled
from tests.support.site import Site
from tests.support.streams import sigmoid


@pytest.fixture(scope="module")
def payments(tmp_path_factory):
    """The riskiest are declined, and so never get a label."""
    random, rows = np.random.default_rng(1), 1000
    scores = sigmoid(random.normal(-1, 1.5, rows))
    labels, amounts = (random.random(rows) < scores).astype(int), random.lognormal(3, 1, rows)
    actions = np.select([scores > 0.6, scores + random.normal(0, 0.1, rows) > 0.45], ["decline", "review"], "pay")
    known = actions != "decline"
    with Site(tmp_path_factory.mktemp("payments")).use_real_time() as site:
        site.create(action=sa.Text, amount=sa.Double)
        site.configure(
            columns={"decision": "action", "amount": "amount"},
            decisions={"flagged": "review", "blocked": "decline"},
            costs={"fp": 5, "fn": "amount"},
            top_shares=0.2,
        )
        site.add_history(np.where(known, labels, None), scores, since=DAY, action=actions, amount=amounts)
        coverage = (actions == "review").sum() / (actions != "pay").sum()
        yield site, polled(site), labels[known], scores[known], amounts[known], actions[known] == "review", coverage


@pytest.fixture(scope="module")
def pets(tmp_path_factory):
    """On the last day, cats are three times as common, and a third of the foxes are taken for dogs."""
    random, rows = np.random.default_rng(2), 9000
    is_late = np.arange(rows) >= 8000
    truth = np.where(is_late & (random.random(rows) < 0.4), 0, random.integers(3, size=rows))
    seen = np.where(is_late & (truth == 2) & (random.random(rows) < 1 / 3), 1, truth)
    odds = np.exp(random.normal(size=(rows, 3)) + np.eye(3)[seen] * [0.5, 2, 2])
    scores = dict(zip(CLASSES, (odds / odds.sum(axis=1, keepdims=True)).T, strict=True))
    with Site(tmp_path_factory.mktemp("pets")).use_real_time() as site:
        site.create(score=None, label=sa.Text, **dict.fromkeys(CLASSES, sa.Double))
        site.configure(columns={"score": {name: name for name in CLASSES}}, windows=["1d"])
        site.add_history(np.array(CLASSES)[truth], None, since=9 * DAY, **scores)
        yield site, polled(site), (odds.argmax(axis=1) == 1)[is_late & (truth == 2)].mean()


def test_the_advice_has_the_decision_and_the_threshold_of_least_cost(payments):
    _, snapshot, labels, scores, amounts, flagged, coverage = payments
    advice = {row["rule"]: row for row in Documents().detail(snapshot, Choice())["advice"]}
    assert advice["decision"]["precision"] == approx(precision_score(labels, flagged))
    assert advice["decision"]["low_coverage"] == approx(coverage)
    caught = roc_curve(labels, scores, sample_weight=amounts, drop_intermediate=False)[1]
    false_alarms, _, thresholds = roc_curve(labels, scores, drop_intermediate=False)
    costs = (5 * false_alarms * (1 - labels).sum() + (1 - caught) * (amounts @ labels)) / len(labels)
    best = advice["least cost"]
    assert (best["threshold"], best["cost_per_prediction"]) == (thresholds[costs.argmin()], approx(costs.min()))
    assert best["amount_recall"] == approx(caught[costs.argmin()])


def test_deciles_have_the_expected_rate_and_an_interval(payments):
    _, snapshot, labels, scores, *_ = payments
    above = np.inf
    for row in Documents().detail(snapshot, Choice())["deciles"]:
        inside, above = (scores >= row["threshold"]) & (scores < above), row["threshold"]
        wilson = binomtest(labels[inside].sum(), inside.sum()).proportion_ci(method="wilson")
        assert (row["positive_ratio_low"], row["positive_ratio_high"]) == approx(wilson)
        assert row["expected_ratio"] == approx(scores[inside].mean())


def test_the_pair_that_has_grown_most_is_not_a_class_that_is_only_commoner(pets):
    _, snapshot, share = pets
    grown = Documents().detail(snapshot, Choice(window="1d"))["grown_confusion"]
    assert (grown["class"], grown["predicted"], grown["share"]) == ("fox", "dog", approx(share, abs=0.01))
    assert grown["baseline_share"] < 0.12


def test_the_page_shows_costs_coverage_and_confusion(payments, pets, tmp_path):
    snapshots, coverage = (payments[1], pets[1]), payments[-1]
    with chromium() as browser, new_tab(browser) as tab:
        for snapshot in snapshots:
            report = {"aucmon_version": Process("test").version, "models": [model_report(snapshot, with_charts=True)]}
            (tmp_path / f"{len(snapshot.model.score_columns)}.html").write_text(as_html(report))
        tab.goto((tmp_path / "1.html").as_uri())
        threshold = card(tab, "Threshold")
        expect(threshold.locator("tr", has_text="Decision")).to_contain_text(f"({coverage:.1%} labeled)")
        least = threshold.locator("tr", has_text="Least cost")
        least.get_by_role("button").click()
        on_the_slider = threshold.locator(".rates > div", has_text="Cost per row").locator("dd")
        expect(on_the_slider).to_have_text(least.locator("td").nth(4).inner_text())
        expect(tab.locator(".tiles > div", has_text="Labeled in top 0.2")).to_contain_text("%")
        expect(card(tab, "Deciles")).to_contain_text("Expected")
        tab.goto((tmp_path / "3.html").as_uri())
        expect(card(tab, "Confusion of classes")).to_contain_text("Grown most: fox taken for dog")
        expect(card(tab, "Confusion of classes").locator(".shaded")).to_have_count(9)


def test_the_terminal_and_csv_have_them_too(payments, pets):
    text = payments[0].command("report").stdout
    assert all(words in text for words in ("least cost", f"({payments[-1]:.1%} labeled)", "Expected", "in top 0.2"))
    assert "Grown most in 1d: fox taken for dog" in " ".join(pets[0].command("report").stdout.split())
    total, *_ = csv.DictReader(io.StringIO(pets[0].command("report", "--by", "year", "--format", "csv").stdout))
    right = sum(float(total[f"class_confusion@{name}@{name}"]) for name in CLASSES)
    assert float(total["accuracy"]) == approx(right / 9000)
    last = pets[0].at(DAY // 1000).isoformat() + "+00:00"
    assert timedelta(0) < datetime.fromisoformat(total["to"]) - datetime.fromisoformat(last) <= timedelta(seconds=1)
