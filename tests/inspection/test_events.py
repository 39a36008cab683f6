"""An outcome that is stored only as the time at which it happened."""

import re
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
import yaml

from monitor.inspection.mapping.choice import DoubtError, UnsuitableError
from tests.inspection import logs
from tests.inspection.conftest import Desk
from tests.inspection.logs import COIN, GONE, KEYS, LABEL, LEANED_ON, RIGHT, SAID, SCORE
from tests.inspection.test_layouts import assert_right, hazards

SCORED = KEYS | {"score": SCORE}


def times_of(rows):
    return [time if has else None for time, has in zip(logs.later(minutes=30), rows, strict=True)]


@pytest.mark.parametrize("name", ["churned_at", "cancelled_on"])
@pytest.mark.parametrize("feature", [LEANED_ON, COIN], ids=["that the score leans on", "that it does not"])
def test_a_lone_feature_beside_it_does_not_pass_for_the_label(desk, name, feature):
    desk.store("t", SCORED | {name: times_of(LABEL), "is_mobile": feature})
    with pytest.raises(DoubtError, match=f"If {name} is the outcome, make a label in a view"):
        desk.init()


@pytest.mark.parametrize(
    ("layout", "label"),
    [
        ({"t": SCORED | {"churned_at": times_of(LABEL)}}, None),
        ({"t": SCORED | {"churned_at": times_of(LABEL)}}, "churned_at"),
        ({"t": SCORED, "outcomes": {"id": logs.ID, "churned_at": times_of(LABEL)}}, "outcomes.churned_at"),
    ],
)
def test_the_horizon_is_left_to_the_user(desk, layout, label):
    for name, columns in layout.items():
        desk.store(name, columns)
    with pytest.raises(UnsuitableError, match=r"churned_at .* within the time that the model predicts for"):
        desk.init(label=label)


@pytest.mark.parametrize(
    "columns",
    [
        {"label": LABEL, "chargeback_at": times_of(LABEL & COIN)},
        {"repaid": LABEL, "approved_at": times_of(SAID)},
        {"attrition": LABEL, "left_on": times_of(LABEL)},
        {"attrition": LABEL, "reviewed_at": times_of(SAID)},
    ],
    ids=["a label", "an event that fits the score", "a flag with its own time", "a flag with a review"],
)
def test_a_column_of_labels_is_not_doubted_for_another_time(desk, columns):
    desk.store("t", SCORED | columns)
    assert_right(desk, RIGHT)


def test_the_manuals_query_counts_only_what_came_within_the_horizon(tmp_path, postgres_url):
    page = (Path(__file__).parents[2] / "docs" / "sources.md").read_text()
    [block] = [each for each in re.findall(r"```yaml\n(.*?)```", page, re.DOTALL) if "churned_at" in each]
    model = yaml.safe_load(block)["models"]["churn"]
    made = logs.later(days=-50)
    days = np.select([GONE, LABEL == 1, COIN == 1], [-5, 20, 40]).tolist()
    churned = [time + timedelta(after) if after else None for time, after in zip(made, days, strict=True)]
    desk = Desk(tmp_path, postgres_url)
    desk.store("predictions", {"id": logs.ID, "predicted_at": made, "score": SCORE, "churned_at": churned})
    desk.configure(**model | {"source": {"query": model["source"]["query"]}})
    assert desk.figures() == pytest.approx(logs.RIGHT_OF_KEPT, abs=1e-3)
    assert not hazards(desk)
