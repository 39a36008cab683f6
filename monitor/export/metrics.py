"""Every metric: its name, its help text, its labels, and where its value comes from.

An entry here is all that a new metric needs. A value that is NaN or infinite is left out.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from math import nan
from typing import Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from monitor.evaluate.snapshot import AlertStatus, Findings, Health, VersionFigures, WindowFigures
from monitor.settings.spec import ModelSpec
from monitor.settings.values import Spelled
from monitor.stats.curves import FPR_GRID
from monitor.times import SECOND

PREFIX = "aucmon_"

LabeledValue: TypeAlias = tuple[tuple[str, ...], float]
"""The values of a metric's own labels, and its value."""
Subject = TypeVar("Subject")


class Shown(NamedTuple):
    """One window of one version."""

    model: ModelSpec
    direction: int
    thresholds: tuple[Spelled, ...]
    probabilities: bool
    window: WindowFigures


@dataclass(frozen=True)
class Metric(Generic[Subject]):
    name: str
    help: str
    read: Callable[[Subject], float | Iterable[LabeledValue]]
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Figure:
    """A metric that a window's summary holds for the total, and for each segment and class."""

    name: str
    help: str
    field: str
    by_threshold: bool = False
    for_parts: bool = False
    """Repeated as `segment_*` and `class_*`."""
    needs_labels: bool = True
    root: bool = False


FIGURES = (
    Figure("positives", "Rows labeled positive, unweighted.", "positives", for_parts=True),
    Figure("negatives", "Rows labeled negative, unweighted.", "negatives", for_parts=True),
    Figure("unlabeled", "Rows with no label yet, unweighted.", "unlabeled", for_parts=True),
    Figure("label_coverage", "Share of rows that have a label, ignored ones aside.", "coverage"),
    Figure("positive_ratio", "Weighted share of positives among labeled rows.", "positive_ratio"),
    Figure("roc_auc", "Area under the ROC curve; ties count one half.", "auc", for_parts=True),
    Figure("roc_auc_error_bound", "The exact AUC is never further away than this.", "auc_bound", for_parts=True),
    Figure("roc_auc_standard_error", "DeLong's standard error of the AUC.", "auc_variance", for_parts=True, root=True),
    Figure("ks", "Largest absolute gap between the true and false positive rates.", "ks", for_parts=True),
    Figure("mean_score_gap", "Mean score of positives less that of negatives; higher is better.", "gap"),
    Figure("precision", "Share of flagged rows that are positive.", "precision", by_threshold=True, for_parts=True),
    Figure("recall", "Share of positives that are flagged.", "recall", by_threshold=True, for_parts=True),
    Figure("false_positive_rate", "Share of negatives that are flagged.", "false_positive_rate", by_threshold=True),
    Figure("f1", "Harmonic mean of precision and recall.", "f1", by_threshold=True),
    Figure("predictions", "Rows, labeled or not, unweighted.", "predictions", needs_labels=False),
    Figure("flagged_ratio", "Weighted share of rows that are flagged.", "flagged_ratio", True, needs_labels=False),
)


def _curves(shown: Shown, field: str) -> list[float]:
    """For a multiclass model, the mean over its classes."""
    each = [getattr(curves, field) for curves in shown.window.labeled.curves]
    return list(np.ravel(each[0] if len(each) == 1 else np.mean(each, axis=0)).tolist())


def _by_max_fpr(shown: Shown, values: Iterable[float]) -> Iterator[LabeledValue]:
    return (((rate.text,), value) for rate, value in zip(shown.model.max_fpr, values, strict=True))


def _as_source_score(shown: Shown, score: float) -> float:
    return nan if shown.model.multiclass else shown.direction * float(score) + 0.0


def _confusion(shown: Shown) -> Iterator[LabeledValue]:
    for index, threshold in enumerate(shown.thresholds):
        for outcome in ("tp", "fp", "fn", "tn"):
            yield (threshold.text, outcome), getattr(shown.window.labeled.summary, outcome)[0, index]


