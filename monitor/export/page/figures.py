"""The figures of a window or cohort, of its segments and classes, and of each period."""

from collections.abc import Collection, Mapping
from functools import cached_property
from itertools import pairwise
from statistics import median

import numpy as np

from monitor.evaluate.comparing.matching import MIN_LABELS
from monitor.evaluate.figure_spec import Basis, Figure, On
from monitor.evaluate.figures import RATES, figures_on
from monitor.evaluate.snapshot import Part, VersionFigures
from monitor.export.page.values import moment, number, numbers
from monitor.json_types import Json
from monitor.settings.spec import ModelSpec
from monitor.stats.summary import summarize

_OF_WINDOWS, _OF_PARTS = figures_on(On.REPORTS), figures_on(On.PART_REPORTS)
_SHOWN = On.TILE | On.RANKING | On.WINDOWS | On.COHORTS | On.SLIDER | On.ADVICE


def _described(figure: Figure) -> Json:
    return {
        "key": figure.key,
        "title": figure.title,
        "short": figure.short or figure.title,
        "help": figure.help,
        "format": figure.format,
        "better": figure.better,
        "labels": [label.name for label in figure.by],
        "optional": figure.applies is not None,
        "shown": [str(place.name).lower() for place in figure.on & _SHOWN],
    }


FIGURES_JSON = {
    "figures": [*map(_described, _OF_WINDOWS)],
    "rates": [_described(figure) | {"labels": [], "terms": rate.terms} for figure, rate in RATES.items()],
}
"""What the keys of a window and of a row of advice mean, and where the page shows each."""


def groups_json(basis: Basis) -> list[Json]:
    columns = [figure.values(basis) for figure in _OF_PARTS]
    keys = [figure.key for figure in _OF_PARTS]
    return [
        dict(zip(keys, row, strict=True)) | {"enough_labels": rarest >= MIN_LABELS}
        for rarest, *row in zip(basis.summary.rarest.tolist(), *columns, strict=True)
    ]


def window_json(basis: Basis) -> Json:
    window = basis.window
    return {
        "name": window.name,
        "from": moment(window.span.start),
        "to": moment(window.span.end),
        **{figure.key: figure.values(basis, 1)[0] for figure in _OF_WINDOWS},
        "verdict": window.rivalry.verdict,
        "mature": round(basis.summary.predictions[0]),
        "enough_labels": bool(basis.summary.rarest[0] >= MIN_LABELS),
    }


def parts_json(
    basis: Basis, usual_aucs: Mapping[Part | None, float], parts: list[Part], firing: Collection[Part] = ()
) -> list[Json]:
    """Worst first: those with an alert, then by AUC. Those with too few labels to rank come last."""
    summary, figures = basis.summary, groups_json(basis) if parts else []
    rows: list[Json] = [
        {
            "name": str(part),
            "segment": part.segment,
            "value": part.value,
            **figures[group],
            "baseline_auc": number(usual_aucs.get(part, np.nan)),
            "firing": part in firing,
        }
        for group, part in enumerate(parts, 1)
        if summary.predictions[group]
    ]
    return sorted(rows, key=lambda row: (not row["firing"], not row["enough_labels"], row["auc"] is None, row["auc"]))


def baseline_auc(model: ModelSpec, usual_aucs: Mapping[Part | None, float]) -> float | None:
    return number(usual_aucs[None]) if usual_aucs else model.baseline.roc_auc


class Timeline:
    """From the first period that has predictions to the last."""

    def __init__(self, model: ModelSpec, version: VersionFigures, segment: Part | None = None) -> None:
        by_class = [*map(summarize, version.segment_timelines[segment] if segment else version.timeline)]
        self._basis = Basis.of(model, version.windows[0], probabilities=version.probabilities).over(by_class)
        self._edges = version.periods.edges
        used = np.flatnonzero(self._basis.summary.predictions[: version.periods.number])
        self._used = slice(used[0], used[-1] + 1) if len(used) and model.columns.predicted_at else slice(0)

    @cached_property
    def periods(self) -> list[Json]:
        spans = [*pairwise(map(moment, self._edges.tolist()))][self._used]
        figures = groups_json(self._basis)[self._used]
        return [{"from": start, "to": end, **own} for (start, end), own in zip(spans, figures, strict=True)]

    def trend(self) -> list[float | None]:
        """A sparkline shows no interval, so a period that has only just begun would look like a cliff."""
        summary = self._basis.summary
        labels = np.minimum(summary.positives, summary.negatives)[self._used]
        return numbers(np.where(labels >= median(labels.tolist() or [0]) / 4, summary.auc[self._used], np.nan))
