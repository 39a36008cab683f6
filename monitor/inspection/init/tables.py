"""Which tables a database has, and a sample of one whose cost does not depend on its size."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import inspect

from monitor.errors import SourceError
from monitor.inspection.init import naming
from monitor.inspection.init.choice import UnsuitableError
from monitor.inspection.init.quoting import table_name
from monitor.inspection.sample import Values, read_sample
from monitor.settings import sources
from monitor.settings.values import MAX_TEXT
from monitor.source.catalog import describe, table_names
from monitor.source.database import Database
from monitor.source.failures import SourceTimeoutError
from monitor.source.relation import Column, Relation
from monitor.source.session import Session

MAX_TABLES = 200
MAX_ROWS = 100_000
_MAX_CELLS = 1_000_000
_MIN_ROWS = 2_000
_PEEK_ROWS = 50
_MAX_SCHEMAS = 20


@dataclass(frozen=True)
class Table:
    relation: Relation
    columns: Sequence[Values]
    """The first rows that the database gives, which are mostly the oldest."""
    whole: bool

    @property
    def rows(self) -> int:
        return len(self.columns[0].numbers)

    @property
    def name(self) -> str:
        return table_name(*self.relation.table)


def list_tables(database: Database) -> list[Relation]:
    """The readable tables and views, those whose columns sound most like predictions first."""
    with database.session() as session:
        names = _names(session)
    relations = []
    for parts in sorted(names, key=lambda parts: -_table_rating(parts[-1]))[:MAX_TABLES]:
        try:
            relations.append(describe(database, sources.Relation(table=table_name(*parts))))
        except SourceTimeoutError:
            raise
        except SourceError:
            continue  # a broken view, or a table that this user may not read
    return sorted(relations, key=lambda relation: -likeness(relation))


def likeness(relation: Relation) -> int:
    """How much a table's names sound like predictions. A score counts twice, since a label table has the rest too."""
    best_ratings = (
        max([0, *(naming.rating(column.name, vocabulary) for column in relation.columns)])
        for vocabulary in (naming.SCORE, naming.SCORE, naming.LABEL, naming.PREDICTED_AT)
    )
    return sum(best_ratings) + naming.rating(relation.table[-1], naming.PREDICTIONS_TABLE)


def sample_table(database: Database, relation: Relation) -> Table:
    if not relation.columns:
        raise UnsuitableError("has no columns")
    with database.session() as session:
        # Payloads and embeddings play no part, and would be most of what is read.
        peeked = read_sample(session, relation, relation.columns, _PEEK_ROWS)
        columns = [values.column for values in peeked if _is_short(values)] or relation.columns[:1]
        limit = max(_MIN_ROWS, min(MAX_ROWS, _MAX_CELLS // len(columns)))
        sample = read_sample(session, relation, columns, limit)
    return Table(relation, sample, len(sample[0].numbers) < limit)


def newest_times(database: Database, table: Table, time: Column, counters: Sequence[Column]) -> Values | None:
    """The times of the last rows by the time, by a counter or as stored. None if that would take a scan."""
    with database.session() as session:
        dialect, relation = session.dialect, table.relation
        for key in (time, *counters):
            if dialect.has_index(session, relation, key) is not False:
                return read_sample(session, relation, [time], MAX_ROWS, f"{key.sql} IS NOT NULL", key.sql)[0]
        if last := dialect.stored_last(session, relation, MAX_ROWS):
            return read_sample(session, relation, [time], MAX_ROWS, f"{last} AND {time.sql} IS NOT NULL", time.sql)[0]
    return None


def _names(session: Session) -> list[tuple[str, ...]]:
    """In the default schema, and on PostgreSQL, where schemas are parts of one database, in the others too."""
    names: list[tuple[str, ...]] = [(name,) for name in table_names(session)]
    if session.url.backend == "postgresql":
        with session.deadline():
            inspector = inspect(session.connection)
            schemas = set(inspector.get_schema_names()) - {inspector.default_schema_name, "information_schema"}
        names += [(schema, name) for schema in sorted(schemas)[:_MAX_SCHEMAS] for name in table_names(session, schema)]
    return [parts for parts in names if not parts[-1].startswith("aucmon_")]


def _table_rating(name: str) -> int:
    return max(naming.rating(name, naming.PREDICTIONS_TABLE), naming.rating(name, naming.LABELS_TABLE))


def _is_short(values: Values) -> bool:
    texts = (text for cells in values.pages for part in cells.parts for text in cells.texts(part.values))
    return 0 < len(values.name) <= MAX_TEXT - 2 and all(len(text) <= MAX_TEXT for text in texts)
