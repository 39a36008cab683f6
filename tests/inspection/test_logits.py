"""A logit for each class is read through a softmax, and other logits never are."""

import numpy as np
import pytest
from pytest import approx

from monitor.inspection.check.hazards import find_hazards
from monitor.inspection.mapping.choice import DoubtError, UnsuitableError
from tests.inspection import logs
from tests.inspection.logs import KEYS, KIND, LABEL, LOGITS, NOISE, PLAIN, RIGHT, RIGHT_OF_THREE, ROWS, SCORE, SHARES
from tests.support.site import START

LOGIT = np.log(SCORE / (1 - SCORE))
THREE = {f"logit_{at}": np.log(SHARES[:, at]) + 5 * NOISE for at in range(3)}


def hazards(desk):
    return [note.text for note in find_hazards(desk.model, START)]


@pytest.mark.parametrize(
    "columns",
    [
        LOGITS,
        {"reply": logs.as_json(lambda *each: {"logits": each}, *LOGITS.values())},
        LOGITS | {"logit_1": np.where(SCORE.max() == SCORE, 1e9, LOGITS["logit_1"])},
        {"log_prob_legit": np.log(1 - SCORE), "log_prob_fraud": np.log(SCORE)},
    ],
    ids=["columns", "JSON", "a model that diverged", "logarithms"],
)
def test_two_logits_may_be_two_models_so_their_softmax_is_offered(any_desk, columns):
    any_desk.store("t", KEYS | {"label": LABEL} | columns)
    with pytest.raises(DoubtError, match="--score: softmax, "):
        any_desk.init()
    any_desk.init(score="softmax")
    assert (any_desk.figures(), hazards(any_desk)) == (approx(RIGHT, abs=1e-3), [])


@pytest.mark.parametrize("score", [None, "logit_1", "softmax"])
def test_naming_any_one_of_three_gives_their_softmax(desk, score):
    desk.store("t", KEYS | {"label": KIND, "max_logit": np.max([*THREE.values()], axis=0)} | THREE)
    desk.init(score=score)
    assert desk.figures() == approx(RIGHT_OF_THREE, abs=1e-3)


def test_the_softmax_outlasts_the_second_reading_of_a_change_log(desk):
    desk.store("t", logs.with_deletes(KEYS | {"label": LABEL} | LOGITS, op=("c", "d")))
    desk.init(score="softmax")
    assert desk.figures() == approx(logs.RIGHT_OF_KEPT, abs=1e-3)


def test_a_logit_that_is_no_number_is_one_rejected_row(any_desk):
    texts = ["error", "", "7 retries", *(f"{each:.9e}" for each in LOGITS["logit_0"][3:])]
    any_desk.store("t", KEYS | {"label": LABEL} | LOGITS | {"logit_0": texts})
    any_desk.init(score="softmax")
    assert any_desk.figures() == approx((ROWS - 3, logs.roc_auc_score(LABEL[3:], SCORE[3:])), abs=1e-3)


def test_logits_in_order_of_size_are_not_taken_for_those_of_classes(desk):
    desk.store("t", KEYS | {"label": KIND} | dict(zip(THREE, np.sort([*THREE.values()], axis=0)[::-1], strict=True)))
    with pytest.raises(DoubtError, match="by rank"):
        desk.init()


def test_a_softmax_needs_logits(desk):
    desk.store("t", PLAIN)
    with pytest.raises(UnsuitableError, match="named as logits"):
        desk.init(score="softmax")


@pytest.mark.parametrize(
    ("other", "own", "is_hazard"),
    [(*LOGITS.values(), True), (-LOGIT, LOGIT, False), (LOGIT + NOISE, LOGIT, False)],
    ids=["another class's", "its opposite", "another model's"],
)
def test_check_objects_to_a_logit_only_if_its_softmax_is_better(desk, other, own, is_hazard):
    desk.store("t", KEYS | {"label": LABEL, "logit_0": other, "logit_1": own})
    assert desk.init(score="logit_1").source.query is None
    assert ["--score softmax" in text for text in hazards(desk)] == [True] * is_hazard