def _if_probabilities(shown: Shown, field: str) -> float:
    return getattr(shown.window.labeled.summary, field)[0] if shown.probabilities else nan


_FPR_LABELS = [(f"{rate:g}",) for rate in FPR_GRID]

WINDOW_METRICS: tuple[Metric[Shown], ...] = (
    Metric(
        "ks_threshold",
        "The threshold at which KS is reached.",
        lambda shown: _as_source_score(shown, shown.window.labeled.summary.ks_threshold[0]),
    ),
    Metric(
        "average_precision",
        "Mean precision over the thresholds, weighted by the recall that each adds.",
        lambda shown: _curves(shown, "average_precision")[0],
    ),
    Metric("confusion", "The weighted cells of the confusion matrix.", _confusion, ("threshold", "outcome")),
    Metric(
        "partial_auc",
        "AUC up to a false positive rate, standardized so that chance is 0.5.",
        lambda shown: _by_max_fpr(shown, _curves(shown, "partial_auc")),
        ("max_fpr",),
    ),
    Metric(
        "recall_at_fpr",
        "The best recall within a false positive rate.",
        lambda shown: _by_max_fpr(shown, _curves(shown, "recall_at_fpr")),
        ("max_fpr",),
    ),
    Metric(
        "threshold_at_fpr",
        "The threshold that gives the best recall within a false positive rate.",
        lambda shown: _by_max_fpr(shown, (_as_source_score(shown, at) for at in _curves(shown, "threshold_at_fpr"))),
        ("max_fpr",),
    ),
    Metric(
        "roc_tpr",
        "The ROC curve on a fixed grid of false positive rates.",
        lambda shown: zip(_FPR_LABELS, _curves(shown, "roc_tpr"), strict=True),
        ("fpr",),
    ),
    Metric("brier_score", "Mean squared error of the probabilities.", lambda shown: _if_probabilities(shown, "brier")),
    Metric("log_loss", "Mean cross-entropy of the probabilities.", lambda shown: _if_probabilities(shown, "log_loss")),
    Metric(
        "mean_score",
        "Weighted mean score of all rows.",
        lambda shown: _as_source_score(shown, shown.window.label_free.summary.mean_score[0]),
    ),
    Metric(
        "score_psi",
        "Population stability index of the scores over the baseline's deciles.",
        lambda shown: float(shown.window.drift.psi[0]),
    ),
    Metric(
        "estimated_roc_auc",
        "The AUC that the scores suggest under the baseline's calibration.",
        lambda shown: float(shown.window.drift.estimated_auc[0]),
    ),
    Metric(
        "detectable_auc_drop",
        "The least drop in AUC that this window could report.",
        lambda shown: shown.window.detectable_auc_drop,
    ),
)

VERSION_METRICS: tuple[Metric[VersionFigures], ...] = (
    Metric(
        "baseline_start_timestamp_seconds",
        "Where the baseline starts.",
        lambda version: version.baseline.span.start / SECOND if version.baseline else nan,
    ),
    Metric(
        "baseline_end_timestamp_seconds",
        "Where the baseline ends.",
        lambda version: version.baseline.span.end / SECOND if version.baseline else nan,
    ),
)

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
    Metric("source_up", "1 if the last poll succeeded, else 0.", lambda health: health.source_up),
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
)


class Process(NamedTuple):
    version: str
    active: bool = True
    config_is_current: bool = True


PROCESS_METRICS: tuple[Metric[Process], ...] = (
    Metric("active", "1 on the state's writer, 0 on a standby.", lambda process: process.active),
    Metric(
        "config_last_reload_successful",
        "0 if the last SIGHUP found a bad config file, else 1.",
        lambda process: process.config_is_current,
    ),
    Metric("build_info", "Always 1.", lambda process: [((process.version,), 1)], ("aucmon_version",)),
)
