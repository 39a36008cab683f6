"""Rows mode on a stand-in for each warehouse. `make test-warehouses` installs them and names this file."""

from contextlib import closing

import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import recall_score, roc_auc_score

from monitor.errors import SourceError
from monitor.inspection.check.load import queries_a_day
from monitor.inspection.check.model import check_model
from monitor.inspection.check.notes import Level
from monitor.inspection.init.document import write_config
from monitor.inspection.init.survey import survey
from monitor.inspection.mapping.choice import ColumnOptions
from monitor.inspection.mapping.finder import read_database
from monitor.settings.loader import load_config
from monitor.settings.urls import DatabaseUrl
from monitor.source import database
from monitor.sync.base import Traffic
from monitor.times import DAY, HOUR, MINUTE, SECOND, to_datetime
from tests.source.warehouses import stand_ins
from tests.support.streams import probabilities

ROWS = 400
TOKYO = 9 * HOUR
SPELLINGS = {
    "local": lambda instant: f"{to_datetime(instant + TOKYO):%Y-%m-%d %H:%M:%S.%f}",
    "instant": lambda instant: str(to_datetime(instant)),
    "date": lambda instant: str(to_datetime(instant + TOKYO).date()),
    "integer": lambda instant: str(instant // 1000),
    "text": lambda instant: to_datetime(instant).isoformat(),
}


@pytest.fixture(scope="module", params=["Snowflake", "BigQuery", "Databricks", "Redshift", "SQLServer"])
def engine(request):
    with getattr(stand_ins, request.param)() as made, pytest.MonkeyPatch.context() as patch:
        patch.setattr(database, "create_engine", made.create_engine)
        yield made


class Log:
    """Two days of predictions, of which every fourth waits for its label."""

    def __init__(self, engine, site, time_kind="local"):
        self._engine, self._time_kind = engine, time_kind
        self.label, score = probabilities(np.random.default_rng(3), ROWS)
        self.score = score.round(1)
        self.predicted_at = site.now - np.linspace(2 * DAY, MINUTE, ROWS).astype(np.int64)
        self.labeled_at = np.where(np.arange(ROWS) % 4, self.predicted_at, 0)
        self.kept = np.ones(ROWS, bool)
        self.write()
        self.source = {"url": engine.url, "table": "predictions", "timezone": "Asia/Tokyo"}
        site.configure(self.source, thresholds=[0.7])

    def write(self):
        time, spell = self._time_kind, SPELLINGS[self._time_kind]
        kinds = {"id": "integer", "score": "real", "label": "integer", "predicted_at": time, "labeled_at": time}
        columns = np.arange(ROWS), self.score, self.label.astype(int), self.predicted_at, self.labeled_at
        rows = [
            (str(key), str(score), str(label) if labeled else None, spell(made), spell(labeled) if labeled else None)
            for key, score, label, made, labeled in zip(*(each[self.kept].tolist() for each in columns), strict=True)
        ]
        self._engine.write("predictions", kinds, rows)

    def assert_agrees(self, metrics):
        known = self.kept & (self.labeled_at > 0)
        label, score = self.label[known], self.score[known]
        assert metrics.counts(window="all") == (label.sum(), len(label) - label.sum())
        assert metrics("roc_auc", window="all") == approx(roc_auc_score(label, score))
        assert metrics("recall", window="all", threshold="0.7") == approx(recall_score(label, score >= 0.7))


@pytest.mark.parametrize("time_kind", SPELLINGS)
def test_a_load_a_poll_and_an_audit_agree_with_scikit_learn(engine, site, time_kind):
    log = Log(engine, site, time_kind)
    log.assert_agrees(site.poll())
    log.labeled_at[log.labeled_at == 0] = site.now + SECOND
    log.write()
    log.assert_agrees(site.poll(HOUR))
    log.kept[200:300:7] = False
    log.write()
    site.audit()
    log.assert_agrees(site.poll())


def test_a_query_and_a_condition_go_as_written(engine, site):
    log = Log(engine, site)
    log.kept[:100] = False
    query = "SELECT * FROM predictions WHERE 'a :b' LIKE 'a%' -- a comment"
    site.configure({"url": engine.url, "query": query, "where": "id >= 100"}, thresholds=[0.7])
    log.assert_agrees(site.poll(TOKYO))


def test_a_missing_column_is_named(engine, site):
    site.configure(Log(engine, site).source, columns={"score": "scores"})
    with pytest.raises(SourceError, match=r"(?i)no column scores.*did you mean score"):
        site.poll()


@pytest.mark.parametrize("max_rows", [100, 1000])
def test_check_samples_a_table(engine, site, max_rows):
    Log(engine, site)
    notes = check_model("m", site.runner.snapshot.model, site.now, Traffic(), max_rows)
    assert [note.text for note in notes if note.level is Level.FAILURE] == []
    assert any(note.topic == "bounded" for note in notes) == (max_rows < ROWS)


def test_a_day_takes_about_as_many_queries_as_check_says(engine, site):
    Log(engine, site)
    site.configure({"url": engine.url, "table": "predictions", "audit_interval": "6h"})
    site.poll()
    engine.queries.clear()
    for _ in range(24):
        site.poll(HOUR)
    sent = [query for query in engine.queries if not query.startswith(("SET ", "ALTER SESSION "))]
    assert len(sent) == approx(queries_a_day(site.runner.snapshot.model, HOUR), rel=0.25)


def test_init_writes_a_config_for_a_named_table_and_leaves_the_pace_alone(engine, site, tmp_path):
    Log(engine, site, "instant")
    with closing(database.Database(DatabaseUrl.parse(engine.url, tmp_path), 10 * MINUTE)) as source:
        found = survey(read_database(source, ColumnOptions("predictions")), site.now)
    site.path.write_text(write_config(found, {"url": engine.url}))
    [model] = load_config(site.path, {}).models.values()
    assert (model.columns.score.lower(), model.columns.label.lower()) == ("score", "label")
    assert model.interval == (HOUR if model.is_metered else None)


def test_the_query_that_init_writes_for_logits_in_text_skips_what_is_no_number(engine, site, tmp_path):
    log = Log(engine, site, "instant")
    logits = ["error", *map(str, log.score[1:] - 0.5)]
    rows = [
        (str(key), "0.25", logit, str(int(log.label[key])), SPELLINGS["instant"](int(log.predicted_at[key])))
        for key, logit in enumerate(logits)
    ]
    kinds = {"id": "integer", "logit_0": "real", "logit_1": "text", "label": "integer", "predicted_at": "instant"}
    engine.write("predictions", kinds, rows)
    with closing(database.Database(DatabaseUrl.parse(engine.url, tmp_path), 10 * MINUTE)) as source:
        scores = read_database(source, ColumnOptions("predictions", score="softmax")).marks.score.numbers
    assert np.sort(scores[np.isfinite(scores)]) == approx(np.sort(1 / (1 + np.exp(0.75 - log.score[1:]))), rel=1e-5)
