"""The way in: from a database or one relation, and the user's options, to a reading."""

from dataclasses import replace
from functools import cache, partial

from monitor.errors import AucmonError, ConfigError
from monitor.inspection.reading import identity, layouts, naming
from monitor.inspection.reading.choice import ColumnOptions, DoubtError, UnsuitableError, listed
from monitor.inspection.reading.reading import Reading
from monitor.inspection.reading.roles import Others, assign
from monitor.inspection.reading.scores import is_named_as_score
from monitor.inspection.reading.tables import Table, list_tables, sample_table, table_name
from monitor.inspection.sample import Values
from monitor.settings import sources
from monitor.settings.urls import FILE_TABLE
from monitor.settings.values import MAX_TEXT
from monitor.source.catalog import describe
from monitor.source.database import Database
from monitor.source.relation import Relation

_MAX_SAMPLED_TABLES = 8


def find_reading(
    database: Database,
    relation: Relation,
    options: ColumnOptions,
    *,
    name: str = "",
    others: Others = list,
    bare: bool = False,
) -> Reading:
    """Raises a DoubtError with the candidates for an option, or an UnsuitableError.

    `name` is the relation's in messages, and `others` gives the tables that could hold its labels. A `bare` reading
    needs no time, and has an id only where that is asked for, joins the labels or merges a change log's rows.
    """
    sample = table = sample_table(database, relation, (name,) if name else ())
    reasons = []
    if deletion := layouts.find_deletion(table, [table.find(options.label or "")]):
        table = table.sampled(condition=deletion.kept_sql)
        reasons.append(f"leaves out the rows that {deletion.column.name} marks as gone")
    if class_rows := layouts.find_class_rows(table, table.find(options.score or "")):
        table, options = layouts.with_class_columns(table, class_rows), replace(options, score=None)
        reasons.append(f"makes one row of those that {class_rows.classes.name} gives each class")
    reading = assign(table, options, others, bare=bare)
    if deletion and not class_rows and (ids := _ids_of_deleted(sample, deletion, reading)):
        table = sample.sampled(condition=deletion.other_rows_sql(sample, ids))
        reading = assign(table, replace(options, id=tuple(each.name for each in ids)), others, bare=bare)
    return replace(reading, reasons=(*reasons, *reading.reasons))


def read_database(database: Database, options: ColumnOptions, *, bare: bool = False) -> Reading:
    """The reading of `options.table`, or of the one table that has one."""
    tables = cache(partial(list_tables, database))
    read = partial(find_reading, database, options=options, others=tables, bare=bare)
    if options.table is not None:
        if not 0 < len(options.table.strip()) <= MAX_TEXT:
            raise ConfigError(f"--table takes a name of 1 to {MAX_TEXT} characters")
        return read(describe(database, sources.Relation(table=options.table)))
    if not tables():
        raise AucmonError("the database shows no tables: check the url and the user's grants, or name one with --table")
    ranked = sorted(tables(), key=partial(_signs, options), reverse=True)
    outcomes: dict[str, Reading | DoubtError] = {}
    best, refusals = None, []
    for relation in ranked[:_MAX_SAMPLED_TABLES]:
        # Any table with a number in it leaves the score in doubt, so only the likeliest are rivals.
        if best and _signs(options, relation)[:3] < best[:3]:
            break
        name = table_name(*relation.table)
        try:
            outcomes[name] = read(relation)
        except DoubtError as doubt:
            outcomes[name] = doubt
        except UnsuitableError as refusal:
            refusals.append(refusal)
            continue
        best = best or _signs(options, relation)
    if not outcomes:
        others = listed(table_name(*relation.table) for relation in ranked[1:])
        raise UnsuitableError(
            f"{refusals[0]}" + (f". To try another, pass --table: there is {others}" if others else "")
        )
    if refusals and not (best and best[1]):
        raise refusals[0]
    joined = {each.join.table.name for each in outcomes.values() if isinstance(each, Reading) and each.join}
    names = [name for name in outcomes if name not in joined] or [*outcomes]
    if len(names) > 1:
        raise DoubtError("several tables could hold the predictions", "table", names)
    if isinstance(outcome := outcomes[names[0]], DoubtError):
        raise outcome
    return outcome


def read_files(database: Database, name: str, options: ColumnOptions) -> Reading:
    """For files that will be followed. They need no id or time, but a later file may correct a row by its id."""
    if options.table is not None:
        raise ConfigError("files are read as one table: leave --table out")
    read = partial(find_reading, database, describe(database, sources.Relation(table=FILE_TABLE)), options, name=name)
    reading = read(bare=True)
    if reading.predicted_at and not reading.ids and len((identified := read()).ids) == 1:
        return identified
    return reading


def _signs(options: ColumnOptions, relation: Relation) -> tuple[bool, ...]:
    """That a table holds predictions, the weightiest first."""
    table, names = relation.table[-1], [column.name for column in relation.columns]
    named = naming.says(table, naming.PREDICTIONS_TABLE)
    scores = [name for name in names if is_named_as_score(name) or name == options.score]
    has_outcome = any(naming.says(name, naming.OUTCOME) for name in names)
    plain = any(naming.says_only(name, naming.OUTPUT | naming.OUTCOME) for name in scores)
    return not naming.says(table, naming.COPIED_TABLE), bool(scores) or named, plain or named, named, has_outcome


def _ids_of_deleted(sample: Table, deletion: layouts.Deletion, reading: Reading) -> list[Values]:
    """The ids, if the table is a log in which a deleted prediction's earlier rows stay unmarked."""
    ids = [values for each in reading.ids if (values := sample.find(each.name))]
    if not ids:
        ids = [
            each for each in sample.columns if naming.says(each.name, naming.ID) and not naming.is_loaders(each.name)
        ]
        ids = [
            each
            for each in ids
            if (live := reading.table.find(each.name)) and live.distinct_count == reading.table.rows
        ][:1]
    if not ids or deletion.is_event is False:
        return []
    unseen = not sample.whole and naming.is_loaders(deletion.column.name)
    repeats = (
        identity.count_predictions(ids, [sample.named(each.name, "id") for each in reading.groups])
        < ids[0].present.sum()
    )
    return ids if deletion.is_event or unseen or repeats else []
