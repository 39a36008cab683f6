"""For logs as they are really laid out, `init` gives scikit-learn's figure or says what it cannot tell."""

import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from monitor.inspection.check.hazards import find_hazards
from monitor.inspection.mapping import tables
from monitor.inspection.mapping.choice import ColumnOptions, DoubtError, UnsuitableError
from monitor.inspection.without_config import model_of
from monitor.times import DAY, to_datetime
from tests.inspection import logs
from tests.inspection.conftest import Desk
from tests.inspection.logs import (
    COIN,
    ID,
    KEYS,
    LABEL,
    LAYOUTS,
    LEANED_ON,
    NOISE,
    PLAIN,
    RIGHT,
    ROWS,
    SCORE,
    TIME,
    WEAK,
)
from tests.support.site import START

FEATURES = KEYS | {"amount": 500 * NOISE}
_NO_CLASS = ("without", "predictions:")


def store(desk, layout):
    for name, columns in layout.items():
        desk.store(name, columns)


def assert_right(desk, right, **options):
    desk.init(**options)
    assert desk.figures() == approx(right, abs=1e-3), desk.text
    assert right[0] == sum(
        int(rows) for rows, of in re.findall(r"[:,] (\d+) ([^\s,]+)", desk.summary) if of not in _NO_CLASS
    )
    assert f"AUC {right[1]:.3f}" in desk.summary


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_gives_the_right_figure_unasked_and_check_finds_no_hazard_in_it(desk, name):
    store(desk, LAYOUTS[name][0])
    assert_right(desk, LAYOUTS[name][1])
    assert [note.text for note in find_hazards(desk.model, START)] == []


@pytest.mark.parametrize(
    "name",
    [
        "a confidence inside JSON",
        "three logits",
        "BigQuery ML",
        "Debezium",
        "a row for each of three classes",
        "Fivetran",
        "a log with a flag",
        "a placeholder for a failed call",
    ],
)
def test_the_sql_that_a_layout_needs_runs_on_each_database(any_desk, name):
    store(any_desk, LAYOUTS[name][0])
    assert_right(any_desk, LAYOUTS[name][1])


def test_a_response_that_is_no_json_is_one_rejected_row(any_desk):
    answers = logs.as_json(lambda score: {"score": score}, SCORE)
    any_desk.store("t", KEYS | {"label": LABEL, "response": ["upstream timed out", *answers[1:]]})
    any_desk.init()
    assert any_desk.figures()[0] == ROWS - 1


