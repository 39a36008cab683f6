"""Whether a report lets a pipeline go on. What cannot be told does not."""

from collections.abc import Iterator

from monitor.errors import AucmonError
from monitor.json_types import Json


class GateError(AucmonError):
    """A model has failed what was asked of it, or its data cannot tell."""

    exit_status = 3


def hold_to_gate(models: list[Json], *, fail_on_alert: bool, min_auc: float | None) -> None:
    reasons = []
    for model in models:
        own = [*_alerts(model)] if fail_on_alert else []
        if min_auc is not None:
            own += _low_aucs(model, min_auc)
        reasons += [f"{model['name']}: {reason}" for reason in dict.fromkeys(own)]
    if reasons:
        raise GateError("; ".join(reasons))


def _alerts(model: Json) -> Iterator[str]:
    if firing := dict.fromkeys(alert["alert"] for alert in model["alerts"] if alert["state"] == "firing"):
        yield f"{', '.join(firing)} {'are' if len(firing) > 1 else 'is'} firing"
    elif model["state"] != "healthy":
        cause = model["cannot_judge"] if model["state"] == "not_ready" else model["state_text"].lower()
        yield f"cannot tell: {cause}"


def _low_aucs(model: Json, least: float) -> Iterator[str]:
    """Each version is held to it: over the reported period, or else the served ones over their longest window."""
    from monitor.evaluate.comparing.matching import MIN_LABELS

    if model["state"] in ("rejected", "rows_missing"):
        yield f"cannot tell: {model['state_text'].lower()}"
        return
    if model["cohorts"] is None:
        periods = {version["name"]: _longest(version) for version in model["versions"] if version["served"]}
    else:
        periods = {cohort["version"]: cohort for cohort in model["cohorts"] if cohort["name"] == "total"}
    if not periods:
        yield "cannot tell: there are no predictions"
    for version, period in periods.items():
        of_version = f" of version {version}" if version else ""
        if period["auc"] is None or not period["enough_labels"]:
            yield f"cannot tell: the AUC{of_version} needs {MIN_LABELS} labels of each class"
        elif not period["auc"] >= least:
            yield f"the AUC{of_version} is {period['auc']:.4f}, below {least:g}"


def _longest(version: Json) -> Json:
    """Windows end together, so it is the one with the most rows."""
    windows: list[Json] = [window for window in version["windows"] if window["name"] != "baseline"]
    return max(windows, key=lambda window: (window["positives"] or 0) + (window["negatives"] or 0))
