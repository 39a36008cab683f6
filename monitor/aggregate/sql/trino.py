"""Counting in Trino. Each worker counts its own splits, and the partial histograms are merged across the cluster."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.aggregate.sql.engine import BIN, WEIGHT, Engine, Figure, even_levels, layer_names, listed, named
from monitor.arrays import Floats
from monitor.source.relation import Column
from monitor.source.session import Row


class TrinoEngine(Engine):
    rows_per_query = 20_000_000
    sample_rows = 250_000
    random = "random()"

    def double(self, expression: str) -> str:
        return f"CAST({expression} AS double)"

    def calendar_seconds(self, column: Column) -> str:
        return f"to_unixtime({column.sql})"

    def bin(self, value: str, edges: Floats) -> str:
        return f"width_bucket(if(is_finite({value}), {value}, 0), {_array(edges)})"

    def quantiles(self, value: str, count: int) -> str:
        """`approx_percentile` gives values between those that occur, which would hide ties."""
        at_level = "sorted[CAST(floor(level * cardinality(sorted)) AS bigint) + 1]"
        each = f"transform({_array(even_levels(count))}, level -> {at_level})"
        return f"transform(ARRAY[array_sort(array_agg({value}))], sorted -> {each})[1]"

    def histograms(self, rows: str, keys: str, figures: Mapping[str, Figure], bins: int, *, weighted: bool) -> str:
        layers = {"h_rows": "count(*)"}
        if weighted:
            layers |= {"h_weights": f"sum({WEIGHT})", "h_squares": f"sum({WEIGHT} * {WEIGHT})"}
        cells = f"SELECT {keys}, {BIN}, {named({**figures, **layers})} FROM {rows} GROUP BY {keys}, {BIN}"
        merged = {name: f"{figure.function}({name})" for name, figure in figures.items()}
        arrays = {name: f"array_agg({name} ORDER BY {BIN})" for name in (BIN, *layers)}
        return f"SELECT {keys}, {named(merged | arrays)} FROM ({cells}) cells GROUP BY {keys}"

    def packed(self, *, weighted: bool) -> list[str]:
        return [BIN, *layer_names(weighted=weighted)]

    def unpack(self, packed: Row, *, weighted: bool) -> tuple[NDArray[Any], Floats]:
        bins, *layers = packed
        return np.array(bins), np.array(layers, float).T


def _array(numbers: Floats) -> str:
    # An array constructor is compiled element by element, and a long one exceeds the JVM's limits.
    return f"CAST(JSON '[{listed(numbers)}]' AS array(double))"