@pytest.mark.parametrize(
    ("columns", "option", "candidates", "answer"),
    [
        (KEYS | {"label": LABEL, "score_a": SCORE, "score_b": NOISE}, "score", ["score_a", "score_b"], "score_a"),
        (KEYS | {"label": LABEL, "credit_score": 500 * NOISE, "xgb": SCORE}, "score", ["xgb", "credit_score"], "xgb"),
        (
            KEYS | {"score": SCORE, "owner": (SCORE + NOISE > 1) * 1, "repaid": LABEL},
            "label",
            ["owner", "repaid"],
            "repaid",
        ),
        (
            PLAIN | {"label": np.take(["kept", "left"], LABEL), "score": 1 - SCORE},
            "positive",
            ["kept", "left"],
            ("kept",),
        ),
        (
            KEYS | {"label": logs.SAID, "score": logs.CONFIDENCE, "is_spam": LABEL},
            "label",
            ["label", "is_spam"],
            "is_spam",
        ),
        (
            KEYS | {"label": logs.SAID ^ (logs.ID % 70 == 0), "score": SCORE, "is_fraud": LABEL},
            "label",
            ["label", "is_fraud"],
            "is_fraud",
        ),
        (
            KEYS | {"label": [f"LABEL_{each}" for each in logs.SAID], "score": logs.CONFIDENCE, "gold": LABEL},
            "label",
            ["label", "gold"],
            "gold",
        ),
        (
            KEYS | {"label": logs.WORDS[(SCORE > 0.4 + 0.1 * COIN) * 1], "score": SCORE, "analyst": logs.WORDS[LABEL]},
            "label",
            ["label", "analyst"],
            "analyst",
        ),
        (KEYS | {"label": LABEL, "ip_score": NOISE, "pct": 100 * SCORE}, "score", ["pct", "ip_score"], "pct"),
        *(
            (KEYS | {"is_fraud": LABEL, name: feature, "m3": output}, "score", ["m3", name], "m3")
            for name, feature, output in (
                ("risk_score", WEAK, SCORE),
                ("risk_score", (LABEL + 2 + 2 * NOISE) / 5, SCORE),
                ("risk_score", WEAK, np.log(SCORE / (1 - SCORE))),
                ("fraud_score", WEAK, SCORE),
                ("score", (300 * WEAK).astype(int), SCORE),
            )
        ),
        (
            KEYS | {"label": LABEL, "risk_score": WEAK, "reply": logs.as_json(lambda score: [score], SCORE)},
            "score",
            ["reply_0", "risk_score"],
            "reply_0",
        ),
        *(
            (KEYS | {"loan_score": SCORE, name: LEANED_ON, "repaid": LABEL}, "label", [name, "repaid"], "repaid")
            for name in ("has_loan", "is_default", "fraud_on_file", "married")
        ),
        (FEATURES | {"score": SCORE, "relapse": LABEL}, "label", ["relapse"], "relapse"),
        (KEYS | {"is_fraud": LABEL, "p_legit": 1 - SCORE}, "positive", ["0", "1"], ("0",)),
        (
            KEYS | {"score": SCORE, "result": (logs.SAID == LABEL) * 1, "churn_30d": LABEL},
            "label",
            ["result", "churn_30d"],
            "churn_30d",
        ),
        (
            KEYS | {"churn_score": SCORE, "churned_30d": LABEL * COIN, "churned_90d": LABEL},
            "label",
            ["churned_30d", "churned_90d"],
            "churned_90d",
        ),
        (KEYS | {"label": LABEL, "proba_0": 1 - SCORE}, "positive", ["0", "1"], ("0",)),
        (
            KEYS | {"score": SCORE, "has_car": (SCORE + NOISE > 1) * 1, "gekauft": np.take(["nein", "ja"], LABEL)},
            "label",
            ["has_car", "gekauft"],
            "gekauft",
        ),
        (PLAIN | {"created_at": [TIME[-1]] * ROWS, "paid_at": TIME}, "time", ["created_at", "paid_at"], "paid_at"),
        ({"ts": [TIME[-1]] * ROWS, "paid": TIME, "score": SCORE, "label": LABEL}, "time", ["ts", "paid"], "paid"),
        (PLAIN | {"event_time": logs.later(days=-3)}, "time", ["created_at", "event_time"], "created_at"),
        ({"id": ID, "score": SCORE, "label": LABEL, "_loaded_at": TIME}, "time", ["_loaded_at"], "_loaded_at"),
    ],
)
def test_a_doubt_names_the_candidates_and_the_option_that_settles_it(desk, columns, option, candidates, answer):
    desk.store("t", columns)
    with pytest.raises(DoubtError) as raised:
        desk.init()
    assert (raised.value.option, raised.value.candidates) == (option, candidates)
    assert_right(desk, RIGHT, **{option: answer})


def test_thirty_classes_are_all_found(desk):
    random = np.random.default_rng(0)
    kind = np.arange(ROWS) % 30
    odds = np.exp(random.normal(size=(ROWS, 30)) / 2 + 2 * np.eye(30)[kind])
    shares = odds / odds.sum(axis=1, keepdims=True)
    desk.store("t", KEYS | {"label": kind} | {f"prob_{at}": shares[:, at] for at in range(30)})
    desk.init()
    assert desk.figures() == approx((ROWS, logs.roc_auc_score(kind, shares, multi_class="ovr")), abs=1e-3)


