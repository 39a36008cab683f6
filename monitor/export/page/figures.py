"""The figures of a window or cohort, of its segments and classes, and of each period."""

from collections.abc import Collection, Mapping

import numpy as np

from monitor.evaluate.comparing.matching import MIN_LABELS
from monitor.evaluate.figure_spec import Basis, On
from monitor.evaluate.figures import figures_on
from monitor.evaluate.snapshot import Part, VersionFigures
from monitor.export.page.values import moment, number
from monitor.json_types import Json
from monitor.settings.spec import ModelSpec
from monitor.stats.summary import Summary, across_classes, summarize

_OF_WINDOWS, _OF_PARTS = figures_on(On.REPORTS), figures_on(On.PART_REPORTS)
_SHOWN = On.TILE | On.RANKING | On.WINDOWS | On.COHORTS

FIGURES_JSON = [
    {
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
    for figure in _OF_WINDOWS
]
"""What the keys of a window mean, and where the page shows each."""


def groups_json(basis: Basis, summary: Summary) -> list[Json]:
    """For each group of a summary."""
    basis = basis._replace(summary=summary)
    columns = [figure.values(basis) for figure in _OF_PARTS]
    keys = [figure.key for figure in _OF_PARTS]
    return [
        dict(zip(keys, row, strict=True)) | {"enough_labels": rarest >= MIN_LABELS}
        for rarest, *row in zip(summary.rarest.tolist(), *columns, strict=True)
    ]


def window_json(basis: Basis) -> Json:
    window, total = basis.window, basis._replace(summary=basis.window.labeled.total)
    return {
        "name": window.name,
        "from": moment(window.span.start),
        "to": moment(window.span.end),
        **{figure.key: figure.values(total)[0] for figure in _OF_WINDOWS},
        "verdict": window.rivalry.verdict,
        "mature": round(total.summary.predictions[0]),
        "enough_labels": bool(total.summary.rarest[0] >= MIN_LABELS),
    }


def parts_json(
    basis: Basis, usual_aucs: Mapping[Part | None, float], parts: list[Part], firing: Collection[Part] = ()
) -> list[Json]:
    """Worst first: those with an alert, then by AUC. Those with too few labels to rank come last."""
    summary, figures = basis.summary, groups_json(basis, basis.summary)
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


def timeline_json(model: ModelSpec, version: VersionFigures, segment: Part | None = None) -> list[Json]:
    """From the first period that has predictions to the last."""
    if model.columns.predicted_at is None:
        return []
    tallies = version.segment_timelines[segment] if segment else version.timeline
    summary = across_classes([summarize(tally) for tally in tallies])
    figures = groups_json(Basis.of(model, version.windows[0], probabilities=version.probabilities), summary)
    origin, width, count = version.periods
    used = np.flatnonzero(summary.predictions[:count]).tolist()
    return [
        {
            "from": moment(origin + period * width),
            "to": moment(origin + (period + 1) * width),
            **figures[period],
        }
        for period in (range(used[0], used[-1] + 1) if used else ())
    ]
