"""Opens a model's tables on the engine that holds them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from zoneinfo import ZoneInfo

from monitor.aggregate.sql.clickhouse import ClickHouseEngine
from monitor.aggregate.sql.engine import Engine
from monitor.aggregate.sql.postgresql import PostgreSQLEngine
from monitor.aggregate.sql.tables import Table, Tables
from monitor.aggregate.sql.trino import TrinoEngine
from monitor.errors import SourceError
from monitor.records.fields import Reading
from monitor.settings.schema import Model
from monitor.settings.sources import Relation
from monitor.source.database import Database
from monitor.source.decoding.decoder import Roles
from monitor.source.feed import label_roles, prediction_roles
from monitor.source.reader import Reader
from monitor.source.relation import NUMBER_KINDS, TIME_KINDS, Column, Kind

_ENGINES: dict[str, type[Engine]] = {
    "postgresql": PostgreSQLEngine,
    "clickhousedb": ClickHouseEngine,
    "trino": TrinoEngine,
}


class Source:
    """One model's hold on the engine."""

    def __init__(self, model: Model) -> None:
        source, labels = model.source, model.label_source
        self._engine = _ENGINES[source.url.backend]()
        self._database = Database(source.url, source.timeout)
        # Rows are taken as they are, so an id is needed only to find a label.
        roles = prediction_roles(model) if labels else replace(prediction_roles(model), ids=())
        self._predictions = _TableReader(self._database, source, roles, source.timezone, "aucmon_p")
        self._labels: _TableReader | None = None
        if labels:
            zone = labels.timezone or source.timezone
            self._labels = _TableReader(self._database, labels, label_roles(labels), zone, "aucmon_l")

    @property
    def has_dated_label_table(self) -> bool:
        return bool(self._labels and self._labels.roles.times)

    @contextmanager
    def tables(self) -> Iterator[Tables]:
        labels = None
        if self._labels:
            # Only to learn its columns: a join needs both tables in one session.
            with self._labels.table() as labels:
                pass
        with self._predictions.table() as predictions:
            session = predictions.opened.session
            for statement in self._engine.first_statements:
                session.rows(statement)
            yield Tables(self._engine, predictions, labels).on(session)

    def oldest(self) -> int | None:
        return self._predictions.oldest()

    def oldest_label(self) -> int | None:
        return self._labels.oldest() if self._labels else None

    def close(self) -> None:
        self._database.close()


class _TableReader:
    def __init__(self, database: Database, named: Relation, roles: Roles, zone: ZoneInfo, prefix: str) -> None:
        self.roles = roles
        self._reader = Reader(database, named, roles.keys, roles.times, zone)
        self._prefix = prefix

    @contextmanager
    def table(self) -> Iterator[Table]:
        roles = self.roles
        with self._reader.open() as opened:
            _require(opened.columns, roles.times, TIME_KINDS | NUMBER_KINDS, "a timestamp, a date or an epoch number")
            _require(
                opened.columns, [*roles.scores, *roles.read_as(Reading.QUANTITY).values()], NUMBER_KINDS, "a number"
            )
            yield Table(opened, roles, self._prefix)

    def oldest(self) -> int | None:
        with self._reader.open() as opened:
            return opened.oldest(self.roles.times[0])


def _require(columns: Mapping[str, Column], names: Sequence[str], kinds: Collection[Kind], what: str) -> None:
    for name in names:
        if columns[name].kind not in kinds:
            raise SourceError(f"mode: aggregate needs the column {name} to be {what}: cast it in a query, or use rows")