def test_a_model_whose_favourite_class_never_changes_is_not_taken_for_a_copy_of_its_labels(desk):
    shares = (logs.SHARES + np.eye(3)[0]) / 2
    desk.store("t", KEYS | {"label": logs.KIND} | {f"prob_{at}": shares[:, at] for at in range(3)})
    assert_right(desk, logs.RIGHT_OF_THREE)


def test_two_tables_of_labels_are_a_doubt(desk):
    store(desk, {"t": KEYS | {"score": SCORE}, "labels": {"id": ID, "label": LABEL}})
    desk.store("feedback", {"id": ID, "outcome": np.where(NOISE < 0.1, COIN, LABEL)})
    with pytest.raises(DoubtError, match=r"--label: feedback\.outcome, labels\.label"):
        desk.init("t")
    assert_right(desk, RIGHT, label="labels.label")


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        (logs.one(PLAIN | {"label": logs.SAID}), "follows from score in every row"),
        (logs.one(KEYS | {"score": SCORE, "is_mobile": COIN}), "no column of t is named like a label"),
        (logs.one(FEATURES | {"score": SCORE, "is_mobile": LEANED_ON}), "or a feature that the model leans on"),
        (logs.one(FEATURES | {"score": SCORE, "fraud_on_file": LEANED_ON}), "or a feature that the model leans on"),
        (logs.one(FEATURES | {"score": SCORE / 5, "verified": LEANED_ON}), "or a feature that the model leans on"),
        (
            {"t": KEYS | {"score": SCORE, "user_id": ID}, "users": {"user_id": ID, "fraud_on_file": LEANED_ON}},
            "no other table",
        ),
        (
            logs.one(KEYS | {"label": LABEL, "predicted": logs.SAID, "log_prob": np.log(logs.CONFIDENCE)}),
            "is no probability",
        ),
        (
            logs.one(PLAIN | {"score": [f"{each:.2%}" for each in SCORE], "credit_score": 500 * NOISE}),
            "does not hold numbers",
        ),
        (
            logs.one(KEYS | {"label": logs.KIND} | {f"prob_{k}": np.sort(logs.SHARES)[:, 2 - k] for k in range(3)}),
            "like scores by rank and not by class",
        ),
        (
            logs.one(
                logs.rows_of(PLAIN, np.r_[ID - 1, ID - 1])
                | {"score": np.r_[NOISE, SCORE], "is_shadow": np.repeat([1, 0], ROWS)}
            ),
            "one for each is_shadow",
        ),
        (logs.one(KEYS | {"label": LABEL, "actual_score": LABEL * 1.0, "latency_ms": NOISE}), "named like a score"),
        (logs.one(KEYS | {"label": LABEL, "confidence": logs.CONFIDENCE}), "a class that no column holds"),
        (
            logs.one(KEYS | {"score": SCORE, "action": logs.SAID, "outcome": (logs.SAID == LABEL) * 1}),
            "outcome only says whether action was right",
        ),
        (logs.one(KEYS | {"label": logs.KIND, "score": SCORE}), "which values of label a high score means"),
        (
            logs.one(KEYS | {"label": logs.KIND, "pred": logs.SHARES.argmax(1), "confidence": logs.SHARES.max(1)}),
            "only the confidence in pred, which has 3 classes",
        ),
        (
            logs.one(
                {
                    "created_at": TIME,
                    "label": LABEL,
                    "response": logs.as_json(lambda n: {"predictions": [0.2] * (n + 1)}, COIN),
                }
            ),
            "batch of predictions",
        ),
        ({"t": KEYS | {"score": SCORE}, "tickets": KEYS | {"confidence": NOISE, "true_label": COIN}}, "no other table"),
        ({"t": KEYS | {"score": SCORE, "user_id": ID}, "users": {"user_id": ID, "churned": COIN}}, "no other table"),
        ({"t": KEYS | {"score": SCORE}, "emails": {"id": ID, "label": COIN}}, "no other table"),
        ({"t": KEYS | {"score": SCORE}, "labels": {"id": ID + ROWS, "label": LABEL}}, "no other table"),
    ],
)
def test_what_would_give_a_believable_wrong_figure_is_refused(desk, layout, cause):
    store(desk, layout)
    with pytest.raises((DoubtError, UnsuitableError), match=cause):
        desk.init("t")


