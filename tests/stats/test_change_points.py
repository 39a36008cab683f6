"""Changes of level are found where they are, and nowhere else."""

import numpy as np
from pytest import approx

from monitor.stats.change_points import Series


def series(random, truth, noise=0.01, claimed=0.01):
    return Series.of(np.arange(len(truth) + 1), random.normal(truth, noise), np.full(len(truth), claimed**2))


def test_a_steady_series_has_none_even_if_it_is_noisier_than_it_claims():
    random = np.random.default_rng(0)
    assert sum(series(random, np.zeros(90), noise).change() is not None for noise in [0.01, 0.05] * 500) <= 10


def test_the_interval_holds_a_step_nine_times_in_ten():
    random = np.random.default_rng(1)
    changes = [series(random, -0.015 * (np.arange(200) >= 150)).change() for _ in range(300)]
    assert np.mean([change.earliest <= 150 <= change.latest for change in changes]) >= 0.9
    assert np.median([change.latest - change.earliest for change in changes]) <= 10


def test_a_dip_and_a_step_give_four_levels():
    truth = np.repeat([0.85, 0.6, 0.85, 0.8], [30, 3, 30, 27])
    levels = series(np.random.default_rng(2), truth).levels(least=0.01)
    assert [level.value for level in levels] == approx([0.85, 0.6, 0.85, 0.8], abs=0.015)
    assert np.array([level.span for level in levels]) == approx(
        np.array([(0, 30), (30, 33), (33, 63), (63, 90)]), abs=1
    )


def test_weekends_are_no_levels():
    truth = -0.03 * (np.arange(90) % 7 >= 5)
    assert len(series(np.random.default_rng(3), truth, 0.001, 0.001).levels(least=0.01)) == 1
