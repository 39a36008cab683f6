"""The stretch that `reset --baseline` takes as the new normal."""

from collections.abc import Collection

import numpy as np

from monitor.alerts.comparison import MIN_LABELS, Comparison
from monitor.alerts.rules import RULES, Against
from monitor.alerts.verdict import breached
from monitor.pipeline.counting import baseline
from monitor.pipeline.counting.board import Board
from monitor.pipeline.counting.census import Calendar
from monitor.pipeline.counting.roster import Version
from monitor.pipeline.counting.view import Figures, Lens
from monitor.settings.schema import Model
from monitor.stats.arrays import allowing_nan
from monitor.times import HOUR, Span

_BAR = 2


def present_stretch(
    model: Model, version: Version, calendar: Calendar, board: Board[Span], end: int, firing: Collection[str]
) -> Span | None:
    """Back from `end` for up to a week, but not past the change that made the alerts fire."""
    if (
        present := baseline.latest_stretch(calendar, end, min_length=HOUR)
        or calendar.extent(Span(version.rows.start, end))
    ) is None:
        return None
    while True:
        step = min(max(HOUR, present.length // 4), baseline.MIN_LENGTH - present.length)
        earlier = Span(present.start - max(step, _length_for_labels(calendar, present.start)), present.start)
        board.arrange({span: Lens(version.code, span) for span in (present, earlier)})
        figures = board.views[present].figures
        if (
            step <= 0
            or present.start <= version.rows.start
            or _would_alert(model, figures, board.views[earlier].figures, firing)
        ):
            return present if figures.total.rarest[0] >= MIN_LABELS else None
        present = Span(earlier.start, present.end)


def _length_for_labels(calendar: Calendar, before: int) -> int:
    """A stretch with too few labels would look like the present whatever it held."""
    stretch = baseline.latest_stretch(calendar, before, min_length=HOUR)
    return before - stretch.start if stretch else 0


@allowing_nan
def _would_alert(model: Model, present: Figures, earlier: Figures, firing: Collection[str]) -> bool:
    drifts = present.drifts_from(earlier, calibrated=True)
    for now, then, drift in zip(present.by_class, earlier.by_class, drifts, strict=True):
        compared = Comparison(now, then, np.ones(1, bool), drift=drift, thresholds=("",) * now.precision.shape[1])
        for rule in RULES:
            measure = rule.measures.get(Against.BASELINE) or rule.measures.get(Against.BASELINE_SCORES)
            findings = measure(compared, getattr(model.alerts, rule.name)) if measure and rule.name in firing else []
            if any(breached(found._replace(least=found.least / 2), _BAR)[0] for found in findings):
                return True
    return False
