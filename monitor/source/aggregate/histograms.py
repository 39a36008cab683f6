"""One GROUP BY for each score: a histogram for each period, label, version, segment value and label delay."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.records import NO_LABEL, ROW_PRESENT, Flaw, Ints, Layout
from monitor.source.aggregate.engine import BIN, VALUE, WEIGHT, Figure, named
from monitor.source.aggregate.scores import Score, flaw, tamed, weight
from monitor.source.aggregate.tables import DATED, Tables
from monitor.source.cells import Cells, Floats
from monitor.source.decoder import Batch, Decoder, Roles
from monitor.source.relation import Column, Kind
from monitor.source.session import Row
from monitor.times import NO_TIME, SECOND, Span

SUMS = 4
"""Weighted, of: the score, its square, the logarithm of its probability, and that of the complement."""

_EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Request:
    layout: Layout
    period: int
    direction: int
    delays: Sequence[int]
    """Rising. A group's labels came between two of these after their predictions."""


class Histograms(NamedTuple):
    """Groups, and their cells end to end. A group's cells list each score's occupied bins, padded with empty ones."""

    keys: Batch
    """A record for each group, whose `time` is the period's start and `labeled_at` the latest label's time."""
    first: Ints
    last: Ints
    """The times of the group's first and last prediction."""
    delay: Ints
    """How many of the request's delays its labels took longer than."""
    sums: Floats
    """[group, score, sum]"""
    sizes: Ints
    bins: NDArray[np.uint16]
    """[cell, score]"""
    amounts: Floats
    """[cell, score, layer]: rows, then any weights and squared weights."""


def count(tables: Tables, spans: Sequence[Span], request: Request, edges: Sequence[Floats]) -> Histograms | None:
    """The groups of the spans, and perhaps parts of some just outside them. None if there are no rows."""
    query = _Query(tables, request, spans)
    scores = [Score(tables, index, request.direction) for index in range(len(edges))]
    translated = [score.engine_edges(own) for score, own in zip(scores, edges, strict=True)]
    answers = [tables.session.rows(query.sql(score, own)) for score, (own, _) in zip(scores, translated, strict=True)]
    # By their spelling, because NaN is a key too, and so that the order never depends on the engine's plan.
    spelled = [[repr(tuple(row[: query.keys])) for row in rows] for rows in answers]
    groups = dict(sorted(dict(zip(spelled[0], answers[0], strict=True)).items()))
    if not groups:
        return None
    place = {key: index for index, key in enumerate(groups)}
    sums_at = query.keys + query.times
    sums, sizes, parts = np.zeros((len(groups), len(scores), SUMS)), np.zeros(len(groups), np.int64), []
    for index, (keys, rows) in enumerate(zip(spelled, answers, strict=True)):
        # A group that appeared between two scores' queries is a change, which the next poll finds.
        for group, row in ((place[key], row) for key, row in zip(keys, rows, strict=True) if key in place):
            bins, amounts = tables.engine.unpack(row[sums_at + SUMS :])
            sums[group, index], sizes[group] = row[sums_at : sums_at + SUMS], max(sizes[group], len(bins))
            parts.append((group, index, translated[index][1].take(bins), amounts))
    starts = (sizes.cumsum() - sizes).tolist()
    all_bins = np.zeros((sizes.sum(), len(scores)), np.uint16)
    all_amounts = np.zeros((*all_bins.shape, 3 if request.layout.weighted else 1))
    for group, index, bins, amounts in parts:
        cells = slice(starts[group], starts[group] + len(bins))
        all_bins[cells, index], all_amounts[cells, index] = bins, amounts
    batch, first, last, delay = query.decode(list(groups.values()))
    sums[batch.records["flaw"] != Flaw.NONE] = 0
    return Histograms(batch, first, last, delay, sums, sizes, all_bins, all_amounts)


def label_codes(tables: Tables, layout: Layout, labels: Sequence[Any]) -> NDArray[np.uint8]:
    codes: NDArray[np.uint8] = _decode_keys(tables, layout, [tables.label], [labels]).records["label"]
    return codes


