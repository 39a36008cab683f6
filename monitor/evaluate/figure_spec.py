"""What a row of the table of figures says, and how its values are read."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Flag, auto
from itertools import product
from math import isfinite
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from monitor.evaluate.snapshot import WindowFigures
from monitor.json_types import Json
from monitor.settings.spec import ModelSpec
from monitor.settings.values import Spelled
from monitor.stats.summary import Summary

Format: TypeAlias = Literal["count", "amount", "fixed", "significant", "percent", "times", "score"]
"""A count is whole, an amount may be a sum of weights, and a score is never rounded."""


class On(Flag):
    """Where a figure is given."""

    METRICS = auto()
    REPORTS = auto()
    """JSON and CSV, for each window and cohort."""
    PART_METRICS = auto()
    """Repeated as `segment_*` and `class_*`."""
    PART_REPORTS = auto()
    """JSON and CSV, for each segment, class and period of the timeline. Such a figure must not read `Basis.window`."""
    TILE = auto()
    RANKING = auto()
    """A column beside the AUC, in every table that has one."""
    WINDOWS = auto()
    COHORTS = auto()
    TERMINAL = auto()
    """These three are each a column in one table."""


class Basis(NamedTuple):
    """What figures are computed from."""

    model: ModelSpec
    window: WindowFigures
    probabilities: bool
    """Whether the scores all lie in [0, 1]."""
    summary: Summary
    """The groups that figures are wanted for."""

    @classmethod
    def of(cls, model: ModelSpec, window: WindowFigures, *, probabilities: bool) -> "Basis":
        """For a window's total, then its segments and classes."""
        return cls(model, window, probabilities, window.labeled.summary)

    @property
    def thresholds(self) -> tuple[Spelled, ...]:
        return self.model.thresholds_for(probabilities=self.probabilities)


class Label(NamedTuple):
    name: str
    values: Callable[[Basis], Sequence[str | None]]
    """None stands for a place in the figure's array that is left out, and "" for a label that it does without."""


@dataclass(frozen=True)
class Figure:
    name: str
    """Of its metric, without the prefix."""
    title: str
    help: str
    compute: Callable[[Basis], ArrayLike]
    """By [group, each of its labels], with NaN where undefined. One that has only a total can leave the group out."""
    format: Format = "fixed"
    better: Literal["higher", "lower"] | None = None
    _: KW_ONLY
    by: tuple[Label, ...] = ()
    on: On = On.METRICS | On.REPORTS
    applies: Callable[[Basis], bool] | None = None
    """Where this is false it is not computed, and people are shown no dash for it."""
    json: str = ""
    """Its key in JSON and CSV, if that is not its name."""
    short: str = ""
    """For the head of a column, if the title is too long."""

    @property
    def key(self) -> str:
        return self.json or self.name

    def table(self, basis: Basis) -> tuple[list[tuple[str, ...]], list[list[float]]]:
        """Each combination of its labels' values, and the figure by [group, combination]."""
        places: list[tuple[Any, ...]] = list(product(*[label.values(basis) for label in self.by]))
        combinations = [each for each in places if None not in each]
        if not combinations or (self.applies and not self.applies(basis)):
            return [], [[]] * len(basis.summary.predictions)
        # Adding zero rids a turned score of its -0.0.
        values = np.asarray(self.compute(basis), float).reshape(-1, len(places)) + 0.0
        return combinations, values[:, [None not in each for each in places]].tolist()

    def values(self, basis: Basis) -> list[Any]:
        """By group: a number, or None where undefined. With labels, dictionaries by each label's value in turn."""
        combinations, rows = self.table(basis)
        plain = round if self.format == "count" else float
        if combinations in ([()], [("",)]):
            return [plain(value) if isfinite(value) else None for (value,) in rows]
        return [_nested(combinations, [plain(each) if isfinite(each) else None for each in row]) for row in rows]


def _nested(combinations: list[tuple[str, ...]], values: list[float | None]) -> Json | None:
    top: Json = {}
    for combination, value in zip(combinations, values, strict=True):
        place = top
        for step in combination[:-1]:
            place = place.setdefault(step, {})
        place[combination[-1]] = value
    return top or None
