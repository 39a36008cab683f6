"""A state that fails: nothing is half committed, the message has the remedy, and what is unfit is left as it is."""

import os
import resource
import sqlite3
import stat
import subprocess
from contextlib import closing

import numpy as np
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from monitor.errors import StateError, StateUnfitError
from monitor.state import migration, tables
from monitor.state.backend import Backend
from monitor.times import DAY, HOUR
from tests.config.programs import program
from tests.daemon.daemons import Daemon, configure, is_active
from tests.daemon.servers import CANARY, Relay, execute, spelled
from tests.daemon.turns import errors, fails
from tests.support.site import COMMAND, ENVIRONMENT


def contents(url):
    return [sorted(execute(url, f"SELECT * FROM {table}"), key=str) for table in tables.metadata.tables]


def counted(site, state_url=None):
    """A first row of each class, which only the state still has."""
    site.configure(top=state_url and {"state": state_url})
    site.add([1, 0], [0.9, 0.1], age=DAY)
    site.poll()
    site.execute(site.table.delete())
    site.add([0], [0.2])


def test_migrations_give_the_declared_tables(site, state_url):
    counted(site, state_url)
    with site.store.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "aucmon_version"})
        assert compare_metadata(context, tables.metadata) == []
    scripts = ScriptDirectory(migration.MIGRATIONS).walk_revisions()
    assert [script.revision for script in scripts] == migration.REVISIONS[::-1]


def test_an_unreachable_state_stops_counting_until_it_is_back(site, postgres):
    with Relay(postgres.new_database()) as relay:
        counted(site, relay.url)
        relay.mode = "down"
        metrics = fails(site, "its database is up")
        assert (metrics.counts(), metrics("state_up")) == ((1, 1), 0)
        relay.mode = "up"
        site.stop()
        assert site.poll().counts() == (1, 2)


def test_a_daemon_waits_for_its_state_and_outlasts_a_restart_of_it(site, postgres):
    # Through the server's socket, whose absence is reported like that of a file.
    url = sa.make_url(postgres.new_database())
    configure(site.use_real_time(), {"state": spelled(url._replace(host=None, query={"host": str(postgres.folder)}))})
    site.add([1, 0], [0.9, 0.1], age=DAY)
    with postgres.stopped():
        daemon = Daemon(site)
        daemon.says("its database is up")
        assert not is_active(daemon.metrics())
    daemon.counts(1, 1)
    site.execute(site.table.delete())
    with postgres.stopped():
        site.add([0], [0.2])
        daemon.shows(lambda metrics: not metrics("source_up"))
    daemon.counts(1, 2)
    assert CANARY not in str(contents(url))


def test_a_locked_state_is_named_and_waited_out(site, state_url, monkeypatch):
    monkeypatch.setattr(Backend, "lock_seconds", 0.05)
    counted(site, state_url)
    before = contents(state_url)
    with sa.create_engine(state_url, poolclass=sa.NullPool).connect() as other:
        other.execute(tables.writer.update().values(token=tables.writer.c.token))
        assert fails(site, "end the other program's transaction").counts() == (1, 1)
    assert contents(state_url) == before
    assert site.poll().counts() == (1, 2)


def test_a_lock_that_blocks_reads_fails_the_poll_rather_than_hanging_it(site, postgres, monkeypatch):
    monkeypatch.setattr(Backend, "lock_seconds", 0.05)
    counted(site, url := postgres.new_database())
    site.runner.close()
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as other:
        other.exec_driver_sql("LOCK TABLE aucmon_blobs")
        fails(site, "end the other program's transaction")
    assert site.poll().counts() == (1, 2)


@pytest.mark.parametrize(
    ("code", "words", "remedy"),
    [
        ("disk_full", "could not extend file: No space left on device", "free some space"),
        ("insufficient_privilege", "permission denied for table aucmon_documents", "grant"),
    ],
)
def test_a_write_that_postgres_refuses_commits_nothing(site, postgres, code, words, remedy):
    counted(site, url := postgres.new_database())
    before = contents(url)
    execute(
        url,
        "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN RAISE '{words}' USING ERRCODE = '{code}'; END $$",
        "CREATE CONSTRAINT TRIGGER refuse AFTER INSERT ON aucmon_blobs INITIALLY DEFERRED "
        "FOR EACH ROW EXECUTE FUNCTION refuse()",
    )
    assert fails(site, remedy).counts() == (1, 1)
    assert contents(url) == before
    execute(url, "DROP FUNCTION refuse CASCADE")
    assert site.poll().counts() == (1, 2)


def test_a_read_only_postgres_is_named_and_may_yet_be_promoted(site, postgres):
    counted(site, url := postgres.new_database())
    site.stop()
    setting = f"ALTER DATABASE {sa.make_url(url).database} SET default_transaction_read_only"
    execute(postgres.url, f"{setting} = on")
    with pytest.raises(StateError, match="primary") as refusal:
        site.poll()
    assert not isinstance(refusal.value, StateUnfitError)
    execute(postgres.url, f"{setting} = off")
    assert site.poll().counts() == (1, 2)


