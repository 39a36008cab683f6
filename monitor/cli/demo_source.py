"""The demo's database: two weeks of healthy history, and a live stream in which things go wrong."""

import sqlite3
import threading
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.times import DAY, HOUR, MINUTE, SECOND, Clock

STORY = """\
Three models have two weeks of healthy history and a live stream:

  churn   stays healthy, with a challenger beside its champion.
  fraud   starts to miss fraud now, in Brazil most of all.
  credit  ranks as well as ever, but its scores collapse, so that no threshold works.

The first alerts fire within a minute.
"""

CONFIG = """\
state: sqlite:///aucmon.db
interval: 2s
models:
  churn:
    source: {url: "sqlite:///source.db", table: churn, lookback: 10s}
    columns: {version: release}
    champion: "3.1"
    windows: &windows [1m, 1h, 1d, 7d]
  fraud:
    source: {url: "sqlite:///source.db", table: fraud, lookback: 10s}
    segments: [country]
    windows: *windows
  credit:
    source: {url: "sqlite:///source.db", table: credit, lookback: 10s}
    windows: *windows
"""

_HISTORY = 15 * DAY
_HISTORY_ROWS_PER_HOUR = 250
_LIVE_ROWS_PER_SECOND = 40
# How far apart the classes lie, in standard deviations, and the share of positives.
_MODELS = {"churn": (1.3, 0.25), "fraud": (1.8, 0.15), "credit": (1.5, 0.2)}
_COUNTRIES = {"US": 0.35, "Brazil": 0.25, "Germany": 0.2, "Japan": 0.12, "Kenya": 0.08}


class DemoSource:
    def __init__(self, path: Path, clock: Clock) -> None:
        self._clock = clock
        self._random = np.random.default_rng(7)
        self._database = sqlite3.connect(path, check_same_thread=False)
        self._database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF")
        self._trouble_starts = self._written_until = now = clock()
        history = self._times(now - _HISTORY, now - MINUTE, _HISTORY_ROWS_PER_HOUR / HOUR)
        times = np.append(history, self._times(now - MINUTE, now, _LIVE_ROWS_PER_SECOND / SECOND))
        for name in _MODELS:
            columns = "score REAL, label INTEGER, predicted_at INTEGER, labeled_at INTEGER, country TEXT, release TEXT"
            self._database.execute(f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, {columns})")
            self._write(name, times)
            for column in ("predicted_at", "labeled_at"):
                self._database.execute(f"CREATE INDEX {name}_{column} ON {name} ({column})")

    def stream(self, over: threading.Event) -> None:
        while not over.wait(0.5):
            start, self._written_until = self._written_until, self._clock()
            # After the machine has slept, don't make up for all that time.
            times = self._times(
                max(start, self._written_until - MINUTE), self._written_until, _LIVE_ROWS_PER_SECOND / SECOND
            )
            for name in _MODELS:
                self._write(name, times)

    def _times(self, start: int, end: int, rate: float) -> NDArray[np.int64]:
        return np.sort(
            self._random.integers(start, max(end, start + 1), self._random.poisson(max(0, end - start) * rate))
        )

    def _write(self, name: str, times: NDArray[np.int64]) -> None:
        random, count = self._random, len(times)
        healthy_separation, share = _MODELS[name]
        troubled = times > self._trouble_starts
        labels = (random.random(count) < share).astype(int)
        countries = random.choice(list(_COUNTRIES), count, p=list(_COUNTRIES.values()))
        challenger = (random.random(count) < 0.4) & (times > self._trouble_starts - 9 * DAY) & (name == "churn")
        separation = healthy_separation + 0.08 * challenger
        missed = troubled * (name == "fraud") * np.where(countries == "Brazil", 1, 0.6)
        evidence = random.normal(size=count) + labels * separation * (1 - missed)
        scores = 1 / (1 + np.exp(separation * (separation / 2 - evidence)) * (1 - share) / share)
        if name == "credit":
            scores = np.where(troubled, 0.2 + (scores - 0.2) / 20, scores)
        milliseconds = times // 1000
        columns: list[NDArray[Any]] = [
            scores,
            labels,
            milliseconds,
            milliseconds,
            countries,
            np.where(challenger, "3.2", "3.1"),
        ]
        with self._database:
            rows = zip(*(column.tolist() for column in columns), strict=True)
            self._database.executemany(f"INSERT INTO {name} VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows)
