"""Shows records in memory to the evaluator that the daemon runs, each label from when it came."""

import json
from collections.abc import Iterable, Iterator

import numpy as np

from monitor.evaluate.evaluator import Evaluator
from monitor.evaluate.snapshot import Findings
from monitor.evaluate.windows.chunks import RecordReader
from monitor.records.layout import Layout, Records
from monitor.records.names import Names
from monitor.records.operations import join, pick
from monitor.runner.backtest import AsOf, known_at
from monitor.settings.schema import Model
from monitor.times import NO_TIME, Span

_CHUNK, _SAMPLE = 65_536, 50_000


class _Ledger:
    def __init__(self, records: Records) -> None:
        self._records, self._times = records, records["time"].copy()
        self._by_label = records["labeled_at"].argsort(kind="stable")
        self._label_times = records["labeled_at"][self._by_label]

    def scan(self, span: Span, *, sample: bool = False) -> Iterator[Records]:
        first, past = self._times.searchsorted(span).tolist()
        if sample and past - first > _SAMPLE:
            yield pick(self._records, np.arange(first, past, (past - first) // _SAMPLE))
        else:
            yield from (self._records[start : min(past, start + _CHUNK)] for start in range(first, past, _CHUNK))

    def relabeled(self, before: int, now: int) -> Records:
        """The rows from before that have had their labels since."""
        labeled = self._by_label[slice(*self._label_times.searchsorted([before, now], "right"))]
        return pick(self._records, labeled[self._times[labeled] <= before])

    def pruned(self, needed: Iterable[Span]) -> "_Ledger":
        return _Ledger(pick(self._records, np.any([(a <= self._times) & (self._times < b) for a, b in needed], axis=0)))


def replay(
    model: Model, records: Records, names: Names, looks: Iterable[int], *, restarts: bool = False
) -> Iterator[Findings]:
    ledger, evaluator, before = _Ledger(records), None, NO_TIME
    for now in looks:
        if evaluator is None or restarts:
            saved = json.loads(json.dumps(evaluator.documents())) if evaluator else {}
            ledger = ledger.pruned(evaluator.needed_spans(before, evaluator.totals.rows)) if evaluator else ledger
            past = AsOf(ledger, now)
            evaluator = Evaluator(model, RecordReader(model, Layout.of(model)), past, names, saved)
        else:
            past.now, relabeled = now, ledger.relabeled(before, now)
            evaluator.apply(known_at(relabeled, before), join([relabeled, *past.scan(Span(before + 1, now + 1))]), now)
        yield evaluator.evaluate(before := now, alerts_only=True)
