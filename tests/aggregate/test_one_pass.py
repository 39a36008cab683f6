"""Cells that DuckDB counts give the figures that the rows give."""

from collections import Counter

import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score

from monitor.aggregate import one_pass
from monitor.evaluate.baselines import stretches
from monitor.runner import one_look
from monitor.times import DAY
from tests.support.files import report, scored, write
from tests.support.site import START

ROWS = 30_000
LABELS, SCORES = scored(ROWS)
SHAPES = {
    "plain": SCORES,
    "four-byte": SCORES.astype(np.float32),
    "tied, with 0 and 1": SCORES.round(1),
    "tiny": SCORES**8,
    "margins": 1000 * SCORES - 300,
}


def spread_over(days):
    return (START + np.arange(ROWS) * (days * DAY // ROWS)).astype("M8[us]")


@pytest.fixture(autouse=True)
def read_by_rows(monkeypatch):
    """Each time that the cells would not do."""
    calls, load_once = [], one_look.load_once
    monkeypatch.setattr(one_pass, "LEAST_ROWS", 1000)
    monkeypatch.setattr(one_look, "load_once", lambda *arguments: calls.append(1) or load_once(*arguments))
    return calls


@pytest.mark.parametrize("shape", SHAPES)
def test_figures_against_scikit_learn(tmp_path, shape, read_by_rows):
    scores = SHAPES[shape].astype(float)
    total = report(write(tmp_path / "a.parquet", label=LABELS, score=SHAPES[shape]))["cohorts"][0]
    assert not read_by_rows
    assert abs(total["auc"] - roc_auc_score(LABELS, scores)) - 1e-12 <= total["auc_error_bound"] < 0.001
    assert total["average_precision"] == approx(average_precision_score(LABELS, scores), abs=0.003)
    if shape == "margins":
        assert total["log_loss"] is None
    else:
        assert total["recall"]["0.5"] == approx(np.mean(scores[LABELS == 1] >= 0.5))
        assert total["log_loss"] == approx(log_loss(LABELS, scores))
        assert total["brier_score"] == approx(np.mean((LABELS - scores) ** 2))


def test_scores_that_crowd_into_one_bin_are_read_row_by_row(tmp_path, read_by_rows):
    scores = np.where(np.arange(ROWS) % 3, SCORES, 0.3 + SCORES * 1e-9)
    total = report(write(tmp_path / "a.parquet", label=LABELS, score=scores))["cohorts"][0]
    assert read_by_rows
    assert total["auc"] == approx(roc_auc_score(LABELS, scores), abs=0.001)


@pytest.mark.parametrize("by", [None, "week"])
def test_a_year_is_counted_by_week(tmp_path, monkeypatch, by, read_by_rows):
    monkeypatch.setattr(stretches, "MIN_LABELS", 100)
    times = spread_over(365)
    written = report(write(tmp_path / "a.parquet", label=LABELS, score=SCORES, predicted_at=times), by)
    total, *weeks = written["cohorts"]
    assert not read_by_rows
    assert written["versions"][0]["last_prediction"][:16] == str(times[-1])[:16]
    assert (total["from"][:16], total["to"][:16]) == (str(times[0])[:16], str(times[-1])[:16])
    names = Counter(f"{time:%G-W%V}" for time in times.tolist()) if by else {}
    assert {week["name"]: week["predictions"] for week in weeks} == names


@pytest.mark.parametrize(("days", "fallen", "delay"), [(20, 0, 0), (200, 1500, 0), (20, 0, DAY)])
def test_both_ways_give_one_baseline_and_verdict(tmp_path, monkeypatch, read_by_rows, days, fallen, delay):
    times, scores = spread_over(days), np.append(SCORES[: ROWS - fallen], SCORES[:fallen])
    later = {"labeled_at": times + delay} if delay else {}
    path = write(tmp_path / "a.parquet", label=LABELS, score=scores, predicted_at=times, **later)
    models = [report(path)]
    assert bool(read_by_rows) == bool(fallen or delay)
    monkeypatch.setattr(one_pass, "LEAST_ROWS", ROWS + 1)
    models.append(report(path))
    one, other = (
        (model["state"], [(own["from"], own["to"], own["positives"]) for own in model["versions"][0]["windows"]])
        for model in models
    )
    assert one == other
    assert one[0] == ("firing" if fallen else "healthy")


def test_cohorts_segments_and_rejected_rows(tmp_path, read_by_rows):
    times = spread_over(5)
    scores, countries = SCORES.copy(), np.array(["de", "fr"] * (ROWS // 2))
    scores[:3], times[3:5] = [np.nan, np.inf, -np.inf], "NaT"
    path = write(tmp_path / "a.parquet", label=LABELS, score=scores, predicted_at=times, country=countries)
    model = report(path, "day", segment=("country",))
    assert not read_by_rows
    assert {of["reason"]: of["rows"] for of in model["rejected"]} == {"score": 3, "time": 2}
    total, *days = model["cohorts"]
    groups = [(day, times.astype("M8[D]") == np.datetime64(day["name"])) for day in days]
    groups += [(part, countries == part["value"]) for part in total["parts"]]
    assert len(groups) == 6 + 2
    for figures, rows in groups:
        rows[:5] = False
        assert figures["positives"] + figures["negatives"] == rows.sum()
        assert figures["auc"] == approx(roc_auc_score(LABELS[rows], scores[rows]), abs=0.001)
