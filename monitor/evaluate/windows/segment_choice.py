"""Which segment values get series of their own."""

from collections import Counter
from collections.abc import Mapping
from typing import Protocol

import numpy as np

from monitor.arrays import Floats, Ints, among
from monitor.evaluate.windows.chunks import Chunk, RecordReader, RecordStore
from monitor.evaluate.windows.segments import NONE, OTHER, SegmentGroups
from monitor.evaluate.windows.spans import labeled_span, longest
from monitor.records.layout import BLANK, Records
from monitor.records.names import segment_field
from monitor.settings.spec import ModelSpec
from monitor.times import Span

MIN_ROWS = 50

# A change of values costs a recount, so two that are about as common must not keep changing places.
_INCUMBENCY = 1.1


class NamesOfCodes(Protocol):
    def of(self, field: str) -> dict[int, str]: ...


class SegmentChoice:
    """Gives the reader the commonest values of the longest window."""

    def __init__(self, model: ModelSpec, reader: RecordReader, records: RecordStore, names: NamesOfCodes) -> None:
        self._model = model
        self._reader = reader
        self._records = records
        self._names = names
        self._span = Span(0, 0)
        self._counts: dict[str, Counter[int]] = {column: Counter() for column in model.segments}
        """The rows of each value that has a name."""

    def apply(self, chunks: Mapping[int, Chunk], span: Span | None = None, sign: int = 1) -> None:
        for chunk in chunks.values() if self._counts else ():
            part = chunk.part(span or self._span)
            self._add(chunk.records[part], None if chunk.rows is None else chunk.rows[part], sign)

    def update(self, now: int) -> bool:
        """Whether the values have changed."""
        return self.cover(labeled_span(self._model, longest(self._model), now))

    def cover(self, span: Span) -> bool:
        """The same, for any other span."""
        if not self._counts:
            return False
        for sign, moving in ((1, span.without(self._span)), (-1, self._span.without(span))):
            for part in moving:
                for records in self._records.scan(part):
                    self.apply(self._reader.chunks(records), part, sign)
        self._span, before = span, self._reader.segments
        self._reader.segments = self._choose(self._model.max_segment_values, before)
        return self._reader.segments is not before

    def _add(self, records: Records, rows: Floats | None, sign: int) -> None:
        for index, (column, counts) in enumerate(self._counts.items()):
            codes, which = np.unique(records["segment"][:, index], return_inverse=True)
            named = among(codes, self._named(column))
            amounts = sign * np.bincount(which, rows).astype(np.int64)
            counts.update(dict(zip(codes[named].tolist(), amounts[named].tolist(), strict=True)))

    def _choose(self, most: int, present: SegmentGroups) -> SegmentGroups:
        """The commonest values; `present` itself if those are its values."""
        chosen = {}
        for column, counts in self._counts.items():
            incumbents = present.chosen.get(column, {})
            texts = {**incumbents, **self._names.of(segment_field(column)), BLANK: NONE}
            self._counts[column] = counts = Counter({code: rows for code, rows in counts.items() if code in texts})
            ranked = sorted(
                (-rows * (_INCUMBENCY if code in incumbents else 1), texts[code], code)
                for code, rows in counts.items()
                if rows >= MIN_ROWS and (code == BLANK or texts[code] not in (NONE, OTHER))
            )
            chosen[column] = {code: text for _, text, code in ranked[:most]}
        return present if chosen == present.chosen else SegmentGroups(chosen)

    def _named(self, column: str) -> Ints:
        return np.array(sorted(self._names.of(segment_field(column))), np.int64)
