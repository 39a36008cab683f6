"""Shows a stream to the product's rules and verdicts. They judge many groups at once, so each look is a group.

That is fast enough for many model-years. It leaves out what needs the whole evaluator: versions, baselines that move,
and judging a window by its rows since a recovery, which can only end an alert sooner or keep one from starting.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from benchmarks.alerts.streams import MODEL, SCORES, Counts, Stream, ranks_of
from monitor.arrays import Floats, Indices, Mask, allowing_nan
from monitor.evaluate.alerts.comparison import Comparison
from monitor.evaluate.alerts.rules import RULES, Against, Rule
from monitor.evaluate.alerts.staleness import Arrivals
from monitor.evaluate.alerts.verdict import (
    Look,
    bar_for_parts,
    enough_to_resolve,
    look,
    next_state,
    persistence,
    run_lengths,
)
from monitor.evaluate.baselines.stretches import MIN_LABELS, MIN_LENGTH
from monitor.evaluate.comparing.matching import Matched
from monitor.evaluate.comparing.pool import dispersion_periods, periods_per_block
from monitor.evaluate.snapshot import AlertId, Part
from monitor.settings.spec import DEFAULT_THRESHOLD
from monitor.stats.dispersion import Dispersion
from monitor.stats.drift import NO_DRIFT, ScoreBaseline
from monitor.stats.histogram import Histogram
from monitor.stats.summary import summarize
from monitor.times import ALWAYS, FOREVER, HOUR, MINUTE, Span

DEFAULT_RULES = tuple(
    rule for rule in RULES if getattr(MODEL.alerts, rule.name).enabled and Against.OTHER_VERSION not in rule.measures
)
_LOOKS_AT_ONCE = 1024
_TIMED_ROWS_A_MINUTE = 2
"""More than this leave no gap that staleness would notice, so they need no times."""


class Course(NamedTuple):
    """One alert, look by look."""

    firing: Mask
    ready: Mask


def baseline_of(stream: Stream) -> range:
    """The default one for a model with a history: the latest stretch with enough labels before the longest window."""
    hour = HOUR // stream.step
    ends = np.arange(hour, stream.watch.start - (MODEL.longest_window or 0) // stream.step + 1, hour)
    end = int(ends[stream.between(ends - hour, ends).any(axis=(1, 2))][-1])
    starts = np.arange(0, end - MIN_LENGTH // stream.step + 1, hour)
    labels = stream.between(starts, np.full_like(starts, end), np.array(stream.watch.start))[:, :2].sum(axis=2)
    return range(int(starts[labels.min(axis=1) >= MIN_LABELS][-1]), end)


def _total_of(segments: Sequence[Stream]) -> Stream:
    return replace(segments[0], running=reduce(np.add, (segment.running for segment in segments)))


class Watcher:
    def __init__(self, segments: Sequence[Stream], random: np.random.Generator) -> None:
        self.stream = total = _total_of(segments)
        self._segments = segments if len(segments) > 1 else ()
        self._random = random
        self._baseline = normal = baseline_of(total)
        self._periods = dispersion_periods(Span(normal.start * total.step, normal.stop * total.step))
        starts = np.arange(normal.start, normal.stop, self._periods.width // total.step)
        by_period = total.between(starts, np.append(starts[1:], normal.stop), np.array(total.watch.start))
        self._dispersion = Dispersion(Counts(by_period))
        self._scores = ScoreBaseline(Histogram(Counts(by_period.sum(axis=0, keepdims=True))))

    def watch(self, rules: Sequence[Rule] = DEFAULT_RULES, during: Span = ALWAYS) -> dict[AlertId, Course]:
        courses, whole, step = {}, self.stream.watch, self.stream.step
        ends = range(max(whole.start, during.start // step), min(whole.stop, during.end // step))
        of_parts = [replace(rule, bar=bar_for_parts(rule.bar, len(self._segments))) for rule in rules if rule.by_part]
        lengths = [window.length for window in MODEL.windows]
        for window in MODEL.windows:
            assert window.length is not None
            runs = run_lengths(window.length, lengths)
            for rule, course in self._judge(self.stream, ends, window.length, runs, rules):
                courses[AlertId(rule.name, "", window.name)] = course
            for index, segment in enumerate(self._segments):
                for rule, course in self._judge(segment, ends, window.length, (), of_parts):
                    courses[AlertId(rule.name, "", window.name, Part("segment", str(index)))] = course
        return courses

    def silences(self) -> dict[AlertId, Course]:
        stream = self.stream
        predictions, labels = np.zeros((2, stream.watch.stop - 1), int)
        for delay, running in zip(stream.delays, stream.running, strict=True):
            rows = np.diff(running.sum(axis=(1, 2))).astype(int)
            predictions += rows
            labels[delay:] += rows[: max(0, len(rows) - delay)]
        feeds = {"predictions_stale": predictions, "labels_stale": labels}
        return {AlertId(name): self._silence(name, rows) for name, rows in feeds.items()}

    def _silence(self, name: str, rows: Indices) -> Course:
        step, min_silence = self.stream.step, getattr(MODEL.alerts, name).min_silence
        steps = np.repeat(np.arange(len(rows)), rows.clip(max=_TIMED_ROWS_A_MINUTE * step // MINUTE))
        times = np.sort(steps * step + self._random.integers(step, size=len(steps)))
        arrivals = Arrivals(min_silence)
        arrivals.add(times)
        looks = np.array(self.stream.watch) * step
        firing = looks - times[times.searchsorted(looks) - 1] > min_silence
        firing[firing] = [arrivals.silence(now).stale for now in looks[firing].tolist()]
        return Course(firing, np.ones_like(firing))

    def _judge(
        self, stream: Stream, watch: range, length: int, runs: Sequence[int], rules: Sequence[Rule]
    ) -> Iterator[tuple[Rule, Course]]:
        lag = persistence(length) // stream.step
        times = np.arange(watch.start - lag, watch.stop)
        looks: dict[str, list[Look]] = {rule.name: [] for rule in rules}
        rows = []
        needs_drift = not all(rule.needs_labels for rule in rules)
        for ends in np.array_split(times, -(-len(times) // _LOOKS_AT_ONCE)):
            by_run = {
                run: self._compare(stream, ends, run, drift=needs_drift and run == length) for run in (length, *runs)
            }
            window = by_run[length].window
            rows.append([window.positives + window.negatives, window.predictions])
            for rule in rules:
                looks[rule.name].append(_look(rule, *by_run.values()))
        labeled, predictions = np.concatenate(rows, axis=1)
        for rule in rules:
            seen = Look(*np.concatenate(looks[rule.name], axis=1))
            sizes = labeled if rule.needs_labels else predictions
            yield rule, Course(_follow(seen, sizes, lag, length / stream.step)[lag:], seen.ready[lag:])

    def _compare(self, stream: Stream, ends: Indices, length: int, *, drift: bool) -> Comparison:
        counts = stream.between(ends - length // stream.step, ends)
        whole, cut_back = (
            stream.cut_back(self._baseline.start, self._baseline.stop, ages)
            for ages in (FOREVER, length // stream.step)
        )
        if stream.delays == (0,):
            window, reference = summarize(Counts(counts)), summarize(Counts(whole))
        else:
            matched = Matched.of(*map(ranks_of, (counts, whole, cut_back)), implied_negatives=False)
            window, reference = matched.window.summary(), matched.reference.summary()
        widening = self._dispersion.widening(periods_per_block(self._periods, length))
        moved = NO_DRIFT
        if drift:
            by_score, scores = np.einsum("gks->gs", counts), self._scores
            by_decile, by_rate = (
                by_score @ np.eye(len(cuts) + 1)[cuts.searchsorted(SCORES, "right")]
                for cuts in (scores.deciles, scores.calibration_cuts)
            )
            moved = scores.compare_weights(by_decile, by_rate, window.predictions)
        return Comparison(window, reference, True, widening, moved, (DEFAULT_THRESHOLD.text,), probabilities=True)


@allowing_nan
def _look(rule: Rule, window: Comparison, *runs: Comparison) -> Look:
    settings = getattr(MODEL.alerts, rule.name)
    own, *of_runs = (
        [found for measure in rule.measures.values() for found in measure(compared, settings)]
        for compared in (window, *runs * rule.by_run)
    )
    return look(own, len(window.window.auc), rule.bar, [found for run in of_runs for found in run])


def _follow(seen: Look, rows: Floats, lag: int, looks_a_window: float) -> Mask:
    """The alert's state at each look. Both verdicts are made for all looks at once, and then followed."""
    firing = np.zeros(len(rows), bool)
    if not seen.bad.any():
        return firing
    looks = np.arange(len(rows))
    last_bad = np.maximum.accumulate(looks * seen.bad)
    may_resolve = enough_to_resolve(rows, rows[last_bad], (looks - last_bad) / looks_a_window)
    earlier = Look(*np.roll(seen, lag, axis=1))
    changes = [
        np.flatnonzero(next_state(np.full(len(rows), state), seen, lambda: earlier, may_resolve) != state)
        for state in (False, True)
    ]
    at, state = lag, False
    while (place := changes[state].searchsorted(at)) < len(changes[state]):
        at, state = changes[state][place], not state
        firing[at:] = state
    return firing
