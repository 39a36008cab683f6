"""Models of each kind, as snapshots with the rows behind them."""

from dataclasses import replace
from hashlib import sha1
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from monitor.evaluate.snapshot import Snapshot
from monitor.times import DAY
from tests.support.site import Site
from tests.support.streams import logits, sigmoid

MARKUP = "<img src=x onerror=document.title='run'></script>"
CLASSES = ("cat", "dog", "fox")

SHAPES = {
    "spread": lambda z: sigmoid(z - 1),
    "near zero": lambda z: sigmoid(1.5 * z - 10),
    "both ends": lambda z: sigmoid(7 * z - 5),
    "logits": lambda z: 3 * z - 4,
    "squeezed": lambda z: 0.3 + 1e-9 * z,
    "scorecard": lambda z: np.round(680 - 40 * z),
    "constant": lambda z: np.full(len(z), 0.25),
}


class Made(NamedTuple):
    snapshot: Snapshot
    labels: np.ndarray
    scores: np.ndarray
    weights: np.ndarray | None = None


def polled(site):
    site.poll()
    return site.runner.snapshot


def shaped(folder, shape, rows=5000):
    """A scorecard is also weighted, and its low scores mean positive."""
    random = np.random.default_rng(1)
    labels, z = logits(random, rows, positive_ratio=0.2)
    scores, weights = SHAPES[shape](z), None
    with Site(folder) as site:
        if shape == "scorecard":
            weights = random.uniform(0.5, 3, rows)
            site.create(amount=sa.Double)
            site.configure(higher_score_means="negative", thresholds=[640], columns={"weight": "amount"})
        site.add_history(labels, scores, since=3 * DAY, amount=weights)
        return Made(polled(site), labels, scores, weights)


def multiclass(folder, rows=3000):
    random = np.random.default_rng(2)
    labels = random.integers(0, 3, rows)
    odds = np.exp(random.normal(size=(rows, 3)) + np.eye(3)[labels] * [2, 1.2, 0.6])
    scores = odds / odds.sum(axis=1, keepdims=True)
    with Site(folder) as site:
        site.create(score=None, label=sa.Text, **dict.fromkeys(CLASSES, sa.Double))
        site.configure(columns={"score": {name: name for name in CLASSES}})
        site.add_history(np.array(CLASSES)[labels], None, since=3 * DAY, **dict(zip(CLASSES, scores.T, strict=True)))
        return Made(polled(site), labels, scores)


def add_troubled_history(site, rows=16_000):
    """Two versions, each with a baseline. For the last day the newer is inverted in one segment, named in markup."""
    random = np.random.default_rng(3)
    labels, z = logits(random, rows, positive_ratio=0.4)
    shops, versions = random.choice([MARKUP, "north", "south"], rows), random.choice(["v1", "=v2"], rows)
    versions[:50] = "v1"
    is_broken = (np.arange(rows) >= 0.9 * rows) & (shops == MARKUP) & (versions == "=v2")
    scores = sigmoid(np.where(is_broken, 1.5 - z, z) - 1)
    site.create(shop=sa.Text, release=sa.Text)
    site.configure(windows=["1h", "1d", "2d"], segments=["shop"], columns={"version": "release"})
    site.add_history(labels, scores, since=10 * DAY, shop=shops, release=versions)
    return labels, scores


HASHES = [sha1(bytes([number])).hexdigest() for number in range(9)]


def add_releases(site, rows=27_000):
    """Nine versions named by hashes, each served for 5 days. The last has been much worse for two mature days."""
    random = np.random.default_rng(5)
    labels, z = logits(random, rows, positive_ratio=0.4)
    has_fallen = np.arange(rows) >= rows * 42 / 45
    scores = sigmoid(np.where(has_fallen, 0.25 * z + random.normal(size=rows), z) - 1)
    shops = random.choice(["north", "south", "west"], rows)
    site.create(shop=sa.Text, release=sa.Text)
    site.configure(windows=["2d", "7d", "45d"], maturity="1d", segments=["shop"], columns={"version": "release"})
    site.add_history(labels, scores, since=45 * DAY, shop=shops, release=np.repeat(HASHES, rows // 9))
    return labels, scores, shops


def with_findings(snapshot, **findings):
    return replace(snapshot, findings=replace(snapshot.findings, **findings))


def without_alerts(snapshot):
    """As it was just before they fired."""
    quiet = [status._replace(since=None) for status in snapshot.findings.alerts]
    return replace(with_findings(snapshot, alerts=quiet), events=())
