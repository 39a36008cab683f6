"""Layouts that need a `where` or a `query` before a row is a prediction with a score."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from monitor.arrays import Mask
from monitor.inspection.mapping import evidence, naming, timing
from monitor.inspection.mapping.identity import could_be_id
from monitor.inspection.mapping.scores import is_named_as_score
from monitor.inspection.mapping.sql import text_literal
from monitor.inspection.mapping.tables import Table, sample_table
from monitor.inspection.sample import Values, count_distinct
from monitor.settings import sources
from monitor.settings.spec import NEGATIVE, POSITIVE
from monitor.settings.values import normal_label
from monitor.source.catalog import describe

_LEAST_PREDICTIONS = 10
"""Fewer may have one row of each label by chance."""
_GONE = frozenset(["deleted", "delete", "del"])
_DELETES = ("d", "delete", "deleted")
_OPERATIONS = {*_DELETES, *"crui", "create", "read", "insert", "update", "upsert", "modify", "remove", "active"}
_OPERATIONS |= {"preimage", "postimage"}


class Deletion(NamedTuple):
    """How a loader marks the rows that its source no longer has."""

    column: Values
    rows: Mask
    kept_sql: str
    is_event: bool | None
    """Whether a marked row ends its id's earlier rows too. None where only repeated ids would show it."""

    def other_rows_sql(self, table: Table, ids: Sequence[Values]) -> str:
        """A condition that leaves out every row of a deleted id."""
        own = marked = [table.sql(each) for each in ids]
        envelope = {column.name: column.sql for column in table.base.columns}
        if {"before", "after"} <= envelope.keys():  # a delete has its row under `before` alone
            marked = [each.replace(envelope["after"], envelope["before"]) for each in own]
        key, known = ", ".join(own), " AND ".join(f"{each} IS NOT NULL" for each in marked)
        gone = f"SELECT {', '.join(marked)} FROM {table.base.from_sql} WHERE {known} AND NOT ({self.kept_sql})"
        return f"({key}) NOT IN ({gone})" if len(ids) > 1 else f"{key} NOT IN ({gone})"


def find_deletion(table: Table, spared: Values | None = None) -> Deletion | None:
    """A mark counts even if no row has it yet."""
    for values in (each for each in table.columns if each is not spared):
        name, sql, seen = values.name, table.sql(values), {normal_label(each): each for each in values.categories}
        own = naming.is_loaders(name) or naming.says(name, {"metadata"})
        # `app_deleted` is a feature or an outcome, where `row_deleted` speaks of the row.
        of_row = not naming.subject(name, naming.TIME | _GONE | {"row", "record", "soft", "marked", "ind"})
        says_gone = naming.says(name, _GONE | {"removed"}) if own else of_row and naming.says(name, _GONE)
        is_flag = values.distinct_count <= 2 and evidence.are_usual(seen)
        if says_gone and (is_flag or timing.holds_times(values)):
            live = [each for each in values.categories if evidence.usual_class(each) == NEGATIVE]
            if (kept := table.among_sql(values, ["", *live])) == "1 = 0":
                return Deletion(values, values.present, f"{sql} IS NULL", None)
            return Deletion(values, values.present & ~values.among(live), f"{sql} IS NULL OR {kept}", None)
        if name == "__$operation":  # SQL Server numbers its changes
            return Deletion(values, values.among(["1"]), f"{sql} <> 1", True)
        if set() < {word for each in seen for word in naming.words(each)} <= _OPERATIONS:
            deletes = [*_DELETES, *seen.keys() & {"remove"}]
            rows = values.among([seen[each] for each in deletes if each in seen])
            named = naming.says(name, {"op", "operation", "change", *["action", "status"] * own})
            if (named and (own or not naming.subject(name, {"op", "operation", "change", "type"}))) or _repeat_others(
                table, rows
            ):
                case = str.upper if next(iter(seen.values())).isupper() else str
                marks = ", ".join(text_literal(table.backend, case(each)) for each in deletes)
                return Deletion(values, rows, f"{sql} IS NULL OR {sql} NOT IN ({marks})", True)
        # A history table closes the old row at each change, and adds none for a delete.
        if own and naming.words(name)[-2:] == ["valid", "to"] and not values.present.all():
            return Deletion(values, values.present, f"{sql} IS NULL", False)
        if own and naming.words(name)[-1] == "active":
            live = [each for each in values.categories if evidence.usual_class(each) == POSITIVE]
            if live:
                return Deletion(values, ~values.among(live), table.among_sql(values, live), False)
    return None


def _repeat_others(table: Table, rows: Mask) -> bool:
    """A log's delete repeats an earlier row's id or score, where a user's action that was scored has its own."""
    varied = (each for each in table.columns if 2 * each.distinct_count > table.rows and not timing.holds_times(each))
    return bool(rows.any()) and any(
        np.isin(each.keys[rows & each.present], each.keys[~rows]).sum() == rows.sum() for each in varied
    )


class ClassRows(NamedTuple):
    """A prediction that takes a row for each class."""

    key: list[Values]
    classes: Values
    score: Values


def find_class_rows(table: Table, score: Values | None) -> ClassRows | None:
    """Rows that share an id, differ in a class, and have scores that sum to one or a column that is named so."""
    scores = [score] if score else [each for each in table.columns if is_named_as_score(each.name) and each.fractional]
    times = [each for each in table.columns if naming.says(each.name, naming.TIME) and timing.holds_times(each)][:2]
    ids = [values for values in table.columns if could_be_id(values) and not timing.holds_times(values)]
    for key in [[each] for each in ids] + [[each, time] for each in ids for time in times] + [[each] for each in times]:
        if not 1 < (groups := count_distinct(key)) <= table.rows / 1.9:
            continue
        parting = [
            each
            for each in table.columns
            if 1 < len(each.categories) <= 1.1 * table.rows / groups
            and not (each.fractional or naming.says(each.name, {"rank"}) or naming.names_version(each.name))
            and count_distinct([*key, each]) == table.rows
        ]
        if not parting:
            continue
        named = [each for each in parting if naming.says(each.name, {"label", "class", "category"})]
        is_named = named and groups >= _LEAST_PREDICTIONS
        which = np.unique(np.column_stack([each.keys for each in key]), axis=0, return_inverse=True)[1].ravel()
        for values in scores:
            sums, differ = np.bincount(which, values.numbers), count_distinct([*key, values]) > 1.5 * groups
            if differ and (is_named or evidence.is_whole(sums.astype(float), len(parting[0].categories))):
                return ClassRows(key, (named or parting)[0], values)
    return None


def with_class_columns(table: Table, found: ClassRows) -> Table:
    """One row for each prediction. Whatever differs between its rows is left out."""
    groups = count_distinct(found.key)
    shared = [
        each for each in table.columns if count_distinct([*found.key, each]) == groups and each is not found.score
    ]
    scores = [
        f"max(CASE WHEN {table.among_sql(found.classes, [label])} THEN {table.sql(found.score)} END) "
        f"AS {table.quote(f'score_{label}')}"
        for label in sorted(found.classes.categories)
    ]
    kept = [
        f"{table.sql(each)} AS {each.column.sql}" if each.name in table.added else each.column.sql for each in shared
    ]
    rows = replace(table.base, where=table.settings(()).get("where")).select([*kept, *scores]).replace("\n)", ")")
    query = f"{rows} GROUP BY {', '.join(map(table.sql, shared))}"
    return sample_table(
        table.database, describe(table.database, sources.Relation(query=query)), table.name_parts, query
    )
