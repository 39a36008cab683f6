"""The two ways to settle held rows against incoming ones: after a poll, and after reading a whole stretch of time."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Ints, Mask, distinct
from monitor.records.labels import LabelClasses
from monitor.records.layout import Records
from monitor.records.operations import pick
from monitor.source.feed import Feed
from monitor.sync.merging import also_in, differing, latest_of
from monitor.times import NO_TIME, Span


def in_spans(times: Ints, spans: list[Span]) -> Mask:
    inside = np.zeros(len(times), bool)
    for start, end in spans:
        inside |= (times >= start) & (times < end)
    return inside


@dataclass(frozen=True)
class AfterPoll:
    """A poll sees some of an id's rows, so an incoming row must outrank the held one to replace it."""

    feed: Feed

    def __call__(self, held: Records, incoming: Records) -> Records:
        standing = latest_of(held, incoming)
        if not len(held) or not len(outranked := pick(incoming, differing(incoming, standing))):
            return standing
        # Either the source has both rows, or the held one was edited into the other, as when a label is taken back
        # along with its time. Only the source can say.
        in_question = also_in(standing, outranked)
        batches = self.feed.read([Span(time, time + 1) for time in distinct(standing["time"][in_question]).tolist()])
        still_there = [pick(batch.records, also_in(batch.records, outranked)) for batch in batches]
        return latest_of(pick(standing, ~in_question), outranked, *still_there)


@dataclass(frozen=True)
class AfterReading:
    """Every row in `spans` has been read, so a held row there that did not come again is gone, unless purged."""

    spans: list[Span]
    purged_before: int
    label_classes: LabelClasses | None = None
    """Where given, rows that no config could count are not kept as history."""

    def __call__(self, held: Records, incoming: Records) -> Records:
        if not len(held):
            return incoming
        times = np.ascontiguousarray(held["time"])
        replaceable = (times >= self.purged_before) | (times == NO_TIME)
        if not replaceable.all():
            replaceable |= also_in(held, incoming)
            if self.label_classes is not None:
                replaceable |= ~self.label_classes.ever_usable(held)
        return latest_of(pick(held, ~(replaceable & in_spans(times, self.spans))), incoming)
