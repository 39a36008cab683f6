"""One GROUP BY for each score: a histogram for each period, label, version, segment value and label delay."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.aggregate.sql.engine import BIN, VALUE, WEIGHT, Figure, named
from monitor.aggregate.sql.keys import key_columns, read_keys
from monitor.aggregate.sql.scores import Score, flaw, likeliest, money, tamed, weight
from monitor.aggregate.sql.tables import DATED, Tables, Time
from monitor.arrays import Floats, Ints
from monitor.records.batch import Batch
from monitor.records.layout import NO_LABEL, Flaw, Layout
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
    """Every field is by group. A group's cells list each score's occupied bins, padded with empty ones."""

    keys: Batch
    """Records whose `time` is the period's start and `labeled_at` the latest label's time.

    Of several classes, the likeliest has a `score` of 1."""
    first: Ints
    last: Ints
    """The times of the first and the last prediction."""
    first_label: Ints
    """NO_TIME unless it is from a label table, which may purge it."""
    delay: Ints
    """How many of the request's delays the labels took longer than."""
    sums: Floats
    """[group, score, sum]"""
    bins: list[NDArray[np.uint16]]
    """Each [cell, score]"""
    amounts: list[Floats]
    """Each [cell, score, layer]: rows, then any weights and squared weights, then any money."""

    @property
    def rows(self) -> int:
        return int(sum(amounts[:, 0, 0].sum() for amounts in self.amounts))


class _Group(NamedTuple):
    """The engine's row for one group and one score."""

    step: float | None
    """The seconds that its predictions' times round down to."""
    flaw: int
    delay: int
    keys: Row
    times: dict[str, float | None]
    sums: Row
    bins: NDArray[np.uint16]
    amounts: Floats


class _Extreme(NamedTuple):
    function: str
    time: Time


def count(tables: Tables, spans: Sequence[Span], request: Request, edges: Sequence[Floats]) -> Histograms | None:
    """The groups of the spans, and perhaps parts of some just outside them. None if there are no rows."""
    query = _Query(tables, request, spans)
    answers = [query.ask(Score(tables, index, request.direction), own) for index, own in enumerate(edges)]
    # A group that came or went between two scores' queries is a change, which the next poll finds.
    names = [name for name in answers[0] if all(name in answer for answer in answers)]
    # Sorted, so that the order never depends on the engine's plan.
    groups = [[answer[name] for answer in answers] for name in sorted(names)]
    return query.histograms(groups) if groups else None


