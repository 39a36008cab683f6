"""What the functions return."""

from html import escape
from types import SimpleNamespace
from typing import Any, NamedTuple

from monitor.evaluate.figure_spec import On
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


class Report:
    """Prints as the command's text, and shows as its HTML in a notebook."""

    def __init__(self, models: list[dict[str, Any]], text: str, html: str) -> None:
        self._models, self._text, self._html = {model["name"]: model for model in models}, text, html

    def to_dict(self, name: str | None = None) -> dict[str, Any]:
        """One entry of the JSON's `models`. `name` chooses among several, where a column names the model."""
        if (name := name or (next(iter(self._models)) if len(self._models) == 1 else "")) not in self._models:
            raise ValueError(f"name one of the models: {', '.join(self._models)}")
        return self._models[name]

    def to_html(self) -> str:
        """A file that is complete in itself."""
        return self._html

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles and scripts apart from the notebook's.
        style = "width: 100%; height: 800px; border: 0"
        return f'<iframe title="aucmon" sandbox="allow-scripts" style="{style}" srcdoc="{escape(self._html)}"></iframe>'


def _spelled(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_spelled(item)}" for key, item in value.items()) + "}"
    return f"{value:.{4 if abs(value) < 1000 else 12}g}" if isinstance(value, float) else str(value)
