"""Writes a state of the newest format, and what it must show: `python -m tests.state.formats.make_state`.

Run it when a format is released. The files of a released format are never made again.
"""

import gzip
import json
import sqlite3
import tempfile
from contextlib import chdir, closing
from pathlib import Path

import numpy as np
import sqlalchemy as sa
from sklearn.metrics import precision_score, roc_auc_score

from monitor.state.migration import REVISIONS
from monitor.times import DAY, HOUR, MINUTE, SECOND
from tests.support.site import Site
from tests.support.streams import probabilities

FOLDER = Path(__file__).parent
SOURCE_TABLES = [
    "CREATE TABLE predictions (id TEXT, score REAL, predicted_at BIGINT, amount REAL, version TEXT, country TEXT)",
    "CREATE TABLE outcomes (id TEXT, label TEXT, labeled_at BIGINT)",
]
MODEL = {
    # A state knows its source by its path, and this one is the same in whichever folder a test runs.
    "source": {"url": "sqlite:////proc/self/cwd/source.db", "table": "predictions"},
    "label_source": {"table": "outcomes"},
    "columns": {"weight": "amount", "version": "version"},
    "classes": {"positive": ["fraud"], "negative": ["legit"]},
    "segments": ["country"],
    "windows": ["7d", "all"],
    "alerts": {"auc_floor": {"min": 0.75}},
}
OLD_ROWS, NEW_ROWS = 2000, 600


class Rows:
    """A good version, then a bad one. Times are whole seconds."""

    def __init__(self, now):
        random, count = np.random.default_rng(1), OLD_ROWS + NEW_ROWS
        parts = probabilities(random, OLD_ROWS, 0.85, 0.5), probabilities(random, NEW_ROWS, 0.55, 0.5)
        self.labels, scores = np.concatenate(parts, axis=1)
        self.scores = scores.round(2)
        self.ids = np.array([f"payment-{number}" for number in range(count)])
        self.times = (now - np.linspace(24 * DAY, HOUR, count).astype(int)) // SECOND
        self.amounts = random.choice([0.5, 1, 4], count)
        self.versions = np.repeat(["v1", "v2"], [OLD_ROWS, NEW_ROWS])
        self.countries = random.choice(["de", "fr"], count)
        self.labeled = random.random(count) < 0.95

    def insert_predictions(self, site):
        _insert(site, "predictions", self.ids, self.scores, self.times, self.amounts, self.versions, self.countries)

    def insert_labels(self, site, which, times):
        _insert(site, "outcomes", self.ids[which], np.where(self.labels[which], "fraud", "legit"), times)

    def figures(self, which, prefix="", **series):
        rows = which & self.labeled
        labels, scores, weights = self.labels[rows], self.scores[rows], self.amounts[rows]
        return [
            [prefix + "positives", series, labels.sum()],
            [prefix + "negatives", series, (1 - labels).sum()],
            [prefix + "unlabeled", series, float((which & ~rows).sum())],
            [prefix + "roc_auc", series, roc_auc_score(labels, scores, sample_weight=weights)],
            [prefix + "precision", series, precision_score(labels, scores >= 0.5, sample_weight=weights)],
        ]

    def expected(self, version, window, start, end):
        which = (self.versions == version) & (self.times >= start) & (self.times < end)
        series = {"model_version": version, "window": window}
        figures = self.figures(which, **series)
        for country in ("de", "fr"):
            figures += self.figures(which & (self.countries == country), "segment_", segment_value=country, **series)
        return figures


def _insert(site, table, *columns):
    with site.engine.begin() as connection:
        rows = list(zip(*(column.tolist() for column in columns), strict=True))
        connection.exec_driver_sql(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", rows)


def make(site):
    for statement in SOURCE_TABLES:
        site.execute(sa.text(statement))
    site.configure(**MODEL)
    rows = Rows(site.now)
    rows.insert_predictions(site)
    rows.insert_labels(site, rows.labeled, rows.times[rows.labeled] + 60)
    site.poll()
    corrected = np.flatnonzero(rows.labeled)[::100]
    rows.labels[corrected] = 1 - rows.labels[corrected]
    rows.insert_labels(site, corrected, np.full(len(corrected), site.now // SECOND))
    metrics, now = site.poll(MINUTE), site.now // SECOND
    assert metrics("alert", alert="auc_floor", model_version="v2", window="7d") == 1

    baseline = [metrics(f"baseline_{end}_timestamp_seconds", model_version="v1") for end in ("start", "end")]
    figures = rows.expected("v1", "baseline", *baseline)
    for version in ("v1", "v2"):
        figures += rows.expected(version, "all", 0, now)
        figures += rows.expected(version, "7d", now - 7 * DAY // SECOND + 1, now)
    snapshot = site.runner.snapshot
    return {
        "now": site.now,
        "model": MODEL,
        "source_tables": SOURCE_TABLES,
        "a_negative_of_v1": rows.ids[rows.labeled & (rows.labels == 0)][0],
        "firing_since": {str(alert.id): alert.since for alert in snapshot.findings.alerts if alert.firing},
        "events": [[event.at, str(event.id), event.firing, event.evidence] for event in snapshot.events],
        "figures": figures,
    }


def main():
    with tempfile.TemporaryDirectory() as folder, chdir(folder), Site(Path(folder)) as site:
        expected = make(site)
        with closing(sqlite3.connect("aucmon.db")) as state:
            assert state.execute("SELECT 1 FROM aucmon_blobs WHERE shelf = 'journal'").fetchall()
            dump = "\n".join(state.iterdump())
    (FOLDER / f"state-{REVISIONS[-1]}.sql.gz").write_bytes(gzip.compress(dump.encode(), mtime=0))
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in expected.items())
    (FOLDER / f"state-{REVISIONS[-1]}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
