"""Every metric that is not in `evaluate.figures`: its name, its help text, its labels, and where its value comes from.

An entry here is all that a new metric needs. A value that is NaN or infinite is left out.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import nan
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from monitor.evaluate.explaining.explanation import Explanation
from monitor.evaluate.snapshot import AlertStatus, Blindness, Findings, Health, Snapshot, VersionFigures
from monitor.export.message import message
from monitor.times import SECOND, UNDATED

PREFIX = "aucmon_"

LabeledValue: TypeAlias = tuple[tuple[str, ...], float]
"""The values of a metric's own labels, and its value."""
Subject = TypeVar("Subject")


@dataclass(frozen=True)
class Metric(Generic[Subject]):
    name: str
    help: str
    read: Callable[[Subject], float | Iterable[LabeledValue]]
    labels: tuple[str, ...] = ()


def _of_baseline(version: VersionFigures, end: int) -> float:
    """A reference set has no dates."""
    return version.baseline.span[end] / SECOND if version.baseline and version.baseline.span != UNDATED else nan


VERSION_METRICS: tuple[Metric[VersionFigures], ...] = (
    Metric(
        "baseline_start_timestamp_seconds",
        "Where the baseline starts.",
        lambda version: _of_baseline(version, 0),
    ),
    Metric(
        "baseline_end_timestamp_seconds",
        "Where the baseline ends.",
        lambda version: _of_baseline(version, 1),
    ),
)

CHANGE_METRICS: tuple[Metric[Explanation], ...] = (
    Metric(
        "auc_change",
        "The parts of the AUC less the baseline's.",
        lambda explanation: (((cause,), part) for cause, part in explanation.causes.items()),
        ("cause",),
    ),
    Metric(
        "segment_auc_change",
        "What a segment adds to that change, by ranking differently and by its size.",
        lambda explanation: explanation.segments.items(),
        ("segment", "segment_value"),
    ),
    Metric(
        "change_began_timestamp_seconds",
        "When that change began, if that can be told.",
        lambda explanation: explanation.onset.at / SECOND if explanation.onset else nan,
    ),
)

MESSAGE_METRICS: tuple[Metric[Snapshot], ...] = (
    Metric(
        "message_info",
        "Always 1, for each line of what an alert about the model says.",
        lambda snapshot: ((line, 1) for line in message(snapshot)),
        ("line", "text"),
    ),
)

MODEL_INFO: Metric[Snapshot] = Metric("model_info", "Always 1, with the model's `alert_labels`.", lambda _: 1)

ALERT_METRICS: tuple[Metric[AlertStatus], ...] = (
    Metric("alert", "1 while the alert fires, else 0.", lambda status: status.firing, ("alert",)),
    Metric("alert_ready", "0 where the data cannot tell yet.", lambda status: status.ready, ("alert",)),
)

LEDGER_METRICS: tuple[Metric[Findings], ...] = (
    Metric(
        "rejected_rows",
        "Source rows that cannot be used as they stand now.",
        lambda findings: (((reason,), rows) for reason, rows in findings.rejected.items()),
        ("reason",),
    ),
    Metric(
        "rejected_ratio",
        "Share of rows that are rejected: of all rows or of the last day's, whichever is larger.",
        lambda findings: findings.rejected_ratio,
    ),
    Metric(
        "blind",
        "1 for the reason why the AUC cannot be judged, if there is one.",
        lambda findings: (((reason.name.lower(),), reason is findings.blindness) for reason in Blindness),
        ("reason",),
    ),
    Metric("ledger_rows", "Usable rows that the state holds.", lambda findings: findings.rows),
    Metric(
        "newest_prediction_timestamp_seconds",
        "When the newest prediction was made.",
        lambda findings: (findings.newest_prediction or nan) / SECOND,
    ),
    Metric(
        "newest_label_timestamp_seconds",
        "When the newest label was written.",
        lambda findings: (findings.newest_label or nan) / SECOND,
    ),
)

HEALTH_METRICS: tuple[Metric[Health], ...] = (
    Metric(
        "source_up", "1 if the last poll succeeded and no three are missed, else 0.", lambda health: health.source_up
    ),
    Metric("state_up", "0 if the last poll failed because of the state, else 1.", lambda health: health.state_up),
    Metric("backfill_progress_ratio", "Roughly how far a load has come; 1 once done.", lambda health: health.progress),
    Metric(
        "last_success_timestamp_seconds",
        "When the last good poll began; 0 until the first.",
        lambda health: health.last_success / SECOND,
    ),
    Metric(
        "poll_duration_seconds",
        "The last good poll, from its first query to its published figures.",
        lambda health: health.poll_seconds or nan,
    ),
    Metric("poll_interval_seconds", "The time between polls.", lambda health: health.interval / SECOND),
    Metric("polls_total", "Polls begun.", lambda health: health.polls),
    Metric("poll_failures_total", "Polls that failed.", lambda health: health.poll_failures),
    Metric("rows_read_total", "Rows read from the source, by polls and audits.", lambda health: health.rows_read),
    Metric("repaired_rows_total", "Rows that audits added, changed or removed.", lambda health: health.repaired_rows),
    Metric(
        "last_audit_timestamp_seconds",
        "When the ledger was last loaded or audited; 0 if never.",
        lambda health: health.last_audit / SECOND,
    ),
    Metric("audit_refused", "1 while the audit refuses to drop most rows.", lambda health: health.audit_refused),
    Metric("kept_rows", "Rows that count but that the source has purged.", lambda health: health.kept_rows),
)


class Process(NamedTuple):
    version: str
    active: bool = True
    config_is_current: bool = True
    external_url: str | None = None


PROCESS_METRICS: tuple[Metric[Process], ...] = (
    Metric("active", "1 on the state's writer, 0 on a standby.", lambda process: process.active),
    Metric(
        "config_last_reload_successful",
        "0 if the last SIGHUP found a bad config file, else 1.",
        lambda process: process.config_is_current,
    ),
    Metric("build_info", "Always 1.", lambda process: [((process.version,), 1)], ("aucmon_version",)),
    Metric(
        "external_url_info",
        "Always 1; only with `external_url`.",
        lambda process: [((process.external_url,), 1)] if process.external_url else [],
        ("url",),
    ),
)

METRICS: list[Metric[Any]] = [*PROCESS_METRICS, *HEALTH_METRICS, MODEL_INFO, *MESSAGE_METRICS, *LEDGER_METRICS]
METRICS += [*VERSION_METRICS, *CHANGE_METRICS, *ALERT_METRICS]
