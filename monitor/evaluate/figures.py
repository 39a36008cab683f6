"""Every figure of a window. A row here is all that a new one needs, beside its line in docs/metrics.md.

The metrics, JSON, CSV, the terminal and the page follow from the rows, in this order.
"""

from statistics import NormalDist

import numpy as np

from monitor.arrays import Floats
from monitor.evaluate.figure_spec import Basis, Figure, Label, On, Outcomes, Rate
from monitor.settings.decisions import AMOUNT
from monitor.stats.curves import FPR_GRID
from monitor.stats.histogram import in_top
from monitor.stats.summary import coverage, low_coverage

DECISION = "decision"
Z_95 = NormalDist().inv_cdf(0.975)
_FPR_TEXTS = [f"{rate:g}" for rate in FPR_GRID]


def _threshold_names(of: Basis) -> list[str | None]:
    """The default threshold is counted whether or not it applies."""
    counted = of.model.thresholds_for(probabilities=True)
    names = [threshold.text if threshold in of.thresholds else None for threshold in counted]
    return [*names, DECISION] if of.model.columns.decision else names


THRESHOLD = Label("threshold", _threshold_names)
THRESHOLD_IF_BINARY = Label("threshold", lambda of: [""] if of.model.multiclass else _threshold_names(of))
TOP_SHARE = Label("top_share", lambda of: [share.text for share in of.model.top_shares])
CLASS, PREDICTED = (
    Label(name, lambda of: list(of.model.score_columns) * of.model.multiclass) for name in ("class", "predicted")
)
MAX_FPR = Label("max_fpr", lambda of: [rate.text for rate in of.model.max_fpr])
OUTCOME = Label("outcome", lambda _: ("tp", "fp", "fn", "tn"))
FPR = Label("fpr", lambda _: _FPR_TEXTS)

TOTAL = On.METRICS | On.REPORTS
EVERY_PART = TOTAL | On.PART_METRICS | On.PART_REPORTS
REPORTED = On.REPORTS | On.PART_REPORTS
PERIOD_COLUMNS = On.WINDOWS | On.COHORTS | On.TERMINAL
TUNING = On.SLIDER | On.ADVICE

TP, FP, FN, TN = np.eye(4)


def _curves(of: Basis, name: str) -> Floats:
    """For a multiclass model, the mean over its classes."""
    each: list[Floats] = [getattr(curves, name) for curves in of.window.labeled.curves]
    return each[0] if len(each) == 1 else np.mean(each, axis=0)


def _as_source_score(of: Basis, scores: Floats) -> Floats:
    return scores * (np.nan if of.model.multiclass else 1 if of.model.higher_score_means == "positive" else -1)


def _gap(of: Basis) -> Floats:
    """Equal means differ by the rounding of their sums, which is no gap."""
    rounding = 1e-12 * np.where(np.isnan(of.summary.mean_score), 1, np.abs(of.summary.mean_score))
    return np.where(np.abs(of.summary.gap) < rounding, 0, of.summary.gap)


def _interval_end(of: Basis, side: int) -> Floats:
    # A few rows that happen to be ranked perfectly have no variance, which is not the same as being certain.
    variance = np.where(of.summary.auc_variance > 0, of.summary.auc_variance, np.nan)
    end: Floats = (of.summary.auc + side * Z_95 * np.sqrt(variance)).clip(0, 1)
    return end


def _confusion(of: Basis) -> Floats:
    return np.dstack([of.summary.tp, of.summary.fp, of.summary.fn, of.summary.tn])


_BINARY_ACCURACY = Rate.ratio(TP + TN, TP + FP + FN + TN)


def _class_confusion(of: Basis) -> Floats:
    matrix = of.window.labeled.confusion
    return np.where((matrix > 0) & np.isfinite(of.summary.accuracy[0]), matrix, np.nan)


def _calibration_error(of: Basis) -> float:
    errors = [histogram.calibration_error() for histogram in of.window.labeled.histograms]
    return sum(errors) / len(errors) if np.isfinite(of.summary.expected_ratio[0]) else np.nan


