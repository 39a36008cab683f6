"""Questions put straight to a model's tables, each about a bounded number of rows."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np

from monitor.errors import SourceError
from monitor.inspection.check.notes import Note, hint, warning
from monitor.inspection.sample import count_distinct, instants_in, read_sample
from monitor.settings import sources
from monitor.settings.schema import Model
from monitor.source.database import Database
from monitor.source.decoding.decoder import Roles
from monitor.source.feed import label_roles, prediction_roles
from monitor.source.reader import OpenRelation, Reader
from monitor.source.relation import Kind
from monitor.times import FOREVER, HOUR, MINUTE, Span, spell_duration

REPEATED_SHARE = 0.1

_FUTURE_ROWS = 10_000
_CLOCK_SKEW = 2 * MINUTE
_WIDEST_ZONE = 26 * HOUR


def count_up_to(opened: OpenRelation, rows: int, condition: str | None = None) -> int:
    query = opened.session.dialect.first_rows(opened.relation.select(["1 AS one"], condition), rows)
    return int(opened.session.rows(f"SELECT count(*) FROM ({query}) some_rows")[0][0])


class Probe:
    """One of a model's tables."""

    def __init__(self, model: Model, *, labels: bool = False) -> None:
        label_source = model.label_source if labels else None
        self.key = "label_source" if label_source else "source"
        self.named: sources.Relation = label_source or model.source
        self.roles: Roles = label_roles(label_source) if label_source else prediction_roles(model)
        self._model = model
        self._zone = (label_source and label_source.timezone) or model.source.timezone

    @contextmanager
    def open(self) -> Iterator[OpenRelation]:
        database = Database(self.named.url or self._model.source.url, self._model.source.timeout)
        reader = Reader(database, self.named, self.roles.keys, self.roles.times, self._zone)
        with closing(reader), reader.open() as opened:
            yield opened

    def missing_indexes(self, opened: OpenRelation, now: int) -> Iterator[Note]:
        session, relation, dialect = opened.session, opened.relation, opened.session.dialect
        polled = [opened.select(name, [Span(now - self._model.source.lookback, FOREVER)]) for name in self.roles.times]
        if not (bare := [recent.column for recent in polled if dialect.scans_for(session, relation, recent)]):
            return
        cause = f"no index serves {' or '.join(column.name for column in bare)}, so every poll scans"
        remedy = [
            sql for column in bare if relation.table for sql in dialect.index_statements(session, relation, column)
        ]
        if remedy:
            yield warning(f"{cause} {'.'.join(relation.table)}. Run:")._replace(details=[f"{sql};" for sql in remedy])
        else:
            yield warning(f"{cause} the {self.key}: index the columns behind them, and pass them through unchanged")

    def row_security(self) -> Iterator[Note]:
        with self.open() as opened:
            is_empty = not count_up_to(opened, 1)
            if not opened.session.dialect.hides_rows(opened.session, opened.relation):
                return
        if is_empty:
            raise SourceError(
                f"row security shows this user no rows of the {self.key}: add a policy that lets it select them"
            )
        yield hint(f"row security applies to the {self.key}, so only the rows that this user may see are counted")

    def future_times(self, opened: OpenRelation, now: int) -> Iterator[Note]:
        for name in self.roles.times:
            future = Span(now + _CLOCK_SKEW, FOREVER)
            condition = opened.select(name, [future]).sql
            [values] = read_sample(opened.session, opened.relation, [opened.columns[name]], _FUTURE_ROWS, condition)
            times = instants_in(values.pages, opened.zone)
            if not len(leads := times[times >= future.start] - now):
                continue
            rows = f"at least {len(leads):,}" if len(times) == _FUTURE_ROWS else f"{len(leads):,}"
            near = leads[leads < _WIDEST_ZONE]
            remedy = "such rows wait until their time comes, so correct them"
            if 2 * len(near) > len(leads):
                leads = near
                remedy = (
                    f"times without an offset are read as {opened.zone.key}, so name their zone as {self.key}.timezone"
                )
                if values.column.kind is Kind.INSTANT or (values.numbers > 0).any():
                    remedy = "check the clock and the zone of what writes them"
            yield warning(f"{name} is in the future in {rows} rows, by up to {spell_duration(leads.max())}: {remedy}")

    def repeated_ids(self, max_rows: int) -> Iterator[Note]:
        """A small sample could lie within one batch, in which no customer comes twice."""
        names = [*self.roles.ids, *(name for field, name in self.roles.fields.items() if field.identifies)]
        merges = self._model.source.mode == "rows"
        marks = [*self._model.score_columns.values(), *filter(None, [self._model.columns.predicted_at])] * merges
        with self.open() as opened:
            columns = [opened.columns[name] for name in (*names, *marks)]
            sample = read_sample(opened.session, opened.relation, columns, max_rows)
        known = np.all([values.present for values in sample[: len(self.roles.ids)]], axis=0)
        rows, ids = int(known.sum()), count_distinct(sample[: len(names)], known)
        # Rows that share a score and a time as well are one prediction's changes, which is what an id is for.
        if (count_distinct(sample, known) if merges else rows) - ids > REPEATED_SHARE * rows:
            effect = "only the latest of an id counts" if merges else "each of them counts"
            yield warning(
                f"ids repeat: {rows:,} rows have {ids:,} ids, and {effect}. Unless they are corrections of one "
                "prediction, add the time or another column to columns.id, or add columns.version"
            )
