"""The stretch that `reset --baseline` takes as the new normal."""

from collections.abc import Collection

import numpy as np

from monitor.arrays import allowing_nan
from monitor.evaluate.alerts.comparison import MIN_LABELS, Comparison
from monitor.evaluate.alerts.rules import RULES
from monitor.evaluate.alerts.verdict import judged
from monitor.evaluate.windows import baseline
from monitor.evaluate.windows.histograms import WindowHistograms
from monitor.evaluate.windows.totals import HourlyCounts
from monitor.evaluate.windows.versions import Version
from monitor.evaluate.windows.view import Figures, ViewSpec
from monitor.settings.spec import ModelSpec
from monitor.times import HOUR, Span

_BAR = 3.5
"""In standard errors, for the sharpest of some fifty splits to be a change and not chance."""
_SHRINKAGE = 0.9


def present_stretch(
    model: ModelSpec,
    version: Version,
    hourly: HourlyCounts,
    histograms: WindowHistograms[str],
    end: int,
    firing: Collection[str],
) -> Span | None:
    """The latest stretch that would do as a baseline, cut off at the change that made the alerts fire.

    That change is put where the rows after it differ most surely from those before it.
    """
    if (rows := hourly.extent(Span(version.rows.start, end))) is None:
        return None
    present = baseline.latest_stretch(hourly, end) or rows
    reach = present.start - baseline.MIN_LENGTH
    chosen, sharpest = None, _BAR
    while True:
        histograms.arrange(
            {"after": ViewSpec(version.code, present), "before": ViewSpec(version.code, Span(reach, present.start))}
        )
        after = histograms.views["after"].figures
        if after.total.rarest[0] < MIN_LABELS:
            return chosen
        contrast = _contrast(model, after, histograms.views["before"].figures, firing)
        if chosen is None or contrast > sharpest:
            chosen, sharpest = present, max(contrast, sharpest)
        if not firing or present.length <= HOUR:
            return chosen
        present = Span(present.end - int(present.length * _SHRINKAGE), present.end)


@allowing_nan
def _contrast(model: ModelSpec, after: Figures, before: Figures, firing: Collection[str]) -> float:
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
