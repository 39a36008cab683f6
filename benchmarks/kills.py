"""SIGKILLs at seeded instants of each kind of work. After each, the figures must equal scikit-learn's.

A forked child takes the daemon's turns on a SQLite state. It raises a flag in shared memory while it is inside the
function that is the phase, and another inside a write transaction. The flags outlive it, so they tell where each kill
landed. A kill that came too late is checked like any other, but not counted.
"""

import gzip
import logging
import multiprocessing
import shutil
import signal
import sqlite3
import tempfile
import time
from contextlib import closing, contextmanager, nullcontext
from itertools import count
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np
from alembic import command  # noqa: F401 - imported before the fork, or most kills of a migration would hit the import

from monitor.evaluate.windows.histograms import WindowHistograms
from monitor.state import store
from monitor.state.ledger import Ledger
from monitor.sync.rows import RowsSync
from monitor.times import DAY, HOUR, MINUTE
from tests.support.oracle import assert_ranking, reader
from tests.support.site import Site
from tests.support.streams import probabilities

ROWS = 50_000
PURGED = 10_000
MOST_STRETCHES = 256
WINDOWS = {"1h": HOUR, "30d": 30 * DAY}
FIRST_FORMAT = Path(__file__).parents[1] / "tests/state/formats/state-0001.sql.gz"
FORK = multiprocessing.get_context("fork")


class Scene:
    """A source, a state just before some work, and the rows that should be counted after it."""

    phase: tuple[object, str]
    rows = ROWS

    def __init__(self, site, random):
        self.site = site
        self.labels, self.scores = probabilities(random, self.rows, positive_ratio=0.3)
        self.times = site.now - np.linspace(20 * DAY, MINUTE, self.rows).astype(int)
        self.counted = np.ones(self.rows, bool)
        site.configure(windows=list(WINDOWS), source={"audit_interval": "1y"})
        site.add(self.labels, self.scores, age=site.now - self.times)
        self.prepare()
        site.stop()
        site.engine.dispose()
        self._state, self._saved = site.folder / "aucmon.db", site.folder / "saved.db"
        if self._state.exists():
            self._state.rename(self._saved)

    def prepare(self):
        pass

    def work(self):
        self.site.poll()

    def recover(self):
        self.site.poll()

    def restore(self):
        for path in self.site.folder.glob("aucmon.db*"):
            path.unlink()
        if self._saved.exists():
            shutil.copy(self._saved, self._state)

    def check(self):
        metrics = self.site.metrics()
        self.site.stop()
        for window, length in WINDOWS.items():
            rows = self.counted & (self.times > self.site.now - length)
            assert_ranking(reader(metrics, window=window), self.labels[rows], self.scores[rows])
        with closing(sqlite3.connect(self._state)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]

    def count_and_purge(self):
        """From here on a recovery cannot pass by counting again from the source."""
        self.site.poll()
        self.site.execute(self.site.table.delete().where(self.site.table.c.id <= PURGED))
        self.site.now += MINUTE

    def add(self, labels, scores, age):
        self.site.add(labels, scores, age=age)
        self.labels, self.scores = np.append(self.labels, labels), np.append(self.scores, scores)
        self.times = np.append(self.times, np.full(len(labels), self.site.now - age))
        self.counted = np.ones(len(self.labels), bool)

    def flip_labels(self, first, **also):
        self.labels[first:] ^= 1
        self.site.update(self.site.table.c.id > first, label=1 - self.site.table.c.label, **also)


class Migration(Scene):
    """The state has the first format, and holds another model."""

    phase = store.Store, "_take_over"
    rows = 2000

    def prepare(self):
        with closing(sqlite3.connect(self.site.folder / "aucmon.db")) as state, state:
            state.executescript(gzip.decompress(FIRST_FORMAT.read_bytes()).decode())
            for table in ("documents", "blobs", "events"):
                state.execute(f"UPDATE aucmon_{table} SET model = 'earlier'")


class FirstLoad(Scene):
    phase = RowsSync, "load"


class Merge(Scene):
    phase = Ledger, "merge"

    def prepare(self):
        self.count_and_purge()
        self.flip_labels(PURGED, labeled_at=self.site.at(0))
        self.site.runner.poll()
        # Otherwise the next poll's lookback would mend a journal that the merge had lost.
        self.site.execute(self.site.table.delete())


