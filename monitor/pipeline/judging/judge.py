"""Decides which alerts fire, remembers them, and records each change."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from monitor.alerts.comparison import Comparison, Finding
from monitor.alerts.rules import AUC_DROP, RULES, Against, Rule
from monitor.alerts.silence import Arrivals, Silence
from monitor.alerts.verdict import RUN_LENGTHS, Look, enough_to_resolve, judged, look, next_state, raised_bar
from monitor.pipeline.judging.evidence import PARTS, TOTAL, Evidence, Scope
from monitor.pipeline.judging.wording import describe, describe_silence
from monitor.pipeline.snapshot import AlertEvent, AlertId, AlertStatus, Part
from monitor.settings.schema import Model
from monitor.settings.values import Window
from monitor.state.documents import Json
from monitor.stats.arrays import Floats
from monitor.times import DAY

_REMEMBERED_DAYS = 35


@dataclass
class _Firing:
    since: int
    evidence: str
    last_bad: int = 0
    rows: float = 0
    """The sample size when it last looked bad."""


class Judge:
    """For each assessment: `begin`, then judge each window and silence, then `end`."""

    def __init__(self, model: Model, saved: Json) -> None:
        self.statuses: list[AlertStatus] = []
        self.events: list[AlertEvent] = []
        """Changes that the caller has not taken yet."""
        self._model = model
        self._now = 0
        self._firing = {AlertId.from_json(item["id"]): _Firing(**item["state"]) for item in saved.get("firing", ())}
        self._waits: dict[str, dict[str, int]] = saved.get("waits", {})
        self._silences: dict[str, Silence] = {}

    def to_json(self) -> Json:
        return {
            "firing": [{"id": id_, "state": asdict(state)} for id_, state in self._firing.items()],
            "waits": self._waits,
        }

    def firing_names(self, version: str) -> set[str]:
        return {alert.name for alert in self._firing if alert.version == version}

    def clear(self, version: str, now: int, why: str) -> None:
        self._now = now
        for alert in [alert for alert in self._firing if alert.version == version and alert.window]:
            self._resolve(alert, why)

    def begin(self, now: int) -> None:
        self._now, self.statuses = now, []

    def end(self) -> None:
        for alert in self._firing.keys() - {status.id for status in self.statuses}:
            self._resolve(alert, "It is no longer watched.")

    def judge_window(
        self, version: str, window: Window, parts: Sequence[Part], evidence: Evidence, earlier: Callable[[], Evidence]
    ) -> None:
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
                self._judge(rule, PARTS, alerts, raised_bar(rule.bar, 4 * len(parts)), window, evidence, earlier)

    def judge_silence(self, name: str, what: str, arrivals: Arrivals) -> int | None:
        """Returns the newest arrival."""
        waits = self._waits.setdefault(name, {})
        before = self._silences.get(name)
        silence = arrivals.silence(self._now, max(waits.values(), default=0))
        if before and before.newest and silence.newest and silence.newest - before.newest > 0:
            self._note_wait(waits, before, silence)
            silence = arrivals.silence(self._now, max(waits.values(), default=0))
        self._silences[name] = silence
        if silence.newest:
            arrivals.forget_before(silence.newest)
        if getattr(self._model.alerts, name).enabled:
            alert = AlertId(name)
            if silence.stale:
                self._fire(alert, describe_silence(what, silence))
            elif alert in self._firing and silence.newest and silence.length <= silence.limit:
                self._resolve(alert, describe_silence(what, silence))
            self._report(alert, silence.ready)
        return silence.newest

    def detectable_drop(self, evidence: Evidence) -> float:
        settings = self._model.alerts.auc_drop
        for found, _ in evidence.findings(AUC_DROP, settings, TOTAL):
            if judged(found)[0]:
                return max(settings.min_drop, AUC_DROP.bar * float(found.error[0]))
        return np.nan

    def _note_wait(self, waits: dict[str, int], before: Silence, after: Silence) -> None:
        """Rows loaded long after their own times leave no gap among those times, so only waiting shows it."""
        today = self._now // DAY
        if before.length > max(after.usual, after.limit // 3):
            waits[str(today)] = before.length
        for day in [day for day in waits if int(day) < today - (_REMEMBERED_DAYS if waits[day] > 7 * DAY else 7)]:
            del waits[day]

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
        settings, bars = getattr(self._model.alerts, rule.name), np.full(len(alerts), bar)
        found = _findings(evidence, rule, settings, scope)
        now = _look(found, bars)
        states = [self._firing.get(alert) for alert in alerts]
        if any(states) or now.bad.any():
            labeled = Against.BASELINE_SCORES not in rule.measures
            rows = _sample_size(found[1], len(alerts), labeled=labeled)
            marks = np.array([(state.rows, self._now - state.last_bad) if state else (0, 0) for state in states], float)
            firing = next_state(
                np.array([state is not None for state in states]),
                now,
                lambda: _look(_findings(earlier(), rule, settings, scope), bars),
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


_ByRun = dict[int, Sequence[tuple[Finding, Comparison]]]


def _findings(evidence: Evidence, rule: Rule, settings: Any, scope: Scope) -> _ByRun:
    runs = [run for run in RUN_LENGTHS if evidence.has_run(run)] if rule.headline and scope == TOTAL else []
    return {run: evidence.findings(rule, settings, scope, run) for run in (1, *runs)}


def _look(by_run: _ByRun, bars: Floats) -> Look:
    of_runs = [found for run, pairs in by_run.items() if run > 1 for found, _ in pairs]
    return look([found for found, _ in by_run[1]], bars, of_runs)


def _sample_size(pairs: Sequence[tuple[Finding, Comparison]], groups: int, *, labeled: bool) -> Floats:
    if not pairs:
        return np.zeros(groups)
    window = pairs[0][1].window
    return window.positives + window.negatives if labeled else window.predictions
