"""The ranges of label delay that the engine counts apart, so that a baseline can be cut back to a window's age."""

from itertools import pairwise
from math import ceil, log

from monitor.settings.schema import Model
from monitor.times import SECOND

_WIDEST_RATIO = 8


def delay_bounds(model: Model) -> list[int]:
    """The ages at which the windows end, with more in between where those lie far apart. Each costs cells."""
    ages = {model.source.period // _WIDEST_RATIO, model.source.period}
    ages |= {window.length for window in model.windows if window.length}
    for shorter, longer in pairwise(sorted(ages)):
        steps = ceil(log(longer / shorter, _WIDEST_RATIO + 0.1))
        ages |= {round(shorter * (longer / shorter) ** (step / steps)) for step in range(steps)}
    return sorted({(model.maturity + age) // SECOND * SECOND for age in (0, *ages)} - {0})
