"""The JSON documents: the overview of all models, one model, and the detail of one of its windows."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from monitor.evaluate.alerts.wording import describe_figures
from monitor.evaluate.figure_spec import Basis
from monitor.evaluate.snapshot import Findings, Part, Snapshot, VersionFigures, WindowFigures
from monitor.export.metrics import Process
from monitor.export.page.explanations import changes_json
from monitor.export.page.figures import FIGURES_JSON, Timeline, baseline_auc, parts_json, window_json
from monitor.export.page.scores import scores_json
from monitor.export.page.status import alerts_json, history_json, status_json, worst_first
from monitor.export.page.values import moment
from monitor.json_types import Json
from monitor.settings.spec import ModelSpec
from monitor.times import spell_duration

_TELLING_LABELS = 100

T = TypeVar("T")


class Choice(NamedTuple):
    """What the reader asked to see. What is not given, or is no longer there, is chosen for them."""

    version: str | None = None
    window: str | None = None
    score: str | None = None
    """A multiclass model's class."""


class Documents:
    """Computes each part once per findings. Not for several threads at once."""

    def __init__(self) -> None:
        self._computed: dict[str, tuple[Findings | None, dict[Hashable, Any]]] = {}
        self._scales: dict[tuple[str, int], str] = {}
        """That of the score's axis when it was last drawn, by model and score."""

    def overview(self, process: Process, snapshots: Sequence[Snapshot]) -> Json:
        names = {snapshot.name for snapshot in snapshots}
        self._computed = {name: parts for name, parts in self._computed.items() if name in names}
        return {
            "aucmon_version": process.version,
            "active": process.active,
            "config_is_current": process.config_is_current,
            "models": worst_first(status_json(each) | {"headline": self.headline(each)} for each in snapshots),
        }

    def model(self, snapshot: Snapshot) -> Json:
        model, findings = snapshot.model, snapshot.findings
        return status_json(snapshot) | {
            "classes": list(model.score_columns) if model.multiclass else [],
            "higher_score_means": model.higher_score_means,
            "weighted": model.columns.weight is not None,
            "versioned": model.columns.version is not None,
            "champion": model.champion,
            "maturity": spell_duration(model.maturity) if model.maturity else None,
            "max_fpr": [rate.value for rate in model.max_fpr],
            "timezone": str(model.timezone),
            "baseline": _baseline_json(model, findings),
            **FIGURES_JSON,
            "alerts": alerts_json(snapshot),
            "history": history_json(snapshot.events),
            "versions": [self._version(snapshot, each) for each in findings.versions] if findings else [],
        }

    def detail(self, snapshot: Snapshot, choice: Choice, most_points: int | None = None) -> Json | None:
        if (findings := snapshot.findings) is None or not findings.versions:
            return None
        model, classes = snapshot.model, list(snapshot.model.score_columns)
        version = _chosen_version(model, findings, choice.version)
        window = _chosen_window(findings, version, choice.window)
        score = classes.index(choice.score) if choice.score in classes else _worst_class(model, findings, version)

        def compute() -> Json:
            basis = Basis.of(model, window, probabilities=version.probabilities)
            baseline = None if window is version.baseline else version.own_baseline
            key = snapshot.name, score
            charts = scores_json(basis, baseline, score, findings.direction, most_points, self._scales.get(key))
            self._scales[key] = charts["axis"]["scale"]
            return {
                "version": version.name,
                "window": window.name,
                "class": classes[score],
                "parts": window_parts(findings, version, basis),
                **charts,
            }

        return self._once(snapshot, (version.name, window.name, score, most_points), compute)

    def headline(self, snapshot: Snapshot) -> Json | None:
        if (findings := snapshot.findings) is None or not findings.versions:
            return None
        model, version = snapshot.model, _chosen_version(snapshot.model, findings, None)
        return {
            "version": version.name,
            "window": self._window(snapshot, version, _chosen_window(findings, version, None)),
            "baseline_auc": baseline_auc(model, findings.baseline_aucs(version)),
            "trend": self._timeline(snapshot, version).trend(),
        }

    def _version(self, snapshot: Snapshot, version: VersionFigures) -> Json:
        windows = [self._window(snapshot, version, window) for window in version.windows]
        return {
            "name": version.name,
            "first_prediction": moment(version.rows.start),
            "last_prediction": moment(version.rows.end - 1),
            "served": version.is_served,
            "rival": version.rival,
            "probabilities": version.probabilities,
            "windows": windows,
            "baseline": windows[-1] if version.baseline else _given_baseline(snapshot.model),
            "timeline": self._timeline(snapshot, version).periods,
            **self._once(snapshot, ("changes", version.name), lambda: changes_json(snapshot.model, version)),
        }

    def _window(self, snapshot: Snapshot, version: VersionFigures, window: WindowFigures) -> Json:
        key = "window", version.name, window.name
        return self._once(snapshot, key, lambda: _window_json(snapshot.model, version, window))

    def _timeline(self, snapshot: Snapshot, version: VersionFigures) -> Timeline:
        return self._once(snapshot, ("timeline", version.name), lambda: Timeline(snapshot.model, version))

    def _once(self, snapshot: Snapshot, key: Hashable, compute: Callable[[], T]) -> T:
        if snapshot.name not in self._computed or self._computed[snapshot.name][0] is not snapshot.findings:
            self._computed[snapshot.name] = snapshot.findings, {}
        parts = self._computed[snapshot.name][1]
        if key not in parts:
            parts[key] = compute()
        part: T = parts[key]
        return part


