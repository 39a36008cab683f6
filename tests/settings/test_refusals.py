"""Each mistake gets one message, with its line, its key and the remedy."""

import pytest

from monitor.errors import ConfigError
from monitor.settings.loader import load_config
from tests.settings.conftest import LEAST, in_model, in_source

MULTICLASS = "\ncolumns: {score: {a: p, b: q, c: r}}"

IN_MODEL = [
    ("windws: 1h", "windws", "did you mean windows?"),
    ("labels: {table: l}", "labels", "did you mean label_source?"),
    ("decisions: {blocked: decline}", "decisions", "needs columns.decision"),
    ("costs: {fn: Amount}", "costs", "needs columns.amount"),
    ("costs: {fp: 5 EUR}", "costs.fp", "write a number, or amount"),
    ("top_shares: 5", "top_shares", "0.01 for 1%"),
    ("timezone: UTC", "timezone", "indent it under source"),
    ("zzz: 1", "zzz", "use one of source, label_source, columns"),
    ("Windows: [1 fortnight]", "windows", "'1 fortnight' is not a duration: write a number and one of"),
    ("windows: [3M]", "windows", "minutes or months"),
    ("windows: [0s]", "windows", "longer than 0s"),
    ("windows: []", "windows", "at least 1 item"),
    ("windows: {a: b}", "windows", "must be a list"),
    ("maturity: 30", "maturity", "as in 30s or 7d"),
    ("maturity: -1d", "maturity", "not a duration"),
    ("maturity: 201y", "maturity", "limit of 200y"),
    ("maturity:", "maturity", "has no value: give one, or remove it"),
    ("thresholds: 0,5", "thresholds", "write it like 0.5"),
    ("thresholds: nan", "thresholds", "finite"),
    ("max_fpr: 5", "max_fpr", "0.01 for 1%"),
    ("max_versions: 2.5", "max_versions", "whole number"),
    ("higher_score_means: good", "higher_score_means", "'positive' or 'negative'"),
    ("unlabeled: negative", "unlabeled", "as in maturity: 60d"),
    ("champion: v2", "champion", "needs columns.version"),
    ("champion: [v2]", "champion", "one piece of text"),
    ("columns: score", "columns", "a section of keys and values"),
    ("columns: {score: [a, b]}", "columns.score", "map each class to its column"),
    ("columns: {score: ''}", "columns.score", "is blank"),
    ("columns: {score: {a: [p], b: q}}", "columns.score.a", "one piece of text"),
    ("columns: {score: {a: p}}", "columns.score", "2 to 50 classes"),
    ("columns: {score: {a: p, A: q}}", "columns.score", "names a class twice"),
    ("columns: {label: null}", "columns", "add a label_source"),
    ("columns: {label: y}\nlabel_source: {table: l}", "columns", "which replaces it"),
    ("label_source: {table: l, columns: {id: [a, b]}}", "label_source", "as many id columns"),
    ("label_source: {table: l, columns: {label: null}}", "label_source", "add unlabeled: negative"),
    ("label_source: {where: a}", "label_source", "either table or query"),
    ("classes: {positive: 1, ignore: 1.0}", "classes", "under two classes: keep one"),
    ("classes: {negative: [1, true, t, yes, y]}", "classes", "list one under positive"),
    ("classes: {positive: a}" + MULTICLASS, "classes", "takes only ignore"),
    ("classes: {ignore: A}" + MULTICLASS, "classes", "ignores a class that has a score"),
    ("unlabeled: negative\nmaturity: 1d" + MULTICLASS, "unlabeled", "no negative class"),
    ("baseline: {from: 2026-11-01}", "baseline", "both from and to"),
    ("baseline: {from: 01/11/2026, to: 2026-11-02}", "baseline.from", "write it as 2026-11-01"),
    ("baseline: {from: 2026-11-01, to: 2026-11-01}", "baseline", "is excluded"),
    ("baseline: {from: 2026-11-01, to: 2026-11-02, roc_auc: 0.8}", "baseline", "keep one kind"),
    ("baseline: {roc_auc: 87}", "baseline.roc_auc", "less than or equal to 1"),
    ("alerts: {auc_dorp: false}", "alerts.auc_dorp", "did you mean auc_drop?"),
    ("alerts: {auc_drop: 0.05}", "alerts.auc_drop", "as in {min_drop: 0.05}"),
    ("alerts: {auc_drop: {min_drop: 2%}}", "alerts.auc_drop.min_drop", "as in 0.02"),
    ("alerts: {auc_drop: {windows: 2h}}", "alerts", "add it to the model's windows"),
    ("alerts: {auc_floor: true}", "alerts.auc_floor", "{min: 0.75}"),
    ("alerts: {labels_stale: {windows: 1h}}", "alerts.labels_stale.windows", "whole model"),
    ("alerts: {class_imbalance: {min_positive_ratio: 1}}", "alerts.class_imbalance.min_positive_ratio", "below max"),
]
IN_SOURCE = [
    ("table: again", "table", "given twice: remove one"),
    ("TABLE: again", "TABLE", "given twice: remove one"),
    ("timezone: Berlin", "timezone", "Europe/Berlin"),
    ("timezone: ../etc", "timezone", "Europe/Berlin"),
    ("where: ;", "where", "write SQL here"),
    ("where: a =\N{NO-BREAK SPACE}1", "where", "no-break space"),
    ("where: ${UNSET}", "where", "${UNSET}, which is not set: set that"),
    ("where: ${A:-1}", "where", "write just ${A}"),
    ("timeout: 0s", "timeout", "longer than 0s"),
    ("mode: fast", "mode", "'rows' or 'aggregate'"),
]
AT_TOP = [
    ("listen: 8080", "listen", "write host:port"),
    ("listen: host:65536", "listen", "write host:port"),
    ("state: mysql://db/state", "state", "SQLite or PostgreSQL"),
    ("state: state.db", "state", "sqlite:///file.db"),
    ("state: sqlite://state.db", "state", "sqlite:///relative.db"),
    ("http: {cert_file: a}", "http", "both cert_file and key_file"),
    ("http: {token_file: [a]}", "http.token_file", "path of a file"),
]


