"""The file as people type it and editors save it."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from monitor.settings.loader import as_literal
from monitor.settings.spec import IGNORED, NEGATIVE, POSITIVE
from monitor.times import DAY, HOUR, MINUTE, SECOND, to_instant
from tests.settings.conftest import LEAST, in_model, in_source

SAMPLE = in_model("classes: {positive: [é]}\nwindows:\n  - 1d\n")


@pytest.mark.parametrize(
    "saved",
    [
        SAMPLE.encode("utf-8-sig"),
        SAMPLE.encode("utf-16"),
        SAMPLE.replace("\n", "\r\n"),
        SAMPLE.replace("\n", "  # why\N{NO-BREAK SPACE}not\n  \n"),
        "---\n" + SAMPLE.rstrip(),
        SAMPLE.replace("windows", "Windows").replace("1d", "'1d '"),
    ],
    ids=["bom", "utf-16", "crlf", "comments", "marker", "case and space"],
)
def test_however_it_is_saved_it_is_the_same_config(load, saved):
    assert load(saved) == load(SAMPLE)


def test_what_yaml_would_turn_into_numbers_and_booleans_stays_as_typed(load):
    text = "classes: {positive: [no, 010], negative: [Off, 1:30]}\ncolumns: {version: on}\nchampion: 1.10\n"
    config = load(
        in_model(text + "thresholds: [1e-3, .50]\nalerts: {auc_drop: {min_drop: 1e-3}}").replace(" m:", " 1.10:")
    )
    model = config.models["1.10"]
    assert model.label_classes == {"no": POSITIVE, "10": POSITIVE, "off": NEGATIVE, "1:30": NEGATIVE}
    assert (model.champion, model.columns.version, model.alerts.auc_drop.min_drop) == ("1.10", "on", 0.001)
    assert [(each.text, each.value) for each in model.thresholds] == [("1e-3", 0.001), (".50", 0.5)]


def test_a_class_that_is_not_listed_keeps_its_usual_labels(load):
    classes = load(in_model("classes: {positive: ' Fraud', ignore: [-1.0]}")).models["m"].label_classes
    assert classes == dict.fromkeys(["0", "false", "f", "no", "n"], NEGATIVE) | {"fraud": POSITIVE, "-1": IGNORED}


@pytest.mark.parametrize(
    ("text", "length"),
    [
        ("0", 0),
        ("250ms", SECOND // 4),
        ("1h30m", 90 * MINUTE),
        ("1.5 D", 36 * HOUR),
        ("2w", 14 * DAY),
        ("1y", 365 * DAY),
    ],
)
def test_durations(load, text, length):
    assert load(in_model(f"maturity: {text}")).models["m"].maturity == length


def test_one_value_is_a_list_of_one_and_repeats_go(load):
    model = load(in_model("windows: ALL\nsegments: [a, b, a]\nthresholds: []")).models["m"]
    assert ([each.name for each in model.windows], model.segments, model.thresholds) == (["all"], ("a", "b"), ())


@pytest.mark.parametrize(
    ("word", "enabled"), [("false", False), ("no", False), ("Off", False), ("true", True), ("", True)]
)
def test_an_alert_is_switched_by_a_word_and_the_others_keep_their_defaults(load, word, enabled):
    alerts = load(in_model(f"alerts:\n  auc_drop: {word}")).models["m"].alerts
    assert (alerts.auc_drop.enabled, alerts.auc_drop.min_drop, alerts.ks_drop.enabled) == (enabled, 0.02, True)


def test_a_baseline_date_is_midnight_in_the_sources_zone(load):
    text = in_source("timezone: europe/berlin") + "\n    baseline: {from: 2026-07-01, to: 2026-07-02T06:00Z}"
    expected = datetime(2026, 6, 30, 22, tzinfo=UTC), datetime(2026, 7, 2, 6, tzinfo=UTC)
    assert load(text).models["m"].baseline_dates == tuple(map(to_instant, expected))


def test_sql_is_kept_as_written_less_a_closing_semicolon(load):
    sql = "a LIKE '5%' AND b = $1::text -- why\nAND c = '\N{NO-BREAK SPACE}'"
    assert load(in_source("where: |\n  " + sql.replace("\n", "\n  ") + ";\n")).models["m"].source.where == sql


def test_anchors_and_merges_share_settings(load):
    models = load("""
x-db: &db {url: sqlite:///a.db, table: shared, timeout: 5s}
x-slow: &slow {timeout: 9s, lookback: 1h}
models:
  a: &a {source: {table: own, <<: [*db, *slow]}, windows: 1d}
  b: {<<: *a, windows: 7d}
""").models
    source = models["b"].source
    assert (source.table, source.timeout, source.lookback) == ("own", 5 * SECOND, HOUR)
    assert [model.windows[0].name for model in models.values()] == ["1d", "7d"]


def test_variables_are_expanded_once_and_are_never_yaml(load):
    model = load(in_source("where: a = '${A}' AND b = '$${A}' AND c = '$A'"), A="x: [${B}]\n#").models["m"]
    assert model.source.where == "a = 'x: [${B}]\n#' AND b = '${A}' AND c = '$A'"


@pytest.mark.parametrize("text", ["${A}", "$${A}", "$$${A}${B}", "${A:-b}", "${", "$$"])
def test_any_text_has_a_literal_spelling(load, text):
    assert load(in_source(f"where: '{as_literal(text)}'")).models["m"].source.where == text


def test_the_environment_replaces_two_defaults_and_the_file_wins(load, tmp_path):
    environment = {"AUCMON_STATE": "sqlite:////data/s.db", "AUCMON_LISTEN": "[::]:80"}
    for text in (LEAST, LEAST + "state:\nlisten: null"):
        config = load(text, **environment)
        assert (config.state.url.database, config.listen) == ("/data/s.db", ("::", 80))
    config = load(LEAST + "state: sqlite:///own.db\nListen: :81", **environment)
    assert (config.state.url.database, config.listen) == (f"{tmp_path}/own.db", ("", 81))
    assert load(LEAST, AUCMON_STATE="", AUCMON_LISTEN="") == load(LEAST)


def test_paths_start_beside_the_file(load, tmp_path):
    (tmp_path / "url").write_text("sqlite:///in/here.db\r\n", "utf-8-sig")
    config = load(LEAST.replace("url: sqlite:///source.db", "url_file: url") + "http: {token_file: ~/token}")
    assert config.models["m"].source.url.url.database == f"{tmp_path}/in/here.db"
    assert config.http.token_file == Path.home() / "token"
