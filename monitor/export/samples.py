"""A snapshot as labeled samples, by way of the tables of figures and metrics."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from monitor.evaluate.figure_spec import Basis, Label, On
from monitor.evaluate.figures import FIGURES, figures_on
from monitor.evaluate.snapshot import BASELINE, AlertStatus, Findings, Part, Snapshot, WindowFigures
from monitor.evaluate.windows.segments import OTHER
from monitor.export import metrics
from monitor.export.metrics import Metric, Subject
from monitor.settings.spec import ModelSpec

_EXPORTED = [(figure, On.PART_METRICS in figure.on) for figure in figures_on(On.METRICS)]


class Samples(NamedTuple):
    """Some of one metric's."""

    name: str
    """Without the prefix."""
    help: str
    values: Iterable[tuple[str, float]]
    """Each with its labels, as they are written."""


class Block(NamedTuple):
    """Samples that are not yet worked out. Equal blocks give the same samples, so most need not be."""

    make: Callable[..., Iterator[Samples]]
    arguments: tuple[object, ...]

    def samples(self) -> Iterator[Samples]:
        return self.make(*self.arguments)


def read(metrics: Iterable[Metric[Subject]], subject: Subject, labels: dict[str, str]) -> Iterator[Samples]:
    written = _written(labels)
    for metric in metrics:
        if isinstance(found := metric.read(subject), Iterable):
            values = [(_written(labels | dict(zip(metric.labels, own, strict=True))), float(at)) for own, at in found]
        else:
            values = [(written, float(found))]
        yield Samples(metric.name, metric.help, values)


def health_samples(snapshot: Snapshot) -> Iterator[Samples]:
    yield from read(metrics.HEALTH_METRICS, snapshot.health, {"model": snapshot.name})
    yield from read([metrics.MODEL_INFO], snapshot, {"model": snapshot.name} | snapshot.model.alert_labels)


def figure_blocks(snapshot: Snapshot) -> dict[tuple[str, ...], Block]:
    """Everything that follows from the snapshot's findings, by the model, version or window that it is about."""
    if (findings := snapshot.findings) is None:
        return {}
    model, parts = snapshot.model, findings.parts
    hidden = {version.name: _empty_pools(version.windows, parts) for version in findings.versions}
    blocks: dict[tuple[str, ...], Block] = {
        (): Block(_model_samples, (snapshot, findings)),
        ("alerts",): Block(_alert_samples, (snapshot.name, findings.alerts, snapshot.can_tell, hidden)),
    }
    for version in findings.versions:
        for window in version.windows:
            labels = {"model": snapshot.name, "model_version": version.name, "window": window.name}
            arguments = model, window, version.probabilities, labels, parts, hidden[version.name]
            blocks[version.name, window.name] = Block(_window_samples, arguments)
    return blocks


def _model_samples(snapshot: Snapshot, findings: Findings) -> Iterator[Samples]:
    name, model = snapshot.name, snapshot.model
    yield from read(metrics.MESSAGE_METRICS, snapshot, {"model": name})
    yield from read(metrics.LEDGER_METRICS, findings, {"model": name})
    for version in findings.versions:
        labels = {"model": name, "model_version": version.name}
        yield from read(metrics.VERSION_METRICS, version, labels)
        for window, explanation in version.explanations.items():
            yield from read(metrics.CHANGE_METRICS, explanation, labels | {"window": window})
        for figure in FIGURES if version.baseline is None else ():
            if figure.name in ("roc_auc", "positive_ratio") and (given := getattr(model.baseline, figure.name)):
                yield Samples(figure.name, figure.help, [(_written(labels | {"window": BASELINE}), float(given))])


def _window_samples(
    model: ModelSpec,
    window: WindowFigures,
    probabilities: bool,
    labels: dict[str, str],
    parts: list[Part],
    hidden: set[Part],
) -> Iterator[Samples]:
    by_prefix: dict[str, dict[int, dict[str, str]]] = {}
    for group, part in enumerate([None, *parts]):
        if part not in hidden:
            prefix, part_labels = _naming(part)
            by_prefix.setdefault(prefix, {})[group] = labels | part_labels

    series: dict[tuple[str, tuple[Label, ...]], list[str]] = {}
    basis = Basis.of(model, window, probabilities=probabilities)
    for figure, for_parts in _EXPORTED:
        combinations, rows = figure.table(basis)
        if not combinations:
            continue
        for prefix in by_prefix if for_parts else [""]:
            if (key := (prefix, figure.by)) not in series:
                names = [label.name for label in figure.by]
                own = [dict(zip(names, each, strict=True)) for each in combinations]
                series[key] = [_written(of_group | each) for of_group in by_prefix[prefix].values() for each in own]
            values = chain.from_iterable([rows[group] for group in by_prefix[prefix]])
            yield Samples(prefix + figure.name, figure.help, zip(series[key], values, strict=True))


def _alert_samples(
    name: str, statuses: list[AlertStatus], can_tell: bool, hidden: dict[str, set[Part]]
) -> Iterator[Samples]:
    by_prefix: dict[str, dict[str, AlertStatus]] = {}
    for status in statuses:
        alert = status.id
        if status.firing or alert.part not in hidden.get(alert.version, ()):
            prefix, part_labels = _naming(alert.part)
            labels = {"model": name, "model_version": alert.version, "window": alert.window, "alert": alert.name}
            shown = status if can_tell else status._replace(ready=False)
            by_prefix.setdefault(prefix, {})[_written(labels | part_labels)] = shown
    for prefix, own in by_prefix.items():
        for metric in metrics.ALERT_METRICS:
            values = [(written, float(bool(metric.read(status)))) for written, status in own.items()]
            yield Samples(prefix + metric.name, metric.help, values)


def _written(labels: Mapping[str, str]) -> str:
    return _spelled(tuple(labels.items())) if labels else ""


@lru_cache(maxsize=16_384)
def _spelled(labels: tuple[tuple[str, str], ...]) -> str:
    """The next poll has nearly the same series."""
    escaped = {name: value.replace("\\", r"\\").replace("\n", r"\n").replace('"', r"\"") for name, value in labels}
    return "{" + ",".join([f'{name}="{escaped[name]}"' for name in sorted(escaped)]) + "}"


def _naming(part: Part | None) -> tuple[str, dict[str, str]]:
    if part is None:
        return "", {}
    if part.segment is None:
        return "class_", {"class": part.value}
    return "segment_", {"segment": part.segment, "segment_value": part.value}


def _empty_pools(windows: Iterable[WindowFigures], parts: list[Part]) -> set[Part]:
    rows = sum(window.labeled.summary.predictions for window in windows)
    return {part for part, count in zip(parts, np.ravel(rows)[1:], strict=True) if part.value == OTHER and not count}
