"""Each config in config/examples, as it stands, on data like that which it describes."""

import uuid
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pytest
import sqlalchemy as sa
from pytest import approx
from sklearn.metrics import roc_auc_score

from monitor.export.exposition import Exposition
from monitor.export.metrics import Process
from monitor.runner.runner import Runner
from monitor.settings.loader import load_config
from monitor.state.store import Store
from monitor.times import DAY, HOUR
from tests.support.oracle import assert_ranking, reader
from tests.support.site import START, Metrics
from tests.support.streams import logits, probabilities, sigmoid

EXAMPLES = Path(__file__).parents[2] / "config" / "examples"


class Example(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.now, self.runner = folder, START, None
        self.environment = {"AUCMON_STATE": f"sqlite:///{folder}/state.db"}

    def load(self, variable, table, **columns):
        engine = sa.create_engine(self.environment.setdefault(variable, f"sqlite:///{self.folder}/{variable}.db"))
        rows = list(zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True))
        with engine.begin() as connection:
            connection.exec_driver_sql(f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(columns)})")
            connection.exec_driver_sql(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", rows)
        engine.dispose()

    def times(self, ages, unit="us"):
        return (self.now - np.asarray(ages, np.int64)).astype("M8[us]").astype(f"M8[{unit}]").astype(str)

    def poll(self, file):
        if self.runner is None:
            config = load_config(EXAMPLES / file, self.environment)
            store = self.enter_context(closing(Store(config.state)))
            store.become_writer()
            [model] = config.models.values()
            self.runner = self.enter_context(closing(Runner("m", model, store, lambda: self.now, config.interval)))
        self.runner.poll()
        return Metrics(Exposition().text(Process("test"), [self.runner.snapshot]).decode())


@pytest.fixture
def example(tmp_path):
    with Example(tmp_path) as made:
        yield made


def test_minimal(example):
    labels, scores = probabilities(np.random.default_rng(0), 500)
    times = example.times([HOUR] * 500)
    example.load(
        "DATABASE_URL", "predictions", id=range(500), score=scores, label=labels, predicted_at=times, labeled_at=times
    )
    assert_ranking(reader(example.poll("minimal.yaml"), window="1d"), labels, scores, exact=True)


def test_card_fraud_sees_a_bad_release_long_before_its_chargebacks_are_in(example):
    random, weeks = np.random.default_rng(1), {"2026.07": (24, 0.95), "2026.08": (17, 0.95), "2026.09": (10, 0.6)}
    for release, (days_ago, auc) in weeks.items():
        fraud, z = logits(random, count := 100_000, auc, positive_ratio=0.002)
        ages, scores = random.integers((days_ago - 7) * DAY, days_ago * DAY, count), sigmoid(z - 5)
        ids = np.array([str(uuid.UUID(bytes=raw)) for raw in np.frombuffer(random.bytes(16 * count), "V16").tolist()])
        declined = random.random(count) < 0.02
        payments = {"payment_id": ids, "fraud_probability": scores, "created_at": example.times(ages)}
        example.load(
            "PAYMENTS_URL",
            "payments",
            **payments,
            release=[release] * count,
            decision=np.where(declined, "declined", "paid"),
            amount_eur=(amounts := random.lognormal(4, 1, count)),
        )
        label_ages = ages - random.exponential(8 * DAY, count).clip(max=90 * DAY)
        known = (fraud == 1) & ~declined & (label_ages > 0)
        example.load(
            "DISPUTES_URL",
            "chargebacks",
            payment_id=np.char.upper(ids[known]),
            received_at=example.times(label_ages[known]),
        )
    metrics = example.poll("card-fraud.yaml")
    figure = reader(metrics, window="7d", model_version="2026.09")
    assert_ranking(figure, known[~declined], scores[~declined])
    assert figure("unlabeled") == declined.sum()
    assert figure("cost_per_prediction", threshold="decision") == approx(amounts[known].sum() / (~declined).sum())
    assert metrics.firing(model_version="2026.09") == {"version_regression"}
    assert metrics.firing(model_version="2026.08") == set()


def test_credit_scorecard_follows_monthly_loads(example):
    random, loaded = np.random.default_rng(2), []

    def load_month(months_ago):
        bad, z = logits(random, 1500, auc=0.8)
        ages, points = (
            random.integers(30 * months_ago, 30 * months_ago + 30, 1500) * DAY,
            np.round(660 - 50 * z).astype(int),
        )
        outcomes = np.where(random.random(1500) < 0.1, "Indeterminate", np.where(bad, "Bad", "Good"))
        mature = ages > 365 * DAY
        applications = {
            "application_id": 1500 * len(loaded) + np.arange(1500),
            "points": points,
            "outcome": np.where(mature, outcomes, None),
            "applied_on": example.times(ages, "D"),
            "outcome_on": np.where(mature, example.times(ages - 365 * DAY, "D"), None),
            "loaded_at": example.times([0] * 1500),
        }
        example.load("WAREHOUSE_URL", "applications", **applications)
        loaded.append((example.now - ages, bad, points, outcomes != "Indeterminate"))

    for months_ago in range(36, 1, -1):
        load_month(months_ago)
    before = example.poll("credit-scorecard.yaml")
    example.now += DAY
    load_month(1)
    metrics = example.poll("credit-scorecard.yaml")
    times, bad, points, determined = map(np.concatenate, zip(*loaded, strict=True))
    days_ago = (example.now - times) // DAY
    inside = determined & (days_ago >= 400) & (days_ago < 765)
    assert_ranking(reader(metrics, window="1y"), bad[inside], -points[inside], exact=True)
    assert metrics("recall", window="1y") == approx((points[inside & (bad == 1)] <= 580).mean())
    assert before("predictions", window="90d") < metrics("predictions", window="90d") == (days_ago < 90).sum()
    assert metrics("alert_ready", alert="auc_drop", window="90d") == 1
    assert not metrics.firing(window="90d") | metrics.firing(window="1y")


def test_credit_probability_warns_when_the_odds_of_default_rise(example):
    random, count = np.random.default_rng(4), 60_000
    ages, z = random.integers(365, 600, count) * DAY, random.normal(-2.5, 1, count)
    loans = {"loan_id": range(count), "pd_12m": sigmoid(z), "exposure": [5000] * count, "product": ["car"] * count}
    times = {"opened_on": example.times(ages, "D"), "observed_on": example.times(ages - 365 * DAY, "D")}
    defaulted = random.random(count) < sigmoid(z + np.log(1.4) * (ages < 455 * DAY))
    example.load("WAREHOUSE_URL", "loans", **loans, **times, defaulted=defaulted)
    metrics = example.poll("credit-probability.yaml")
    assert metrics("calibration_ratio", window="90d") == approx(1.3, abs=0.05)
    assert metrics.firing(window="90d") == {"miscalibration"}


def test_four_classes_hold_the_challenger_against_the_champion(example):
    random, names, count = np.random.default_rng(3), np.array(["billing", "delivery", "returns", "other"]), 6000
    queues, countries = random.choice(4, count, p=[0.4, 0.3, 0.2, 0.1]), random.choice(["NO", "SE", "DK"], count)
    times, scores = example.times(random.integers(0, 6 * DAY, count)), {}
    for router, skill in {"forest-2": 2.0, "bert-1": 1.2}.items():
        odds = np.exp(random.normal(size=(count, 4)) + skill * np.eye(4)[queues])
        scores[router] = odds / odds.sum(axis=1, keepdims=True)
        tickets = {"ticket_id": range(count), "final_queue": names[queues], "routed_at": times, "closed_at": times}
        by_class = {f"p_{name}": scores[router][:, index] for index, name in enumerate(names)}
        example.load("SUPPORT_URL", "routed_tickets", **tickets, **by_class, router=[router] * count, country=countries)
    metrics = example.poll("four-classes.yaml")
    for router, of_router in scores.items():
        figure, norway = reader(metrics, window="7d", model_version=router), countries == "NO"
        assert figure("roc_auc") == approx(roc_auc_score(queues, of_router, multi_class="ovr"), abs=1e-3)
        in_norway = roc_auc_score(queues[norway], of_router[norway], multi_class="ovr")
        assert figure("segment_roc_auc", segment_value="NO") == approx(in_norway, abs=1e-3)
    assert (metrics.firing(model_version="bert-1"), metrics.firing(model_version="forest-2")) == (
        {"version_regression"},
        set(),
    )
