"""From a reading, the settings that depend on how fast rows and labels come."""

from typing import NamedTuple

import numpy as np

from monitor.arrays import Mask
from monitor.inspection.delays import Delay, measure_delay, wait_for_labels, waits_as_negative
from monitor.inspection.init.pace import Pace, choose_maturity, choose_windows
from monitor.inspection.mapping import naming
from monitor.inspection.mapping.last_rows import last_rows
from monitor.inspection.mapping.reading import Reading
from monitor.inspection.sample import Values
from monitor.settings.values import parse_duration
from monitor.source.decoding.instants import UNREADABLE
from monitor.times import MINUTE

_ENOUGH_TO_MISS_NEGATIVES = 50


class Survey(NamedTuple):
    reading: Reading
    members: dict[str, Mask]
    """Which of the sampled rows are of each class."""
    windows: tuple[list[str], str]
    pace: Pace | None = None
    delay: Delay | None = None
    implied_negatives: bool = False
    maturity: tuple[str, str] = "", ""
    ahead: int = 0
    """How far the times run into the future, if many do."""


def survey(reading: Reading, now: int) -> Survey:
    table, members = reading.table, {name: reading.label.among(each) for name, each in reading.classes.groups.items()}
    if reading.predicted_at is None:
        return Survey(reading, members, (["all"], "the rows have no times"))
    if reading.labeled_at:  # a placeholder for the time means that the label is only a default
        placeholder = reading.labeled_at.present & (reading.labeled_at.instants <= UNREADABLE)
        members = {name: rows & ~placeholder for name, rows in members.items()}
    predicted, has_label = reading.predicted_at.instants, np.any([*members.values()], axis=0)
    if implied := _implies_negatives(reading, members):
        members["negative"] = ~members["positive"]

    newest = predicted if table.whole else last_rows(reading, [reading.predicted_at])[0].instants
    oldest = int(predicted.min(initial=now, where=predicted > UNREADABLE))
    pace, ahead = None, 0
    if len(past := np.sort(newest[(newest > UNREADABLE) & (newest <= now)])):
        models = reading.for_each.distinct_count if reading.for_each else 1
        share = min(float(rows.mean()) for rows in members.values()) / models
        pace = Pace(past, min(oldest, int(past[0])), share, whole=table.whole)
    if len(future := newest[newest > now + MINUTE]) > 1:
        ahead = int(np.quantile(future, 0.9)) - now
    wait = wait_for_labels(reading, now) if pace and not implied else None
    labeled = reading.labeled_at or _changed_by_labeling(reading, waits=bool(wait) or not has_label.all())
    delay = measure_delay(predicted[has_label], labeled.instants[has_label]) if labeled else None
    maturity = choose_maturity(delay, wait, now - oldest, implied_negatives=implied)
    waited = parse_duration(maturity[0] or "0s")
    if implied or (wait and waits_as_negative(reading)):
        members["negative"] &= predicted <= now - waited
    return Survey(reading, members, choose_windows(pace, waited, now), pace, delay, implied, maturity, ahead)


def _changed_by_labeling(reading: Reading, *, waits: bool) -> Values | None:
    """`updated_at`, if some row `waits` for its label or negatives stay as written. A loader's tells only of a copy."""
    changed, time = reading.updated_at, reading.predicted_at
    if reading.join or not (changed and time) or naming.is_loaders(changed.name):
        return None
    late = (changed.instants > time.instants + MINUTE)[reading.label.among(reading.classes.negative)]
    return changed if waits or 2 * late.sum() < len(late) else None


def _implies_negatives(reading: Reading, members: dict[str, Mask]) -> bool:
    """Whether only positives get a label."""
    if (reading.join and reading.join.label is None) or reading.awaits_positives:
        return True
    one_sided = not (reading.classes.multiclass or reading.classes.negative or members["positive"].all())
    return one_sided and int(members["positive"].sum()) >= _ENOUGH_TO_MISS_NEGATIVES
