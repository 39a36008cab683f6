"""DuckDB's database files are only read, only while they are read, and never made."""

import subprocess
import sys

import pytest

from monitor.errors import SourceError
from monitor.source.databases.duckdb_connection import connect
from monitor.times import MINUTE, to_datetime

WRITER = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); held.execute(sys.argv[2]); print(flush=True); input()"


def writer(site, sql):
    """Another process, which holds the file until it is sent a line."""
    command = [sys.executable, "-c", WRITER, site.folder / "shop.duckdb", sql]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdout.readline()
    return process


def test_a_writer_takes_turns_with_the_daemon(site):
    site.configure(source={"url": "duckdb:///shop.duckdb", "table": "ML.Scores"}, thresholds=[0.7])
    row = f"0.7::REAL AS score, TIMESTAMPTZ '{to_datetime(site.now)}' AS predicted_at, predicted_at AS labeled_at"
    writer(site, f"CREATE SCHEMA ml; CREATE TABLE ml.scores AS SELECT uuid() AS id, true AS label, {row}").communicate(
        b"\n"
    )
    assert site.poll()("recall") == 1
    writer(site, f"INSERT INTO ml.scores SELECT uuid(), false, {row}").communicate(b"\n")
    assert site.poll(after=MINUTE).counts() == (1, 1)

    site.configure(source={"url": "duckdb:///shop.duckdb", "table": "ml.scores", "timeout": "1s"})
    holding = writer(site, "SELECT 1")
    with pytest.raises(SourceError, match="a writer holds"):
        site.poll()
    holding.communicate(b"\n")


def test_a_typo_makes_no_file(site):
    site.configure(source={"url": "duckdb:///shpo.duckdb"})
    with pytest.raises(SourceError, match="no DuckDB file"):
        site.poll()
    assert not list(site.folder.glob("shpo*"))


def test_no_extension_is_installed_unasked():
    assert connect().execute("SELECT current_setting('autoinstall_known_extensions')").fetchall() == [(False,)]


def test_duckdb_is_not_imported_for_other_sources():
    code = "import sys, monitor.cli.main, monitor.daemon.daemon; sys.exit('duckdb' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
