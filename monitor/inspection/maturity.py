"""How old the rows of a reading are when they get their labels."""

from dataclasses import replace

import numpy as np

from monitor.arrays import Ints, Mask
from monitor.inspection.delays import Delay, age_when_labeled, measure_delay
from monitor.inspection.reading import naming, timing
from monitor.inspection.reading.reading import Reading
from monitor.inspection.sample import read_sample
from monitor.source.conditions import select_spans
from monitor.source.decoding.instants import UNREADABLE
from monitor.source.relation import Kind
from monitor.times import HOUR, Span

_ROWS_OF_AN_AGE = 200


def label_delay(reading: Reading, predicted: Ints, has_label: Mask) -> Delay | None:
    """None where labels have no times. A loader's time tells only when a row was copied."""
    changed = None if reading.updated_at and naming.is_loaders(reading.updated_at.name) else reading.updated_at
    if (times := reading.join.labeled_at if reading.join else reading.labeled_at or changed) is None:
        return None
    labeled = timing.instants(times)
    if reading.join:
        found, places = reading.join.matches
        own, labeled = labeled[places], np.full(len(found), UNREADABLE)
        labeled[found] = own
    return measure_delay(predicted[has_label], labeled[has_label])


def wait_for_labels(reading: Reading, predicted: Ints, has_label: Mask, now: int) -> str | None:
    """The age at which rows have their labels, by the rows of each age. None if the newest have theirs."""
    dated = (predicted > UNREADABLE) & (predicted <= now)
    if not (has_label & dated).any():
        return None
    order = np.flatnonzero(dated)[predicted[dated].argsort(kind="stable")]
    times, labeled = predicted[order], has_label[order]
    usual = float(labeled[times <= np.median(times[labeled])].mean())
    rows = min(_ROWS_OF_AN_AGE, len(times) // 10 + 1)

    width = int(np.ptp(times)) * _ROWS_OF_AN_AGE // len(times)

    def sampled(age: int) -> Mask:
        return labeled[: times.searchsorted(now - age, "right")][-rows:]

    def queried(age: int) -> Mask:
        assert reading.label is not None
        assert reading.predicted_at is not None
        time = reading.predicted_at.column
        relation = reading.table.relation([time.name, reading.label.name])
        if now - age <= times[0]:
            return labeled[:0]
        with reading.table.database.session() as session:
            if time.kind is Kind.ANY:
                time = replace(time, kind=session.dialect.time_kind(session, relation, time) or Kind.ANY)
            span = Span(now - age - max(age // 10, width, HOUR), now - age)
            within = select_spans(session.dialect, time, [span], timing.UTC).sql
            [label] = read_sample(session, relation, [reading.label.column], _ROWS_OF_AN_AGE, within)
        return label.among([each for group in reading.classes.groups.values() for each in group])

    if reading.table.whole and (reading.join is None or reading.join.table.whole):
        return age_when_labeled(usual, sampled)
    return None if reading.join else age_when_labeled(usual, queried)
