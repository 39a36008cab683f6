"""Finds the rows of a table of predictions or of labels that must not count, such as deleted or outdated ones."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from monitor.arrays import Mask
from monitor.inspection.mapping import evidence, identity, naming
from monitor.inspection.mapping.choice import ColumnOptions, DoubtError, listed
from monitor.inspection.mapping.deletions import Deletion, by_operation, by_value, find_deletion
from monitor.inspection.mapping.sql import highest_sql
from monitor.inspection.mapping.tables import Table
from monitor.inspection.sample import Values, combined_keys, count_distinct
from monitor.settings.spec import POSITIVE
from monitor.sync.merging import SCRAMBLE
from monitor.times import DAY, NO_TIME

_ENOUGH_COPIES, _MAX_KINDS = 10, 6
_OPEN_ENDED = 50 * 365 * DAY


class Log(NamedTuple):
    """A table that may have a row for each change. A part that it lacks is empty."""

    table: Table
    key: Sequence[Values]
    """What the rows of one prediction share, as far as SQL can compare it."""
    label: Sequence[Values]
    stamps: Sequence[Values]
    """The times by which the daemon tells which row came last."""
    scores: Sequence[Values] = ()

    @classmethod
    def of(cls, table: Table, *parts: Sequence[Values | None]) -> "Log":
        """With the table's own columns of these names."""
        return cls(table, *([*filter(None, (table.find(each.name) for each in part if each))] for part in parts))

    def on(self, table: Table) -> "Log":
        """The same parts of another sample."""
        return Log.of(table, self.key, self.label, self.stamps, self.scores)

    @property
    def newest(self) -> Mask:
        """The rows after which, by the stamps, their id has no other."""
        which = np.unique(combined_keys(self.key), return_inverse=True)[1]
        last = np.full(len(which), NO_TIME)
        times = np.max([last, *(each.instants for each in self.stamps)], axis=0)
        np.maximum.at(last, which, times)
        newest: Mask = times == last[which]
        return newest

    @property
    def repeats(self) -> bool:
        return bool(self.key) and identity.repeats(self.key)

    @property
    def labeled(self) -> Mask:
        return self.key[0].present & (self.label or self.key)[0].present


class Cut(NamedTuple):
    cause: str
    kept_sql: str
    seen_in: Values | None
    """The column that shows it. None if the sample has no row to leave out."""
    doubt: DoubtError | None = None


def _deleted(log: Log, options: ColumnOptions) -> Iterator[Cut]:
    if not (first := find_deletion(log.table, options) or (log.repeats and not options.deleted and _find_deletes(log))):
        return
    # A mark that the user names does not take the place of a loader's.
    own = find_deletion(log.table, options._replace(deleted=None)) if options.deleted else None
    for found in [first, own] if own and not own.doubt and own.column is not first.column else [first]:
        cause = f"{found.column.name} marks {found.rows.sum():,} of {log.table.rows:,} sampled rows as gone"
        sql = found.log_sql(log.table, log.key) if log.key and _deletes_ids(log, found) else found.kept_sql
        yield Cut(cause, sql, found.column if found.rows.any() else None, found.doubt)


def _outdated(log: Log, _: ColumnOptions) -> Iterator[Cut]:
    if log.repeats and (sql := _present_rows(log)):
        yield Cut("some rows hold an outdated state", sql, log.key[0])


def _failed(log: Log, options: ColumnOptions) -> Iterator[Cut]:
    """Calls that failed share one whole number, such as -1, that lies outside the scale of all the other scores."""
    for score in (each for each in log.scores[:1] if each.fractional and options.deleted != "none"):
        for mark in (np.nanmin(score.numbers), np.nanmax(score.numbers)):
            scale = evidence.full_scale(score.numbers[~(rows := score.numbers == mark)])
            if scale and not 0 <= mark <= scale and mark.is_integer() and rows.sum() > 1 and not score.categories:
                cause = f"{score.name} is {mark:.0f} in {rows.sum():,} sampled rows that seem to be failed calls"
                yield Cut(cause, by_value(log.table, score, f"{mark:.0f}").kept_sql, score)


def _trained_on(log: Log, options: ColumnOptions) -> Iterator[Cut]:
    """Rows that a model has learned flatter it. Yet they may have been scored out of fold, and only the user knows."""
    apart = [*log.label, *(log.table.find(name or "") for name in (options.for_each, *options.segment))]
    for split in log.table.besides(*apart) if not options.deleted else ():
        # Training rows come first, and may fill the sample.
        if (mark := _training_mark(split)) and not (log.table.whole and split.among([mark]).all()):
            found = by_value(log.table, split, mark)
            cause = f"{split.name} is {mark} in {found.rows.sum():,} sampled rows, which the model may have learned"
            yield Cut(cause, found.kept_sql, split, DoubtError(cause, "deleted", [f"{split.name}={mark}", "none"]))


def _training_mark(values: Values) -> str | None:
    name, seen = values.name, values.categories
    if naming.says(name, {"is", "in"}) and naming.says_only(name, naming.TRAINING | {"in", "set"}):
        return next(iter(evidence.of_class(values, POSITIVE)), None)
    is_split = naming.says(name, {"split"}) or all(naming.says(each, naming.SPLITS) for each in seen)
    return next((each for each in seen if is_split and naming.says(each, naming.TRAINING)), None)


