"""An alert's evidence, in words that a person on call can use."""

import numpy as np

from monitor.arrays import allowing_nan
from monitor.evaluate.alerts.comparison import Comparison, Finding
from monitor.evaluate.alerts.evidence import Pairs
from monitor.evaluate.alerts.verdict import breached, judged
from monitor.settings.values import Window
from monitor.times import spell_duration


@allowing_nan
def describe(by_run: dict[int, Pairs], index: int, bar: float, window: Window, *, labeled: bool) -> str:
    """The most telling of the findings for one group."""

    def weight(candidate: tuple[int, Finding, Comparison]) -> tuple[bool, int, float]:
        run, found, _ = candidate
        return bool(breached(found, bar)[index]), -run, float(np.nan_to_num(found.change[index] / found.error[index]))

    candidates = [(run, *pair) for run, pairs in by_run.items() for pair in pairs if judged(pair[0])[index]]
    run, found, compared = max(candidates, key=weight)
    rows = compared.window
    sample = f"{rows.predictions[index]:,.0f} predictions"
    if labeled:
        sample = f"{rows.positives[index]:,.0f} positives and {rows.negatives[index]:,.0f} negatives"
    span = "all rows" if window.length is None else window.name if run == 1 else spell_duration(run * window.length)
    return (
        f"{found.figure} is {_number(found.value[index])} against {found.expectation} "
        f"{_number(found.expected[index])}, on {sample} over {span}."
    )


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3f}" if abs(value) >= 0.1 else f"{value:.3g}"
