"""`aucmon.report` and `aucmon.explain`, and the examples in their manual."""

import doctest
import json
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score

import aucmon
from tests.export.page.browser import chromium, new_tab
from tests.support.site import COMMAND, ENVIRONMENT
from tests.support.streams import probabilities


def scored(rows=2000, auc=0.85, seed=0):
    labels, scores = probabilities(np.random.default_rng(seed), rows, auc, 0.3)
    return pd.DataFrame({"y_true": labels, "y_score": scores})


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, lambda frame: pl.from_pandas(frame).to_arrow()])
def test_a_frame_against_a_file(kind, tmp_path):
    (reference := scored(seed=1)).to_csv(path := tmp_path / "test.csv")
    report = aucmon.report(kind(frame := scored(auc=0.7)), by=1000, reference=path)
    whole, *parts = report.to_dict()["cohorts"]
    assert [whole["auc"], whole["baseline_auc"]] == approx([roc_auc_score(*one.values.T) for one in (frame, reference)])
    assert len(parts) == 2
    assert "AUC has dropped" in repr(report)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"score": "p"}, "score=.*y_score"),
        ({"undated": "maybe"}, "undated="),
        ({"deleted": "gone"}, "Choose with deleted="),
        ({"by": "fortnight"}, "number of rows"),
        ({"by": "day"}, "no column of times"),
        ({"reference": pd.DataFrame({"y_true": [1]})}, "reference set.*y_score"),
        ({"data": "nowhere.csv"}, "nowhere.csv"),
        ({"data": [1, 2]}, "frame"),
    ],
)
def test_bad_input_names_its_cause(arguments, said):
    with pytest.raises(ValueError, match=said):
        aucmon.report(**{"data": scored(200)} | arguments)


def test_the_examples_in_the_manual():
    failed, tried = doctest.testfile(str(Path(__file__).parents[2] / "docs/python.md"), module_relative=False)
    assert (failed, tried > 10) == (0, True)


def test_the_commands_take_a_reference_set(tmp_path):
    scored(seed=1).to_parquet(tmp_path / "test.parquet")
    scored(auc=0.7).to_csv(tmp_path / "today.csv")
    files = [str(tmp_path / "today.csv"), "--reference", str(tmp_path / "test.parquet")]
    run = partial(subprocess.run, capture_output=True, env=ENVIRONMENT)
    assert run([*COMMAND, "report", *files, "--fail-on-alert"]).returncode == 3
    [explained] = json.loads(run([*COMMAND, "explain", *files, "--format", "json"]).stdout)["models"]
    assert explained["auc"] - explained["baseline_auc"] == approx(-0.15, abs=0.04)


def test_a_notebook_shows_the_charts():
    with chromium() as browser, new_tab(browser) as tab:
        tab.set_content(aucmon.report(scored(), reference=scored(seed=1))._repr_html_())
        frame = tab.frame_locator("iframe")
        frame.locator("canvas").first.wait_for()
        assert "The baseline is the reference set" in frame.locator("body").inner_text()
        tab.set_content(aucmon.explain(scored(auc=0.7), reference=scored(seed=1))._repr_html_())
        frame.get_by_text("AUC").first.wait_for()


def test_pandas_columns_may_be_numbered_and_times_an_index_of_periods():
    frame = (
        scored()
        .set_axis([0, 1], axis=1)
        .set_index(pd.PeriodIndex(["2026-01", "2026-02"] * 1000, freq="M", name="date"))
    )
    cohorts = aucmon.report(frame, label=0, score=1, by="month").to_dict()["cohorts"]
    assert [cohort["name"] for cohort in cohorts] == ["total", "2026-01", "2026-02"]


def test_an_empty_path_is_not_the_working_folder():
    with pytest.raises(ValueError, match="path is empty"):
        aucmon.report("")


def test_a_question_names_the_argument_that_answers_it():
    frame = scored().assign(task=["a", "b"] * 1000)
    with pytest.raises(ValueError, match="for_each="):
        aucmon.report(frame)
    second = aucmon.report(frame, for_each="task").to_dict("model/b")["cohorts"][0]
    assert second["auc"] == approx(roc_auc_score(frame.y_true[1::2], frame.y_score[1::2]))
