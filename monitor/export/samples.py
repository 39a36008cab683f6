"""A snapshot as labeled samples, by way of the catalogue."""

from collections.abc import Iterable, Iterator
from math import isfinite
from typing import NamedTuple

import numpy as np

from monitor.export import catalogue
from monitor.export.catalogue import Figure, Metric, Shown, Subject
from monitor.pipeline.counting.segments import OTHER
from monitor.pipeline.snapshot import BASELINE, Part, Snapshot, WindowFigures


class Sample(NamedTuple):
    name: str
    """Without the prefix."""
    help: str
    labels: dict[str, str]
    value: float


def read(metrics: Iterable[Metric[Subject]], subject: Subject, labels: dict[str, str]) -> Iterator[Sample]:
    for metric in metrics:
        found = metric.read(subject)
        for own, value in found if isinstance(found, Iterable) else [((), found)]:
            if isfinite(value):
                yield Sample(
                    metric.name, metric.help, labels | dict(zip(metric.labels, own, strict=True)), float(value)
                )


def health_samples(snapshot: Snapshot) -> Iterator[Sample]:
    return read(catalogue.HEALTH_METRICS, snapshot.health, {"model": snapshot.name})


def figure_samples(snapshot: Snapshot) -> Iterator[Sample]:
    """Everything that follows from the snapshot's findings."""
    if (findings := snapshot.findings) is None:
        return
    yield from read(catalogue.LEDGER_METRICS, findings, {"model": snapshot.name})
    hidden = {version.name: _empty_pools(version.windows, findings.parts) for version in findings.versions}
    for version in findings.versions:
        of_version = {"model": snapshot.name, "model_version": version.name}
        yield from read(catalogue.VERSION_METRICS, version, of_version)
        for window in version.windows:
            shown, labels = Shown(snapshot.model, findings, version, window), of_version | {"window": window.name}
            groups = [
                (index, prefix, labels | part_labels)
                for index, (prefix, part_labels) in enumerate(map(_naming, [None, *findings.parts]))
                if not index or findings.parts[index - 1] not in hidden[version.name]
            ]
            for figure in catalogue.FIGURES:
                yield from _figure_samples(figure, shown, groups if figure.for_parts else groups[:1])
            yield from read(catalogue.WINDOW_METRICS, shown, labels)
        if version.baseline is None:
            yield from _given_baseline(snapshot, of_version | {"window": BASELINE})
    for status in findings.alerts:
        if status.id.part in hidden.get(status.id.version, ()) and not status.firing:
            continue
        prefix, part_labels = _naming(status.id.part)
        labels = {"model": snapshot.name, "model_version": status.id.version, "window": status.id.window, **part_labels}
        for metric in catalogue.ALERT_METRICS:
            value = metric.read((status, snapshot))
            yield Sample(prefix + metric.name, metric.help, labels | {"alert": status.id.name}, float(bool(value)))


def _figure_samples(figure: Figure, shown: Shown, groups: list[tuple[int, str, dict[str, str]]]) -> Iterator[Sample]:
    summary = (shown.window.labeled if figure.needs_labels else shown.window.label_free).summary
    column = getattr(summary, figure.field)
    values = (np.sqrt(column) if figure.root else column).tolist()
    for index, prefix, labels in groups:
        if not figure.by_threshold:
            if isfinite(values[index]):
                yield Sample(prefix + figure.name, figure.help, labels, values[index])
            continue
        for threshold, value in zip(shown.version.thresholds, values[index], strict=False):
            if isfinite(value):
                yield Sample(prefix + figure.name, figure.help, labels | {"threshold": threshold.text}, value)


def _given_baseline(snapshot: Snapshot, labels: dict[str, str]) -> Iterator[Sample]:
    for figure in catalogue.FIGURES:
        if figure.name in ("roc_auc", "positive_ratio") and (value := getattr(snapshot.model.baseline, figure.name)):
            yield Sample(figure.name, figure.help, labels, value)


def _naming(part: Part | None) -> tuple[str, dict[str, str]]:
    if part is None:
        return "", {}
    if part.segment is None:
        return "class_", {"class": part.value}
    return "segment_", {"segment": part.segment, "segment_value": part.value}


def _empty_pools(windows: Iterable[WindowFigures], parts: list[Part]) -> set[Part]:
    rows = sum(window.labeled.summary.predictions for window in windows)
    return {part for part, count in zip(parts, np.ravel(rows)[1:], strict=True) if part.value == OTHER and not count}
