"""A table or query whose columns are known, and which of its rows to read."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto

FILE = "aucmon_file"
"""In the rows of files that are followed, a number that stands for the file."""


class Kind(Enum):
    """What a column holds, as far as reading it is concerned."""

    BOOLEAN = auto()
    INTEGER = auto()
    REAL = auto()
    """A four-byte float."""
    DOUBLE = auto()
    DECIMAL = auto()
    TEXT = auto()
    """Also any type that is best read as its text, such as an enum."""
    BYTES = auto()
    UUID = auto()
    DATE = auto()
    LOCAL_TIME = auto()
    """A timestamp without a zone."""
    INSTANT = auto()
    ANY = auto()
    """Each value has a type of its own, or the type is not known."""


NUMBER_KINDS = frozenset({Kind.INTEGER, Kind.REAL, Kind.DOUBLE, Kind.DECIMAL})
TEXT_KINDS = frozenset({Kind.TEXT, Kind.ANY})
TIME_KINDS = frozenset({Kind.DATE, Kind.LOCAL_TIME, Kind.INSTANT})


@dataclass(frozen=True)
class Column:
    name: str
    sql: str
    """The name, quoted."""
    kind: Kind


@dataclass(frozen=True)
class Relation:
    from_sql: str
    """What follows FROM: a quoted name, or a query in parentheses with an alias."""
    columns: tuple[Column, ...] = ()
    where: str | None = None
    table: tuple[str, ...] = ()
    """The parts of the table's name as the database spells them; empty for a query."""
    has_files: bool = False
    """Whether it has the column `FILE`, which is not among `columns`."""

    def around(self, query: str, added: Iterable[Column]) -> "Relation":
        """In its place, a query that has its columns and more. The user's condition may name the table."""
        alias = self.from_sql.rpartition("." if self.table else " ")[2]
        return replace(self, from_sql=f"({query}) {alias}", columns=(*self.columns, *added), table=())

    def select(self, expressions: Iterable[str], *conditions: str | None) -> str:
        # The line break ends a comment that the user's condition may close with.
        required = " AND ".join(f"({condition}\n)" for condition in (self.where, *conditions) if condition)
        return f"SELECT {', '.join(expressions)} FROM {self.from_sql}" + (f" WHERE {required}" if required else "")


@dataclass(frozen=True)
class Selection:
    """The rows whose `column` meets one of `ranges`, each a condition that an index on it can serve."""

    column: Column
    ranges: tuple[str, ...]
    nulls: bool = False
    """Whether the rows where it is NULL are selected too."""
    only: str | None = None
    """A further condition on all of them."""
    is_bulk: bool = False
    """Whether they are a load's or an audit's, and so often many, where a poll's are few."""
    is_sample: bool = False
    """Whether they are held all at once, and so may as well come in the largest page."""

    @classmethod
    def everything(cls, column: Column) -> "Selection":
        return cls(column, (f"{column.sql} IS NOT NULL",), nulls=True)

    def __bool__(self) -> bool:
        return bool(self.ranges) or self.nulls

    def __or__(self, other: "Selection") -> "Selection":
        return Selection(self.column, self.ranges + other.ranges, self.nulls or other.nulls, self.only)

    @property
    def sql(self) -> str:
        either = any_of([*self.ranges, *[f"{self.column.sql} IS NULL"] * self.nulls])
        return f"{either} AND ({self.only})" if self.only else either


def any_of(conditions: Iterable[str]) -> str:
    return "(" + (" OR ".join(f"({condition})" for condition in conditions) or "1 = 0") + ")"
