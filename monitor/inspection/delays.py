"""How long labels take to come."""

from collections.abc import Callable
from math import sqrt
from typing import NamedTuple

import numpy as np

from monitor.arrays import Ints, Mask
from monitor.settings.values import parse_duration
from monitor.source.decoding.instants import UNREADABLE
from monitor.times import DAY, spell_duration

WAITS = (
    *("10m", "1h", "3h", "6h", "12h", "1d", "2d", "3d", "7d", "14d", "30d", "45d", "60d", "90d", "120d", "180d"),
    *("270d", "1y", "400d", "550d", "2y", "3y", "5y"),
)
"""The maturities that are proposed."""

_FULL_SHARE = 0.8


class Delay(NamedTuple):
    median: int
    most: int
    """By then 90% have come."""
    nearly_all: int
    in_bulk: bool
    """The labels were written in one go, so their times say nothing about how long labels take."""

    def __str__(self) -> str:
        if self.in_bulk:
            return "labels were written in one go, so their delay is unknown"
        if not self.most:
            return "labels come with their predictions"
        return f"half of the labels come within {spell_duration(self.median)}, 90% within {spell_duration(self.most)}"


def measure_delay(predicted: Ints, labeled: Ints) -> Delay | None:
    """From the times of rows that have a label."""
    dated = (predicted > UNREADABLE) & (labeled > UNREADABLE)
    if not dated.any():
        return None
    # The slow labels of recent rows have not come yet, which would make labels look faster than they are.
    older = dated & (predicted <= np.median(predicted[dated]))
    predicted, labeled = predicted[older], labeled[older]
    median, most, nearly_all = map(int, np.quantile((labeled - predicted).clip(0), [0.5, 0.9, 0.99]))
    written_over = np.ptp(np.quantile(labeled, [0.05, 0.95]))
    return Delay(median, most, nearly_all, bool(np.ptp(predicted) > max(DAY, 20 * written_over)))


def age_when_labeled(usual_share: float, labeled_at_age: Callable[[int], Mask]) -> str | None:
    """For labels without times: the least age at which rows have about their usual share. None if the newest do.

    `labeled_at_age` says, of some rows that are just past an age, which have a label.
    """
    waited = False
    for wait in ("0s", *WAITS):
        if not len(rows := labeled_at_age(parse_duration(wait))):
            continue
        noise = 3 * sqrt(usual_share * (1 - usual_share) / len(rows))
        if rows.mean() >= _FULL_SHARE * usual_share - noise:
            return wait if waited else None
        waited = True
    return None
