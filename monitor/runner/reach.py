"""How far back a load reaches: over the windows and a margin, then further until the baselines are found."""

from math import ceil

from monitor.evaluate.baselines.choice import LOOK_BACK, TO_HOLD
from monitor.evaluate.baselines.stretches import MIN_LABELS, MIN_LENGTH
from monitor.evaluate.windows.spans import labeled_span, longest
from monitor.evaluate.windows.totals import LedgerTotals
from monitor.settings.schema import Model
from monitor.times import DAY, FOREVER, HOUR, NO_TIME, UNDATED, Span, union

_STRIDE = 29 * HOUR
"""Slices this far apart pass through the hours of the day and the days of the week."""
_MARGIN = 2


def required_spans(model: Model, now: int) -> list[Span]:
    """A ledger that lacks any of these needs a load."""
    return [windows_span(model, now), *filter(None, [model.baseline_dates])]


def first_spans(model: Model, now: int) -> list[Span]:
    """What that load reads. Staleness learns from the last four weeks, however short the windows are."""
    weeks = Span(now - model.maturity - TO_HOLD - DAY, FOREVER)
    return [UNDATED, *required_spans(model, now), _with_margin(windows_span(model, now), MIN_LENGTH + DAY), weeks]


def further_span(model: Model, now: int, start: int, oldest: int | None) -> Span | None:
    """The next step back for a ledger that is whole from `start` on, unless the source has nothing older."""
    if oldest is None or oldest >= start:
        return None
    windows = windows_span(model, now)
    return _with_margin(windows, 4 * max(windows.start - start, MIN_LENGTH))


def sample_of_older(model: Model, now: int, start: int, oldest: int | None, totals: LedgerTotals) -> list[Span]:
    """Slices of what a first load looks back on before `start`: enough for each week to have a baseline's labels."""
    older = Span(max(now - model.maturity - LOOK_BACK, oldest or start) // HOUR * HOUR, start)
    if oldest is None or oldest >= start or not older.length:
        return []
    whole = Span(start, now - model.maturity)
    weekly = sum(hourly.labels_in(whole) for hourly in totals.hourly_counts.values()) * MIN_LENGTH / whole.length
    hours = ceil(_STRIDE / HOUR * _MARGIN * MIN_LABELS / max(1, weekly))
    return union(Span(first, first + hours * HOUR).within(older) for first in range(*older, _STRIDE))


def windows_span(model: Model, now: int) -> Span:
    return Span(labeled_span(model, longest(model), now).start, FOREVER)


def _with_margin(windows: Span, margin: int) -> Span:
    return Span(max(NO_TIME, windows.start - margin), windows.end)
