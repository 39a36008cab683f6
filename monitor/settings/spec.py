"""What a model means, wherever its rows come from: its classes, windows, baseline and alerts."""

import re
from datetime import datetime
from functools import cached_property
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, field_validator, model_validator

from monitor.settings.alerts import Alerts
from monitor.settings.columns import Columns
from monitor.settings.decisions import AMOUNT, Costs, Decisions
from monitor.settings.section import KeyProblemError, Section, as_typed
from monitor.settings.values import (
    AnyCase,
    Duration,
    Labels,
    Moment,
    Name,
    OneOrMany,
    Rate,
    Share,
    Spelled,
    Threshold,
    WindowValue,
    normal_label,
)
from monitor.times import Span, to_instant

# A label's class: one of these, or for a multiclass model the index of the class's score.
NEGATIVE, POSITIVE, IGNORED = 0, 1, -2
USUAL_LABELS = {
    POSITIVE: ("1", "true", "t", "yes", "y"),
    NEGATIVE: ("0", "-1", "false", "f", "no", "n"),
}
DEFAULT_THRESHOLD = Spelled("0.5", 0.5)

_TAKEN_LABELS = {"model", "alert", "alertname", "alertstate", "severity", "reason", "job", "instance", "pod", "node"}

Windows = Annotated[tuple[WindowValue, ...], OneOrMany, Field(min_length=1, max_length=16)]


class Classes(Section):
    positive: Labels = ()
    negative: Labels = ()
    ignore: Labels = ()

    @model_validator(mode="after")
    def _disjoint(self) -> Self:
        labels = [*set(self.positive), *set(self.negative), *set(self.ignore)]
        if twice := [label for label in labels if labels.count(label) > 1]:
            raise ValueError(f"lists {twice[0]!r} under two classes: keep one")
        return self


class Baseline(Section):
    start: Moment | None = Field(None, alias="from")
    end: Moment | None = Field(None, alias="to")
    roc_auc: Share | None = None
    positive_ratio: Annotated[float, Field(gt=0, lt=1)] | None = None
    label_coverage: Share = 1

    @property
    def has_figures(self) -> bool:
        return self.roc_auc is not None or self.positive_ratio is not None

    @property
    def has_rows(self) -> bool:
        """Whether it is a reference set. Where that lies is no part of what a model means."""
        return False

    @model_validator(mode="after")
    def _dates_or_figures(self) -> Self:
        if (self.start is None) != (self.end is None):
            raise ValueError("needs both from and to")
        if bool(self.start) + self.has_figures + self.has_rows > 1:
            raise ValueError(
                "is either dates (from, to) or figures (roc_auc, positive_ratio) or rows (file, table, query): "
                "keep one kind"
            )
        return self


def _label_name(name: str) -> str:
    if not re.fullmatch(r"(?!__)[A-Za-z_]\w*", name, re.ASCII):
        raise ValueError("is no Prometheus label: use letters, digits and underscores, and begin with a letter")
    if name in _TAKEN_LABELS:
        raise ValueError("is a label that Prometheus or the shipped rules set: choose another name")
    return name


