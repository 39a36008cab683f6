"""What the source lacks of each stored period. A histogram cannot be split, so a purged period is kept whole."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from monitor.aggregate.period import Period
from monitor.records.labels import LabelClasses
from monitor.sync.retention import Kept, Losses, purged_before
from monitor.times import NO_TIME, SECOND, Span

_ROUNDING = SECOND // 1000
"""Of a time that went through the engine as a double."""


class Size(NamedTuple):
    rows: int = 0
    usable: int = 0
    labels: int = 0

    @classmethod
    def of(cls, period: Period | None, label_classes: LabelClasses) -> "Size":
        if period is None:
            return cls()
        return cls(period.rows, int(period.rows_by_group @ label_classes.usable(period.groups)), period.labels)

    def less(self, other: "Size") -> "Size":
        return Size(*(max(0, own - others) for own, others in zip(self, other, strict=True)))


@dataclass(frozen=True)
class PurgedPeriods:
    """The document "purged_periods"."""

    lacking: dict[int, Size] = field(default_factory=dict)
    """By the start of each kept period."""


class Recount(NamedTuple):
    """A stored period, and what the source has of it now."""

    start: int
    first: int
    first_label: int
    held: Size
    had: Size
    """What the source was last seen to have."""
    has: Size

    @classmethod
    def of(cls, old: Period, has: Size, lacking: Mapping[int, Size], label_classes: LabelClasses) -> "Recount":
        held = Size.of(old, label_classes)
        return cls(old.start, old.first, old.first_label, held, held.less(lacking.get(old.start, Size())), has)


class Oldest(NamedTuple):
    """What the source has. Whatever is older was purged."""

    row: int | None
    label: int
    """NO_TIME without a label table that has times."""


def certainly_before(recounts: list[Recount], known: Kept, oldest: Oldest) -> int:
    cut = (each.start + 1 for each in recounts if each.first < (oldest.row or NO_TIME) - _ROUNDING)
    return max([known.before, NO_TIME + 1, *cut])


def judged(recounts: list[Recount], known: Kept, spans: list[Span], now: int) -> Kept:
    """Labels go by the periods of their predictions, since histograms know no better."""
    starts = np.array([each.start for each in recounts], np.int64)
    had, lost = (
        np.array(sizes, float).reshape(-1, len(Size._fields)).T
        for sizes in ([each.had for each in recounts], [each.had.less(each.has) for each in recounts])
    )
    (rows, _, labels), (lost_rows, _, lost_labels) = had, lost
    label_losses = Losses(starts, labels, (lost_labels - lost_rows).clip(0))
    before = purged_before(Losses(starts, rows, lost_rows), known.before, spans, now)
    # Labels that went with purged predictions show no loss of their own, so theirs starts where that purge ends.
    return Kept(0, before, purged_before(label_losses, max(known.labels_before, before), spans, now))


def shortfalls(recounts: list[Recount], ends: Kept, oldest: Oldest) -> dict[int, Size]:
    """Of the periods that purges have made smaller."""
    return {
        each.start: lacking
        for each in recounts
        if each.start != NO_TIME
        and (
            ((lacking := each.held.less(each.has)).rows and each.start < ends.before)
            or (
                lacking.labels
                and oldest.label > NO_TIME
                and (each.start < ends.labels_before or each.first_label < oldest.label - _ROUNDING)
            )
        )
    }


def kept_of(lacking: Mapping[int, Size]) -> Kept:
    return Kept(
        rows=sum(size.usable for size in lacking.values() if size.rows),
        before=max((start + 1 for start, size in lacking.items() if size.rows), default=NO_TIME),
        labels_before=max((start + 1 for start, size in lacking.items() if size.labels > size.rows), default=NO_TIME),
    )
