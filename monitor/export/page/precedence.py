"""Which firing alerts lead, and which only follow from those."""

from collections import defaultdict
from collections.abc import Iterable

from monitor.evaluate.snapshot import AlertId, Part

_OF_RANKING = ("ks_drop", "precision_drop", "score_collapse", "miscalibration")

EXPLAINS: dict[str, tuple[str, ...]] = {
    "predictions_stale": ("labels_stale",),
    "single_class": ("class_imbalance", "precision_drop", "miscalibration"),
    "inverted": ("auc_drop", "version_regression", "auc_floor", *_OF_RANKING),
    "auc_drop": ("auc_floor", "estimated_auc_drop", *_OF_RANKING),
    "version_regression": _OF_RANKING,
    "auc_floor": _OF_RANKING,
    "score_collapse": ("precision_drop", "estimated_auc_drop", "score_drift", "miscalibration"),
    "ks_drop": ("precision_drop",),
    "class_imbalance": ("precision_drop", "miscalibration"),
    "estimated_auc_drop": ("score_drift",),
}
"""What each alert brings with it, in the order in which they lead. None explains one above it."""

_RANKS = {name: rank for rank, name in enumerate(EXPLAINS)}


def leaders(firing: Iterable[AlertId]) -> dict[AlertId, str | None]:
    """The alerts, the one that explains most first, each with the name of the leading alert that it follows from."""
    found: dict[AlertId, str | None] = {}
    causes: defaultdict[Part | None, list[AlertId]] = defaultdict(list)
    for alert in sorted(firing, key=lambda alert: (alert.part is not None, _RANKS.get(alert.name, len(_RANKS)))):
        # Trouble in one segment or class explains nothing outside it.
        cause = next((cause for cause in (*causes[None], *causes[alert.part]) if _explains(cause, alert)), None)
        found[alert] = cause and (found[cause] or cause.name)
        causes[alert.part].append(alert)
    return found


def _explains(cause: AlertId, alert: AlertId) -> bool:
    return cause.version == alert.version and alert.name in EXPLAINS.get(cause.name, ())
