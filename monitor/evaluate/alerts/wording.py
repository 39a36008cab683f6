"""An alert's evidence, in words that a person on call can use."""

from collections.abc import Sequence

import numpy as np

from monitor.arrays import allowing_nan
from monitor.evaluate.alerts.judging import Case, Observation
from monitor.evaluate.alerts.rules import RULES
from monitor.evaluate.alerts.verdict import breached, judged
from monitor.settings.spec import ModelSpec
from monitor.settings.values import Window
from monitor.times import spell_duration

_ADJUSTED = " Both figures are for rows made alike in their labels and traffic."
_NOTICEABLE = 0.01


@allowing_nan
def describe(cases: Sequence[Case], group: int, bar: float, window: Window, *, labeled: bool) -> str:
    """The most telling of the observations for one group: a breach before any other, then the window's own."""

    def weight(seen: Observation) -> tuple[bool, bool, float]:
        found, is_own = seen.found, seen.reach.length == window.length or seen.reach.alone
        return bool(breached(found, bar)[group]), is_own, float(np.nan_to_num(found.change[group] / found.error[group]))

    observations = (case.of(group) for case in cases)
    found, compared, _, reach = max((seen for seen in observations if judged(seen.found)[group]), key=weight)
    rows = compared.window
    sample = f"{rows.predictions[group]:,.0f} predictions"
    if labeled:
        sample = f"{rows.positives[group]:,.0f} positives and {rows.negatives[group]:,.0f} negatives"
    if compared.is_paired:
        sample += " that both scored"
    span = (
        "all rows"
        if reach.length is None
        else window.name
        if reach.length == window.length
        else spell_duration(reach.length)
    )
    at_usual_share = ""
    if found.at_usual_share is not None and found.at_usual_share[group] - found.value[group] > _NOTICEABLE:
        at_usual_share = f" At the baseline's share of positives it would be {_number(found.at_usual_share[group])}."
    return (
        f"{found.figure} is {_number(found.value[group])} against {found.expectation} "
        f"{_number(found.expected[group])}, on {sample} over {span}"
        f"{', this version and those that it replaced' if compared.versions > 1 else ''}."
        f"{_ADJUSTED if compared.sides and compared.sides.are_adjusted else ''}{at_usual_share}"
    )


def describe_figures(model: ModelSpec) -> str:
    """A baseline of bare figures, with the alerts that will never be ready under it."""
    served = ["score_drift", *["auc_drop"] * (model.baseline.roc_auc is not None)]
    served += ["class_imbalance", "single_class"] * (model.baseline.positive_ratio is not None)
    wanted = (rule.name for rule in RULES if rule.needs_baseline and getattr(model.alerts, rule.name).enabled)
    left = [name for name in wanted if name not in served] + ["segments"] * bool(model.segments)
    remedy = f", which cannot serve {', '.join(left)}: a reference set, as `baseline.file`, would"
    return f"the figures in the config{remedy * bool(left)}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3f}" if abs(value) >= 0.1 else f"{value:.3g}"
