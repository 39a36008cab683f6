"""What a row of the table of figures says, and how its values are read."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Flag, auto
from functools import cached_property, lru_cache
from itertools import compress, product
from math import isfinite
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from monitor.arrays import Floats, allowing_nan
from monitor.evaluate.snapshot import WindowFigures
from monitor.settings.decisions import Costs
from monitor.settings.spec import ModelSpec
from monitor.settings.values import Spelled
from monitor.stats.summary import Summary, across_classes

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
    SLIDER = auto()
    ADVICE = auto()
    """These two are for a `Rate`: beside the page's slider, and as a column of the advice on thresholds."""


class Outcomes(NamedTuple):
    """What some thresholds do to the rows of one score."""

    weights: Floats
    money: Floats
    """The last axis of these two is tp, fp, fn and tn."""
    flagged_coverage: Floats
    passed_coverage: Floats
    costs: Costs

    @classmethod
    def of(cls, summary: Summary, model: ModelSpec) -> "Outcomes":
        """By [group, threshold]."""
        weights = np.array([summary.tp, summary.fp, summary.fn, summary.tn]).transpose(1, 2, 0)
        money = summary.money if model.columns.amount else weights * np.nan
        return cls(weights, money, summary.flagged_coverage, summary.passed_coverage, model.costs)


@dataclass
class Basis:
    """What figures are computed from."""

    model: ModelSpec
    window: WindowFigures
    probabilities: bool
    """Whether the scores all lie in [0, 1]."""
    summary: Summary
    """The groups that figures are wanted for."""
    by_class: Sequence[Summary]
    """What that is made from, for each score."""

    @classmethod
    def of(cls, model: ModelSpec, window: WindowFigures, *, probabilities: bool) -> "Basis":
        """For a window's total, then its segments and classes."""
        return cls(model, window, probabilities, window.labeled.summary, window.labeled.by_class)

    def over(self, by_class: Sequence[Summary]) -> "Basis":
        """For other groups."""
        return Basis(self.model, self.window, self.probabilities, across_classes(by_class), by_class)

    @property
    def thresholds(self) -> tuple[Spelled, ...]:
        return self.model.thresholds_for(probabilities=self.probabilities)

    @cached_property
    def outcomes(self) -> list[Outcomes]:
        return [Outcomes.of(summary, self.model) for summary in self.by_class]


@dataclass(frozen=True)
class Rate:
    """Computes a figure that follows from a threshold's outcomes, and so is known at every threshold."""

    at: Callable[[Outcomes], Floats]
    terms: list[list[float]] | None = None
    """Of a ratio: how often each outcome counts above and below the line. From these the page works it out itself."""

    @classmethod
    def ratio(cls, above: Floats, below: Floats) -> "Rate":
        return cls(lambda at: (at.weights @ above) / (at.weights @ below), [above.tolist(), below.tolist()])

    def __call__(self, basis: Basis) -> Floats:
        """Of many classes: the mean over them for each group, then each class's total."""
        each = [self.at(outcomes) for outcomes in basis.outcomes]
        return each[0] if len(each) == 1 else np.vstack([np.mean(each, axis=0), *(own[0] for own in each)])


class Label(NamedTuple):
    name: str
    values: Callable[[Basis], Sequence[str | None]]
    """None stands for a place in the figure's array that is left out, and "" for a label that it does without."""


@dataclass(frozen=True, eq=False)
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

    def applies_to(self, basis: Basis) -> bool:
        return not self.applies or self.applies(basis)

    @allowing_nan
    def values(self, basis: Basis, groups: int | None = None) -> list[Any]:
        """By group: a number, or None where undefined. With labels, dictionaries by each label's value in turn."""
        places, kept = places_of(*[tuple(label.values(basis)) for label in self.by])
        if not any(kept) or not self.applies_to(basis):
            return [None] * len(basis.summary.predictions)
        columns = np.asarray(self.compute(basis)).reshape(-1, len(places))[:groups].T.tolist()
        # Adding zero rids a turned score of its -0.0.
        plain: Callable[[float], float] = round if self.format == "count" else (0.0).__add__
        given = ([plain(value) if isfinite(value) else None for value in column] for column in compress(columns, kept))
        return _nested(dict(zip(compress(places, kept), given, strict=True)))


@lru_cache(maxsize=1024)
def places_of(*values: tuple[str | None, ...]) -> tuple[list[tuple[Any, ...]], list[bool]]:
    """Each combination of some labels' values, and whether it is given."""
    places = list(product(*values))
    return places, [None not in place for place in places]


def _nested(columns: dict[tuple[str, ...], list[Any]]) -> list[Any]:
    """From each combination's values by group, to each group's dictionary."""
    if (unlabeled := columns.get(()) or columns.get(("",))) is not None:
        return unlabeled
    inner: dict[str, dict[tuple[str, ...], list[Any]]] = {}
    for combination, column in columns.items():
        inner.setdefault(combination[0], {})[combination[1:]] = column
    return [dict(zip(inner, row, strict=True)) for row in zip(*map(_nested, inner.values()), strict=True)]
