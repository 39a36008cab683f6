"""A member of a fleet has the figures and alerts that it would have as a model of its own."""

import json

import numpy as np
import pytest
import sqlalchemy as sa
from sklearn.metrics import roc_auc_score

from monitor.errors import AucmonError, ConfigError
from monitor.runner.tasks import Task, perform
from monitor.settings.loader import load_config
from monitor.source.databases import sqlite_scan
from monitor.state.documents import known_models
from monitor.times import DAY, HOUR, MINUTE, SECOND


def scored(seed, rows, lift=1.5):
    random = np.random.default_rng(seed)
    label = random.integers(0, 2, rows)
    return label, (random.normal(size=rows) + lift * label).round(1)


def names(site):
    return [snapshot.name for snapshot in site.runner.snapshots]


@pytest.fixture
def fleet(site):
    site.create(name=sa.Text, country=sa.Text, release=sa.Text)
    site.configure(for_each="name")
    return site


def test_members_agree_with_models_of_their_own_through_any_change(fleet):
    settings = {"windows": ["1d", "7d"], "segments": ["country"], "columns": {"version": "release"}}
    fleet.configure(for_each="name", **settings)
    random, table = np.random.default_rng(0), fleet.table
    for turn in range(4):
        for seed, name in enumerate(["a", "m", None][: turn + 1]):
            ids = range(300 * turn, 300 * turn + 300)
            slices = {"country": random.choice(["de", "fr"], 300), "release": random.choice(["1", "2"], 300)}
            fleet.add_history(
                *scored(10 * turn + seed, 300), 2 * MINUTE if turn else 3 * DAY, id=ids, name=name, **slices
            )
        fleet.update((table.c.id % 7 == turn) & (table.c.name == "a"), label=1 - table.c.label, labeled_at=fleet.at(0))
        fleet.poll()
        fleet.execute(table.delete().where(table.c.id % 50 == 49 - turn, table.c.name == "m"))
        together = fleet.poll(after=2 * HOUR)
    assert names(fleet) == ["m/(none)", "m/a", "m/m"]
    for place, (name, where) in enumerate({"a": "name = 'a'", "m": "name = 'm'", "(none)": "name IS NULL"}.items()):
        fleet.configure({"where": where}, {"state": f"sqlite:///{place}.db"}, **settings)
        alone = fleet.poll()
        for figure in ("roc_auc", "positives", "negatives", "segment_roc_auc"):
            ours, theirs = (
                {
                    frozenset((one.labels | {"model": ""}).items()): one.value
                    for one in metrics.every(figure, model=model)
                }
                for metrics, model in ((together, f"m/{name}"), (alone, "m"))
            )
            assert theirs
            assert ours == pytest.approx(theirs)


def test_a_label_table_serves_every_member_that_scored_the_id(fleet):
    labels = fleet.new_table(id=sa.BigInteger, label=sa.Integer, labeled_at=sa.DateTime)
    fleet.configure(for_each="name", label_source={"table": str(labels.name)})
    for name, scores in (("a", [0.9, 0.1]), ("b", [0.1, 0.9])):
        fleet.add([None, None], scores, id=[1, 2], name=name)
    fleet.poll()
    fleet.execute(labels.insert(), [{"id": id_, "label": id_ % 2, "labeled_at": fleet.at(0)} for id_ in (1, 2, 3)])
    metrics = fleet.poll(after=SECOND)
    assert names(fleet) == ["m/a", "m/b"]
    assert [metrics("roc_auc", model=name) for name in names(fleet)] == [1, 0]


def test_a_member_that_stops_alerts_then_retires_and_returns_with_its_history(fleet):
    fleet.configure(for_each="name", windows=["1d"])
    for name in "ab":
        fleet.add_history(*scored(0, 2000), 10 * DAY, name=name)
    fleet.poll()
    baseline = fleet.runner.snapshots[1].findings.baseline

    def go_on(days):
        fleet.now += days * DAY
        fleet.add_history(*scored(days, 200 * days), days * DAY, name="a")
        return fleet.poll()

    assert go_on(6).firing(model="m/b") == {"predictions_stale", "labels_stale"}
    assert go_on(2).every("alert", model="m/b") == []
    fleet.stop()
    go_on(40)
    assert names(fleet) == ["m/a"]
    fleet.add([1, 0], [2, 0], age=0, name="b")
    assert not fleet.poll(after=SECOND).firing(model="m/b")
    returned = fleet.runner.snapshots[1]
    assert [event.firing for event in returned.events if event.id.name == "predictions_stale"] == [True, False]
    assert baseline
    assert returned.findings.baseline == baseline
    assert returned.findings.versions[0].baseline.labeled.summary.predictions[0] > 1000


def test_an_outage_of_the_whole_table_retires_none(fleet):
    for name in "ab":
        fleet.add_history(*scored(0, 500), 3 * DAY, name=name)
    fleet.poll()
    metrics = fleet.poll(after=60 * DAY)
    assert all("predictions_stale" in metrics.firing(model=name) for name in ("m/a", "m/b"))


