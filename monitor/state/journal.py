"""Recent changes to the ledger, which lie over its pages until they are merged."""

from functools import cached_property

import numpy as np

from monitor.arrays import Ints, among, distinct
from monitor.records.layout import Records
from monitor.records.operations import join, pick, sort_by
from monitor.state.ordering import BY_ID, BY_TIME
from monitor.state.pages import Keys, positions_of

PLACE = np.dtype([("id", "<i8"), ("time", "<i8")])
"""Where a record is."""


def places(records: Records) -> Records:
    found = np.empty(len(records), PLACE)
    found["id"], found["time"] = records["id"], records["time"]
    return found


def encode_entry(old: Records, new: Records) -> bytes:
    return len(old).to_bytes(8, "little") + places(old).tobytes() + new.tobytes()


def decode_entry(entry: bytes, dtype: np.dtype[np.void]) -> tuple[Records, Records]:
    old = np.frombuffer(entry, PLACE, int.from_bytes(entry[:8], "little"), offset=8)
    return old, np.frombuffer(entry[8 + old.nbytes :], dtype)


class Journal:
    """Immutable. For each id that it has touched it holds all current records, and the pages' are void."""

    def __init__(self, records: Records, visited: Records | None = None, moved: Ints | None = None) -> None:
        self.records = records
        """In order of time."""
        self.times = np.ascontiguousarray(records["time"])
        self.visited = np.empty(0, PLACE) if visited is None else visited
        """Every place that a touched id has had, in order of id: a merge that was cut short may have written any."""
        self.touched = np.ascontiguousarray(self.visited["id"])
        self.moved = np.empty(0, np.int64) if moved is None else moved
        """The ids whose places have changed."""

    def with_entry(self, old: Records, new: Records) -> "Journal":
        """`old` and `new` are all the records of some ids, before and after, in order of id."""
        before, after = places(old), places(new)
        moved = _moved(before, after)
        untouched = pick(self.records, Keys(before, BY_TIME).absent_from(self.records))
        return Journal(
            sort_by(join([untouched, sort_by(new, "time")]), "time"),
            BY_ID.sort(join([self.visited, before, pick(after, among(after["id"], moved))])),
            distinct(np.concatenate([self.moved, moved])),
        )

    def find(self, ids: Ints) -> Records:
        """The records of some distinct, ordered ids."""
        keys = Keys(pick(self.visited, positions_of(ids, self.touched)), BY_TIME)
        return pick(self.records, keys.positions_in(self.records))

    @cached_property
    def void(self) -> Keys:
        return Keys(self.visited, BY_TIME)


def _moved(before: Records, after: Records) -> Ints:
    """The ids whose times differ before and after, and perhaps more where some have several, which costs only work."""
    stays, stayed = among(before["id"], after["id"]), among(after["id"], before["id"])
    if np.array_equal(before["id"][stays], after["id"][stayed]):
        stays[stays] = before["time"][stays] == after["time"][stayed]
        before, after = pick(before, ~stays), pick(after, ~stayed)
    return distinct(np.concatenate([before["id"], after["id"]]))
