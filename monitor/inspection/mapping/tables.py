"""Which tables a database has, and a sample of one whose cost does not depend on its size."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from sqlalchemy import inspect

from monitor.errors import SourceError
from monitor.inspection.mapping import naming, timing
from monitor.inspection.mapping.choice import DoubtError, UnsuitableError
from monitor.inspection.mapping.nested import json_fields
from monitor.inspection.mapping.sql import as_number, text_literal
from monitor.inspection.sample import Values, read_sample
from monitor.settings import sources
from monitor.settings.values import MAX_TEXT, normal_label
from monitor.source.catalog import describe, table_names
from monitor.source.database import Database
from monitor.source.failures import SourceTimeoutError
from monitor.source.files.sql import quoted
from monitor.source.relation import NUMBER_KINDS, TEXT_KINDS, Relation
from monitor.source.session import Session

MAX_TABLES = 200
MAX_ROWS = 100_000
_MAX_CELLS = 1_000_000
_MIN_ROWS = 2_000
_PEEK_ROWS = 200
_MAX_SCHEMAS = 20


@dataclass(frozen=True, eq=False)
class Table:
    """A relation with the columns and conditions that its layout needs, as the database itself gives it."""

    database: Database
    backend: str
    quote: Callable[[str], str]
    name_parts: tuple[str, ...]
    base: Relation
    query: str | None = None
    """What gives `base`, if it is not the relation that was asked about."""
    added: Mapping[str, str] = field(default_factory=dict)
    """The SQL for each further column. Like the conditions, it names only columns of `base`."""
    conditions: tuple[str, ...] = ()
    left_out: Collection[str] = ()
    """Payloads and embeddings play no part, and would be most of what is read."""
    columns: Sequence[Values] = ()
    """The first rows that the database gives, which are mostly the oldest."""
    whole: bool = True

    @property
    def name(self) -> str:
        return table_name(*self.name_parts) if self.base.table or len(self.name_parts) > 1 else self.name_parts[0]

    @property
    def rows(self) -> int:
        return len(self.columns[0].numbers)

    @cached_property
    def times(self) -> list[Values]:
        return [each for each in self.columns if timing.holds_times(each)]

    def besides(self, *taken: Values | None) -> list[Values]:
        """The other columns, without the times."""
        return [each for each in self.columns if each not in (*self.times, *taken)]

    def sampled(self, added: Mapping[str, str] | None = None, condition: str | None = None) -> "Table":
        """With further columns, or fewer rows."""
        conditions = (*self.conditions, *filter(None, [condition]))
        table = replace(self, added={**self.added, **(added or {})}, conditions=conditions)
        relation = table.relation(table.added)
        columns = [column for column in relation.columns if column.name not in self.left_out] or relation.columns[:1]
        limit = max(_MIN_ROWS, min(MAX_ROWS, _MAX_CELLS // len(columns)))
        with self.database.session() as session:
            sample = read_sample(session, relation, columns, limit)
        return replace(table, columns=sample, whole=len(sample[0].numbers) < limit)

    def relation(self, used: Collection[str]) -> Relation:
        source, is_query = self.settings(used), not self.added.keys().isdisjoint(used)
        base = describe(self.database, sources.Relation(query=source["query"])) if is_query else self.base
        return replace(base, where=source.get("where"))

    def settings(self, used: Collection[str]) -> dict[str, str]:
        """The `table` or `query`, and the `where`, that give these columns."""
        source = {"query": self.query} if self.query else {"table": table_name(*self.base.table)}
        if added := [f"{sql} AS {self.quote(name)}" for name, sql in self.added.items() if name in used]:
            # Oracle takes a bare * only alone. A subquery has its alias already.
            alias = self.base.from_sql.rpartition(" ")[2] if self.base.from_sql.startswith("(") else "t"
            aliased = self.base.from_sql + " t" * (not self.base.from_sql.startswith("("))
            source = {"query": f"SELECT {alias}.*, {', '.join(added)} FROM {aliased}"}
        conditions = [*filter(None, [self.base.where]), *self.conditions]
        source["where"] = " AND ".join(f"({each})" if len(conditions) > 1 else each for each in conditions)
        return {key: value for key, value in source.items() if value}

    def find(self, name: str) -> Values | None:
        """By its name, or by the same words, as in `response.predictions[0]`."""
        spellings = [naming.words(name), naming.words(name.lower())]
        name = name[1:-1].replace('""', '"') if name.startswith('"') else name
        alike = (each for own in spellings for each in self.columns if own and naming.words(each.name) == own)
        return next((each for each in self.columns if each.name.casefold() == name.casefold()), next(alike, None))

    def named(self, name: str, option: str) -> Values:
        if values := self.find(name):
            return values
        raise DoubtError(f"{self.name} has no column {name}", option, (values.name for values in self.columns))

    def sql(self, values: Values) -> str:
        return self.added.get(values.name, values.column.sql)

    def number_sql(self, values: Values) -> str:
        texts = any(not isinstance(part.values, np.ndarray) for cells in values.pages for part in cells.parts)
        is_number = values.column.kind in NUMBER_KINDS or not texts
        return self.sql(values) if is_number else as_number(self.backend, self.sql(values))

    def among_sql(self, values: Values, categories: Iterable[str]) -> str:
        """A condition for these values, each in all the types and spellings that the sample shows."""
        wanted, literals = set(map(normal_label, categories)), set()
        for cells in values.pages:
            for _, part in cells.parts:
                stored = np.unique(part) if isinstance(part, np.ndarray) else list(set(part))
                for raw, text in zip(stored, cells.texts(stored), strict=True):
                    if normal_label(text) in wanted:
                        bare = isinstance(part, np.ndarray) or cells.kind in NUMBER_KINDS
                        blank = not text and cells.kind not in TEXT_KINDS
                        literals.add("NULL" if blank else text if bare else text_literal(self.backend, raw))
        return f"{self.sql(values)} IN ({', '.join(sorted(literals - {'NULL'}))})" if literals - {"NULL"} else "1 = 0"


def sample_table(database: Database, relation: Relation, name: tuple[str, ...] = (), query: str | None = None) -> Table:
    """Values inside JSON become columns of their own."""
    name = name or relation.table or ("the source",)
    if not relation.columns:
        raise UnsuitableError(f"{name[-1]} has no columns")
    with database.session() as session:
        backend, peeked = session.url.backend, read_sample(session, relation, relation.columns, _PEEK_ROWS)
    fields: dict[str, str] = {}
    left_out = set()
    for values in peeked:
        own = json_fields(backend, values.column, texts := values.texts)
        if own or not 0 < len(values.name) <= MAX_TEXT - 2 or any(len(text) > MAX_TEXT for text in texts):
            left_out.add(values.name)
        fields |= own
    plain = Table(database, backend, session.dialect.quote, name, relation, query, left_out=left_out)
    taken = {column.name.casefold() for column in relation.columns}
    if fields := {name: sql for name, sql in fields.items() if name.casefold() not in taken}:
        with suppress(SourceError):  # JSON that the database cannot parse must not keep the other columns from use
            return plain.sampled(fields)
    return plain.sampled()


def list_tables(database: Database) -> list[Relation]:
    """The readable tables and views."""
    with database.session() as session:
        names = _names(session)
    relations = []
    telling = naming.PREDICTIONS_TABLE | naming.LABELS_TABLE
    for parts in sorted(names, key=lambda parts: not naming.says(parts[-1], telling))[:MAX_TABLES]:
        try:
            relations.append(describe(database, sources.Relation(table=table_name(*parts))))
        except SourceTimeoutError:
            raise
        except SourceError:
            continue  # a broken view, or a table that this user may not read
    return relations


def table_name(*parts: str) -> str:
    """As the `table` key takes it."""
    return ".".join(part if re.fullmatch(r"\w+(?:[ -]\w+)*", part) else quoted(part) for part in parts)


def _names(session: Session) -> list[tuple[str, ...]]:
    """In the default schema, and on PostgreSQL, where schemas are parts of one database, in the others too."""
    names: list[tuple[str, ...]] = [(name,) for name in table_names(session)]
    if session.url.backend == "postgresql":
        with session.deadline():
            inspector = inspect(session.connection)
            schemas = set(inspector.get_schema_names()) - {inspector.default_schema_name, "information_schema"}
        names += [(schema, name) for schema in sorted(schemas)[:_MAX_SCHEMAS] for name in table_names(session, schema)]
    return [parts for parts in names if not parts[-1].startswith("aucmon_")]
