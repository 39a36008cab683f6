"""The backtest lists what a daemon would have said, and leaves the state alone."""

import json

import numpy as np

from monitor.runner.backtest import replay
from monitor.settings.loader import load_config
from monitor.sync.base import Traffic
from monitor.times import DAY, HOUR, NO_TIME, Span
from tests.support.streams import probabilities


def test_a_replay_agrees_with_a_daemon_fed_the_same_stream(traffic, site):
    step, table = 12 * HOUR, site.table
    site.now -= site.now % step
    for auc in [0.85] * 17 + [0.55] * 3 + [0.88] * 4:
        site.now += step
        labels, scores = probabilities(traffic.random, 500, auc, 0.2)
        # A quarter of the labels come a step late, so a replay that saw them early would have other figures.
        site.update(table.c.label.is_(None), label=table.c.id % 2, labeled_at=site.at(HOUR))
        ids = 2 * np.arange(site.next_id, site.next_id + 500) + labels
        site.add_history(np.where(np.arange(500) % 4, labels, None), scores, step - 1, id=ids)
        site.poll()
    model = load_config(site.path, {}).models["m"]
    replayed = replay("m", model, Span(NO_TIME, site.now), step, Traffic(), lambda _: None)["m"]

    def told(events):
        return [(event.at, event.id, event.firing, event.evidence.partition(", on ")[2]) for event in events]

    assert [event.firing for event in traffic.events()] == [True, False]
    assert told(replayed.events) == told(site.runner.snapshot.events)


def test_the_command_lists_incidents_and_leaves_the_state_alone(traffic, site):
    site.use_real_time()
    traffic.past(13 * DAY, 4 * DAY)
    traffic.past(4 * DAY, 2.5 * DAY, auc=0.6)
    traffic.past(2.5 * DAY, auc=0.88)
    site.poll()
    site.stop()
    before = {path: path.read_bytes() for path in site.folder.glob("aucmon.db*")}
    done = site.command("backtest", "--step", "8h", "--format", "json")
    (incident,) = (alert for alert in json.loads(done.stdout)["m"]["alerts"] if alert["alert"] == "auc_drop")
    assert site.at(4 * DAY).isoformat() < incident["fired_at"] < site.at(2.5 * DAY).isoformat()
    assert site.at(2.5 * DAY).isoformat() < incident["resolved_at"] < site.at(DAY / 2).isoformat()
    table = site.command("backtest", "--step", "8h")
    assert (done.returncode, table.returncode) == (0, 0)
    assert "auc_drop (window 1d), for " in table.stdout
    assert incident["evidence"] in table.stdout
    assert before
    assert before == {path: path.read_bytes() for path in site.folder.glob("aucmon.db*")}


def test_a_history_too_short_to_judge_is_not_called_healthy(traffic, site):
    site.use_real_time()
    traffic.past(2 * DAY)
    assert "The AUC could never be judged" in site.command("backtest", "--step", "1d").stdout
    assert not list(site.folder.glob("aucmon.db*"))


def test_labels_without_times_are_not_called_stale(traffic, site):
    site.configure(columns={"labeled_at": None})
    traffic.past(4 * DAY, 2 * DAY)
    traffic.past(HOUR)
    replayed = replay("m", load_config(site.path, {}).models["m"], Span(NO_TIME, site.now), HOUR, Traffic(), float)["m"]
    assert {event.id.name for event in replayed.events} == {"predictions_stale"}


def test_a_bad_step_is_wrong_usage(site):
    done = site.command("backtest", "--step", "soon")
    assert (done.returncode, "--step" in done.stderr) == (2, True)
