"""Decides which alerts fire, remembers them, and records each change."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from monitor.aliases import Json
from monitor.arrays import Floats
from monitor.evaluate.alerts.evidence import PARTS, TOTAL, Evidence, Scope
from monitor.evaluate.alerts.rules import AUC_DROP, RULES, Against, Rule
from monitor.evaluate.alerts.staleness import Arrivals, Waits, describe_silence
from monitor.evaluate.alerts.verdict import bar_for_parts, enough_to_resolve, judged, next_state, raised_bar
from monitor.evaluate.alerts.wording import describe
from monitor.evaluate.snapshot import AlertEvent, AlertId, AlertStatus, Part
from monitor.settings.spec import ModelSpec
from monitor.settings.values import Window
from monitor.stats.summary import Summary
from monitor.times import DAY


@dataclass
class _Firing:
    since: int
    evidence: str
    last_bad: int = 0
    rows: float = 0
    """The sample size when it last looked bad."""


class AlertStates:
    """For each evaluation: `begin`, then judge each window and silence, then `end`."""

    def __init__(self, model: ModelSpec, saved: Json) -> None:
        self.statuses: list[AlertStatus] = []
        self.events: list[AlertEvent] = []
        """Changes that the caller has not taken yet."""
        self._model = model
        self._now = 0
        self._firing = {AlertId.from_json(item["id"]): _Firing(**item["state"]) for item in saved.get("firing", ())}
        self._waits = {name: Waits(**waits) for name, waits in saved.get("waits", {}).items()}
        self._baseline_setting: str = saved.get("baseline", "")
        self._evidence: dict[tuple[str, str], Evidence] = {}
        self._last_evidence = self._evidence

    def to_json(self) -> Json:
        return {
            "firing": [{"id": id_, "state": asdict(state)} for id_, state in self._firing.items()],
            "baseline": self._baseline_setting,
            "waits": {name: asdict(waits) for name, waits in self._waits.items()},
        }

    def firing_names(self, version: str) -> set[str]:
        return {alert.name for alert in self._firing if alert.version == version}

    def clear(self, version: str, now: int, why: str) -> None:
        """Resolve the alerts that were judged against a baseline which the version no longer has."""
        self._now, names = now, {rule.name for rule in RULES if rule.against_baseline}
        for alert in [alert for alert in self._firing if alert.version == version and alert.name in names]:
            self._resolve(alert, why)

    def begin(self, now: int) -> None:
        self._now, self.statuses = now, []
        self._last_evidence, self._evidence = self._evidence, {}
        if self._baseline_setting != (setting := repr(self._model.baseline)):
            self._baseline_setting = setting
            for version in sorted({alert.version for alert in self._firing}):
                self.clear(version, now, "The config names another baseline.")

    def end(self) -> None:
        for alert in self._firing.keys() - {status.id for status in self.statuses}:
            self._resolve(alert, "It is no longer watched.")

    def judge_window(
        self, version: str, window: Window, parts: Sequence[Part], evidence: Evidence, earlier: Callable[[], Evidence]
    ) -> None:
        if before := self._last_evidence.pop((version, window.name), None):
            evidence.reuse(before)
        self._evidence[version, window.name] = evidence
        for rule in RULES:
            settings = getattr(self._model.alerts, rule.name)
            wanted = not settings.windows or window.length in [other.length for other in settings.windows]
            if not (settings.enabled and wanted) or (
                Against.OTHER_VERSION in rule.measures and not self._model.columns.version
            ):
                continue
            classes = len(self._model.score_columns) if rule.each_class else 1
            whole = [AlertId(rule.name, version, window.name)]
            self._judge(rule, TOTAL, whole, raised_bar(rule.bar, classes), window, evidence, earlier)
            if rule.headline and parts:
                alerts = [AlertId(rule.name, version, window.name, part) for part in parts]
                self._judge(rule, PARTS, alerts, bar_for_parts(rule.bar, len(parts)), window, evidence, earlier)

    def judge_silence(self, name: str, what: str, arrivals: Arrivals) -> int | None:
        """Returns the newest arrival."""
        silence = self._waits.setdefault(name, Waits()).silence(arrivals, self._now)
        if getattr(self._model.alerts, name).enabled:
            alert = AlertId(name)
            if silence.stale:
                self._fire(alert, describe_silence(what, silence))
            elif alert in self._firing and silence.newest and silence.length <= silence.limit:
                self._resolve(alert, describe_silence(what, silence))
            self._report(alert, silence.ready)
        return silence.newest

    def detectable_drop(self, evidence: Evidence) -> float:
        by_run, seen = evidence.reckon(AUC_DROP, TOTAL, AUC_DROP.bar, 1)
        if not seen.ready[0]:
            return np.nan
        findings = [found for pairs in by_run.values() for found, _ in pairs if judged(found)[0]]
        return min(max(found.least, AUC_DROP.bar * float(found.error[0])) for found in findings)

    def _judge(
        self,
        rule: Rule,
        scope: Scope,
        alerts: list[AlertId],
        bar: float,
        window: Window,
        evidence: Evidence,
        earlier: Callable[[], Evidence],
    ) -> None:
        found, now = evidence.reckon(rule, scope, bar, len(alerts))
        if not found[1]:
            for alert in filter(self._firing.__contains__, alerts):
                self._resolve(alert, "There is no longer anything to hold it against.")
        states = [self._firing.get(alert) for alert in alerts]
        if any(states) or now.bad.any():
            labeled = Against.BASELINE_SCORES not in rule.measures
            rows = _sample_size(found[1][0][1].window, labeled=labeled)
            marks = np.array([(state.rows, self._now - state.last_bad) if state else (0, 0) for state in states], float)
            firing = next_state(
                np.array([state is not None for state in states]),
                now,
                lambda: earlier().reckon(rule, scope, bar, len(alerts)).look,
                enough_to_resolve(rows, marks[:, 0], marks[:, 1] / (window.length or DAY)),
            )
            for index, alert in enumerate(alerts):
                if firing[index] and now.bad[index]:
                    state = self._fire(alert, describe(found, index, bar, window, labeled=labeled))
                    state.last_bad, state.rows = self._now, float(rows[index])
                elif states[index] and not firing[index]:
                    self._resolve(alert, describe(found, index, bar, window, labeled=labeled))
        for alert, ready in zip(alerts, now.ready.tolist(), strict=True):
            self._report(alert, ready)

    def _fire(self, alert: AlertId, evidence: str) -> _Firing:
        if alert not in self._firing:
            self._firing[alert] = _Firing(self._now, evidence)
            self.events.append(AlertEvent(self._now, alert, True, evidence))
        self._firing[alert].evidence = evidence
        return self._firing[alert]

    def _resolve(self, alert: AlertId, evidence: str) -> None:
        self.events.append(AlertEvent(self._now, alert, False, evidence, self._firing.pop(alert).since))

    def _report(self, alert: AlertId, ready: bool) -> None:
        state = self._firing.get(alert)
        self.statuses.append(
            AlertStatus(alert, ready, state.since, state.evidence) if state else AlertStatus(alert, ready)
        )


def _sample_size(window: Summary, *, labeled: bool) -> Floats:
    return window.positives + window.negatives if labeled else window.predictions
