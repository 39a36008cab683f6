"""A model's predictions, or its labels, as batches of records: by spans of time, or whatever has changed."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

import numpy as np

from monitor.arrays import Ints
from monitor.errors import SourceError
from monitor.records.batch import Batch
from monitor.records.fields import MEMBER, configured
from monitor.records.layout import Layout
from monitor.records.members import MAX_MEMBERS, by_member, check_member_count, of_member
from monitor.records.operations import pick
from monitor.settings import sources
from monitor.settings.schema import Model
from monitor.settings.spec import NEGATIVE, USUAL_LABELS
from monitor.settings.urls import FILES
from monitor.source.conditions import grain, joined_by_date
from monitor.source.cursors import Cursors, Mark, SeenFile
from monitor.source.database import Database
from monitor.source.databases.crowded_lookback import CROWDED, NOTHING_SEEN
from monitor.source.decoding.decoder import Decoder, Roles
from monitor.source.decoding.instants import EARLIEST
from monitor.source.files.folder import Listing, file_code
from monitor.source.following import FileRead, is_unchanged
from monitor.source.numbering import NUMBER, TIME
from monitor.source.reader import OpenRelation, Reader
from monitor.source.relation import FILE, Column, Kind, Selection, any_of
from monitor.times import FOREVER, NO_TIME, WEEK, Span, union

MAX_UNTIMED_ROWS = 100_000
"""Up to this size a table without times is read whole by each poll."""


@dataclass
class _Sighting:
    """The latest time up to `ceiling` among the rows read, and about how many lie within `lookback` of it."""

    ceiling: int
    lookback: int
    high: int | None = None
    crowd: int = 0

    def add(self, instants: Ints) -> None:
        high = int(instants.max(initial=NO_TIME, where=instants <= self.ceiling))
        if high < EARLIEST:
            return
        if self.high is None or high > self.high + self.lookback:
            self.crowd = 0
        self.high = max(high, self.high or high)
        self.crowd += int(np.count_nonzero(instants >= self.high - self.lookback))


class Feed:
    def __init__(self, model: Model, named: sources.Relation, roles: Roles, layout: Layout, zone: ZoneInfo) -> None:
        database = Database(named.url or model.source.url, model.source.timeout)
        self._reader = Reader(database, named, roles.keys, roles.times, zone)
        self._decoder = Decoder(roles, layout, zone)
        self._roles = roles
        self._only: str | None = getattr(model.columns, "only", None) if roles.scores else None
        self._lookback = model.source.lookback
        url = named.url or model.source.url
        self._pattern = url.url.database if url.url.drivername == FILES else None
        self._seen_files: Mapping[str, SeenFile] = {}

    def read(self, spans: Sequence[Span], cursors: Cursors | None = None, now: int = 0) -> Generator[Batch]:
        """Every row whose time lies in one of the spans, from one snapshot.

        With `cursors` it is a load that began at `now`, and sets them so that `changes` carries on from there.
        """
        spans, times = union(spans), self._roles.times
        edges = np.array(spans, np.int64).ravel()
        marks = (
            {name: cursors.marks.get(name, Mark(None, now)) for name in times} if cursors and not self._pattern else {}
        )
        sightings = {name: _Sighting(mark.advanced_at, self._lookback) for name, mark in marks.items()}
        with self._reader.open(afresh=True) as opened:
            files = self._file_read(opened, cursors, now)
            if times or (spans and spans[0].start <= NO_TIME):
                selection = self._everything(opened)
                if times:
                    selection = opened.select(times[0], joined_by_date(opened.columns[times[0]], spans))
                yield from self._batches(opened, replace(selection, is_bulk=True), sightings, edges, files)
            if cursors and files:
                self._finish(files, opened, cursors)
            elif cursors:
                for name, seen in sightings.items():
                    marks[name] = marks[name].after_load(seen.high)
                    if name not in cursors.marks:
                        marks[name] = replace(marks[name], memo=self._first_memo(opened, name, seen))
                cursors.marks |= marks

    def changes(self, cursors: Cursors, now: int, floor: int) -> Generator[Batch]:
        """The rows that are new or changed since the cursors, and some that are not. New cursors start at `floor`."""
        if self._pattern:
            self._seen_files = cursors.files
            yield from () if is_unchanged(self._pattern, cursors) else self._changed_files(cursors, now)
            return
        marks = {name: cursors.marks.get(name, Mark(None, now)) for name in self._roles.times}
        sightings = {name: _Sighting(now, self._lookback) for name in marks}
        with self._reader.open() as opened:
            is_untimed = not marks or TIME in marks
            if is_untimed and opened.session.rows(opened.relation.select(["count(*)"]))[0][0] <= MAX_UNTIMED_ROWS:
                yield from self._batches(opened, self._everything(opened), {})
            memos: dict[str, object] = {}
            done: list[str] = []
            for name, mark in marks.items():
                selections, memos[name] = self._since(opened, name, mark, now, floor)
                # A new row is new in every time column, and once is enough.
                is_once_enough = done and opened.session.is_one_snapshot
                others = f"CASE WHEN {any_of(done)} THEN 1 ELSE 0 END <> 1" if is_once_enough else None
                for selection in selections:
                    yield from self._batches(opened, replace(selection, only=others), sightings)
                    done.append(selection.sql)
            for name, seen in sightings.items():
                marks[name] = marks[name].after_poll(
                    seen.high, now, memos[name] or self._first_memo(opened, name, seen)
                )
        cursors.marks |= marks

    def oldest(self) -> int | None:
        """The oldest readable time in the table, whatever `where` says."""
        if not self._roles.times:
            return None
        with self._reader.open() as opened:
            return opened.oldest(self._roles.times[0])

    def close(self) -> None:
        self._reader.close()

    def _changed_files(self, cursors: Cursors, now: int) -> Generator[Batch]:
        """A query that does not pass on which file a row is from is read whole."""
        with self._reader.open(afresh=True) as opened:
            files, selection = self._file_read(opened, cursors, now), self._everything(opened)
            assert files is not None
            if opened.relation.has_files:
                selection = replace(
                    selection, only=f"{FILE} IN ({', '.join(str(file_code(path)) for path in files.changed)})"
                )
            if files.changed:
                yield from self._batches(opened, selection, {}, files=files)
            self._finish(files, opened, cursors)

    def _file_read(self, opened: OpenRelation, cursors: Cursors | None, now: int) -> FileRead | None:
        if not self._pattern:
            return None
        listing: Listing = opened.session.driver_connection.listing
        if cursors:
            return FileRead(listing, cursors.files, now, self._lookback)
        # This read will be held against the ledger, where rows of a file that is being rewritten would count as lost.
        for path in FileRead(listing, {}, 0, FOREVER).unfinished.intersection(self._seen_files):
            if path in listing.failures or listing.stamps[path] != self._seen_files[path].stamp:
                raise SourceError(f"{path} is being written, so its rows cannot be checked yet")
        return None

    def _finish(self, files: FileRead, opened: OpenRelation, cursors: Cursors) -> None:
        files.finish(cursors, by_file=opened.relation.has_files and bool(self._roles.times))
        self._seen_files = cursors.files

    def _since(
        self, opened: OpenRelation, name: str, mark: Mark, now: int, floor: int
    ) -> tuple[list[Selection], object]:
        """What a poll reads of one column, and the memo for the next."""
        start = mark.start(now, floor, self._lookback, opened.zone, grain(opened.columns[name]))
        if mark.memo is None or mark.high is None or not start <= mark.high <= now:
            return [opened.select(name, [Span(start, FOREVER)], now + WEEK)], None
        edge = mark.high + grain(opened.columns[name])
        future = max(edge, now + 1)
        (*unseen, newest), memo = opened.unseen(name, Span(start, edge), Span(edge, future), mark.memo)
        # Rows from the future are always read, so that they move the mark when their time comes.
        return [*unseen, newest | opened.select(name, [Span(future, FOREVER)], now + WEEK)], memo

    def _first_memo(self, opened: OpenRelation, name: str, seen: _Sighting) -> object:
        if seen.high is None or seen.crowd <= CROWDED:
            return None
        if not opened.session.is_one_snapshot:
            return NOTHING_SEEN  # a tally made now could count rows that the read did not see
        edge = seen.high + grain(opened.columns[name])
        return opened.unseen(name, Span(seen.high - self._lookback, edge), Span(edge, edge), None)[1]

    def _everything(self, opened: OpenRelation) -> Selection:
        return Selection.everything(opened.columns[self._roles.ids[0]])

    def _batches(
        self,
        opened: OpenRelation,
        selection: Selection,
        sightings: Mapping[str, _Sighting],
        edges: Ints | None = None,
        files: FileRead | None = None,
    ) -> Generator[Batch]:
        """`edges` are the starts and ends, in order, of the spans that a record's time must lie in."""
        if files and opened.relation.has_files and self._roles.times:
            opened = replace(opened, columns={**opened.columns, FILE: Column(FILE, FILE, Kind.INTEGER)})
        with closing(opened.pages(selection)) as pages:
            for page in pages:
                batch, instants = self._decoder.decode(page)
                if files and FILE in page:
                    files.add(page[FILE].numbers().astype(np.int64), instants[self._roles.times[0]])
                for name, sighting in sightings.items():
                    sighting.add(instants[name])
                if edges is not None:
                    is_within = edges.searchsorted(batch.records["time"], "right") % 2 == 1
                    batch = replace(batch, records=pick(batch.records, is_within))
                if len(batch.names.get(MEMBER.name, ())) > MAX_MEMBERS:
                    check_member_count(sum(1 for _ in by_member(batch.records)))
                if self._only is not None:
                    batch = replace(batch, records=of_member(batch.records, self._only))
                if len(batch.records):
                    yield batch


