"""The recipes in the docs, and the JSON paths that `init` writes, on the layouts that they are for."""

import json
import re
from pathlib import Path

import duckdb
import pytest
import sqlglot
import yaml
from pytest import approx

from monitor.inspection.mapping.sql import JSON_VALUE, text_literal
from tests.inspection import logs
from tests.inspection.logs import LAYOUTS, RIGHT, RIGHT_OF_KEPT, ROWS, TIME

_PAGE = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text()
RECIPES = {
    name: model
    for block in re.findall(r"```yaml\n(.*?)```", _PAGE, re.DOTALL)
    for name, model in yaml.safe_load(block)["models"].items()
}

_history = LAYOUTS["a history table"][0]["t"]
_events = logs.with_deletes(logs.PLAIN | {"created_at": logs.epoch(10**6)}, __deleted=("false", "true"))
_deleted = len(_events["id"]) - ROWS
CASES = {
    "databricks": (logs.databricks(), "databricks", RIGHT),
    "sagemaker": (logs.sagemaker(), "athena", RIGHT),
    "bigquery": ({"churn_predictions": logs.bigquery_ml()["t"]}, "bigquery", RIGHT),
    "snowflake": ({"CHURN_PREDICTIONS": logs.snowflake()["T"]}, "snowflake", RIGHT),
    "airbyte": ({"predictions": LAYOUTS["Airbyte"][0]["t"]}, None, RIGHT_OF_KEPT),
    "dlt": ({"predictions": _history | {"_dlt_valid_from": _history["updated_at"]}}, None, RIGHT),
    "debezium": (
        {"predictions": _events | {"__source_ts_ms": logs.epoch(1000) + [logs.epoch(1000)[-1]] * _deleted}},
        None,
        RIGHT_OF_KEPT,
    ),
}
_NESTED_TYPES = {"predicted_churned_probs": "JSON::STRUCT(label INT, prob DOUBLE)[]", "PREDICTION": "JSON"}


def run_translated(layout, query, dialect):
    """The columns that a vendor's query gives."""
    with duckdb.connect() as connection:
        for name, columns in layout.items():
            each = (f"unnest(?){'::' + _NESTED_TYPES[key] if key in _NESTED_TYPES else ''} AS {key}" for key in columns)
            values = [getattr(column, "tolist", column.copy)() for column in columns.values()]
            connection.execute(f"CREATE TABLE {name} AS SELECT {', '.join(each)}", values)
        result = connection.execute(sqlglot.transpile(query, dialect, "duckdb")[0])
        names = [field[0] for field in result.description]
        return dict(zip(names, map(list, zip(*result.fetchall(), strict=True)), strict=True))


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_gives_the_right_figure(desk, name):
    (layout, dialect, right), model = CASES[name], RECIPES[name]
    for table, columns in layout.items():
        desk.store(table, columns)
    for key in model.keys() & {"source", "label_source"}:
        source = {each: value for each, value in model[key].items() if each != "url"}
        if dialect and "query" in source:
            desk.store(key, run_translated(layout, source.pop("query"), dialect))
            source["table"] = key
        model = model | {key: source}
    desk.configure(**model)
    assert desk.figures() == approx(right, abs=1e-3)


@pytest.mark.parametrize("backend", ["duckdb", "trino", "databricks", "snowflake", "bigquery"])
def test_a_path_and_a_text_in_a_vendors_sql(backend):
    text, layout = "it's a \\' %s", {"t": {"doc": [json.dumps({"p": [0, {"red fox": 0.25}]})], "seen": TIME[:1]}}
    value = JSON_VALUE[backend]("doc", ("p", 1, "red fox"))
    got = run_translated(layout, f"SELECT {value} AS v, {text_literal(backend, text)} AS s FROM t", backend)
    assert got == {"v": ["0.25"], "s": [text]}
