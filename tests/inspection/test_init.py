"""What `init` makes of tables as people have them."""

import numpy as np
import pytest
import sqlalchemy as sa

from monitor.errors import AucmonError
from monitor.inspection.mapping import tables
from monitor.inspection.mapping.choice import DoubtError
from monitor.source.session import Session
from monitor.times import DAY, HOUR, MINUTE, SECOND, to_datetime
from tests.inspection.conftest import Desk
from tests.support.site import START, TIME
from tests.support.streams import probabilities

ROWS = 600


def moments(ages):
    return [None if np.isnan(age) else to_datetime(START - int(age)).replace(tzinfo=None) for age in ages]


def stream(rows=ROWS, since=20 * DAY, until=MINUTE, ratio=0.3):
    labels, scores = probabilities(np.random.default_rng(1), rows, positive_ratio=ratio)
    times = moments(np.linspace(since, until, rows))
    return {"id": np.arange(rows), "score": scores, "label": labels, "predicted_at": times}


def renamed(columns, **names):
    return {names.get(name, name): values for name, values in columns.items() if names.get(name, name)}


def windows(model):
    return [window.name for window in model.windows]


@pytest.mark.parametrize("typed", [True, False], ids=["typed", "all text"])
def test_a_fraud_table_is_understood_and_its_config_works(any_desk, typed):
    random, columns = np.random.default_rng(2), stream(3000)
    ages = np.linspace(20 * DAY, MINUTE, 3000) - random.uniform(0, 2 * DAY, 3000)
    payments = {
        "customer_id": random.integers(0, 300, 3000),
        "payment_id": columns["id"],
        "amount": random.uniform(0, 1, 3000),
        "is_mobile": random.integers(0, 2, 3000),
        "country": random.choice(["de", "fr", "us"], 3000),
        "fraud_probability": columns["score"],
        "predicted_fraud": (columns["score"] > 0.5).astype(int),
        "is_fraud": [bool(label) if age > 0 else None for label, age in zip(columns["label"], ages, strict=True)],
        "created_at": columns["predicted_at"],
        "decided_on": moments(np.where(ages > 0, ages, np.nan)),
        "app_version": random.choice(["7", "8"], 3000),
        "model_version": ["1.10"] * 3000,
    }
    types = {"payment_id": sa.BigInteger, "fraud_probability": sa.Float, "is_fraud": sa.Boolean}
    any_desk.load("customers", {"id": [1], "name": ["a"], "created_at": columns["predicted_at"][:1]})
    any_desk.load("payments", payments, types | {"created_at": TIME, "decided_on": TIME} if typed else None)
    model = any_desk.init()
    assert model.source.table == "payments"
    assert model.columns.model_dump(exclude_none=True) == {
        "id": ("payment_id",),
        "score": "fraud_probability",
        "label": "is_fraud",
        "predicted_at": "created_at",
        "labeled_at": "decided_on",
        "version": "model_version",
    }
    assert (model.maturity, windows(model), model.segments) == (2 * DAY, ["1d", "7d", "30d"], ())
    assert "# segments: [is_mobile, country]" in any_desk.text
    checked = any_desk.check()
    assert (checked.status, checked.line("rows").split()[0], checked.line("rejected")) == (0, "3,000", "none")


@pytest.mark.parametrize(
    ("yes", "no", "other", "classes"),
    [
        ("1.0", "0.0", "0.5", {"ignore": ("0.5",)}),
        ("Y", "N", "NA", {"ignore": ("na",)}),
        ("Poor", "Good", "", {"positive": ("poor",), "negative": ("good",)}),
        ("fraud", "not fraud", "pending", {"positive": ("fraud",), "negative": ("not fraud",), "ignore": ("pending",)}),
        ("2", "1", "", {"positive": ("2",), "negative": ("1",)}),
    ],
)
def test_classes_come_from_the_labels_words_or_rarity(desk, yes, no, other, classes):
    columns = stream()
    desk.load("t", columns | {"label": [other] * 10 + [yes if label else no for label in columns["label"][10:]]})
    assert desk.init().classes.model_dump(exclude_defaults=True) == classes
    assert desk.check().line("rejected") == "none"


@pytest.mark.parametrize("spelling", ["{}", "p_{}", ".pred_{}", "{} probability"])
def test_columns_named_after_the_labels_make_a_multiclass_model(desk, spelling):
    random, names = np.random.default_rng(3), ["cat", "dog", "red fox"]
    shares = random.dirichlet([1, 1, 1], ROWS)
    scores = {spelling.format(name): shares[:, index] for index, name in enumerate(names)}
    said = {"pred": np.take(names, shares.argmax(axis=1)), "animal": [random.choice(names, p=row) for row in shares]}
    desk.load("t", renamed(stream(), score=None, label=None) | scores | said)
    model = desk.init()
    assert (model.columns.score, model.columns.label) == (dict(zip(names, scores, strict=True)), "animal")
    assert desk.check().status == 0


