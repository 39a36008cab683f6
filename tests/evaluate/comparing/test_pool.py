import weakref

import numpy as np

from monitor.evaluate.comparing import pool


class Baseline:
    def __init__(self):
        self.known = {}

    def derived(self, key, compute):
        return self.known.setdefault(key, compute())


def remembered(ages):
    baseline, groups = Baseline(), np.zeros(1, int)
    made = [weakref.ref(pool._remembered(baseline, 0, groups, None, one, lambda *_: np.zeros(1))) for one in ages]
    return sum(each() is not None for each in made)


def test_a_baseline_remembers_only_a_few_ranks_however_windows_move():
    assert 1 < remembered(np.full((1, 8), share) for share in np.linspace(0, 1, 100)) <= pool._REMEMBERED


def test_it_remembers_none_for_many_periods():
    assert remembered(np.ones((periods, 8)) for periods in range(2, 200)) == 0
