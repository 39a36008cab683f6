"""A model's scores as the engine sees them: doubles, of which the higher means positive."""

import sys
from dataclasses import dataclass

import numpy as np

from monitor.aggregate.sql.tables import Tables
from monitor.arrays import Floats, Ints
from monitor.records.fields import AMOUNT, WEIGHT, Reading
from monitor.records.layout import Flaw
from monitor.source.decoding.cells import shortest_decimals
from monitor.source.relation import Kind

_LARGEST = repr(sys.float_info.max)


@dataclass(frozen=True)
class Score:
    tables: Tables
    index: int
    direction: int

    @property
    def value(self) -> str:
        number = _number(self.tables, self._name)
        return number if self.direction > 0 else f"(-({number}))"

    def as_read(self, values: Floats) -> Floats:
        """The engine's values as rows mode reads them: a four-byte float is its shortest decimal."""
        return (shortest_decimals(values.astype(np.float32)) if self._is_real else values) + 0.0

    def engine_edges(self, edges: Floats) -> tuple[Floats, Ints]:
        """Edges that part the engine's values as `edges` part them `as_read`, and which bin each of theirs is."""
        if not self._is_real:
            return edges, np.arange(len(edges) + 1)
        largest = np.finfo(np.float32).max
        nearest = edges.clip(-largest, np.nextafter(largest, np.float32(0))).astype(np.float32)
        first_in_bin = np.where(shortest_decimals(nearest) < edges, np.nextafter(nearest, largest), nearest)
        own, repeats = np.unique(first_in_bin.astype(float) + 0.0, return_counts=True)
        return own, np.append(0, repeats.cumsum())

    @property
    def _name(self) -> str:
        return self.tables.predictions.roles.scores[self.index]

    @property
    def _is_real(self) -> bool:
        return self.tables.predictions.column(self._name).kind is Kind.REAL


def flaw(tables: Tables) -> str:
    """A row's `Flaw`, its time aside. NULL and NaN fail these comparisons on every engine."""
    roles = tables.predictions.roles
    finite = " AND ".join(f"abs({_number(tables, name)}) <= {_LARGEST}" for name in roles.scores)
    otherwise = str(Flaw.NONE.value)
    for field, name in reversed(roles.read_as(Reading.QUANTITY).items()):
        if field.flaw:
            usable = f"{_number(tables, name)} BETWEEN 0 AND {_LARGEST}"
            otherwise = f"CASE WHEN {usable} THEN {otherwise} ELSE {field.flaw} END"
    return f"CASE WHEN {finite} THEN {otherwise} ELSE {Flaw.SCORE.value} END"


def weight(tables: Tables) -> str | None:
    name = tables.predictions.roles.fields.get(WEIGHT)
    return tamed(_number(tables, name)) if name else None


def money(tables: Tables) -> str | None:
    """A row's amount times its weight."""
    if not (name := tables.predictions.roles.fields.get(AMOUNT)):
        return None
    return tamed(f"greatest({tamed(_number(tables, name))}, 0) * {weight(tables) or 1}")


def likeliest(tables: Tables, direction: int) -> str:
    """The index of a row's highest score; of several, the first."""
    values = [Score(tables, index, direction).value for index in range(len(tables.predictions.roles.scores))]
    return tables.engine.index_of(f"greatest({', '.join(values)})", values)


def tamed(number: str) -> str:
    """0 in place of a number whose products could overflow or underflow, either of which fails a PostgreSQL query."""
    return f"CASE WHEN abs({number}) BETWEEN 1e-100 AND 1e100 THEN {number} ELSE 0 END"


def _number(tables: Tables, name: str) -> str:
    return tables.engine.double(tables.predictions.column(name).sql)
