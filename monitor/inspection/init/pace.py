"""From how fast rows and labels come, the maturity and the windows that will have data."""

import numpy as np

from monitor.arrays import Ints, distinct
from monitor.evaluate.baselines import stretches
from monitor.evaluate.comparing.matching import MIN_LABELS
from monitor.inspection.delays import WAITS, Delay
from monitor.settings.values import parse_duration
from monitor.times import DAY, MINUTE, spell_duration

_WINDOWS = ("1h", "1d", "7d", "30d")
_AMPLE_LABELS = 2 * MIN_LABELS
"""A window that is expected to hold just enough would lack them half of the time."""
_UNMEASURED_MATURITY = "30d"
_RECENT = 30 * DAY


class Pace:
    """`times` are the newest rows', in order and none in the future, and may be the `whole` of them."""

    def __init__(self, times: Ints, oldest: int, rarest_share: float, *, whole: bool) -> None:
        self.times, self.oldest, self.whole = times, oldest, whole
        self.rarest_share = rarest_share
        """Of all rows, the share that gets a label of the rarest class."""
        recent = times[times.searchsorted(times[-1] - _RECENT) :]
        # Rows that all share one time are taken for a daily batch.
        gaps = np.diff(distinct(recent)) if np.ptp(recent) else np.array([DAY])
        self._pause = int(np.sort(gaps)[-3:][0])
        """The longest gap that is usual, so not that of one outage."""
        self.rows_a_day = len(recent) * DAY / int(np.ptp(recent) + np.median(gaps))
        """Lately. If the rows seen are part of one batch, it is a lower bound."""

    def rarest_in(self, length: int, end: int) -> float:
        """How many labels of the rarest class a window holds, or 0 if it would often be empty."""
        if 2 * max(self._pause, end - int(self.times[-1])) > length:
            return 0
        if self.whole:
            return float(np.ptp(self.times.searchsorted([end - length, end], "right")) * self.rarest_share)
        return self.rows_a_day * min(length, end - self.oldest) / DAY * self.rarest_share


def choose_maturity(delay: Delay | None, wait: str | None, history: int, *, implied_negatives: bool) -> tuple[str, str]:
    """With the reason, or blank for none. Rows have their labels at the age `wait`, and the oldest is `history` old."""
    by_age = wait or "", "younger rows mostly lack their labels"
    if delay is None or delay.in_bulk:
        return (_UNMEASURED_MATURITY, "how long a positive label can take: check it") if implied_negatives else by_age
    if implied_negatives:
        return _at_least(delay.nearly_all), f"99% of the labels come within {spell_duration(delay.nearly_all)}"
    if delay.most < 5 * MINUTE:
        return "", ""
    # Waiting for most labels would leave a young model's windows empty.
    fitting = [wait for wait in map(_at_least, (delay.most, delay.median)) if 2 * parse_duration(wait) <= history]
    if fitting:
        return fitting[0], f"{delay}; a shorter wait alerts sooner"
    return by_age if wait and parse_duration(wait) > _RECENT else ("", "")


def choose_windows(pace: Pace | None, maturity: int, now: int) -> tuple[list[str], str]:
    """With the reason."""
    if pace is None:
        return ["all"], "recent rows could not be measured; for a live model, use [1d, 7d, 30d]"
    windows = [name for name in _WINDOWS if pace.rarest_in(parse_duration(name), now - maturity) >= _AMPLE_LABELS]
    if not windows:
        old = now - pace.times[-1] > _RECENT // 2
        return ["all"], "no rows are recent" if old else "too few labels for shorter windows so far"
    small = pace.whole and len(pace.times) * pace.rarest_share < stretches.MIN_LABELS
    return [*windows, "all"] if small else windows, "those that get enough labels to be judged"


def _at_least(length: int) -> str:
    return next((name for name in WAITS if parse_duration(name) >= length), WAITS[-1])
