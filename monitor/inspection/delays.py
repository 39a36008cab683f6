"""How long labels take to come."""

from typing import NamedTuple

import numpy as np

from monitor.arrays import Ints
from monitor.source.decoding.instants import UNREADABLE
from monitor.times import DAY, spell_duration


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