class Prune(Scene):
    """The clock has moved on so far that some days of rows are no longer needed."""

    phase = RowsSync, "_sweep"

    def prepare(self):
        self.site.configure(windows=list(WINDOWS), baseline={"roc_auc": 0.8}, source={"audit_interval": "1y"})
        self.count_and_purge()
        self.site.now += 24 * DAY
        self.add(self.labels[:PURGED], self.scores[:PURGED], age=MINUTE)

    def recover(self):
        self.site.poll()
        assert self.site.poll()("ledger_rows") < ROWS


class Regrid(Scene):
    """Rows whose scores crowd into one bin enter the windows as the clock moves."""

    phase = WindowHistograms, "_regrid"

    def prepare(self):
        self.count_and_purge()
        self.add(self.labels[:PURGED], 0.3 + 1e-6 * self.scores[:PURGED], age=-30 * MINUTE)
        self.site.now += 40 * MINUTE

    def work(self):
        self.site.poll(-40 * MINUTE)
        self.site.poll(40 * MINUTE)


class Audit(Scene):
    phase = RowsSync, "audit"

    def prepare(self):
        self.count_and_purge()
        self.flip_labels(ROWS // 2)
        self.counted[20_000:22_000] = False
        self.site.execute(self.site.table.delete().where(self.site.table.c.id.between(20_001, 22_000)))

    def work(self):
        self.site.audit()

    recover = work


class Victim(FORK.Process):
    """Stretch 0 is the whole phase, and stretch n its nth write transaction. It signals the start of one of them."""

    def __init__(self, scene, stretch):
        super().__init__()
        self.started = FORK.Semaphore(0)
        self.in_phase, self.in_transaction = FORK.RawValue("b"), FORK.RawValue("b")
        self.seconds = FORK.RawArray("d", MOST_STRETCHES)
        """How long each stretch took; 0 if it never ended."""
        self._scene, self._stretch, self._stretches = scene, stretch, count()

    def run(self):
        phase, transaction = getattr(*self._scene.phase), store.Store.transaction

        def flagged_phase(*arguments, **options):
            with self._flagged(self.in_phase):
                return phase(*arguments, **options)

        @contextmanager
        def flagged_transaction(state):
            flagged = self._flagged(self.in_transaction) if self.in_phase.value else nullcontext()
            with flagged, transaction(state) as connection:
                yield connection

        with (
            patch.object(*self._scene.phase, flagged_phase),
            patch.object(store.Store, "transaction", flagged_transaction),
        ):
            self._scene.work()

    @contextmanager
    def _flagged(self, flag):
        flag.value, stretch, start = True, next(self._stretches), time.perf_counter()
        if stretch == self._stretch:
            self.started.release()
        yield
        flag.value, self.seconds[stretch] = False, time.perf_counter() - start


def attempt(scene, stretch, delay):
    """Kill the work `delay` seconds into a stretch, or with None let it finish. Then recover and check."""
    scene.restore()
    victim = Victim(scene, stretch)
    victim.start()
    assert victim.started.acquire(timeout=60), "the work never reached its phase"
    if delay is not None:
        time.sleep(delay)
        victim.kill()
    victim.join()
    assert victim.exitcode in (0, -signal.SIGKILL)
    scene.recover()
    scene.check()
    return victim


def kill_inside(scene, kills, random):
    """Writes are a small part of the time, so every other kill is aimed at one. Yields each victim."""
    seconds = [length for length in attempt(scene, 0, None).seconds if length]
    for number in range(kills):
        stretch, share = random.integers(len(seconds)) * (number % 2), random.random()
        yield (victim := attempt(scene, stretch, share * seconds[stretch]))
        while not victim.in_phase.value:
            stretch, share = max(0, stretch - 1), share / 2
            yield (victim := attempt(scene, stretch, share * seconds[stretch]))


@click.command()
@click.option("--kills", default=40, show_default=True, help="In each of the six phases.")
@click.option("--seed", default=0, show_default=True)
def main(kills, seed):
    """Print a row for each phase. The first wrong figure ends the run."""
    logging.disable(logging.WARNING)
    random = np.random.default_rng(seed)
    print("| phase | kills inside it | of those, in a write transaction | kills too late |\n|---|---|---|---|")
    for kind in (Migration, FirstLoad, Merge, Prune, Regrid, Audit):
        with tempfile.TemporaryDirectory(prefix="aucmon-") as folder, Site(Path(folder)) as site:
            victims = kill_inside(kind(site, random), kills, random)
            landed = np.array([(victim.in_phase.value, victim.in_transaction.value) for victim in victims])
        inside, writing = landed.sum(axis=0)
        print(f"| {kind.__name__} | {inside} | {writing} | {len(landed) - inside} |", flush=True)


if __name__ == "__main__":
    main()
