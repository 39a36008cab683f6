"""How numbers and times are written in JSON: what is undefined is null."""

from datetime import UTC, tzinfo
from math import isfinite
from typing import Any, SupportsFloat

import numpy as np
from pydantic_core import to_json

from monitor.arrays import Floats
from monitor.json_types import Json
from monitor.times import FOREVER, UNDATED, UNTIMED, to_datetime


def json_text(document: Json, indent: int | None = None) -> str:
    """Several times faster than `json.dumps`. Only ASCII is written, so that no name can steer a terminal."""
    return to_json(document, indent=indent, ensure_ascii=True, inf_nan_mode="null").decode()


def number(value: SupportsFloat) -> float | None:
    # Adding zero rids a turned score of its -0.0.
    return float(value) + 0.0 if isfinite(value) else None


def numbers(values: Floats) -> list[Any]:
    written = (values + 0.0).astype(object)
    written[~np.isfinite(values)] = None
    return [*written.tolist()]


def for_drawing(values: Floats) -> list[float | None]:
    """Shares and positions, no finer than a screen can show."""
    return numbers(np.round(values, 5))


def moment(instant: int | None, zone: tzinfo = UTC) -> str | None:
    if instant is None or not UNDATED.end < instant < FOREVER or UNTIMED.start <= instant < UNTIMED.end:
        return None
    return to_datetime(instant).astimezone(zone).isoformat(timespec="seconds")
