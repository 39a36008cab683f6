"""The demo's database: two weeks of history, and a live stream in which things go wrong."""

import sqlite3
import threading
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Ints
from monitor.times import DAY, HOUR, MINUTE, SECOND, Clock

STORY = """\
Three made-up models have two weeks of history and a live stream:

  churn   stays healthy, with a challenger beside its champion.
  fraud   has been missing fraud on the web in Brazil for three days. Now that spreads to every country.
  credit  ranks as well as ever, but its scores collapse now, so that its threshold flags nobody.
          That fools the estimated AUC, which sees no labels, and later lowers AUC where old and new scores mix.

fraud's alerts fire at once, and credit's within a minute. Open the page and watch.
The daemon knows only fraud's countries. `aucmon explain` searches the other columns too, and finds the device.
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


class _Model(NamedTuple):
    separation: float
    """Between the classes, in standard deviations."""
    positive_ratio: float


_MODELS = {"churn": _Model(1.3, 0.25), "fraud": _Model(1.9, 0.15), "credit": _Model(1.5, 0.2)}
_COUNTRIES = {"US": 0.35, "Brazil": 0.25, "Germany": 0.2, "Japan": 0.12, "Kenya": 0.08}
_HISTORY = 15 * DAY
_HISTORY_RATE = 400 / HOUR
_LIVE_RATE = 40 / SECOND
_LABEL_DELAY = 2 * SECOND
_BRAZIL_FAILS_FOR = 3 * DAY
_CHALLENGER_RUNS_FOR = 9 * DAY
_MILLISECOND = 1000

# `truth` becomes the label at `due_at`, as when a customer reports a charge.
_TABLE = """
CREATE TABLE {name} (
    id INTEGER PRIMARY KEY, score REAL, predicted_at INTEGER, country TEXT, device TEXT, release TEXT,
    truth INTEGER, due_at INTEGER, label INTEGER, labeled_at INTEGER
);
CREATE INDEX {name}_predicted_at ON {name} (predicted_at);
CREATE INDEX {name}_labeled_at ON {name} (labeled_at);
"""


class DemoSource:
    def __init__(self, path: Path, clock: Clock) -> None:
        self._clock = clock
        self._random = np.random.default_rng(7)
        self._database = sqlite3.connect(path, check_same_thread=False)
        self._database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF")
        self._trouble_starts = self._written_until = now = clock()
        for name in _MODELS:
            self._database.executescript(_TABLE.format(name=name))
        history = self._times(now - _HISTORY, now - MINUTE, _HISTORY_RATE)
        self._write(np.append(history, self._times(now - MINUTE, now, _LIVE_RATE)))

    def stream(self, over: threading.Event) -> None:
        while not over.wait(0.5):
            self.catch_up()

    def catch_up(self) -> None:
        start, self._written_until = self._written_until, self._clock()
        # After the machine has slept, don't make up for all that time.
        self._write(self._times(max(start, self._written_until - MINUTE), self._written_until, _LIVE_RATE))

    def _times(self, start: int, end: int, rate: float) -> Ints:
        count = self._random.poisson(max(0, end - start) * rate)
        return np.sort(self._random.integers(start, max(end, start + 1), count))

    def _write(self, times: Ints) -> None:
        now = self._written_until // _MILLISECOND
        with self._database as database:
            for name in _MODELS:
                rows = zip(*(column.tolist() for column in self._predictions(name, times)), strict=True)
                database.executemany(f"INSERT INTO {name} VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL, NULL)", rows)
                database.execute(
                    f"UPDATE {name} SET label = truth, labeled_at = due_at WHERE labeled_at IS NULL AND due_at <= ?",
                    [now],
                )

    def _predictions(self, name: str, times: Ints) -> list[NDArray[Any]]:
        random, count, age = self._random, len(times), self._trouble_starts - times
        model = _MODELS[name]
        truth = (random.random(count) < model.positive_ratio).astype(int)
        countries = random.choice(list(_COUNTRIES), count, p=list(_COUNTRIES.values()))
        devices = random.choice(["web", "ios", "android"], count, p=[0.6, 0.2, 0.2])
        is_challenger = (random.random(count) < 0.4) & (age < _CHALLENGER_RUNS_FOR) & (name == "churn")
        separation = model.separation + 0.2 * is_challenger
        lost = np.zeros(count)
        if name == "fraud":
            lost = np.where((countries == "Brazil") & (devices == "web"), age < _BRAZIL_FAILS_FOR, 0.2 * (age < 0))
        evidence = random.normal(size=count) + truth * separation * (1 - lost)
        odds_against = np.exp(separation * (separation / 2 - evidence)) * (1 / model.positive_ratio - 1)
        scores = 1 / (1 + odds_against)
        if name == "credit":
            # Any harder, and a window that holds scores from before and after would lose AUC at once, by the mixture.
            scores = np.where(age < 0, 0.07 + 0.31 * scores, scores)
        due = times + random.exponential(_LABEL_DELAY, count).astype(np.int64)
        releases = np.where(is_challenger, "3.2", "3.1")
        return [scores, times // _MILLISECOND, countries, devices, releases, truth, due // _MILLISECOND]