def test_a_member_whose_rows_are_all_rejected_stays_and_one_that_is_deleted_leaves(fleet):
    assert (fleet.poll()("source_up"), names(fleet)) == (1, ["m"])
    fleet.add(*scored(0, 100), name="a")
    fleet.add([1, 0], None, name="broken")
    fleet.add([1, 0], [1, 0], name="deleted")
    assert fleet.poll()("rejected_ratio", model="m/broken") == 1
    fleet.execute(fleet.table.delete().where(fleet.table.c.name == "deleted"))
    fleet.audit()
    assert names(fleet) == ["m/a", "m/broken"]


def test_a_member_without_usable_rows_does_not_stop_the_pruning(fleet):
    fleet.configure(for_each="name", windows=["1d"])
    fleet.add([1], [0.5], age=None, name="undated")
    for _ in range(3):
        fleet.now += 40 * DAY
        fleet.add_history(*scored(0, 2000), 40 * DAY, name="a")
        fleet.poll()
    fleet.runner.restate()
    assert names(fleet) == ["m/a", "m/undated"]
    assert fleet.runner.snapshot.findings.rows < 3000


def test_only_members_with_news_are_evaluated_at_once(fleet):
    for name in "ab":
        fleet.add(*scored(0, 100), name=name)
    fleet.poll()
    fleet.add([1], [0.5], id=[101], name="a")
    for after, ages in ((30 * SECOND, [0, 30 * SECOND]), (MINUTE, [MINUTE, 0])):
        fleet.poll(after)
        assert [fleet.now - snapshot.findings.at for snapshot in fleet.runner.snapshots] == ages


def test_too_many_values_are_refused(fleet):
    fleet.configure(for_each="id")
    fleet.add(*scored(0, 1001))
    with pytest.raises(AucmonError, match="for_each has more than 1,000 values"):
        fleet.poll()


def test_members_from_before_the_ledger_do_not_count_towards_the_limit(fleet, monkeypatch):
    monkeypatch.setattr(sqlite_scan, "PAGE_ROWS", 1500)
    with fleet.engine.connect() as connection:
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    fleet.create(name=sa.Text, predicted_at=None, labeled_at=None, made=sa.DateTime)
    fleet.configure(for_each="name", windows=["1d"], columns={"predicted_at": "made", "labeled_at": None})
    fleet.add([1], 0.5, name="a", made=None)
    fleet.add(*scored(0, 1200), name=[f"old {number}" for number in range(1200)], made=fleet.at(700 * DAY))
    fleet.add(*scored(0, 3000), name="a", made=[fleet.at(age) for age in np.linspace(40 * DAY, SECOND, 3000)])
    assert fleet.poll()("source_up", model="m/a") == 1


def test_a_config_that_cannot_work_is_refused(fleet):
    fleet.configure({"url": "postgresql://db/ml", "mode": "aggregate"}, for_each="name")
    with pytest.raises(ConfigError, match="needs mode: rows"):
        load_config(fleet.path, {})
    plain = {"source": {"url": fleet.url, "table": "t"}}
    fleet.configure(top={"models": {"m": plain | {"for_each": "name"}, "m/a": plain}})
    with pytest.raises(ConfigError, match="may name a member"):
        load_config(fleet.path, {})


def test_reset_takes_one_member_or_all(fleet):
    fleet.configure(for_each="name", windows=["1d"])
    for name in "ab":
        fleet.add_history(*scored(0, 2000), 20 * DAY, name=name)
    fleet.poll()

    def do(action, model):
        return perform(Task(action, model), fleet.runner, fleet.store)

    def baselines():
        return [snapshot.findings.baseline for snapshot in fleet.runner.snapshots]

    before = baselines()
    assert do("reset baseline", "m/a").succeeded
    assert [one == other for one, other in zip(before, baselines(), strict=True)] == [False, True]
    assert "no such model" in do("audit", "m/c").message
    assert do("reset", "m/a").succeeded
    assert known_models(fleet.store) == ["m", "m/b"]
    fleet.poll()
    assert baselines() == before
    assert do("reset", "m").succeeded
    assert known_models(fleet.store) == []


def test_commands_take_the_fleet_or_a_member(fleet):
    fleet.use_real_time().configure(for_each="name", windows=["7d"])
    rows = {"good": scored(1, 400), "poor": scored(2, 400, lift=0.3)}
    for name, (label, score) in rows.items():
        fleet.add_history(label, score, 3 * HOUR, id=range(400), name=name)
    lines = fleet.command("report").stdout.splitlines()
    assert [line.split()[0] for line in lines[2:4]] == ["m/poor", "m/good"]
    [poor] = json.loads(fleet.command("report", "-m", "m/poor", "--by", "day", "--format", "json").stdout)["models"]
    assert poor["cohorts"][0]["auc"] == pytest.approx(roc_auc_score(*rows["poor"]), abs=1e-5)
    assert fleet.command("explain", "-m", "m/good").stdout.startswith("m/good: ")
    assert "m/good: 400 rows" in fleet.command("check").stdout
    assert "m/good" in fleet.command("check", "-m", "good").stderr
    assert "400 to count" in fleet.command("check", "-m", "m/good").stdout
    assert [*json.loads(fleet.command("backtest", "--step", "1h", "--format", "json").stdout)] == ["m/good", "m/poor"]
