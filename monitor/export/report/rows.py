"""A model's report as flat tables, for CSV and the terminal."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from monitor.evaluate.figure_spec import Figure, On
from monitor.evaluate.figures import RATES, figures_on
from monitor.json_types import Json

_PLACE = ("model", "version", "period")
_RANKING = ("positives", "negatives", "unlabeled", "positive_ratio", "auc", "auc_low", "auc_high", "gini", "ks")


class Table(NamedTuple):
    columns: tuple[str, ...]
    rows: Callable[[Json], Iterator[Json]]
    """A row may lack some of the columns, or have more."""
    figures: Sequence[Figure] = ()
    """Those that `columns` lacks come after them, so that no column ever moves."""


def figure_columns(figures: Iterable[Figure], rows: list[Json]) -> dict[str, Figure]:
    """A figure that has labels takes a column for each of their values, such as `recall@0.5`."""
    keys = dict.fromkeys(key for row in rows for key, value in row.items() if "@" in key or value is not None)
    return {
        key: figure
        for figure in figures
        for key in ([key for key in keys if key.partition("@")[0] == figure.key] if figure.by else [figure.key])
    }


def _flat(row: Json) -> Json:
    flat: Json = {}
    for key, value in row.items():
        flat |= _flat({f"{key}@{at}": item for at, item in value.items()}) if isinstance(value, dict) else {key: value}
    return flat


def periods(report: Json) -> Iterator[Json]:
    """The cohorts if any were asked for, else the windows."""
    windows = (window | {"version": version["name"]} for version in report["versions"] for window in version["windows"])
    for period in windows if report["cohorts"] is None else report["cohorts"]:
        yield period | {"model": report["name"], "period": period["name"]}


def _figures(report: Json) -> Iterator[Json]:
    for period in periods(report):
        top = [score["deciles"][0]["lift"] for score in period["scores"] if score["deciles"]]
        yield _flat(period) | {"top_decile_lift": None if report["classes"] or not top else top[0]}


def _classes(report: Json) -> Iterator[Json]:
    for period in periods(report):
        for score in period["scores"]:
            yield {key: period[key] for key in _PLACE} | _flat(score)


def _segments(report: Json) -> Iterator[Json]:
    for period in periods(report):
        for part in period["parts"]:
            if part["segment"] is not None:
                yield {key: period[key] for key in _PLACE} | _flat(part)


def _of_each_class(field: str) -> Callable[[Json], Iterator[Json]]:
    def rows(report: Json) -> Iterator[Json]:
        for score in _classes(report):
            for row in score[field]:
                yield {key: score[key] for key in (*_PLACE, "class")} | row

    return rows


def _confusion(report: Json) -> Iterator[Json]:
    for period in periods(report):
        for true, cells in (period["class_confusion"] or {}).items():
            for predicted, rows in cells.items():
                yield {key: period[key] for key in _PLACE} | {"class": true, "predicted": predicted, "rows": rows or 0}


def _alerts(report: Json) -> Iterator[Json]:
    return (alert | {"model": report["name"]} for alert in report["alerts"])


TABLES = {
    "figures": Table(
        (
            *(*_PLACE, "from", "to", "predictions", *_RANKING),
            *("average_precision", "psi", "top_decile_lift", "immature", "complete"),
        ),
        _figures,
        figures_on(On.REPORTS),
    ),
    "segments": Table((*_PLACE, "segment", "value", *_RANKING, "baseline_auc"), _segments, figures_on(On.PART_REPORTS)),
    "classes": Table((*_PLACE, "class", *_RANKING), _classes, figures_on(On.PART_REPORTS)),
    "deciles": Table(
        (
            *(*_PLACE, "class", "decile", "threshold", "share", "positives", "negatives", "positive_ratio"),
            *("lift", "cumulative_share", "cumulative_recall", "cumulative_lift", "first_decile"),
            *("expected_ratio", "positive_ratio_low", "positive_ratio_high"),
        ),
        _of_each_class("deciles"),
    ),
    "thresholds": Table(
        (*_PLACE, "class", "rule", "threshold", *(figure.key for figure in RATES)), _of_each_class("advice")
    ),
    "confusion": Table((*_PLACE, "class", "predicted", "rows"), _confusion),
    "alerts": Table(("model", "version", "window", "part", "alert", "state", "since", "evidence", "follows"), _alerts),
}