class ModelSpec(Section):
    columns: Columns = Columns()
    classes: Classes = Classes()
    higher_score_means: Annotated[Literal["positive", "negative"], AnyCase] = "positive"
    thresholds: Annotated[tuple[Threshold, ...], OneOrMany, Field(max_length=50)] | None = None
    max_fpr: Annotated[tuple[Rate, ...], OneOrMany, Field(max_length=20)] = as_typed(("0.01", "0.1"))
    top_shares: Annotated[tuple[Rate, ...], OneOrMany, Field(max_length=20)] = ()
    decisions: Decisions = Decisions()
    costs: Costs = Costs()
    windows: Windows = as_typed(("1h", "1d", "7d", "30d"))
    segments: Annotated[tuple[Name, ...], OneOrMany, Field(max_length=8)] = ()
    max_segment_values: Annotated[int, Field(ge=1, le=250)] = 20
    max_versions: Annotated[int, Field(ge=1, le=50)] = 10
    champion: Name | None = None
    maturity: Duration = as_typed("0s")
    unlabeled: Annotated[Literal["ignore", "negative"], AnyCase] = "ignore"
    baseline: Baseline = Baseline()
    alerts: Alerts = Alerts()
    alert_labels: dict[Annotated[str, AfterValidator(_label_name)], Name] = Field({}, max_length=20)

    @property
    def multiclass(self) -> bool:
        return isinstance(self.columns.score, dict)

    @property
    def score_columns(self) -> dict[str, str]:
        """The column of each class's score; a binary model's one score is named ''."""
        return self.columns.score if isinstance(self.columns.score, dict) else {"": self.columns.score}

    @cached_property
    def label_classes(self) -> dict[str, int]:
        """The class of each label that is understood, by its normal spelling."""
        if self.multiclass:
            known = {normal_label(name): index for index, name in enumerate(self.score_columns)}
        else:
            listed = {POSITIVE: self.classes.positive, NEGATIVE: self.classes.negative}
            known = {label: kind for kind in listed if not listed[kind] for label in USUAL_LABELS[kind]}
            known |= {label: kind for kind, labels in listed.items() for label in labels}
        return known | dict.fromkeys(self.classes.ignore, IGNORED)

    @property
    def flagged_decisions(self) -> tuple[str, ...]:
        positive = tuple(label for label, kind in self.label_classes.items() if kind == POSITIVE)
        return (self.decisions.flagged or positive) + self.decisions.blocked

    def thresholds_for(self, *, probabilities: bool) -> tuple[Spelled, ...]:
        return (DEFAULT_THRESHOLD,) * probabilities if self.thresholds is None else self.thresholds

    @property
    def timezone(self) -> ZoneInfo:
        """Where days begin and end."""
        return ZoneInfo("UTC")

    @property
    def labels_are_dated(self) -> bool:
        return bool(self.columns.labeled_at or self.columns.updated_at)

    @property
    def longest_window(self) -> int | None:
        """The longest window's length, `all` aside."""
        return max((window.length for window in self.windows if window.length), default=None)

    @property
    def keeps_everything(self) -> bool:
        return any(window.length is None for window in self.windows)

    @property
    def baseline_dates(self) -> Span | None:
        if self.baseline.start is None or self.baseline.end is None:
            return None
        return Span(self.instant(self.baseline.start), self.instant(self.baseline.end))

    def instant(self, moment: datetime) -> int:
        """A moment that the user gave; without an offset it is in the source's zone."""
        return to_instant(moment if moment.tzinfo else moment.replace(tzinfo=self.timezone))

    @field_validator("windows", "thresholds", "max_fpr", "top_shares", "segments")
    @classmethod
    def _without_repeats(cls, values: tuple[Any, ...] | None) -> tuple[Any, ...] | None:
        return values and tuple(dict.fromkeys(values))

    @model_validator(mode="after")
    def _classes_can_work(self) -> Self:
        if not self.multiclass:
            if POSITIVE not in self.label_classes.values():
                raise KeyProblemError("classes", "leaves no positive label: list one under positive")
            return self
        if self.classes.positive or self.classes.negative:
            raise KeyProblemError(
                "classes", "takes only ignore for a multiclass model: columns.score names the classes"
            )
        if self.unlabeled == "negative":
            raise KeyProblemError("unlabeled", "cannot be negative for a multiclass model, which has no negative class")
        limits = {"min_positive_ratio", "max_positive_ratio"} & self.alerts.class_imbalance.model_fields_set
        if limits or self.baseline.positive_ratio is not None:
            raise ValueError("a multiclass model has no one positive ratio: remove the limit or figure for it")
        if any(normal_label(name) in self.classes.ignore for name in self.score_columns):
            raise KeyProblemError("classes", "ignores a class that has a score: remove it from one of the two")
        return self

    @model_validator(mode="after")
    def _comparisons_can_work(self) -> Self:
        if self.champion is None and self.columns.score_by_version:
            vars(self)["champion"] = next(iter(self.columns.score_by_version))
        if self.champion is not None and self.columns.version is None:
            raise KeyProblemError("champion", "needs columns.version, to tell versions apart")
        if self.baseline_dates and not self.baseline_dates.length:
            raise KeyProblemError("baseline", "must end after it starts; the day given as `to` is excluded")
        lengths = {window.length for window in self.windows}
        for name, alert in self.alerts:
            if unknown := [window.name for window in alert.windows if window.length not in lengths]:
                raise KeyProblemError("alerts", f"{name} names the window {unknown[0]}: add it to the model's windows")
        return self

    @model_validator(mode="after")
    def _decisions_can_work(self) -> Self:
        if self.multiclass and (self.columns.decision or self.columns.amount or self.costs):
            raise ValueError("a multiclass model has no one class to flag: remove its decision, amount and costs")
        if self.decisions != Decisions() and not self.columns.decision:
            raise KeyProblemError("decisions", "needs columns.decision, to tell what was done with each row")
        if AMOUNT in dict(self.costs).values() and not self.columns.amount:
            raise KeyProblemError("costs", "needs columns.amount, to tell what is at stake in each row")
        return self

    @model_validator(mode="after")
    def _negatives_can_be_told(self) -> Self:
        if self.unlabeled == "negative" and not self.maturity:
            raise KeyProblemError(
                "unlabeled", "negative needs a maturity: say how long labels take, as in maturity: 60d"
            )
        return self
