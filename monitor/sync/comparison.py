"""The held records beside all that the source has in some spans: which has it lost, whatever it did to their ids?"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Ints, Mask, among, distinct
from monitor.records.labels import LabelClasses
from monitor.records.layout import Flaw, Records
from monitor.records.operations import pick
from monitor.state.ordering import BY_ID, Order
from monitor.state.spill import Spill
from monitor.sync.merging import SCRAMBLE, Step, changed_ids, labels_in, latest, marked, out_of_place, places, with_ids
from monitor.sync.retention import Losses
from monitor.times import NO_TIME

_MOST_STRETCHES = 32_768
_NEARLY_ALL = 0.9


class Spills(NamedTuple):
    """Each in order of id."""

    held: Spill
    predictions: Spill
    labels: Spill


class Comparison(ExitStack):
    """A row is a held prediction if it has two of its id, time and score. Each row stands for one at most.

    So rows that are numbered anew, or whose times move to another zone, are neither lost nor gained.
    """

    def __init__(
        self,
        spills: Spills,
        dtype: np.dtype[np.void],
        label_classes: LabelClasses,
        *,
        edited: bool,
        by_file: bool = False,
    ) -> None:
        """Where scores tie, a row's time says more than its id, unless the config's columns or zone were `edited`.

        Rows that are numbered `by_file` get new ids whenever some files are renamed or compacted.
        """
        super().__init__()
        self._spills, self._dtype, self._is_history = spills, dtype, label_classes.ever_usable
        pairings = [(_time_and_score, Order("time")), (_id_and_score, BY_ID)]
        (second, second_order), (third, third_order) = reversed(pairings) if edited else pairings
        # A record that has been joined to its label is never the same as its row.
        self._changed = spills if spills.labels.rows else self._without_the_same(spills)
        held, incoming = self._out_of_place(second_order)
        self._lost, self._gained = self._unpaired(self._unpaired([held, incoming], second, third_order), third, BY_ID)
        self.repeated = 0
        """How many are held twice: under the old id, and under the new one that a poll has seen since a rebuild."""
        if not edited and (lost := self._lost_in_a_rebuild(held, 0 if by_file else _NEARLY_ALL)):
            self.repeated, self._lost = self._lost.rows - lost.rows, lost
        self.moved = held.rows - self._lost.rows
        """How many have another id or time."""

    @property
    def has_lost_rows(self) -> bool:
        return self._lost.rows > 0

    def losses(self) -> Losses:
        """Of the predictions that are not known to be purged."""

        def times(spill: Spill) -> Iterator[Ints]:
            return (records["time"][self._is_history(records) & ~records["kept"]] for records in spill)

        return _losses(lambda: times(self._spills.held), times(self._lost), self._spills.held.rows)

    def label_losses(self) -> Losses:
        """Of a label table's dated labels, apart from those of lost predictions."""

        def times(*, lost_only: bool) -> Iterator[Ints]:
            for held, lost, labels in Spill.in_step([self._spills.held, self._lost, self._spills.labels]):
                had = labels_in(held)
                wanted = (had["time"] > NO_TIME) & ~among(had["id"], np.ascontiguousarray(lost["id"]))
                if lost_only:
                    wanted &= ~among(had["id"], np.ascontiguousarray(labels["id"]))
                yield had["time"][wanted]

        return _losses(lambda: times(lost_only=False), times(lost_only=True), self._spills.held.rows)

    def gained_times(self) -> Iterator[Ints]:
        return (records["time"][self._is_history(records)] for records in self._gained)

    def finds_lost_among(self, chunks: Iterable[Records]) -> bool:
        rows = self._spill(BY_ID)
        for records in chunks:
            rows.add(records)
        steps = Spill.in_step([self._lost, rows])
        return not all(out_of_place(lost, found).all() for lost, found in steps)

    def end_of_kept(self, before: int) -> int:
        """Just past the last lost prediction from before the end of the purges."""
        kept = (self._kept(lost, before) for lost in self._lost)
        return max((int(rows["time"].max()) + 1 for rows in kept if len(rows)), default=NO_TIME)

    def steps(self, before: int, *, of_all: bool) -> Iterator[Step]:
        """Unless `of_all`, they may leave out ids that the source has just as they are held."""
        for held, predictions, labels, lost in Spill.in_step(
            [*(self._spills if of_all else self._changed), self._lost]
        ):
            yield Step(held, self._kept(lost, before), predictions, labels)

    def _kept(self, lost: Records, before: int) -> Records:
        kept = marked(pick(lost, self._is_history(lost) & (lost["time"] < before)), kept=True)
        # Without their version column, the rows that two versions made at once are one prediction.
        return pick(kept, np.sort(np.unique(places(kept), return_index=True)[1]))

    def _without_the_same(self, spills: Spills) -> Spills:
        changed = Spills(self._spill(BY_ID), self._spill(BY_ID), spills.labels)
        for held, rows in Spill.in_step(spills[:2]):
            if len(ids := changed_ids(held, rows)):
                changed.held.add(with_ids(held, ids))
                changed.predictions.add(with_ids(rows, ids))
        return changed

    def _out_of_place(self, order: Order) -> list[Spill]:
        """The held and the incoming predictions whose id and time the other side lacks."""
        lost, gained = self._spill(order), self._spill(order)
        for records, rows in Spill.in_step(self._changed[:2]):
            old = pick(records, records["flaw"] != Flaw.LABEL_ONLY.value)
            if not np.array_equal(places(old), places(rows)):
                lost.add(pick(old, out_of_place(old, rows)))
                gained.add(pick(new := latest(rows), out_of_place(new, old)))
        return [lost, gained]

    def _lost_in_a_rebuild(self, out_of_place: Spill, share: float) -> Spill | None:
        """None unless this share of the source's rows is held under another id, whether or not also under its own."""
        rows = self._spills.predictions.rows
        if not self._lost.rows or sum(int((~records["kept"]).sum()) for records in out_of_place) < share * rows:
            return None
        by_time = self._spill(Order("time"))
        for records in self._spills.predictions:
            by_time.add(latest(records))
        lost, others = self._unpaired([out_of_place, by_time], _time_and_score, BY_ID)
        return lost if others.rows <= (1 - share) * rows else None

    def _spill(self, order: Order) -> Spill:
        return self.enter_context(Spill(self._dtype, order))

    def _unpaired(self, sides: Sequence[Spill], key: Callable[[Records], Ints], order: Order) -> list[Spill]:
        lost, gained = self._spill(order), self._spill(order)
        for old, new in Spill.in_step(sides):
            lost.add(pick(old, _without_twin(key(old), key(new))))
            gained.add(pick(new, _without_twin(key(new), key(old))))
        return [lost, gained]


