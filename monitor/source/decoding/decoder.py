"""Turns pages of a relation's rows into records."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

import numpy as np

from monitor.arrays import Floats, Ints, Mask
from monitor.records.batch import Batch
from monitor.records.fields import MEMBER, Field, Reading
from monitor.records.layout import NO_LABEL, ROW_PRESENT, UNDATED_LABEL, UNKNOWN_LABEL, Flaw, Layout, text_code
from monitor.records.names import segment_field
from monitor.records.operations import pick
from monitor.settings.values import MAX_TEXT, normal_label
from monitor.source.decoding.cells import Cells
from monitor.source.decoding.ids import hash_records, read_ids
from monitor.source.decoding.instants import UNREADABLE, read_instants
from monitor.times import NO_TIME


@dataclass(frozen=True)
class Roles:
    """Which column plays which part, by the names in the config. A label table has no `predicted_at`."""

    ids: tuple[str, ...]
    label: str | None = None
    labeled_at: str | None = None
    updated_at: str | None = None
    predicted_at: str | None = None
    scores: tuple[str, ...] = ()
    fields: Mapping[Field, str] = field(default_factory=dict)
    segments: tuple[str, ...] = ()
    never_defaults: tuple[str, ...] = ()
    """Spellings of the labels that no column would hold while it waits for one."""

    def read_as(self, reading: Reading) -> dict[Field, str]:
        return {each: name for each, name in self.fields.items() if each.reading is reading}

    @property
    def times(self) -> tuple[str, ...]:
        """The columns that show a change. The first gives a record its `time`."""
        return tuple(dict.fromkeys(filter(None, (self.predicted_at, self.labeled_at, self.updated_at))))

    @property
    def keys(self) -> dict[str, str]:
        """Each column, and a config key that names it."""
        section = "columns" if self.predicted_at else "label_source.columns"
        single = ("updated_at", "labeled_at", "label", "predicted_at")
        return (
            dict.fromkeys(self.segments, "segments")
            | {name: each.name if each is MEMBER else f"{section}.{each.name}" for each, name in self.fields.items()}
            | {name: f"{section}.{role}" for role in single if (name := getattr(self, role))}
            | dict.fromkeys(self.scores, f"{section}.score")
            | dict.fromkeys(self.ids, f"{section}.id")
        )


class Decoder:
    def __init__(self, roles: Roles, layout: Layout, zone: ZoneInfo) -> None:
        self._roles = roles
        self._layout = layout
        self._zone = zone
        self._label_codes = {"": NO_LABEL} | {text: code for code, text in enumerate(layout.spellings, 1)}

    def decode(self, page: Mapping[str, Cells]) -> tuple[Batch, dict[str, Ints]]:
        """The page's records, and the instants in each of its time columns."""
        roles = self._roles
        instants = {name: read_instants(page[name], self._zone) for name in roles.times}
        ids, without_id = read_ids([page[name] for name in roles.ids])
        batch = Batch(self._layout.zeros(len(ids)))
        records = batch.records
        records["id"] = ids
        self._read_labels(batch, page, instants)
        if roles.predicted_at is None:
            records["time"], records["flaw"] = records["labeled_at"], Flaw.LABEL_ONLY
            return Batch(pick(records, ~without_id), examples=batch.examples), instants
        for index, name in enumerate(roles.segments):
            records["segment"][:, index] = _read_names(batch, segment_field(name), page[name])
        # A row keeps the flaw that is written last.
        for each in reversed(self._layout.fields):
            column = roles.fields.get(each)
            records[each.name] = _read_field(batch, each, page[column]) if column else each.default
        for index, name in enumerate(roles.scores):
            scores = page[name].numbers()
            unusable = ~np.isfinite(scores)
            records["score"][:, index] = _usable(scores, unusable)
            _reject(batch, Flaw.SCORE, "score", unusable, page[name])
        times = instants[roles.predicted_at]
        records["time"] = _or_no_time(times)
        _reject(batch, Flaw.TIME, "time", times <= UNREADABLE, page[roles.predicted_at])
        if without_id.any():
            records["flaw"][without_id] = Flaw.ID
            records["id"][without_id] = hash_records(records[without_id])
        return batch, instants

    def _read_labels(self, batch: Batch, page: Mapping[str, Cells], instants: Mapping[str, Ints]) -> None:
        roles, records = self._roles, batch.records
        if roles.label:
            labels = page[roles.label].coded(self._label_code)
            if roles.labeled_at and (timeless := (instants[roles.labeled_at] == NO_TIME) & (labels != NO_LABEL)).any():
                # A table without NULLs waits for a label with a default, such as 0, and a stand-in for its time.
                # Any other label there shows that real ones may be taken for defaults, which must not go unsaid.
                timeless &= page[roles.labeled_at].filled()
                real = timeless & np.isin(labels, [self._label_code(text) for text in roles.never_defaults])
                labels[timeless], labels[real] = NO_LABEL, UNDATED_LABEL
            records["label"] = labels
            _note_examples(batch, "label", labels == UNKNOWN_LABEL, page[roles.label])
        elif roles.predicted_at is None:
            records["label"] = ROW_PRESENT
        changed_at = roles.labeled_at or roles.updated_at
        records["labeled_at"] = _or_no_time(instants[changed_at]) if changed_at else NO_TIME
        if self._layout.has_updated_at and roles.labeled_at and roles.updated_at:
            records["updated_at"] = _or_no_time(instants[roles.updated_at])
        if roles.labeled_at:
            records["label"][instants[roles.labeled_at] == UNREADABLE] = UNDATED_LABEL
            _note_examples(batch, "time", records["label"] == UNDATED_LABEL, page[roles.labeled_at])

    def _label_code(self, text: str) -> int:
        return self._label_codes.get(normal_label(text), UNKNOWN_LABEL)


def _read_field(batch: Batch, wanted: Field, cells: Cells) -> Floats | Ints:
    if wanted.reading is Reading.NAME:
        return _read_names(batch, wanted.name, cells, wanted.spelling)
    numbers = cells.numbers()
    unusable = ~(np.isfinite(numbers) & (numbers >= 0))
    if wanted.flaw:
        _reject(batch, wanted.flaw, wanted.name, unusable, cells)
    return _usable(numbers, unusable)


def _read_names(batch: Batch, key: str, cells: Cells, spelling: Callable[[str], str] = str) -> Ints:
    names = batch.names.setdefault(key, {})
    return cells.coded(lambda text: _name_code(names, spelling(text)))


def _name_code(names: dict[int, str], text: str) -> int:
    if len(text) > MAX_TEXT:
        ending = f"~{text_code(text) % 2**64:016x}"
        text = text[: MAX_TEXT - len(ending)] + ending
    code = text_code(text)
    if text:
        names[code] = text
    return code


def _usable(numbers: Floats, unusable: Mask) -> Floats:
    numbers[unusable] = 0
    numbers += 0.0  # turns -0.0 into 0.0
    return numbers


def _or_no_time(instants: Ints) -> Ints:
    return np.where(instants == UNREADABLE, NO_TIME, instants)


def _reject(batch: Batch, flaw: int, reason: str, rows: Mask, cells: Cells) -> None:
    batch.records["flaw"][rows] = flaw
    _note_examples(batch, reason, rows, cells)


def _note_examples(batch: Batch, reason: str, rows: Mask, cells: Cells) -> None:
    if rows.any():
        batch.examples.setdefault(reason, []).extend(cells.examples(rows))
