"""Reads a table that has a row for each change of a prediction."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from monitor.inspection.mapping import identity, naming, timing
from monitor.inspection.mapping.choice import DoubtError, listed
from monitor.inspection.mapping.deletions import Deletion, by_operation, by_value
from monitor.inspection.mapping.last_rows import with_last_rows
from monitor.inspection.mapping.reading import Reading
from monitor.inspection.mapping.sql import highest_sql
from monitor.inspection.sample import Values, combined_keys, count_distinct
from monitor.sync.merging import SCRAMBLE
from monitor.times import DAY

_ENOUGH_COPIES, _MAX_KINDS = 10, 6
_OPEN_ENDED = 50 * 365 * DAY


def coarser_id(reading: Reading) -> Values | None:
    """A log's first rows may come before any change, so that the row's id passes for the prediction's."""
    table, time, score = reading.table, reading.predicted_at, next(iter(reading.classes.scores.values()))
    if table.whole or reading.join or not time or len(reading.ids) != 1:
        return None
    marks = identity.Marks(table.name, score, time, reading.groups)
    named = [each for each in table.columns if identity.is_named(each.name) and each not in reading.key]
    if not (rivals := identity.possible_ids(named, marks)):
        return None
    score, time, own, *rest = with_last_rows(reading, [score, time, *reading.ids, *rivals, *reading.groups])
    groups = rest[len(rivals) :]
    ids = identity.find_ids([own, *rest[: len(rivals)]], identity.Marks(table.name, score, time, groups))
    fewer = len(ids) == 1 and count_distinct([*ids, *groups]) < count_distinct([own, *groups])
    return table.find(ids[0].name) if fewer and ids[0].present.all() else None


def find_deletes(reading: Reading) -> Deletion | None:
    """In a log with marks of any name: a value that only some ids get, once, on a row that changes nothing else."""
    table, key, label = reading.table, reading.key, reading.label
    if not reading.ids or not identity.repeats(key, ()):
        return None
    ids, states = combined_keys(key), combined_keys([*key, label])
    for values in (each for each in table.columns if 1 < len(each.categories) <= _MAX_KINDS):
        if operation := by_operation(table, values):
            if operation.rows.any() and np.isin(ids[operation.rows], ids[~operation.rows]).all():
                return operation
            continue
        for mark in values.categories if not naming.says(values.name, naming.COUNTER) else ():
            rows = values.among([mark])
            once = _ENOUGH_COPIES <= rows.sum() == count_distinct(key, rows) < count_distinct(key) / 2
            if once and np.isin(states[rows], states[~rows]).all():
                cause = f"the rows where {values.name} is {mark} only repeat earlier ones, as a log's deletes do"
                doubt = DoubtError(cause, "deleted", [f"{values.name}={mark}", "none"])
                return by_value(table, values, mark)._replace(doubt=doubt)
    return None


def present_rows_sql(reading: Reading, *, is_settled: bool) -> str | None:
    """A condition, if one is needed. It is a doubt if an id has several labels and nothing says which came last."""
    if reading.join or not reading.ids or not identity.repeats(reading.ids, reading.groups):
        return None
    table, key = reading.table, reading.key
    times = [each for each in table.columns if timing.holds_times(each)]
    if open_rows := next(filter(None, (_open_rows_sql(reading, *pair) for pair in permutations(times, 2))), None):
        return open_rows
    tied = [*key, *filter(None, [reading.predicted_at, reading.labeled_at, reading.updated_at])]
    labeled = reading.label.present & key[0].present
    rivals = count_distinct([*tied, reading.label], labeled) - count_distinct(tied, labeled)
    if rivals <= identity.STRAY_SHARE * count_distinct(key):
        return None
    if counter := next((each for each in table.columns if _counts_changes(each, key)), None):
        return highest_sql(table.backend, table.base.from_sql, [*map(table.sql, key)], table.number_sql(counter))
    if is_settled:
        return None
    cause = f"{rivals:,} predictions have several labels, and nothing says which came last. Under {listed(key)}"
    raise DoubtError(f"{cause} a positive one would count", "id", reading.ids)


def _open_rows_sql(reading: Reading, start: Values, end: Values) -> str | None:
    """A history table ends each row when its next one starts. The last has no end, or one in the far future."""
    starts, ends, table = start.instants, end.instants, reading.table
    closed = end.present & (ends < starts.max() + _OPEN_ENDED)
    keys = combined_keys(reading.key) * SCRAMBLE
    followed = closed & (ends > starts) & np.isin(keys + ends, keys + starts)
    if 2 * followed.sum() <= closed.sum() or count_distinct(reading.key, ~closed) < max(1, (~closed).sum()):
        return None
    last = f"{table.sql(end)} = (SELECT max({table.sql(end)}) FROM {table.base.from_sql})"
    return last if end.present.all() else f"{table.sql(end)} IS NULL"


def _counts_changes(values: Values, key: Sequence[Values]) -> bool:
    named = naming.says(values.name, naming.COUNTER) or (np.diff(values.numbers) > 0).all()
    return bool(named and np.isfinite(values.numbers).all() and count_distinct([*key, values]) == len(values.numbers))
