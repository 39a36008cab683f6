"""Counting in ClickHouse."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.aggregate.sql.engine import BIN, WEIGHT, Engine, Figure, even_levels, layer_names, listed, named
from monitor.arrays import Floats
from monitor.source.relation import Column, Kind
from monitor.source.session import Row


class ClickHouseEngine(Engine):
    rows_per_query = 50_000_000
    sample_rows = 1_000_000
    is_in = "GLOBAL IN"
    """Between sharded tables a plain IN is refused, or finds only the rows on the same shard."""
    random = "randCanonical()"

    def double(self, expression: str) -> str:
        # Not nullable, which is slower and would leave a histogram NULL.
        return f"ifNull(toFloat64({expression}), nan)"

    def calendar_seconds(self, column: Column) -> str:
        number = f"toFloat64({column.sql})"
        return f"{number} * 86400" if column.kind is Kind.DATE else number

    def bin(self, value: str, edges: Floats) -> str:
        """`roundDown` gives the edge rather than its place, and the first edge for whatever lies below that."""
        named_edges = f"([{','.join(map(_literal, [-np.inf, *edges.tolist()]))}] AS v_edges)"
        return f"transform(roundDown({value}, {named_edges}), v_edges, range(toUInt16({len(edges) + 1})), toUInt16(0))"

    def index_of(self, wanted: str, values: Sequence[str]) -> str:
        """Older servers take only constants after the WHEN of a simple CASE."""
        return f"greatest(indexOf([{', '.join(values)}], {wanted}), 1) - 1"

    def quantiles(self, value: str, count: int) -> str:
        ranks = f"arrayMap(level -> toUInt64(level * count()) + 1, [{listed(even_levels(count))}])"
        # Older servers take no array of ranks, and a lambda would copy all of the values for each rank.
        places = f"arrayMap(rank -> (rank, 1), {ranks})"
        return f"arrayReduceInRanges('any', {places}, arraySort(groupArray({value})))"

    def histograms(self, rows: str, keys: str, figures: Mapping[str, Figure], bins: int, *, weighted: bool) -> str:
        layers = {"h_rows": f"countResample(0, {bins}, 1)({BIN})"}
        if weighted:
            layers["h_weights"] = f"sumResample(0, {bins}, 1)({WEIGHT}, {BIN})"
            layers["h_squares"] = f"sumResample(0, {bins}, 1)({WEIGHT} * {WEIGHT}, {BIN})"
        return f"SELECT {keys}, {named({**figures, **layers})} FROM {rows} GROUP BY {keys}"

    def packed(self, *, weighted: bool) -> list[str]:
        """A histogram that is mostly occupied is shorter whole than with its bins listed."""
        whole = "arrayCount(n -> n > 0, h_rows) * 3 > length(h_rows) * 2"
        bins = f"arrayFilter((b, n) -> n > 0 AND NOT ({whole}), range(toUInt16(length(h_rows))), h_rows)"
        rows, *weights = layer_names(weighted=weighted)
        layers = [f"CAST({rows} AS Array(UInt32))", *weights]
        return [bins, *(f"arrayFilter((amount, n) -> n > 0 OR {whole}, {layer}, h_rows)" for layer in layers)]

    def unpack(self, packed: Row, *, weighted: bool) -> tuple[NDArray[Any], Floats]:
        bins, *layers = packed
        amounts = np.array(layers, float).T
        if len(bins):
            return np.array(bins), amounts
        occupied = np.flatnonzero(amounts[:, 0])
        return occupied, amounts[occupied]


def _literal(number: float) -> str:
    """Older servers cannot parse a subnormal number, such as the edge just above 0."""
    return f"{number * 2.0**64!r} / {2.0**64!r}" if 0 < abs(number) < sys.float_info.min else repr(number)
