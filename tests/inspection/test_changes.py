"""Logs of changes as loaders write them: each prediction counts in its last state, unless it was deleted."""

import json
from datetime import datetime, timedelta

import numpy as np
import pytest

from monitor.inspection.mapping import tables
from monitor.inspection.mapping.choice import DoubtError
from monitor.inspection.mapping.sql import absent_sql, highest_sql
from tests.inspection.logs import (
    COIN,
    GONE,
    KEYS,
    LABEL,
    NOISE,
    PLAIN,
    RIGHT,
    RIGHT_OF_KEPT,
    ROWS,
    SCORE,
    TIME,
    change_log,
    later,
)
from tests.inspection.test_layouts import assert_right, hazards

NEVER = datetime(9999, 12, 31)  # noqa: DTZ001


def events():
    """Each prediction is inserted and labeled. Some labels are then corrected, and some predictions deleted."""
    for row, label in enumerate(LABEL.tolist()):
        labels = [None, *[1 - label] * int(NOISE[row] < 0.15), label, *[label] * int(GONE[row])]
        kinds = "I" + "U" * (len(labels) - 1 - GONE[row]) + "D" * int(GONE[row])
        for step, (kind, old, new) in enumerate(zip(kinds, [None, *labels], labels, strict=False)):
            own = {"id": row, "score": SCORE[row].item(), "created_at": TIME[row]}
            yield kind, own | {"label": old}, own | {"label": new}, step, TIME[row] + timedelta(minutes=step)


def columns_of(rows):
    return {name: [row[name] for row in rows] for name in rows[0]}


def log(mark, codes, time=None, counter=None):
    """`codes` are for an insert, an update and a delete, and then for the copy of a row before its update."""
    rows = []
    for kind, old, new, step, at in events():
        stamps = ({time: at} if time else {}) | ({counter: step} if counter else {})
        if kind == "U" and codes[3:]:
            rows.append(old | {mark: codes[3]} | stamps | ({counter: step - 1} if counter else {}))
        rows.append(new | {mark: codes["IUD".index(kind)]} | stamps)
    return columns_of(rows)


def history(start, end, never=None):
    rows = []
    for kind, _, new, _, at in events():
        if kind != "I":
            rows[-1][end] = at
        if kind != "D":
            rows.append(new | {start: at, end: never})
    return columns_of(rows)


def in_json(columns, name, *keys):
    nested = [json.dumps(dict(zip(keys, row, strict=True))) for row in zip(*map(columns.pop, keys), strict=True)]
    return columns | {name: nested}


def with_lsn(columns):
    return columns | {"__$start_lsn": [f"0x{row:020X}" for row in range(len(columns["id"]))]}


def with_flag(columns):
    del columns["opened"]
    flag = {"is_current": [end is None for end in columns.pop("until")]}
    return columns | flag


LOGS = {
    "Delta Lake": log("_change_type", ["insert", "update_postimage", "delete", "update_preimage"], "_commit_timestamp"),
    "Flink": log("rowkind", ["+I", "+U", "-D", "-U"], "updated_at"),
    "AWS DMS": log("Op", "IUD", "transact_ts"),
    "Datastream": in_json(
        log("change_type", ["INSERT", "UPDATE-INSERT", "DELETE"], counter="lsn"), "metadata", "change_type", "lsn"
    ),
    "a Snowflake stream": log("METADATA$ACTION", ["INSERT", "INSERT", "DELETE", "DELETE"], "captured_at"),
    "CollapsingMergeTree": log("Sign", [1, 1, -1, -1], counter="Version"),
    "ReplacingMergeTree": log("is_deleted", [0, 0, 1], counter="version"),
    "MaterializedPostgreSQL": log("_sign", [1, 1, -1], counter="_version"),
    "PeerDB": log("_peerdb_is_deleted", [0, 0, 1], counter="_peerdb_version"),
    "an audit trigger": log("action", ["INSERT", "UPDATE", "DELETE"], "action_tstamp"),
    "SQL Server": with_lsn(log("__$operation", [2, 4, 1, 3])),
    "a history with a flag": with_flag(history("opened", "until")),
    "a history with open ends": history("opened", "until"),
    "a history that ends in 9999": history("SysStartTime", "SysEndTime", NEVER),
}


@pytest.mark.parametrize("name", LOGS)
def test_a_log_is_read_unasked_and_check_tells_it_from_a_plain_reading(desk, name):
    desk.store("t", LOGS[name])
    assert_right(desk, RIGHT_OF_KEPT)
    assert not hazards(desk)
    desk.configure(source={"table": "t"}, columns={"predicted_at": "created_at", "labeled_at": None})
    assert any("source.where" in text for text in hazards(desk))


