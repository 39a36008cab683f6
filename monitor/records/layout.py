"""The record of one prediction: what sources produce, the ledger keeps and histograms count.

Records travel as NumPy structured arrays. Their bytes are the state's format, and so are the codes below: a change
to either needs a migration.
"""

import hashlib
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from monitor.json_types import Json
from monitor.records.fields import FIELDS, VERSION, WEIGHT, Field, configured
from monitor.settings.spec import ModelSpec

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


class Flaw(IntEnum):
    """Why a record is not counted, its label and its `Field.flaw` aside. A row with several flaws has the first."""

    NONE = 0
    ID = 1
    TIME = 2
    SCORE = 3
    LABEL_ONLY = 5
    """A label table's row that no prediction has claimed."""


@dataclass(frozen=True)
class Layout:
    """Which fields one model's records have."""

    scores: tuple[str, ...]
    """The class that each score is for; a binary model has one score, named ''."""
    spellings: tuple[str, ...]
    fields: tuple[Field, ...] = ()
    segments: tuple[str, ...] = ()
    has_updated_at: bool = False
    """Of the row that gave the label. It orders rows that tie on `labeled_at`."""
    has_kept: bool = False
    """A mark on each prediction that the source has purged."""

    @classmethod
    def of(cls, model: ModelSpec, earlier: "Layout | None" = None) -> "Layout":
        """The layout for a config. What was stored under the one before stays, since the source may have purged it.

        So labels keep their codes, and a field or a segment that is no longer configured keeps its place.
        """
        earlier = earlier or cls((), ())
        idle_segments = tuple(name for name in earlier.segments if name not in model.segments)[:_MOST_IDLE_SEGMENTS]
        wanted = {*configured(model.columns), *(field for field in earlier.fields if not field.identifies)}
        return cls(
            scores=tuple(model.score_columns),
            spellings=tuple(dict.fromkeys([*earlier.spellings, *model.label_classes]))[:MAX_SPELLINGS],
            fields=tuple(field for field in FIELDS if field in wanted),
            segments=model.segments + idle_segments,
        )

    @classmethod
    def from_json(cls, saved: Json) -> "Layout":
        fields = tuple(field for field in FIELDS if saved.get(field.stored_as))
        extras = saved.get("has_updated_at", False), saved.get("has_kept", False)
        return cls(tuple(saved["scores"]), tuple(saved["spellings"]), fields, tuple(saved["segments"]), *extras)

    def to_json(self) -> Json:
        fields = {field.stored_as: field in self.fields for field in FIELDS}
        extras = {"has_updated_at": self.has_updated_at, "has_kept": self.has_kept}
        return {"scores": self.scores, "spellings": self.spellings, **fields, "segments": self.segments, **extras}

    @property
    def weighted(self) -> bool:
        return WEIGHT in self.fields

    @property
    def versioned(self) -> bool:
        return VERSION in self.fields

    @cached_property
    def dtype(self) -> np.dtype[np.void]:
        fields: list[Any] = [("time", "<i8"), ("id", "<i8"), ("labeled_at", "<i8")]
        fields.append(("score", "<f8", (len(self.scores),)))
        fields += [(field.name, field.reading.value) for field in self.fields]
        if self.segments:
            fields.append(("segment", "<i8", (len(self.segments),)))
        if self.has_updated_at:
            fields.append(("updated_at", "<i8"))
        return np.dtype([*fields, ("label", "u1"), ("flaw", "u1"), *[("kept", "?")] * self.has_kept])

    def zeros(self, count: int = 0) -> Records:
        return np.zeros(count, self.dtype)


def converted(records: Records, old: Layout, new: Layout) -> Records:
    """Records in another layout. A new field gets its default, and a new segment a blank."""
    if (old.dtype, old.scores, old.segments) == (new.dtype, new.scores, new.segments):
        return records
    carried = new.zeros(len(records))
    for field in new.fields:
        carried[field.name][records["flaw"] != Flaw.LABEL_ONLY] = field.default
    for name in set(old.dtype.names or ()) & set(new.dtype.names or ()) - {"score", "segment"}:
        carried[name] = records[name]
    for name, before, after in (("score", old.scores, new.scores), ("segment", old.segments, new.segments)):
        for column in set(before) & set(after):
            carried[name][:, after.index(column)] = records[name][:, before.index(column)]
    return carried


def text_code(text: str) -> int:
    """The code of a version or segment value. A hash needs no dictionary that a column of unique values could fill."""
    if not text:
        return BLANK
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little", signed=True)