class _Query:
    def __init__(self, tables: Tables, request: Request, spans: Sequence[Span]) -> None:
        self._tables, self._request, self._spans = tables, request, spans
        self._around = max(DATED.start, spans[0].start)
        table, time = tables.predictions, tables.predicted_at
        self._period = tables.engine.rounded_down(time.column, time.step_within(request.period, self._around))
        names = [*filter(None, [table.roles.version]), *table.roles.segments]
        self._named = [tables.label, *(tables.as_key(table.column(name)) for name in names)]
        keys = [self._period.sql, flaw(tables), self._delay(), *(column.sql for column in self._named)]
        self._keys = {f"k{index}": key for index, key in enumerate(keys)}
        self._times = {"t_first": ("min", time), "t_last": ("max", time)}
        if tables.labeled_at:
            self._times["t_labeled"] = "max", tables.labeled_at
        self.keys, self.times = len(self._keys), len(self._times)

    def sql(self, score: Score, edges: Floats) -> str:
        engine, weights = self._tables.engine, weight(self._tables)
        columns = self._keys | {VALUE: score.value, BIN: engine.bin(score.value, edges)}
        columns |= {f"v_{name}": time.column.sql for name, (_, time) in self._times.items()}
        if weights:
            columns[WEIGHT] = weights
        rows = f"(SELECT {named(columns)} FROM {self._tables.joined(self._spans)}) counted"

        sums = {f"s{index}": Figure("sum", term) for index, term in enumerate(self._terms(weighted=bool(weights)))}
        figures = {name: Figure(function, f"v_{name}") for name, (function, _) in self._times.items()} | sums
        groups = engine.histograms(rows, ", ".join(self._keys), figures, len(edges) + 1, weighted=bool(weights))
        period, *other_keys = self._keys
        sent = [
            engine.seconds(replace(self._period, sql=period)),
            *other_keys,
            *(engine.seconds(replace(time.column, sql=name)) for name, (_, time) in self._times.items()),
            *sums,
            *engine.packed(weighted=bool(weights)),
        ]
        return f"SELECT {', '.join(sent)} FROM ({groups}) grouped"

    def decode(self, rows: Sequence[Row]) -> tuple[Batch, Ints, Ints, Ints]:
        steps, flaws, delays, *others = list(zip(*rows, strict=True))[: self.keys + self.times]
        batch = _decode_keys(self._tables, self._request.layout, self._named, others[: len(self._named)])
        times = zip(self._times.values(), others[len(self._named) :], strict=True)
        first, last, *labeled = (time.instants(seconds) for (_, time), seconds in times)
        records, period = batch.records, self._request.period
        starts = self._tables.predicted_at.instants(steps)
        records["time"] = np.where(starts == NO_TIME, NO_TIME, starts // period * period)
        records["flaw"] = np.where(starts == NO_TIME, Flaw.TIME, flaws)
        records["labeled_at"] = np.where(records["label"] == NO_LABEL, NO_TIME, labeled[0]) if labeled else NO_TIME
        return batch, first, last, np.array(delays, np.int64)

    def _delay(self) -> str:
        tables, delays = self._tables, self._request.delays
        if (later := tables.labeled_at) is None:
            return f"{flaw(tables)} * 0"  # engines take a constant in GROUP BY for a column's position
        earlier = tables.predicted_at
        ahead = later.offset(self._around) - earlier.offset(self._around)
        conditions = (
            tables.engine.at_most_after(later.column, earlier.column, delay // SECOND + ahead) for delay in delays
        )
        cases = " ".join(f"WHEN {condition} THEN {index}" for index, condition in enumerate(conditions))
        return f"CASE {cases} WHEN {later.column.sql} IS NULL THEN 0 ELSE {len(delays)} END"

    def _terms(self, *, weighted: bool) -> list[str]:
        """Both logarithms, since only the config, which may change, knows which class a label is."""
        probability = VALUE if self._request.direction > 0 else f"1 + {VALUE}"
        clipped = f"greatest(least({probability}, {1 - _EPSILON:.17e}), {_EPSILON:.17e})"
        terms = [
            tamed(VALUE) if weighted else VALUE,
            f"{tamed(VALUE)} * {VALUE}",
            f"ln({clipped})",
            f"ln(1 - {clipped})",
        ]
        return [f"{term} * {WEIGHT}" for term in terms] if weighted else terms


def _decode_keys(tables: Tables, layout: Layout, columns: Sequence[Column], values: Sequence[Sequence[Any]]) -> Batch:
    """Records that hold a label, and then any version and segment values, read just as rows mode reads them."""
    own, with_names = tables.predictions.roles, len(columns) > 1
    version, segments = (own.version, own.segments) if with_names else (None, ())
    names = ["\0label", *filter(None, [version]), *segments]
    page = {
        name: Cells.of_objects(each, column.kind) for name, column, each in zip(names, columns, values, strict=True)
    }
    page["\0row"] = Cells.of_array(np.arange(len(values[0])), Kind.INTEGER)
    roles = Roles(("\0row",), label="\0label", predicted_at="\0row", version=version, segments=segments)
    batch, _ = Decoder(roles, layout, tables.predicted_at.zone).decode(page)
    if tables.labels and not tables.labels.roles.label:
        batch.records["label"] = [NO_LABEL if label is None else ROW_PRESENT for label in values[0]]
        return replace(batch, examples={})
    return replace(batch, examples={reason: seen for reason, seen in batch.examples.items() if reason == "label"})
