"""A snapshot as lines of Prometheus text, by way of the tables of figures and metrics.

A value that is NaN or infinite is left out.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache
from itertools import accumulate, compress, pairwise, product
from math import isfinite, nan
from operator import add
from typing import NamedTuple, TypeAlias

import numpy as np
from pydantic_core import to_json

from monitor.arrays import Mask, allowing_nan
from monitor.evaluate.figure_spec import Basis, Figure, On, places_of
from monitor.evaluate.figures import figures_on
from monitor.evaluate.snapshot import BASELINE, AlertId, AlertStatus, Findings, Part, Snapshot, WindowFigures
from monitor.evaluate.windows.segments import OTHER
from monitor.export import metrics
from monitor.export.metrics import PREFIX, Metric, Subject
from monitor.settings.spec import ModelSpec

Lines: TypeAlias = dict[str, bytes]
"""By the metric's name without its prefix. Each line starts with its line break."""

_EXPORTED = figures_on(On.METRICS)
_GIVEN = ("roc_auc", "positive_ratio")
"""The figures of a baseline that a config can give."""
_LABELS = list({label: None for figure in _EXPORTED for label in figure.by})

# Series are written once for all the models and windows that are alike. These bytes, which UTF-8 never has, stand in.
_MODEL, _VERSION, _WINDOW = b"\xfd", b"\xfe", b"\xff"
_STAND_INS = {"model": _MODEL, "model_version": _VERSION, "window": _WINDOW}


class Block(NamedTuple):
    """Lines that are not yet written. Equal blocks give the same lines, so most need not be."""

    write: Callable[..., Lines]
    arguments: tuple[object, ...]


def health_lines(snapshot: Snapshot) -> Lines:
    info = read([metrics.MODEL_INFO], snapshot, ("model", snapshot.name), *snapshot.model.alert_labels.items())
    return info | read(metrics.HEALTH_METRICS, snapshot.health, ("model", snapshot.name))


def figure_blocks(snapshot: Snapshot) -> dict[tuple[str, ...], Block]:
    """Everything that follows from the snapshot's findings, by the model, version or window that it is about."""
    if (findings := snapshot.findings) is None:
        return {}
    name, parts = snapshot.name, findings.parts
    hidden = {version.name: _empty_pools(version.windows, parts) for version in findings.versions}
    blocks: dict[tuple[str, ...], Block] = {
        (): Block(_model_lines, (snapshot, findings)),
        ("alerts",): Block(_alert_lines, (name, findings.alerts, snapshot.can_tell, hidden)),
    }
    for version in findings.versions:
        groups = (None, *parts), hidden[version.name]
        for window in version.windows:
            arguments = name, version.name, snapshot.model, window, version.probabilities, *groups
            blocks[version.name, window.name] = Block(_window_lines, arguments)
    return blocks


def read(table: Iterable[Metric[Subject]], subject: Subject, *labels: tuple[str, str]) -> Lines:
    lines, shared = {}, _shared(labels)
    for metric in table:
        if isinstance(found := metric.read(subject), Iterable):
            each = ((_shared((*labels, *zip(metric.labels, own, strict=True))), value) for own, value in found)
            lines[metric.name] = b"".join([_line(metric.name, *sample) for sample in each])
        else:
            lines[metric.name] = _line(metric.name, shared, found)
    return lines


def _model_lines(snapshot: Snapshot, findings: Findings) -> Lines:
    model = "model", snapshot.name
    each = [read(metrics.MESSAGE_METRICS, snapshot, model), read(metrics.LEDGER_METRICS, findings, model)]
    for version in findings.versions:
        labels = model, ("model_version", version.name)
        each.append(read(metrics.VERSION_METRICS, version, *labels))
        for window, explanation in version.explanations.items():
            each.append(read(metrics.CHANGE_METRICS, explanation, *labels, ("window", window)))
        if version.baseline is None:
            given, written = snapshot.model.baseline, _shared((*labels, ("window", BASELINE)))
            each.append({name: _line(name, written, getattr(given, name) or nan) for name in _GIVEN})
    lines: Lines = defaultdict(bytes)
    for some in each:
        for name, text in some.items():
            lines[name] += text
    return lines


def _alert_lines(model: str, statuses: list[AlertStatus], can_tell: bool, hidden: dict[str, frozenset[Part]]) -> Lines:
    lines = defaultdict(list)
    for status in statuses:
        if status.firing or status.id.part not in hidden.get(status.id.version, ()):
            shown = status if can_tell else status._replace(ready=False)
            prefix, labels = _alert_labels(status.id)
            for metric in metrics.ALERT_METRICS:
                lines[prefix + metric.name].append(labels + (b" 1.0" if metric.read(shown) else b" 0.0"))
    escaped = _escaped(model)
    return {name: _start(name).join([b"", *own]).replace(_MODEL, escaped) for name, own in lines.items()}


