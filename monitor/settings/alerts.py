"""Each alert's settings. In the file an alert is `false`, `true` or its settings."""

from typing import Annotated, Any, Self

from pydantic import Field, TypeAdapter, model_validator

from monitor.settings.section import KeyProblemError, Section, as_typed
from monitor.settings.values import OneOrMany, PositiveDuration, Share, WindowValue


class Alert(Section):
    enabled: bool = True
    windows: Annotated[tuple[WindowValue, ...], OneOrMany] = ()
    """None listed means all of the model's."""

    @model_validator(mode="before")
    @classmethod
    def _switch(cls, given: Any) -> Any:
        return {"enabled": TypeAdapter(bool).validate_python(given)} if isinstance(given, str | bool) else given


class AucDrop(Alert):
    min_drop: Share = 0.02


class RateDrop(Alert):
    min_drop: Share = 0.05


class AucFloor(Alert):
    min: Share | None = None

    @model_validator(mode="after")
    def _has_limit(self) -> Self:
        if self.enabled and self.min is None:
            raise ValueError("needs a limit, as in auc_floor: {min: 0.75}")
        return self


class ClassImbalance(Alert):
    min_factor: Annotated[float, Field(gt=1)] = 1.5
    min_positive_ratio: Share = 0
    max_positive_ratio: Share = 1

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_positive_ratio >= self.max_positive_ratio:
            raise KeyProblemError("min_positive_ratio", "must be below max_positive_ratio")
        return self


class ScoreCollapse(Alert):
    max_ratio: Annotated[float, Field(gt=0, lt=1)] = 0.5


class Miscalibration(Alert):
    min_factor: Annotated[float, Field(gt=1)] = 1.2


class ScoreDrift(Alert):
    max_psi: Annotated[float, Field(gt=0)] = 0.1


class Stale(Alert):
    min_silence: PositiveDuration = as_typed("15m")

    @model_validator(mode="after")
    def _has_no_windows(self) -> Self:
        if self.windows:
            raise KeyProblemError("windows", "does not apply: this alert is about the whole model")
        return self


class Alerts(Section):
    auc_drop: AucDrop = AucDrop()
    ks_drop: RateDrop = RateDrop()
    precision_drop: RateDrop = RateDrop()
    auc_floor: AucFloor = AucFloor(enabled=False)
    version_regression: AucDrop = AucDrop()
    class_imbalance: ClassImbalance = ClassImbalance()
    single_class: Alert = Alert()
    inverted: Alert = Alert()
    score_collapse: ScoreCollapse = ScoreCollapse()
    miscalibration: Miscalibration = Miscalibration()
    score_drift: ScoreDrift = ScoreDrift()
    estimated_auc_drop: AucDrop = AucDrop()
    predictions_stale: Stale = Stale()
    labels_stale: Stale = Stale()
