"""Each kind of work is failed at its first commit, then at its second, and so on until it gets through."""

from contextlib import contextmanager, suppress
from itertools import count

import numpy as np
import pytest
import sqlalchemy as sa

from monitor.errors import StateError
from monitor.state.store import Store
from monitor.times import DAY, HOUR, MINUTE
from tests.daemon.servers import execute
from tests.daemon.turns import purge
from tests.support.oracle import assert_ranking, reader
from tests.support.streams import probabilities

ROWS = 240


class Failure:
    """Fails one commit. If `lands`, the commit takes effect and only its answer is lost."""

    def __init__(self, monkeypatch, lands):
        self.commits_left = -1
        original = Store.transaction

        @contextmanager
        def transaction(store):
            self.commits_left -= 1
            with original(store) as connection:
                yield connection
                if self.commits_left == 0 and not lands:
                    raise OSError("injected")
            if self.commits_left == 0:
                raise StateError("injected")

        monkeypatch.setattr(Store, "transaction", transaction)


class Story:
    """Ten days of rows, and what should be counted of them. Each method prepares some work and returns it."""

    def __init__(self, site, state_url):
        self.site, self.top = site, {"state": state_url}
        site.create(country=sa.Text)
        self.configure().forget()
        site.next_id = 1
        self.labels, self.scores = probabilities(np.random.default_rng(3), ROWS, positive_ratio=0.4)
        self.times = site.now - np.linspace(10 * DAY, HOUR, ROWS).astype(int)
        site.add(self.labels, self.scores, age=site.now - self.times, country=["de", "fr"] * (ROWS // 2))
        self.counted = np.ones(ROWS, bool)

    def configure(self, **model):
        self.site.configure(top=self.top, windows=["10d"], baseline={"roc_auc": 0.8}, **model)
        return self.site.runner

    def first_load(self):
        return self.site.poll

    def poll(self, every=20):
        self._count_and_purge()
        flipped = np.arange(ROWS // 2, ROWS, every)
        self.labels[flipped] ^= 1
        table = self.site.table
        self.site.update(table.c.id.in_((flipped + 1).tolist()), label=1 - table.c.label, labeled_at=self.site.at(0))
        return self.site.poll

    def merge(self):
        self.poll(every=2)
        self.site.runner.poll()
        # Otherwise the next poll's lookback would mend a journal that the merge had lost.
        self.site.execute(self.site.table.delete())
        return self.site.poll

    def prune(self):
        self._count_and_purge()
        self.site.now += 7 * DAY
        self.site.add([None], [0.5])
        return self.site.poll

    def reload(self):
        self.poll()
        self.configure(segments=["country"])
        return self.site.poll

    def audit(self):
        self._count_and_purge()
        table = self.site.table
        self.labels[200:] ^= 1
        self.counted[150:160] = False
        self.site.update(table.c.id > 200, label=1 - table.c.label)
        self.site.execute(table.delete().where(table.c.id.between(151, 160)))
        return self.site.audit

    def check(self):
        rows = self.counted & (self.times > self.site.now - 10 * DAY)
        assert_ranking(reader(self.site.metrics(), window="10d"), self.labels[rows], self.scores[rows], exact=True)

    def _count_and_purge(self):
        self.site.poll()
        purge(self.site, 7 * DAY)
        self.site.now += MINUTE


@pytest.mark.parametrize("work", ["first_load", "poll", "merge", "prune", "reload", "audit"])
def test_a_failure_at_any_commit_changes_no_figure(site, state_url, monkeypatch, work):
    # Small pages, so that a merge takes several commits.
    monkeypatch.setattr("monitor.state.pages.PAGE_BYTES", 1500)
    monkeypatch.setattr("monitor.state.pages._PAGES_AT_ONCE", 2)
    monkeypatch.setattr("monitor.sync.by_id._MERGE_ROWS", 55)
    failure = Failure(monkeypatch, lands=state_url.startswith("postgresql"))
    for commit in count(1):
        story = Story(site, state_url)
        do_the_work = getattr(story, work)()
        failure.commits_left = commit
        with suppress(StateError):
            do_the_work()
        was_hit, failure.commits_left = failure.commits_left <= 0, -1
        if not was_hit:
            story.check()
            break
        assert site.metrics()("state_up") == 0
        do_the_work()
        story.check()
        assert len(execute(state_url, "SELECT DISTINCT generation FROM aucmon_blobs")) == 1
    assert commit > {"merge": 3, "prune": 5}.get(work, 2)