@pytest.mark.parametrize("rows", [6, ROWS])
@pytest.mark.parametrize("score", [NOISE, 1 - SCORE, np.full(ROWS, 0.5)], ids=["useless", "upside down", "constant"])
def test_a_plain_reading_stands_however_bad_the_model(desk, score, rows):
    desk.store("t", logs.rows_of(PLAIN | {"score": score, "is_mobile": (score + SCORE > 1) * 1}, slice(rows)))
    columns = desk.init().columns
    assert (columns.id, columns.score, columns.label) == (("id",), "score", "label")


@pytest.mark.parametrize("name", ["relapse", "is_bot", "repaid"])
def test_in_a_log_without_features_the_one_column_that_the_score_predicts_is_the_label(desk, name):
    desk.store("t", KEYS | {"score": SCORE / 5, name: LABEL})
    assert_right(desk, RIGHT)


def test_a_column_that_the_newest_rows_lack_is_the_outcome(desk):
    desk.store("t", KEYS | {"score": SCORE, "smoker": LEANED_ON, "relapse": LABEL[:340].tolist() + [None] * 60})
    assert desk.init().columns.label == "relapse"


@pytest.mark.parametrize("name", ["DEPLOYMENT_NAME", "model_uri", "registered_model_name", "ModelType"])
def test_a_fleet_is_found_under_a_registrys_names(desk, name):
    desk.store("t", PLAIN | {name: np.take(["fraud", "churn"], COIN)})
    assert desk.init().for_each == name


def test_the_outcome_that_a_score_is_named_after_stands_however_bad_the_model(desk):
    desk.store("t", KEYS | {"fraud_score": NOISE, "is_new": (NOISE + SCORE > 1) * 1, "is_fraud": LABEL})
    assert desk.init().columns.label == "is_fraud"


@pytest.mark.parametrize(
    ("columns", "rows", "predictions"),
    [
        (KEYS | {"label": LABEL, "verdict": logs.SAID, "confidence": logs.CONFIDENCE}, 40, 40),
        (LAYOUTS["a row for each of two classes"][0]["t"], 16, 8),
        (PLAIN | logs.FEATURES, 15, 15),
    ],
    ids=["a confidence", "a row for each class", "features"],
)
def test_a_few_rows_are_read_as_many_would_be(desk, columns, rows, predictions):
    desk.store("t", logs.rows_of(columns, slice(rows)))
    assert_right(desk, (predictions, logs.roc_auc_score(LABEL[:predictions], SCORE[:predictions])))


@pytest.mark.parametrize("loader", ["_airbyte_extracted_at", "loaded_at", "__source_ts_ms", "insert_time"])
def test_a_loads_time_is_not_the_predictions(desk, loader):
    desk.store("t", {loader: [TIME[-1]] * ROWS} | PLAIN)
    assert (desk.init().columns.predicted_at, desk.model.maturity) == ("created_at", 0)


def test_the_points_that_give_a_score_are_no_id(desk):
    points = (200 * SCORE).astype(int)
    desk.store("t", PLAIN | {"points": points, "score": points / 200, "created_at": [TIME[-1]] * ROWS})
    assert desk.init().columns.id == ("id",)


def test_a_mark_of_deletion_counts_before_any_row_has_it(desk):
    desk.store("t", PLAIN | {"_sdc_deleted_at": [None] * ROWS})
    assert desk.init().source.where == "`_sdc_deleted_at` IS NULL"