@pytest.mark.parametrize(
    "name", ["Delta Lake", "Datastream", "CollapsingMergeTree", "PeerDB", "SQL Server", "a history that ends in 9999"]
)
def test_the_condition_for_a_log_runs_on_each_database(any_desk, name):
    any_desk.store("t", LOGS[name])
    assert_right(any_desk, RIGHT_OF_KEPT)
    assert any_desk.engine.name != "postgresql" or " IN (SELECT" not in any_desk.model.source.where


@pytest.mark.parametrize("name", LOGS)
def test_a_log_of_labels_is_read_by_the_same_rules(desk, name):
    desk.store("t", {"id": np.arange(ROWS), "score": SCORE, "created_at": TIME})
    desk.store("labels", {key: values for key, values in LOGS[name].items() if key not in ("score", "created_at")})
    desk.init("t")
    assert desk.figures() == pytest.approx(RIGHT_OF_KEPT, abs=1e-3), desk.text
    assert not hazards(desk)
    labels = {"table": "labels", "columns": {"labeled_at": None}}
    desk.configure(source={"table": "t"}, columns={"predicted_at": "created_at"}, label_source=labels)
    assert any("label_source.where" in text for text in hazards(desk))


def test_a_withdrawn_copy_of_a_chargeback_leaves_the_other_standing(desk):
    charged = np.r_[KEYS["id"][LABEL == 1], KEYS["id"][(LABEL == 1) & GONE]]
    desk.store("t", KEYS | {"score": SCORE})
    desk.store("chargebacks", {"id": charged, "is_deleted": np.arange(len(charged)) >= LABEL.sum()})
    desk.init("t")
    assert desk.figures() == pytest.approx(RIGHT, abs=1e-3), desk.text


