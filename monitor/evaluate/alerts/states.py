"""Decides which alerts fire, remembers them, and records each change."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache

import numpy as np

from monitor.arrays import Floats, Mask
from monitor.evaluate.alerts.evidence import PARTS, TOTAL, Evidence, Scope
from monitor.evaluate.alerts.judging import Past, judge
from monitor.evaluate.alerts.rules import RULES, Against, Rule
from monitor.evaluate.alerts.staleness import Arrivals, Silence, Waits, describe_silence
from monitor.evaluate.alerts.verdict import bar_for_parts, enough_to_resolve, next_state, raised_bar, steps_within
from monitor.evaluate.alerts.wording import describe
from monitor.evaluate.snapshot import AlertEvent, AlertId, AlertStatus, Part
from monitor.json_types import Json, validated
from monitor.settings.spec import ModelSpec
from monitor.settings.values import Window
from monitor.stats.summary import Summary
from monitor.times import DAY, NO_TIME, spell_duration

_AGAINST_A_BASELINE = {rule.name for rule in RULES if rule.needs_baseline}
_OUTLIVING_VERSIONS = {rule.name for rule in RULES if rule.outlives_versions}


@dataclass
class _Firing:
    since: int
    evidence: str
    last_bad: int = 0
    rows: float = 0
    """The sample size when it last looked bad."""


@dataclass
class _StoredAlert:
    id: AlertId
    state: _Firing


@dataclass
class _Stored:
    firing: list[_StoredAlert] = field(default_factory=list)
    ended: list[tuple[AlertId, int]] = field(default_factory=list)
    waits: dict[str, Waits] = field(default_factory=dict)


class AlertStates:
    """For each evaluation: `begin`, judge each silence, `hand_over`, judge or `skip` each window, and `end`."""

    def __init__(self, model: ModelSpec, saved: Json) -> None:
        self.statuses: list[AlertStatus] = []
        self.events: list[AlertEvent] = []
        """Changes that the caller has not taken yet."""
        self._model = model
        self._now = 0
        stored = validated(saved, _Stored)
        self._firing = {item.id: item.state for item in stored.firing}
        self._waits = stored.waits
        self._ended = dict(stored.ended)
        self._inherited: dict[AlertId, _Firing] = {}
        self._have_fired = {alert.name for alert in (*self._firing, *self._ended)}
        self._rules = {window: list(_rules_for(model, window)) for window in model.windows}

    def to_json(self) -> Json:
        return {
            "firing": [{"id": id_, "state": asdict(state)} for id_, state in self._firing.items()],
            "ended": list(self._ended.items()),
            "waits": {name: asdict(waits) for name, waits in self._waits.items()},
        }

    @property
    def any_fires_on_a_window(self) -> bool:
        return any(alert.window for alert in self._firing)

    def past(self, alerts: Sequence[AlertId], window: Window) -> Past:
        if alerts[0].name not in self._have_fired:
            return _no_past(len(alerts))
        since = NO_TIME if window.length is None else self._now - window.length
        return Past(
            np.array([alert in self._firing or alert in self._inherited for alert in alerts]),
            np.array([self._ended.get(_kind(alert), NO_TIME) > since for alert in alerts]),
        )

    def clear(self, now: int, why: str) -> None:
        """Resolve the alerts that were judged against a baseline which the model no longer has."""
        self._now = now
        for alert in [alert for alert in self._firing if alert.name in _AGAINST_A_BASELINE]:
            self._resolve(alert, why)

    def begin(self, now: int) -> None:
        self._now, self.statuses, self._inherited = now, [], {}

    def hand_over(self, served: Collection[str], heir: str) -> None:
        """A version that is no longer served has no alerts. Those about the model pass to its heir."""
        for alert in [alert for alert in self._firing if alert.window and alert.version not in served]:
            why = f"It is no longer served; version {heir} is."
            if alert.name in _OUTLIVING_VERSIONS:
                self._inherited[alert._replace(version=heir)] = self._firing[alert]
            self._resolve(alert, why)

    def end(self) -> None:
        for alert in self._firing.keys() - {status.id for status in self.statuses if status.firing}:
            self._resolve(alert, "It is no longer watched.")

    def judge_window(
        self, window: Window, parts: Sequence[Part], evidence: Evidence, earlier: Callable[[], Evidence]
    ) -> None:
        version = evidence.subject.version.name
        for rule in self._rules[window]:
            classes = len(self._model.score_columns) if rule.each_class else 1
            whole = [AlertId(rule.name, version, window.name)]
            self._judge(rule, TOTAL, whole, raised_bar(rule.bar, classes), window, evidence, earlier)
            if rule.by_part and parts:
                alerts = [AlertId(rule.name, version, window.name, part) for part in parts]
                self._judge(rule, PARTS, alerts, bar_for_parts(rule.bar, len(parts)), window, evidence, earlier)

    def skip(self, version: str, window: Window) -> None:
        """For a version that is still exported, but no longer served."""
        for rule in self._rules[window]:
            self._report(AlertId(rule.name, version, window.name), ready=False)

    def judge_silence(self, name: str, what: str, arrivals: Arrivals) -> Silence:
        silence = self._waits.setdefault(name, Waits()).silence(arrivals, self._now)
        if getattr(self._model.alerts, name).enabled:
            alert = AlertId(name)
            if silence.stale:
                self._fire(alert, describe_silence(what, silence))
            elif alert in self._firing and silence.newest and silence.length <= silence.limit:
                self._resolve(alert, describe_silence(what, silence))
            self._report(alert, silence.ready)
        return silence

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
        past = self.past(alerts, window)
        cases, now, *_ = judge(evidence, rule, scope, window, bar, past)
        if not cases:
            for alert in filter(self._firing.__contains__, alerts):
                self._resolve(alert, "There is no longer anything to hold it against.")
        elif np.count_nonzero(past.firing | now.bad):
            states = [self._firing.get(alert) or self._inherited.get(alert) for alert in alerts]
            rows = _sample_size(cases[0].observations[0].compared.window, labeled=rule.needs_labels)
            marks = np.array([(state.rows, self._now - state.last_bad) if state else (0, 0) for state in states], float)
            firing = next_state(
                past.firing,
                now,
                lambda: judge(earlier(), rule, scope, window, bar, past).look,
                enough_to_resolve(rows, marks[:, 0], marks[:, 1] / (window.length or DAY)),
            )
            for index, (alert, state) in enumerate(zip(alerts, states, strict=True)):
                if firing[index] and now.bad[index]:
                    self._fire(alert, describe(cases, index, bar, window, labeled=rule.needs_labels))
                    self._firing[alert].last_bad, self._firing[alert].rows = self._now, float(rows[index])
                elif firing[index] and state and alert not in self._firing:
                    self._fire(alert, state.evidence)
                    self._firing[alert] = replace(state, since=self._now)
                elif alert in self._firing and not firing[index]:
                    self._resolve(alert, describe(cases, index, bar, window, labeled=rule.needs_labels))
            self._end_the_stranded(rule, scope, alerts, ~now.ready, bar, window, evidence)
        for alert, ready in zip(alerts, now.ready.tolist(), strict=True):
            self._report(alert, ready)

    def _end_the_stranded(
        self,
        rule: Rule,
        scope: Scope,
        alerts: list[AlertId],
        cannot_tell: Mask,
        bar: float,
        window: Window,
        evidence: Evidence,
    ) -> None:
        """A window that fired in a rush may never be so full again, so the rows since it last looked bad stand in."""
        for index in np.flatnonzero(cannot_tell).tolist():
            if (state := self._firing.get(alerts[index])) is None:
                continue
            length = max(steps_within(evidence.subject.history.now - state.last_bad), default=0)
            if window.length and length > window.length:
                since = Window(spell_duration(length), length)
                cases, seen, *_ = judge(evidence, rule, scope, since, bar, self.past(alerts, window))
                if seen.recovered[index]:
                    rows = _sample_size(cases[0].observations[0].compared.window, labeled=rule.needs_labels)
                    if enough_to_resolve(rows, np.array(state.rows), np.array(length / window.length))[index]:
                        self._resolve(alerts[index], describe(cases, index, bar, since, labeled=rule.needs_labels))

    def _fire(self, alert: AlertId, evidence: str) -> None:
        if alert not in self._firing:
            self._firing[alert] = _Firing(self._now, evidence)
            self._have_fired.add(alert.name)
            self.events.append(AlertEvent(self._now, alert, True, evidence))
        self._firing[alert].evidence = evidence

    def _resolve(self, alert: AlertId, evidence: str) -> None:
        self.events.append(AlertEvent(self._now, alert, False, evidence, self._firing.pop(alert).since))
        self._ended[_kind(alert)] = self._now

    def _report(self, alert: AlertId, ready: bool) -> None:
        state = self._firing.get(alert)
        self.statuses.append(
            AlertStatus(alert, ready, state.since, state.evidence) if state else AlertStatus(alert, ready)
        )


def _rules_for(model: ModelSpec, window: Window) -> Iterator[Rule]:
    for rule in RULES:
        settings = getattr(model.alerts, rule.name)
        wanted = not settings.windows or window.length in [other.length for other in settings.windows]
        if settings.enabled and wanted and (model.columns.version or Against.OTHER_VERSION not in rule.measures):
            yield rule


@cache
def _no_past(groups: int) -> Past:
    return Past(*np.zeros((2, groups), bool))


def _kind(alert: AlertId) -> AlertId:
    return AlertId(alert.name, part=alert.part)


def _sample_size(window: Summary, *, labeled: bool) -> Floats:
    return window.positives + window.negatives if labeled else window.predictions