def prediction_roles(model: Model) -> Roles:
    columns, has_labels = model.columns, model.label_source is None
    time = columns.predicted_at or TIME
    return Roles(
        ids=columns.id or ((NUMBER,) if model.source.url.is_given else (NUMBER, time)),
        label=columns.label if has_labels else None,
        labeled_at=columns.labeled_at if has_labels else None,
        updated_at=columns.updated_at,
        predicted_at=time,
        scores=tuple(model.score_columns.values()),
        fields=configured(columns),
        segments=model.segments,
        never_defaults=tuple(
            text for text, kind in model.label_classes.items() if kind > NEGATIVE and text not in USUAL_LABELS[NEGATIVE]
        ),
    )


def label_roles(labels: sources.LabelSource) -> Roles:
    return Roles(labels.columns.id, labels.columns.label, labels.columns.labeled_at, labels.columns.updated_at)


def prediction_feed(model: Model, layout: Layout) -> Feed:
    scores = tuple(model.score_columns[name] for name in layout.scores)
    roles = replace(prediction_roles(model), scores=scores)
    return Feed(model, model.source, roles, layout, model.source.timezone)


def label_feed(model: Model, layout: Layout) -> Feed:
    labels = model.label_source
    assert labels is not None
    roles = replace(label_roles(labels), never_defaults=prediction_roles(model).never_defaults)
    return Feed(model, labels, roles, layout, labels.timezone or model.source.timezone)
