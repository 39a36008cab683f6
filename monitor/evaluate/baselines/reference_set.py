"""A baseline of rows that are not the model's own, such as a test set."""

from typing import NamedTuple

from monitor.evaluate.comparing.history import History
from monitor.evaluate.comparing.pool import Reference
from monitor.evaluate.windows.chunks import RecordReader, RecordStore
from monitor.evaluate.windows.histograms import WindowHistograms
from monitor.evaluate.windows.segments import SegmentGroups
from monitor.evaluate.windows.totals import LedgerTotals
from monitor.evaluate.windows.versions import Version, Versions
from monitor.evaluate.windows.view import Purpose
from monitor.records.layout import BLANK, Layout
from monitor.settings.spec import ModelSpec
from monitor.times import UNDATED


class ReferenceRows(NamedTuple):
    records: RecordStore
    """All lie in `UNDATED`, which is before any of the model's rows, so none of those are cut off."""
    layout: Layout
    checksum: int
    read_at: int


class ReferenceSet:
    def __init__(self, model: ModelSpec, rows: ReferenceRows) -> None:
        self._read_at = rows.read_at
        self._reader = reader = RecordReader(model, rows.layout)
        self._histograms = WindowHistograms(rows.records, reader)
        totals = LedgerTotals(model, reader).count(rows.records, UNDATED)
        self.history = History(model, totals.hourly_counts, self._histograms.read, UNDATED.end)

    def group_by(self, segments: SegmentGroups) -> None:
        """As the model's own rows are."""
        if segments is not self._reader.segments:
            self._reader.segments = segments
            self._histograms.drop_segmented()

    def reference(self, version: Version) -> Reference:
        """The version's own rows if the set names it, and else all."""
        codes = [version.code] if version.code in self.history.hourly_counts else self.history.versions_in(UNDATED)
        return self.history.reference(UNDATED, codes, Purpose.PUBLISHED)

    def has_scale_of(self, version: Version, versions: Versions) -> bool:
        """A set that names no version is taken to be the champion's, or else the newest's when it was first read."""
        if self.history.hourly_counts.keys() != {BLANK} or version.code == BLANK:
            return version.code in self.history.hourly_counts
        if champion := self.history.model.champion:
            return version.name == champion
        begun = [one for one in versions.in_order if one.rows.start <= self._read_at]
        return version is (begun or versions.in_order[:1])[-1]
