"""When a change began, and what else happened then."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from monitor.arrays import allowing_nan
from monitor.evaluate.comparing.history import History
from monitor.evaluate.windows.totals import HourlyCounts
from monitor.evaluate.windows.versions import Version
from monitor.stats.change_points import Series
from monitor.times import DAY, HOUR, WEEK, Span

_PERIODS = 240
_RAMP_ENDS = 30
_SHORTEST_SLIDE = 6
"""In periods. A step inside a period, and the noise of the few that follow it, can look like a shorter one."""
_BETTER_FIT = 12
"""In squared standard errors, by which a slide must beat a step, and within which a slide's start is likely."""
_JUMP = 1.5
_LEAST_COVERAGE_CHANGE = 0.02
_FEWEST_ROWS = 20


class Onset(NamedTuple):
    at: int
    earliest: int
    latest: int
    is_gradual: bool = False
    coincides: tuple[str, ...] = ()
    """What else happened then, in words."""

    def overlaps(self, other: "Onset") -> bool:
        return self.earliest <= other.latest and other.earliest <= self.latest


def of_auc(history: History, baseline: Span, window: Span, change: float) -> Onset | None:
    """By long periods first, and then by the hour around what those show."""
    span = Span(baseline.start, -(-window.end // HOUR) * HOUR)
    width = HOUR * max(1, -(-span.length // (_PERIODS * HOUR)))
    if not span.length or not change or not (compared := history.by_period(span, width, baseline)):
        return None
    series = _since_normal(compared.auc, change, window)
    if (step := series.change()) is None or step.sharpness * change < 0:
        return None
    if (coarse := _fitted(series)) is None or coarse.is_gradual or width == HOUR:
        return coarse
    around = Span(coarse.at - _PERIODS // 2 * HOUR, coarse.at + _PERIODS // 2 * HOUR)
    around = around.within(Span(int(series.starts[0]), int(series.ends[-1])))
    if around.start < coarse.earliest and (compared := history.by_period(around, HOUR, baseline)):
        fine = _fitted(compared.auc)
        return fine if fine and not fine.is_gradual and fine.overlaps(coarse) else coarse
    return coarse


@allowing_nan
def of_coverage(hourly: HourlyCounts, span: Span) -> Onset | None:
    """A step in the share of rows that have labels. Labels that are merely young make a slide, which is no event."""
    hours = hourly.hours_in(span)
    starts, rows = hourly.starts[hours], hourly.counts[hours, 0]
    labeled = hourly.counts[hours, 1:].sum(axis=1)
    series = Series.of(np.append(starts, span.end), labeled / rows, 0.25 / rows)
    onset = _fitted(series) if series.changes(_LEAST_COVERAGE_CHANGE) else None
    return None if onset is None or onset.is_gradual else onset


def coinciding(
    onset: Onset, history: History, versions: Sequence[Version], rejected: Callable[[Span], float]
) -> Iterator[str]:
    hourly, near = history.hourly, Span(onset.earliest - HOUR, onset.latest + HOUR)
    yield from (f"the release of {one.name}" for one in versions[1:] if near.start <= one.rows.start <= near.end)
    coverage = of_coverage(hourly, Span(onset.at - 2 * DAY, min(history.now, onset.at + DAY)))
    if coverage and coverage.overlaps(onset):
        yield "a jump in label coverage"
    # The same hours a day and a week earlier know of nights and weekends.
    after = Span(onset.at, min(history.now // HOUR * HOUR, onset.at + DAY))
    earlier = [Span(after.start - lag, after.end - lag) for lag in (DAY, WEEK)]
    for name, rows in (("volume", hourly.rows_in), ("rejected rows", rejected)):
        ratios = [(rows(after) + _FEWEST_ROWS) / (rows(span) + _FEWEST_ROWS) for span in earlier if hourly.extent(span)]
        if ratios and (min(ratios) >= _JUMP or max(ratios) <= 1 / _JUMP):
            yield f"a {'rise' if ratios[0] > 1 else 'fall'} in {name}"


def _since_normal(series: Series, change: float, window: Span) -> Series:
    """From the last normal level to the end of the changed ones after it, without earlier incidents or young rows."""
    levels = series.levels(abs(change) / 3)
    changed = [one for one in levels if one.value / change > 0.5 and one.span.end >= window.start]
    if not changed:
        return series
    normal = [one for one in levels if one.value / change < 0.25 and one.span.start < changed[-1].span.start]
    start = normal[-1].span.start if normal else series.starts[0]
    return series.part(slice(*series.starts.searchsorted([start, changed[-1].span.end])))


@allowing_nan
def _fitted(series: Series) -> Onset | None:
    """The series' change, or the start of a slide if that fits far better. A change may lie inside a period."""
    if (step := series.change()) is None:
        return None
    middles = (series.starts + series.ends) / 2
    width = int(np.median(series.ends - series.starts))
    firsts = series.starts[: 1 - _SHORTEST_SLIDE : 1 + len(middles) // _PERIODS]
    lengths = np.geomspace(_SHORTEST_SLIDE * width, series.ends[-1] - series.starts[0], _RAMP_ENDS)
    since, fits = middles - firsts[:, None], np.zeros(len(firsts))
    for length in lengths:
        ramps = (since / length).clip(0, 1)
        ramps -= (ramps @ series.weights / series.weights.sum())[:, None]
        fits = np.fmax(fits, (ramps @ (series.weights * series.values)) ** 2 / (ramps**2 @ series.weights))
    if fits.max(initial=0) > step.sharpness**2 + _BETTER_FIT:
        likely = firsts[fits >= fits.max() - _BETTER_FIT]
        return Onset(int(firsts[fits.argmax()]), int(likely[0]), int(likely[-1]) + width, is_gradual=True)
    return Onset(step.at, step.earliest - width, min(step.latest + width, int(series.ends[-1])))
