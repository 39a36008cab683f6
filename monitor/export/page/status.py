"""A model's state and its alerts. Only what is worded here is sent, since a driver's message may hold a secret."""

from collections.abc import Iterable
from math import inf

from monitor.evaluate.snapshot import AlertEvent, AlertId, Snapshot
from monitor.export.alert_kinds import ALERT_KINDS, leaders
from monitor.export.page.values import moment
from monitor.json_types import Json
from monitor.records.labels import REASONS
from monitor.times import SECOND

HISTORY_EVENTS = 200

STATES = {
    "firing": "Alerting",
    "source_down": "Source down",
    "state_down": "State down",
    "rows_missing": "Rows missing",
    "rejected": "Rows rejected",
    "not_ready": "Cannot tell yet",
    "empty": "No predictions",
    "loading": "Loading",
    "healthy": "Healthy",
}
"""The most urgent first."""


def worst_first(models: Iterable[Json]) -> list[Json]:
    """By state, then by how far the headline's AUC is below its baseline's, then by that AUC."""

    def rank(model: Json) -> tuple[int, float, float]:
        # An alert goes on firing while its source is down.
        urgency, headline = [*STATES].index("firing" if model["trouble"] else model["state"]), model["headline"]
        if not headline or (auc := headline["window"]["auc"]) is None:
            return urgency, inf, inf
        return urgency, auc - (headline["baseline_auc"] or auc), auc

    return sorted(models, key=rank)


def state_of(snapshot: Snapshot) -> str:
    health, findings = snapshot.health, snapshot.findings
    is_loading = findings is None and health.progress > 0 and health.polls > health.poll_failures
    if not health.source_up and (health.poll_failures or health.last_success) and not is_loading:
        return "source_down" if health.state_up else "state_down"
    if findings is None:
        return "loading"
    if findings.mostly_rejected:
        return "rejected"
    if any(status.firing for status in findings.alerts):
        return "firing"
    if health.audit_refused:
        return "rows_missing"
    if not findings.rows:
        return "empty"
    return "not_ready" if findings.blindness else "healthy"


def status_json(snapshot: Snapshot) -> Json:
    health, findings, state = snapshot.health, snapshot.findings, state_of(snapshot)
    return {
        "name": snapshot.name,
        "state": state,
        "state_text": STATES[state],
        "trouble": list(dict.fromkeys(_title(alert) for alert, leader in _leaders(snapshot).items() if not leader)),
        "cannot_judge": findings and findings.blindness,
        "as_of": moment(findings.at if findings else None),
        "interval_seconds": health.interval / SECOND,
        "progress": health.progress,
        "rows_read": health.rows_read,
        "rows": findings.rows if findings else 0,
        "rejected": [
            {"reason": reason, "rows": rows, "remedy": REASONS[reason]}
            for reason, rows in (findings.rejected.items() if findings else ())
            if rows
        ],
        "newest_prediction": moment(findings.newest_prediction if findings else None),
        "newest_label": moment(findings.newest_label if findings else None),
        "audit_refused": health.audit_refused,
    }


def alerts_json(snapshot: Snapshot) -> list[Json]:
    """Each alert on a whole version, and those on a segment or class that are firing. The leading ones come first."""
    statuses = snapshot.findings.alerts if snapshot.findings else []
    follows = _leaders(snapshot)
    by_id = {status.id: status for status in statuses if status.firing or not status.id.part}
    return [
        _identity(status.id)
        | {
            "state": "firing" if status.firing else "quiet" if status.ready and snapshot.can_tell else "not_ready",
            "since": moment(status.since),
            "evidence": status.evidence,
            "first_step": ALERT_KINDS[status.id.name].first_step if status.firing else None,
            "follows": follows.get(status.id),
        }
        for status in (by_id[alert] for alert in dict.fromkeys([*follows, *by_id]))
    ]


def history_json(events: tuple[AlertEvent, ...]) -> list[Json]:
    """Newest first."""
    return [
        _identity(event.id)
        | {
            "at": moment(event.at),
            "firing": event.firing,
            "fired_at": moment(event.fired_at),
            "evidence": event.evidence,
        }
        for event in reversed(events[-HISTORY_EVENTS:])
    ]


def _identity(alert: AlertId) -> Json:
    return {
        "alert": alert.name,
        "title": _title(alert),
        "version": alert.version,
        "window": alert.window,
        "part": alert.part and str(alert.part),
    }


def _title(alert: AlertId) -> str:
    """The history may hold a kind that another release had."""
    return ALERT_KINDS[alert.name].title if alert.name in ALERT_KINDS else alert.name


def _leaders(snapshot: Snapshot) -> dict[AlertId, str | None]:
    return leaders(status.id for status in (snapshot.findings.alerts if snapshot.findings else ()) if status.firing)
