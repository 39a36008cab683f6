from contextlib import closing
from datetime import datetime

import numpy as np
import pytest
import sqlalchemy as sa
import yaml

from monitor.inspection.check.model import check_model
from monitor.inspection.check.sensitivity import fullest
from monitor.inspection.init.document import write_config
from monitor.inspection.init.quoting import without_secrets
from monitor.inspection.init.summary import summarize
from monitor.inspection.init.survey import survey
from monitor.inspection.mapping.choice import ColumnOptions
from monitor.inspection.mapping.finder import read_database
from monitor.runner.loading import load_once
from monitor.settings.loader import load_config
from monitor.settings.spec import ModelSpec
from monitor.settings.urls import DatabaseUrl
from monitor.source.database import Database
from monitor.sync.base import Traffic
from monitor.times import MINUTE
from tests.support.site import START, TIME

_ALL_TIME = {"windows": ["all"]}


class Desk:
    """An empty database, and the config that `init` writes for it."""

    def __init__(self, folder, url):
        self.path, self.url = folder / "aucmon.yaml", url
        self.engine = sa.create_engine(url, poolclass=sa.NullPool)
        if self.engine.name == "sqlite":
            sa.event.listen(self.engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous = 0"))

    def load(self, name, columns, types=None, indexed=()):
        """A column is text unless `types` says otherwise, as after the import of a CSV file."""
        types = types or {}
        defined = [sa.Column(key, types.get(key, sa.String(80)), index=key in indexed) for key in columns]
        table = sa.Table(name, sa.MetaData(), *defined)
        table.create(self.engine)
        cells = [
            [
                value if key in types or value is None else str(value)
                for value in getattr(values, "tolist", values.copy)()
            ]
            for key, values in columns.items()
        ]
        if rows := [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]:
            with self.engine.begin() as connection:
                connection.execute(table.insert(), rows)

    def init(self, table=None, **options):
        """The one model of the config, as the loader reads it."""
        url = DatabaseUrl.parse(self.url, self.path.parent)
        with closing(Database(url, MINUTE)) as database:
            found = survey(read_database(database, ColumnOptions(table, **options)), START)
        spelled, _ = without_secrets(url, self.url, {"DATABASE_URL": self.url})
        self.text = write_config(found, {"url": spelled})
        self.summary = "\n".join(summarize(found))
        self.path.write_text(self.text, "utf-8")
        [self.model] = load_config(self.path, {"DATABASE_URL": self.url}).models.values()
        return self.model

    def store(self, name, columns):
        """With the types of the values."""
        kinds = {bool: sa.Boolean, int: sa.BigInteger, float: sa.Double, str: sa.Text, datetime: TIME}
        columns = {key: getattr(values, "tolist", values.copy)() for key, values in columns.items()}
        firsts = {key: next((each for each in values if each is not None), "") for key, values in columns.items()}
        self.load(name, columns, {key: kinds[type(first)] for key, first in firsts.items()})

    def configure(self, **settings):
        self.path.write_text(
            yaml.safe_dump({"models": {"m": settings | {"source": {"url": self.url} | settings["source"]}}})
        )
        [self.model] = load_config(self.path, {}).models.values()

    def figures(self):
        """The labeled rows and the AUC that the daemon would give, over all time."""
        model = self.model.model_copy(update={"windows": ModelSpec.model_validate(_ALL_TIME).windows, "maturity": 1})
        with load_once("m", model, START, Traffic()) as loaded:
            [version] = loaded.member(loaded.state.name).evaluator.evaluate(START).versions
        by_class = fullest(version).labeled.by_class
        return int(by_class[0].positives[0] + by_class[0].negatives[0]), np.mean([each.auc[0] for each in by_class])

    def check(self):
        return Checked(self.model, START)


class Checked:
    def __init__(self, model, now, **limits):
        self.traffic = Traffic()
        self.notes = check_model("m", model, now, self.traffic, **limits)
        self.status = max(note.exit_status for note in self.notes)
        self.text = "\n".join(line for note in self.notes for line in note.lines(1000))

    def line(self, start):
        """The words after `start` on the one line that has it first."""
        [found] = [line.split()[1:] for line in self.text.splitlines() if line.split()[0] == start]
        return " ".join(found)


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path, f"sqlite:///{tmp_path}/source.db")


@pytest.fixture
def any_desk(tmp_path, database_url):
    return Desk(tmp_path, database_url)


@pytest.fixture
def check():
    """Checks a site's model on the site's clock."""
    return lambda site, **limits: Checked(load_config(site.path, {}).models["m"], site.now, **limits)
