"""Files as people save them give the clean file's figures, or a message that names the cause."""

import gzip
from datetime import date, timedelta

import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score

from monitor.errors import ConfigError
from monitor.inspection.mapping import tables
from tests.support.files import as_csv, report, scored, write

LABELS, SCORES = scored()
CLEAN = as_csv(label=LABELS, score=SCORES)
HEADER, BODY = CLEAN.split("\n", 1)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
DAYS = [date(2026, 1, 1) + timedelta(row % 59) for row in range(len(LABELS))]

SAVED = {
    "excel.CSV": "\ufeff" + CLEAN.upper().replace("\n", "\r\n"),
    "european.csv": "Scores, March\n\n" + EUROPEAN,
    "sep line.csv": "sep=;\n" + EUROPEAN,
    "quoted commas.csv": as_csv(label=LABELS, score=[f'"{score}"'.replace(".", ",") for score in SCORES]),
    "percent.csv": as_csv(label=LABELS, score=[f"{100 * score:.4f}%" for score in SCORES]),
    "tabs.txt": CLEAN.replace(",", "\t"),
    "index.csv": as_csv(**{"": range(len(LABELS))}, label=LABELS, score=SCORES),
    "titled [1].csv": f"Scores for March,\n,\n\n{CLEAN},\n\n",
    "joined.csv": CLEAN.replace(BODY.splitlines()[9], f"{HEADER}\n{BODY.splitlines()[9]}"),
    "appended on Windows.csv": CLEAN.replace("\n", "\r\n", 100),
    "trailing commas.csv": CLEAN.replace("\n", ",\n"),
    "hashes.csv": as_csv(note=["#1", *["a"] * (len(LABELS) - 1)], label=LABELS, score=SCORES),
    "line breaks.csv": as_csv(note=['"a\nb, ""c"""'] * len(LABELS), label=LABELS, score=SCORES),
    "spark.csv": as_csv(note=['"a \\"b\\" c"'] * len(LABELS), label=LABELS, score=SCORES),
}


def assert_clean(model):
    total = model["cohorts"][0]
    assert (model["rejected"], total["predictions"], total["positives"]) == ([], len(LABELS), LABELS.sum())
    assert (total["auc"], total["brier_score"]) == approx(
        (roc_auc_score(LABELS, SCORES), np.mean((LABELS - SCORES) ** 2))
    )


@pytest.mark.parametrize("name", SAVED)
def test_delimited_text(tmp_path, name):
    (tmp_path / name).write_bytes(SAVED[name].encode())
    assert_clean(report(tmp_path / name))


@pytest.mark.parametrize("name", ["it's.parquet", "a.jsonl", "a.ndjson.gz", "a.csv.zst"])
def test_other_formats(tmp_path, name):
    if name.endswith(".gz"):
        lines = write(tmp_path / "a.json", label=LABELS, score=SCORES).read_bytes()
        (tmp_path / name).write_bytes(gzip.compress(lines))
    else:
        write(tmp_path / name, label=LABELS, score=SCORES)
    assert_clean(report(tmp_path / name))


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_scores_that_look_whole_at_first_are_not_rounded(tmp_path, name):
    labels, scores = scored(45_000)
    scores[:41_000] = scores[:41_000].round()
    line = '{{"label": {}, "score": {:g}}}\n' if name == "a.jsonl" else "{},{:g}\n"
    (tmp_path / name).write_text("label,score\n" * (name == "a.csv") + "".join(map(line.format, labels, scores)))
    assert report(tmp_path / name)["cohorts"][0]["brier_score"] == approx(np.mean((labels - scores) ** 2))


def test_ids_that_a_number_cannot_hold_stay_apart(tmp_path):
    ids = ["7", "007", "9007199254740993", "9007199254740992", "1" * 25, "1" * 24 + "2", "7"]
    (tmp_path / "a.csv").write_text(as_csv(id=ids, label=LABELS[:7], score=SCORES[:7]))
    assert report(tmp_path / "a.csv", id=("id",))["rows"] == 6


