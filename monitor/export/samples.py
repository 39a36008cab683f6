"""A snapshot as labeled samples, by way of the table of metrics."""

from collections.abc import Callable, Iterable, Iterator
from math import isfinite
from typing import NamedTuple

import numpy as np

from monitor.evaluate.snapshot import BASELINE, AlertStatus, Findings, Part, Snapshot, WindowFigures
from monitor.evaluate.windows.segments import OTHER
from monitor.export import metrics
from monitor.export.metrics import Figure, Metric, Shown, Subject
from monitor.settings.spec import ModelSpec


class Sample(NamedTuple):
    name: str
    """Without the prefix."""
    help: str
    labels: dict[str, str]
    value: float


class Block(NamedTuple):
    """Samples that are not yet worked out. Equal blocks give the same samples, so most need not be."""

    make: Callable[..., Iterator[Sample]]
    arguments: tuple[object, ...]

    def samples(self) -> Iterator[Sample]:
        return self.make(*self.arguments)


def read(metrics: Iterable[Metric[Subject]], subject: Subject, labels: dict[str, str]) -> Iterator[Sample]:
    for metric in metrics:
        found = metric.read(subject)
        for own, value in found if isinstance(found, Iterable) else [((), found)]:
            if isfinite(value):
                yield Sample(
                    metric.name, metric.help, labels | dict(zip(metric.labels, own, strict=True)), float(value)
                )


def health_samples(snapshot: Snapshot) -> Iterator[Sample]:
    return read(metrics.HEALTH_METRICS, snapshot.health, {"model": snapshot.name})


def figure_blocks(snapshot: Snapshot) -> dict[tuple[str, ...], Block]:
    """Everything that follows from the snapshot's findings, by the model, version or window that it is about."""
    if (findings := snapshot.findings) is None:
        return {}
    model, parts = snapshot.model, findings.parts
    hidden = {version.name: _empty_pools(version.windows, parts) for version in findings.versions}
    blocks: dict[tuple[str, ...], Block] = {
        (): Block(_ledger_samples, (snapshot.name, model, findings)),
        ("alerts",): Block(_alert_samples, (snapshot.name, findings.alerts, snapshot.can_tell, hidden)),
    }
    for version in findings.versions:
        for window in version.windows:
            shown = Shown(model, findings.direction, version.thresholds, version.probabilities, window)
            labels = {"model": snapshot.name, "model_version": version.name, "window": window.name}
            blocks[version.name, window.name] = Block(_window_samples, (shown, labels, parts, hidden[version.name]))
    return blocks


def _ledger_samples(name: str, model: ModelSpec, findings: Findings) -> Iterator[Sample]:
    yield from read(metrics.LEDGER_METRICS, findings, {"model": name})
    for version in findings.versions:
        labels = {"model": name, "model_version": version.name}
        yield from read(metrics.VERSION_METRICS, version, labels)
        if version.baseline is None:
            yield from _given_baseline(model, labels | {"window": BASELINE})


def _window_samples(shown: Shown, labels: dict[str, str], parts: list[Part], hidden: set[Part]) -> Iterator[Sample]:
    groups = [
        (index, prefix, labels | part_labels)
        for index, (prefix, part_labels) in enumerate(map(_naming, [None, *parts]))
        if not index or parts[index - 1] not in hidden
    ]
    for figure in metrics.FIGURES:
        yield from _figure_samples(figure, shown, groups if figure.for_parts else groups[:1])
    yield from read(metrics.WINDOW_METRICS, shown, labels)


def _alert_samples(
    name: str, statuses: list[AlertStatus], can_tell: bool, hidden: dict[str, set[Part]]
) -> Iterator[Sample]:
    for status in statuses:
        alert = status.id
        if alert.part in hidden.get(alert.version, ()) and not status.firing:
            continue
        prefix, part_labels = _naming(alert.part)
        labels = {"model": name, "model_version": alert.version, "window": alert.window, **part_labels}
        for metric in metrics.ALERT_METRICS:
            value = metric.read(status if can_tell else status._replace(ready=False))
            yield Sample(prefix + metric.name, metric.help, labels | {"alert": alert.name}, float(bool(value)))


def _figure_samples(figure: Figure, shown: Shown, groups: list[tuple[int, str, dict[str, str]]]) -> Iterator[Sample]:
    summary = (shown.window.labeled if figure.needs_labels else shown.window.label_free).summary
    column = getattr(summary, figure.field)
    values = (np.sqrt(column) if figure.root else column).tolist()
    for index, prefix, labels in groups:
        if not figure.by_threshold:
            if isfinite(values[index]):
                yield Sample(prefix + figure.name, figure.help, labels, values[index])
            continue
        for threshold, value in zip(shown.thresholds, values[index], strict=False):
            if isfinite(value):
                yield Sample(prefix + figure.name, figure.help, labels | {"threshold": threshold.text}, value)


def _given_baseline(model: ModelSpec, labels: dict[str, str]) -> Iterator[Sample]:
    for figure in metrics.FIGURES:
        if figure.name in ("roc_auc", "positive_ratio") and (value := getattr(model.baseline, figure.name)):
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
