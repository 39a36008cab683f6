"""Which views one version needs at a given time."""

from enum import Enum, auto
from math import log
from typing import NamedTuple

from monitor.evaluate.alerts.verdict import run_lengths
from monitor.evaluate.windows.spans import label_free_span, labeled_span, longest
from monitor.evaluate.windows.versions import Version
from monitor.evaluate.windows.view import Periods, Purpose, ViewSpec
from monitor.settings.spec import ModelSpec
from monitor.settings.values import Window
from monitor.times import DAY, FOREVER, HOUR, MINUTE, SECOND, WEEK, Span

_MOST_DISPERSION_PERIODS = 400
_TIMELINE_WIDTHS = (
    SECOND,
    10 * SECOND,
    MINUTE,
    5 * MINUTE,
    30 * MINUTE,
    HOUR,
    6 * HOUR,
    DAY,
    WEEK,
    4 * WEEK,
    13 * WEEK,
)
_TIMELINE_PERIODS, _TIMELINE_SLACK = 64, 8
_MONDAY = 4 * DAY
_AGE_STEP = 1.15


class Role(Enum):
    LABELED = auto()
    """The window, for figures that need labels."""
    LABEL_FREE = auto()
    """The window up to now. Left out where there is no maturity, and it is the same."""
    LATER = auto()
    """The rows of the window, or of a run of windows, that come after the baseline. Left out if that is all."""
    LATER_LABEL_FREE = auto()
    BASELINE = auto()
    FIRST_WEEK = auto()
    CUT_BACK = auto()
    """The baseline as it looked at the window's age."""
    DISPERSION = auto()
    RIVAL = auto()
    RIVAL_CUT_BACK = auto()
    RIVAL_DISPERSION = auto()
    TIMELINE = auto()


class Key(NamedTuple):
    version: int
    role: Role
    window: str = ""
    run: int = 1


class Plan:
    def __init__(self, model: ModelSpec, version: Version, now: int) -> None:
        self.specs: dict[Key, ViewSpec] = {}
        self._model = model
        self._version = version
        self._now = now
        normal = version.baseline or version.first_week(now)
        if version.baseline:
            self._add(Role.BASELINE, ViewSpec(version.code, version.baseline, Purpose.PUBLISHED, segmented=True))
        elif normal:
            self._add(Role.FIRST_WEEK, ViewSpec(version.code, normal, Purpose.PUBLISHED))
        if normal:
            self._add(Role.DISPERSION, _by_hour(version.code, normal))
        for window in model.windows:
            self._add_window(window, normal)
        if version.rival and model.alerts.version_regression.enabled:
            self._add_rival(version.rival)
        self._add_timeline()

    def _add(self, role: Role, spec: ViewSpec, window: Window | None = None, run: int = 1) -> None:
        self.specs[Key(self._version.code, role, window.name if window else "", run)] = spec

    def _add_window(self, window: Window, normal: Span | None) -> None:
        model, code, baseline = self._model, self._version.code, self._version.baseline
        labeled, label_free = labeled_span(model, window, self._now), label_free_span(window, self._now)
        self._add(Role.LABELED, ViewSpec(code, labeled, Purpose.PUBLISHED, segmented=True), window)
        if model.maturity:
            self._add(Role.LABEL_FREE, ViewSpec(code, label_free, Purpose.PUBLISHED), window)
        if normal and label_free.start < normal.end and (model.maturity or not baseline):
            self._add(Role.LATER_LABEL_FREE, ViewSpec(code, label_free.within(Span(normal.end, FOREVER))), window)
        if not baseline and not model.baseline.has_figures:
            return
        for run in (1, *run_lengths(window.length, [other.length for other in model.windows])):
            span = Span(labeled.start - (run - 1) * (window.length or 0), labeled.end)
            later = span.within(Span(baseline.end, FOREVER)) if baseline else span
            if later != labeled:
                self._add(Role.LATER, ViewSpec(code, later, segmented=run == 1, seldom_read=run > 1), window, run)
            if baseline and self._model.labels_are_dated:
                ages = self._ages(later, whole=later == span)
                self._add(Role.CUT_BACK, ViewSpec(code, baseline, segmented=run == 1, ages=ages), window, run)

    def _add_rival(self, rival: Version) -> None:
        # Whole days while the rival still runs, so that this view seldom changes.
        end = rival.rows.end if rival.rows.end < self._now - DAY else rival.rows.end // DAY * DAY
        self._add(Role.RIVAL_DISPERSION, _by_hour(rival.code, Span(end - WEEK, end)))
        for window in self._model.windows:
            labeled = labeled_span(self._model, window, self._now)
            own = labeled.within(self._version.rows)
            since_own_start = Span(own.start, max(own.start, labeled.end))
            if rival.rows.end >= own.start + own.length // 2:
                self._add(Role.RIVAL, ViewSpec(rival.code, since_own_start), window)
                continue
            last_window = label_free_span(window, rival.rows.end - 1)
            self._add(Role.RIVAL, ViewSpec(rival.code, last_window), window)
            if self._model.labels_are_dated:
                ages = self._ages(since_own_start, whole=since_own_start == labeled)
                self._add(Role.RIVAL_CUT_BACK, ViewSpec(rival.code, last_window, ages=ages), window)

    def _add_timeline(self) -> None:
        span = labeled_span(self._model, longest(self._model), self._now)
        span = span.within(Span(self._version.rows.start, FOREVER))
        length = longest(self._model).length or span.length
        fitting = (width for width in _TIMELINE_WIDTHS if width * _TIMELINE_PERIODS >= length)
        width = next(fitting, 52 * WEEK * (1 + length // (52 * WEEK * _TIMELINE_PERIODS)))
        # The origin moves in strides, since each move is a recount.
        stride = width * _TIMELINE_SLACK
        origin = (span.start - _MONDAY) // stride * stride + _MONDAY
        periods = Periods(origin, width, _TIMELINE_PERIODS + _TIMELINE_SLACK + 1)
        self._add(Role.TIMELINE, ViewSpec(self._version.code, span, periods=periods))

    def _ages(self, span: Span, *, whole: bool) -> Span:
        """The ages of a span's rows. A span that is still growing is rounded, since each new range is a recount."""
        length = max(span.length, MINUTE)
        if not whole:
            length = round(_AGE_STEP ** round(log(length, _AGE_STEP)))
        return Span(self._model.maturity, self._model.maturity + length)


def dispersion_periods(span: Span) -> Periods:
    """Hours, or as few of them together as keeps the number of periods bounded."""
    width = HOUR * max(1, -(-span.length // (HOUR * _MOST_DISPERSION_PERIODS)))
    return Periods(span.start, width, max(1, -(-span.length // width)))


def periods_per_block(periods: Periods, length: int) -> int:
    """Blocks are as long as the window, but a baseline of a week has too few of any longer than a day."""
    return min(DAY, length) // periods.width


def _by_hour(version: int, span: Span) -> ViewSpec:
    return ViewSpec(version, span, Purpose.DISPERSION, periods=dispersion_periods(span))
