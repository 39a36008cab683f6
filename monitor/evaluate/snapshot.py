"""What a model publishes. A snapshot never changes, so any thread may read it while the next one is made."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from monitor.evaluate.alerts.rivalry import Rivalry
from monitor.evaluate.baselines.choice import Baseline
from monitor.evaluate.explaining.explanation import Explanation
from monitor.evaluate.windows.view import Figures, Periods
from monitor.settings.spec import ModelSpec
from monitor.stats.drift import NO_DRIFT, Drift
from monitor.stats.tally import Tally
from monitor.times import Span

BASELINE = "baseline"


class Blindness(StrEnum):
    """Why the AUC cannot be judged. The name in lower case is exported, and the words are shown."""

    NO_PREDICTIONS = "there are no predictions"
    NO_BASELINE = "there is no baseline with enough labels yet"
    TOO_FEW_LABELS = "no window has enough labels that can be held against the baseline"
    LABELS_STALE = "labels have stopped coming"


class Part(NamedTuple):
    """A segment's value, or a multiclass model's class."""

    segment: str | None
    """The segment's column; None for a class."""
    value: str

    def __str__(self) -> str:
        return f"class {self.value}" if self.segment is None else f"{self.segment} = {self.value}"


class AlertId(NamedTuple):
    name: str
    version: str = ""
    window: str = ""
    part: Part | None = None

    def __str__(self) -> str:
        where = [self.version and f"version {self.version}", self.window and f"window {self.window}", self.part]
        return f"{self.name} ({', '.join(str(item) for item in where if item)})" if any(where) else self.name


class AlertStatus(NamedTuple):
    id: AlertId
    ready: bool
    since: int | None = None
    """None unless it is firing."""
    evidence: str = ""

    @property
    def firing(self) -> bool:
        return self.since is not None


class AlertEvent(NamedTuple):
    at: int
    id: AlertId
    firing: bool
    evidence: str
    fired_at: int | None = None
    """For an alert that has resolved."""


@dataclass(frozen=True)
class WindowFigures:
    """A window, or the baseline. Scores in it are turned so that higher means positive."""

    name: str
    span: Span = field(compare=False)
    labeled: Figures
    label_free: Figures
    drift: Drift = NO_DRIFT
    detectable_auc_drop: float = float("nan")
    rivalry: Rivalry = field(default_factory=Rivalry)


@dataclass(frozen=True)
class VersionFigures:
    name: str
    rows: Span
    """From its first prediction to its last."""
    is_served: bool
    """Alerts are only about versions that are."""
    rival: str | None
    windows: list[WindowFigures]
    """In the config's order, then the model's baseline if it is a stretch of time."""
    own_baseline: Figures | None
    """The rows that show what is normal on this version's score scale."""
    probabilities: bool
    """Whether all its scores lie in [0, 1]."""
    timeline: list[Tally]
    """For each score, a tally with one group for each of `periods`."""
    periods: Periods
    explanations: Mapping[str, Explanation] = field(default_factory=dict)
    """For each window whose AUC has really changed."""
    segment_timelines: Mapping[Part, list[Tally]] = field(default_factory=dict)
    """The timeline of each segment that those name, or that has an alert."""

    @property
    def baseline(self) -> WindowFigures | None:
        return self.windows[-1] if self.windows[-1].name == BASELINE else None


@dataclass(frozen=True, eq=False)
class Findings:
    """All that follows from the ledger at one time."""

    at: int
    direction: int
    """Multiplying by this turns a score back into the source's own."""
    versions: list[VersionFigures]
    parts: list[Part]
    """What groups 1, 2 and so on of each window's summary are."""
    baseline: Baseline | None
    alerts: list[AlertStatus]
    blindness: Blindness | None
    rows: int
    rejected: dict[str, int]
    last_day_rejected_ratio: float
    newest_prediction: int | None
    newest_label: int | None

    def baseline_aucs(self, version: VersionFigures) -> dict[Part | None, float]:
        """For each part, and under None for the whole."""
        aucs = version.baseline.labeled.summary.auc.tolist() if version.baseline else []
        return dict(zip([None, *self.parts], aucs, strict=False))

    @property
    def leading(self) -> tuple[VersionFigures, Explanation] | None:
        """The explanation that is most in trouble, of a version that has an alert if there is one."""
        firing = {status.id.version for status in self.alerts if status.firing}
        each = ((version, one) for version in self.versions for one in version.explanations.values())
        return max(each, key=lambda pair: (pair[0].name in firing, pair[1].trouble), default=None)

    @property
    def rejected_ratio(self) -> float:
        return max(self._overall_rejected_ratio, self.last_day_rejected_ratio)

    @property
    def mostly_rejected(self) -> bool:
        return self._overall_rejected_ratio > 0.5

    @property
    def _overall_rejected_ratio(self) -> float:
        return (rejected := sum(self.rejected.values())) / max(1, rejected + self.rows)


@dataclass(frozen=True)
class Health:
    interval: int
    source_up: bool = False
    state_up: bool = True
    problem: str = ""
    """Why the last poll failed. It may quote a driver, so it is for logs and the terminal, never for HTTP."""
    last_success: int = 0
    poll_seconds: float | None = None
    polls: int = 0
    poll_failures: int = 0
    rows_read: int = 0
    repaired_rows: int = 0
    progress: float = 0
    last_audit: int = 0
    audit_refused: bool = False
    kept_rows: int = 0


@dataclass(frozen=True)
class Snapshot:
    name: str
    model: ModelSpec
    health: Health
    findings: Findings | None = None
    """None until the first load is done. While polls fail these are the last good ones."""
    events: tuple[AlertEvent, ...] = ()
    """Oldest first."""

    @property
    def can_tell(self) -> bool:
        """Whether an alert that is not firing says anything about the model."""
        is_fresh = self.health.source_up and not self.health.audit_refused
        return is_fresh and self.findings is not None and not self.findings.mostly_rejected
