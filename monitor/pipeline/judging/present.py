"""The stretch that `reset --baseline` takes as the new normal."""

from collections.abc import Collection

import numpy as np

from monitor.alerts.comparison import MIN_LABELS, Comparison
from monitor.alerts.rules import RULES
from monitor.alerts.verdict import judged
from monitor.arrays import allowing_nan
from monitor.pipeline.counting import baseline
from monitor.pipeline.counting.board import Board
from monitor.pipeline.counting.census import Calendar
from monitor.pipeline.counting.roster import Version
from monitor.pipeline.counting.view import Figures, Lens
from monitor.settings.schema import Model
from monitor.times import HOUR, Span

_BAR = 3.5
"""In standard errors, for the sharpest of some fifty splits to be a change and not chance."""
_SHRINKAGE = 0.9


def present_stretch(
    model: Model, version: Version, calendar: Calendar, board: Board[str], end: int, firing: Collection[str]
) -> Span | None:
    """The latest stretch that would do as a baseline, cut off at the change that made the alerts fire.

    That change is put where the rows after it differ most surely from those before it.
    """
    if (rows := calendar.extent(Span(version.rows.start, end))) is None:
        return None
    present = baseline.latest_stretch(calendar, end) or rows
    reach = present.start - baseline.MIN_LENGTH
    chosen, sharpest = None, _BAR
    while True:
        board.arrange({"after": Lens(version.code, present), "before": Lens(version.code, Span(reach, present.start))})
        after = board.views["after"].figures
        if after.total.rarest[0] < MIN_LABELS:
            return chosen
        contrast = _contrast(model, after, board.views["before"].figures, firing)
        if chosen is None or contrast > sharpest:
            chosen, sharpest = present, max(contrast, sharpest)
        if not firing or present.length <= HOUR:
            return chosen
        present = Span(present.end - int(present.length * _SHRINKAGE), present.end)


@allowing_nan
def _contrast(model: Model, after: Figures, before: Figures, firing: Collection[str]) -> float:
    """In standard errors, the surest change that any of the firing alerts sees."""
    contrasts = [0.0]
    drifts = after.drifts_from(before, calibrated=True)
    for now, then, drift in zip(after.by_class, before.by_class, drifts, strict=True):
        compared = Comparison(now, then, np.ones(1, bool), drift=drift, thresholds=("",) * now.precision.shape[1])
        for rule in RULES:
            measure = rule.against_baseline
            findings = measure(compared, getattr(model.alerts, rule.name)) if measure and rule.name in firing else []
            contrasts += [float(found.change[0] / found.error[0]) for found in findings if judged(found)[0]]
    return float(np.nanmax(contrasts))