def every_choice(snapshot: Snapshot) -> Iterator[Choice]:
    for version in snapshot.findings.versions if snapshot.findings else ():
        for window in version.windows:
            for score in snapshot.model.score_columns:
                yield Choice(version.name, window.name, score)


def window_parts(findings: Findings, version: VersionFigures, basis: Basis) -> list[Json]:
    here = (status.id for status in findings.alerts if status.firing and status.id.window == basis.window.name)
    firing = {alert.part for alert in here if alert.part and alert.version == version.name}
    return parts_json(basis, findings.baseline_aucs(version), findings.parts, firing)


def _window_json(model: ModelSpec, version: VersionFigures, window: WindowFigures) -> Json:
    """Predictions and PSI need no labels, so for them the window does not wait for the maturity."""
    start, end = window.span
    label_free = {"from": moment(start) and moment(start + model.maturity), "to": moment(end + model.maturity)}
    figures = window_json(Basis.of(model, window, probabilities=version.probabilities))
    return figures | {"label_free": None if window is version.baseline else label_free}


def _baseline_json(model: ModelSpec, findings: Findings | None) -> Json | None:
    if findings and findings.baseline:
        start, end = findings.baseline.span
        return {"from": moment(start), "to": moment(end), "reason": findings.baseline.reason}
    return {"from": None, "to": None, "reason": describe_figures(model)} if model.baseline.has_figures else None


def _given_baseline(model: ModelSpec) -> Json | None:
    given = model.baseline
    return {"auc": given.roc_auc, "positive_ratio": given.positive_ratio} if given.has_figures else None


def _chosen_version(model: ModelSpec, findings: Findings, name: str | None) -> VersionFigures:
    """By default one that is in trouble, else of those that are served the champion, else the newest."""
    troubled = {status.id.version for status in findings.alerts if status.firing}
    return max(
        reversed(findings.versions),
        key=lambda version: (
            version.name == name,
            version.name in troubled,
            version.is_served,
            version.name == model.champion,
        ),
    )


def _worst_class(model: ModelSpec, findings: Findings, version: VersionFigures) -> int:
    """Of those that have an alert, the one that ranks worst; else the first."""
    firing = {status.id.part for status in findings.alerts if status.firing and status.id.version == version.name}
    troubled = [score for score, name in enumerate(model.score_columns) if Part(None, name) in firing]
    by_class = _chosen_window(findings, version, None).labeled.by_class
    return min(troubled, key=lambda score: by_class[score].auc[0], default=0)


def _chosen_window(findings: Findings, version: VersionFigures, name: str | None) -> WindowFigures:
    """By default the shortest that is in trouble, else the shortest with enough labels, else the fullest."""
    firing = [status.id for status in findings.alerts if status.firing and status.id.version == version.name]

    def merit(window: WindowFigures) -> tuple[float, ...]:
        summary, here = window.labeled.summary, [alert for alert in firing if alert.window == window.name]
        is_telling = bool(here) or summary.rarest[0] >= _TELLING_LABELS
        return (
            window.name == name,
            window is not version.baseline,
            any(alert.part is None for alert in here),
            bool(here),
            is_telling,
            -window.span.length if is_telling else summary.predictions[0],
        )

    return max(version.windows, key=merit)
