"""The real commands: what goes where, exit statuses, and what is left behind."""

import inspect
import os
import pty
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
import yaml

from monitor.cli import init
from monitor.errors import SourceError
from monitor.inspection.check.surroundings import check_surroundings
from monitor.inspection.init.quoting import without_secrets
from monitor.inspection.mapping.choice import ColumnOptions
from monitor.settings.loader import load_config
from monitor.settings.urls import DatabaseUrl
from monitor.times import SECOND
from tests.inspection.logs import KEYS, LABEL, NOISE, RIGHT, SCORE
from tests.support.site import COMMAND, ENVIRONMENT, Metrics


def aucmon(folder, *words):
    done = subprocess.run([*COMMAND, *words], cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, timeout=120)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def surroundings(site, **top):
    site.configure(top=top)
    notes = list(check_surroundings(load_config(site.path, {})))
    return max(note.exit_status for note in notes), "\n".join(note.text for note in notes)


def test_from_a_file_to_figures_with_no_edit_and_a_check_that_writes_nothing(site):
    site.use_real_time().add([1, 1, 0, 0], [0.9, 0.4, 0.5, 0.1])
    (elsewhere := site.folder / "elsewhere").mkdir()
    (elsewhere / "aucmon.yaml").write_text(aucmon(site.folder, "init", "source.db").stdout)
    before = {path: path.read_bytes() for path in site.folder.rglob("*.*")}
    checked = aucmon(elsewhere, "check")
    assert (checked.returncode, "2 positive, 2 negative" in checked.stdout) == (0, True)
    assert {path: path.read_bytes() for path in site.folder.rglob("*.*")} == before
    assert Metrics(aucmon(elsewhere, "run", "--once").stdout)("roc_auc", model=site.table.name, window="all") == 0.75


def test_init_keeps_a_password_out_and_says_what_to_set(site):
    site.add([1, 0], [0.9, 0.1])
    done = aucmon(site.folder, "init", f"{site.url}?secret_key=canary")
    assert "secret_key=${AUCMON_URL_SECRET_KEY}" in done.stdout
    assert "Set AUCMON_URL_SECRET_KEY" in done.stderr
    assert "canary" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("url", "status"), [("postgresql//u:canary@h/db", 2), ("sqlite:///absent.db?password=canary", 1)]
)
def test_a_failed_init_prints_no_config_and_no_secret(tmp_path, url, status):
    done = aucmon(tmp_path, "init", url)
    assert (done.returncode, done.stdout, "canary" in done.stderr, [*tmp_path.iterdir()]) == (status, "", False, [])


@pytest.mark.parametrize("password", ["canary", "can%40ry", "c@n/a?r#y %", "${canary}"])
def test_the_url_comes_back_whole_once_its_variables_are_set(tmp_path, password):
    typed = f"postgres://me:{password}@db:6432/shop?sslmode=require&sslpassword=canary2"
    url = DatabaseUrl.parse(typed, Path())
    spelled, variables = without_secrets(url, typed, {})
    assert "can" not in spelled + str(variables)
    (path := tmp_path / "c.yaml").write_text(f"models:\n m:\n  source:\n   table: t\n   url: {spelled}")
    assert load_config(path, dict(zip(variables, [password, "canary2"], strict=True))).models["m"].source.url == url
    assert without_secrets(url, typed, {"SHOP_URL": typed}) == ("${SHOP_URL}", {})


def test_a_failing_model_stops_no_other_and_leaks_nothing(site):
    site.use_real_time().add([1, 0], [0.9, 0.1])
    sound = site.config["models"]["m"]
    models = {
        "gone": {"source": {"url": "sqlite:///absent.db?password=canary", "table": "t"}},
        "typo\x1b": sound | {"columns": {"score": "scores"}},
        "m": sound,
    }
    site.path.write_text(yaml.safe_dump({"models": models}, sort_keys=False))
    done = site.command("check")
    assert done.returncode == 1
    for words in ("there is no SQLite file", "typo\\x1b", "did you mean score?", "1 positive, 1 negative"):
        assert words in done.stdout
    assert "canary" not in done.stdout + done.stderr


def test_a_wrong_config_is_status_2(site):
    site.configure(windws=["1h"])
    done = site.command("check")
    assert (done.returncode, "did you mean windows?" in done.stderr) == (2, True)


