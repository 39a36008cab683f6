import numpy as np

from monitor.times import DAY, HOUR


def calibrated(random, rows, spread=1.8):
    scores = 1 / (1 + np.exp(-random.normal(-1.5, spread, rows)))
    return (random.random(rows) < scores).astype(int), scores


def scramble(random, scores, where):
    scores[where] = random.permutation(scores[where])


def ages(days, an_hour):
    """From the oldest on."""
    return np.linspace(days * DAY, 0, days * DAY // HOUR * an_hour, endpoint=False).astype(int)
