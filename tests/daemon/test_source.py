"""A source that fails: the last figures stay, do not look healthy, and catch up afterwards."""

from contextlib import closing

import numpy as np
import pytest
import sqlalchemy as sa
import yaml

from monitor.cli import run
from monitor.daemon.worker import Worker
from monitor.errors import AuditRefusedError
from monitor.settings.loader import load_config
from monitor.source import database
from monitor.source.decoding.decoder import Decoder
from monitor.state.store import Store
from monitor.times import DAY, HOUR, MINUTE, SECOND
from tests.config.programs import eventually
from tests.daemon.daemons import Daemon, configure
from tests.daemon.servers import CANARY, Relay, execute, spelled
from tests.daemon.turns import errors, fails
from tests.support.site import Site
from tests.support.streams import probabilities


def test_a_source_that_is_down_at_the_start_is_reported_once_and_then_counted(relayed, caplog):
    site, relay = relayed
    site.add([1, 0], [0.9, 0.1])
    relay.mode = "down"
    for _ in range(3):
        metrics = fails(site, "check that the server is up")
    assert (metrics.counts(), metrics("last_success_timestamp_seconds")) == ((None, None), 0)
    assert len(errors(caplog)) == 1
    relay.mode = "up"
    assert site.poll().counts() == (1, 1)
    assert caplog.text.count("polls succeed again") == 1


def test_a_dropped_session_is_made_again_without_a_failed_poll(relayed):
    site, relay = relayed
    site.add([1, 0], [0.9, 0.1])
    site.poll()
    relay.drop_sessions()
    site.add([0], [0.2])
    metrics = site.poll()
    assert (metrics.counts(), metrics("poll_failures_total")) == ((1, 2), 0)


def test_a_server_that_stops_answering_times_out(relayed):
    site, relay = relayed
    site.configure(source={"url": relay.url, "timeout": "1s"})
    site.add([1, 0], [0.9, 0.1])
    site.poll()
    relay.mode = "hung"
    assert fails(site, "timeout").counts() == (1, 1)
    relay.mode = "up"
    site.add([0], [0.2])
    assert site.poll().counts() == (1, 2)


def test_a_wrong_password_is_named_but_not_shown(relayed):
    site, relay = relayed
    site.configure(source={"url": spelled(sa.make_url(relay.url).set(password=f"{CANARY}-old"))})
    fails(site, "check the user and password")


def test_windows_stand_still_through_an_outage_and_a_restart_of_both_sides(tmp_path, postgres):
    with Site(tmp_path, postgres.new_database()) as site:
        site.configure(windows=["1h"], alerts={"auc_floor": {"min": 0.99}})
        site.add_history(*probabilities(np.random.default_rng(1), 1000), since=50 * MINUTE)
        before = site.poll()
        assert "auc_floor" in before.firing() & before.firing("alert_ready")
        with postgres.stopped():
            during = fails(site, "the source says", after=2 * HOUR)
            site.stop()
            restarted = fails(site, "the source says")
        for metrics in (during, restarted):
            assert (metrics.counts(), metrics.firing()) == (before.counts(), before.firing())
        site.engine.dispose()
        site.add([1, 0], [0.9, 0.1])
        assert site.poll().counts() == (1, 1)


def test_a_lost_column_is_named_once_and_its_return_heals(any_site, caplog):
    site, rename = any_site, f"ALTER TABLE {any_site.table.name} RENAME COLUMN"
    site.add([1, 0], [0.9, 0.1])
    site.poll()
    site.add([0], [0.2])
    site.execute(sa.text(f"{rename} score TO gone"))
    for _ in range(3):
        assert fails(site, "score").counts() == (1, 1)
    assert len(errors(caplog)) == 1
    site.execute(sa.text(f"{rename} gone TO score"))
    assert site.poll().counts() == (1, 2)


def test_a_table_that_is_emptied_and_reloaded_loses_and_repeats_nothing(any_site, caplog):
    site = any_site
    site.add_history([1, 0] * 50, np.linspace(0, 1, 100), since=10 * DAY)
    before = site.poll()
    with site.engine.connect() as connection:
        rows = [row._asdict() for row in connection.execute(site.table.select().order_by(site.table.c.id))]
    site.execute(site.table.delete())
    for reloaded in ([], rows[:20]):
        if reloaded:
            site.execute(site.table.insert(), reloaded)
        metrics = site.poll(2 * HOUR)
        assert (metrics.counts(), metrics("audit_refused")) == ((50, 50), 1)
        with pytest.raises(AuditRefusedError, match="audit --force"):
            site.audit()
    assert len(errors(caplog)) == 1
    site.execute(site.table.insert(), rows[20:])
    after = site.poll(2 * HOUR)
    assert (after.counts(), after("roc_auc"), after("audit_refused")) == ((50, 50), before("roc_auc"), 0)


