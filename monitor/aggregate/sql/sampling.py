"""What the engine can tell of the scores' distribution, from a sample that never leaves it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from monitor.aggregate.sql.engine import BIN, VALUE
from monitor.aggregate.sql.keys import label_codes
from monitor.aggregate.sql.scores import Score, flaw
from monitor.aggregate.sql.tables import Tables
from monitor.arrays import Floats, Ints
from monitor.records.layout import Flaw, Layout
from monitor.times import Span, union

_STRETCHES = 8
_MOST_LABELS = 256


class Quantiles(NamedTuple):
    """Evenly spaced ones, of one group of rows."""

    group: int
    rows: int
    values: Floats


class Sample:
    """Stretches spread evenly over some periods, thinned at random if they hold too many rows."""

    def __init__(self, tables: Tables, spans: Sequence[Span], period: int, including: Sequence[Span] = ()) -> None:
        self._tables = tables
        wanted, periods = tables.engine.sample_rows, 1
        while True:
            self.spans = union([*_stretches(spans, period, periods), *including])
            counting = tables.predictions.opened.relation.select(["count(*)"], tables.within(self.spans))
            [[rows]] = tables.session.rows(counting)
            if 2 * rows >= wanted or self.spans == union(spans):
                break
            periods *= min(8, wanted // max(1, rows))
        self._thinning = f" AND {tables.engine.random} < {wanted / rows:e}" if rows > 2 * wanted else ""

    def by_label(self, score: Score, layout: Layout, count: int) -> list[Quantiles]:
        """The group is the label's code."""
        commonest = f"GROUP BY {BIN} ORDER BY count(*) DESC LIMIT {_MOST_LABELS}"
        found = self._quantiles(score, self._tables.label.sql, count, commonest)
        codes = label_codes(self._tables, layout, [each.group for each in found]).tolist()
        return [each._replace(group=code) for each, code in zip(found, codes, strict=True)]

    def by_bin(self, score: Score, edges: Floats, bins: Ints, count: int) -> list[Quantiles]:
        """The group is the bin."""
        engine_edges, bin_of = score.engine_edges(edges)
        wanted = ", ".join(map(str, [-1, *np.flatnonzero(np.isin(bin_of, bins)).tolist()]))
        group = self._tables.engine.bin(score.value, engine_edges)
        found = self._quantiles(score, group, count, f"WHERE {BIN} IN ({wanted}) GROUP BY {BIN}")
        return [each._replace(group=int(bin_of[each.group])) for each in found]

    def _quantiles(self, score: Score, group: str, count: int, grouping: str) -> list[Quantiles]:
        tables, usable = self._tables, f"{flaw(self._tables)} = {Flaw.NONE.value}{self._thinning}"
        rows = f"(SELECT {group} AS {BIN}, {score.value} AS {VALUE} FROM {tables.joined(self.spans)} WHERE {usable})"
        query = f"SELECT {BIN}, count(*), {tables.engine.quantiles(VALUE, count)} FROM {rows} sampled {grouping}"
        found = tables.session.rows(query)
        return [Quantiles(key, size, score.as_read(np.array(values, float))) for key, size, values in found]


def distinct_scores(score: Score, spans: Sequence[Span], most: int) -> Floats:
    """All of them, unless there are more than `most`."""
    tables = score.tables
    rows = f"({tables.predictions.select(tables.within(spans))}) predictions"
    found = tables.session.rows(
        f"SELECT DISTINCT {score.value} FROM {rows} WHERE {flaw(tables)} = {Flaw.NONE.value} LIMIT {most + 1}"
    )
    return score.as_read(np.array([value for [value] in found], float))


def _stretches(spans: Sequence[Span], period: int, periods: int) -> list[Span]:
    """A few stretches of so many periods each, which take in the first and the last."""
    total, length = sum(span.length for span in spans), periods * period
    if total <= _STRETCHES * length:
        return union(spans)
    offsets = [(total - length) * step // (_STRETCHES - 1) // period * period for step in range(_STRETCHES)]
    chosen, passed = [], 0
    for span in spans:
        origin, passed = span.start - passed, passed + span.length
        chosen += [Span(origin + offset, origin + offset + length).within(span) for offset in offsets]
    return union(chosen)