def test_the_state_is_looked_at_and_left_alone(site):
    assert surroundings(site) == (
        0,
        f"{site.folder}/aucmon.db, to be set up by the first run\n127.0.0.1:23917, no TLS, no token",
    )
    site.poll()
    assert "in the format of this release" in surroundings(site)[1]
    with closing(sqlite3.connect(site.folder / "aucmon.db")) as connection, connection:
        connection.execute("UPDATE aucmon_version SET version_num = '9999'")
    (site.folder / "junk.db").write_text("not a database" * 100)
    for name, cause in (("aucmon.db", "newer release"), ("junk.db", "corrupt"), ("no/such.db", "create its folder")):
        status, text = surroundings(site, state=f"sqlite:///{name}")
        assert (status, cause in text) == (1, True)


def test_a_postgres_state_is_reached_and_gets_no_tables(site, postgres_url):
    assert surroundings(site, state=postgres_url)[0] == 0
    assert sa.inspect(sa.create_engine(postgres_url, poolclass=sa.NullPool)).get_table_names() == []
    assert surroundings(site, state=f"{postgres_url}_absent")[0] == 1


@pytest.mark.parametrize(
    ("http", "status", "words"),
    [
        ({"token_file": "token"}, 0, "in the clear"),
        ({"token_file": "canary"}, 2, "token_file cannot be read"),
        ({"cert_file": "token", "key_file": "canary"}, 2, "PEM files"),
        ({"cert_file": "token", "key_file": "token"}, 2, "PEM files"),
    ],
)
def test_the_http_files_are_tried(site, http, status, words):
    (site.folder / "token").write_text("canary")
    found, text = surroundings(site, http=http, listen="0.0.0.0:23917")
    assert (found, words in text, "canary" in text) == (status, True, False)


def test_a_timeout_in_init_names_no_setting(postgres_url, monkeypatch):
    monkeypatch.setattr(init, "_TIMEOUT", SECOND)
    with sa.create_engine(postgres_url, poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql("CREATE VIEW scores AS SELECT 0.5 AS score FROM pg_sleep(30)")
    with pytest.raises(SourceError, match=r"no answer within 1s: .* with --table$"):
        inspect.unwrap(init.init.callback)(url=postgres_url, columns=ColumnOptions())


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["init", "absent.db"], "URL names no file"),
        (["demo", "--listen", "http://127.0.0.1:8080"], "--listen: 'http://127.0.0.1:8080' is not an address"),
        (["backtest", "--step", "hourly"], "--step: 'hourly' is not a duration"),
        (["report", "--to", "1/2/2026"], "--to: '1/2/2026' is not a date"),
    ],
)
def test_a_wrong_argument_is_named(site, words, said):
    done = aucmon(site.folder, *words)
    assert (done.returncode, said in done.stderr) == (2, True)


def test_a_name_from_the_database_cannot_steer_the_terminal_through_a_failure(site):
    site.execute(sa.text('CREATE TABLE "a\x1b[2J" (id)'))
    assert "a\\x1b[2J" in aucmon(site.folder, "init", "source.db", "--table", "absent").stderr


def test_a_doubt_is_status_2_in_a_script_and_a_question_on_a_terminal(desk):
    desk.store("t", KEYS | {"label": LABEL, "score_a": NOISE, "score_b": SCORE})
    refused = aucmon(desk.path.parent, "init", "source.db")
    assert (refused.returncode, refused.stdout, "--score: score_a, score_b" in refused.stderr) == (2, "", True)

    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"what?\n2\n")
    asked = subprocess.run(refused.args, cwd=desk.path.parent, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE)
    shown = os.read(keyboard, 10_000).decode()
    os.close(keyboard), os.close(terminal)
    assert asked.stdout.decode() == aucmon(desk.path.parent, "init", "source.db", "--score", "score_b").stdout
    assert "2. score_b" in shown
    assert shown.rstrip().endswith(f"AUC {RIGHT[1]:.3f}.")


def test_check_is_not_ready_where_the_figures_may_be_wrong(desk):
    desk.store("t", KEYS | {"label": LABEL, "score": LABEL})
    desk.configure(source={"table": "t"}, columns={"predicted_at": "created_at", "labeled_at": None})
    checked = aucmon(desk.path.parent, "check")
    assert (checked.returncode, "Ready" in checked.stdout, "may be wrong" in checked.stdout) == (0, False, True)