FINDERS = (_deleted, _outdated, _failed, _trained_on)


def present_state(log: Log, sample: Table, options: ColumnOptions) -> tuple[Log, list[Cut]]:
    """Of the whole `sample`, with each cut that is in no doubt made. The next is looked for in what it leaves."""
    log, cuts = log.on(sample), []
    for find in FINDERS:
        cuts += (found := [*find(log, options)])
        for cut in (each for each in found if not each.doubt):
            log = log.on(log.table.sampled(condition=cut.kept_sql))
    return log, cuts


def rival_labels(log: Log) -> str | None:
    """Why the label that the daemon would take of an id's several need not be the right one."""
    if not (log.repeats and (differing := _count_rivals(log, ()))):
        return None
    rivals, [label] = _count_rivals(log, log.stamps), log.label
    # Labels that come in order and mostly agree, even on the rarer class, are corrections.
    are_corrections = not rivals and 2 * differing < label.among(label.classes[1:]).sum()
    for kind in () if are_corrections else identity.parting(log.table.besides(label), log.key):
        mixed = all(count_distinct(log.label, kind.among([each]) & log.labeled) > 1 for each in kind.categories)
        if mixed and not (by_operation(log.table, kind) or naming.says(kind.name, naming.COUNTER)):
            cause = f"{log.table.name} has a label for each {kind.name} of an id, and only the last would count"
            return f"{cause}. If {listed(kind.categories)} are different outcomes, keep one in a view"
    cause = f"{rivals:,} predictions have several labels, and nothing says which"
    return f"{cause} came last. Under {listed(log.key)} a positive one would count" if rivals else None


def _count_rivals(log: Log, stamps: Sequence[Values]) -> int:
    """How many labels contradict another with the same id and stamps. A few strays are as none."""
    tied = [*log.key, *stamps]
    rivals = count_distinct([*tied, *log.label], log.labeled) - count_distinct(tied, log.labeled)
    return rivals if rivals > identity.STRAY_SHARE * count_distinct(log.key) else 0


def _deletes_ids(log: Log, deletion: Deletion) -> bool:
    """In a log, a delete is its id's newest row, and repeats an earlier one, which stays unmarked."""
    if deletion.is_event is not None:
        return deletion.is_event
    is_loaders = naming.is_loaders(deletion.column.name)
    if not log.repeats:  # the first rows of a loader's table may not show it
        return is_loaders and not log.table.whole
    ids, states, kept = combined_keys(log.key), combined_keys([*log.key, *log.label]), ~deletion.rows
    repeating = np.where(log.labeled, np.isin(states, states[kept]), np.isin(ids, ids[kept]))
    # In a list of positives every row of an id repeats the others, so only a loader's mark says that it is a log.
    can_tell = bool(log.label or log.scores or is_loaders)
    return can_tell and bool(2 * (deletion.rows & log.newest & repeating).sum() >= deletion.rows.sum())


def _find_deletes(log: Log) -> Deletion | None:
    """In a log with marks of any name: a value that only some ids get, once, on a row that changes nothing else."""
    table, key = log.table, log.key
    ids, states = combined_keys(key), combined_keys([*key, *log.label])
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


def _present_rows(log: Log) -> str | None:
    """The surest condition that finds each id's last row."""
    table, key = log.table, log.key
    # A history table ends each row when its next one starts. The last has no end, or one in the far future.
    for start, end in permutations(table.times, 2):
        starts, ends, ids = start.instants, end.instants, combined_keys(key) * SCRAMBLE
        closed = end.present & (ends < starts.max() + _OPEN_ENDED)
        followed = closed & (ends > starts) & np.isin(ids + ends, ids + starts)
        if 2 * followed.sum() > closed.sum() and 0 < count_distinct(key, ~closed) == (~closed).sum():
            last = f"= (SELECT max({table.sql(end)}) FROM {table.base.from_sql})" if end.present.all() else "IS NULL"
            return f"{table.sql(end)} {last}"
    # A loan or a customer may be current too. A history's flag passes from each id's older rows to its newest.
    for flag in (each for each in table.columns if naming.says(each.name, {"current", "latest"})):
        rows = flag.among(on := evidence.of_class(flag, POSITIVE))
        passed_on = rows & np.isin(ids := combined_keys(key), ids[~rows])
        if (
            rows.sum() == count_distinct(key, rows)
            and passed_on.sum() >= _ENOUGH_COPIES
            and log.newest[passed_on].all()
        ):
            return table.among_sql(flag, on)
    # Numbers count changes if they are named so or rise from row to row. Texts, such as an LSN, need both.
    for each in table.columns if _count_rivals(log, log.stamps) else ():
        named, is_number = naming.says(each.name, naming.COUNTER), np.isfinite(each.numbers).all()
        rises = (np.diff(each.numbers) > 0).all() if is_number else named and each.texts == sorted(each.texts)
        if (rises or (named and is_number)) and each.present.all() and count_distinct([*key, each]) == table.rows:
            counter = table.number_sql(each) if is_number else table.sql(each)
            return highest_sql(table.backend, table.base.from_sql, [*map(table.sql, key)], counter)
    return None
