"""A simulated model's life, row by row: its releases, its traffic and when its labels come."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from monitor.arrays import Floats, Indices, Mask, allowing_nan
from monitor.evaluate.comparing.matching import MIN_LABELS
from monitor.records.layout import Layout, Records, text_code
from monitor.records.names import VERSION, Names, segment_field
from monitor.settings.schema import Model
from monitor.stats.summary import ranking
from monitor.times import DAY, HOUR, WEEK

COUNTRIES = 4
_RATIO = 0.2
_MONDAY = 2900 * WEEK + 4 * DAY
_AUCS = np.linspace(0.001, 0.999, 999)
_SEPARATIONS = np.sqrt(2) * np.vectorize(NormalDist().inv_cdf)(_AUCS)
_BINS = [np.array([0, 0.5, 1]), np.linspace(-6, 9, 301)]
_PLAIN = 7
"""Standard errors. A test that is told where to look passes a bar of 4.25 about 997 times in 1,000 at this size."""

Law = Callable[["Rows"], Floats | Indices | Mask | float]


@dataclass(frozen=True)
class Life:
    """Times are in days from when the watch begins. Each law gives a value for all rows, or for each."""

    name: str
    auc: Law = lambda _: 0.85
    positive_ratio: Law = lambda _: _RATIO
    scores_follow_ratio: bool = True
    """Whether the model knows which traffic is riskier."""
    drop: Law = lambda _: 0
    version: Law = lambda _: 0
    delay: Law = lambda _: 0
    """Of the label; infinite for one that never comes."""
    weight: Law | None = None
    settings: Mapping[str, object] = field(default_factory=dict)
    classes: int = 2
    rows_an_hour: float = 100
    history: float = 40
    watched: float = 28
    step: int = 13 * HOUR
    office_hours: bool = False
    restarts: bool = False
    """Before each look, the ledger is pruned and the evaluator made anew from what it has saved."""
    bot: int = 0
    """So many negatives with high scores come in the first hour of day 1."""
    models: int = 1


class Rows:
    def __init__(self, life: Life, seed: Sequence[int]) -> None:
        self.life, self._seed = life, seed
        self.random = random = np.random.default_rng(seed)
        self.begin = _MONDAY + int(random.integers(7 * 24)) * HOUR
        days = random.uniform(-life.history, life.watched, int(life.rows_an_hour * 24 * (life.history + life.watched)))
        if life.office_hours:
            hour = (self.instants(days) - _MONDAY) % WEEK / HOUR
            days = days[(hour < 5 * 24) & (hour % 24 >= 9) & (hour % 24 < 17)]
        days = np.append(days, 1 + random.random(life.bot) / 24)
        self.day, is_bot = np.sort(days), days.argsort() >= len(days) - life.bot
        self.country = random.integers(COUNTRIES, size=len(days)) * ~is_bot
        self.luck = random.random(len(days))
        """For a law that picks rows at random."""
        ratio = self._each(life.positive_ratio)
        drawn = random.integers(life.classes, size=len(days)) if life.classes > 2 else random.random(len(days)) < ratio
        self.label = np.where(is_bot, 0, drawn)
        self._is_class = self.label[:, None] == (np.arange(life.classes) if life.classes > 2 else 1)
        self.version = self._each(life.version).astype(int)
        self.drop = self._each(life.drop)
        separation = np.interp(self._each(life.auc) - self.drop, _AUCS, _SEPARATIONS)
        # The model is taken in by the bot.
        shift = life.scores_follow_ratio * np.log(ratio / _RATIO) / 2 + 2.5 * is_bot
        self._latent = random.normal(shift[:, None], 1, self._is_class.shape) + self._is_class * separation[:, None]
        self.score = self._latent[:, 0]
        """Before the version's scale: standard normal for a negative."""
        self.weight, self.delay = self._each(life.weight or (lambda _: 1)), self._each(life.delay)

    def instants(self, days: Floats) -> Indices:
        return self.begin + (days.clip(max=10_000) * DAY).astype(np.int64)

    @cached_property
    def model(self) -> Model:
        life = self.life
        columns: dict[str, object] = {"version": "version", "labeled_at": "labeled_at"}
        columns |= {"weight": "weight"} if life.weight else {}
        columns |= {"score": {str(one): f"p{one}" for one in range(life.classes)}} if life.classes > 2 else {}
        source = {"url": "postgresql://localhost/simulated", "table": "predictions"}
        return Model.model_validate({"source": source, "columns": columns, **life.settings})

    @property
    def names(self) -> Names:
        values = {VERSION: np.unique(self.version), segment_field("country"): np.arange(COUNTRIES)}
        return Names({name: {text_code(str(one)): str(one) for one in each} for name, each in values.items()})

    def records(self) -> Records:
        layout = Layout.of(self.model)
        records = layout.zeros(len(self.day))
        records["id"] = np.arange(len(records))
        records["time"], records["labeled_at"] = self.instants(self.day), self.instants(self.day + self.delay)
        # Each version has a score scale of its own.
        versions, which = np.unique(self.version, return_inverse=True)
        slope, shift = self.random.uniform((0.6, -2.5), (1.6, -1), (len(versions), 2))[which].T[..., None]
        records["score"] = 1 / (1 + np.exp(-slope * self._latent - shift))
        records["version"] = _codes(versions)[which]
        records["label"] = np.array([1 + layout.spellings.index(str(one)) for one in range(self.life.classes)])[
            self.label
        ]
        if layout.weighted:
            records["weight"] = self.weight
        if layout.segments:
            records["segment"][:, 0] = _codes(np.arange(COUNTRIES))[self.country]
        return records

    def drop_is_plain(self, day: float) -> bool:
        """Whether the labels so far show it to a test that is told which rows it hit, against a week of such rows."""
        hit = (self.drop > 0) & (self.day <= day - self.model.maturity / DAY)
        if not hit.any():
            return False
        (normal, variance), (actual, own_variance) = (rows._auc(hit, day) for rows in (self._unharmed, self))
        error = np.sqrt(own_variance + variance * np.ptp(self.day[hit]) / 7)
        return bool(normal - actual >= max(self.model.alerts.auc_drop.min_drop + 2 * error, _PLAIN * error))

    @cached_property
    def _unharmed(self) -> "Rows":
        return Rows(replace(self.life, drop=lambda _: 0), self._seed)

    @allowing_nan
    def _auc(self, rows: Mask, day: float) -> tuple[float, float]:
        """Of the first score, with its variance. NaN if it has too few labels."""
        has_come = self.day + self.delay <= day
        rows = rows & (has_come | (self.model.unlabeled == "negative"))
        cells = (self._is_class[:, 0] & has_come)[rows], self.score[rows]
        counts, weights, squares = (
            np.histogram2d(*cells, _BINS, weights=self.weight[rows] ** power)[0][None] for power in range(3)
        )
        ranked = ranking(weights, squares, np.zeros(1), _BINS[1][None])
        return ranked.auc[0] if counts.sum(axis=-1).min() >= MIN_LABELS else np.nan, ranked.auc_variance[0]

    def _each(self, law: Law) -> Floats:
        return np.broadcast_to(law(self), self.day.shape).astype(float)


def _codes(values: Indices) -> Indices:
    return np.array([text_code(str(value)) for value in values])
