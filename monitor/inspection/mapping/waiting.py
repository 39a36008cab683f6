"""A label column that holds its default, such as 0, until the label comes, and only `labeled_at` to say so."""

from dataclasses import replace

import numpy as np

from monitor.arrays import Ints, Mask
from monitor.inspection.mapping.choice import DoubtError
from monitor.inspection.mapping.last_rows import with_last_rows
from monitor.inspection.mapping.reading import Reading
from monitor.source.decoding.instants import EARLIEST

ENOUGH_ROWS = 20

_DATED_LABEL = "dated_label"
_MISSED_POSITIVES = 10


def possible_defaults(times: Ints, negative: Mask, timeless: Mask) -> Mask:
    """The negatives without a label time that are newer than any other row without one.

    Labels that were loaded in bulk have positives among them, and a table that waits with NULL needs no default.
    """
    others = timeless & ~negative
    found: Mask = timeless & negative & (times > times[others].max(initial=EARLIEST))
    by_chance = others.any() and found.sum() * (~negative).mean() < _MISSED_POSITIVES
    return found & bool(found.sum() >= ENOUGH_ROWS and not by_chance and (~timeless & ~negative).any())


def without_defaults(reading: Reading, undated: str | None) -> Reading:
    """With a label that is NULL until it has a time, unless the user or the rows say that `undated` ones are real."""
    table, label, time, labeled_at = reading.table, reading.label, reading.predicted_at, reading.labeled_at
    if reading.join or not (time and labeled_at):
        return reading
    label, time, labeled_at = with_last_rows(reading, [label, time, labeled_at])
    negative, times = label.among(reading.classes.negative), time.instants
    defaults, dated = possible_defaults(times, negative, ~labeled_at.present), negative & labeled_at.present
    if undated == "negative" or not (defaults.any() and dated.any()):
        return reading._replace(awaits_positives=bool(defaults.any()))
    older = times <= np.median(times[dated])
    if not undated and (defaults & older).sum() > 0.05 * (dated & older).sum():
        cause = f"{label.name} is negative in {defaults.sum():,} rows without a {labeled_at.name}, maybe by default"
        raise DoubtError(cause, "undated", ["unlabeled", "negative"])
    known = f"{table.sql(labeled_at)} IS NOT NULL"
    if (~labeled_at.present & ~negative).any():  # the history was loaded in bulk
        other = f"{table.sql(labeled_at)} IS NULL AND NOT {table.among_sql(label, reading.classes.negative)}"
        known += f" OR {table.sql(time)} <= (SELECT max({table.sql(time)}) FROM {table.base.from_sql} WHERE {other})"
    sql = f"CASE WHEN {known} THEN {table.sql(label)} END"
    table = replace(table, left_out={*table.left_out, label.name}).sampled({_DATED_LABEL: sql})
    reason = f"{label.name} holds only a default until it has a {labeled_at.name}"
    return reading._replace(table=table, label=table.named(_DATED_LABEL, "label"), reasons=(*reading.reasons, reason))
