"""The record of one prediction: what sources produce, the ledger keeps and histograms count.

Records travel as NumPy structured arrays. Their bytes are the state's format, and so are the codes below: a change
to either needs a migration.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Indices, Ints, Mask
from monitor.settings.schema import Model

Records: TypeAlias = NDArray[np.void]

# The `label` field holds one of these, or 1 + the label's index in `Layout.spellings`. Keeping the spelling rather
# than the class lets a change of `classes` apply to rows that the source has purged.
NO_LABEL = 0
ROW_PRESENT = 253
"""From a label table that has no label column."""
UNDATED_LABEL = 254
"""The label's own time is unreadable."""
UNKNOWN_LABEL = 255
MAX_SPELLINGS = ROW_PRESENT - 1

BLANK = 0
"""The code of a NULL or blank version or segment value."""

_MOST_IDLE_SEGMENTS = 8
_FEW_RUNS = 16


class Flaw(IntEnum):
    """Why a record is not counted, its label aside. A row with several flaws has the first."""

    NONE = 0
    ID = 1
    TIME = 2
    SCORE = 3
    WEIGHT = 4
    LABEL_ONLY = 5
    """A label table's row that no prediction has claimed."""


@dataclass(frozen=True)
class Layout:
    """Which fields one model's records have."""

    scores: tuple[str, ...]
    """The class that each score is for; a binary model has one score, named ''."""
    spellings: tuple[str, ...]
    weighted: bool = False
    versioned: bool = False
    segments: tuple[str, ...] = ()

    @classmethod
    def of(cls, model: Model, earlier: "Layout | None" = None) -> "Layout":
        """The layout for a config. What was stored under the one before stays, since the source may have purged it.

        So labels keep their codes, and a weight or a segment that is no longer configured keeps its field.
        """
        earlier = earlier or cls((), ())
        weighted, segments = model.columns.weight is not None, model.segments
        if model.source.mode == "rows":
            weighted |= earlier.weighted
            segments += tuple(name for name in earlier.segments if name not in segments)[:_MOST_IDLE_SEGMENTS]
        return cls(
            scores=tuple(model.score_columns),
            spellings=tuple(dict.fromkeys([*earlier.spellings, *model.label_classes]))[:MAX_SPELLINGS],
            weighted=weighted,
            versioned=model.columns.version is not None,
            segments=segments,
        )

    @cached_property
    def dtype(self) -> np.dtype[np.void]:
        fields: list[Any] = [("time", "<i8"), ("id", "<i8"), ("labeled_at", "<i8")]
        fields.append(("score", "<f8", (len(self.scores),)))
        if self.weighted:
            fields.append(("weight", "<f8"))
        if self.versioned:
            fields.append(("version", "<i8"))
        if self.segments:
            fields.append(("segment", "<i8", (len(self.segments),)))
        return np.dtype([*fields, ("label", "u1"), ("flaw", "u1")])

    def zeros(self, count: int = 0) -> Records:
        return np.zeros(count, self.dtype)


def text_code(text: str) -> int:
    """The code of a version or segment value. A hash needs no dictionary that a column of unique values could fill."""
    if not text:
        return BLANK
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little", signed=True)


def as_bytes(records: Records) -> Records:
    """The records as opaque items, which NumPy copies and compares several times faster than field by field."""
    return records.view(f"V{records.dtype.itemsize}")


def pick(records: Records, which: Mask | Indices) -> Records:
    """`records[which]`, faster."""
    if which.dtype == bool:
        if which.all():
            return records
        which = np.flatnonzero(which)
    return as_bytes(records).take(which).view(records.dtype)


def join(parts: Sequence[Records]) -> Records:
    """One or more arrays of records, end to end."""
    filled = [part for part in parts if len(part)] or parts[:1]
    if len(filled) == 1:
        return filled[0]
    return np.concatenate([as_bytes(part) for part in filled]).view(parts[0].dtype)


def sort_by(records: Records, major: str, minor: str | None = None) -> Records:
    """The records in order of one or two integer fields. Input that is in order already costs one comparison."""
    keys = np.ascontiguousarray(records[major])
    if descents := np.count_nonzero(keys[1:] < keys[:-1]):
        # The stable sort merges ordered runs, which is quicker while there are few.
        order = keys.argsort(kind="stable" if descents < _FEW_RUNS else None)
        records, keys = pick(records, order), keys[order]
    if minor is None or not (tied := keys[1:] == keys[:-1]).any():
        return records
    minors = records[minor]
    if not (tied & (minors[1:] < minors[:-1])).any():
        return records
    among_ties = np.flatnonzero(np.append(tied, False) | np.append(False, tied))
    order = np.arange(len(records))
    order[among_ties] = among_ties[np.lexsort((minors[among_ties], keys[among_ties]))]
    return pick(records, order)


def among(values: Ints, ordered: Ints) -> Mask:
    """`np.isin` for a second argument that is sorted."""
    if not len(ordered):
        return np.zeros(len(values), bool)
    found: Mask = ordered.take(ordered.searchsorted(values), mode="clip") == values
    return found


def distinct(values: Ints) -> Ints:
    """`np.unique` by sorting, which for integers is many times faster than its hash table."""
    ordered = np.sort(values)
    return ordered[starts_of_runs(ordered)]


def starts_of_runs(values: Ints) -> Mask:
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts
