"""Finds the mark on rows that their source no longer has, and the condition that leaves them out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from monitor.arrays import Mask
from monitor.inspection.mapping import evidence, naming
from monitor.inspection.mapping.choice import ColumnOptions, DoubtError
from monitor.inspection.mapping.scores import is_named_as_score
from monitor.inspection.mapping.sql import absent_sql, text_literal
from monitor.inspection.mapping.tables import Table
from monitor.inspection.sample import Values, combined_keys
from monitor.settings.spec import NEGATIVE, POSITIVE
from monitor.settings.values import normal_label

_DELETES = ("d", "delete", "deleted")
_OLD_STATES = frozenset(["-u", "update_before", "update_preimage"])
_OPERATIONS = {*_DELETES, *"crui", "create", "read", "insert", "update", "upsert", "modify", "remove", "active"}
_OPERATIONS |= {"preimage", "postimage", "before", "after"}
_DECIDED = 0.8
"""The AUC from which a score seems to decide which rows get a mark."""


class Deletion(NamedTuple):
    column: Values
    rows: Mask
    kept_sql: str
    is_event: bool | None = None
    """Whether a marked row bears on its id's earlier rows too. None where only repeated ids would show it."""
    doubt: DoubtError | None = None
    new_sql: str = ""
    """A condition that leaves out the copies that a log makes of rows before it changes them."""

    def log_sql(self, table: Table, ids: Sequence[Values]) -> str:
        """A condition that leaves out every row of a deleted id."""
        own = marked = [table.sql(each) for each in ids]
        envelope = {column.name: column.sql for column in table.base.columns}
        if {"before", "after"} <= envelope.keys():  # a delete has its row under `before` alone
            marked = [each.replace(envelope["after"], envelope["before"]) for each in own]
        rows = f"{table.base.from_sql} WHERE " + " AND ".join(f"{each} IS NOT NULL" for each in marked)
        # Where a change cancels the old row and adds a new one, an id lasts while it has a row that is not cancelled.
        which = np.unique(combined_keys(ids), return_inverse=True)[1]
        left = np.bincount(which, np.where(self.rows, -1, 1))
        cancels = _is_sign(self.column) or (left[which[self.rows]] > 0).any()
        if cancels and left.max(initial=0) <= 1 and not self.new_sql:
            rows += f" GROUP BY {', '.join(own)} HAVING sum(CASE WHEN {self.kept_sql} THEN 1 ELSE -1 END) < 1"
        else:
            rows += f" AND NOT ({self.kept_sql})"
        conditions = f"({self.kept_sql})", self.new_sql, absent_sql(table.backend, own, marked, rows)
        return " AND ".join(filter(None, conditions))


def find_deletion(table: Table, options: ColumnOptions) -> Deletion | None:
    """A mark counts even if no row has it yet."""
    if not options.deleted:
        label = table.find(options.label or "")
        found = (_mark(table, each) for each in table.columns if each is not label)
        return min(filter(None, found), key=lambda each: bool(each.doubt), default=None)
    name, _, mark = options.deleted.partition("=")
    if options.deleted.casefold() == "none":
        return None
    values = table.named(name, "deleted")
    if mark and mark not in values.categories:
        raise DoubtError(f"{name} has no value {mark}", "deleted", [f"{name}={each}" for each in values.categories])
    return by_value(table, values, mark) if mark else by_operation(table, values) or _flag(table, values)


def without_marked(table: Table, options: ColumnOptions) -> Table:
    deletion = find_deletion(table, options)
    return table.sampled(condition=deletion.kept_sql) if deletion and not deletion.doubt else table


def _mark(table: Table, values: Values) -> Deletion | None:
    name, sql, last = values.name, table.sql(values), naming.words(values.name)[-2:]
    own = naming.is_loaders(name) or naming.says(name, {"metadata"})
    scores = (each for each in table.columns if is_named_as_score(each.name))
    if name == "__$operation":  # SQL Server numbers its changes
        return Deletion(values, values.among(["1"]), f"{sql} <> 1", True, new_sql=f"{sql} <> 3")
    if found := by_operation(table, values):
        named = naming.says(name, {"op", "operation", "change", *["action", "status", "sign"] * own})
        plain = own or not naming.subject(name, {"op", "operation", "change", "type"})
        # A user's action that was scored has a score, where a log's delete may have only its id.
        bare = any(not each.present[found.rows].all() and each.present[~found.rows].all() for each in scores)
        if named and plain and not (own or bare) and "read" in map(normal_label, values.categories):
            cause = f"{name} has reads too, so it may be what a user did and not a change of the row"
            return found._replace(doubt=DoubtError(cause, "deleted", [name, "none"]))
        return found if (named and plain) or bare else None
    # A history table closes the old row at each change, and adds none for a delete.
    if own and last in (["valid", "to"], ["end", "at"]) and not values.present.all():
        return Deletion(values, values.present, f"{sql} IS NULL", False)
    is_flag = values.distinct_count <= 2 and evidence.are_usual(values.categories)
    if is_flag and own and last[-1:] == ["active"] and (live := evidence.of_class(values, POSITIVE)):
        return Deletion(values, ~values.among(live), table.among_sql(values, live), False)
    # `app_deleted` is a feature or an outcome, where `row_deleted` speaks of the row.
    of_row = own or not naming.subject(name, naming.TIME | naming.GONE | {"row", "record", "soft", "marked", "ind"})
    if of_row and naming.says(name, naming.GONE) and (is_flag or values in table.times):
        found = _flag(table, values)
        if not own and any((evidence.auc(each.numbers, found.rows, ~found.rows) or 0) > _DECIDED for each in scores):
            cause = f"{name} goes with high scores, so it may be a decision and not a deletion"
            return found._replace(doubt=DoubtError(cause, "deleted", [name, "none"]))
        return found
    return None


def by_value(table: Table, values: Values, mark: str) -> Deletion:
    kept = f"{table.sql(values)} IS NULL OR NOT {table.among_sql(values, [mark])}"
    return Deletion(values, values.among([mark]), kept)


def _flag(table: Table, values: Values) -> Deletion:
    """Whatever is neither blank nor false is a mark."""
    sql = table.sql(values)
    kept = table.among_sql(values, ["", *(live := evidence.of_class(values, NEGATIVE))])
    return Deletion(values, values.present & ~values.among(live), f"{sql} IS NULL" + f" OR {kept}" * (kept != "1 = 0"))


def by_operation(table: Table, values: Values) -> Deletion | None:
    sql, seen = table.sql(values), {normal_label(each): each for each in values.categories}
    if _is_sign(values):
        return Deletion(values, values.numbers < 0, f"{table.number_sql(values)} > 0", True)
    if not set() < {word for each in seen for word in naming.words(each)} <= _OPERATIONS:
        return None
    deletes = sorted({*_DELETES, *(each for each in seen if naming.says(each, {*_DELETES, "remove"}))})
    case = str.upper if next(iter(seen.values())).isupper() else str
    marks = ", ".join(text_literal(table.backend, seen.get(each, case(each))) for each in deletes)
    rows = values.among([seen[each] for each in deletes if each in seen])
    new_sql = f"NOT {table.among_sql(values, _OLD_STATES)}" * bool(_OLD_STATES & seen.keys())
    return Deletion(values, rows, f"{sql} IS NULL OR {sql} NOT IN ({marks})", True, new_sql=new_sql)


def _is_sign(values: Values) -> bool:
    return naming.words(values.name) == ["sign"] and "1" in values.categories and {*values.categories} <= {"1", "-1"}
