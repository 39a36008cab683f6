"""A model's report as flat tables, for CSV and the terminal."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from monitor.aliases import Json

_PLACE = ("model", "version", "period")
_RANKING = ("positives", "negatives", "unlabeled", "positive_ratio", "auc", "auc_low", "auc_high", "gini", "ks")


class Table(NamedTuple):
    columns: tuple[str, ...]
    rows: Callable[[Json], Iterator[Json]]
    """A row may lack some of the columns, or have more."""


def periods(report: Json) -> Iterator[Json]:
    """The cohorts if any were asked for, else the windows."""
    windows = (window | {"version": version["name"]} for version in report["versions"] for window in version["windows"])
    for period in windows if report["cohorts"] is None else report["cohorts"]:
        yield period | {"model": report["name"], "period": period["name"]}


def _figures(report: Json) -> Iterator[Json]:
    for period in periods(report):
        top = [score["deciles"][0]["lift"] for score in period["scores"] if score["deciles"]]
        yield period | {"top_decile_lift": None if report["classes"] or not top else top[0]}


def _classes(report: Json) -> Iterator[Json]:
    for period in periods(report):
        for score in period["scores"]:
            yield {key: period[key] for key in _PLACE} | score


def _of_each_class(field: str) -> Callable[[Json], Iterator[Json]]:
    def rows(report: Json) -> Iterator[Json]:
        for score in _classes(report):
            for row in score[field]:
                yield {key: score[key] for key in (*_PLACE, "class")} | row

    return rows


def _alerts(report: Json) -> Iterator[Json]:
    return (alert | {"model": report["name"]} for alert in report["alerts"])


TABLES = {
    "figures": Table(
        (
            *(*_PLACE, "from", "to", "predictions", *_RANKING),
            *("average_precision", "psi", "top_decile_lift", "immature", "complete"),
        ),
        _figures,
    ),
    "classes": Table((*_PLACE, "class", *_RANKING), _classes),
    "deciles": Table(
        (
            *(*_PLACE, "class", "decile", "threshold", "share", "positives", "negatives", "positive_ratio"),
            *("lift", "cumulative_share", "cumulative_recall", "cumulative_lift"),
        ),
        _of_each_class("deciles"),
    ),
    "thresholds": Table(
        (*_PLACE, "class", "rule", "threshold", "recall", "false_positive_rate", "precision", "f1", "flagged_ratio"),
        _of_each_class("advice"),
    ),
    "alerts": Table(("model", "version", "window", "part", "alert", "state", "since", "evidence"), _alerts),
}
