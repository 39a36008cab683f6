"""A table in a scratch database, and feeds on it."""

from contextlib import ExitStack

import numpy as np
import sqlalchemy as sa

from monitor.records.layout import Layout
from monitor.records.operations import as_bytes, join, sort_by
from monitor.settings.schema import Model
from monitor.source.feed import label_feed, prediction_feed
from monitor.times import ALWAYS, DAY, HOUR, to_datetime

NOW = 20_500 * DAY + 12 * HOUR
"""2026-02-16 12:00 UTC."""
USUAL = {"id": "bigint", "score": "double precision", "label": "integer", "predicted_at": "TIME", "labeled_at": "TIME"}
TIME_TYPES = {"sqlite": "datetime", "postgresql": "timestamp", "mysql": "datetime(6)"}


def at(instant):
    """An instant as a timestamp without a zone."""
    return to_datetime(instant).replace(tzinfo=None).isoformat(" ")


class Source(ExitStack):
    def __init__(self, url):
        super().__init__()
        self.url = url
        self.engine = sa.create_engine(url)
        self.backend = self.engine.dialect.name
        self.callback(self.engine.dispose)

    @property
    def is_mysql_itself(self):
        return self.backend == "mysql" and "MariaDB" not in self.execute("SELECT version()")[0][0]

    def execute(self, *statements):
        with self.engine.begin() as connection:
            for statement in statements:
                result = connection.execution_options(no_parameters=True).exec_driver_sql(statement)
            return result.all() if result.returns_rows else None

    def create(self, table="p", indexed=True, **types):
        types = {name: kind for name, kind in (USUAL | types).items() if kind}
        columns = ", ".join(f"{name} {kind.replace('TIME', TIME_TYPES[self.backend])}" for name, kind in types.items())
        indexes = [f"CREATE INDEX {table}_{name} ON {table} ({name})" for name in types if name.endswith("_at")]
        self.execute(f"CREATE TABLE {table} ({columns})", *indexes * indexed)

    def add(self, table="p", **columns):
        """Each column is one value, or a list with one for each row."""
        count = max(len(values) if isinstance(values, list) else 1 for values in columns.values())
        usual = {"id": list(range(1, count + 1)), "score": 0.5, "predicted_at": at(NOW)} if table == "p" else {}
        columns = {name: each if isinstance(each, list) else [each] * count for name, each in (usual | columns).items()}
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        statement = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join(f':{name}' for name in columns)})"
        with self.engine.begin() as connection:
            connection.execute(sa.text(statement), rows)

    def model(self, source=None, **settings):
        source = {"url": self.url, **(source or {})}
        if "query" not in source:
            source.setdefault("table", "p")
        return Model.model_validate({"source": source, **settings})

    def feed(self, source=None, labels=False, **settings):
        model = self.model(source, **settings)
        feed = (label_feed if labels else prediction_feed)(model, Layout.of(model))
        self.callback(feed.close)
        return feed

    def read(self, source=None, spans=(ALWAYS,), **settings):
        return gathered(self.feed(source, **settings).read(spans))


def gathered(batches):
    """The distinct records, by id."""
    parts = [batch.records for batch in batches]
    if not parts:
        return Layout(("",), ()).zeros()
    return sort_by(np.unique(as_bytes(join(parts))).view(parts[0].dtype), "id")


def ids(batches):
    return gathered(batches)["id"].tolist()
