"""Finds the tables and columns that the config names: exactly, or else in any letter case."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from sqlalchemy import inspect

from monitor.errors import SourceError
from monitor.records.fields import FIELDS
from monitor.settings import sources
from monitor.settings.columns import SCORE, VERSION
from monitor.settings.section import suggestion
from monitor.source.database import Database
from monitor.source.failures import SchemaError, SourceTimeoutError
from monitor.source.relation import FILE, Column, Kind, Relation
from monitor.source.session import Session

_NAME_PART = re.compile(r'"((?:[^"]|"")+)"|`([^`]+)`|\[([^]]+)]|([^.]+)')
_OPTIONAL_ROLES = ("predicted_at", "labeled_at", "updated_at", *(field.name for field in FIELDS))


def describe(database: Database, named: sources.Relation) -> Relation:
    """The table or query with all its columns."""
    with database.session() as session:
        table = _name_parts(named.table or "", in_capitals=session.engine.dialect.requires_name_normalize)
        try:
            return _describe(session, named, table)
        except SourceError as error:
            if not table or isinstance(error, SourceTimeoutError):
                raise
            failure = error
    # A failed statement may have ended the first transaction.
    with database.session() as session:
        found = _find_table(session, table, certainly_missing=isinstance(failure, SchemaError))
        if found is None:
            raise failure from None
        return _describe(session, named, found)


def find_columns(relation: Relation, keys: Mapping[str, str]) -> dict[str, Column]:
    """The column for each name. `keys` has the config key that gave the name, for the message."""
    columns = {column.name: column for column in relation.columns}
    found = {}
    for name, key in keys.items():
        match = _match(name, columns) or _match(".".join(_name_parts(name)), columns)
        if match is None:
            holder = f"the table {'.'.join(relation.table)}" if relation.table else "the query"
            role = key.rpartition(".")[2]
            otherwise = (
                f" (if there is none, set {role}: null)" if role in _OPTIONAL_ROLES or key == "columns.id" else ""
            )
            raise SchemaError(f"{holder} has no column {name}, for {key}{otherwise}: {suggestion(name, list(columns))}")
        found[name] = columns[match]
    return found


def stacked(relation: Relation, score_by_version: Mapping[str, str]) -> Relation:
    """With a row for each version that scored a prediction. One that none has scored stays, to be rejected."""
    if not score_by_version:
        return relation
    found = find_columns(relation, dict.fromkeys(score_by_version.values(), "columns.score_by_version"))
    unscored = " AND ".join(f"{column.sql} IS NULL" for column in found.values())
    shared = [column.sql for column in relation.columns] + [FILE] * relation.has_files
    query = " UNION ALL ".join(
        replace(relation, where=None).select(
            # The config allows no character in a version's name that could end the literal.
            [*shared, f"{found[name].sql} AS {SCORE}", f"'{version}' AS {VERSION}"],
            f"{found[name].sql} IS NOT NULL OR {unscored}",
        )
        for version, name in score_by_version.items()
    )
    kinds = {column.kind for column in found.values()}
    added = Column(SCORE, SCORE, kinds.pop() if len(kinds) == 1 else Kind.DOUBLE), Column(VERSION, VERSION, Kind.TEXT)
    return relation.around(query, added)


def table_names(session: Session, schema: str | None = None) -> list[str]:
    """The tables and views in a schema, or in the default one."""
    with session.deadline():
        dialect = session.engine.dialect
        if schema and dialect.requires_name_normalize:
            schema = dialect.normalize_name(schema)
        return sorted(_as_stored(session, session.dialect.table_names(inspect(session.connection), schema)))


def _as_stored(session: Session, names: list[str]) -> list[str]:
    """Snowflake and Oracle store a name without quotes in capitals, and SQLAlchemy lists it in small letters."""
    dialect = session.engine.dialect
    return [str(dialect.denormalize_name(name)) for name in names] if dialect.requires_name_normalize else names


def _describe(session: Session, named: sources.Relation, table: tuple[str, ...]) -> Relation:
    dialect = session.dialect
    # The line break ends a comment that the query may close with.
    from_sql = ".".join(map(dialect.quote, table)) or f"({named.query}\n) source_rows"
    relation = Relation(from_sql, table=table)
    description = dialect.describe(session, relation)
    kinds = zip((field[0] for field in description), dialect.kinds(session, relation, description), strict=True)
    columns = tuple(Column(name, dialect.quote(name), kind) for name, kind in kinds if name != FILE)
    return replace(relation, columns=columns, where=named.where, has_files=len(columns) < len(description))


def _find_table(session: Session, parts: Sequence[str], certainly_missing: bool) -> tuple[str, ...] | None:
    """The name as the database spells it, if that is another spelling."""
    *qualifiers, name = parts
    if qualifiers:
        with session.deadline():
            schemas = _as_stored(session, inspect(session.connection).get_schema_names())
        if (schema := _match(qualifiers[-1], schemas)) is None:
            raise SchemaError(f"the source has no schema {qualifiers[-1]}: {suggestion(qualifiers[-1], schemas)}")
        qualifiers[-1] = schema
    tables = table_names(session, qualifiers[-1] if qualifiers else None)
    if match := _match(name, tables):
        return None if [*qualifiers, match] == list(parts) else (*qualifiers, match)
    if not certainly_missing:
        return None
    remedy = suggestion(name, tables) if tables else "it shows no tables at all, so check the url and the user's grants"
    raise SchemaError(f"the source has no table {'.'.join(parts)}: {remedy}")


def _name_parts(name: str, in_capitals: bool = False) -> tuple[str, ...]:
    return tuple(
        "".join(quoted).replace('""', '"') or (bare.upper() if in_capitals else bare)
        for *quoted, bare in _NAME_PART.findall(name)
    )


def _match(name: str, choices: Collection[str]) -> str | None:
    if name in choices:
        return name
    return next((choice for choice in choices if choice.casefold() == name.casefold()), None)