@pytest.mark.parametrize("sampled", [3000, 10_000], ids=["in part", "whole"])
@pytest.mark.parametrize(("days", "covered", "maturity"), [(365, 1, 365), (80, 0.5, 90), (0, 0.3, 0)])
def test_labels_without_times_give_a_maturity_by_the_age_of_their_rows(
    desk, monkeypatch, sampled, days, covered, maturity
):
    monkeypatch.setattr(tables, "MAX_ROWS", sampled)
    random, ages = np.random.default_rng(1), np.linspace(1000, 0.1, 6000)
    known = (ages > days) & (random.random(6000) < covered)
    labels = [int(label) if has else None for label, has in zip(np.resize(LABEL, 6000), known, strict=True)]
    times = [to_datetime(START - int(age * DAY)).replace(tzinfo=None) for age in ages]
    desk.store("t", {"id": np.arange(6000), "score": np.resize(SCORE, 6000), "label": labels, "created_at": times})
    assert desk.init().maturity == maturity * DAY


def test_one_class_of_many_can_be_watched_against_the_rest(desk):
    store(desk, LAYOUTS["three columns and the largest"][0])
    assert_right(desk, (ROWS, logs.roc_auc_score(logs.KIND == 1, logs.SHARES[:, 1])), positive=("Dog",))


def test_a_column_named_model_is_asked_about(desk):
    desk.store("t", PLAIN | {"model": np.take(["golf", "polo"], COIN)})
    with pytest.raises(DoubtError, match="--for-each: model, none"):
        desk.init()
    assert [desk.init(for_each=said).for_each for said in ("model", "none")] == ["model", None]


def test_a_column_that_parts_the_scores_of_an_id_is_asked_about(desk):
    both = {"score": np.r_[SCORE, NOISE], "flavor": np.repeat(["a", "b"], ROWS)}
    desk.store("t", logs.rows_of(PLAIN, np.r_[ID - 1, ID - 1]) | both)
    with pytest.raises(DoubtError, match="--for-each: flavor, none"):
        desk.init()
    assert desk.init(for_each="flavor").columns.id == ("id",)
    assert f"a: {ROWS} predictions" in desk.summary
    desk.configure(source={"table": "t"}, columns={"predicted_at": "created_at", "labeled_at": None})
    assert "set for_each: flavor" in hazards(desk)[0]


def test_rows_that_each_have_their_own_label_are_several_models_and_not_classes(desk):
    both = {"score": np.r_[SCORE, NOISE], "label": np.r_[LABEL, COIN], "category": np.repeat(["a", "b"], ROWS)}
    desk.store("t", logs.rows_of(KEYS, np.r_[ID - 1, ID - 1]) | both)
    with pytest.raises(DoubtError, match="--for-each: category, none"):
        desk.init()
    desk.model = desk.init(for_each="category").member("a")
    assert desk.figures() == approx(RIGHT, abs=1e-3)


def test_a_models_name_on_a_column_that_parts_an_id_settles_it(desk):
    both = {"score": np.r_[SCORE, NOISE], "model": np.repeat(["a", "b"], ROWS)}
    desk.store("t", logs.rows_of(PLAIN, np.r_[ID - 1, ID - 1]) | both)
    assert (desk.init().for_each, desk.model.columns.id) == ("model", ("id",))


