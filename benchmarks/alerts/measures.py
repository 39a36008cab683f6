"""What is measured, each as the rows of a table."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from math import factorial
from typing import NamedTuple
from zlib import crc32

import numpy as np

from benchmarks.alerts import lives, rivals, scenarios
from benchmarks.alerts.replay import replay
from benchmarks.alerts.rows import Life, Rows
from benchmarks.alerts.scenarios import Scenario
from benchmarks.alerts.streams import MODEL, draw
from benchmarks.alerts.watching import DEFAULT_RULES, Course, Watcher
from monitor.arrays import Mask
from monitor.evaluate.alerts.rules import AUC_DROP, Rule
from monitor.evaluate.snapshot import Findings
from monitor.export.alert_kinds import ALERT_KINDS
from monitor.records.names import Names
from monitor.times import DAY, HOUR, SECOND, Span, spell_duration, union

Row = tuple[object, ...]

_YEAR = 365 * DAY
_POLL = 30 * SECOND
_NEAR_MISS = 1
_PAGES = {name for name, kind in ALERT_KINDS.items() if kind.pages}


class _Look(NamedTuple):
    day: float
    firing: set[str]
    is_blind: bool
    drop_is_plain: bool


def incidents(firing: Mask) -> int:
    """Unbroken stretches of firing."""
    return int((np.diff(firing.astype(int), prepend=0) > 0).sum())


def rate(count: int, years: float) -> str:
    """A year, with the exact 95% interval for a Poisson count."""
    means = np.linspace(0, 3 * count + 10, 10_001)
    terms = np.cumsum([np.exp(-means) * means**k / float(factorial(k)) for k in range(count + 1)], axis=0)
    low, high = means[(terms[-2] < 0.975).argmax()] if count else 0, means[(terms[-1] < 0.025).argmax()]
    return f"{count / years:.2f} ({low / years:.2f} to {high / years:.2f})"


class Measures:
    def __init__(self, seed: int, scale: float) -> None:
        self._seed = seed
        self._scale = scale

    def false_incidents(self) -> Iterator[Row]:
        yield "healthy stream", "model-years", "aucmon", "a year", "3-sigma, a year", "`auc_drop` ready", "from"
        all_ours, all_theirs, all_years = 0, 0, 0.0
        for scenario in (scenarios.INDEPENDENT, *scenarios.HAZARDS):
            ours, theirs, ready, causes = 0, 0, [], set()
            for watcher in self._models(scenario):
                courses = watcher.watch() | watcher.silences()
                auc_drops = [course for alert, course in courses.items() if alert.name == AUC_DROP.name]
                ours += incidents(_any_firing(courses.values()))
                theirs += incidents(rivals.three_sigma(watcher.stream))
                ready.append(np.any([course.ready for course in auc_drops], axis=0).mean())
                causes |= {alert.name for alert, course in courses.items() if course.firing.any()}
            years = len(ready) * scenario.watched / _YEAR
            all_ours, all_theirs, all_years = all_ours + ours, all_theirs + theirs, all_years + years
            counts = f"{years:.0f}", ours, f"{ours / years:.2f}", f"{theirs / years:.0f}"
            yield scenario.name, *counts, f"{np.mean(ready):.0%}", _listed(causes)
        yield (
            "**pooled**",
            f"{all_years:.0f}",
            all_ours,
            rate(all_ours, all_years),
            f"{all_theirs / all_years:.0f}",
            "",
            "",
        )

    def cadence(self) -> Iterator[Row]:
        yield "looks apart", "model-years", "false incidents", "a year"
        healthy = replace(scenarios.INDEPENDENT, models=96, step=_POLL)
        counts, years = np.zeros(2, int), 0.0
        for seed in self._seeds(healthy):
            (stream,) = draw(healthy, random := np.random.default_rng(seed))
            both = Watcher([stream.coarser(scenarios.STEP)], random), Watcher([stream], random)
            years += healthy.watched / _YEAR
            for span in _near_misses(both[0]):
                counts += [incidents(_any_firing(watcher.watch(during=span).values())) for watcher in both]
        for step, count in zip((scenarios.STEP, _POLL), counts.tolist(), strict=True):
            yield spell_duration(step), f"{years:.0f}", count, rate(count, years)

    def detection(self) -> Iterator[Row]:
        yield "drop", "models", "rule", "median", "9 in 10 within", "then firing"
        for scenario in (scenarios.LARGE_DROP, scenarios.SMALL_DROP, *scenarios.HARDER_DROPS):
            firings: dict[str, list[Mask]] = {}
            for watcher in self._models(scenario):
                by_rule = {"`auc_drop`": _firing(watcher, [AUC_DROP]), "3-sigma": rivals.three_sigma(watcher.stream)}
                if scenario.flagged_first:
                    by_rule["any page"] = _firing(watcher, [rule for rule in DEFAULT_RULES if rule.name in _PAGES])
                for rule, firing in by_rule.items():
                    firings.setdefault(rule, []).append(firing)
            for rule, each in firings.items():
                then = [firing[firing.argmax() :].mean() for firing in each if firing.any()]
                yield scenario.name, len(each), rule, *_delays(each, scenario.step), f"{np.mean(then):.1%}"

    def resolving(self) -> Iterator[Row]:
        """By the daemon's own evaluator, which also shows whether the shortcut starts its alerts at the same looks."""
        yield "after 12 hours of a drop of 0.03", "models", "fired", "as by the shortcut", "median", "9 in 10 within"
        for scenario in (scenarios.RECOVERY, scenarios.DATA_STOPS):
            change = (scenario.drop_lasts or scenario.data_lasts or 0) // scenario.step
            watched, agreeing, firings = 0, 0, []
            for watcher in self._models(scenario):
                stream, watched = watcher.stream, watched + 1
                looks = replay(MODEL, stream.records(), Names({}), (end * stream.step for end in stream.watch))
                states = (AUC_DROP.name in _names(findings) for findings in looks)
                before = np.array([next(states) for _ in range(change)])
                agreeing += before.argmax() == _firing(watcher, [AUC_DROP])[:change].argmax()
                if before[-1]:
                    firings.append(np.arange(len(stream.watch) - change) >= len(list(takewhile(bool, states))))
            yield scenario.name, watched, len(firings), agreeing, *_delays(firings, scenario.step)

    def healthy_lives(self) -> Iterator[Row]:
        yield "healthy life", "model-weeks", "false pages", "time paging", "time blind", "what fired"
        for life in (*lives.HEALTHY, lives.BOT):
            each = list(self._lives(life))
            looks = [look for one in each for look in one]
            pages = sum(incidents(np.array([bool(look.firing & _PAGES) for look in one])) for one in each)
            paging = np.mean([bool(look.firing & _PAGES) for look in looks])
            blind, fired = np.mean([look.is_blind for look in looks]), (name for look in looks for name in look.firing)
            yield (
                life.name,
                f"{len(each) * life.watched / 7:.1f}",
                pages,
                f"{paging:.0%}",
                f"{blind:.0%}",
                _listed(fired),
            )

    def bad_lives(self) -> Iterator[Row]:
        yield "bad life", "plain on day", "first page on day", 'then "Healthy"', "then paging"
        for life in lives.BAD:
            looks = [look for one in self._lives(life) for look in one]
            plain, paging = (
                [look for look in looks if look.drop_is_plain],
                [look for look in looks if look.firing & _PAGES],
            )
            days = (f"{some[0].day:.1f}" if some else "never" for some in (plain, paging))
            healthy = np.mean([not (look.firing or look.is_blind) for look in plain])
            yield life.name, *days, f"{healthy:.0%}", f"{np.mean([look in paging for look in plain]):.0%}"

    def _lives(self, life: Life) -> Iterator[list[_Look]]:
        for seed in self._seeds(life):
            rows, looks, is_plain = Rows(life, seed), [], False
            times = range(rows.begin + life.step, rows.begin + int(life.watched * DAY), life.step)
            for findings in replay(rows.model, rows.records(), rows.names, times, restarts=life.restarts):
                day = (findings.at - rows.begin) / DAY
                is_plain = is_plain or rows.drop_is_plain(day)
                looks.append(_Look(day, _names(findings), findings.blindness is not None, is_plain))
            yield looks

    def _models(self, scenario: Scenario) -> Iterator[Watcher]:
        for random in map(np.random.default_rng, self._seeds(scenario)):
            yield Watcher(draw(scenario, random), random)

    def _seeds(self, kind: Scenario | Life) -> list[list[int]]:
        return [
            [self._seed, crc32(kind.name.encode()), model] for model in range(max(1, round(kind.models * self._scale)))
        ]


