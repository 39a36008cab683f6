"""Months of the daemon's turns on a simulated clock. Fails unless memory and the state stop growing."""

import gc
import logging
import resource
import tempfile
import threading
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import sqlalchemy as sa

from monitor.times import DAY, HOUR
from tests.support.site import TIME, Site
from tests.support.streams import probabilities

ROWS_PER_POLL = 200
SETTLED_DAY = 50
"""By then the longest window has left the baseline behind, and pruning has begun."""
STRETCH_DAYS = 10
MOST_GROWTH = 1.05


class Use(NamedTuple):
    ledger_rows: float
    state_mib: float
    resident_mib: float
    python_objects: int
    open_files: int
    threads: int


def measure(site, metrics):
    gc.collect()
    return Use(
        metrics("ledger_rows"),
        sum(path.stat().st_size for path in site.folder.glob("aucmon.db*")) / 2**20,
        int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20,
        len(gc.get_objects()),
        len(list(Path("/proc/self/fd").iterdir())),
        sum(not isinstance(thread, threading.Timer) for thread in threading.enumerate()),
    )


def live_an_hour(site, random, day):
    """Text ids, labels up to three days late, scores that creep, and a bad day in every ten."""
    site.now += HOUR
    labels, scores = probabilities(random, ROWS_PER_POLL, auc=0.6 if day % 10 == 9 else 0.85)
    site.add(
        [None] * ROWS_PER_POLL,
        scores ** (1 + day / 90),
        age=random.integers(HOUR, size=ROWS_PER_POLL),
        id=[random.bytes(16).hex() for _ in labels],
        country=random.choice(["de", "fr", "us"], ROWS_PER_POLL),
        outcome=labels,
        due_at=[site.at(-delay) for delay in random.integers(3 * DAY, size=ROWS_PER_POLL)],
    )
    columns = site.table.c
    site.update(columns.due_at <= site.at(0), label=columns.outcome, labeled_at=site.at(0), due_at=None)
    site.execute(site.table.delete().where(columns.predicted_at < site.at(31 * DAY)))
    site.runner.poll()
    site.runner.maintain()


def check_figures(site):
    # Imported only now, so that scikit-learn is no part of the memory measured.
    from tests.support.oracle import assert_ranking, reader

    columns = site.table.c
    for days in (1, 7, 30):
        query = sa.select(columns.label, columns.score).where(columns.predicted_at > site.at(days * DAY))
        with site.engine.connect() as connection:
            labels, scores = zip(*connection.execute(query.where(columns.label.is_not(None))), strict=True)
        assert_ranking(reader(site.metrics(), window=f"{days}d"), labels, scores)


@click.command()
@click.option("--days", default=90, show_default=True, type=click.IntRange(SETTLED_DAY + 2 * STRETCH_DAYS))
@click.option("--seed", default=0, show_default=True)
def main(days, seed):
    """Print the most that was in use in each stretch of ten days."""
    logging.disable(logging.WARNING)
    random, daily = np.random.default_rng(seed), []
    print(f"| up to day | {' | '.join(Use._fields)} |\n|{'---|' * (1 + len(Use._fields))}")
    with tempfile.TemporaryDirectory(prefix="aucmon-") as folder, Site(Path(folder)) as site:
        site.create(id=sa.Text, country=sa.Text, outcome=sa.Integer, due_at=TIME)
        site.configure(windows=["1h", "1d", "7d", "30d"], segments=["country"], source={"audit_interval": "1d"})
        for day in range(1, days + 1):
            for _ in range(24):
                live_an_hour(site, random, day)
            daily.append(measure(site, site.metrics()))
            if day % STRETCH_DAYS == 0:
                cells = (f"{round(most, 1):,g}" for most in np.max(daily[-STRETCH_DAYS:], axis=0))
                print(f"| {day} | {' | '.join(cells)} |", flush=True)
        check_figures(site)
        print(f"\nThe figures equal scikit-learn's. Alerts changed {len(site.runner.snapshot.events)} times.")
    growth = np.max(daily[-STRETCH_DAYS:], axis=0) / np.max(daily[SETTLED_DAY:][:STRETCH_DAYS], axis=0)
    if growing := [name for name, ratio in zip(Use._fields, growth, strict=True) if ratio > MOST_GROWTH]:
        raise click.ClickException(f"still growing: {', '.join(growing)}")


if __name__ == "__main__":
    main()
