"""The SQL that differs between the engines that can do the counting."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Floats
from monitor.source.databases.dialect import epoch_seconds
from monitor.source.relation import NUMBER_KINDS, Column, Kind
from monitor.source.session import Row

VALUE, WEIGHT, BIN = "v_value", "v_weight", "v_bin"
"""What the rows to be counted call their score, their weight and their bin."""

_SECONDS = Kind.ANY
"""Marks a time that is in seconds already. No column of this kind is accepted."""


class Figure(NamedTuple):
    """A sum, a minimum or a maximum over a group's rows."""

    function: str
    of: str

    def __str__(self) -> str:
        return f"{self.function}({self.of})"


class Engine(ABC):
    rows_per_query: int
    """About what takes a few seconds, and so stays well inside a timeout."""
    sample_rows: int
    """How many rows a grid is learned from."""
    connections = 1
    first_statements: Sequence[str] = ()
    label_join = "LEFT JOIN"
    is_in = "IN"
    """The operator for a subquery on another table."""
    random: str
    """An expression for a number in [0, 1)."""

    @abstractmethod
    def double(self, expression: str) -> str: ...

    @abstractmethod
    def calendar_seconds(self, column: Column) -> str:
        """A timestamp or date as a double. One without a zone is read as if it were in UTC."""

    @abstractmethod
    def bin(self, value: str, edges: Floats) -> str:
        """How many of the rising edges are at or below the value. Any bin will do for a value that is not finite."""

    @abstractmethod
    def quantiles(self, value: str, count: int) -> str:
        """An aggregate: an array of values that occur, at ranks that part the rows evenly."""

    @abstractmethod
    def histograms(self, rows: str, keys: str, figures: Mapping[str, Figure], bins: int, *, weighted: bool) -> str:
        """A query with a row for each group: its keys, its named figures, and then its `packed` histogram."""

    @abstractmethod
    def packed(self, *, weighted: bool) -> list[str]:
        """The histogram as it crosses the wire, from the columns of `histograms`."""

    @abstractmethod
    def unpack(self, packed: Row, *, weighted: bool) -> tuple[NDArray[Any], Floats]:
        """The occupied bins in rising order, and by [bin, layer] their rows, then any weights and squared weights."""

    def index_of(self, wanted: str, values: Sequence[str]) -> str:
        """The first place from 0 at which it is among the values, or 0."""
        cases = " ".join(f"WHEN {value} THEN {index}" for index, value in enumerate(values))
        return f"CASE {wanted} {cases} ELSE 0 END"

    def seconds(self, column: Column) -> str:
        if column.kind is _SECONDS:
            return column.sql
        if column.kind not in NUMBER_KINDS:
            return self.calendar_seconds(column)
        return f"({epoch_seconds(self.double(column.sql))})"

    def rounded_down(self, column: Column, step: int) -> Column:
        """The time to a multiple of `step` seconds."""
        return replace(column, sql=f"floor({self.seconds(column)} / {step}) * {step}", kind=_SECONDS)

    def at_most_after(self, later: Column, earlier: Column, seconds: int) -> str:
        return f"{self.seconds(later)} - {self.seconds(earlier)} <= {seconds}"


def layer_names(*, weighted: bool) -> list[str]:
    """For a histogram's rows, and any weights and squared weights."""
    return ["h_rows", "h_weights", "h_squares"] if weighted else ["h_rows"]


def listed(numbers: Floats) -> str:
    return ",".join(map(repr, numbers.tolist()))


def even_levels(count: int) -> Floats:
    levels: Floats = (np.arange(count) + 0.5) / count
    return levels


def named(expressions: Mapping[str, object]) -> str:
    return ", ".join(f"{expression} AS {name}" for name, expression in expressions.items())
