"""An outcome that is stored only as the time at which it happened."""

import pandas as pd
import pytest

from monitor.inspection.mapping.choice import ColumnOptions, DoubtError, UnsuitableError
from monitor.inspection.without_config import report_on_data
from monitor.times import HOUR
from tests.inspection import logs
from tests.inspection.logs import COIN, KEYS, LABEL, LEANED_ON, RIGHT, SAID, SCORE
from tests.inspection.test_layouts import assert_right, hazards

SCORED = KEYS | {"score": SCORE}


def times_of(rows, never=None, spell=lambda time: time, minutes=30):
    return [spell(time) if has else never for time, has in zip(logs.later(minutes=minutes), rows, strict=True)]


@pytest.mark.parametrize("times", [times_of(LABEL), times_of(LABEL, "", str)], ids=["timestamps", "text and blanks"])
def test_a_row_is_positive_once_it_has_the_time_and_negative_once_that_is_overdue(any_desk, times):
    any_desk.store("t", SCORED | {"churned_at": times})
    assert_right(any_desk, RIGHT)
    assert (any_desk.model.columns.labeled_at, any_desk.model.maturity) == ("churned_at", HOUR)
    assert not hazards(any_desk)


@pytest.mark.parametrize(
    ("name", "others"),
    [("churned_at", {"is_mobile": LEANED_ON}), ("cancelled_on", {}), ("clicked_at", {"blocked_at": times_of(SAID)})],
    ids=["beside a feature", "not named as an outcome", "beside a decision's time"],
)
def test_it_is_asked_about_if_anything_else_could_be_meant(desk, name, others):
    desk.store("t", SCORED | {name: times_of(LABEL)} | others)
    with pytest.raises(DoubtError) as doubt:
        desk.init()
    assert (doubt.value.option, doubt.value.candidates) == ("label", [name, *others])
    assert_right(desk, RIGHT, label=name)


@pytest.mark.parametrize(
    "columns",
    [
        {"label": LABEL, "chargeback_at": times_of(LABEL & COIN)},
        {"cancelled": LABEL, "cancelled_at": times_of(LABEL)},
        {"cancelled": LABEL, "reviewed_at": times_of(SAID)},
        {"cancelled": LABEL, "last_default_at": times_of(LEANED_ON, minutes=-90 * 24 * 60)},
    ],
    ids=["a label", "the flag itself", "a review", "an earlier event"],
)
def test_a_column_of_labels_is_not_doubted_for_another_time(desk, columns):
    desk.store("t", SCORED | columns)
    assert_right(desk, RIGHT)
    assert desk.model.source.query is None


def test_a_placeholder_for_never_is_refused(desk):
    desk.store("t", SCORED | {"churned_at": times_of(LABEL, "1970-01-01 00:00:00", str)})
    with pytest.raises(UnsuitableError, match="only if it is NULL"):
        desk.init()


def test_the_query_outlasts_the_second_reading_of_a_table_with_deleted_rows(desk):
    desk.store("t", SCORED | {"churned_at": times_of(LABEL), "is_deleted": logs.GONE})
    assert_right(desk, logs.RIGHT_OF_KEPT)


@pytest.mark.parametrize("keys", [KEYS, {}], ids=["with times", "without"])
def test_a_file_is_read_the_same_way(tmp_path, keys):
    pd.DataFrame(keys | {"score": SCORE, "converted_at": times_of(LABEL)}).to_csv(tmp_path / "t.csv", index=False)
    [report] = report_on_data(tmp_path / "t.csv", ColumnOptions())
    assert report["cohorts"][0]["auc"] == pytest.approx(RIGHT[1])