def test_labels_under_an_id_of_two_columns_are_no_change_log(desk):
    key = {"order_id": np.arange(ROWS) // 4, "line": np.arange(ROWS) % 4}
    desk.store("t", key | {"score": SCORE, "created_at": TIME})
    desk.store("labels", {"id": KEYS["id"]} | key | {"label": LABEL})
    desk.configure(
        source={"table": "t"},
        columns={"id": list(key), "predicted_at": "created_at"},
        label_source={"table": "labels", "columns": {"id": list(key), "labeled_at": None}},
        segments=["line"],
    )
    assert not hazards(desk)


def test_labels_of_several_outcomes_are_asked_about(desk):
    kinds = {"kind": np.repeat(["returned", "disputed"], ROWS), "created_at": TIME + later(minutes=1)}
    desk.store("t", KEYS | {"score": SCORE})
    desk.store("labels", {"id": np.tile(KEYS["id"], 2), "label": np.r_[COIN, LABEL]} | kinds)
    with pytest.raises(DoubtError, match=r"a label for each kind of an id.*--label: labels\.label"):
        desk.init()
    assert_right(desk, RIGHT, label="labels.label")
    assert "only the last would count" in desk.check().text


def test_changes_that_lie_beyond_the_first_rows_show_the_predictions_id(desk, monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 300)
    monkeypatch.setattr(tables, "_MIN_ROWS", 300)
    columns = change_log(PLAIN)
    desk.store("t", columns | {"id": np.arange(len(columns["id"])), "payment_id": columns["id"]})
    desk.init()
    assert desk.figures() == pytest.approx(RIGHT, abs=1e-3)
    desk.configure(source={"table": "t"}, columns={"predicted_at": "created_at", "labeled_at": None})
    assert "share payment_id" in hazards(desk)[0]


def test_check_warns_of_repeated_ids_only_if_they_are_other_predictions(desk):
    desk.store("t", change_log(PLAIN) | {"customer": np.arange(ROWS + LABEL.sum()) % 100})
    for key, warns in (("id", False), ("customer", True)):
        desk.configure(source={"table": "t"}, columns={"id": key, "predicted_at": "created_at", "labeled_at": None})
        assert ("ids repeat" in desk.check().text) == warns


def test_an_operation_that_reads_may_be_a_users(desk):
    desk.store("t", PLAIN | {"operation": np.resize(["read", "update", "delete"], ROWS)})
    with pytest.raises(DoubtError, match="--deleted: operation, none"):
        desk.init()


@pytest.mark.parametrize(("codes", "mark"), [("+~-", "-"), ([0, 1, 2], "2"), ([0, 0, 1], "1")])
def test_a_mark_of_any_name_on_rows_that_change_nothing_is_asked_about(desk, codes, mark):
    desk.store("t", log("kind", codes, "changed_at"))
    with pytest.raises(DoubtError, match=f"--deleted: kind={mark}, none"):
        desk.init()
    assert_right(desk, RIGHT_OF_KEPT, deleted=f"kind={mark}")
    assert_right(desk, RIGHT, deleted="none")
    assert "list it under segments" in hazards(desk)[0]
    with pytest.raises(DoubtError, match="kind has no value x"):
        desk.init(deleted="kind=x")


def test_a_mark_that_follows_the_score_may_be_a_decision(desk):
    desk.store("t", PLAIN | {"is_removed": SCORE > 0.6})
    with pytest.raises(DoubtError, match="--deleted: is_removed, none"):
        desk.init()
    assert_right(desk, RIGHT, deleted="none")


def test_the_user_may_name_any_flag_as_the_mark(desk):
    desk.store("t", PLAIN | {"voided": GONE})
    assert_right(desk, RIGHT)
    assert_right(desk, RIGHT_OF_KEPT, deleted="voided")


@pytest.mark.parametrize("deleted", ["voided", "voided=1"])
def test_a_named_mark_does_not_take_the_place_of_a_loaders(desk, deleted):
    desk.store("t", PLAIN | {"voided": GONE * COIN, "_fivetran_deleted": GONE & (COIN == 0)})
    assert_right(desk, RIGHT_OF_KEPT, deleted=deleted)


@pytest.mark.parametrize(
    ("name", "values", "mark"),
    [
        ("dataset", np.where(GONE, "TRAIN", np.take(["VALID", "LIVE"], COIN)), "TRAIN"),
        ("split", np.take(["later", "train"], GONE), "train"),
        ("in_training_set", GONE * 1, "1"),
    ],
)
def test_rows_that_the_model_was_trained_on_are_asked_about(desk, name, values, mark):
    desk.store("t", PLAIN | {name: values})
    with pytest.raises(DoubtError, match=f"--deleted: {name}={mark}, none"):
        desk.init()
    assert_right(desk, RIGHT_OF_KEPT, deleted=f"{name}={mark}")
    assert not hazards(desk)
    assert_right(desk, RIGHT, deleted="none")
    assert "may have learned" in hazards(desk)[0]
    for apart in ({"segment": (name,)}, {"for_each": name}):
        desk.init(**apart)
        assert not hazards(desk)


def test_so_are_training_rows_that_fill_the_sample(desk, monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 200)
    monkeypatch.setattr(tables, "_MIN_ROWS", 200)
    desk.store("t", PLAIN | {"split": ["train"] * 250 + ["test"] * (ROWS - 250)})
    with pytest.raises(DoubtError, match="--deleted: split=train, none"):
        desk.init()
    desk.init(deleted="split=train")
    assert desk.figures()[0] == ROWS - 250


def test_training_that_is_a_feature_is_not(desk):
    departments = np.take(["training", "production", "sales"], COIN + GONE)
    desk.store("t", PLAIN | {"by": np.take(["train", "car"], COIN), "has_training": GONE, "department": departments})
    assert_right(desk, RIGHT)


def test_labels_in_no_order_are_asked_about(desk):
    desk.store("t", columns_of([new for kind, _, new, _, _ in events() if kind != "D"]))
    with pytest.raises(DoubtError, match=r"nothing says which came last.*--id: id"):
        desk.init()
    desk.init(id=("id",))
    assert desk.figures()[0] == ROWS


def test_the_time_of_insertion_stands_where_there_is_no_other(desk):
    desk.store("t", {"id": PLAIN["id"], "score": SCORE, "label": LABEL, "inserted_at": TIME, "updated_at": TIME})
    assert desk.init().columns.predicted_at == "inserted_at"


@pytest.mark.parametrize("backend", ["mssql", "bigquery"])
def test_conditions_on_several_columns_compare_no_tuples_where_the_database_cannot(desk, backend):
    desk.store("t", {"a": [1, 1, 1, 2], "b": [1, 1, 2, 1], "n": [1, 2, 3, 4]})
    key = ["a", "b"]
    last, kept = highest_sql(backend, "t", key, "n"), absent_sql(backend, key, key, "t WHERE n = 2")
    with desk.engine.connect() as connection:
        found = [connection.exec_driver_sql(f"SELECT n FROM t WHERE {each}").scalars().all() for each in (last, kept)]
    assert (found, " IN " in last + kept) == ([[2, 3, 4], [3, 4]], False)
