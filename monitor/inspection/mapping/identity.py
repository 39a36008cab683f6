"""Finds what tells one prediction from another. Too coarse an id loses rows, and too fine a one counts them twice."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from monitor.inspection.mapping import naming
from monitor.inspection.sample import Values, count_distinct
from monitor.settings.columns import MAX_ID_COLUMNS

_FILLED_SHARE = 0.9
_MAX_CHANGES = 10
"""On average. What repeats more often names a group, such as a rule that gives all of its rows one score."""
STRAY_SHARE = 0.01


def could_be_id(values: Values) -> bool:
    """By its name, or by holding texts or whole numbers that seldom repeat."""
    seldom = not values.categories and _MAX_CHANGES * values.distinct_count >= len(values.present) > 0
    return is_named(values.name) or (seldom and not values.fractional)


class Marks(NamedTuple):
    """What the rows of one prediction share: a score and a time, within a version or model."""

    table: str
    score: Values
    time: Values | None
    groups: Sequence[Values]

    def agree_by(self, key: Sequence[Values], slack: float = 0) -> bool:
        ids, rows = count_predictions([*key, *self.groups]), key[0].present
        marked = count_distinct([*key, *self.groups, *filter(None, [self.score, self.time])], rows)
        return bool(rows.sum() <= _MAX_CHANGES * ids and ids >= (1 - slack) * marked)


def possible_ids(columns: Sequence[Values], marks: Marks) -> list[Values]:
    named = [each for each in columns if could_be_id(each) and each.present.sum() >= 0.5 * len(each.present)]
    named.sort(key=lambda each: not is_named(each.name))
    return [each for each in named if marks.agree_by([each], STRAY_SHARE * _is_own(each.name, marks.table))]


def find_ids(columns: Sequence[Values], marks: Marks) -> list[Values]:
    """The id that leaves the fewest predictions, so not that of a change log's rows. Empty if there is none."""
    table, score, time, groups = marks
    filled = [each for each in columns if each.present.sum() >= _FILLED_SHARE * len(each.present)]
    ids = possible_ids(filled, marks)
    # The sample may lie within one batch, in which no customer comes twice.
    keys = [[each] for each in ids if is_named(each.name) and not (time and is_scored_again(each.name))]
    # Nothing says that a value without an id's name will not come again. A number may be the feature that gives the
    # score, so only times that tell the rows apart show it to be an id.
    for each in (each for each in ids if not is_named(each.name) and repeats([each])):
        borne_out = not np.isfinite(each.numbers).any() or (time and 2 * time.distinct_count > each.distinct_count)
        keys += [[each, time or score]] if borne_out else []
    # A log may stamp each change with its own time, but a prediction's id says that it is no other prediction.
    own = [each for each in filled if _is_own(each.name, table) and naming.says(each.name, naming.OF_PREDICTING)]
    keys += [[each] for each in own if marks._replace(time=None).agree_by([each])]
    if time:
        named = [each for each in filled if naming.says(each.name, naming.ID) and is_scored_again(each.name)]
        keys += [[each, time] for each in named if each.present.all() and marks.agree_by([each, time])]

    def rank(key: list[Values]) -> tuple[object, ...]:
        name, rows = key[0].name, key[0].present
        # Two requests for one customer may come in the same second, which makes no change log.
        left = count_predictions([*key, *groups]) + int((~rows).sum()) + STRAY_SHARE * len(rows) * (len(key) - 1)
        return naming.is_loaders(name), left, not rows.all(), not _is_own(name, table), not naming.says(name, naming.ID)

    return min(keys, key=rank, default=[])


def count_predictions(key: Sequence[Values]) -> int:
    """Of the rows that have the key's first column, which is the id."""
    return count_distinct(key, key[0].present)


def repeats(key: Sequence[Values]) -> bool:
    return count_predictions(key) < int(key[0].present.sum())


def parting(columns: Sequence[Values], key: Sequence[Values], spare: float = 1.1) -> list[Values]:
    """Those whose values a key has one row each of. There may be `spare` times as many values as a key has rows."""
    rows = len(key[0].present)
    most = spare * rows / max(1, count_distinct(key))
    return [each for each in columns if 1 < len(each.categories) <= most and count_distinct([*key, each]) == rows]


def stand_in_ids(columns: Sequence[Values], score: Values, time: Values, groups: Sequence[Values]) -> list[Values]:
    """The time, the score, and whichever columns then tell the rows apart. Empty if none do."""
    rows, chosen = len(time.present), [time, score]
    filled = [values for values in columns if values.present.all()]
    while (ids := count_distinct(chosen)) < rows and len(chosen) < MAX_ID_COLUMNS - 1:
        gains = {values: count_distinct([*chosen, values]) - ids for values in filled if values not in chosen}
        if not any(gains.values()):
            break
        chosen.append(max(gains, key=gains.__getitem__))
    return [] if repeats([*chosen, *groups]) else chosen


def is_named(name: str) -> bool:
    return naming.says(name, naming.ID | naming.WEAK_ID)


def _is_own(name: str, table: str) -> bool:
    return naming.says(name, naming.ID) and not naming.subject(name, naming.ID | naming.id_subjects(table))


def is_scored_again(name: str) -> bool:
    """A customer is scored day after day, where a payment or a request is scored once."""
    return naming.says(name, naming.SCORED_AGAIN) and not naming.says(name, {"request"})
