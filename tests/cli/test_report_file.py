"""`report FILE`, `init FILE` and the gate."""

import json
import subprocess

import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score

from monitor.cli.gate import GateError, hold_to_gate
from monitor.errors import ConfigError
from monitor.times import DAY
from tests.support.files import as_csv, report, scored, write
from tests.support.site import COMMAND, ENVIRONMENT

LABELS, SCORES = scored(1000)
AUC = roc_auc_score(LABELS, SCORES)


def aucmon(folder, *words, status=0):
    done = subprocess.run([*COMMAND, *words], cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


def test_a_report_says_what_it_read_fails_its_gate_and_leaves_nothing(tmp_path):
    (tmp_path / "a.csv").write_text(as_csv(y_true=LABELS, y_score=SCORES) + "1,\n")
    done = aucmon(tmp_path, "report", "a.csv", "--format", "json", "--min-auc", "0.99", status=3)
    assert json.loads(done.stdout)["models"][0]["cohorts"][0]["auc"] == approx(AUC)
    read, rejected, gate = done.stderr.splitlines()
    assert ("y_score against y_true" in read, "1 rows are rejected" in rejected) == (True, True)
    assert gate == f"aucmon: a: the AUC is {AUC:.4f}, below 0.99"
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_init_writes_a_config_that_follows_the_files(tmp_path):
    write(tmp_path / "in/a.parquet", outcome=LABELS, risk=SCORES)
    (tmp_path / "aucmon.yaml").write_text(aucmon(tmp_path, "init", "in/*.parquet", "--score", "risk").stdout)
    write(tmp_path / "in/b.parquet", outcome=LABELS, risk=SCORES)
    [model] = json.loads(aucmon(tmp_path, "report", "--format", "json", "--min-auc", "0.5").stdout)["models"]
    assert (model["name"], model["rows"], model["versions"][0]["windows"][0]["auc"]) == ("in", 2000, approx(AUC))


def test_runs_of_rows_follow_the_files_in_order(tmp_path):
    for number, part in ((2, slice(450)), (10, slice(450, None))):
        write(tmp_path / f"part-{number}.parquet", label=LABELS[part], score=SCORES[part])
    runs = {cohort["name"]: cohort["auc"] for cohort in report(tmp_path, 400)["cohorts"][1:]}
    parts = {"1-400": slice(400), "401-800": slice(400, 800), "801-1000": slice(800, None)}
    assert runs == {name: approx(roc_auc_score(LABELS[part], SCORES[part])) for name, part in parts.items()}
    assert "1973-" not in json.dumps(report(tmp_path, 400))
    with pytest.raises(ConfigError, match="no column of times"):
        report(tmp_path, "month")


@pytest.mark.parametrize(
    ("by", "rows"),
    [
        ("quarter", {"2025-Q4": 300, "2026-Q1": 600, "2026-Q2": 100}),
        ("year", {"2025": 300, "2026": 700}),
        (350, {"1-600": 600, "601-1000": 400}),
    ],
)
def test_cohorts_of_dated_rows(tmp_path, by, rows):
    days = np.repeat(["2026-04-01", "2026-03-31", "2026-01-01", "2025-12-31"], [100, 300, 300, 300])
    path = write(tmp_path / "a.csv", date=days, label=LABELS, score=SCORES)
    assert {cohort["name"]: cohort["predictions"] for cohort in report(path, by)["cohorts"][1:]} == rows


def test_an_id_counts_once_with_its_last_row(tmp_path):
    path = write(tmp_path / "a.csv", key=[1, 2, 3, 1], label=[1, 0, 1, 0], score=[0.9, 0.2, 0.7, 0.9])
    total = report(path, id=("key",))["cohorts"][0]
    assert (total["positives"], total["negatives"]) == (1, 2)


def test_the_gate_passes_only_what_is_known_to_be_well(tmp_path):
    def said(labels, scores, days=20, **gate):
        times = (20_000 * DAY + np.arange(len(labels)) * (days * DAY // len(labels))).astype("M8[us]")
        model = report(write(tmp_path / "a.parquet", label=labels, score=scores, predicted_at=times))
        try:
            return hold_to_gate([model], **{"fail_on_alert": False, "min_auc": None} | gate)
        except GateError as error:
            return str(error)

    labels, scores = scored(20_000)
    assert said(labels, scores, fail_on_alert=True, min_auc=0.6) is None
    assert "cannot tell: there is no baseline" in said(labels, scores, days=1, fail_on_alert=True)
    assert "cannot tell: the AUC needs 20 labels of each" in said(np.ones(50, int), scores[:50], min_auc=0.6)
    assert "cannot tell" in said(np.array([0, 0, 1, 1]), np.array([0.1, 0.2, 0.8, 0.9]), min_auc=0.6)
    scores[14_000:] = scores[:6_000]
    assert "auc_drop" in said(labels, scores, fail_on_alert=True)


def test_labels_from_long_ago_have_not_stopped_coming(tmp_path):
    labeled_at = np.datetime64("2025-01-01", "us") + np.arange(len(LABELS)) * (DAY // 100)
    report_of = report(write(tmp_path / "a.parquet", label=LABELS, score=SCORES, labeled_at=labeled_at))
    assert "no baseline" in json.dumps(report_of)
    assert "stopped coming" not in json.dumps(report_of)
