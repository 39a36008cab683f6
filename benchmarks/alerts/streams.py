"""A simulated model's rows, as counts by step, class and score."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from math import ceil
from statistics import NormalDist

import numpy as np

from benchmarks.alerts.scenarios import STEP, Scenario
from monitor.arrays import Floats, Indices
from monitor.evaluate.baselines.stretches import MIN_LABELS, MIN_LENGTH
from monitor.records.layout import Layout, Records
from monitor.settings.schema import Model
from monitor.settings.spec import DEFAULT_THRESHOLD
from monitor.stats.counts import Block, Dense, Shape
from monitor.stats.grid import Grid
from monitor.stats.ranks import Ranks
from monitor.stats.tally import KINDS, NEGATIVE, POSITIVE, UNLABELED, Tally
from monitor.times import DAY, FOREVER, HOUR, MINUTE, WEEK

MODEL = Model.model_validate({"source": {"url": "postgresql://localhost/simulated", "table": "predictions"}})
"""Every setting at its default. The source is never opened."""

_EDGES = np.linspace(-1.2, 3.0, 15)
"""Between the 16 scores, on a scale where each class is normal with variance 1."""
SCORES = 1 / (1 + np.exp(1.8 - np.append(_EDGES - 0.15, _EDGES[-1] + 0.15)))
_THRESHOLDS = np.array([DEFAULT_THRESHOLD.value])
_GRID = Grid([_THRESHOLDS], [SCORES])
_BINS = _GRID.locate(SCORES)
_REVIEWS = (20 * MINUTE, HOUR, 4 * HOUR)
_OUTCOMES = tuple(DAY * days for days in (3, 9, 15, 21, 27))


class _Cells(Dense):
    """Only the 16 bins that are in use, and all groups at once."""

    def __init__(self, counts: Floats) -> None:
        self.shape, self.dtype, self._cells = Shape(1, len(counts), len(SCORES)), float, counts[None]

    def of(self, groups: slice) -> tuple[Indices, Floats]:
        return _BINS, self._cells[:, groups]

    def blocks(self) -> Iterator[Block]:
        yield Block(slice(None), _BINS[None], self._cells)


class Counts(Tally):
    """A tally made straight from counts by [group, kind, score]; adding them as rows would take most of the time."""

    weighted = False

    def __init__(self, counts: Floats) -> None:
        self.grid, self.thresholds = _GRID, _THRESHOLDS
        self.counts = _Cells(counts)
        moments = counts.reshape(-1, len(SCORES)) @ SCORES[:, None] ** np.array([1, 2])
        self.sums = moments.T.reshape(2, -1, KINDS)


def ranks_of(counts: Floats) -> Ranks:
    return Ranks.of(counts, counts, counts.sum(axis=-1), SCORES, SCORES, _THRESHOLDS)


@dataclass(frozen=True)
class Stream:
    """Times are counted in steps, from a midnight."""

    step: int
    watch: range
    """The ends of the steps at which the model is looked at."""
    delays: tuple[int, ...]
    running: Floats
    """The rows so far by [label delay, time, class, score]."""

    def between(self, starts: Indices, ends: Indices, known_at: Indices | None = None) -> Floats:
        """Counts by [span, kind, score], with the labels that had come by the span's end or by `known_at`."""
        counts = np.zeros((len(ends), KINDS, len(SCORES)))
        for delay, running in zip(self.delays, self.running, strict=True):
            last_known = np.clip((ends if known_at is None else known_at) - delay, starts, ends)
            known = running.take(last_known, axis=0)
            counts[:, :2] += known - running.take(starts, axis=0)
            if delay:
                waiting = running.take(ends, axis=0) - known
                counts[:, UNLABELED] += waiting[:, NEGATIVE] + waiting[:, POSITIVE]
        return counts

    def coarser(self, step: int) -> "Stream":
        """The same rows, looked at less often."""
        factor = step // self.step
        watch = range((self.watch.start - 1) // factor + 1, (self.watch.stop - 1) // factor + 1)
        return Stream(step, watch, tuple(delay // factor for delay in self.delays), self.running[:, ::factor].copy())

    def cut_back(self, start: int, end: int, ages: int) -> Floats:
        """One span's counts, each label counting by the share of ages from 0 to `ages` at which it had come."""
        rows = self.running[:, end] - self.running[:, start]
        known = rows * (1 - np.array(self.delays) / ages).clip(0)[:, None, None]
        counts = np.zeros((1, KINDS, len(SCORES)))
        counts[0, :2], counts[0, UNLABELED] = known.sum(axis=0), (rows - known).sum(axis=(0, 1))
        return counts

    def records(self) -> Records:
        """Row by row, each in the middle of its step and labeled at once."""
        (running,), layout = self.running, Layout.of(MODEL)
        counts = np.diff(running, axis=0).astype(int)
        steps, classes, scores = np.indices(counts.shape).reshape(3, -1)
        records = layout.zeros(counts.size)
        records["time"] = records["labeled_at"] = steps * self.step + self.step // 2
        records["score"] = SCORES[scores, None]
        records["label"] = np.array([1 + layout.spellings.index(label) for label in "01"])[classes]
        return records.repeat(counts.ravel())


def draw(scenario: Scenario, random: np.random.Generator) -> list[Stream]:
    """One stream for each segment. The watch begins at any time of the week, after a baseline and a longest window."""
    step = scenario.step
    needed = 1.5 * MIN_LABELS / (scenario.rows_an_hour * scenario.positive_ratio) * HOUR
    history = ceil(max(MIN_LENGTH, needed) / DAY + 3) * DAY + (MODEL.longest_window or 0)
    begin = (history + int(random.integers(DAY // STEP)) * STEP) // step
    since_begin = (np.arange(begin + scenario.watched // step) - begin) * step
    expected = _expected_rows(scenario, since_begin, begin * step + int(random.integers(7)) * DAY)
    delays = _label_delays(scenario, since_begin)
    streams = []
    for _ in range(scenario.segments):
        running = np.zeros((len(delays), len(expected) + 1, 2, len(SCORES)))
        for of_delay, shares in zip(running, delays.values(), strict=True):
            of_delay[1:] = random.poisson(expected * shares)
        running[:, :, POSITIVE] *= scenario.burst
        watch = range(begin + 1, len(expected) + 1)
        streams.append(
            Stream(step, watch, tuple(delay // step for delay in delays), running.cumsum(axis=1, out=running))
        )
    return streams


def _expected_rows(scenario: Scenario, since_begin: Indices, since_monday: int) -> Floats:
    """By [step, class, score], a burst counting as one."""
    of_week = (since_begin + since_monday) % WEEK
    hours, weekend = of_week % DAY / HOUR, of_week >= 5 * DAY
    volume = np.full(len(hours), scenario.rows_an_hour * scenario.step / HOUR / scenario.segments)
    ratio = np.full(len(hours), scenario.positive_ratio)
    auc = scenario.auc - scenario.drop * ((since_begin >= 0) & (since_begin < (scenario.drop_lasts or FOREVER)))
    if scenario.swings:
        night = np.cos(2 * np.pi * (hours - 3) / 24)
        volume *= (1 - 0.6 * night) * np.where(weekend, 0.7, 1.12)
        ratio *= (1 + 0.3 * night) * np.where(weekend, 1.2, 1)
        auc -= 0.02 * night + 0.01 * weekend
    if scenario.office_hours:
        volume *= ~weekend & (hours >= 9) & (hours < 17)
    volume *= since_begin < (scenario.data_lasts or FOREVER)
    separations, shares, aucs = _shares_by_separation()
    positives = shares[np.interp(auc, aucs, np.arange(len(separations))).round().astype(int)]
    by_class = shares[0] * (1 - ratio)[:, None], positives * ratio[:, None] / scenario.burst
    expected: Floats = np.stack(by_class, axis=1) * volume[:, None, None]
    return expected


@cache
def _shares_by_separation() -> tuple[Floats, Floats, Floats]:
    """For classes ever further apart: the positives' share at each score, and the AUC, ties included."""
    separations = np.linspace(0, 2.5, 2501)
    shares = np.diff(np.vectorize(NormalDist().cdf)(_EDGES - separations[:, None]), prepend=0, append=1)
    return separations, shares, shares @ (shares[0].cumsum() - shares[0] / 2)


def _label_delays(scenario: Scenario, since_begin: Indices) -> dict[int, Floats | float]:
    """The share of rows whose label takes each time."""
    if scenario.flagged_first:
        flagged = DEFAULT_THRESHOLD.value <= SCORES
        reviews: dict[int, Floats | float] = dict.fromkeys(_REVIEWS, flagged / len(_REVIEWS))
        return reviews | dict.fromkeys(_OUTCOMES, ~flagged / len(_OUTCOMES))
    if scenario.lost_labels:
        lost = np.where(since_begin >= 0, scenario.lost_labels, 0.0)[:, None, None]
        return {0: 1 - lost, FOREVER: lost}
    return {0: 1.0}
