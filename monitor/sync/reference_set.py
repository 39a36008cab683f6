"""Keeps a model's reference set in the state, so that it outlives its file or table."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from monitor.errors import SourceError
from monitor.evaluate.baselines.reference_set import ReferenceRows
from monitor.json_types import Json
from monitor.records.fields import MEMBER, configured
from monitor.records.labels import LabelClasses, explain_rejections
from monitor.records.layout import Layout, Records, converted
from monitor.records.members import of_member
from monitor.records.operations import pick
from monitor.settings.schema import Model
from monitor.source.catalog import describe, stacked
from monitor.source.database import Database
from monitor.source.feed import prediction_feed
from monitor.state.blobs import Blob, BlobTable
from monitor.sync.model_state import NO_LEDGER, ModelState
from monitor.sync.stored_settings import reference_digest
from monitor.times import ALWAYS, NO_TIME, Span

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Stored:
    origin: str = ""
    """A digest of which rows were read."""
    wanted: str = ""
    """And of what was asked of them."""
    layout: Json | None = None
    turn: int = 0
    """Two blob tables take turns, so that a read which fails loses nothing."""
    checksum: int = 0
    read_at: int = 0


class _Records(NamedTuple):
    table: BlobTable
    stored: Layout
    wanted: Layout
    member: str

    def scan(self, span: Span, *, sample: bool = False) -> Iterator[Records]:
        for blob in self.table.directory()[:, 0].tolist():
            records = np.frombuffer(self.table.read([blob])[0], self.stored.dtype)
            own = of_member(records, self.member) if MEMBER in self.stored.fields and self.member else records
            yield converted(own, self.stored, self.wanted)


def stored_reference(state: ModelState[Any], name: str) -> ReferenceRows | None:
    """For the model of that name, which may be a fleet's. None unless the state has the set that the config names."""
    stored = state.documents.read("reference", _Stored)
    if stored.layout is None or not state.model.baseline.has_rows or stored.origin != reference_digest(state.model)[0]:
        return None
    layout = Layout.of(state.model, earlier := Layout.from_json(stored.layout))
    records = _Records(_table(state, stored.turn), earlier, layout, name[len(state.name) + 1 :])
    return ReferenceRows(records, layout, stored.checksum, stored.read_at)


def read_reference(state: ModelState[Any], now: int) -> None:
    """A file is read each time. A table may be purged or still be growing, so it is read when the config changes."""
    given, stored = state.model.baseline, state.documents.read("reference", _Stored)
    if not given.has_rows or (not given.file and (stored.origin, stored.wanted) == reference_digest(state.model)):
        return
    try:
        _store(state, stored, now)
    except SourceError as error:
        if stored_reference(state, state.name) is None:
            raise SourceError(f"the reference set cannot be used: {error}") from None
        log.warning("%s: the reference set stays as it was stored, since %s", state.name, error)


def _store(state: ModelState[Any], stored: _Stored, now: int) -> None:
    model, store, turn = reference_model(state.model), state.store, 1 - stored.turn
    table, layout = _table(state, turn), Layout.of(model)
    classes, usable, checksum = LabelClasses(model, layout), 0, 0
    rejected: Counter[str] = Counter()
    examples: dict[str, list[str]] = {}
    _empty(table)
    with closing(prediction_feed(model, layout)) as feed:
        for batch in feed.read([ALWAYS]):
            unusable = classes.rejected(batch.records)
            rejected += classes.reasons(unusable, np.ones(len(unusable)))
            examples = batch.examples | examples
            records = pick(batch.records, classes.usable(batch.records))
            records["time"] = NO_TIME
            usable, checksum = usable + len(records), (checksum + int(records["score"].view(np.int64).sum())) % 2**32
            with store.writing() as connection:
                table.write(connection, [Blob(usable, 0, records.tobytes())])
    problem = explain_rejections(rejected, usable, examples)
    if usable <= rejected.total():
        raise SourceError(problem or "it has no rows")
    if problem:
        log.warning("%s: in the reference set, %s", state.name, problem)
    read_at = stored.read_at if stored.layout and checksum == stored.checksum else now
    state.save({"reference": vars(_Stored(*reference_digest(state.model), layout.to_json(), turn, checksum, read_at))})
    _empty(_table(state, stored.turn))


def reference_model(model: Model) -> Model:
    """The set needs only the score and the label. Of the model's other columns it is asked for those that it has."""
    given = model.baseline
    named = {"url": given.url or model.source.url, "table": given.table, "query": given.query, "where": given.where}
    source = model.source.model_copy(update=named)
    with closing(Database(source.url, source.timeout)) as database:
        present = {
            column.name.casefold() for column in stacked(describe(database, source), source.score_by_version).columns
        }
    absent = [field.name for field, name in configured(model.columns).items() if name.casefold() not in present]
    roles = dict.fromkeys(["id", "predicted_at", "labeled_at", "updated_at", "only", *absent])
    columns = model.columns.model_copy(update=roles | {"label": (model.label_source or model).columns.label or "label"})
    segments = tuple(name for name in model.segments if name.casefold() in present)
    return model.model_copy(update={"source": source, "label_source": None, "columns": columns, "segments": segments})


def _table(state: ModelState[Any], turn: int) -> BlobTable:
    return BlobTable(state.store, state.name, NO_LEDGER, f"reference {turn}")


def _empty(table: BlobTable) -> None:
    with table.store.writing() as connection:
        table.write(connection, removed=table.directory()[:, 0].tolist())
