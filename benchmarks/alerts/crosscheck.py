"""Feeds a simulated stream, row by row, to the evaluator that the daemon runs."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from benchmarks.alerts.streams import MODEL, SCORES, Stream
from monitor.arrays import Mask
from monitor.evaluate.evaluator import Evaluator
from monitor.evaluate.snapshot import AlertId
from monitor.evaluate.windows.chunks import RecordReader
from monitor.records.layout import Layout, Records
from monitor.records.names import Names
from monitor.times import Span

_LAYOUT = Layout.of(MODEL)
_LABELS = np.array([1 + _LAYOUT.spellings.index(label) for label in "01"])
_STEPS_AT_ONCE = 144


class _Rows:
    """A ledger of the steps so far, made from their counts on demand. Each row is labeled as it is predicted."""

    def __init__(self, stream: Stream) -> None:
        assert stream.delays == (0,)
        self.steps = stream.watch.start
        self._step = stream.step
        self._counts = np.diff(stream.running[0], axis=0).astype(int)

    def scan(self, span: Span, *, sample: bool = False) -> Iterator[Records]:
        # A step's rows all lie in its middle.
        first, past = (min(self.steps, max(0, -((self._step // 2 - edge) // self._step))) for edge in span)
        for start in range(first, past, _STEPS_AT_ONCE):
            counts = self._counts[start : min(past, start + _STEPS_AT_ONCE)]
            steps, classes, scores = np.indices(counts.shape).reshape(3, -1).repeat(counts.ravel(), axis=1)
            records = _LAYOUT.zeros(len(steps))
            records["time"] = records["labeled_at"] = (start + steps) * self._step + self._step // 2
            records["score"], records["label"] = SCORES[scores, None], _LABELS[classes]
            if len(records):
                yield records


def evaluated(stream: Stream) -> dict[AlertId, Mask]:
    """Whether each alert fires at each look."""
    rows, firing = _Rows(stream), defaultdict(list)
    evaluator = Evaluator(MODEL, RecordReader(MODEL, _LAYOUT), rows, Names({}), {})
    for steps in stream.watch:
        now, before, rows.steps = steps * stream.step, rows.steps * stream.step, steps
        for records in rows.scan(Span(before, now)):
            evaluator.apply(_LAYOUT.zeros(), records, now)
        for status in evaluator.evaluate(now).alerts:
            firing[status.id].append(status.firing)
    return {alert: np.array(states) for alert, states in firing.items()}