def _losses(had: Callable[[], Iterable[Ints]], lost: Iterable[Ints], rows: int) -> Losses:
    """From the times of at most so many rows, and of those among them that are lost."""
    stride = 1 + rows // _MOST_STRETCHES
    samples = (np.append(times[::stride], times.min()) for times in had() if len(times))
    starts = distinct(np.concatenate([np.empty(0, np.int64), *samples]))

    def count(chunks: Iterable[Ints]) -> Floats:
        rows = np.zeros(len(starts))
        for times in chunks:
            rows += np.bincount(starts.searchsorted(np.sort(times), "right") - 1, minlength=len(starts))
        return rows

    return Losses(starts, count(had()), count(lost))


def _without_twin(keys: Ints, others: Ints) -> Mask:
    order, others = keys.argsort(kind="stable"), np.sort(others)
    ordered, alone = keys[order], np.empty(len(keys), bool)
    twins = others.searchsorted(ordered, "right") - others.searchsorted(ordered)
    alone[order] = np.arange(len(keys)) - ordered.searchsorted(ordered) >= twins
    return alone


def _time_and_score(records: Records) -> Ints:
    keys: Ints = records["time"] * SCRAMBLE + _score_bits(records)
    return keys


def _id_and_score(records: Records) -> Ints:
    """A kept row's id may have passed to another prediction, so its mark parts it from any row of the source."""
    keys: Ints = records["id"] * SCRAMBLE + _score_bits(records) + records["kept"]
    return keys


def _score_bits(records: Records) -> Ints:
    return np.ascontiguousarray(records["score"][:, 0]).view(np.int64)