@pytest.mark.parametrize(("again", "rows"), [(True, 3000), (False, 3500)])
def test_an_id_that_comes_again_past_the_sample_counts_once_unless_it_is_another_row(
    tmp_path, monkeypatch, again, rows
):
    monkeypatch.setattr(tables, "MAX_ROWS", 2000)
    ids, (labels, scores) = np.arange(3500) % 3000, scored(3500)
    own = ids if again else slice(None)
    assert report(write(tmp_path / "a.parquet", id=ids, label=labels[own], score=scores[own]))["rows"] == rows


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%y 03:04 PM", "%d.%m.%Y 10:00:00", "%Y/%m/%d", "%d-%b-%Y"])
def test_dates_that_can_be_read_in_one_way(tmp_path, spelling):
    (tmp_path / "a.csv").write_text(as_csv(date=[day.strftime(spelling) for day in DAYS], label=LABELS, score=SCORES))
    rows = {cohort["name"]: cohort["predictions"] for cohort in report(tmp_path / "a.csv", "month")["cohorts"]}
    january = sum(day.month == 1 for day in DAYS)
    assert rows == {"total": len(DAYS), "2026-01": january, "2026-02": len(DAYS) - january}


def test_files_that_spell_numbers_differently_are_each_read_in_their_own_way(tmp_path):
    for name, text in enumerate((CLEAN, EUROPEAN, f"{EUROPEAN}1;#DIV/0!\n", f"{CLEAN}1,oops\n")):
        (tmp_path / f"{name}.csv").write_text(text)
    model = report(tmp_path)
    assert [(of["reason"], of["rows"]) for of in model["rejected"]] == [("score", 2)]
    assert (model["rows"], model["cohorts"][0]["auc"]) == (4 * len(LABELS), approx(roc_auc_score(LABELS, SCORES)))


def test_one_file_of_a_folder_settles_the_order_of_day_and_month_for_all(tmp_path):
    for name, day in (("a.csv", "01/02/2026"), ("b.csv", "13/02/2026")):
        (tmp_path / name).write_text(as_csv(date=[day] * len(LABELS), label=LABELS, score=SCORES))
    assert [cohort["name"] for cohort in report(tmp_path, "month")["cohorts"]] == ["total", "2026-02"]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (as_csv(date=["01/02/2026"] * len(LABELS), label=LABELS, score=SCORES), "several ways .01/02/2026.*ISO 8601"),
        (f'{CLEAN}1,"0.5\n{BODY}', "Line: 302.*unterminated quote"),
        (f"{CLEAN}1,0,5\n", "Line: 302.*Found: 3.*quotes"),
        (f"{CLEAN}1,0,,5\n", "Line: 302.*quotes"),
        (f'{CLEAN}1,"0.5\n{BODY}'.replace("\n", "\r"), "unterminated quote"),
        (CLEAN + BODY.replace("\n", ",x\n") * 2, "Line: 302"),
        (CLEAN.replace("label", "labél"), "save it as UTF-8"),
        (f"{HEADER}\n", "no rows"),
        ("", "is empty"),
    ],
    ids=["dates", "quote", "cells", "gap", "quote with CR", "wider", "encoding", "header", "empty"],
)
def test_what_cannot_be_read_whole_is_refused(tmp_path, content, said):
    (tmp_path / "a.csv").write_text(content, "latin-1")
    with pytest.raises(ConfigError, match=said):
        report(tmp_path / "a.csv")


def test_a_row_without_a_score_is_counted_as_rejected(tmp_path):
    (tmp_path / "a.csv").write_text(f"{CLEAN}1,#DIV/0!\n0,NA\nNA,0.5\n1\n")
    model = report(tmp_path / "a.csv")
    assert [(of["reason"], of["rows"]) for of in model["rejected"]] == [("score", 3)]
    assert model["cohorts"][0]["unlabeled"] == 1


@pytest.mark.parametrize(("ending", "pattern"), [("parquet", ""), ("csv", "*/part-*"), ("jsonl", "**/*.jsonl")])
def test_hive_partitions_are_columns_and_markers_are_not_data(tmp_path, ending, pattern):
    for country, part in (("de", slice(100)), ("fr", slice(100, None))):
        write(tmp_path / f"country={country}/part-0.{ending}", label=LABELS[part], score=SCORES[part])
    for name in ("_SUCCESS", "country=de/.part-0.crc", "country=de/part-1.tmp"):
        (tmp_path / name).write_text("x")
    model = report(tmp_path / pattern, segment=("country",))
    assert_clean(model)
    assert {part["value"]: part["positives"] + part["negatives"] for part in model["cohorts"][0]["parts"]} == {
        "de": 100,
        "fr": 200,
    }


def test_one_broken_file_among_several_is_named(tmp_path):
    whole = write(tmp_path / "a.parquet", label=LABELS, score=SCORES).read_bytes()
    (tmp_path / "b.parquet").write_bytes(whole[:-20])
    with pytest.raises(ConfigError, match=r"b\.parquet cannot be read"):
        report(tmp_path / "*.parquet")