def test_of_two_complementary_scores_the_positive_class_has_its_own(desk):
    columns = stream()
    both = {
        "p_ham": 1 - columns["score"],
        "p_spam": columns["score"],
        "label": np.take(["ham", "spam"], columns["label"]),
    }
    desk.load("t", renamed(columns, score=None) | both)
    model = desk.init()
    assert (model.columns.score, model.classes.positive) == ("p_spam", ("spam",))


def test_without_a_telling_name_no_number_is_the_score_however_well_it_separates(desk):
    columns = stream()
    desk.load("t", {"age": np.random.default_rng(4).integers(20, 80, ROWS)} | renamed(columns, score="marker"))
    with pytest.raises(DoubtError, match="--score: age, marker"):
        desk.init()
    assert desk.init(score="MARKER").columns.score == "marker"


def test_an_upside_down_score_is_pointed_out_and_never_turned(desk):
    columns = stream()
    desk.load("t", columns | {"score": (800 - 500 * columns["score"]).astype(int)})
    assert desk.init().higher_score_means == "positive"
    assert "# higher_score_means: negative" in desk.text
    assert "below 0.5" in desk.text


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ({"since": 400 * DAY, "until": 300 * DAY}, ["all"]),
        ({"rows": 60}, ["all"]),
        ({"rows": 600}, ["7d", "30d", "all"]),
        ({"rows": 6000, "since": DAY}, ["1h", "1d", "7d", "30d"]),
        ({"rows": 6000, "since": 2 * DAY, "until": DAY}, ["7d", "30d"]),
        ({"rows": 6000, "since": SECOND, "until": SECOND}, ["7d", "30d"]),
        ({"rows": 0}, ["all"]),
    ],
    ids=["old", "tiny", "small", "busy", "a day behind", "one batch", "empty"],
)
def test_windows_are_those_that_will_have_labels(desk, shape, expected):
    desk.load("t", stream(**shape))
    assert windows(desk.init()) == expected


def test_labels_loaded_in_one_go_give_no_maturity(desk):
    desk.load("t", stream() | {"labeled_at": moments([HOUR] * ROWS)})
    assert (desk.init().maturity, desk.model.columns.labeled_at) == (0, "labeled_at")
    assert "written in one go" in desk.text


def test_a_label_that_is_only_ever_positive_implies_negatives(desk):
    columns = stream(since=90 * DAY)
    desk.load("t", columns | {"label": [1 if label else None for label in columns["label"]]})
    assert (desk.init().unlabeled, desk.model.maturity) == ("negative", 30 * DAY)


def test_epoch_numbers_are_times_only_under_a_name_that_says_so(desk):
    seconds = (START - np.linspace(DAY, 0, ROWS)).astype(int) // SECOND
    columns = {"phone": seconds + 7} | renamed(stream(), predicted_at=None) | {"ts": seconds * 1000}
    desk.load("t", columns, {"phone": sa.BigInteger, "ts": sa.BigInteger})
    assert desk.init().columns.predicted_at == "ts"
    assert "timezone" not in desk.text


def test_times_ahead_of_the_clock_call_the_zone_into_question(desk):
    desk.load("t", stream(since=DAY, until=-5 * HOUR))
    desk.init()
    assert "ahead: name their zone" in desk.text


