"""An axis that shows scores of any shape: linear, logarithmic where they crowd near 0, logit near both ends."""

from collections.abc import Callable, Sequence
from math import ceil, floor, log10
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, allowing_nan
from monitor.json_types import Json
from monitor.stats.histogram import Histogram

_BARS = 40
_TAIL = 0.002
_TICK_SPACING = 0.14
_LARGEST = 1e150
_TO_REPLACE = 1.25
"""A scale must fill this many times more bars than the one that is shown, or a near tie would flip between them."""


class Scale(NamedTuple):
    name: str
    forward: Callable[[Floats], Floats]
    back: Callable[[Floats], Floats]
    domain: tuple[float, float]
    handicap: float
    """A scale that is harder to read must fill this many times more bars to be chosen."""


LINEAR = Scale("linear", np.positive, np.positive, (-np.inf, np.inf), 1)
_SCALES = (
    LINEAR,
    Scale("log", np.log10, lambda at: 10**at, (0, np.inf), 1.3),
    Scale("logit", lambda scores: np.log10(scores / (1 - scores)), lambda at: 1 / (1 + 10**-at), (0, 1), 1.35),
)


class Axis(NamedTuple):
    """Over the source's own scores. `low` and `high` are on the scale."""

    scale: Scale
    low: float
    high: float
    bars: int = _BARS

    @allowing_nan
    def positions(self, scores: Floats) -> Floats:
        """From 0 to 1. Outliers lie at the ends."""
        return ((self.scale.forward(scores.clip(*self.scale.domain)) - self.low) / (self.high - self.low)).clip(0, 1)

    def cuts(self) -> Floats:
        """The scores between the bars."""
        return self.scale.back(np.linspace(self.low, self.high, self.bars + 1)[1:-1])

    def to_json(self) -> Json:
        low, high = self.scale.back(np.array([self.low, self.high])).tolist()
        ticks = [] if self.scale is LINEAR else self._spaced(_powers_of_ten(self.scale), low, high)
        if len(ticks) < 3:
            ticks = self._spaced(_round_numbers(low, high), low, high)
        return {"scale": self.scale.name, "ticks": [{"at": at, "label": label} for at, label in sorted(ticks)]}

    def _spaced(self, candidates: dict[float, str], low: float, high: float) -> list[tuple[float, str]]:
        ticks: list[tuple[float, str]] = []
        for (score, label), at in zip(
            candidates.items(), self.positions(np.array([*candidates])).tolist(), strict=True
        ):
            room = _TICK_SPACING * max(1, len(label) / 6)
            if low <= score <= high and all(abs(at - taken) >= room for taken, _ in ticks):
                ticks.append((at, label))
        return ticks


@allowing_nan
def choose_axis(histograms: Sequence[Histogram], direction: int, shown: str | None, *, probabilities: bool) -> Axis:
    """`shown` names the scale that the reader last saw."""
    scores = direction * np.concatenate([histogram.scores for histogram in histograms]).clip(-_LARGEST, _LARGEST)
    # Each class counts alike, or a rare one would be taken for outliers.
    masses = np.concatenate(
        [np.nansum(each.weights / each.weights.sum(axis=1, keepdims=True), axis=0) for each in histograms]
    )
    order = scores.argsort()
    scores, masses = scores[order], masses[order]
    if not masses.any():
        return Axis(LINEAR, 0, 1)
    fitting = [axis for scale in _SCALES if (axis := _fitted(scale, scores, masses))]
    handicaps = {scale: scale.handicap * (1 if scale.name == shown else _TO_REPLACE) for scale in _SCALES}
    best = max(fitting, key=lambda axis: _bars_filled(axis, scores, masses) / handicaps[axis.scale])
    if best.scale is not LINEAR:
        return best
    if probabilities and best.high - best.low > 0.5:
        return Axis(LINEAR, 0, 1)
    if (scores == scores.round()).all():
        # Bars that held now two whole numbers and now three would look like a comb.
        width = ceil((best.high - best.low + 1) / _BARS)
        bars = ceil((best.high - best.low + 1) / width)
        return Axis(LINEAR, best.low - 0.5, best.low - 0.5 + bars * width, bars)
    return best


def _fitted(scale: Scale, scores: Floats, masses: Floats) -> Axis | None:
    on_scale = scale.forward(scores)
    inside = np.isfinite(on_scale)
    if scores[0] < scale.domain[0] or scores[-1] > scale.domain[1] or not masses[inside].any():
        return None
    running = masses[inside].cumsum()
    low, high = on_scale[inside][running.searchsorted(np.array([_TAIL, 1 - _TAIL]) * running[-1])].tolist()
    if scale.name == "log" and scores[-1] <= 1 and 10**high > 0.9:
        return None  # it would squeeze the likeliest positives together, which the logit scale does not
    if high - low > 1e-13 * abs(high):
        return Axis(scale, low, high)
    margin = max(1, abs(low) // 2)
    return Axis(scale, low - margin, high + margin) if scale is LINEAR else None


def _bars_filled(axis: Axis, scores: Floats, masses: Floats) -> float:
    """The perplexity of the histogram: how many bars it would fill if they were all of one height."""
    shares = np.histogram(axis.positions(scores), axis.bars, (0, 1), weights=masses / masses.sum())[0]
    return float(np.exp(-np.nansum(shares * np.log(shares))))


def _round_numbers(low: float, high: float) -> dict[float, str]:
    least = max((high - low) * _TICK_SPACING, 1e-300)
    step = next(step for factor in (1, 2, 5, 10) if (step := factor * 10.0 ** floor(log10(least))) > least)
    return {count * step: f"{count * step:.14g}" for count in range(ceil(low / step), floor(high / step) + 1)}


def _powers_of_ten(scale: Scale) -> dict[float, str]:
    """In order of preference."""
    powers = {10.0**exponent: f"{10.0**exponent:g}".replace("e-0", "e-") for exponent in range(150, -300, -1)}
    if scale.name == "log":
        return powers
    near_one = {1 - 10.0**-digits: f"0.{'9' * digits}" if digits < 5 else f"1-1e-{digits}" for digits in range(1, 16)}
    return {0.5: "0.5"} | powers | near_one