@pytest.mark.parametrize(
    ("text", "line", "key", "remedy"),
    [
        *((in_model(text), 6, f"models.m.{key}", remedy) for text, key, remedy in IN_MODEL),
        *((in_source(text), 6, f"models.m.source.{key}", remedy) for text, key, remedy in IN_SOURCE),
        *((LEAST + text, 6, key, remedy) for text, key, remedy in AT_TOP),
        (in_model("windows:\n- 1h\n- soon"), 8, "models.m.windows", "'soon'"),
        (in_model("baseline: {positive_ratio: 0.1}" + MULTICLASS), 2, "models.m", "no one positive ratio"),
        (in_source("query: SELECT 1"), 3, "models.m.source", "and not both"),
        (in_source("url_file: f"), 4, "models.m.source.url", "keep one"),
        (in_source("<<: [a]"), 3, "models.m.source", "can merge only sections"),
        (in_source("[a]: b"), 3, "models.m.source", "quote it"),
        (LEAST.replace("url:", "url_file:"), 3, "models.m.source.url", "name a file that holds the URL"),
        (LEAST.replace("url:", "where:"), 3, "models.m.source.url", "give the database's URL"),
        (LEAST + "state: sqlite:///source.db", 2, "models.m", "a file of its own"),
        (LEAST + "state: sqlite:///a/../source.db", 2, "models.m", "a file of its own"),
        (LEAST + '  "m ": {}', 6, "models.m", "given twice"),
        ("x-a: &a\n  timeout: soon\n" + in_source("<<: *a"), 2, "models.m.source.timeout", "'soon'"),
        ("x-a: &a {timeout: 1s}\n" + in_source("timeout: soon\n<<: *a"), 7, "models.m.source.timeout", "'soon'"),
        ("models:\n  m: {}", 2, "models.m.source", "is missing: add it"),
        ("models: {}", 1, "models", "at least 1 item"),
        ("interval: 1s", 1, "models", "is missing: add it"),
    ],
)
def test_a_wrong_key_or_value(refusal, text, line, key, remedy):
    [message] = refusal(text).splitlines()
    assert message.startswith(f"{line}: {key}: ")
    assert remedy in message


@pytest.mark.parametrize(
    ("text", "line", "remedy"),
    [
        (LEAST + "\tlisten: x", 6, "not tabs"),
        (f"```yaml\n{LEAST}```", 1, "Markdown fence"),
        (LEAST + "---\ninterval: 1s", 6, "one document"),
        (LEAST.replace("table: ", "table:\N{NO-BREAK SPACE}") + "      where: a", 5, "no-break space"),
        ("interval:\N{NO-BREAK SPACE}1s\n" + LEAST, 1, "no-break space"),
        (LEAST + "http: {token_file: ${FILE}}", 6, '"${NAME}"'),
        (in_source("where: a: b"), 6, "quote a value"),
        (LEAST + "http: *absent", 6, "undefined alias"),
        ("# nothing yet", 1, "aucmon init"),
        ("- a", 1, "with models: among them"),
    ],
)
def test_a_file_that_is_not_the_yaml_it_should_be(refusal, text, line, remedy):
    message = refusal(text)
    assert (message.startswith(f"{line}: "), remedy in message) == (True, True)


def test_a_file_in_another_encoding(refusal):
    assert "save it as UTF-8" in refusal(in_model("champion: é").encode("latin-1"))


def test_a_missing_file(tmp_path):
    with pytest.raises(ConfigError, match=r"absent.yaml: No such file.*aucmon init"):
        load_config(tmp_path / "absent.yaml", {})


def test_several_mistakes_come_at_once(refusal):
    assert [line[:2] for line in refusal(in_model("windows: x\nmaturity: y")).splitlines()] == ["6:", "7:"]


def test_a_wrong_value_from_the_environment_names_its_variable(refusal):
    assert refusal(LEAST, AUCMON_LISTEN="80").startswith(
        "the environment variable AUCMON_LISTEN: '80' is not an address"
    )
