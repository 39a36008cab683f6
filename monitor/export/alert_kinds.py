"""What people are told of each kind of alert, and which firing alerts only follow from others."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from monitor.evaluate.snapshot import AlertId, Part


class AlertKind(NamedTuple):
    title: str
    first_step: str
    explains: tuple[str, ...] = ()
    """The kinds that it brings with it."""
    pages: bool = False
    """Whether the shipped Prometheus rules page for it. They warn of the others."""


_OF_RANKING = ("ks_drop", "precision_drop", "score_collapse", "miscalibration")

# fmt: off
ALERT_KINDS = {
    "predictions_stale": AlertKind(
        "Predictions have stopped", "Check the service that writes them.", ("labels_stale",)),
    "single_class": AlertKind(
        "A class has gone missing", "Check the label feed and the spelling of its labels.",
        ("class_imbalance", "precision_drop", "miscalibration")),
    "inverted": AlertKind(
        "The ranking is upside down", "Check for swapped labels, or set higher_score_means.",
        ("auc_drop", "version_regression", "auc_floor", *_OF_RANKING), pages=True),
    "auc_drop": AlertKind(
        "AUC has dropped", "Run aucmon explain to search every column for where it lies.",
        ("auc_floor", "estimated_auc_drop", *_OF_RANKING), pages=True),
    "version_regression": AlertKind(
        "A version ranks worse than its rival", "Compare the versions below, and consider rolling back.",
        _OF_RANKING, pages=True),
    "auc_floor": AlertKind(
        "AUC is below your limit", "See on the timeline whether it has fallen, or was always this low.",
        _OF_RANKING, pages=True),
    "score_collapse": AlertKind(
        "The scores have collapsed", "AUC cannot see this, but fixed thresholds no longer flag what they did.",
        ("precision_drop", "estimated_auc_drop", "score_drift", "miscalibration")),
    "ks_drop": AlertKind(
        "The classes are harder to tell apart", "Compare the histograms with the baseline's.",
        ("precision_drop",), pages=True),
    "class_imbalance": AlertKind(
        "The share of positives has changed", "Check the label feed before blaming the model.", ("miscalibration",)),
    "estimated_auc_drop": AlertKind(
        "The scores suggest a lower AUC",
        "This assumes that scores mean what they did: once labels are in, trust the AUC.", ("score_drift",)),
    "labels_stale": AlertKind(
        "Labels have stopped", "Check the job that writes them; until then AUC describes the past."),
    "precision_drop": AlertKind(
        "More of what is flagged is wrong", "See whether another threshold restores it.", pages=True),
    "miscalibration": AlertKind(
        "The probabilities no longer hold",
        "Compare the deciles' expected and observed rates, and recalibrate if the change is real."),
    "score_drift": AlertKind(
        "The scores have moved", "The inputs or the population have changed; labels will tell whether it matters."),
}
"""In the order in which they lead. None explains one above it."""
# fmt: on

_RANKS = {name: rank for rank, name in enumerate(ALERT_KINDS)}


def leaders(firing: Iterable[AlertId]) -> dict[AlertId, str | None]:
    """The alerts, the one that explains most first, each with the name of the leading alert that it follows from."""
    found: dict[AlertId, str | None] = {}
    causes: defaultdict[Part | None, list[AlertId]] = defaultdict(list)
    for alert in sorted(firing, key=lambda alert: (alert.part is not None, _RANKS[alert.name])):
        # Trouble in one segment or class explains nothing outside it.
        cause = next((cause for cause in (*causes[None], *causes[alert.part]) if _explains(cause, alert)), None)
        found[alert] = cause and (found[cause] or cause.name)
        causes[alert.part].append(alert)
    return found


def _explains(cause: AlertId, alert: AlertId) -> bool:
    return cause.version == alert.version and alert.name in ALERT_KINDS[cause.name].explains
