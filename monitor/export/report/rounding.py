"""Numbers as text, rounded as `static/common/numbers.js` rounds them for the page."""

import re
from collections.abc import Callable, Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from math import floor, inf, log10, nextafter

import numpy as np

_MOST_DIGITS = 8
# JavaScript rounds a tie up, and Python's own formats round it to even.
_EXACT = Context(prec=400, rounding=ROUND_HALF_UP)


def fixed(value: float, digits: int = 3) -> str:
    return f"{_rounded(value, digits):zf}"


def amount(value: float) -> str:
    """Rows, or a sum of weights."""
    return _whole(value) if abs(value) >= 1000 else f"{float(_with_digits(value, 4)):g}"


def significant(value: float) -> str:
    return _whole(value) if not value or abs(value) >= 999.5 else str(_with_digits(value, 3)).lower()


def percent(share: float, limits: Sequence[float] = ()) -> str:
    """A rate is never rounded onto or across one of `limits`, nor onto 100%."""

    def sides(value: float) -> list[float]:
        return [np.sign(round(value - 100 * limit, 12)) for limit in (1, *limits)]

    least = min(20, -1 - floor(log10(share))) if 0 < share < 0.01 else 1
    digits = _fewest_digits(least, lambda digits: sides(float(fixed(100 * share, digits))) == sides(100 * share))
    return f"{fixed(100 * share, digits)}%"


def interval(low: float, high: float) -> tuple[str, str]:
    """With as many digits as tell its ends apart."""
    digits = _fewest_digits(3, lambda digits: fixed(low, digits) != fixed(high, digits))
    return fixed(low, digits), fixed(high, digits)


def score(value: float) -> str:
    """In full, since a rounded threshold would flag other rows."""
    return repr(value).removesuffix(".0")


def threshold(value: float, *, flags_higher: bool) -> str:
    """Next to a tied score, `> 0.3` is shorter than 0.30000000000000004, and flags the same rows."""
    sign, outward = (">", -inf) if flags_higher else ("<", inf)
    tied = nextafter(value, outward) + 0.0
    return f"{sign} {score(tied)}" if float(f"{tied:.12g}") == tied and value else score(value)


def version_name(name: str) -> str:
    """A hash is known by its ends."""
    return re.sub(r"(?i)([0-9a-f]{7})[0-9a-f]{9,}([0-9a-f]{4})", r"\1..\2", name)


def _whole(value: float) -> str:
    return f"{_rounded(value, 0):z,f}"


def _rounded(value: float, digits: int) -> Decimal:
    return _EXACT.quantize(Decimal(value), Decimal(1).scaleb(-digits))


def _with_digits(value: float, count: int) -> Decimal:
    magnitude = Context(prec=count, rounding=ROUND_HALF_UP).create_decimal(value).adjusted()
    return _rounded(value, count - 1 - magnitude)


def _fewest_digits(least: int, are_enough: Callable[[int], bool]) -> int:
    return next(filter(are_enough, range(least, least + _MOST_DIGITS)), least + _MOST_DIGITS)
