"""What the functions return."""

from types import SimpleNamespace
from typing import Any, NamedTuple

from monitor.evaluate.figure import On
from monitor.evaluate.figures import figures_on


class Evaluation(SimpleNamespace):
    """An attribute for each figure, named as its metric is, and None where it is undefined.

    A figure that has labels is a dictionary by their values, as in `recall["0.5"]`.
    """

    positives: int
    negatives: int
    roc_auc: float | None
    roc_auc_error_bound: float | None

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def __repr__(self) -> str:
        names = [one.name for one in figures_on(On.REPORTS) if getattr(self, one.name) is not None or one.key == "auc"]
        return "\n".join(f"{name:{max(map(len, names))}}  {_spelled(getattr(self, name))}" for name in names)


class Comparison(NamedTuple):
    champion_auc: float
    challenger_auc: float
    difference: float
    """The challenger's AUC less the champion's."""
    standard_error: float
    z: float | None
    """None, like `p_value`, where the standard error is 0, as for two scores that rank the rows alike."""
    p_value: float | None
    """Two-sided."""

    def __repr__(self) -> str:
        return f"Comparison({', '.join(f'{name}={_spelled(value)}' for name, value in self._asdict().items())})"


def _spelled(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_spelled(item)}" for key, item in value.items()) + "}"
    return f"{value:.{4 if abs(value) < 1000 else 12}g}" if isinstance(value, float) else str(value)
