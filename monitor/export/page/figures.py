"""The figures of a window or cohort, of its segments and classes, and of each period."""

from collections.abc import Collection
from statistics import NormalDist

import numpy as np

from monitor.aliases import Json
from monitor.evaluate.alerts.comparison import MIN_LABELS
from monitor.evaluate.snapshot import Part, VersionFigures, WindowFigures
from monitor.export.page.values import moment, number
from monitor.stats.summary import Summary, across_classes, summarize

_Z_95 = NormalDist().inv_cdf(0.975)


def ranking_json(summary: Summary, group: int = 0) -> Json:
    auc, variance = summary.auc[group], summary.auc_variance[group]
    # A few rows that happen to be ranked perfectly have no variance, which is not the same as being certain.
    margin = _Z_95 * np.sqrt(variance) if variance > 0 else np.nan
    return {
        "positives": round(summary.positives[group]),
        "negatives": round(summary.negatives[group]),
        "unlabeled": round(summary.unlabeled[group]),
        "label_coverage": number(summary.coverage[group]),
        "positive_ratio": number(summary.positive_ratio[group]),
        "auc": number(auc),
        "auc_low": number(np.maximum(auc - margin, 0)),
        "auc_high": number(np.minimum(auc + margin, 1)),
        "gini": number(2 * auc - 1),
        "ks": number(summary.ks[group]),
    }


def window_json(window: WindowFigures) -> Json:
    labeled = window.labeled.summary
    return {
        "name": window.name,
        "from": moment(window.span.start),
        "to": moment(window.span.end),
        "predictions": round(window.label_free.summary.predictions[0]),
        **ranking_json(labeled),
        "auc_error_bound": number(labeled.auc_bound[0]),
        "average_precision": number(np.mean([curves.average_precision for curves in window.labeled.curves])),
        "mean_score_gap": number(labeled.gap[0]),
        "psi": number(window.drift.psi[0]),
        "estimated_auc": number(window.drift.estimated_auc[0]),
        "detectable_auc_drop": number(window.detectable_auc_drop),
    }


def parts_json(
    version: VersionFigures, window: WindowFigures, parts: list[Part], firing: Collection[Part]
) -> list[Json]:
    """Worst first: those with an alert, then by AUC. Those with too few labels to rank come last."""
    summary, baseline = window.labeled.summary, version.baseline
    rows: list[Json] = [
        {
            "segment": part.segment,
            "value": part.value,
            **ranking_json(summary, group),
            "baseline_auc": number(baseline.labeled.summary.auc[group]) if baseline else None,
            "firing": part in firing,
            "enough_labels": bool(summary.rarest[group] >= MIN_LABELS),
        }
        for group, part in enumerate(parts, 1)
        if summary.predictions[group]
    ]
    return sorted(rows, key=lambda row: (not row["firing"], not row["enough_labels"], row["auc"] is None, row["auc"]))


def timeline_json(version: VersionFigures) -> list[Json]:
    """From the first period that has predictions to the last."""
    summary = across_classes([summarize(tally) for tally in version.timeline])
    origin, width, count = version.periods
    used = np.flatnonzero(summary.predictions[:count]).tolist()
    return [
        {
            "from": moment(origin + period * width),
            "to": moment(origin + (period + 1) * width),
            **ranking_json(summary, period),
        }
        for period in (range(used[0], used[-1] + 1) if used else ())
    ]
