"""A site on each engine that can count. Tests change rows in NumPy, and `publish` rewrites the table to match."""

import json
import os
import uuid
from contextlib import contextmanager

import numpy as np
import sqlalchemy as sa

from monitor.times import SECOND, to_datetime
from tests.aggregate import chdb_server  # noqa: F401 - it fits an old chdb to the driver
from tests.support.databases import scratch_database
from tests.support.site import Site

TRINO_VARIABLE = "AUCMON_TEST_TRINO"
USUAL = {"id": "integer", "score": "double", "label": "integer", "predicted_at": "time", "labeled_at": "time"}

# Trino's memory connector cannot update or delete, hence the rewriting.
_TYPES = {
    "integer": ("bigint", "Int64", "bigint"),
    "double": ("float8", "Float64", "double"),
    "real": ("real", "Float32", "real"),
    "decimal": ("numeric(12, 6)", "Decimal(12, 6)", "decimal(12, 6)"),
    "boolean": ("boolean", "Bool", "boolean"),
    "text": ("text", "String", "varchar"),
    "time": ("timestamp", "DateTime64(6, 'UTC')", "timestamp(6)"),
    "instant": ("timestamptz", "DateTime64(6, 'Asia/Tokyo')", "timestamp(6) with time zone"),
    "second": ("timestamp(0)", "DateTime('UTC')", "timestamp(0)"),
    "date": ("date", "Date", "date"),
}
_ENGINES = ("postgres", "clickhouse", "trino")
_ROWS_PER_INSERT = 4000


@contextmanager
def scratch_url(engine, folder):
    name = f"aucmon_test_{uuid.uuid4().hex[:12]}"
    if engine == "postgres":
        with scratch_database("postgres", folder) as url:
            yield url
        return
    if engine == "clickhouse":
        server, url, drop = "clickhousedb://?interface=chdb", f"clickhousedb:///{name}?interface=chdb", "DATABASE {}"
    else:
        server = os.environ[TRINO_VARIABLE]
        url, drop = f"{server}/{name}", "SCHEMA {} CASCADE"
    with sa.create_engine(server, poolclass=sa.NullPool).connect() as connection:
        connection.exec_driver_sql(f"CREATE {drop.split()[0]} {name}")
        try:
            yield url
        finally:
            connection.exec_driver_sql(f"DROP {drop.format(name)}")


class Table:
    """Columns are arrays of objects, in which None is NULL and a time is in microseconds."""

    def __init__(self, site, name, types):
        self.site, self.name, self.types = site, name, {column: kind for column, kind in types.items() if kind}
        self.columns = {column: np.empty(0, object) for column in self.types}
        self.publish()

    def __getitem__(self, column):
        return self.columns[column]

    def __len__(self):
        return len(next(iter(self.columns.values())))

    def add(self, **columns):
        count = max(np.size(values) for values in columns.values())
        given = {"id": np.arange(count) + self.site.next_id} | columns
        self.site.next_id += count
        added = {name: np.broadcast_to(np.asarray(given.get(name)), count).astype(object) for name in self.types}
        self.columns = {name: np.append(values, added[name]) for name, values in self.columns.items()}
        self._insert(added)

    def update(self, where, **values):
        for name, value in values.items():
            self.columns[name][where] = value
        self.publish()

    def delete(self, where):
        self.columns = {name: values[~where] for name, values in self.columns.items()}
        self.publish()

    def publish(self):
        template = "Nullable({})" if self.site.kind == "clickhouse" else "{}"
        columns = ", ".join(f"{name} {template.format(self._type(name))}" for name in self.types)
        storage = " ENGINE MergeTree ORDER BY tuple()" if self.site.kind == "clickhouse" else ""
        self.site.run(f"DROP TABLE IF EXISTS {self.name}")
        self.site.run(f"CREATE TABLE {self.name} ({columns}){storage}")
        self._insert(self.columns)

    def _type(self, name):
        return _TYPES[self.types[name]][_ENGINES.index(self.site.kind)]

    def _insert(self, columns):
        rows = list(
            zip(*([_text(value, self.types[name]) for value in columns[name]] for name in self.types), strict=True)
        )
        for first in range(0, len(rows), _ROWS_PER_INSERT):
            some = rows[first : first + _ROWS_PER_INSERT]
            if self.site.kind == "clickhouse":
                lines = "\n".join(map(json.dumps, some))
                form = "SETTINGS date_time_input_format = 'best_effort' FORMAT JSONCompactEachRow"
                self.site.run(f"INSERT INTO {self.name} {form}\n{lines}")
                continue
            document = json.dumps(some).replace("'", "''")
            field, source = "r ->> {}", f"json_array_elements('{document}') r"
            if self.site.kind == "trino":
                field, source = "r[{} + 1]", f"UNNEST(CAST(JSON '{document}' AS array(array(varchar)))) t (r)"
            values = (f"CAST({field.format(index)} AS {self._type(name)})" for index, name in enumerate(self.types))
            self.site.run(f"INSERT INTO {self.name} SELECT {', '.join(values)} FROM {source}")


def _text(value, kind):
    if value is None:
        return None
    if kind in ("time", "instant", "second", "date"):
        moment = to_datetime(int(value) // SECOND * SECOND if kind == "second" else int(value))
        return str(moment.date() if kind == "date" else moment if kind == "instant" else moment.replace(tzinfo=None))
    return value if kind == "boolean" else json.dumps(value) if kind != "text" else str(value)


class Warehouse(Site):
    def __init__(self, folder, url, kind):
        self.kind = kind
        super().__init__(folder, url)

    def run(self, sql):
        with self.engine.begin() as connection:
            connection.exec_driver_sql(sql if self.kind == "trino" else sql.replace("%", "%%"))

    def new_table(self, **types):
        return Table(self, f"t_{uuid.uuid4().hex[:8]}", types)

    def create(self, **types):
        self.table = self.new_table(**USUAL | types)

    def configure(self, source=None, top=None, **model):
        super().configure({"mode": "aggregate", **(source or {})}, top, **model)

    def add_history(self, label, score, since, until=0, delay=0, **columns):
        """Rows spread evenly from `since` to `until` ago, with the labels that have come `delay` after them."""
        times = self.now - np.linspace(since, until, len(label), endpoint=False).astype(np.int64)
        labeled_at = times + np.asarray(delay, np.int64)
        known = (labeled_at <= self.now) & np.not_equal(label, None)
        self.table.add(
            score=score,
            label=np.where(known, np.asarray(label, object), None),
            predicted_at=times,
            labeled_at=np.where(known, labeled_at.astype(object), None),
            **columns,
        )