class _Query:
    def __init__(self, tables: Tables, request: Request, spans: Sequence[Span]) -> None:
        self._tables, self._request, self._spans = tables, request, spans
        self._around = max(DATED.start, spans[0].start)
        time = tables.predicted_at
        self._step = tables.engine.rounded_down(time.column, time.step_within(request.period, self._around))
        keys = [self._step.sql, flaw(tables), self._delay(), *(column.sql for column in key_columns(tables).values())]
        if len(request.layout.scores) > 1:
            keys.append(likeliest(tables, request.direction))
        self._keys = {f"k{index}": key for index, key in enumerate(keys)}
        self._times = {"t_first": _Extreme("min", time), "t_last": _Extreme("max", time)}
        if tables.labeled_at:
            self._times["t_last_label"] = _Extreme("max", tables.labeled_at)
            if tables.labels:
                self._times["t_first_label"] = _Extreme("min", tables.labeled_at)

    def ask(self, score: Score, edges: Floats) -> dict[str, _Group]:
        """The groups by the spelling of their keys, because NaN is a key too."""
        groups = self._ask(score, edges, weight(self._tables))
        if at_stake := money(self._tables):
            priced = self._ask(score, edges, at_stake)
            for name, group in groups.items():
                by_bin = np.zeros(len(edges) + 1)
                if name in priced:
                    by_bin[priced[name].bins] = priced[name].amounts[:, 1]
                groups[name] = group._replace(amounts=np.column_stack([group.amounts, by_bin[group.bins]]))
        return groups

    def _ask(self, score: Score, edges: Floats, weights: str | None) -> dict[str, _Group]:
        engine_edges, bin_of = score.engine_edges(edges)
        times_at = len(self._keys)
        sums_at = times_at + len(self._times)
        groups = {}
        for row in self._tables.session.rows(self._sql(score, engine_edges, weights)):
            step, flaw_code, delay, *keys = row[:times_at]
            times = dict(zip(self._times, row[times_at:sums_at], strict=True))
            sums, packed = row[sums_at : sums_at + SUMS], row[sums_at + SUMS :]
            bins, amounts = self._tables.engine.unpack(packed, weighted=bool(weights))
            group = _Group(step, flaw_code, delay, keys, times, sums, bin_of.take(bins).astype(np.uint16), amounts)
            groups[repr(tuple(row[:times_at]))] = group
        return groups

    def histograms(self, groups: Sequence[Sequence[_Group]]) -> Histograms:
        """From the answers by [group, score]."""
        heads, period = [scores[0] for scores in groups], self._request.period
        times = {
            name: extreme.time.instants([head.times[name] for head in heads]) for name, extreme in self._times.items()
        }
        batch = read_keys(self._tables, self._request.layout, [head.keys for head in heads])
        records, starts = batch.records, self._tables.predicted_at.instants([head.step for head in heads])
        records["time"] = np.where(starts == NO_TIME, NO_TIME, starts // period * period)
        records["flaw"] = np.where(starts == NO_TIME, Flaw.TIME, [head.flaw for head in heads])
        if (scores := len(self._request.layout.scores)) > 1:
            records["score"] = np.eye(scores)[[head.keys[-1] for head in heads]]
        labeled = records["label"] != NO_LABEL
        records["labeled_at"] = np.where(labeled, times.get("t_last_label", NO_TIME), NO_TIME)
        sums = np.array([[group.sums for group in scores] for scores in groups], float)
        sums[records["flaw"] != Flaw.NONE] = 0
        return Histograms(
            keys=batch,
            first=times["t_first"],
            last=times["t_last"],
            first_label=np.where(labeled, times.get("t_first_label", NO_TIME), NO_TIME),
            delay=np.array([head.delay for head in heads], np.int64),
            sums=sums,
            bins=[_side_by_side([group.bins for group in scores]) for scores in groups],
            amounts=[_side_by_side([group.amounts for group in scores]) for scores in groups],
        )

    def _sql(self, score: Score, edges: Floats, weights: str | None) -> str:
        engine, weighted = self._tables.engine, bool(weights)
        columns = self._keys | {VALUE: score.value, BIN: engine.bin(score.value, edges)}
        columns |= {f"v_{name}": extreme.time.column.sql for name, extreme in self._times.items()}
        if weights:
            columns[WEIGHT] = weights
        rows = f"(SELECT {named(columns)} FROM {self._tables.joined(self._spans)}) counted"

        times = {name: Figure(extreme.function, f"v_{name}") for name, extreme in self._times.items()}
        sums = {f"s{index}": Figure("sum", term) for index, term in enumerate(self._terms())}
        groups = engine.histograms(rows, ", ".join(self._keys), times | sums, len(edges) + 1, weighted=weighted)

        # Times become seconds only here, once for each group rather than for each row.
        step, *other_keys = self._keys
        sent = [
            engine.seconds(replace(self._step, sql=step)),
            *other_keys,
            *(engine.seconds(replace(extreme.time.column, sql=name)) for name, extreme in self._times.items()),
            *sums,
            *engine.packed(weighted=weighted),
        ]
        return f"SELECT {', '.join(sent)} FROM ({groups}) grouped"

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

    def _terms(self) -> list[str]:
        """Of the `SUMS`. Both logarithms, since only the config, which may change, knows which class a label is."""
        probability = VALUE if self._request.direction > 0 else f"1 + {VALUE}"
        clipped = f"greatest(least({probability}, {1 - _EPSILON:.17e}), {_EPSILON:.17e})"
        higher_terms = [f"{tamed(VALUE)} * {VALUE}", f"ln({clipped})", f"ln(1 - {clipped})"]
        if self._request.layout.weighted:
            return [f"{term} * {WEIGHT}" for term in (tamed(VALUE), *higher_terms)]
        return [VALUE, *higher_terms]


def _side_by_side(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """`np.stack` along the second axis, with zeros to make up the shorter ones."""
    stacked = np.zeros((max(map(len, arrays)), len(arrays), *arrays[0].shape[1:]), arrays[0].dtype)
    for index, array in enumerate(arrays):
        stacked[: len(array), index] = array
    return stacked
