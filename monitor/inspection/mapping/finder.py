"""The way in: from a database or some files, and the user's options, to a reading.

Where there is none, it raises a DoubtError with the candidates for an option, or an UnsuitableError.
"""

from functools import cache, partial
from itertools import groupby

from monitor.errors import AucmonError, ConfigError
from monitor.inspection.mapping import identity, naming
from monitor.inspection.mapping.changes import present_state, rival_labels
from monitor.inspection.mapping.choice import ColumnOptions, DoubtError, UnsuitableError, listed
from monitor.inspection.mapping.class_rows import find_class_rows, with_class_columns
from monitor.inspection.mapping.deletions import without_marked
from monitor.inspection.mapping.last_rows import coarser_id
from monitor.inspection.mapping.reading import Reading
from monitor.inspection.mapping.roles import Others, assign
from monitor.inspection.mapping.scores import SOFTMAX, is_named_as_score
from monitor.inspection.mapping.tables import Table, list_tables, sample_table, table_name
from monitor.inspection.mapping.waiting import without_defaults
from monitor.settings import sources
from monitor.settings.urls import FILE_TABLE
from monitor.settings.values import MAX_TEXT
from monitor.source.catalog import describe
from monitor.source.database import Database
from monitor.source.relation import Relation

_MAX_SAMPLED_TABLES = 8
_MAX_IDS = 1_000_000


def read_files(database: Database, name: str, options: ColumnOptions, *, followed: bool = False) -> Reading:
    """Files need no time, and have an id only where it is asked for or merges a change log's rows.

    If they are `followed`, a later file may correct a row by its id.
    """
    if options.table is not None:
        raise ConfigError("files are read as one table: leave --table out")
    relation = describe(database, sources.Relation(table=FILE_TABLE))
    reading = _read(sample_table(database, relation, (name,)), options, None)
    may_correct = followed and reading.predicted_at and len(reading.ids) == 1
    return reading if may_correct or options.id or (reading.ids and _ids_repeat(reading)) else reading._replace(ids=[])


def read_database(database: Database, options: ColumnOptions) -> Reading:
    """The reading of `options.table`, or of the one table that has one."""
    tables = cache(partial(list_tables, database))
    if options.table is not None:
        if not 0 < len(options.table.strip()) <= MAX_TEXT:
            raise ConfigError(f"--table takes a name of 1 to {MAX_TEXT} characters")
        return _read(sample_table(database, describe(database, sources.Relation(table=options.table))), options, tables)
    if not (ranked := sorted(tables(), key=partial(_signs, options), reverse=True)):
        raise AucmonError("the database shows no tables: check the url and the user's grants, or name one with --table")
    outcomes: dict[str, Reading | DoubtError] = {}
    refusals: list[UnsuitableError] = []
    # Any table with a number in it leaves the score in doubt, so only the likeliest are rivals.
    for (_, has_scores, _), rivals in groupby(ranked[:_MAX_SAMPLED_TABLES], lambda each: _signs(options, each)[:3]):
        if outcomes or (refusals and not has_scores):
            break
        for relation in rivals:
            try:
                outcomes[table_name(*relation.table)] = _read(sample_table(database, relation), options, tables)
            except DoubtError as doubt:
                outcomes[table_name(*relation.table)] = doubt
            except UnsuitableError as refusal:
                refusals.append(refusal)
    if not outcomes:
        others = listed(table_name(*relation.table) for relation in ranked[1:])
        raise UnsuitableError(f"{refusals[0]}" + f". To try another, pass --table: there is {others}" * bool(others))
    joined = {each.join.table.name for each in outcomes.values() if isinstance(each, Reading) and each.join}
    if len(names := [name for name in outcomes if name not in joined] or [*outcomes]) > 1:
        raise DoubtError("several tables could hold the predictions", "table", names)
    if isinstance(outcome := outcomes[names[0]], DoubtError):
        raise outcome
    return outcome


def _read(sample: Table, options: ColumnOptions, others: Others) -> Reading:
    table, reasons = without_marked(sample, options), []
    if class_rows := find_class_rows(table, table.find(options.score or "")):
        sample = table = with_class_columns(table, class_rows)
        score = SOFTMAX if naming.names_logit(class_rows.score.name) else None
        options = options._replace(score=score, deleted=options.deleted and "none")
        reasons.append(f"makes one row of those that {class_rows.classes.name} gives each class")
    reading = assign(table, options, others)
    if not options.id and (own_id := coarser_id(reading)):
        reading = reading._replace(ids=[own_id])
    has_version, (log, cuts) = bool(reading.version), present_state(reading.log, sample, options)
    if doubt := next((cut.doubt for cut in cuts if cut.doubt), None):
        raise doubt
    if not options.id and (cause := rival_labels(log)):
        raise DoubtError(cause, "id", reading.ids)
    if log.table.conditions != table.conditions:
        settled = options._replace(id=tuple(each.name for each in reading.ids if sample.find(each.name)))
        reading = assign(log.table, settled, others)
    # Only a row's earlier states show that its `version` is not the model's.
    reading = without_defaults(reading if has_version else reading._replace(version=None), options.undated)
    return reading._replace(reasons=(*reasons, *(cut.cause for cut in cuts), *reading.reasons))


def _ids_repeat(reading: Reading) -> bool:
    """A file's rows may come again far from their first place, so past the sample it is sampled by id."""
    table, own = reading.table, [*reading.ids, *reading.groups]
    if (in_sample := identity.repeats(own)) or table.whole or table.backend != "duckdb":
        return in_sample
    marks = [reading.marks.score, *filter(None, [reading.predicted_at])]
    relation = table.relation([each.name for each in (*own, *marks)])
    key, mark = (f"hash({', '.join(table.quote(each.name) for each in columns)})" for columns in (own, marks))
    hashes = relation.select([f"{key} AS own", f"{mark} AS mark"], f"{table.quote(own[0].name)} IS NOT NULL")
    with table.database.session() as session:
        [[rows]] = session.rows(relation.select(["count(*)"]))
        counts = "count(*), count(DISTINCT own), count(DISTINCT hash(own, mark))"
        [[seen, ids, marked]] = session.rows(f"SELECT {counts} FROM ({hashes}) WHERE own % {rows // _MAX_IDS + 1} = 0")
    # An id that comes again with another score or time, as a row's number in each of several files does, is no id.
    return bool(ids < seen and ids >= (1 - identity.STRAY_SHARE) * marked)


def _signs(options: ColumnOptions, relation: Relation) -> tuple[bool, ...]:
    """That a table holds predictions, the weightiest first."""
    table, names = relation.table[-1], [column.name for column in relation.columns]
    named = naming.says(table, naming.PREDICTIONS_TABLE)
    scores = [name for name in names if is_named_as_score(name) or name == options.score]
    has_outcome = any(naming.says(name, naming.OUTCOME) for name in names)
    plain = any(naming.says_only(name, naming.OUTPUT | naming.OUTCOME) for name in scores)
    return not naming.says(table, naming.COPIED_TABLE), bool(scores) or named, plain or named, named, has_outcome
