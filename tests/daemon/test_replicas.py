"""One writer at a time: standbys, commands beside a daemon, and a writer that has lost its lock."""

import signal
import time
from contextlib import closing
from datetime import timedelta
from urllib.parse import quote

import pytest
import sqlalchemy as sa

from monitor.daemon.schedule import Schedule
from monitor.daemon.writer import Writer
from monitor.errors import LockLostError
from monitor.export.exposition import Exposition
from monitor.settings.loader import load_config
from monitor.state import requests
from monitor.state.store import Store
from monitor.times import DAY, HOUR
from tests.config.programs import eventually
from tests.daemon.daemons import Daemon, configure, is_active
from tests.daemon.servers import Relay, execute

_LOCK_SESSION = (
    "FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE locktype = 'advisory' AND datname = current_database()"
)


def break_lock(site, state_url):
    if state_url.startswith("sqlite"):
        (site.folder / "aucmon.db.lock").unlink()
    else:
        assert execute(state_url, f"SELECT pg_terminate_backend(pid, 5000) {_LOCK_SESSION}") == [(True,)]


def test_a_standby_takes_over_from_a_frozen_writer_and_hands_back_when_killed(site, state_url):
    # Without WAL, a daemon frozen in the middle of a read would keep this test from adding rows.
    site.execute(sa.text("PRAGMA journal_mode = WAL"))
    configure(site.use_real_time(), {"state": state_url})
    site.add([1, 0], [0.9, 0.1], age=DAY)
    first = Daemon(site)
    first.counts(1, 1)
    site.execute(site.table.delete())
    second = Daemon(site)
    second.says("standing by")
    waiting = second.metrics()
    assert (is_active(waiting), waiting.counts(), second.get("-/ready")[0]) == (False, (None, None), 200)

    first.process.send_signal(signal.SIGSTOP)
    break_lock(site, state_url)
    second.counts(1, 1)
    site.add([0], [0.2])
    first.process.send_signal(signal.SIGCONT)
    first.says("standing by")
    assert first.shows(lambda metrics: not is_active(metrics)).counts() == (None, None)
    second.counts(1, 2)

    second.kill()
    site.add([1], [0.8])
    first.counts(2, 2)


def test_a_writer_that_has_lost_its_lock_commits_nothing(site, state_url):
    site.configure(top={"state": state_url})
    site.add([1, 0], [0.9, 0.1])
    site.poll()
    with closing(Store(load_config(site.path).state)) as successor:
        assert not successor.become_writer()
        break_lock(site, state_url)
        assert successor.become_writer()
        stored = "SELECT id FROM aucmon_blobs", "SELECT name, body FROM aucmon_documents"
        before = [execute(state_url, query) for query in stored]
        site.add([0], [0.2])
        with pytest.raises(LockLostError):
            site.poll(HOUR)
        assert [execute(state_url, query) for query in stored] == before
        site.stop()
        successor.confirm_writer()


def test_behind_a_pooler_nothing_outlasts_a_transaction(site, postgres, monkeypatch):
    monkeypatch.setattr("monitor.state.postgresql._is_pooled", lambda _: True)
    state_url = postgres.new_database()
    site.configure(top={"state": state_url})
    for _ in range(8):  # psycopg prepares a statement on its sixth use
        site.add([1, 0], [0.9, 0.1])
        site.poll(HOUR)
    assert execute(state_url, f"SELECT state, backend_xmin, backend_xid {_LOCK_SESSION}") == [
        ("idle in transaction", None, None)
    ]
    with site.store.reading() as connection:
        left = "SELECT name FROM pg_prepared_statements UNION SELECT name FROM pg_settings WHERE source = 'session'"
        connection.commit()
        assert connection.connection.cursor().execute(left).fetchall() == []
    with closing(Store(load_config(site.path).state)) as standby:
        assert not standby.become_writer()
        site.stop()
        eventually(standby.become_writer, "the lock to be free", 10)


@pytest.mark.parametrize("pooled", [False, True])
def test_a_server_that_ends_idle_sessions_leaves_the_writer_its_lock(site, postgres, monkeypatch, pooled):
    monkeypatch.setattr("monitor.state.postgresql._is_pooled", lambda _: pooled)
    limits = "-c idle_session_timeout=500 -c idle_in_transaction_session_timeout=500"
    site.configure(top={"state": f"{postgres.new_database()}?options={quote(limits)}"})
    with closing(Store(load_config(site.path).state)) as store:
        assert store.become_writer()
        time.sleep(1)
        store.confirm_writer()


def test_commands_beside_a_daemon_have_it_do_the_work(site, state_url):
    configure(site.use_real_time(), {"state": state_url})
    site.add([1, 0, 0, 0], [0.9, 0.1, 0.2, 0.3], age=[2 * DAY, DAY, HOUR, 0])
    daemon = Daemon(site)
    daemon.counts(1, 3)
    site.execute(site.table.delete().where(site.table.c.id.in_([1, 3])))

    refused = site.command("run", "--once")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "another aucmon" in refused.stderr
    audited = site.command("audit")
    assert (audited.returncode, "removed 1" in audited.stdout) == (0, True)
    assert daemon.metrics().counts() == (1, 2)
    assert site.command("reset", "m", "--yes").returncode == 0
    daemon.counts(0, 2)
    assert execute(state_url, "SELECT * FROM aucmon_requests") == []


@pytest.fixture
def schedule():
    started = Schedule(threads=4)
    started.start()
    yield started
    started.stop()


@pytest.fixture
def writer(site, schedule):
    site.poll()
    return Writer(site.store, schedule, Exposition(), lambda: site.now)


def test_figures_do_not_look_healthy_while_the_state_hangs(site, postgres, schedule, monkeypatch):
    monkeypatch.setattr("monitor.daemon.writer._UNCONFIRMED_SECONDS", 0.5)
    relay = site.enter_context(Relay(postgres.new_database()))
    site.configure(top={"state": relay.url})
    site.add([1, 0], [0.9, 0.1])
    site.poll()
    writer = Writer(site.store, schedule, Exposition(), lambda: site.now)
    writer.configure(load_config(site.path))
    schedule.repeat("attend", writer.attend, timedelta(milliseconds=50))

    def health():
        (snapshot,) = writer.snapshots()
        return snapshot.can_tell, snapshot.health.state_up

    for relay.mode in ("up", "hung", "up"):
        eventually(lambda: health() == (relay.mode == "up",) * 2, f"health to show that the state is {relay.mode}", 30)
    schedule.cancel("attend")
    writer.end()


def test_a_request_whose_command_is_long_gone_is_dropped_undone(site, writer):
    requests.submit(site.store, {"action": "reset", "model": "m"}, site.now - HOUR)
    writer.attend()
    assert execute(f"sqlite:///{site.folder}/aucmon.db", "SELECT * FROM aucmon_requests") == []


def test_an_answer_that_cannot_be_stored_is_tried_again(site, writer, caplog):
    state_url, when = f"sqlite:///{site.folder}/aucmon.db", "BEFORE UPDATE ON aucmon_requests WHEN new.answer <> '{}'"
    execute(state_url, f"CREATE TRIGGER t {when} BEGIN SELECT RAISE(ABORT, 'no room'); END")
    request_id = requests.submit(site.store, {"action": "reset", "model": "m"}, site.now)
    writer.attend()
    eventually(lambda: "on request" in caplog.text, "the work to be done", 30)
    execute(state_url, "DROP TRIGGER t")
    assert eventually(lambda: writer.attend() or requests.outcome_of(site.store, request_id), "the answer", 10)[
        "succeeded"
    ]
