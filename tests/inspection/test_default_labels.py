"""A label column that holds 0 until the label comes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from monitor.inspection.mapping import tables
from monitor.inspection.mapping.choice import ColumnOptions, DoubtError
from monitor.inspection.without_config import report_on_data
from monitor.times import DAY, HOUR
from tests.inspection.logs import ID, LABEL, NOISE, PLAIN, RIGHT, ROWS, SCORE, TIME, later
from tests.inspection.test_layouts import assert_right, hazards

CAME = ID <= 300
BULK = np.flatnonzero(LABEL[:100])[-1] + 1 >= ID


def table(known, dated):
    times = [time if has else None for time, has in zip(later(minutes=30), dated, strict=True)]
    return PLAIN | {"label": LABEL * known, "labeled_at": times}


def right_of(rows):
    return rows.sum(), roc_auc_score(LABEL[rows], SCORE[rows])


def by_hand(desk, **settings):
    desk.configure(source={"table": "t"}, columns={"predicted_at": "created_at"}, **settings)
    return hazards(desk)


@pytest.mark.parametrize("dated", [CAME, CAME & ~BULK], ids=["all dated", "after a bulk load"])
def test_the_newest_zeros_without_a_time_are_unlabeled(any_desk, dated):
    any_desk.store("t", table(CAME, dated))
    assert_right(any_desk, right_of(CAME))
    assert not hazards(any_desk)
    assert "100 negatives have no label time" in by_hand(any_desk)[0]
    assert not by_hand(any_desk, maturity="2d")


def test_zeros_that_lie_beyond_the_first_rows_are_unlabeled(any_desk, monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 200)
    monkeypatch.setattr(tables, "_MIN_ROWS", 200)
    any_desk.store("t", table(CAME, CAME))
    with any_desk.engine.begin() as connection:
        connection.exec_driver_sql("CREATE INDEX by_time ON t (created_at)")
    any_desk.init()
    assert any_desk.figures() == pytest.approx(right_of(CAME), abs=1e-3)


def test_changes_to_rows_that_all_have_their_labels_are_no_wait(desk):
    desk.store("t", PLAIN | {"updated_at": [at + (TIME[-1] - at) * part for at, part in zip(TIME, NOISE, strict=True)]})
    assert desk.init().maturity == 0
    desk.configure(source={"table": "t"}, columns=desk.model.columns.model_dump(exclude_unset=True), windows=["1h"])
    assert "too late" not in desk.check().text


def test_old_zeros_without_a_time_are_asked_about(desk):
    desk.store("t", table(reviewed := NOISE < 0.7, reviewed))
    with pytest.raises(DoubtError, match="--undated: unlabeled, negative"):
        desk.init()
    assert_right(desk, right_of(reviewed), undated="unlabeled")
    assert (desk.init(undated="negative").unlabeled, hazards(desk)) == ("negative", [])
    assert "negatives have no label time" in by_hand(desk, maturity="2d")[0]


def test_where_only_positives_get_a_time_the_negatives_need_a_maturity(desk):
    desk.store("t", table(True, LABEL))
    assert (desk.init().unlabeled, desk.model.maturity, hazards(desk)) == ("negative", HOUR, [])
    assert "raise maturity" in by_hand(desk)[0]
    assert not by_hand(desk, maturity="1h")


@pytest.mark.parametrize("dated", [ID < 0, ID > 200, NOISE < 0.5], ids=["all", "the history", "some"])
def test_labels_that_were_loaded_without_times_count(desk, dated):
    desk.store("t", table(True, dated))
    assert_right(desk, RIGHT)
    assert (desk.model.source.query, by_hand(desk)) == (None, [])


def test_a_table_that_waits_with_null_has_no_default(desk):
    labels = [*LABEL[:300].tolist(), *[None] * (ROWS - 300)]
    desk.store("t", table(True, CAME & (LABEL + NOISE > 0.5)) | {"label": labels})
    assert_right(desk, right_of(CAME))
    assert not by_hand(desk)


def test_without_label_times_rows_that_lack_all_positives_are_not_mature(desk, tmp_path):
    columns = PLAIN | {"label": LABEL * (ID <= 245)}
    desk.store("t", columns)
    assert (desk.init().maturity, hazards(desk)) == (2 * DAY, [])
    desk.configure(source={"table": "t"}, columns={"predicted_at": "created_at", "labeled_at": None})
    assert "set maturity: 2d" in hazards(desk)[0]
    pd.DataFrame(columns).to_csv(path := tmp_path / "t.csv", index=False)
    [report] = report_on_data(path, ColumnOptions())
    assert report["cohorts"][0]["auc"] == pytest.approx(roc_auc_score(columns["label"], SCORE))


@pytest.mark.parametrize("label", [LABEL * ((ID < 300) | (NOISE < 0.4)), (ID < 100) * 1], ids=["fewer", "sorted"])
def test_a_change_in_the_share_of_positives_is_no_wait(desk, label):
    desk.store("t", PLAIN | {"label": label})
    assert desk.init().maturity == 0