def test_a_read_only_file_is_refused_with_the_remedy(site):
    counted(site)
    site.stop()
    (path := site.folder / "aucmon.db").chmod(0o400)
    before = path.read_bytes()
    # Root ignores a file's mode unless it gives that power up.
    as_a_user = [program("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    command = [*as_a_user, *COMMAND, "run", "--once", "-c", site.path]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=60)
    assert (done.returncode, path.read_bytes()) == (1, before)
    assert "let aucmon's user write to it" in done.stderr
    path.chmod(0o600)
    assert site.poll().counts() == (1, 2)


def test_a_full_disk_under_a_daemon_is_said_once_and_loses_nothing(site):
    configure(site.use_real_time())
    site.add([1, 0], [0.9, 0.1])
    daemon = Daemon(site)
    daemon.counts(1, 1)
    unlimited = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
    room = (site.folder / "aucmon.db-wal").stat().st_size + 20_000
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (room, unlimited[1]))
    site.add([0] * 3000, np.linspace(0, 1, 3000))
    metrics = daemon.shows(lambda metrics: metrics("poll_failures_total") >= 3)
    assert (metrics.counts(), metrics("state_up"), metrics("source_up")) == ((1, 1), 0, 0)
    assert len(daemon.said("free some space")) == 1
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, unlimited)
    daemon.counts(1, 3001)


def test_a_fault_that_spares_polls_but_not_merges_is_said_once(site, caplog, monkeypatch):
    counted(site)
    site.poll()
    monkeypatch.setattr("monitor.sync.by_id._MERGE_ENTRIES", 0)
    when = "BEFORE INSERT ON aucmon_blobs WHEN new.shelf = 'time'"
    execute(f"sqlite:///{site.folder}/aucmon.db", f"CREATE TRIGGER t {when} BEGIN SELECT RAISE(ABORT, 'no room'); END")
    for _ in range(3):
        fails(site, "no room")
    assert len(errors(caplog)) == 1


@pytest.mark.parametrize(
    "spoil",
    [lambda data: b"not a database " * 99, lambda data: data[: len(data) // 2], lambda data: data[:100] + data[:99:-1]],
    ids=["other bytes", "cut short", "scrambled"],
)
def test_a_corrupt_file_is_refused_and_left_as_it_is(site, spoil):
    counted(site)
    site.stop()
    path = site.folder / "aucmon.db"
    path.write_bytes(spoiled := spoil(path.read_bytes()))
    with pytest.raises(StateUnfitError, match="restore a backup"):
        site.poll()
    assert path.read_bytes() == spoiled


WRONG_SHAPES = [("settings", '{"layout": 3}'), ("names", '{"version": []}'), ("cursors", '{"predictions": {"a": 1}}')]


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE aucmon_blobs SET data = substr(data, 2) WHERE shelf = 'time'",
        "UPDATE aucmon_documents SET body = substr(body, 2) WHERE name = 'settings'",
        *(f"UPDATE aucmon_documents SET body = '{body}' WHERE name = '{name}'" for name, body in WRONG_SHAPES),
    ],
    ids=["ledger", "document", *(f"shape of {name}" for name, _ in WRONG_SHAPES)],
)
def test_damaged_contents_are_refused_and_kept_until_a_reset(site, state_url, damage):
    counted(site, state_url)
    site.stop()
    execute(state_url, damage)
    assert site.runner.snapshot.findings is None
    before = contents(state_url)
    assert fails(site, "restore a backup", after=HOUR).counts() == (None, None)
    assert contents(state_url) == before
    site.runner.forget()
    assert site.poll().counts() == (0, 1)


def test_a_daemon_refuses_a_state_from_a_newer_release(site, state_url):
    counted(site, state_url)
    configure(site, {"state": state_url})
    execute(state_url, "UPDATE aucmon_version SET version_num = '9999'")

    def stored():
        return contents(state_url), [path.read_bytes() for path in site.folder.glob("aucmon.db")]

    before = stored()
    daemon = Daemon(site)
    daemon.says("upgrade aucmon")
    assert (daemon.process.wait(30), stored()) == (1, before)


@pytest.mark.parametrize("restored", [False, True], ids=["new", "restored from a backup"])
def test_the_state_files_are_private_whatever_the_umask(site, restored):
    site.callback(os.umask, os.umask(0))
    if restored:
        with closing(sqlite3.connect(site.folder / "aucmon.db")) as copy:
            copy.execute("PRAGMA journal_mode = WAL")
    counted(site)
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in site.folder.glob("aucmon.db*")}
    assert modes == {f"aucmon.db{ending}": 0o600 for ending in ("", "-wal", "-shm", ".lock")}


def test_a_backup_taken_beside_the_writer_restores_purged_history(site):
    counted(site)
    execute(f"sqlite:///{site.folder}/aucmon.db", f"VACUUM INTO '{site.folder}/backup.db'")
    site.poll()
    site.stop()
    (site.folder / "backup.db").replace(site.folder / "aucmon.db")
    assert site.poll(HOUR).counts() == (1, 2)
