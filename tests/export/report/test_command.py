"""`aucmon report`, run as a user would."""

import csv
import io
import json
import re
import sqlite3
import subprocess
from contextlib import closing

import numpy as np
import pytest
import sqlalchemy as sa
from playwright.sync_api import expect
from sklearn.metrics import brier_score_loss, log_loss, recall_score, roc_auc_score

from monitor.runner.loading import LoadedModel
from monitor.runner.read_only import read_only_snapshots
from monitor.sync.base import Traffic
from monitor.times import DAY, MINUTE, to_datetime
from tests.export.page.browser import card, chromium, new_tab
from tests.export.page.models import MARKUP, add_troubled_history
from tests.support.site import COMMAND, ENVIRONMENT, Site
from tests.support.streams import probabilities


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("report")).use_real_time() as site:
        add_troubled_history(site)
        yield site


@pytest.fixture
def rows(site):
    labels, scores = probabilities(np.random.default_rng(1), 2000, positive_ratio=0.3)
    site.use_real_time().add_history(labels, scores, since=3 * DAY)
    return labels, scores


def beside_the_writer(site, *words):
    assert site.runner
    arguments = [*COMMAND, "report", "-c", str(site.path), *words]
    return subprocess.run(arguments, env=ENVIRONMENT, capture_output=True, text=True, timeout=120)


def only_window(done):
    return json.loads(done.stdout)["models"][0]["versions"][0]["windows"][0]


def state_dump(site):
    with closing(sqlite3.connect(site.folder / "aucmon.db")) as state:
        return list(state.iterdump())


def test_the_table_has_alerts_figures_advice_and_deciles(troubled):
    done = troubled.command("report")
    assert done.returncode == 0
    for words in ("m: Alerting", "AUC has dropped", f"shop = {MARKUP}", "Gini", "KS point", "FPR <= 0.01", "Lift"):
        assert words in done.stdout
    assert "…" not in done.stdout


def test_brier_score_and_log_loss_reach_every_format(site, rows):
    expected = {"brier_score": brier_score_loss(*rows), "log_loss": log_loss(*rows)}
    written = only_window(site.command("report", "--format", "json"))
    total = next(csv.DictReader(io.StringIO(site.command("report", "--by", "month", "--format", "csv").stdout)))
    shown = site.command("report").stdout
    for key, value in expected.items():
        assert (written[key], float(total[key])) == pytest.approx((value, value))
        assert f"{value:#.3g}" in shown
    assert float(total["recall@0.5"]) == pytest.approx(recall_score(rows[0], rows[1] >= 0.5))
    assert ",".join(total).startswith(
        "model,version,period,from,to,predictions,positives,negatives,unlabeled,positive_ratio,auc,auc_low,auc_high,"
        "gini,ks,average_precision,psi,top_decile_lift,immature,complete,"
    )


def test_csv_has_no_cell_that_a_spreadsheet_would_run(troubled):
    done = troubled.command("report", "--by", "day", "--format", "csv", "--table", "deciles")
    table = list(csv.DictReader(io.StringIO(done.stdout)))
    assert {row["version"] for row in table} == {"v1", "'=v2"}
    days = [row for row in table if row["period"] != "total"]
    assert sum(float(row["positives"]) + float(row["negatives"]) for row in days) == 16_000


def test_html_is_one_file_that_works_offline(troubled, tmp_path):
    (path := tmp_path / "report.html").write_text(troubled.command("report", "--by", "week", "--format", "html").stdout)
    with chromium() as browser, new_tab(browser, offline=True) as tab:
        requests = []
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(path.as_uri())
        expect(card(tab, "Cohorts by week, version v1")).to_contain_text("Gini")
        expect(card(tab, "Deciles and thresholds, version =v2")).to_contain_text("KS point")
        expect(card(tab, "Segments, version v1")).to_contain_text(MARKUP)
        tab.get_by_role("button", name="2d", exact=True).click()
        expect(card(tab, "Threshold").last).to_contain_text("rows of 2d")
        expect(tab.locator("img")).to_have_count(0)
    assert requests == [path.as_uri()]