def test_rows_without_an_id_are_told_apart_by_their_other_columns(desk):
    columns = renamed(stream(), id=None) | {"predicted_at": ["2026-03-01"] * ROWS, "score": [0.2, 0.7] * (ROWS // 2)}
    desk.load("t", columns | {"team": np.arange(ROWS) // 2 * 7})
    assert set(desk.init().columns.id) == {"predicted_at", "score", "team"}
    assert desk.check().line("rows").startswith(f"{ROWS} ")


def test_rows_that_are_alike_in_everything_are_numbered(any_desk):
    any_desk.load("t", renamed(stream(), id=None) | {"predicted_at": ["2026-03-01"] * ROWS, "score": [0.2, 0.7] * 300})
    assert any_desk.init().columns.id is None
    assert any_desk.check().line("rows").startswith(f"{ROWS} ")


def test_an_id_that_repeats_across_predictions_is_not_trusted(desk):
    desk.load("t", stream() | {"id": np.arange(ROWS) % 50})
    assert desk.init().columns.id == ("predicted_at", "score")


@pytest.mark.parametrize("sampled", [200, ROWS], ids=["within one batch", "across batches"])
def test_customers_that_are_scored_again_keep_every_prediction(desk, monkeypatch, sampled):
    monkeypatch.setattr(tables, "MAX_ROWS", sampled)
    monkeypatch.setattr(tables, "_MIN_ROWS", sampled)
    batches = {"customer_id": np.arange(ROWS) % 200, "predicted_at": moments((3 - np.arange(ROWS) // 200) * DAY)}
    desk.load("churn", renamed(stream(), id=None) | batches)
    assert desk.init().columns.id == ("customer_id", "predicted_at")
    assert desk.check().line("rows").startswith(f"{ROWS} ")


def test_an_id_need_not_be_named_after_the_table(desk):
    desk.load("t", renamed(stream(), id="order_id"))
    assert desk.init().columns.id == ("order_id",)


def test_a_customers_id_stands_alone_where_a_label_table_is_joined_on_it(desk):
    columns = stream()
    desk.load("churn_scores", renamed(columns, id="customer_id", label=None))
    desk.load("outcomes", {"customer_id": columns["id"], "label": columns["label"]})
    assert desk.init().columns.id == desk.model.label_source.columns.id == ("customer_id",)


def test_an_id_may_repeat_for_corrections_and_across_versions(desk):
    once = stream() | {"version": ["a"] * ROWS}
    desk.load("t", {name: [*values] * 3 for name, values in once.items()} | {"version": ["a", "a", "b"] * ROWS})
    assert desk.init().columns.id == ("id",)


@pytest.mark.parametrize("has_label", [True, False], ids=["labels", "chargebacks"])
def test_labels_in_a_table_of_their_own(desk, has_label):
    columns = stream(since=60 * DAY)
    known = np.flatnonzero(columns["label"] | has_label)[:-20]
    arrivals = moments(np.linspace(60 * DAY, MINUTE, ROWS)[known] - 30 * HOUR)
    outcomes = {"id": known + 5000, "payment_id": known, "label": columns["label"][known], "created_at": arrivals}
    desk.load("payments", renamed(columns, label=None) | {"is_mobile": np.arange(ROWS) % 2})
    desk.load("chargebacks", outcomes if has_label else renamed(outcomes, label=None))
    model = desk.init()
    found = model.label_source.columns
    assert (found.id, found.label, found.labeled_at) == (("payment_id",), "label" if has_label else None, "created_at")
    assert (model.maturity, model.unlabeled) == (2 * DAY, "ignore" if has_label else "negative")
    assert desk.check().line("classes").startswith(f"{columns['label'][known].sum()} positive")


def test_of_several_tables_a_copy_is_no_rival_and_another_model_is(desk):
    for name in ("churn_scores", "fraud_predictions_old"):
        desk.load(name, stream())
    assert desk.init().source.table == "churn_scores"
    assert desk.init("FRAUD_predictions_old").source.table == "FRAUD_predictions_old"
    desk.load("fraud_scores", stream())
    with pytest.raises(DoubtError, match="--table: churn_scores, fraud_scores"):
        desk.init()


def test_a_table_in_another_schema_is_found(tmp_path, postgres_url):
    desk = Desk(tmp_path, postgres_url)
    desk.load("t", stream())
    with desk.engine.begin() as connection:
        connection.exec_driver_sql('CREATE SCHEMA "ML.v2"; ALTER TABLE t SET SCHEMA "ML.v2"')
    assert desk.init().source.table == '"ML.v2".t'
    assert desk.check().status == 0


@pytest.mark.parametrize(
    "text", ["${HOME}", "$${A:-b}", "a: b # c", "x\nstate: y", "null", "'\"", "[*&]", "é\u2028\x1b"]
)
def test_names_and_values_from_the_database_stay_text(desk, text):
    columns = stream()
    labels = [f"{text} bad" if label else f"{text} ok" for label in columns["label"]]
    columns |= {"label": labels, text: np.arange(ROWS) % 3}
    desk.load(f"t.{text}", renamed(columns, score=f" score {text}"))
    assert desk.init().classes.positive == (f"{text} bad".lower(),)
    assert desk.text.replace("\n", "").isprintable()
    checked = desk.check()
    assert (checked.status, checked.line("rejected")) == (0, "none")


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (renamed(stream(), predicted_at=None), "no column of times"),
        (stream() | {"predicted_at": ["01/02/2024"] * ROWS}, "several ways.*01/02/2024"),
        (renamed(stream(), label=None), "no column that looks like a label"),
        (renamed(stream(), score=None), "could be a score"),
    ],
)
def test_what_a_table_lacks_is_named(desk, columns, cause):
    desk.load("t", columns)
    with pytest.raises(AucmonError, match=cause):
        desk.init()


def test_a_large_table_is_measured_from_its_two_ends_alone(any_desk, monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 2000)
    types = {"id": sa.Integer, "score": sa.Double, "predicted_at": TIME}
    any_desk.load("t", stream(8000, since=40 * DAY), types, indexed=["id"] * any_desk.url.startswith("mysql"))
    statements, rows = [], Session.rows
    monkeypatch.setattr(Session, "rows", lambda session, sql: statements.append(sql) or rows(session, sql))
    assert windows(any_desk.init()) == ["1d", "7d", "30d"]
    assert "a sample of 2,000 rows" in any_desk.text
    assert "The sampled predictions run from" in any_desk.text
    assert "to 2026-03-02, lately about 200 a day" in any_desk.text
    reads = [sql for sql in statements if sql.startswith("SELECT") and "1 = 0" not in sql and "pg_" not in sql]
    assert all("LIMIT" in sql for sql in reads)
