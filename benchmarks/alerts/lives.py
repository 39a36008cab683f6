"""The lives that the daemon's own evaluator watches."""

from dataclasses import replace

import numpy as np

from benchmarks.alerts.rows import Law, Life, Rows
from monitor.arrays import Floats
from monitor.times import HOUR, MINUTE

_BY_COUNTRY = {"segments": ["country"]}


def every(days: float) -> Law:
    return lambda rows: (rows.day + 7 * 100) // days


def between(start: float, end: float = np.inf, by: float = 0.1) -> Law:
    return lambda rows: by * ((rows.day >= start) & (rows.day < end))


def slow(rows: Rows) -> Floats:
    return rows.random.uniform(2, 14, len(rows.day))


def flagged_first(rows: Rows) -> Floats:
    return np.where(rows.score > 1.8, rows.luck / 6, slow(rows))


def chargebacks(rows: Rows) -> Floats:
    """Only positives get a label, and those that the model missed get it last."""
    return np.where(rows.label == 1, rows.random.exponential(np.where(rows.score > 1, 2, 6)), np.inf)


def amounts(rows: Rows) -> Floats:
    return rows.random.lognormal(0, 1, len(rows.day))


def moving_cut_off(rows: Rows) -> Floats:
    """Declined rows get no label, and the cut-off moves each week."""
    return np.where(rows.score > 1.6 + 0.5 * (rows.day // 7 % 3), np.inf, 0)


def outages(rows: Rows) -> Floats:
    """Two days in eleven get no labels, and from day 7 half of the others get none."""
    return np.where((rows.day % 11 > 9) | ((rows.day > 7) & (rows.luck < 0.5)), np.inf, 0)


def hard_country(rows: Rows) -> Floats:
    return np.where(rows.country == 0, 0.75, 0.88)


def risky_country(rows: Rows) -> Floats:
    return np.where(rows.country == 0, 0.4, 0.1)


def rarer(rows: Rows) -> Floats:
    return np.where(rows.day < 5, 0.2, 0.07)


def growing_canary(rows: Rows) -> Floats:
    """Half of the hard country from day 0, all of it from day 7, and everything from day 14."""
    return 1.0 * ((rows.day > 14) | ((rows.country == 0) & (rows.day > 7 * (rows.luck < 0.5))))


def slide(rows: Rows) -> Floats:
    return 0.02 * (rows.day // 7 + 1).clip(0)


WEEKLY = Life("weekly releases", version=every(7))
DAILY = Life("daily releases", version=every(1), watched=16)
CANARY = Life(
    "a canary on a hard country that grows", hard_country, risky_country, version=growing_canary, settings=_BY_COUNTRY
)
HEALTHY = (
    WEEKLY,
    DAILY,
    replace(WEEKLY, name="weekly releases, slow labels", delay=slow),
    replace(WEEKLY, name="weekly releases, flagged rows labeled first", delay=flagged_first),
    replace(
        WEEKLY,
        name="weekly releases, chargebacks",
        delay=chargebacks,
        settings={"unlabeled": "negative", "maturity": "3d"},
    ),
    replace(WEEKLY, name="weekly releases, office hours, restarts", office_hours=True, restarts=True, step=23 * HOUR),
    CANARY,
    Life("a young model", history=0.1),
    Life("weights", weight=amounts),
    Life("10 classes", classes=10, watched=16),
    Life("a moving cut-off", delay=moving_cut_off),
    Life("label outages", delay=outages),
    Life("positives grow rarer", positive_ratio=rarer, scores_follow_ratio=False),
)
BOT = Life("one bot, 2,000 rows in an hour", bot=2000, rows_an_hour=500, watched=3, step=30 * MINUTE)
BAD = (
    *(replace(life, name=f"{life.name}: 0.10 from day 10", drop=between(10)) for life in HEALTHY),
    replace(WEEKLY, name="weekly releases, each 0.02 worse", drop=slide),
    replace(CANARY, name="that canary, 0.10 worse", drop=lambda rows: 0.1 * rows.version),
    replace(
        DAILY,
        name="daily releases, one country loses 0.15",
        drop=lambda rows: 0.15 * (rows.day > 10) * (rows.country == 1),
        settings=_BY_COUNTRY,
    ),
    Life("0.10, from 45 days before the first load", drop=between(-45), history=80, watched=7),
)
