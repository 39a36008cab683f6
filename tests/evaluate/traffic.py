"""Fills a site with rows of a known quality, and lets time pass."""

import numpy as np

from monitor.export.alert_kinds import ALERT_KINDS
from monitor.times import DAY, HOUR
from tests.support.streams import probabilities

PAGES = {name for name, kind in ALERT_KINDS.items() if kind.pages}


class Traffic:
    """Rows come `rate` an hour. By default a day has 240 positives, which shows a drop of about 0.06."""

    def __init__(self, site):
        self.site = site
        self.random = np.random.default_rng(1)

    def past(self, since, until=0, *, rate=50, auc=0.85, ratio=0.2, scores=None, labeled=True, **columns):
        """Rows from `since` to `until` ago. `scores` alters their scores."""
        labels, drawn = probabilities(self.random, int(rate * (since - until) / HOUR), auc, ratio)
        labels = labels if labeled else [None] * len(labels)
        self.site.add_history(labels, scores(drawn) if scores else drawn, since, until, **columns)

    def healthy_then(self, length=DAY, **stream):
        """A healthy baseline, a last stretch as described, and a first poll."""
        self.past(8.5 * DAY, length)
        self.past(length, **stream)
        return self.site.poll()

    def run(self, length, every=None, **stream):
        """Live rows for this long. Returns the metrics of each poll."""
        every, polls = every or length, []
        for _ in range(length // every):
            self.site.now += every
            self.past(every, **stream)
            self.site.runner.poll()
            polls.append(self.site.metrics())
        self.site.runner.maintain()
        return polls

    def events(self, name="auc_drop"):
        return [event for event in self.site.runner.snapshot.events if event.id.name == name]

    def baseline(self, version=0):
        baseline = self.site.runner.snapshot.findings.versions[version].baseline
        return baseline and baseline.span