def _low_coverage_at_top(of: Basis) -> Floats:
    """Of a multiclass model, the lowest."""
    shares, each = np.array([share.value for share in of.model.top_shares]), []
    for weights in (histogram.weights for histogram in of.window.labeled.histograms):
        top = in_top(weights.sum(axis=0), shares).T
        each.append(low_coverage(coverage(weights @ top), coverage(weights @ (1 - top))))
    lowest: Floats = np.fmin.reduce(each)
    return lowest


def _cost_per_prediction(at: Outcomes) -> Floats:
    """Rows that have no amounts at all, as a reference set may, are not free."""
    each = zip(at.costs, at.weights.T, np.where(at.money.T.any(axis=0), at.money.T, np.nan), strict=True)
    totals = [at_stake if cost == AMOUNT else cost * rows for (_, cost), rows, at_stake in each]
    mean: Floats = np.sum(totals, axis=0).T / at.weights.sum(axis=-1)
    return mean


def _has_versions(of: Basis) -> bool:
    return of.model.columns.version is not None


# fmt: off
FIGURES = (
    Figure("positives", "Positives", "Rows labeled positive, unweighted.",
           lambda of: of.summary.positives, "count", on=EVERY_PART),
    Figure("negatives", "Negatives", "Rows labeled negative, unweighted.",
           lambda of: of.summary.negatives, "count", on=EVERY_PART),
    Figure("unlabeled", "Unlabeled", "Rows with no label yet, unweighted.",
           lambda of: of.summary.unlabeled, "count", on=EVERY_PART),
    Figure("label_coverage", "Labeled", "Share of rows that have a label, ignored ones aside.",
           lambda of: of.summary.coverage, "percent", on=On.METRICS | REPORTED | On.WINDOWS),
    Figure("positive_ratio", "Positive rate", "Weighted share of positives among labeled rows.",
           lambda of: of.summary.positive_ratio, "percent", on=On.METRICS | REPORTED | On.COHORTS),

    Figure("roc_auc", "AUC", "Area under the ROC curve; ties count one half.",
           lambda of: of.summary.auc, better="higher", on=EVERY_PART | On.TILE, json="auc"),
    Figure("roc_auc_error_bound", "AUC error bound", "The exact AUC is never further away than this.",
           lambda of: of.summary.auc_bound, "significant", on=EVERY_PART, json="auc_error_bound"),
    Figure("roc_auc_standard_error", "AUC standard error", "DeLong's standard error of the AUC.",
           lambda of: np.sqrt(of.summary.auc_variance), "significant", on=EVERY_PART, json="auc_standard_error"),
    Figure("auc_low", "AUC at least", "The lower end of the AUC's 95% interval.",
           lambda of: _interval_end(of, -1), better="higher", on=REPORTED),
    Figure("auc_high", "AUC at most", "The upper end of the AUC's 95% interval.",
           lambda of: _interval_end(of, 1), better="higher", on=REPORTED),
    Figure("gini", "Gini", "Twice the AUC, less 1.",
           lambda of: 2 * of.summary.auc - 1, better="higher", on=REPORTED | On.RANKING),
    Figure("ks", "KS", "Largest absolute gap between the true and false positive rates.",
           lambda of: of.summary.ks, better="higher", on=EVERY_PART | On.TILE | On.RANKING),
    Figure("ks_threshold", "KS threshold", "The threshold at which KS is reached.",
           lambda of: _as_source_score(of, of.summary.ks_threshold), "score"),
    Figure("average_precision", "Average precision",
           "Mean precision over the thresholds, weighted by the recall that each adds.",
           lambda of: _curves(of, "average_precision"), better="higher", on=TOTAL | On.TILE),
    Figure("mean_score_gap", "Mean score gap", "Mean score of positives less that of negatives; higher is better.",
           _gap, "significant", "higher", on=TOTAL | On.TILE),

    Figure("recall", "Recall", "Share of positives that are flagged.",
           Rate.ratio(TP, TP + FN), "percent", "higher", by=(THRESHOLD,), on=EVERY_PART | TUNING),
    Figure("false_positive_rate", "False positive rate", "Share of negatives that are flagged.",
           Rate.ratio(FP, FP + TN), "percent", "lower", by=(THRESHOLD,), on=TOTAL | TUNING, short="FPR"),
    Figure("precision", "Precision", "Share of flagged rows that are positive.",
           Rate.ratio(TP, TP + FP), "percent", "higher", by=(THRESHOLD,), on=EVERY_PART | TUNING),
    Figure("f1", "F1", "Harmonic mean of precision and recall.",
           Rate.ratio(2 * TP, 2 * TP + FP + FN), better="higher", by=(THRESHOLD,), on=TOTAL | On.SLIDER),
    Figure("labeled_flagged_ratio", "Flagged", "Weighted share of labeled rows that are flagged.",
           Rate.ratio(TP + FP, TP + FP + FN + TN), "percent", by=(THRESHOLD,), on=On.SLIDER, json="flagged_ratio"),
    Figure("low_coverage", "Labeled", "Share of flagged rows that have a label, if far below the rest's.",
           Rate(lambda at: low_coverage(at.flagged_coverage, at.passed_coverage)), "percent", by=(THRESHOLD,),
           on=On(0)),
    Figure("confusion", "Confusion matrix", "The weighted cells of the confusion matrix.",
           _confusion, "amount", by=(THRESHOLD, OUTCOME)),
    Figure("flagged_label_coverage", "Flagged with a label", "Weighted share of flagged rows that have a label.",
           lambda of: of.summary.flagged_coverage, "percent", by=(THRESHOLD,), on=On.METRICS | REPORTED),
    Figure("accuracy", "Accuracy", "Share of labeled rows that are classed rightly; of many classes, by the likeliest.",
           lambda of: of.summary.accuracy if of.model.multiclass else _BINARY_ACCURACY(of),
           "percent", "higher", by=(THRESHOLD_IF_BINARY,), on=EVERY_PART),
    Figure("class_confusion", "Confusion of classes", "Weighted rows by true and likeliest class, where there are any.",
           _class_confusion, "amount", by=(CLASS, PREDICTED)),
    Figure("amount_recall", "Amount caught", "Share of the positives' amount that is flagged.",
           Rate(lambda at: at.money @ TP / (at.money @ (TP + FN))), "percent", "higher", by=(THRESHOLD,),
           on=EVERY_PART | TUNING, applies=lambda of: bool(of.model.columns.amount)),
    Figure("cost_per_prediction", "Cost per prediction", "Mean cost of a labeled row, from the config's costs.",
           Rate(_cost_per_prediction), "significant", "lower", by=(THRESHOLD,),
           on=EVERY_PART | TUNING, applies=lambda of: bool(of.model.costs), short="Cost per row"),
    Figure("precision_at_top", "Precision in top", "Share of positives among the highest-scored rows.",
           lambda of: of.summary.precision_at_top, "percent", "higher", by=(TOP_SHARE,),
           on=EVERY_PART | On.TILE | PERIOD_COLUMNS, applies=lambda of: bool(of.model.top_shares)),
    Figure("low_coverage_at_top", "Labeled in top", "Share of those rows that have a label, if far below the rest's.",
           _low_coverage_at_top, "percent", by=(TOP_SHARE,), on=On.REPORTS | On.TILE | PERIOD_COLUMNS,
           applies=lambda of: bool(of.model.top_shares)),
    Figure("recall_at_top", "Recall in top", "Share of positives that are among the highest-scored rows.",
           lambda of: of.summary.recall_at_top, "percent", "higher", by=(TOP_SHARE,),
           on=EVERY_PART | On.TILE | PERIOD_COLUMNS, applies=lambda of: bool(of.model.top_shares)),

    Figure("partial_auc", "Partial AUC", "AUC up to a false positive rate, standardized so that chance is 0.5.",
           lambda of: _curves(of, "partial_auc"), better="higher", by=(MAX_FPR,)),
    Figure("recall_at_fpr", "Recall at FPR", "The best recall within a false positive rate.",
           lambda of: _curves(of, "recall_at_fpr"), "percent", "higher", by=(MAX_FPR,)),
    Figure("threshold_at_fpr", "Threshold at FPR",
           "The threshold that gives the best recall within a false positive rate.",
           lambda of: _as_source_score(of, _curves(of, "threshold_at_fpr")), "score", by=(MAX_FPR,)),
    Figure("roc_tpr", "ROC curve", "The ROC curve on a fixed grid of false positive rates.",
           lambda of: _curves(of, "roc_tpr"), "percent", "higher", by=(FPR,), on=On.METRICS),

    Figure("brier_score", "Brier score", "Mean squared error of the probabilities.",
           lambda of: of.summary.brier, "significant", "lower", on=TOTAL | On.TILE | PERIOD_COLUMNS,
           applies=lambda of: of.probabilities, short="Brier"),
    Figure("log_loss", "Log loss", "Mean cross-entropy of the probabilities.",
           lambda of: of.summary.log_loss, "significant", "lower", on=TOTAL | On.TILE | PERIOD_COLUMNS,
           applies=lambda of: of.probabilities),
    Figure("calibration_ratio", "Observed over expected", "Positives seen over those that the probabilities predict.",
           lambda of: of.summary.calibration_ratio, "times", on=EVERY_PART | On.TILE | PERIOD_COLUMNS,
           applies=lambda of: of.probabilities, short="O/E"),
    Figure("calibration_error", "Calibration error", "Mean gap between the observed and expected rates, over deciles.",
           _calibration_error, "significant", "lower", on=TOTAL | On.TILE, applies=lambda of: of.probabilities),

    Figure("score_psi", "Score drift (PSI)", "Population stability index of the scores over the baseline's deciles.",
           lambda of: of.window.drift.psi, better="lower", on=TOTAL | On.TILE | PERIOD_COLUMNS,
           json="psi", short="PSI"),
    Figure("estimated_roc_auc", "Estimated AUC", "The AUC that the scores suggest under the baseline's calibration.",
           lambda of: of.window.drift.estimated_auc, better="higher", json="estimated_auc"),
    Figure("predictions", "Predictions", "Rows, labeled or not, unweighted.",
           lambda of: of.window.label_free.summary.predictions, "count", on=TOTAL | On.TILE, short="Rows"),
    Figure("flagged_ratio", "Flagged", "Weighted share of rows that are flagged.",
           lambda of: of.window.label_free.summary.flagged_ratio, "percent", by=(THRESHOLD,)),
    Figure("mean_score", "Mean score", "Weighted mean score of all rows.",
           lambda of: _as_source_score(of, of.window.label_free.summary.mean_score), "significant"),
    Figure("detectable_auc_drop", "Least drop seen", "The least drop in AUC that this window could report.",
           lambda of: of.window.detectable_auc_drop, better="lower", on=TOTAL | On.WINDOWS),
    Figure("version_auc_difference", "AUC against rival", "A version's AUC less its rival's, on shared ids if it can.",
           lambda of: of.window.rivalry.difference, better="higher", applies=_has_versions),
    Figure("version_auc_difference_standard_error", "Error against rival",
           "DeLong's standard error of the difference from the rival; on shared ids, the paired one.",
           lambda of: of.window.rivalry.error, "significant", applies=_has_versions),
)
# fmt: on

RATES = {figure: figure.compute for figure in FIGURES if isinstance(figure.compute, Rate)}
"""The advice on thresholds has each of these, in JSON and CSV."""


def figures_on(places: On) -> list[Figure]:
    """Those that are given in any of the places."""
    return [figure for figure in FIGURES if figure.on & places]