def test_escape_sequences_in_the_source_do_not_reach_the_terminal(site):
    site.use_real_time().create(release=sa.Text)
    site.configure(columns={"version": "release"})
    site.add([0, 1], [0.2, 0.7], release="a\x1b[2J[red]b")
    assert "a\\x1b[2J[red]b" in site.command("report", "--table", "figures").stdout


@pytest.mark.parametrize("command", ["report", "check"])
def test_a_letter_that_the_terminal_lacks_is_escaped(site, command):
    site.use_real_time().create(release=sa.Text)
    site.configure(columns={"version": "release"})
    site.add([0, 1], [0.2, 0.7], release="v日")
    assert "v\\u65e5" in site.command(command, env=ENVIRONMENT | {"PYTHONIOENCODING": "latin-1"}).stdout


def test_with_the_source_down_it_reports_the_state_and_fails(site, rows):
    first = site.command("report", "--format", "json")
    assert (first.returncode, only_window(first)["auc"]) == (0, pytest.approx(roc_auc_score(*rows), abs=0.001))
    site.table.drop(site.engine)
    done = site.command("report", "--format", "json", "--by", "month")
    (model,) = json.loads(done.stdout)["models"]
    assert (done.returncode, model["state"], model["cohorts"][0]["predictions"]) == (1, "source_down", 2000)
    assert "These figures are the state's" in done.stderr


def test_beside_a_daemon_it_only_reads(site, rows):
    site.poll()
    site.add([1] * 10, 0.5)
    before = state_dump(site)
    done = beside_the_writer(site, "--format", "json", "--by", "day")
    assert (done.returncode, only_window(done)["predictions"]) == (0, 2000)
    assert only_window(done)["auc"] == pytest.approx(roc_auc_score(*rows), abs=0.001)
    assert state_dump(site) == before


@pytest.mark.parametrize(
    ("silence", "status", "state", "note"),
    [(4 * MINUTE, 0, "not_ready", r"4(\.\d)?m old"), (20 * MINUTE, 1, "source_down", "polls have stopped")],
)
def test_beside_a_silent_daemon_the_figures_are_its_last_and_say_their_age(site, silence, status, state, note):
    site.use_real_time().now -= silence
    site.configure(windows=["10m"])
    site.add([0, 1] * 5, 0.5)
    site.poll()
    done = beside_the_writer(site, "--format", "json")
    (model,) = json.loads(done.stdout)["models"]
    assert (done.returncode, model["state"], only_window(done)["predictions"]) == (status, state, 10)
    assert model["as_of"] == to_datetime(site.now).isoformat(timespec="seconds")
    assert re.search(note, done.stderr)


def test_a_daemon_whose_source_is_idle_is_not_taken_for_a_failing_one(site):
    site.configure(windows=["1h"])
    site.add_history([0, 1] * 1000, 0.5, since=10 * DAY)
    for _ in range(40):
        published = site.poll(after=25 * MINUTE).firing()
        loaded = LoadedModel("m", site.runner.snapshot.model, site.store, Traffic())
        with closing(loaded):
            [seen] = read_only_snapshots(loaded, site.now, MINUTE)
        assert seen.health.source_up
        assert {alert.id.name for alert in seen.findings.alerts if alert.firing} == published
    assert "predictions_stale" in published


def test_beside_a_daemon_that_is_still_loading_it_says_so(site, rows):
    done = beside_the_writer(site)
    assert done.returncode == 1
    assert "wait for its first load" in " ".join(done.stdout.split())


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        (["--from", "yesterday"], "write it as 2026-11-01"),
        (["--model", "n"], "has no model 'n'"),
        (["--format", "json", "--table", "deciles"], "leave --table out"),
    ],
)
def test_wrong_usage_is_explained_before_any_work(site, words, remedy):
    done = site.command("report", *words)
    assert (done.returncode, (site.folder / "aucmon.db").exists()) == (2, False)
    assert remedy in done.stderr
