"""Works out a model's settings from a database."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from monitor.arrays import Ints, Mask
from monitor.errors import AucmonError
from monitor.inspection.delays import Delay, measure_delay
from monitor.inspection.init import naming, timing
from monitor.inspection.init.choice import Choice, UnsuitableError, listed
from monitor.inspection.init.labels import LabelTable, find_label_table
from monitor.inspection.init.outcome import rough_auc
from monitor.inspection.init.pace import Pace, choose_maturity, choose_windows
from monitor.inspection.init.quoting import table_name
from monitor.inspection.init.roles import Roles, find_roles
from monitor.inspection.init.tables import Table, likeness, list_tables, newest_times, sample_table
from monitor.inspection.sample import Values
from monitor.settings import sources
from monitor.settings.values import parse_duration
from monitor.source.catalog import describe
from monitor.source.database import Database
from monitor.source.decoding.instants import UNREADABLE
from monitor.source.relation import Kind, Relation
from monitor.times import MINUTE

_MAX_SAMPLED_TABLES = 8
_ENOUGH_TO_MISS_NEGATIVES = 50


@dataclass(frozen=True)
class Survey:
    table: Choice[Table]
    roles: Roles
    pace: Pace | None
    delay: Delay | None
    implied_negatives: bool
    maturity: Choice[str] | None
    windows: Choice[list[str]]
    auc: float | None
    ahead: int
    """How far the times run into the future, if many do."""


def survey(database: Database, wanted: str | None, now: int) -> Survey:
    if wanted:
        candidates = [describe(database, sources.Relation(table=wanted))]
    elif not (candidates := list_tables(database)):
        raise AucmonError("the database shows no tables: check the url and the user's grants, or name one with --table")
    refusals = []
    for place, relation in enumerate(candidates[:_MAX_SAMPLED_TABLES], 1):
        try:
            table = sample_table(database, relation)
            roles = find_roles(table, partial(_labels_for, database, None if wanted else candidates, table))
        except UnsuitableError as refusal:
            refusals.append(f"the table {listed([table_name(*relation.table)])} {refusal}")
            continue
        rivals = [
            table_name(*other.table) for other in candidates[place:] if 3 * likeness(other) >= 2 * likeness(relation)
        ]
        rivals = [name for name in rivals if not roles.label_table or name != roles.label_table.table.name]
        doubt = f"could also be {listed(rivals)}: choose with --table" if rivals else ""
        return _measure(database, Choice(table, doubt), roles, now)
    others = [table_name(*relation.table) for relation in candidates[1:]]
    raise AucmonError(refusals[0] + (f". To try another, pass --table: there is {listed(others)}" if others else ""))


def _labels_for(
    database: Database, tables: Sequence[Relation] | None, table: Table, ids: Values, scores: Sequence[Values]
) -> LabelTable | None:
    return find_label_table(database, tables or list_tables(database), table, ids, scores)


def _measure(database: Database, table: Choice[Table], roles: Roles, now: int) -> Survey:
    classes, predicted = roles.classes.value, timing.instants(roles.predicted_at.value)
    members, labeled = _labels_of(roles, len(predicted))
    has_label = np.any(members, axis=0)
    delay = None if labeled is None else measure_delay(predicted[has_label], labeled[has_label])
    if implied := _implies_negatives(roles, members[0]):
        members[1] = ~members[0]

    newest = predicted if table.value.whole else _last_times(database, table.value, roles)
    oldest = int(predicted.min(initial=now, where=predicted > UNREADABLE))
    pace, ahead = None, 0
    if len(past := np.sort(newest[(newest > UNREADABLE) & (newest <= now)])):
        share = min(float(rows.mean()) for rows in members)
        pace = Pace(past, min(oldest, int(past[0])), table.value.whole, share)
    if len(future := newest[newest > now + MINUTE]) > 1:
        ahead = int(np.quantile(future, 0.9)) - now
    maturity = choose_maturity(delay, now - oldest, implied_negatives=implied)
    windows = choose_windows(pace, parse_duration(maturity.value) if maturity else 0, now)
    auc = None if classes.multiclass else rough_auc(roles.score.value.numbers, *members)
    return Survey(table, roles, pace, delay, implied, maturity, windows, auc, ahead)


def _implies_negatives(roles: Roles, positive: Mask) -> bool:
    """Whether only positives get a label."""
    classes = roles.classes.value
    if classes.multiclass or classes.negative or positive.all():
        return False
    a_row_means_positive = roles.label_table is not None and roles.label_table.label is None
    return a_row_means_positive or int(positive.sum()) >= _ENOUGH_TO_MISS_NEGATIVES


def _last_times(database: Database, table: Table, roles: Roles) -> Ints:
    """Empty where only a scan would find the last rows."""
    first_id = roles.identity.value.columns[0].column
    counters = [] if first_id.kind is Kind.TEXT or naming.is_scored_again(first_id.name) else [first_id]
    last = newest_times(database, table, roles.predicted_at.value.column, counters)
    return timing.instants(last) if last else np.empty(0, np.int64)


def _labels_of(roles: Roles, rows: int) -> tuple[list[Mask], Ints | None]:
    """For the sampled predictions: which are of each class, and when their labels came."""
    groups = roles.classes.value.groups
    if (labels := roles.label_table) is None:
        assert roles.label is not None
        changed_at = roles.labeled_at or roles.updated_at
        members = [roles.label.value.among(group) for group in groups]
        return members, timing.instants(changed_at.value) if changed_at else None
    found, places = labels.rows_for(roles.identity.value.columns[0])
    members = [np.zeros(rows, bool) for _ in groups]
    for index, group in enumerate(groups):
        members[index][found] = labels.label.value.among(group)[places] if labels.label else index == 0
    if labels.labeled_at is None:
        return members, None
    labeled = np.full(rows, UNREADABLE)
    labeled[found] = timing.instants(labels.labeled_at.value)[places]
    return members, labeled
