"""Purges, deletes, rebuilds and config edits in any order leave just the rows that should count."""

import numpy as np
import pytest

from monitor.times import DAY, HOUR
from tests.aggregate.warehouses import Warehouse
from tests.support.streams import probabilities

ROWS_A_DAY, DAYS = 96, 30
HARMLESS_EDITS = [{}, {"segments": ["shop"]}, {"source": {"where": "score >= 0"}}, {"thresholds": [0.3]}]
MISTAKES = [
    {"source": {"where": "shop = 'a'"}},
    {"source": {"where": "1 = 0"}},
    {"source": {"where": "day > 20"}},
    {"source": {"timezone": "Asia/Tokyo"}},
    {"columns": {"weight": "day"}},
    {"columns": {"version": "shop"}},
    {"columns": {"score": "day"}},
    {"classes": {"positive": ["frauud"]}},
]


class World:
    """Knows of each row that was ever written whether it should count, and whether the source has it."""

    def __init__(self, site, mode, seed):
        self.site, self.mode, self.random = site, mode, np.random.default_rng(seed)
        self.rows = np.zeros(0, [("day", int), ("label", int), ("counts", bool), ("present", bool)])
        self.purged_days, self.today, self.settings = 0, 0, {}
        site.now = site.now // DAY * DAY
        site.create(serial="integer", day="integer", shop="text")
        self.configure({})
        self.write(DAYS)
        site.poll()

    def configure(self, settings):
        source = {"mode": self.mode, "period": "1d"} if self.mode == "aggregate" else {"mode": self.mode}
        self.site.configure(**settings | {"source": source | settings.get("source", {})})

    def write(self, days):
        count = days * ROWS_A_DAY
        labels, scores = probabilities(self.random, count, positive_ratio=0.3)
        new = np.ones(count, self.rows.dtype)
        new["day"], new["label"] = self.today + np.arange(count) // ROWS_A_DAY, labels
        self.site.now += days * DAY
        columns = {"serial": len(self.rows) + np.arange(count), "day": new["day"]}
        shops = self.random.choice(["a", "b"], count)
        self.site.add_history(labels, scores.round(2), since=days * DAY, shop=shops, **columns)
        self.rows, self.today = np.append(self.rows, new), self.today + days

    def remove(self, which, *, counts):
        which = which & self.rows["present"]
        self.rows["present"][which], self.rows["counts"][which] = False, counts
        self.site.table.delete(which[self.site.table["serial"].astype(int)])

    def a_day_passes(self):
        self.write(1)
        self.site.poll()

    def purge(self):
        self.purged_days = min(self.purged_days + self.random.choice([1, 1, 4]), self.today - 16)
        draws = self.random.random(len(self.rows))
        spared = [draws < 0, draws < 0.25, draws < 0.6, self.rows["label"] == 1][self.random.integers(4)]
        self.remove((self.rows["day"] < self.purged_days) & ~spared, counts=True)

    def delete_a_batch(self):
        self.remove(self.rows["day"] == self.today - self.random.integers(3, 9), counts=False)

    def erase_some(self):
        recent = self.rows["day"] >= self.today - 10
        self.remove(recent & (self.random.random(len(self.rows)) < 0.01), counts=False)

    def rebuild(self):
        """With ids that were never used, or numbered from 1 again."""
        table = self.site.table
        first = self.random.choice([1, self.site.next_id])
        table.update(slice(None), id=first + np.arange(len(table)))
        self.site.next_id += len(table)
        self.site.now += HOUR
        self.site.poll()
        self.site.audit()
        self.site.now -= HOUR

    def edit(self):
        """What is lost along with an edit of `where` is laid to the edit, so that one follows an audit."""
        settings = HARMLESS_EDITS[self.random.integers(len(HARMLESS_EDITS))]
        if settings.get("source") != self.settings.get("source"):
            self.check()
        self.settings = settings
        self.configure(settings)
        self.site.poll()

    def make_a_mistake_and_undo_it(self):
        self.configure(self.settings | MISTAKES[self.random.integers(len(MISTAKES))])
        self.site.poll()
        self.site.audit()
        self.configure(self.settings)
        self.site.poll()

    def check(self):
        self.site.audit(force=bool(self.random.integers(2)))
        metrics, counted = self.site.metrics(), self.rows[self.rows["counts"]]
        assert metrics.counts(window="all") == (counted["label"].sum(), (1 - counted["label"]).sum())
        assert metrics("kept_rows") == (~counted["present"]).sum()


@pytest.mark.parametrize("mode", ["rows", "aggregate"])
@pytest.mark.parametrize("seed", range(3))
def test_any_order(tmp_path, postgres_url, mode, seed):
    with Warehouse(tmp_path, postgres_url, "postgres") as site:
        world = World(site, mode, seed)
        moves = [world.purge, world.purge, world.delete_a_batch, world.erase_some, world.a_day_passes, world.rebuild]
        moves += [world.edit, world.make_a_mistake_and_undo_it, world.check]
        for move in [*world.random.permutation(moves), *world.random.permutation(moves)]:
            move()
        world.check()


def where(condition):
    return {"source": {"where": condition}}


@pytest.mark.parametrize("mode", ["rows", "aggregate"])
@pytest.mark.parametrize(
    "steps",
    [
        [10, *(where(f"serial % {number} = 0") for number in range(2, 8)), {}],
        [10, where("1 = 0"), where("score >= 0")],
        [10, "audit", where("shop = 'a'"), 12, "audit", where("score >= 0")],
        ["sparing", "query", {}, "audit", "query"],
    ],
    ids=["many mistakes", "put right in other words", "purged meanwhile too", "done again after an audit"],
)
def test_history_is_found_in_whichever_ledger_has_it(tmp_path, postgres_url, mode, steps):
    """A number purges that many days, and a mapping is an edit."""
    with Warehouse(tmp_path, postgres_url, "postgres") as site:
        world = World(site, mode, 1)
        for step in steps:
            if step == "audit":
                site.audit()
            elif step == "sparing":
                world.remove((world.rows["day"] < 10) & (world.rows["label"] == 0), counts=True)
            elif isinstance(step, int):
                world.remove(world.rows["day"] < step, counts=True)
            else:
                world.configure({"source": {"query": f"SELECT * FROM {site.table.name}"}} if step == "query" else step)
                site.poll()
        world.check()
