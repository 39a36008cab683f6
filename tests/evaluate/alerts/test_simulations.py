"""The benchmark of alerts calls the product's insides, and would break unseen."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chi2

from benchmarks.alerts import lives, scenarios
from benchmarks.alerts.measures import rate
from benchmarks.alerts.replay import replay
from benchmarks.alerts.rows import Rows
from benchmarks.alerts.streams import draw
from benchmarks.alerts.watching import Watcher
from monitor.times import DAY, HOUR


@pytest.mark.parametrize("lost_labels", [0, 0.5])
def test_the_shortcut_sees_a_drop(lost_labels):
    random = np.random.default_rng(1)
    scenario = replace(scenarios.LARGE_DROP, watched=6 * HOUR, lost_labels=lost_labels)
    courses = Watcher(draw(scenario, random), random).watch()
    assert any(course.firing[-1] for alert, course in courses.items() if alert.name == "auc_drop")


def test_a_release_that_drops_pages_through_pruning_and_restarts():
    rows = Rows(replace(lives.WEEKLY, drop=lives.between(0), rows_an_hour=50, watched=5), [1])
    looks = replay(rows.model, rows.records(), rows.names, [rows.begin, rows.begin + 5 * DAY], restarts=True)
    assert [any(alert.firing for alert in findings.alerts) for findings in looks] == [False, True]
    assert [rows.drop_is_plain(day) for day in (0.2, 5)] == [False, True]


def test_the_interval_of_a_rate():
    assert rate(3, 2) == f"1.50 ({chi2.ppf(0.025, 6) / 4:.2f} to {chi2.ppf(0.975, 8) / 4:.2f})"
