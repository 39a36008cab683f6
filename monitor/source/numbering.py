"""Gives rows the id or the time that they lack, as further columns, so that nothing later need tell the difference."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from monitor.source.relation import FILE, Column, Kind, Relation
from monitor.times import UNTIMED

NUMBER, TIME = "aucmon_row", "aucmon_time"


def completed(relation: Relation, read: Sequence[Column], wanted: Collection[str], *, in_order: bool) -> Relation:
    """Rows that come `in_order` are numbered as they come, and are a microsecond apart.

    Any others share one time, and are numbered within their file and time by what is `read` of them. That has their
    time first if they have one, and their label last, so a label that arrives moves no row but its twins.
    """
    if in_order:
        added = {NUMBER: "row_number() OVER ()", TIME: f"{UNTIMED.start} + row_number() OVER ()"}
    else:
        groups = [FILE] * relation.has_files + [read[0].sql] * (TIME not in wanted)
        # Databases disagree on where NULL sorts. Last, it leaves a label with the twin that it was given to.
        order = ", ".join(f"CASE WHEN {column.sql} IS NULL THEN 1 ELSE 0 END, {column.sql}" for column in read)
        partition = f"PARTITION BY {', '.join(groups)} " if groups else ""
        number = f"row_number() OVER ({partition}ORDER BY {order})"
        added = {NUMBER: f"xor({number}, {FILE})" if relation.has_files else number, TIME: str(UNTIMED.start)}
    lacking = set(wanted) - {column.name for column in relation.columns}
    if not (added := {name: sql for name, sql in added.items() if name in lacking}):
        return relation
    selected = [column.sql for column in relation.columns] + [FILE] * relation.has_files
    query = replace(relation, where=None).select([*selected, *(f"{sql} AS {name}" for name, sql in added.items())])
    return relation.around(query, [Column(name, name, Kind.INTEGER) for name in added])
