"""The least drop in AUC that each window could report, estimated where the daemon's own figure is not there yet."""

from collections.abc import Iterator
from math import inf, isnan, sqrt

from monitor.evaluate.alerts.rules import AUC_DROP
from monitor.evaluate.alerts.wording import describe_figures
from monitor.evaluate.baselines import stretches
from monitor.evaluate.comparing.matching import MIN_LABELS
from monitor.evaluate.snapshot import BASELINE, VersionFigures, WindowFigures
from monitor.inspection.check.bounds import Bounds
from monitor.inspection.check.notes import Note, fact, warning
from monitor.inspection.volume import roughly
from monitor.settings.schema import Model
from monitor.times import UNDATED, Span, difference, spell_duration, spell_instant

_ROW = "{:<9}{:>13}{:>13}{:>8}  {}"


def fullest(version: VersionFigures) -> WindowFigures:
    """The window with the most labels of the rarest class."""
    return max(_windows(version), key=lambda window: window.labeled.total.rarest[0])


def describe_windows(model: Model, version: VersionFigures, bounds: Bounds | None) -> Iterator[Note]:
    judged, lines = False, []
    for window in _windows(version):
        total, scale = window.labeled.total, 1.0
        if bounds and _unread(window.span, bounds):
            total, read = fullest(version).labeled.total, fullest(version).span.within(bounds.mature)
            scale = window.span.within(bounds.history).length / max(1, read.length)
        # In a multiclass model's totals, each labeled row is the positive of one class.
        with_label = total.positives if model.multiclass else total.positives + total.negatives
        labeled, rarest = scale * float(with_label[0]), scale * float(total.rarest[0])
        counts = (f"{rows:,.0f}" if scale == 1 else f"~{roughly(rows)}" for rows in (labeled, rarest))
        auc = "-" if isnan(total.auc[0]) or scale != 1 else f"{total.auc[0]:.3f}"
        judged |= rarest >= MIN_LABELS
        lines.append(_ROW.format(window.name, *counts, auc, _drop(model, version, window, rarest, bounds)))
    heading = _ROW.format("", "labeled", "rarest class", "AUC", "least drop it could detect")
    yield fact("windows", heading)._replace(details=lines)
    if not judged:
        yield warning(f"no window has the {MIN_LABELS} labels of each class that alerts need: add a longer one, or all")


def describe_baseline(model: Model, version: VersionFigures, bounds: Bounds | None) -> Note:
    needs = f"{spell_duration(stretches.MIN_LENGTH)} with {stretches.MIN_LABELS} labels of each class"
    if model.baseline.has_figures:
        return fact("baseline", describe_figures(model))
    if bounds and not _has_true_baseline(model, version, bounds):
        if model.baseline_dates:
            return fact("baseline", "the dates in the config, whose rows were not read")
        length = bounds.history.length
        has_labels = bounds.cut_short or _rarest_rate(version, bounds) * length >= stretches.MIN_LABELS
        verdict = "likely to be found" if has_labels and length >= stretches.MIN_LENGTH else "unlikely so far"
        return fact("baseline", f"{verdict}: it needs {needs}, and rows go back to {spell_instant(bounds.oldest)}")
    if version.baseline is None:
        return warning(
            f"no baseline yet, so drops cannot be told: it needs {needs}. "
            "Meanwhile give one, as in baseline: {file: test.csv}, or set alerts: {auc_floor: {min: 0.75}}"
        )
    span, total = version.baseline.span, version.baseline.labeled.total
    period = "the reference set" if span == UNDATED else f"{spell_instant(span.start)} to {spell_instant(span.end)}"
    if total.rarest[0] < MIN_LABELS:
        return warning(f"the baseline, {period}, has under {MIN_LABELS} labels of a class: choose other rows")
    return fact("baseline", f"{period}, AUC {total.auc[0]:.3f}")


def _drop(model: Model, version: VersionFigures, window: WindowFigures, rarest: float, bounds: Bounds | None) -> str:
    as_in_daemon = not bounds or (_has_true_baseline(model, version, bounds) and not _unread(window.span, bounds))
    if as_in_daemon and not isnan(window.detectable_auc_drop):
        return f"{window.detectable_auc_drop:.3f}"
    if bounds and bounds.cut_short:
        return "not estimated"
    if rarest < MIN_LABELS:
        return f"none: under {MIN_LABELS} labels of a class"
    known = fullest(version).labeled.total
    if isnan(variance_of_one := float(known.auc_variance[0] * known.rarest[0])):
        return "not estimated"
    # The variance of an AUC falls with the rows of the rarest class, in the window and in the baseline alike.
    variance = variance_of_one * (1 / rarest + 1 / _baseline_rarest(model, version, bounds))
    drop = max(model.alerts.auc_drop.min_drop, AUC_DROP.bar * sqrt(variance))
    return f"about {drop:.3f} (an estimate)"


def _has_true_baseline(model: Model, version: VersionFigures, bounds: Bounds) -> bool:
    """One that was chosen among too few rows is not the one that the daemon will choose."""
    if version.baseline and version.baseline.span == UNDATED:
        return True
    if version.baseline is None or _unread(version.baseline.span, bounds):
        return False
    return bool(model.baseline_dates) or all(version.baseline.span.end <= each.span.start for each in _windows(version))


def _baseline_rarest(model: Model, version: VersionFigures, bounds: Bounds | None) -> float:
    if model.baseline.has_figures:
        return inf
    if version.baseline and (not bounds or model.baseline.has_rows):
        return max(1, float(version.baseline.labeled.total.rarest[0]))
    return max(stretches.MIN_LABELS, _rarest_rate(version, bounds) * stretches.MIN_LENGTH)


def _rarest_rate(version: VersionFigures, bounds: Bounds | None) -> float:
    window = fullest(version)
    read = window.span.within(bounds.mature if bounds else version.rows)
    return float(window.labeled.total.rarest[0]) / max(1, read.length)


def _unread(span: Span, bounds: Bounds) -> bool:
    return bounds.cut_short or bool(difference([span.within(bounds.history)], bounds.spans))


def _windows(version: VersionFigures) -> list[WindowFigures]:
    return [window for window in version.windows if window.name != BASELINE]
