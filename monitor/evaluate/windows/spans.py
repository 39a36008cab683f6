"""Where windows lie at a given time."""

from monitor.settings.spec import ModelSpec
from monitor.settings.values import Window
from monitor.times import FOREVER, NO_TIME, Span


def trailing(length: int | None, now: int) -> Span:
    """`now - length < time <= now`"""
    return Span(NO_TIME if length is None else now - length + 1, now + 1)


def label_free_span(window: Window, now: int) -> Span:
    return trailing(window.length, now)


def labeled_span(model: ModelSpec, window: Window, now: int) -> Span:
    return label_free_span(window, now - model.maturity)


def longest(model: ModelSpec) -> Window:
    return max(model.windows, key=lambda window: window.length or FOREVER)
