"""Counting in PostgreSQL, from version 14."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.aggregate.sql.engine import BIN, WEIGHT, Engine, Figure, even_levels, listed, named
from monitor.arrays import Floats
from monitor.source.relation import Column, Kind
from monitor.source.session import Row

_EPOCHS = {Kind.LOCAL_TIME: "timestamp 'epoch'", Kind.INSTANT: "timestamptz 'epoch'"}
_CELL = [("bin", ">i2"), ("rows", ">i4")]
_WEIGHTED_CELL = [*_CELL, ("weight", ">f8"), ("squared_weight", ">f8")]


class PostgreSQLEngine(Engine):
    rows_per_query = 400_000
    sample_rows = 200_000
    connections = 2
    """The server cannot share out `array_agg` among its own workers before version 16."""
    # The planner cannot tell how few groups there are, and would sort every row or spill.
    first_statements = ("SET LOCAL enable_sort = off", "SET LOCAL work_mem = '64MB'")
    label_join = "FULL JOIN"
    """The same, as every label has a prediction by then, but never a nested loop, however stale the statistics."""
    random = "random()"

    def double(self, expression: str) -> str:
        return f"{expression}::float8"

    def calendar_seconds(self, column: Column) -> str:
        return f"date_part('epoch', {column.sql})"

    def rounded_down(self, column: Column, step: int) -> Column:
        """`date_part` reads its unit's name anew for each row, which costs more than all of this."""
        if column.kind not in _EPOCHS:
            return super().rounded_down(column, step)
        return replace(column, sql=f"date_bin('{step} s', {column.sql}, {_EPOCHS[column.kind]})")

    def at_most_after(self, later: Column, earlier: Column, seconds: int) -> str:
        if later.kind is not earlier.kind or later.kind not in _EPOCHS:
            return super().at_most_after(later, earlier, seconds)
        return f"{later.sql} <= {earlier.sql} + interval '{seconds} s'"

    def bin(self, value: str, edges: Floats) -> str:
        return f"coalesce(width_bucket({value}, '{{{listed(edges)}}}'::float8[]), 0)"

    def quantiles(self, value: str, count: int) -> str:
        return f"percentile_disc('{{{listed(even_levels(count))}}}'::float8[]) WITHIN GROUP (ORDER BY {value})"

    def histograms(self, rows: str, keys: str, figures: Mapping[str, Figure], bins: int, *, weighted: bool) -> str:
        """Grouping by bin too would keep every figure once for each bin, in a table too large for the cache."""
        arrays = {"h_bins": f"array_agg({BIN})"}
        if weighted:
            arrays["h_weights"] = f"array_agg({WEIGHT})"
        return f"SELECT {keys}, {named({**figures, **arrays})} FROM {rows} GROUP BY {keys}"

    def packed(self, *, weighted: bool) -> list[str]:
        entries, cell = "unnest(h_bins) AS b", "int2send(b::int2) || int4send(count(*)::int4)"
        if weighted:
            entries += ", unnest(h_weights) AS w"
            cell += " || float8send(sum(w)) || float8send(sum(w * w))"
        cells = f"SELECT {cell} AS cell FROM (SELECT {entries}) entries GROUP BY b"
        return [f"(SELECT string_agg(cell, '') FROM ({cells}) cells)"]

    def unpack(self, packed: Row, *, weighted: bool) -> tuple[NDArray[Any], Floats]:
        fields = _WEIGHTED_CELL if weighted else _CELL
        cells = np.frombuffer(packed[0], fields)
        cells = cells.take(cells["bin"].argsort(kind="stable"))
        return cells["bin"], np.stack([cells[name] for name, _ in fields[1:]], axis=1, dtype=float)
