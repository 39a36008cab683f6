"""What is measured, each as the rows of a table."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from zlib import crc32

import numpy as np

from benchmarks.alerts import rivals, scenarios
from benchmarks.alerts.crosscheck import evaluated
from benchmarks.alerts.scenarios import Scenario
from benchmarks.alerts.streams import draw
from benchmarks.alerts.watching import DEFAULT_RULES, Course, Watcher
from monitor.arrays import Floats, Mask
from monitor.evaluate.alerts.rules import AUC_DROP, Rule
from monitor.times import DAY, HOUR, SECOND, Span, spell_duration, union

Row = tuple[object, ...]

_YEAR = 365 * DAY
_POLL = 30 * SECOND
_LOWERINGS = (0, 0.75)
"""At the default bars false incidents are too rare to compare two cadences by."""
_NEAR_MISS = max(_LOWERINGS) + 1


def incidents(firing: Mask) -> int:
    """Unbroken stretches of firing."""
    return int((np.diff(firing.astype(int), prepend=0) > 0).sum())


class Measures:
    def __init__(self, seed: int, scale: float) -> None:
        self._seed = seed
        self._scale = scale
        self._healthy_cusum_peaks: list[Floats] = []
        self._healthy_years = 0.0
        self._false_auc_drops = 0

    def false_incidents(self) -> Iterator[Row]:
        yield "healthy stream", "model-years", "aucmon", "a year", "3-sigma", "a year", "`auc_drop` ready", "from"
        for scenario in (scenarios.INDEPENDENT, *scenarios.HAZARDS):
            ours, theirs, ready, causes = 0, 0, [], Counter[str]()
            for watcher in self._models(scenario):
                courses = watcher.watch() | watcher.silences()
                auc_drops = [course for alert, course in courses.items() if alert.name == AUC_DROP.name]
                ours += incidents(_any_firing(courses.values()))
                theirs += incidents(rivals.three_sigma(watcher.stream))
                ready.append(np.any([course.ready for course in auc_drops], axis=0).mean())
                causes.update({alert.name for alert, course in courses.items() if course.firing.any()})
                if scenario is scenarios.INDEPENDENT:
                    self._healthy_cusum_peaks.append(rivals.cusum_peaks(rivals.cusum(watcher.stream)))
                    self._healthy_years += scenario.watched / _YEAR
                    self._false_auc_drops += incidents(_any_firing(auc_drops))
            years = len(ready) * scenario.watched / _YEAR
            counts = ours, f"{ours / years:.2f}", theirs, f"{theirs / years:.0f}"
            yield scenario.name, f"{years:.0f}", *counts, f"{np.mean(ready):.0%}", ", ".join(sorted(causes))

    def detection(self) -> Iterator[Row]:
        yield "drop", "models", "rule", "median", "9 in 10 within", "then firing"
        for scenario in (scenarios.LARGE_DROP, scenarios.SMALL_DROP, *scenarios.HARDER_DROPS):
            both = [(_auc_drop(watcher), rivals.three_sigma(watcher.stream)) for watcher in self._models(scenario)]
            for rule, firings in zip(("aucmon", "3-sigma"), zip(*both, strict=True), strict=True):
                then = [firing[firing.argmax() :].mean() for firing in firings if firing.any()]
                yield scenario.name, len(both), rule, *_delays(firings, scenario.step), f"{np.mean(then):.1%}"

    def cusum(self) -> Iterator[Row]:
        """After `false_incidents`, whose independent streams set the limit."""
        yield "CUSUM's false incidents", "a year", "drop", "median", "9 in 10 within"
        peaks = np.sort(np.concatenate(self._healthy_cusum_peaks))[::-1]
        for scenario in (scenarios.LARGE_DROP, scenarios.SMALL_DROP):
            statistics = [rivals.cusum(watcher.stream) for watcher in self._models(scenario)]
            for allowed in sorted({self._false_auc_drops, int(self._healthy_years / 4)}):
                delays = _delays([statistic > peaks[allowed] for statistic in statistics], scenario.step)
                yield allowed, f"{allowed / self._healthy_years:.2f}", scenario.name, *delays

    def resolving(self) -> Iterator[Row]:
        yield "after 12 hours of a drop of 0.03", "models", "incidents", "resolved", "median time to resolve"
        for scenario in (scenarios.RECOVERY, scenarios.DATA_STOPS):
            change = (scenario.drop_lasts or scenario.data_lasts or 0) // scenario.step
            firings = [_auc_drop(watcher) for watcher in self._models(scenario)]
            median, _ = _delays([~firing[change:] for firing in firings], scenario.step)
            resolved = sum(firing.any() and not firing[-1] for firing in firings)
            yield scenario.name, len(firings), sum(map(incidents, firings)), resolved, median

    def cadence(self) -> Iterator[Row]:
        yield "on the same streams", "looks 10m apart", "looks 30s apart"
        healthy = replace(scenarios.INDEPENDENT, models=24, step=_POLL)
        counts, years = np.zeros((len(_LOWERINGS), 2), int), 0.0
        for both in self._at_both_cadences(healthy):
            years += healthy.watched / _YEAR
            for span in _near_misses(both[0]):
                counts += [
                    [incidents(_any_firing(watcher.watch(_lowered(by), span).values())) for watcher in both]
                    for by in _LOWERINGS
                ]
        for by, found in zip(_LOWERINGS, counts, strict=True):
            yield f"false incidents in {years:.0f} model-years{f', bars lowered by {by}' if by else ''}", *found
        for scenario in (scenarios.LARGE_DROP, scenarios.SMALL_DROP):
            sample = replace(scenario, models=30, watched=12 * HOUR, step=_POLL)
            firings = zip(*(map(_auc_drop, both) for both in self._at_both_cadences(sample)), strict=True)
            medians = (_delays(*pair)[0] for pair in zip(firings, (scenario.step, _POLL), strict=True))
            yield f"median time to see {scenario.name}", *medians

    def cross_check(self) -> Iterator[Row]:
        yield "stream", "alert states compared", "firing in the daemon's code", "differing"
        for scenario in (
            scenarios.RECOVERY,
            replace(scenarios.HARDER_DROPS[0], name="0.10, bursts and swings", drop=0.1),
        ):
            watcher = next(self._models(replace(scenario, watched=2 * DAY)))
            real, courses = evaluated(watcher.stream), watcher.watch()
            states = np.array([(real[alert], course.firing) for alert, course in courses.items()])
            yield scenario.name, states[:, 0].size, states[:, 0].sum(), (states[:, 0] != states[:, 1]).sum()

    def _models(self, scenario: Scenario) -> Iterator[Watcher]:
        for random in self._generators(scenario):
            yield Watcher(draw(scenario, random), random)

    def _at_both_cadences(self, scenario: Scenario) -> Iterator[tuple[Watcher, Watcher]]:
        for random in self._generators(scenario):
            (stream,) = draw(scenario, random)
            yield Watcher([stream.coarser(scenarios.STEP)], random), Watcher([stream], random)

    def _generators(self, scenario: Scenario) -> Iterator[np.random.Generator]:
        for model in range(max(1, round(scenario.models * self._scale))):
            yield np.random.default_rng([self._seed, crc32(scenario.name.encode()), model])


def _lowered(by: float) -> list[Rule]:
    return [replace(rule, bar=rule.bar - by) for rule in DEFAULT_RULES]


def _near_misses(watcher: Watcher) -> list[Span]:
    """The hours around whatever fires at far lower bars. Looking every 30 s at all the rest would take too long."""
    firing = _any_firing(watcher.watch(_lowered(_NEAR_MISS)).values())
    times = np.array(watcher.stream.watch)[firing] * watcher.stream.step
    return union(Span(time - HOUR, time + HOUR) for time in times.tolist())


def _any_firing(courses: Iterable[Course]) -> Mask:
    firing: Mask = np.any([course.firing for course in courses], axis=0)
    return firing


def _auc_drop(watcher: Watcher) -> Mask:
    return _any_firing(watcher.watch([AUC_DROP]).values())


def _delays(firings: Iterable[Mask], step: int) -> list[str]:
    """The median and the ninth decile of the time to the first look that fires."""
    delays = [float(firing.argmax() + 1) * step if firing.any() else np.inf for firing in firings]
    quantiles = np.quantile(delays, [0.5, 0.9], method="higher")
    return [spell_duration(delay) if np.isfinite(delay) else "never" for delay in quantiles]
