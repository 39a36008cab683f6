"""What a large table's first rows cannot show: its present pace, labels still to come, and later changes."""

from collections.abc import Sequence

from monitor.inspection.mapping import identity, naming, tables
from monitor.inspection.mapping.reading import Reading
from monitor.inspection.sample import Values, count_distinct, read_sample
from monitor.source.relation import Kind


def last_rows(reading: Reading, columns: Sequence[Values]) -> list[Values]:
    """By the time, by a counter or as stored. They are empty if finding them would take a scan."""
    wanted, rows = [each.column for each in columns], tables.MAX_ROWS
    if reading.predicted_at:
        time = reading.predicted_at.column
        ids = [each.column for each in reading.ids[:1] if not naming.says(each.name, naming.SCORED_AGAIN)]
        relation = reading.table.relation([each.name for each in (time, *ids, *wanted)])
        with reading.table.database.session() as session:
            for key in (time, *(each for each in ids if each.kind is not Kind.TEXT)):
                if session.dialect.has_index(session, relation, key) is not False:
                    return read_sample(session, relation, wanted, rows, f"{key.sql} IS NOT NULL", key.sql)
            if last := session.dialect.stored_last(session, relation, rows):
                return read_sample(session, relation, wanted, rows, f"{last} AND {time.sql} IS NOT NULL", time.sql)
    return [Values(column, []) for column in wanted]


def with_last_rows(reading: Reading, columns: Sequence[Values]) -> Sequence[Values]:
    """The sample and the last rows together. A row may be in both."""
    if reading.table.whole:
        return columns
    pairs = zip(columns, last_rows(reading, columns), strict=True)
    return [Values(first.column, [*first.pages, *last.pages]) for first, last in pairs]


def coarser_id(reading: Reading) -> Values | None:
    """A log's first rows may come before any change, so that the row's id passes for the prediction's."""
    table, time, marks = reading.table, reading.predicted_at, reading.marks
    if table.whole or reading.join or not time or len(reading.ids) != 1:
        return None
    named = [each for each in table.columns if identity.is_named(each.name) and each not in reading.log.key]
    if not (rivals := identity.possible_ids(named, marks)):
        return None
    score, time, own, *rest = with_last_rows(reading, [marks.score, time, *reading.ids, *rivals, *reading.groups])
    groups = rest[len(rivals) :]
    ids = identity.find_ids([own, *rest[: len(rivals)]], identity.Marks(table.name, score, time, groups))
    fewer = len(ids) == 1 and count_distinct([*ids, *groups]) < count_distinct([own, *groups])
    return table.find(ids[0].name) if fewer and ids[0].present.all() else None