@lru_cache(maxsize=16_384)
def _alert_labels(alert: AlertId) -> tuple[str, bytes]:
    prefix, labels = _naming(alert.part)
    labels |= {"model_version": alert.version, "window": alert.window, "alert": alert.name}
    return prefix, _written(labels, model=_MODEL)


class _Plan(NamedTuple):
    """The series of a window, for its figures' arrays laid end to end."""

    sizes: dict[Figure, int]
    """How many of each figure's values are taken."""
    is_given: Mask
    series: list[bytes]
    lasts: dict[str, int]
    """Where each metric's values end."""


@allowing_nan
def _window_lines(
    name: str,
    version: str,
    model: ModelSpec,
    window: WindowFigures,
    probabilities: bool,
    groups: tuple[Part | None, ...],
    hidden: frozenset[Part],
) -> Lines:
    basis = Basis.of(model, window, probabilities=probabilities)
    figures = tuple([figure for figure in _EXPORTED if figure.applies_to(basis)])
    plan = _plan(figures, tuple([tuple(label.values(basis)) for label in _LABELS]), groups, hidden)
    values = np.concatenate([np.asarray(figure.compute(basis)).ravel()[:size] for figure, size in plan.sizes.items()])
    shown = np.isfinite(values) & plan.is_given
    # This spells numbers several times faster than Python does. Adding zero rids a turned score of its -0.0.
    numbers = to_json((values[shown] + 0.0).tolist())[1:-1].split(b",")
    lines = list(map(add, compress(plan.series, shown.tolist()), numbers))
    ends = shown.cumsum()[list(plan.lasts.values())].tolist()
    texts = (b"".join(lines[start:end]) for start, end in pairwise([0, *ends]))
    of_model, of_version, of_window = map(_escaped, (name, version, window.name))
    return {
        metric: text.replace(_MODEL, of_model).replace(_VERSION, of_version).replace(_WINDOW, of_window)
        for metric, text in zip(plan.lasts, texts, strict=True)
    }


@lru_cache(maxsize=64)
def _plan(
    figures: tuple[Figure, ...],
    label_values: tuple[tuple[str | None, ...], ...],
    groups: tuple[Part | None, ...],
    hidden: frozenset[Part],
) -> _Plan:
    values, sizes, series = dict(zip(_LABELS, label_values, strict=True)), {}, defaultdict(list)
    for figure in figures:
        places, kept = places_of(*[values[label] for label in figure.by])
        if any(kept):
            own_groups = groups if On.PART_METRICS in figure.on else groups[:1]
            sizes[figure] = len(own_groups) * len(places)
            for part, place in product(own_groups, places):
                prefix, labels = _naming(part)
                labels |= dict(zip([label.name for label in figure.by], place, strict=True))
                name, is_given = prefix + figure.name, None not in place and part not in hidden
                series[name].append(_start(name) + _written(labels, **_STAND_INS) + b" " if is_given else b"")
    every = [one for own in series.values() for one in own]
    lasts = {name: end - 1 for name, end in zip(series, accumulate(map(len, series.values())), strict=True)}
    return _Plan(sizes, np.array([*map(bool, every)]), every, lasts)


def _line(name: str, labels: bytes, value: float) -> bytes:
    return b"%b%b %r" % (_start(name), labels, float(value)) if isfinite(value) else b""


@cache
def _start(name: str) -> bytes:
    return f"\n{PREFIX}{name}".encode()


@lru_cache(maxsize=16_384)
def _shared(labels: tuple[tuple[str, str], ...]) -> bytes:
    """The next poll has nearly the same series."""
    return _written(dict(labels)) if labels else b""


def _written(labels: Mapping[str, str], **stand_ins: bytes) -> bytes:
    every = {name: _escaped(value) for name, value in labels.items()} | stand_ins
    return b"{%b}" % b",".join([b'%b="%b"' % (name.encode(), every[name]) for name in sorted(every)])


def _escaped(value: str) -> bytes:
    return value.replace("\\", r"\\").replace("\n", r"\n").replace('"', r"\"").encode()


def _naming(part: Part | None) -> tuple[str, dict[str, str]]:
    if part is None:
        return "", {}
    if part.segment is None:
        return "class_", {"class": part.value}
    return "segment_", {"segment": part.segment, "segment_value": part.value}


def _empty_pools(windows: Iterable[WindowFigures], parts: list[Part]) -> frozenset[Part]:
    pools = ((group, part) for group, part in enumerate(parts, 1) if part.value == OTHER)
    return frozenset(part for at, part in pools if not any(one.labeled.summary.predictions[at] for one in windows))
