"""Which firing alerts lead, and which only follow from those."""

from collections.abc import Iterable

from monitor.evaluate.snapshot import AlertId

_OF_RANKING = ("ks_drop", "precision_drop", "score_collapse")

EXPLAINS: dict[str, tuple[str, ...]] = {
    "predictions_stale": ("labels_stale",),
    "single_class": ("class_imbalance", "precision_drop"),
    "inverted": ("auc_drop", "version_regression", "auc_floor", *_OF_RANKING),
    "auc_drop": ("auc_floor", "estimated_auc_drop", *_OF_RANKING),
    "version_regression": _OF_RANKING,
    "auc_floor": _OF_RANKING,
    "score_collapse": ("precision_drop", "estimated_auc_drop", "score_drift"),
    "ks_drop": ("precision_drop",),
    "class_imbalance": ("precision_drop",),
    "estimated_auc_drop": ("score_drift",),
}
"""What each alert brings with it, in the order in which they lead. None explains one above it."""

_RANKS = {name: rank for rank, name in enumerate(EXPLAINS)}


def leaders(firing: Iterable[AlertId]) -> dict[AlertId, str | None]:
    """The alerts, the one that explains most first, each with the name of the leading alert that it follows from."""
    found: dict[AlertId, str | None] = {}
    causes: list[AlertId] = []
    for alert in sorted(firing, key=lambda alert: (alert.part is not None, _RANKS.get(alert.name, len(_RANKS)))):
        cause = next((cause for cause in causes if _explains(cause, alert)), None)
        found[alert] = cause and (found[cause] or cause.name)
        # Trouble in one segment or class explains nothing about the whole.
        if alert.part is None:
            causes.append(alert)
    return found


def _explains(cause: AlertId, alert: AlertId) -> bool:
    return cause.version == alert.version and alert.name in EXPLAINS.get(cause.name, ())
