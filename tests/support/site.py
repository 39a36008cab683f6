"""A source table and a config, driven in-process on a clock that the test moves, or through the real command."""

import os
import subprocess
import sys
import uuid
from contextlib import ExitStack
from datetime import UTC, datetime

import numpy as np
import sqlalchemy as sa
import yaml
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy.dialects import mysql

from monitor.export.exposition import Exposition
from monitor.export.metrics import Process
from monitor.runner.runner import Runner
from monitor.settings.loader import load_config
from monitor.state.store import Store
from monitor.times import SECOND, system_clock, to_datetime, to_instant

TIME = sa.DateTime().with_variant(mysql.DATETIME(fsp=6), "mysql", "mariadb")
COMMAND = [sys.executable, "-m", "monitor"]
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("AUCMON_")}
START = to_instant(datetime(2026, 3, 2, 12, 20, tzinfo=UTC))


class Metrics:
    """Parsed Prometheus text. The model is `m` unless another is named."""

    def __init__(self, text):
        self.text = text
        self.samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    def every(self, name, **labels):
        wanted = {"model": "m", **labels}.items()
        named = (sample for sample in self.samples if sample.name == f"aucmon_{name}")
        return [sample for sample in named if all(sample.labels.get(key, "") == value for key, value in wanted)]

    def __call__(self, name, **labels):
        """The one matching value, or None where it is left out."""
        found = self.every(name, **labels)
        assert len(found) <= 1, f"{name} {labels} matches {len(found)} series"
        return found[0].value if found else None

    def counts(self, **labels):
        return self("positives", **labels), self("negatives", **labels)

    def firing(self, name="alert", **labels):
        return {sample.labels["alert"] for sample in self.every(name, **labels) if sample.value}


class Site(ExitStack):
    """`now` is the clock. Tests that run the command call `use_real_time` first."""

    def __init__(self, folder, url=None):
        super().__init__()
        self.folder, self.path = folder, folder / "aucmon.yaml"
        self.url = url or f"sqlite:///{folder}/source.db"
        self.engine = sa.create_engine(self.url)
        self.callback(self.engine.dispose)
        self.callback(self.stop)
        self.now, self.next_id = START, 1
        self.store = self._runner = None
        self._exposition = Exposition()
        self.create()
        self.configure()

    def use_real_time(self):
        self.now = system_clock()
        return self

    def new_table(self, **types):
        columns = [
            sa.Column(name, kind, index=name.endswith(("id", "_at")))
            for name, kind in types.items()
            if kind is not None
        ]
        table = sa.Table(f"t_{uuid.uuid4().hex[:8]}", sa.MetaData(), *columns)
        table.create(self.engine)
        return table

    def create(self, **types):
        """A new predictions table; None removes one of the usual columns. Call `configure` afterwards."""
        usual = {"id": sa.BigInteger, "score": sa.Double, "label": sa.Integer, "predicted_at": TIME, "labeled_at": TIME}
        self.table = self.new_table(**usual | types)

    def configure(self, source=None, top=None, **model):
        """Write the config. The next `poll` starts afresh from the state, as after a restart."""
        source = {
            "url": self.url,
            **({} if "query" in (source or {}) else {"table": str(self.table.name)}),
            **(source or {}),
        }
        self.config = {"models": {"m": {"source": source, "windows": ["all"], **model}}, **(top or {})}
        self.path.write_text(yaml.safe_dump(self.config, sort_keys=False))
        self.stop()

    def at(self, age):
        """The naive UTC time `age` microseconds ago."""
        return None if age is None else to_datetime(self.now - int(age)).replace(tzinfo=None)

    def execute(self, statement, rows=None):
        with self.engine.begin() as connection:
            connection.execute(statement, rows)

    def add(self, label, score=None, age=SECOND, label_age=None, **columns):
        """Insert rows predicted `age` ago and labeled then, or `label_age` ago. Each argument is one value or many."""
        count = len(label)

        def each(value):
            return (
                np.asarray(value).tolist()
                if isinstance(value, np.ndarray | range)
                else value
                if isinstance(value, list)
                else [value] * count
            )

        label_ages = each(age if label_age is None else label_age)
        values = {
            "id": range(self.next_id, self.next_id + count),
            "label": label,
            "score": score,
            "predicted_at": [self.at(one) for one in each(age)],
            "labeled_at": [
                None if known is None else self.at(one) for known, one in zip(each(label), label_ages, strict=True)
            ],
        } | columns
        values = {name: each(value) for name, value in values.items() if name in self.table.c}
        self.next_id += count
        self.execute(
            self.table.insert(), [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]
        )

    def add_history(self, label, score, since, until=0, **columns):
        """Insert rows spread evenly from `since` to `until` ago."""
        self.add(label, score, age=np.linspace(since, until, len(label), endpoint=False), **columns)

    def update(self, where, **values):
        self.execute(self.table.update().where(where).values(**values))

    @property
    def runner(self):
        if self._runner is None:
            config = load_config(self.path, {})
            self.store = Store(config.state)
            assert self.store.become_writer()
            self._runner = Runner("m", config.models["m"], self.store, lambda: self.now, config.interval)
        return self._runner

    def stop(self):
        if self._runner is not None:
            self._runner.close()
            self.store.close()
            self._runner = None

    def metrics(self):
        return Metrics(self._exposition.text(Process("test"), self.runner.snapshots).decode())

    def poll(self, after=0):
        """Move the clock on, and take one of the daemon's turns."""
        self.now += after
        self.runner.poll()
        self.runner.maintain()
        return self.metrics()

    def audit(self, **options):
        self.runner.poll()
        return self.runner.audit(everything=True, **options)

    def command(self, *words, **options):
        """Run the real command on this config."""
        self.stop()
        arguments = [*COMMAND, *words, "-c", str(self.path)]
        done = subprocess.run(
            arguments, **{"env": ENVIRONMENT, "capture_output": True, "text": True, "timeout": 120} | options
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done
