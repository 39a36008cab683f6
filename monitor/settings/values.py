"""The config's scalar types. The loader hands every scalar over as the text that was typed."""

import re
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal, InvalidOperation
from math import isfinite
from typing import Annotated, Any, NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, StringConstraints

from monitor.times import DAY, HOUR, MINUTE, SECOND, WEEK

MAX_TEXT = 200
"""Characters in anything that becomes a Prometheus label value."""
MAX_DURATION = 200 * 365 * DAY

_PERIODS = ("day", "week", "month", "quarter", "year")
_UNITS = {"ms": 1000, "s": SECOND, "m": MINUTE, "h": HOUR, "d": DAY, "w": WEEK, "y": 365 * DAY}
_DURATION_PART = r"(\d{1,15}(?:\.\d{1,6})?) *(ms|[smhdwy]) *"


@dataclass(frozen=True)
class Window:
    name: str
    length: int | None
    """None for `all`."""


@dataclass(frozen=True)
class Spelled:
    """A number that is exported as a label, and so keeps its spelling."""

    text: str
    value: float


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_duration(value: object) -> int:
    text = str(value).strip()
    if "M" in text.replace("MS", ""):
        raise ValueError(f"{text!r} could mean minutes or months: write m for minutes, or days as in 30d")
    if text != "0" and not re.fullmatch(f"(?:{_DURATION_PART})+", text.lower()):
        raise ValueError(f"{text!r} is not a duration: write a number and one of {', '.join(_UNITS)}, as in 30s or 7d")
    length = sum(round(Decimal(count) * _UNITS[unit]) for count, unit in re.findall(_DURATION_PART, text.lower()))
    if length > MAX_DURATION:
        raise ValueError(f"{text!r} is longer than the limit of 200y")
    return length


def _positive_duration(value: object) -> int:
    if not (length := parse_duration(value)):
        raise ValueError("must be longer than 0s")
    return length


def _window(value: object) -> Window:
    text = str(value).strip()
    return Window("all", None) if text.lower() == "all" else Window(text, _positive_duration(text))


def parse_number(value: object) -> Spelled:
    text = str(value).strip()
    try:
        number = float(text)
    except ValueError:
        raise ValueError(f"{text!r} is not a number: write it like 0.5") from None
    if not isfinite(number) or len(text) > MAX_TEXT:
        raise ValueError(f"must be a finite number of at most {MAX_TEXT} characters")
    return Spelled(text, number)


def _rate(number: Spelled) -> Spelled:
    if not 0 < number.value <= 1:
        raise ValueError(f"{number.text} is not a rate: it must be above 0 and at most 1, as in 0.01 for 1%")
    return number


def _zone(value: object) -> ZoneInfo:
    text = str(value).strip()
    try:
        return ZoneInfo(text)
    except (KeyError, ValueError, OSError):
        for name in available_timezones():
            if name.lower() == text.lower():
                return ZoneInfo(name)
    raise ValueError(f"{text!r} is not a time zone: use a name such as UTC or Europe/Berlin")


def parse_address(value: object) -> Address:
    host, colon, port = str(value).strip().rpartition(":")
    if not (colon and port.isdecimal() and int(port) < 2**16) or "/" in host:
        raise ValueError(f"{value!r} is not an address: write host:port, as in 127.0.0.1:23917")
    return Address(host.strip("[]"), int(port))


def cohort_size(value: object) -> str | int:
    if (text := str(value).lower()) in _PERIODS:
        return text
    if not re.fullmatch(r"[1-9][0-9,_]{0,15}", text):
        raise ValueError(f"cohorts are by one of {', '.join(_PERIODS)}, or by a number of rows, and not by {text!r}")
    return int(re.sub("[,_]", "", text))


def parse_moment(value: object) -> datetime:
    try:
        return datetime.fromisoformat(str(value).strip())
    except ValueError:
        raise ValueError(f"{value!r} is not a date: write it as 2026-11-01 or 2026-11-01T09:30") from None


def normal_label(value: object) -> str:
    """The one spelling under which labels are compared: trimmed, in lower case, and with 1.0 as 1."""
    text = str(value).strip().strip("\ufeff").casefold()
    try:
        number = Decimal(text)
    except InvalidOperation:
        return text
    if not number.is_finite() or abs(number.adjusted()) > 24:
        return text
    return f"{number.normalize() + 0:f}"


def _sql(text: str) -> str:
    if not (statement := text.rstrip("; \t\r\n").strip()):
        raise ValueError("is empty: write SQL here or remove the key")
    return statement


def _listed(value: Any) -> Any:
    return () if value is None else (value,) if isinstance(value, str) else value


def _lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


OneOrMany = BeforeValidator(_listed)
AnyCase = BeforeValidator(_lowered)

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TEXT)]
Labels = Annotated[tuple[Annotated[Name, AfterValidator(normal_label)], ...], OneOrMany, Field(max_length=50)]
Sql = Annotated[str, AfterValidator(_sql)]
Duration = Annotated[int, PlainValidator(parse_duration)]
PositiveDuration = Annotated[int, PlainValidator(_positive_duration)]
WindowValue = Annotated[Window, PlainValidator(_window)]
Threshold = Annotated[Spelled, PlainValidator(parse_number)]
Rate = Annotated[Threshold, AfterValidator(_rate)]
Share = Annotated[float, Field(ge=0, le=1)]
Zone = Annotated[ZoneInfo, PlainValidator(_zone)]
Listen = Annotated[Address, PlainValidator(parse_address)]
Moment = Annotated[datetime, PlainValidator(parse_moment)]
