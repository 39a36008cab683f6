import weakref

import numpy as np

from monitor.evaluate.comparing import pool


class Baseline:
    def __init__(self):
        self.known = {}

    def derived(self, key, compute):
        return self.known.setdefault(key, compute())


def test_a_baseline_remembers_only_a_few_ranks_however_windows_move():
    baseline, groups, made = Baseline(), np.zeros(1, int), []
    for periods in range(1, 200):
        ranks = pool._remembered(baseline, 0, groups, None, np.ones((periods, 8)), lambda *_: np.zeros(1))
        made.append(weakref.ref(ranks))
    assert 1 < sum(each() is not None for each in made) <= pool._REMEMBERED
