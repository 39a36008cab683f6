"""The process as a service manager sees it: signals, logs and pipes."""

import json
import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
import sqlalchemy as sa

from monitor.cli.run import catch_up
from monitor.runner.loading import LoadedModel
from monitor.settings.loader import load_config
from monitor.state.store import Store
from monitor.times import DAY
from tests.config.programs import ROOT, eventually, run
from tests.daemon.daemons import Daemon, configure
from tests.daemon.servers import CANARY, PASSWORD, execute, spelled
from tests.support.oracle import assert_ranking, reader
from tests.support.site import ENVIRONMENT
from tests.support.streams import probabilities


def once_into(site, output):
    buffered = ENVIRONMENT | {"PYTHONUNBUFFERED": ""}
    return site.command("run", "--once", env=buffered, capture_output=False, stdout=output, stderr=subprocess.PIPE)


def reloaded(metrics):
    return metrics("config_last_reload_successful", model="")


def test_sighup_applies_a_good_file_and_survives_a_bad_one(site):
    site.use_real_time().add([1, 0, 0], [0.9, 0.1, 0.2], age=[2 * DAY, DAY, DAY])
    extra = {"extra": {"source": {"url": site.url, "table": str(site.table.name)}, "windows": ["all"]}}
    configure(site, others=extra)
    daemon = Daemon(site)
    daemon.shows(lambda metrics: metrics.counts() == metrics.counts(model="extra") == (1, 2))
    site.execute(site.table.delete().where(site.table.c.id == 1))

    site.path.write_text(f"models: {{m: {{source: {{url: 'postgresql://me:{PASSWORD}@127.0.0.1/db\n")
    daemon.reload()
    daemon.shows(lambda metrics: not reloaded(metrics))
    site.add([0], [0.3])
    daemon.shows(lambda metrics: metrics.counts() == metrics.counts(model="extra") == (1, 3))

    configure(site, classes={"positive": ["0"], "negative": ["1"]})
    daemon.reload()
    metrics = daemon.counts(3, 1)
    assert (reloaded(metrics), 'model="extra"' in metrics.text) == (1, False)

    configure(site, others=extra)
    daemon.reload()
    daemon.shows(lambda metrics: metrics.counts(model="extra") == (1, 3))

    configure(site)
    daemon.reload()
    daemon.shows(lambda metrics: 'model="extra"' not in metrics.text)
    models = "SELECT model FROM aucmon_documents UNION SELECT model FROM aucmon_blobs"
    assert execute(f"sqlite:///{site.folder}/aucmon.db", models) == [("extra",), ("m",)]
    assert site.command("reset", "extra", "--yes").returncode == 0
    assert execute(f"sqlite:///{site.folder}/aucmon.db", models) == [("m",)]

    configure(site, {"state": "sqlite:///elsewhere.db"})
    daemon.reload()
    daemon.says("restart aucmon")
    daemon.terminate()


def test_a_load_that_is_terminated_and_then_killed_ends_with_the_right_figures(site):
    labels, scores = probabilities(np.random.default_rng(5), 400)
    site.use_real_time().add_history(labels, scores, since=DAY)
    copies = 400
    many = (
        f"SELECT a.id * {copies} + b.id AS id, a.score, a.label, a.predicted_at, a.labeled_at "
        f"FROM {site.table.name} a, {site.table.name} b"
    )
    configure(site, source={"query": many})
    for end in (Daemon.terminate, Daemon.kill):
        daemon = Daemon(site)
        eventually(lambda: daemon.metrics()("rows_read_total"), "the load to begin", 30)  # noqa: B023
        end(daemon)
    assert_ranking(reader(site.poll()), labels.repeat(copies), scores.repeat(copies), exact=True)


def test_a_sigkill_inside_each_kind_of_work_changes_no_figure():
    table = run(sys.executable, "-m", "benchmarks.kills", "--kills=1", cwd=ROOT)
    assert [row.split(" | ")[1] for row in table.splitlines()[2:]] == ["1"] * 6


def test_json_logs_are_json_to_the_last_line(site, postgres):
    wrong = spelled(postgres.url.set(password=f"{CANARY}-old"))
    site.configure(source={"url": wrong})
    failed_poll = site.command("run", "--once", "--log-format=json")
    site.configure(top={"state": wrong})
    failed_start = site.command("run", "--once", "--log-format=json")
    for done, words in ((failed_poll, "m: the source says"), (failed_start, "the state cannot be used")):
        (line,) = map(json.loads, done.stderr.splitlines())
        assert (done.returncode, line["level"], line["message"].startswith(words)) == (1, "error", True)
        assert datetime.fromisoformat(line["time"]).tzinfo
        assert CANARY not in done.stdout + done.stderr


def test_a_bug_in_one_model_costs_a_single_run_no_other(site, monkeypatch, caplog):
    site.use_real_time().add([1, 0], [0.9, 0.1])
    configure(site, others={"buggy": site.config["models"]["m"]})
    evaluate = LoadedModel.evaluate
    monkeypatch.setattr(
        LoadedModel,
        "evaluate",
        lambda self, now, **how: 1 / 0 if self.state.name == "buggy" else evaluate(self, now, **how),
    )
    with Store.scratch() as store:
        snapshots = catch_up(load_config(site.path), store)
    assert {snapshot.name: snapshot.health.source_up for snapshot in snapshots} == {"m": True, "buggy": False}
    assert "buggy: this is a fault in aucmon" in caplog.text


def test_a_value_from_the_source_cannot_forge_a_log_line(site):
    site.use_real_time().create(label=sa.Text)
    site.configure()
    site.add(["x\nERROR forged\x1b[2J"], [0.5])
    (line,) = site.command("run", "--once").stderr.splitlines()
    assert ("forged" in line, "\x1b" in line) == (True, False)


@pytest.mark.parametrize("table", [{"table": "missing"}, {}], ids=["short", "longer than the buffer"])
def test_a_reader_that_leaves_early_ends_the_command_quietly(site, table):
    site.use_real_time().configure(source=table)
    site.add([1, 0], [0.9, 0.1])
    reader, writing = os.pipe()
    os.close(reader)
    with os.fdopen(writing) as pipe:
        done = once_into(site, pipe)
    assert "pipe" not in done.stderr.lower()
    assert done.returncode == 1


def test_output_that_cannot_be_written_is_a_failure_with_one_message(site):
    with Path("/dev/full").open("w") as full:
        done = once_into(site, full)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "No space left" in line) == (1, True)