@pytest.mark.parametrize(
    ("columns", "name"),
    [
        ({"use_case": np.take(["checkout", "signup"], COIN)}, "use_case"),
        ({"kind": np.take(["fraud", "churn"], COIN)}, "kind"),
        ({"line": np.take(["cards", "loans"], COIN), "score": SCORE / (1 + 9 * COIN)}, "line"),
        ({"team": np.take(["a", "b"], COIN), "model_version": 10 * COIN + (ID > 200)}, "team"),
        ({"offer": ID % 2 + 7, "id": (ID - 1) // 2}, "offer"),
    ],
    ids=["a name", "values", "scales", "versions", "counters"],
)
def test_a_sign_of_several_models_is_asked_about(desk, columns, name):
    desk.store("t", PLAIN | columns)
    with pytest.raises(DoubtError, match=f"--for-each: {name}, none"):
        desk.init()
    assert desk.init(for_each=name).for_each == name
    version = {"version": "model_version"} if "model_version" in columns else {}
    desk.configure(source={"table": "t"}, columns={"predicted_at": "created_at", "labeled_at": None} | version)
    assert f"set for_each: {name}" in hazards(desk)[0]


@pytest.mark.parametrize(
    "columns",
    [
        {"country": np.take(["de", "fr"], COIN), "score": np.where(COIN, NOISE, SCORE / 3)},
        {"batch": np.where(ID > 200, "b", "a"), "id": ID % 200},
    ],
    ids=["a broken segment", "batches that start their ids afresh"],
)
def test_one_models_segments_are_no_fleet(desk, columns):
    desk.store("t", PLAIN | columns)
    assert (desk.init().for_each, desk.figures()[0]) == (None, ROWS)


@pytest.mark.parametrize("said", ["top_class", "intent", None])
@pytest.mark.parametrize("third", [1, 0.1], ids=["common", "rare"])
def test_the_top_probability_of_three_classes_is_no_score(desk, said, third):
    truth = np.where((logs.KIND == 2) & (third < NOISE), 0, logs.KIND)
    columns = KEYS | {"label": truth, "top_prob": logs.SHARES.max(1)}
    desk.store("t", columns | ({said: logs.SHARES.argmax(1)} if said else {}))
    with pytest.raises((UnsuitableError, DoubtError), match=f"the confidence in {said or 'a class'}"):
        desk.init()


def test_each_model_of_a_fleet_gets_its_own_labels(desk):
    keys = {"id": np.tile(logs.ID[: ROWS // 2], 2), "model_name": np.repeat(["a", "b"], ROWS // 2)}
    store(desk, {"t": KEYS | keys | {"score": SCORE}, "labels": keys | {"label": LABEL}})
    assert desk.init().label_source.columns.id == desk.model.columns.id == ("id", "model_name")
    assert not hazards(desk)
    desk.model = desk.model.member("b")
    assert desk.figures() == (ROWS // 2, pytest.approx(logs.roc_auc_score(LABEL[ROWS // 2 :], SCORE[ROWS // 2 :])))
    labels = {"table": "labels", "columns": {"labeled_at": None}}
    desk.configure(
        source={"table": "t"}, columns={"predicted_at": "created_at"}, label_source=labels, for_each="model_name"
    )
    assert "add model_name to the id on both sides" in hazards(desk)[0]


def test_releases_in_a_models_name_are_versions(desk):
    desk.store("t", PLAIN | {"model_name": np.take(["fraud-v1", "fraud-v2"], COIN)})
    assert desk.init().columns.version == "model_name"


def hazards(desk):
    return [note.text for note in desk.check().notes if note.misleads]


_JOINED = {"table": "ground_truth", "columns": {"id": "eventId", "labeled_at": None}}


@pytest.mark.parametrize(
    ("name", "columns", "said"),
    [
        ("the truth as a score", {"score": "actual_score", "label": "actual_label"}, "copy of the truth"),
        ("two numbered columns", {"score": "PREDICT_PROBA_0"}, "set columns.score to PREDICT_PROBA_1"),
        ("three numbered columns", {"score": "PREDICT_PROBA_1"}, "{0: PREDICT_PROBA_0, 1: PREDICT_PROBA_1, 2: "),
        ("a confidence", {"score": "confidence"}, "is the confidence in predicted_label"),
        (
            "a bureau's score beside the model's",
            {"score": "credit_score", "label": "default"},
            "not credit_score but pd",
        ),
        ("JSON inside JSON", {"score": "id"}, "inside JSON"),
        ("a label that is the score's cut", {}, "the model's own decision"),
        ("a flag before the outcome", {"score": "y_pred_proba", "label": "has_car"}, "but does repaid"),
        ("a feature that is named label", {"score": "churn_score"}, "but does churned"),
        ("a row for each of two classes", {"id": "row_id", "score": "prob"}, "a row for each value of label"),
        ("a change log with a loader's id", {"id": "_dlt_id"}, "rows that share transaction_id"),
        ("Fivetran", {}, f"_fivetran_deleted marks {logs.GONE.sum()} of {ROWS}"),
        ("a placeholder for a failed call", {}, f"score is -1 in {logs.GONE.sum()} sampled rows"),
        ("Airbyte", {"predicted_at": "_airbyte_extracted_at"}, "set columns.predicted_at to created_at"),
    ],
)
def test_check_finds_the_same_hazards_in_a_config_written_by_hand(desk, name, columns, said):
    store(desk, LAYOUTS[name][0])
    classes = {"classes": {"positive": "fraud", "negative": "legit"}} if "truth" in name else {}
    desk.configure(
        source={"table": "t"}, columns={"predicted_at": "created_at", "labeled_at": None} | columns, **classes
    )
    assert any(said in text for text in hazards(desk))


def test_check_takes_a_probability_of_any_name_and_not_the_feature_beside_it(desk):
    desk.store("t", KEYS | logs.FEATURES | {"xgb": SCORE, "label": LABEL})
    for score, found in (("xgb", []), ("credit_score", ["the model's output seems to be not credit_score but xgb"])):
        desk.configure(
            source={"table": "t"}, columns={"score": score, "predicted_at": "created_at", "labeled_at": None}
        )
        assert hazards(desk) == found


def test_check_finds_a_label_that_says_whether_the_model_was_right(desk):
    desk.store("t", PLAIN | {"predicted": logs.SAID, "label": (logs.SAID == LABEL) * 1})
    desk.configure(source={"table": "t"}, columns={"predicted_at": "created_at", "labeled_at": None})
    assert "label only says whether predicted was right" in hazards(desk)[0]


def test_check_names_the_id_that_joins(desk):
    store(desk, LAYOUTS["labels under the other id"][0])
    columns = {"id": "eventId", "score": "endpointOutput", "predicted_at": "inferenceTime"}
    desk.configure(source={"table": "t"}, columns=columns, label_source=_JOINED)
    assert "set columns.id to inferenceId" in hazards(desk)[0]


def test_check_finds_another_models_labels(desk):
    store(desk, {"t": KEYS | {"score": SCORE}, "tickets": KEYS | {"confidence": NOISE, "label": COIN}})
    labels = {"table": "tickets", "columns": {"labeled_at": None}}
    desk.configure(source={"table": "t"}, columns={"predicted_at": "created_at"}, label_source=labels)
    assert "another model's" in hazards(desk)[0]


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({"model_name": np.take(["fraud", "churn"], COIN)}, "set for_each: model_name"),
        ({"label": LABEL[:170].tolist() + [None] * 230}, "set maturity: 3d"),
    ],
)
def test_check_finds_pooled_models_and_labels_past_every_window(desk, columns, said):
    desk.store("t", PLAIN | columns)
    desk.configure(source={"table": "t"}, columns={"predicted_at": "created_at", "labeled_at": None}, windows="1d")
    assert said in hazards(desk)[0]


def test_native_json_beside_columns_of_other_types(tmp_path, postgres_url):
    desk = Desk(tmp_path, postgres_url)
    store(desk, LAYOUTS["BigQuery ML"][0])
    with desk.engine.begin() as connection:
        connection.exec_driver_sql(
            """ALTER TABLE t ALTER predicted_churned_probs TYPE jsonb USING predicted_churned_probs::jsonb,
            ADD embedding float8[] DEFAULT '{0.5,1}', ADD took interval DEFAULT '1s', ADD raw bytea DEFAULT 'x'"""
        )
    assert_right(desk, RIGHT)


@pytest.mark.parametrize(
    ("columns", "ids"),
    [({"id": ID, "y_true": LABEL, "y_score": SCORE}, None), (logs.change_log({"id": ID, "score": SCORE}), "id")],
    ids=["plain", "a change log"],
)
def test_a_file_needs_no_time_and_an_id_only_to_merge_rows(tmp_path, columns, ids):
    pd.DataFrame(columns).to_csv(path := tmp_path / "t.csv", index=False)
    with model_of(path, ColumnOptions()) as model:
        assert (model.columns.id, model.columns.predicted_at) == (ids and (ids,), None)
