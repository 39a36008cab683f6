"""A release may rescale its scores, but not unseen if the cut-off in force is known and stays where it was."""

import numpy as np
import pytest
import sqlalchemy as sa

from monitor.times import DAY, HOUR
from tests.evaluate.traffic import PAGES
from tests.support.streams import probabilities, sigmoid

ALERT = "flagged_ratio_shift"
COLUMNS = {"version": "release"}
DECIDED = {"columns": COLUMNS | {"decision": "action"}, "decisions": {"flagged": ["review"]}}


@pytest.fixture
def configure(traffic, site):
    site.create(release=sa.String(10), action=sa.String(10), country=sa.String(2))
    return lambda **settings: site.configure(**{"windows": ["1d", "30d"], "columns": COLUMNS} | settings)


def serve(traffic, release, since, until=0, *, power=1, cut_off=0.5, labeled=True, **columns):
    labels, scores = probabilities(traffic.random, int(50 * (since - until) / HOUR), 0.85, 0.2)
    actions = np.where(scores**power >= cut_off, "review", "approve")
    labels = labels if labeled else [None] * len(labels)
    traffic.site.add_history(labels, scores**power, since, until, release=release, action=actions, **columns)


@pytest.mark.parametrize("days", [0.5, 12], ids=["new", "past its first week"])
@pytest.mark.parametrize(("power", "firing"), [(20, {ALERT}), (0.1, {ALERT}), (1.3, set())])
def test_a_written_threshold_means_the_same_for_every_version(traffic, site, configure, days, power, firing):
    configure(thresholds=[0.5])
    serve(traffic, "a", (days + 9) * DAY, int(days * DAY))
    serve(traffic, "b", int(days * DAY), power=power)
    got = site.poll()
    assert got.firing() == firing
    assert got("alert_ready", alert=ALERT, window="1d", model_version="b") == 1
    assert ALERT not in PAGES


def test_the_default_threshold_is_no_cut_off_that_anyone_chose(traffic, site, configure):
    configure()
    serve(traffic, "a", 10 * DAY, DAY)
    serve(traffic, "b", DAY, power=20)
    got = site.poll()
    assert got.firing() == set()
    assert not got.every("alert_ready", alert=ALERT)


@pytest.mark.parametrize("thresholds", [None, [0.5]])
@pytest.mark.parametrize(("cut_off", "firing"), [(0.5, {ALERT}), (0.5**20, set())], ids=["left", "moved"])
def test_logged_decisions_show_whether_the_cut_off_moved_too(traffic, site, configure, thresholds, cut_off, firing):
    configure(**DECIDED, thresholds=thresholds)
    serve(traffic, "a", 10 * DAY, DAY)
    serve(traffic, "b", DAY, power=20, cut_off=cut_off)
    assert site.poll().firing() == firing


def test_it_needs_no_labels_and_says_what_happened(traffic, site, configure):
    configure(**DECIDED, maturity="3d")
    serve(traffic, "a", 13 * DAY, 4 * HOUR)
    serve(traffic, "b", 4 * HOUR, power=200, labeled=False)
    assert ALERT in site.poll().firing(model_version="b")
    evidence = traffic.events(ALERT)[0].evidence
    assert evidence.startswith("The share of rows flagged by the decision is 0 against the baseline's 0.2")


@pytest.mark.parametrize(("power", "firing"), [(20, {ALERT}), (1, set())])
def test_the_next_release_is_held_to_the_baseline_too(traffic, site, configure, power, firing):
    configure(thresholds=[0.5])
    serve(traffic, "a", 11 * DAY, 2 * DAY)
    serve(traffic, "b", 2 * DAY, DAY, power=20)
    serve(traffic, "c", DAY, power=power)
    assert site.poll().firing() == firing


def test_a_new_threshold_and_a_reset_accept_the_scale_for_later_releases(traffic, site, configure):
    configure(thresholds=[0.5])
    serve(traffic, "a", 11 * DAY, 2 * DAY)
    serve(traffic, "b", 2 * DAY, power=8)
    assert site.poll().firing() == {ALERT}
    configure(thresholds=[0.004])
    site.poll()
    site.runner.reset_baseline()
    for release in "bc":
        (got,) = traffic.run(DAY, scores=lambda scores: scores**8, release=release)
        assert got.firing() == set()
        assert got("alert_ready", alert=ALERT, window="1d", model_version=release) == 1


@pytest.mark.parametrize("maturity", ["0s", "3d"])
@pytest.mark.parametrize(("power", "warned"), [(0.4, set()), (3, {"b"})])
def test_a_canary_is_held_to_its_own_part_of_the_traffic(traffic, site, configure, maturity, power, warned):
    configure(**DECIDED, segments=["country"], maturity=maturity)
    for _ in range(3):
        serve(traffic, "a", 13 * DAY, power=3, country="US")
    serve(traffic, "a", 13 * DAY, DAY, power=0.4, country="BR")
    serve(traffic, "b", DAY, power=power, country="BR")
    got = site.poll()
    assert {one.labels["model_version"] for one in got.every("alert", alert=ALERT) if one.value} == warned


def test_a_reference_set_without_decisions_leaves_the_written_threshold(traffic, site, configure, tmp_path):
    rows = zip(*probabilities(traffic.random, 5000, 0.85, 0.2), strict=True)
    (tmp_path / "test.csv").write_text("label,score\n" + "".join(f"{label},{score}\n" for label, score in rows))
    configure(**DECIDED, thresholds=[0.5], baseline={"file": str(tmp_path / "test.csv")})
    serve(traffic, "a", DAY, power=20)
    assert ALERT in site.poll().firing()
    assert traffic.events(ALERT)[0].evidence.startswith("The share of rows flagged at 0.5 is")


def test_each_class_has_its_own_share(traffic, site):
    site.create(score=None, label=sa.String(1), a=sa.Double, b=sa.Double, c=sa.Double)
    site.configure(windows=["1d"], columns={"score": {name: name for name in "abc"}}, thresholds=[0.5])
    for rows, since, until, powers in [(7500, 8.5 * DAY, DAY, 1), (1000, DAY, 0, [1, 9, 1])]:
        classes = traffic.random.integers(3, size=rows)
        scores = sigmoid(traffic.random.normal(np.eye(3)[classes] * 1.5) - 1) ** powers
        site.add_history(np.array(list("abc"))[classes], None, since, until, **dict(zip("abc", scores.T, strict=True)))
    site.poll()
    assert traffic.events(ALERT)[0].evidence.startswith("The share of rows flagged at 0.5 for class b is")