def test_mostly_rejected_rows_are_explained_once_and_do_not_look_healthy(site, caplog):
    site.configure(alerts={"auc_floor": {"min": 0.6}})
    site.add_history(*probabilities(np.random.default_rng(2), 1000), since=DAY)
    assert "auc_floor" in site.poll().firing("alert_ready")
    site.add([7] * 1500, 0.5)
    for _ in range(2):
        metrics = site.poll()
    assert (metrics("rejected_ratio"), metrics.firing("alert_ready")) == (0.6, set())
    (said,) = [message for message in caplog.messages if "rejected" in message]
    assert all(words in said for words in ("1,500 of 2,500", "list it under classes", "'7'"))


@pytest.mark.parametrize(
    ("interval", "polled_at"), [(SECOND, [0, 1, 3, 7, 15, 23, 31]), (20 * SECOND, [0, 1, *range(3, 32, 3)])]
)
def test_a_failing_model_backs_off_to_eight_turns_or_a_minute_and_then_resumes(site, interval, polled_at):
    site.configure(source={"table": "late"})
    worker = Worker(site.runner, lambda _: None, lambda *_: None)
    worker.settings = site.runner.snapshot.model, interval

    def polls():
        before = site.runner.snapshot.health.polls
        worker.take_turn()
        return site.runner.snapshot.health.polls > before

    assert [turn for turn in range(32) if polls()] == polled_at
    site.execute(sa.text(f"ALTER TABLE {site.table.name} RENAME TO late"))
    assert [polls() for _ in range(10)][-3:] == [True] * 3
    assert site.metrics()("source_up") == 1


def test_a_hung_source_delays_no_other_model_no_scrape_and_no_sigterm(site, postgres):
    with Relay(postgres.new_database()) as relay:
        relay.mode = "hung"
        hung = {"source": {"url": relay.url, "table": "t", "timeout": "1h"}}
        sleeping = {"source": {"url": postgres.new_database(), "query": _ENDLESS, "timeout": "1h"}}
        configure(site.use_real_time(), others={"hung": hung, "sleeping": sleeping})
        daemon = Daemon(site)
        assert relay.holds_a_request.wait(30)
        for turn in (1, 2):
            site.add([1, 0], [0.9, 0.1])
            metrics = daemon.counts(turn, turn)
        for model in ("hung", "sleeping"):
            assert (metrics("polls_total", model=model), metrics("source_up", model=model)) == (1, 0)
        assert daemon.get("-/healthy")[0] == daemon.get("-/ready")[0] == 200
        eventually(lambda: execute(postgres.url, _SLEEPERS), "the query to start", 30)
        daemon.terminate()
        eventually(lambda: not execute(postgres.url, _SLEEPERS), "the query to end", 30)


_ENDLESS = "SELECT 1 id, 0.5 score, 1 AS label, clock_timestamp() predicted_at, now() labeled_at FROM pg_sleep(600)"
_SLEEPERS = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"


def test_rows_committed_while_a_crowded_sqlite_read_lets_writers_in(site, monkeypatch):
    site.add([0, 1] * 12_500, 0.5, age=MINUTE)
    decode = Decoder.decode

    def write_meanwhile(decoder, page):
        monkeypatch.undo()
        site.add([0, 1] * 500, 0.5, age=MINUTE)
        return decode(decoder, page)

    monkeypatch.setattr(Decoder, "decode", write_meanwhile)
    site.poll()
    assert site.poll(30 * SECOND)("ledger_rows") == 26_000


def test_models_that_catch_up_in_turn_share_their_connections(site, monkeypatch):
    site.use_real_time().add([0, 1], [0.2, 0.8])
    site.config["models"] |= dict.fromkeys("abc", site.config["models"]["m"])
    site.path.write_text(yaml.safe_dump(site.config))
    engines = []
    monkeypatch.setattr(database, "create_engine", lambda *a, **k: engines.append(1) or sa.create_engine(*a, **k))
    with closing(Store((config := load_config(site.path, {})).state)) as store:
        assert store.become_writer()
        assert [one.findings.rows for one in run.catch_up(config, store)] == [2] * 4
    assert len(engines) == 1


def test_a_catch_up_needs_no_connection_for_each_of_many_sources(site, monkeypatch):
    monkeypatch.setattr(run, "start_in_turn", lambda jobs: [job() for job in jobs][:0])
    site.use_real_time().add([0, 1], [0.2, 0.8])
    source = site.config["models"]["m"]["source"]
    site.config["models"] = {name: {"source": source | {"timeout": name}} for name in ("1m", "2m", "3m")}
    site.path.write_text(yaml.safe_dump(site.config))
    calls = []
    monkeypatch.setattr(database, "create_engine", lambda *a, **k: calls.append("open") or sa.create_engine(*a, **k))
    monkeypatch.setattr(sa.Engine, "dispose", lambda _: calls.append("close"))
    with closing(Store((config := load_config(site.path, {})).state)) as store:
        assert store.become_writer()
        run.catch_up(config, store)
        assert calls == ["open", "close"] * 3
