"""How numbers and times are written in JSON: what is undefined is null."""

from datetime import UTC, tzinfo
from math import isfinite
from typing import SupportsFloat

import numpy as np

from monitor.arrays import Floats
from monitor.times import FOREVER, UNDATED, UNTIMED, to_datetime


def number(value: SupportsFloat) -> float | None:
    # Adding zero rids a turned score of its -0.0.
    return float(value) + 0.0 if isfinite(value) else None


def numbers(values: Floats) -> list[float | None]:
    return [number(value) for value in values.tolist()]


def for_drawing(values: Floats) -> list[float | None]:
    """Shares and positions, no finer than a screen can show."""
    return numbers(np.round(values, 5))


def moment(instant: int | None, zone: tzinfo = UTC) -> str | None:
    if instant is None or not UNDATED.end < instant < FOREVER or UNTIMED.start <= instant < UNTIMED.end:
        return None
    return to_datetime(instant).astimezone(zone).isoformat(timespec="seconds")
