"""From rows in a database to a page, through the real daemon, Prometheus and Alertmanager."""

import os
import re
import subprocess
import sys
import time
from datetime import UTC, datetime

import pytest
import yaml

from tests.config import servers
from tests.config.dashboards import DASHBOARDS, PANELS, with_variables
from tests.config.programs import CONFIG, eventually, free_address, program, run
from tests.config.streams import DAY, HOUR, add_binary, add_multiclass

MODELS = """
listen: {address}
external_url: http://{address}/
interval: 1s
models:
  fraud:
    source: {{url: "sqlite:///source.db", table: fraud}}
    columns: {{version: version}}
    segments: [country]
    alert_labels: {{team: risk}}
    costs: {{fp: 1, fn: 5}}
    top_shares: [0.1]
    windows: [1h, 1d]
  pets:
    source: {{url: "sqlite:///source.db", table: pets}}
    columns: {{score: {{cat: cat, dog: dog, fox: fox}}}}
    windows: [1h, 1d]
"""


def start_models(folder, address, worse_for=0):
    now = time.time()
    add_binary(folder / "source.db", now - 12 * DAY, now, 60_000, auc=0.85)
    add_multiclass(folder / "source.db", now - 12 * DAY, now, 30_000)
    if worse_for:
        add_binary(folder / "source.db", now - worse_for, now, 20_000, auc=0.85, broken_in="fr")
    (folder / "aucmon.yaml").write_text(MODELS.format(address=address))
    return servers.daemon(folder, address, "run", "-c", "aucmon.yaml")


def await_first_polls(address):
    """Prometheus starts after these, since its shortened waits would not sit out a first load."""
    successes = re.compile(r"^aucmon_last_success_timestamp_seconds\S+ [1-9]", re.MULTILINE)
    eventually(lambda: len(successes.findall(servers.fetch(address, "/metrics"))) == 2, "both first polls")


def summary(pages):
    return [(page["status"], page["labels"]) for page in pages]


def check_message(annotations, address, began):
    when, why, where, command, firing = annotations["description"].splitlines()
    pattern = r"AUC is (\S+) over (\w+), against (\S+)\. It fell on (.+?) UTC .*"
    auc, window, baseline, at = re.fullmatch(pattern, when).groups()
    assert (float(auc), float(baseline)) == pytest.approx((0.733, 0.85), abs=0.03)
    hours = (datetime.fromtimestamp(began + shift, UTC) for shift in (0, HOUR))
    assert at in [f"{hour.day} {hour:%B} at about {hour:%H}:00" for hour in hours]
    assert why.startswith("Cause: the model.")
    assert where.startswith("Where: country = fr, 3")
    assert re.search(f"aucmon explain --model=fraud --version=v. --window={window}$", command)
    assert "auc_drop" in firing
    assert re.fullmatch(f"http://{address}/#model=fraud&version=v.&window={window}", annotations["page"])
    path, section = annotations["runbook"].removeprefix(f"http://{address}").split("#")
    assert f'id="{section}"' in servers.fetch(address, path)


def test_one_incident_pages_once_and_outlasts_the_daemon(tmp_path):
    address = free_address()
    with (
        servers.pager() as (pager_url, pages),
        servers.alertmanager(tmp_path, pager_url) as alertmanager,
        start_models(tmp_path, address) as daemon,
    ):
        await_first_polls(address)
        with servers.prometheus(tmp_path, address, [alertmanager]) as query:
            eventually(lambda: query('model:aucmon_ready:max{model="fraud"} == 1'), "the rules to see a ready model")
            assert query('ALERTS{alertstate="firing"}') == []

            now = time.time()
            add_binary(tmp_path / "source.db", now - HOUR, now, 20_000, auc=0.85, labeled_at=now, broken_in="fr")
            eventually(lambda: pages, "a page")
            check_message(pages[0]["annotations"], address, began=now - HOUR)
            firing = [labels for labels, _ in query("(aucmon_alert or aucmon_segment_alert) == 1")]
            for label in ("window", "model_version", "alert"):
                assert len({labels[label] for labels in firing if label in labels}) > 1, label

            # The second page also shows that Alertmanager has had time to send anything else about the first.
            daemon.terminate()
            eventually(lambda: len(pages) > 1, "a page about the daemon")
            assert query('ALERTS{alertname="AucmonQualityLoss", alertstate="firing"}')
            assert summary(pages) == [
                (
                    "firing",
                    {"alertname": "AucmonQualityLoss", "model": "fraud", "severity": "critical", "team": "risk"},
                ),
                ("firing", {"alertname": "AucmonDown", "job": "aucmon", "severity": "critical"}),
            ]


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """The address of a daemon with one model in trouble, and the query function of a Prometheus that scrapes it."""
    folder, address = tmp_path_factory.mktemp("watched"), free_address()
    with start_models(folder, address, worse_for=5 * HOUR):
        await_first_polls(address)
        with servers.prometheus(folder, address) as query:
            eventually(lambda: query("count_over_time(aucmon_active[1m]) > 1"), "two scrapes")
            yield address, query


def test_every_dashboard_query_gets_data(watched):
    _, query = watched
    empty = [
        (panel["title"], target["expr"])
        for panel in PANELS
        for target in panel["targets"]
        if not query(with_variables(target["expr"], "pets" if panel["title"].endswith("by class") else "fraud"))
    ]
    assert empty == []


def test_every_dashboard_variable_has_values(watched):
    _, query = watched
    lookups = [item["query"] for board in DASHBOARDS for item in board["templating"]["list"] if item["type"] == "query"]
    assert lookups
    for lookup in lookups:
        series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", lookup).groups()
        assert any(label in labels for labels, _ in query(with_variables(series, "fraud"))), lookup


def test_every_metric_that_the_rules_read_is_exported(watched):
    _, query = watched
    rules = yaml.safe_load((CONFIG / "prometheus/rules/aucmon.yml").read_text())["groups"][0]["rules"]
    names = {name for rule in rules for name in re.findall(r"(?<![:\w])aucmon_\w+", rule["expr"])}
    assert names
    assert names - {labels["__name__"] for labels, _ in query('{job="aucmon"}')} == set()


def test_promtool_finds_no_fault_in_the_metrics(watched):
    address, _ = watched
    assert run(program("promtool"), "check", "metrics", input=servers.fetch(address, "/metrics")) == ""


def test_the_image_health_check_tells_a_daemon_from_none(watched):
    def status(address):
        check = [sys.executable, CONFIG / "docker/healthcheck.py"]
        return subprocess.run(check, env=os.environ | {"AUCMON_LISTEN": address}, timeout=30).returncode

    assert (status(watched[0]), status(free_address())) == (0, 1)


def test_prometheus_answers_a_query_for_the_demo_auc(tmp_path):
    address = free_address()
    with servers.prometheus(tmp_path, address) as query, servers.daemon(tmp_path, address, "demo", "--listen", address):
        samples = eventually(lambda: query('aucmon_roc_auc{window="baseline"}'), "the demo's AUC")
    assert all(0.6 < auc < 1 for _, auc in samples)
