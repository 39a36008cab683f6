"""How far back a load reaches: over the windows and a margin, then further until the baselines are found."""

from collections.abc import Callable

from monitor.evaluate.windows.baseline import MIN_LENGTH
from monitor.evaluate.windows.spans import labeled_span, longest
from monitor.settings.schema import Model
from monitor.times import DAY, FOREVER, NO_TIME, Span


def required_spans(model: Model, now: int) -> list[Span]:
    """A ledger that lacks any of these needs a load."""
    return [windows_span(model, now), *filter(None, [model.baseline_dates])]


def first_spans(model: Model, now: int) -> list[Span]:
    """What that load reads."""
    return [*required_spans(model, now), _with_margin(windows_span(model, now), MIN_LENGTH + DAY)]


def further_span(
    model: Model, now: int, start: int, lacks_older_rows: Callable[[], bool], oldest: Callable[[], int | None]
) -> Span | None:
    """The next step back for a ledger that is whole from `start` on. None ends the search for baselines."""
    if start == NO_TIME or not lacks_older_rows() or (first := oldest()) is None or first >= start:
        return None
    windows = windows_span(model, now)
    return _with_margin(windows, 4 * max(windows.start - start, MIN_LENGTH))


def windows_span(model: Model, now: int) -> Span:
    return Span(labeled_span(model, longest(model), now).start, FOREVER)


def _with_margin(windows: Span, margin: int) -> Span:
    return Span(max(NO_TIME, windows.start - margin), windows.end)
