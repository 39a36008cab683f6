"""SQLite sources with a known AUC."""

import sqlite3
from contextlib import closing
from statistics import NormalDist

import numpy as np

HOUR = 3600
DAY = 24 * HOUR


def _append(path, table, columns):
    with closing(sqlite3.connect(path, timeout=30)) as database, database:
        database.execute(f"CREATE TABLE IF NOT EXISTS {table} (id INTEGER PRIMARY KEY, {', '.join(columns)})")
        database.executemany(
            f"INSERT INTO {table} VALUES (NULL{', ?' * len(columns)})",
            zip(*(values.tolist() for values in columns.values()), strict=True),
        )


def _separation(auc):
    """The distance between two unit normal distributions that gives this AUC."""
    return 2**0.5 * NormalDist().inv_cdf(auc)


def add_binary(path, start, end, rows, auc, labeled_at=None, broken_in=None):
    """Rows for the table `fraud`, in two versions and three countries. Times are epoch seconds."""
    random = np.random.default_rng(rows)
    times = np.linspace(start, end, rows).astype(int)
    labels = (random.random(rows) < 0.3).astype(int)
    logits = random.normal(size=rows) + _separation(auc) * (labels - 0.5)
    countries = random.choice(["de", "fr", "jp"], rows)
    logits[countries == broken_in] = random.permutation(logits[countries == broken_in])
    columns = {
        "score": 1 / (1 + np.exp(-logits)),
        "label": labels,
        "predicted_at": times,
        "labeled_at": times if labeled_at is None else np.full(rows, int(labeled_at)),
        "version": random.choice(["v1", "v2"], rows),
        "country": countries,
    }
    _append(path, "fraud", columns)


def add_multiclass(path, start, end, rows):
    """Rows for the table `pets`, which has no versions."""
    random = np.random.default_rng(rows)
    classes = np.array(["cat", "dog", "fox"])
    times = np.linspace(start, end, rows).astype(int)
    labels = random.integers(len(classes), size=rows)
    odds = np.exp(random.normal(size=(rows, len(classes))) + _separation(0.85) * np.eye(len(classes))[labels])
    scores = dict(zip(classes, odds.T / odds.sum(axis=1), strict=True))
    _append(path, "pets", scores | {"label": classes[labels], "predicted_at": times, "labeled_at": times})
