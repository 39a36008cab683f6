"""One set of rows against another: the cause and the slices."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score

from monitor.evaluate.explaining.placements import Placed, Rows
from monitor.inspection.explain.explaining import explain_sets
from monitor.inspection.mapping.choice import ColumnOptions
from monitor.inspection.without_config import explain_data, model_of
from tests.support.drifting import calibrated, scramble

ROWS = 12_000


def frame(seed, spread=1.8, hard=0.1):
    random = np.random.default_rng(seed)
    label, score = calibrated(random, ROWS, spread)
    shop = np.where(random.random(ROWS) < hard, "new", random.choice(["old", "older"], ROWS))
    scramble(random, score, shop == "new")
    columns = {name: random.choice(list("abc"), ROWS) for name in ("country", "device")}
    columns |= {"amount": random.lognormal(3, 1, ROWS), "feature": np.log(score) + random.normal(size=ROWS)}
    return pd.DataFrame({"label": label, "score": score, "shop": shop, **columns})


def broken(rows, where):
    rows.loc[where, "score"] = np.random.default_rng(0).permutation(rows.score[where])
    return rows


def explained(rows, reference):
    columns = ColumnOptions(score="score", label="label")
    with model_of(rows, columns) as model, model_of(reference, columns) as normal:
        found = explain_sets("m", model, normal)
    assert found["missing"] or sum(found["causes"].values()) == approx(found["auc"] - found["baseline_auc"])
    return found, [one["where"] for one in found["slices"]]


def test_the_change_splits_exactly_over_weighted_and_tied_rows():
    random, sides, aucs = np.random.default_rng(1), [], []
    for spread in (1.8, 1):
        (labels, scores), weights = calibrated(random, 500, spread), random.random(500)
        sides.append(Rows(scores.round(1), labels, weights, weights**2, np.zeros(500, int)))
        aucs.append(roc_auc_score(labels, scores.round(1), sample_weight=weights))
    within, mix = Placed(*sides).within_and_mix(random.integers(2, size=1000), 2)
    assert within.sum() + mix[0] == approx(aucs[1] - aucs[0])


@pytest.mark.parametrize(
    ("where", "slices"),
    [
        ("country == 'a' and device == 'b'", [{"country": "a", "device": "b"}]),
        ("amount >= 47", [{"amount": {"from": approx(47, rel=0.1), "to": None}}]),
        ("15 <= amount < 30", [{"amount": {"from": approx(15, rel=0.2), "to": approx(30, rel=0.2)}}]),
        ("country == 'a' or amount < 4", [{"country": "a"}, {"amount": {"from": None, "to": approx(4, rel=0.3)}}]),
        ("index % 3 == 0", []),
    ],
)
def test_it_names_the_fewest_slices_that_broke(where, slices):
    rows = frame(1)
    found, named = explained(broken(rows, rows.eval(where)), frame(2))
    assert (found["cause"], named) == ("model", slices)
    assert found["auc"] == approx(roc_auc_score(rows.label, rows.score))


def test_more_of_a_hard_slice_is_the_population():
    found, named = explained(frame(1, hard=0.5), frame(2))
    assert (found["cause"], named) == ("population", [{"shop": "new"}])


def test_a_slice_has_moved_only_if_it_does_more_than_go_with_the_score():
    random = np.random.default_rng(1)
    risk, is_new = random.normal(size=40_000), np.arange(40_000) >= 20_000
    goes_with_it, is_flat = risk + random.normal(size=len(risk)) < 0, random.random(len(risk)) < 0.3
    for harder, which, has_moved in ((is_new, goes_with_it, False), (is_new & is_flat, is_flat, True)):
        scores = 1 / (1 + np.exp(1.5 - risk * np.where(harder, 1.2, 1.8)))
        labels, ones = (random.random(len(risk)) < scores).astype(int), np.ones(20_000)
        placed = Placed(*(Rows(scores[side], labels[side], ones, ones, ones) for side in (~is_new, is_new)))
        assert (placed.movement(which) >= 3) == has_moved


def test_a_cut_off_is_the_labels():
    rows = frame(1)
    found, named = explained(rows.assign(label=rows.label.where(rows.score < 0.5)), frame(2))
    assert (found["cause"], named) == ("labels", [])
    assert abs(found["causes"]["model"]) < 0.02


def test_no_change_and_too_few_labels_get_no_story():
    found, named = explained(frame(1), frame(2))
    assert (found["cause"], named) == (None, [])
    assert "20 are needed" in explained(frame(1)[:40], frame(2))[0]["sentences"][0]


def test_ids_text_and_what_follows_from_the_outcome_or_the_score_are_never_searched():
    def with_more(rows, first):
        numbers = first + np.arange(ROWS)
        return rows.assign(
            seq=numbers,
            mail=[f"{number % 30}@example.com" for number in numbers],
            user_id=numbers % 997,
            refund=rows.label * (numbers % 3 > 0) * rows.amount,
            code=np.where((rows.label == 1) & (numbers % 10 == 0), "10.4", None),
            band=np.where(rows.score > 0.4, "high", "low"),
        )

    rows = frame(1)
    found, named = explained(with_more(broken(rows, rows.country == "a"), ROWS), with_more(frame(2), 0))
    assert named == [{"country": "a"}]
    assert "everywhere" not in found["sentences"][2]
    assert all(f"{name}, which is" in found["notes"][0] for name in ("mail", "user_id", "refund", "code", "band"))


def test_a_slice_whose_scores_have_shifted_is_searched_and_not_taken_for_another_model():
    rows = frame(1, hard=0)
    rows.loc[rows.country == "a", "score"] /= 20
    assert explain_data(rows, frame(2, hard=0), ColumnOptions())["slices"][0]["where"]["country"] == "a"
