"""When an alert starts and stops firing.

It starts when a change is both real and large, now and a little earlier. It stops only on evidence of recovery, well
inside the line that started it. Between the two, and wherever the data cannot tell, it stays as it is.
"""

from collections.abc import Callable, Sequence
from functools import cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Mask, allowing_nan
from monitor.evaluate.alerts.comparison import Finding
from monitor.stats import change_points
from monitor.times import DAY, HOUR, MINUTE

RUN_LENGTHS = (2, 4, 8)
"""A drop too small for one short window to show is looked for in runs of this many, each ending now."""

_PERSISTENCE = 10 * MINUTE
_RUNS_FIT = 1.75
_STEPS = (*(HOUR * 2**power for power in range(5)), *(DAY * 2**power for power in range(12)))
_BAR_NOT_TO_START, _BAR_NOT_TO_RETURN = 3.5, 2
_TOTAL_OVER_PARTS = 4
_BAR_TO_RULE_OUT = 3
"""A lasting drop is looked at without end too, and with the usual 2 it would now and then seem to be over."""


class Look(NamedTuple):
    """What one look at the data says, by group."""

    ready: Mask
    bad: Mask
    recovered: Mask


def persistence(window: int | None) -> int:
    """How long before now a change must have shown already."""
    return _PERSISTENCE if window is None else min(_PERSISTENCE, window // 6)


def run_lengths(window: int | None, windows: Sequence[int | None]) -> tuple[int, ...]:
    """The runs that fill the gap between a window and a much longer next one."""
    longer = min((length for length in windows if window and length and length > window), default=0)
    return tuple(run * window for run in RUN_LENGTHS if window and run * window * _RUNS_FIT <= longer)


def steps_within(length: int) -> list[int]:
    """The lengths of the latest rows in which a recovery is looked for."""
    return [step for step in _STEPS if step * 1.1 < length]


@cache
def raised_bar(bar: float, series: int) -> float:
    """The bar at which this many series together give false alerts no more often than one does."""
    return -NormalDist().inv_cdf(NormalDist().cdf(-bar) / max(1, series))


def bar_for_parts(bar: float, parts: int) -> float:
    """Segments and classes together get a fraction of the false alerts that the total is allowed."""
    return raised_bar(bar, _TOTAL_OVER_PARTS * parts)


def judged(finding: Finding) -> Mask:
    ready: Mask = finding.ready & ~np.isnan(np.maximum(finding.change, finding.error))
    return ready


def breached(finding: Finding, bar: float) -> Mask:
    real = finding.change >= (bar - finding.spare_bar) * finding.error
    bad: Mask = finding.ready & (finding.change >= finding.least) & (finding.change > 0) & real
    return bad


@allowing_nan
def look(findings: Sequence[Finding], groups: int, bar: float, runs: Sequence[Finding] = ()) -> Look:
    """Any of the findings can fire the alert. `runs` repeat the first over ever longer runs of windows."""
    ready = bad = lingering = np.zeros(groups, bool)
    for finding in findings:
        ready = ready | (can_tell := judged(finding))
        if np.count_nonzero(is_large := can_tell & ~_small(finding)):
            bad, lingering = bad | breached(finding, bar), lingering | is_large
    if not runs:
        return Look(ready, bad, ready & ~lingering)

    # One window is too noisy to rule out a drop that took several to see. Recovery needs a run that does rule it
    # out, or else the longest run, and every shorter one must agree.
    agreed = ready & ~lingering
    recovered = agreed & _rules_out(findings[0])
    for run in runs:
        can_tell = judged(run)
        bad = bad | breached(run, bar) & lingering
        agreed &= ~can_tell | _small(run)
        recovered |= agreed & can_tell & _rules_out(run)
    return Look(ready, bad, recovered | agreed)


def bars_for_recovery(firing: Mask, has_ended: Mask) -> Floats:
    """Ending an alert takes as much proof as starting it. One that has ended must not come back for the same rows."""
    return np.select([firing, has_ended], [change_points.BAR, _BAR_NOT_TO_RETURN], _BAR_NOT_TO_START)


@allowing_nan
def recovery(whole: Finding, latest: Finding, share: Floats) -> Floats:
    """In standard errors, how much better the latest `share` of some rows is than all of them."""
    z = -change_points.sharpness(whole.change, latest.change, latest.error, share)
    return np.where(judged(latest), z, 0)


def enough_to_resolve(rows: Floats, rows_when_bad: Floats, windows_since_bad: Floats) -> Mask:
    """A window that is draining because data has stopped grows noisy, and would sooner or later look fine by chance.

    So recovery must be seen on about as many rows as the trouble was. The demand fades, as volume may fall for good.
    """
    enough: Mask = rows >= rows_when_bad * 0.5 ** (1 + windows_since_bad.clip(0))
    return enough


def next_state(firing: Mask, now: Look, earlier: Callable[[], Look], may_resolve: Mask | bool = True) -> Mask:
    """`earlier` looks at the window as it was `persistence` ago; it is costly, and called only before a change."""
    starting, stopping = ~firing & now.bad, firing & now.recovered & may_resolve
    if not (starting | stopping).any():
        return firing
    before = earlier()
    state: Mask = firing ^ (starting & (before.bad | ~before.ready)) ^ (stopping & (before.recovered | ~before.ready))
    return state


def _small(finding: Finding) -> Mask:
    small: Mask = finding.change <= finding.least / 2
    return small


def _rules_out(finding: Finding) -> Mask:
    ruled_out: Mask = finding.change + _BAR_TO_RULE_OUT * finding.error < finding.least
    return ruled_out
