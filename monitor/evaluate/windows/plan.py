"""The views whose figures are published: each version's windows, and its timeline."""

from monitor.evaluate.windows.spans import labeled_span, longest, trailing
from monitor.evaluate.windows.versions import Version
from monitor.evaluate.windows.view import Periods, Purpose, ViewSpec
from monitor.settings.spec import ModelSpec
from monitor.times import DAY, FOREVER, HOUR, MINUTE, SECOND, WEEK, Span

_WIDTHS = (SECOND, 10 * SECOND, MINUTE, 5 * MINUTE, 30 * MINUTE, HOUR, 6 * HOUR, DAY, WEEK, 4 * WEEK, 13 * WEEK)
_TIMELINE_PERIODS, _TIMELINE_SLACK = 64, 8
_MONDAY = 4 * DAY


def window_view(model: ModelSpec, version: int, length: int | None, now: int, *, labeled: bool = True) -> ViewSpec:
    """Without a maturity, one view serves the figures that need labels and those that do not."""
    labeled = labeled or not model.maturity
    span = trailing(length, now - model.maturity * labeled)
    return ViewSpec(version, span, Purpose.PUBLISHED, segmented=labeled, anchor=length)


def timeline_view(model: ModelSpec, version: Version, now: int) -> ViewSpec:
    span = labeled_span(model, longest(model), now).within(Span(version.rows.start, FOREVER))
    length = longest(model).length or span.length
    fitting = (width for width in _WIDTHS if width * _TIMELINE_PERIODS >= length)
    width = next(fitting, 52 * WEEK * (1 + length // (52 * WEEK * _TIMELINE_PERIODS)))
    # The origin moves in strides, since each move is a recount.
    stride = width * _TIMELINE_SLACK
    origin = (span.start - _MONDAY) // stride * stride + _MONDAY
    return ViewSpec(version.code, span, periods=Periods(origin, width, _TIMELINE_PERIODS + _TIMELINE_SLACK + 1))