def _names(findings: Findings) -> set[str]:
    return {alert.id.name for alert in findings.alerts if alert.firing}


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in sorted(set(names)))


def _near_misses(watcher: Watcher) -> list[Span]:
    """The hours around whatever fires at far lower bars. Looking every 30 s at all the rest would take too long."""
    firing = _firing(watcher, [replace(rule, bar=rule.bar - _NEAR_MISS) for rule in DEFAULT_RULES])
    times = np.array(watcher.stream.watch)[firing] * watcher.stream.step
    return union(Span(time - HOUR, time + HOUR) for time in times.tolist())


def _any_firing(courses: Iterable[Course]) -> Mask:
    firing: Mask = np.any([course.firing for course in courses], axis=0)
    return firing


def _firing(watcher: Watcher, rules: Sequence[Rule]) -> Mask:
    return _any_firing(watcher.watch(rules).values())


def _delays(firings: Iterable[Mask], step: int) -> list[str]:
    """The median and the ninth decile of the time to the first look that fires."""
    delays = [float(firing.argmax() + 1) * step if firing.any() else np.inf for firing in firings]
    quantiles = np.quantile(delays or [np.inf], [0.5, 0.9], method="higher")
    return [spell_duration(delay) if np.isfinite(delay) else "never" for delay in quantiles]
