"""Chooses a baseline from the levels that a model's AUC has had. A level gives way only to one that is no worse."""

from enum import StrEnum
from typing import NamedTuple

from monitor.evaluate.baselines.stretches import MIN_LABELS, MIN_LENGTH, first_stretch, latest_stretch
from monitor.evaluate.comparing.history import History
from monitor.evaluate.comparing.matching import MIN_LABELS as MIN_JUDGED
from monitor.stats.change_points import BAR, Level
from monitor.times import DAY, HOUR, NO_TIME, WEEK, Span

LOOK_BACK = 90 * DAY + MIN_LENGTH
"""A fall in the last 90 days must have a baseline's length of rows before it."""
TO_HOLD = 4 * WEEK
"""A better level becomes the baseline after this long."""

# What a level needs in order to be held against the worse ones that follow it.
_SHORTEST, _FEWEST_LABELS = 2 * DAY, 100


class Reason(StrEnum):
    """The names are stored, and the words are shown."""

    LATEST = "the latest steady stretch before the windows"
    FIRST = "the model's first stretch with enough labels"
    BEFORE_FALL = "the last steady stretch before the AUC fell"
    BETTER = "a better level, which has held for four weeks"
    STAND_IN = "a stand-in, since the stretch that was chosen has lost its labels"
    DATES = "the dates in the config"
    REFERENCE = "the reference set"
    RESET = "set by `aucmon reset --baseline`"
    UPGRADED = "chosen by an earlier release"


class Baseline(NamedTuple):
    span: Span
    reason: Reason
    labels: float = 0
    """Of the rarest class when it was chosen, as far as they were needed."""

    @classmethod
    def of(cls, span: Span, reason: Reason, history: History) -> "Baseline":
        return cls(span, reason, min(MIN_LABELS, history.hourly.labels_in(span)))

    def is_usable(self, history: History) -> bool:
        """It may have lost its rows to a delete, or to another filter in the config."""
        return 2 * history.hourly.labels_in(self.span) >= max(1, self.labels)


def before_windows(history: History) -> int:
    model = history.model
    return (history.now - model.maturity - model.longest_window) // HOUR * HOUR if model.longest_window else NO_TIME


def first_choice(history: History) -> Baseline | None:
    """None while the model has no stretch with enough labels. Rows without times make no stretches."""
    hourly, mature = history.hourly, history.now - history.model.maturity
    if not history.model.columns.predicted_at or (first := first_stretch(hourly, Span(NO_TIME + 1, mature))) is None:
        return None
    # A model that has few labels, or has stopped, is looked at from its latest stretch on.
    latest = latest_stretch(hourly, Span(NO_TIME + 1, before_windows(history)))
    span = Span(min(mature - LOOK_BACK, latest.start if latest else first.start), mature)
    levels = _levels(history, span, first_stretch(hourly, span) or first)
    if len(levels) < 2:
        return Baseline.of(latest or first, Reason.LATEST if latest else Reason.FIRST, history)

    standing = _standing(history, levels)
    within = standing.span
    has_fallen = levels[-1].value < standing.value - _least(history)
    # `all` is judged on the rows after the baseline, and an early one would dilute the fall with good rows.
    end = within.end if has_fallen and not history.model.longest_window else before_windows(history)
    stretch = latest_stretch(hourly, within.within(Span(NO_TIME, end)))
    chosen = stretch or first_stretch(hourly, within) or within
    reason = Reason.BEFORE_FALL if has_fallen else Reason.LATEST if stretch else Reason.FIRST
    return Baseline.of(chosen, reason, history)


def better_than(history: History, baseline: Span) -> Baseline | None:
    """The start of the last four weeks, if all of them were at a better level."""
    mature = history.now - history.model.maturity
    span = Span(mature - TO_HOLD, mature)
    if span.start < baseline.end or (stretch := first_stretch(history.hourly, span)) is None:
        return None
    if stretch.start > span.start + MIN_LENGTH or not (compared := history.by_period(span, DAY, baseline)):
        return None
    series, least = compared.auc, _least(history)
    first_part = series.part(slice(series.starts.searchsorted(stretch.end)))
    if not len(first_part.values):
        return None
    # The baseline's own error counts too, or one that happened to be low would give way to one that is high.
    is_real = series.mean >= BAR * (1 / series.weights.sum() + compared.normal_variance) ** 0.5
    is_better = min(first_part.mean, *(level.value for level in series.levels(least))) >= least
    return Baseline.of(stretch, Reason.BETTER, history) if is_real and is_better else None


def the_present(history: History, *, after_a_change: bool) -> Baseline | None:
    """The latest stretch, cut off at the sharpest change in AUC, in the share of positives or in the scores."""
    hourly, mature = history.hourly, Span(NO_TIME + 1, history.now - history.model.maturity + 1)
    span = latest_stretch(hourly, mature) or hourly.extent(mature)
    if span is None or hourly.labels_in(span) < MIN_JUDGED:
        return None
    searched = Span(span.start - MIN_LENGTH, span.end)
    width = HOUR * -(-span.length // WEEK)
    if after_a_change and (compared := history.by_period(searched, width, first_stretch(hourly, searched) or span)):
        changes = filter(None, (series.change() for series in (compared.auc, *compared.others)))
        if change := max(changes, key=lambda change: abs(change.sharpness), default=None):
            starts = (max(span.start, start) for start in (change.latest, change.at))
            since = (Span(start, span.end) for start in starts)
            if (span := next((one for one in since if hourly.labels_in(one) >= MIN_JUDGED), None)) is None:
                return None
    return Baseline.of(span, Reason.RESET, history)


def _levels(history: History, span: Span, normal: Span) -> list[Level]:
    """The present one, after those that lasted and had labels enough to be known."""
    width = DAY * -(-span.length // (2 * LOOK_BACK))
    compared = history.by_period(span, width, normal)
    levels = compared.auc.levels(_least(history)) if compared else []
    return [
        level
        for level in levels
        if level is levels[-1]
        or (level.span.length >= _SHORTEST and history.hourly.labels_in(level.span) >= _FEWEST_LABELS)
    ]


def _standing(history: History, levels: list[Level]) -> Level:
    """The level that a daemon would hold the model to, had it watched all along."""
    standing, *later = levels
    for level in later:
        gain = level.value - standing.value
        is_settled = first_stretch(history.hourly, standing.span) is not None
        has_held = gain < _least(history) or level.span.length >= TO_HOLD or not is_settled
        if gain > -_least(history) and has_held and first_stretch(history.hourly, level.span):
            standing = level
    return standing


def _least(history: History) -> float:
    """Levels closer than this are one: half of the least drop, as for an alert that resolves."""
    return history.model.alerts.auc_drop.min_drop / 2
