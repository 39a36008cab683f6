"""Replays history through the daemon's own evaluator, each label seen from when it arrived."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from monitor.errors import ConfigError
from monitor.evaluate.evaluator import Evaluator
from monitor.evaluate.snapshot import AlertEvent
from monitor.evaluate.windows.chunks import RecordStore
from monitor.evaluate.windows.histograms import WindowHistograms
from monitor.evaluate.windows.totals import LedgerTotals
from monitor.evaluate.windows.view import Periods, Purpose, ViewSpec
from monitor.records.layout import NO_LABEL, Flaw, Records
from monitor.records.operations import as_bytes, join, pick
from monitor.runner.loading import load_once
from monitor.runner.parts import parts_of
from monitor.settings.schema import Model
from monitor.state.ordering import Order
from monitor.state.spill import Spill
from monitor.sync.base import Sync, Traffic
from monitor.sync.reference_set import stored_reference
from monitor.times import ALWAYS, DAY, FOREVER, HOUR, MINUTE, NO_TIME, SECOND, UNDATED, WEEK, Span

_STEPS = (10 * SECOND, MINUTE, 10 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR, 6 * HOUR, DAY, WEEK)
_STRETCHES = 64
_MOST_LOOKS = 2200
_MOST_LOOKS_ASKED_FOR = 1_000_000


@dataclass
class Replay:
    span: Span = field(default_factory=lambda: Span(0, 0))
    step: int = 0
    rows: int = 0
    looks: int = 0
    ready_looks: int = 0
    """How often `auc_drop` could tell in some window."""
    events: list[AlertEvent] = field(default_factory=list)


class AsOf:
    """A ledger as it stood at some time."""

    def __init__(self, ledger: RecordStore, now: int) -> None:
        self.now = now
        self._ledger = ledger

    def scan(self, span: Span, *, sample: bool = False) -> Iterator[Records]:
        for records in self._ledger.scan(span.within(Span(UNDATED.end, self.now + 1)), sample=sample):
            yield known_at(records, self.now)


def replay(
    name: str, model: Model, span: Span, step: int | None, traffic: Traffic, on_progress: Callable[[float], None]
) -> dict[str, Replay]:
    """Look at each member's rows predicted in `span`, which ends no later than the present, every `step`."""
    with load_once(name, model, span.end, traffic, [span]) as loaded:
        sync = loaded.sync
        sync.sharpen(partial(_by_stretches, sync), span.end)
        traffic.progress = 1
        parts = sorted(parts_of(sync.state, sync.state.ledger).by_name.items())
        replays = {
            own: _replay(
                sync, own, ledger, span, step, lambda share, done=done: on_progress((done + share) / len(parts))
            )
            for done, (own, ledger) in enumerate(parts)
        }
    return replays or {name: Replay()}


def _replay(
    sync: Sync[Any], name: str, ledger: RecordStore, span: Span, step: int | None, on_progress: Callable[..., None]
) -> Replay:
    with Spill(sync.state.ledger.dtype, Order("labeled_at", "id")) as late_labels:
        first, last = FOREVER, NO_TIME
        for records in ledger.scan(span.within(Span(UNDATED.end, FOREVER))):
            if len(records := pick(records, records["flaw"] != Flaw.LABEL_ONLY.value)):
                late_labels.add(pick(records, records["labeled_at"] > records["time"]))
                first = min(first, int(records["time"][0]))
                last = max(last, int(records["time"][-1]) + sync.model.maturity + DAY, int(records["labeled_at"].max()))
        if first == FOREVER:
            return Replay()
        covered = Span(first, min(span.end, last))
        step = step or next((step for step in _STEPS if covered.length <= _MOST_LOOKS * step), 4 * WEEK)
        if sync.period:
            step = -(-step // sync.period) * sync.period
        if covered.length > _MOST_LOOKS_ASKED_FOR * step:
            raise ConfigError(f"that is over {_MOST_LOOKS_ASKED_FOR:,} looks: take a longer --step or a later --from")
        return _run(sync, name, AsOf(ledger, first - 1), covered, step, iter(late_labels), on_progress)


def _run(
    sync: Sync[Any],
    name: str,
    past: AsOf,
    span: Span,
    step: int,
    late_labels: Iterator[Records],
    on_progress: Callable[[float], None],
) -> Replay:
    evaluator = Evaluator(sync.model, sync.reader(), past, sync.state.names, {}, stored_reference(sync.state, name))
    result, waiting = Replay(span, step, events=evaluator.alerts.events), np.empty(0, sync.state.ledger.dtype)
    # A period's rows all bear its start, so a look at that very instant would see the whole of its future.
    early = sync.period > 0
    for now in [*range((span.start // step + 1) * step - early, span.end, step), span.end]:
        before, past.now = past.now, now
        while (not len(waiting) or waiting["labeled_at"][-1] <= now) and (more := next(late_labels, None)) is not None:
            waiting = join([waiting, more])
        arrived, waiting = np.split(waiting, [Order("labeled_at").position(waiting, now + 1, 0)])
        relabeled = pick(arrived, arrived["time"] <= before)
        evaluator.apply(known_at(relabeled, before), join([relabeled, *past.scan(Span(before + 1, now + 1))]), now)
        findings = evaluator.evaluate(now, alerts_only=True)
        result.rows, result.looks = findings.rows, result.looks + 1
        result.ready_looks += any(status.ready for status in findings.alerts if status.id.name == "auc_drop")
        on_progress((now - span.start) / max(1, span.length))
    if not sync.model.labels_are_dated:
        # Such labels seem to arrive with the looks, which says nothing about their feed.
        result.events = [event for event in result.events if event.id.name != "labels_stale"]
    return result


def _by_stretches(sync: Sync[Any]) -> WindowHistograms:
    """Each version's history in stretches, which shows where scores once crowded into a few of an engine's bins."""
    reader = sync.reader()
    totals = LedgerTotals(sync.model, reader).count(sync.state.ledger, ALWAYS)
    histograms = WindowHistograms(sync.state.ledger, reader)
    specs = []
    for code, hourly in totals.hourly_counts.items():
        if rows := hourly.extent(ALWAYS):
            stretches = Periods(rows.start, rows.length // _STRETCHES + 1, _STRETCHES)
            specs.append(ViewSpec(code, rows, Purpose.PUBLISHED, periods=stretches))
    histograms.arrange(specs)
    return histograms


def known_at(records: Records, now: int) -> Records:
    if not (still_to_come := records["labeled_at"] > now).any():
        return records
    known = as_bytes(records).copy().view(records.dtype)
    known["label"][still_to_come], known["labeled_at"][still_to_come] = NO_LABEL, NO_TIME
    return known
