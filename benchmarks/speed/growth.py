"""Everything else, at a tenth of the usual size and at the usual size: nothing may grow faster than its job."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import NamedTuple

from benchmarks.speed.data import Table
from benchmarks.speed.harness import AUCMON, Bench, Line, Setup, timed
from monitor.runner.runner import Runner
from monitor.settings.loader import load_config
from monitor.state.store import Store
from monitor.times import system_clock

Timing = tuple[str, float]


def growth(bench: Bench) -> Iterator[Line]:
    return _at_both_sizes(bench, bench.rows, _commands, _label_table, _awkward_tables)


def upkeep(bench: Bench) -> Iterator[Line]:
    return _at_both_sizes(bench, bench.rows, _upkeep)


def from_the_usual_size_on(bench: Bench) -> Iterator[Line]:
    return _at_both_sizes(bench, 10 * bench.rows, _label_table, _upkeep)


def _at_both_sizes(bench: Bench, most: int, *groups: Callable[[Bench, int], Iterator[Timing]]) -> Iterator[Line]:
    for measures in groups:
        small, usual = (dict(measures(bench, rows)) for rows in (most // 10, most))
        for name, seconds in usual.items():
            yield Line(
                f"{name}, up to {most:,} rows",
                f"{small[name]:.3g} s, then {seconds:.3g} s: {seconds / small[name]:.1f}x",
                "10x",
                seconds <= 10 * small[name],
            )


def _commands(bench: Bench, rows: int) -> Iterator[Timing]:
    table = bench.table(rows=rows)
    setup = bench.setup(table)
    yield "First load", setup.once().seconds
    yield "`audit`", setup.command("audit").seconds
    yield "`report --by day`", setup.command("report", "--by", "day").seconds
    yield "`init`", timed([*AUCMON, "init", table.database.url, "--table", table.name]).seconds
    yield "`check`", setup.command("check").seconds
    with setup.daemon("30s") as daemon:
        daemon.until_loaded()
        started = time.perf_counter()
        for path in ("/", "/api/models", "/api/model?name=m"):
            daemon.get(path)
        yield "The page's HTML and JSON", time.perf_counter() - started
    yield "`backtest` of 90 days", bench.setup(bench.table(rows=rows, days=90)).command("backtest").seconds


def _upkeep(bench: Bench, rows: int) -> Iterator[Timing]:
    """These happen inside the daemon's turns, so they are timed there."""
    table = bench.table(rows=rows, uuids=True, purpose="upkeep")
    setup = bench.setup(table)
    setup.once()
    table.add(rows // 20, score="0.3 + score / 1e6")
    yield "A restart into 5% more rows, whose scores force a regrid", _turn(setup).poll_seconds
    table.database.run(f"DROP TABLE {table.name}")

    setup = bench.setup(bench.table(rows=rows, uuids=True, days=90), windows=["90d"])
    setup.once()
    setup.config["models"]["m"]["windows"] = ["1d"]
    setup.save()
    turn = _turn(setup)
    assert turn.rows < rows / 2
    yield "Pruning over half of the ledger, UUID ids", turn.upkeep_seconds


class Turn(NamedTuple):
    poll_seconds: float
    upkeep_seconds: float
    rows: int


def _turn(setup: Setup) -> Turn:
    """The first poll after a start, the upkeep after it, and the rows that the ledger then holds."""
    config = load_config(setup.path)
    with closing(Store(config.state)) as store:
        store.become_writer()
        with closing(Runner("m", config.models["m"], store, system_clock, config.interval)) as runner:
            started = time.perf_counter()
            runner.poll()
            polled = time.perf_counter()
            runner.maintain()
            maintained = time.perf_counter()
            runner.poll()
            assert runner.snapshot.findings is not None
            return Turn(polled - started, maintained - polled, runner.snapshot.findings.rows)


def _label_table(bench: Bench, rows: int) -> Iterator[Timing]:
    """Both sides are one table here, which spares making another; they are read and joined as two."""
    table = bench.table(rows=rows, uuids=True)
    yield from _load_and_poll(bench, table, "with a label table, UUID ids", label_source={"table": table.name})


def _awkward_tables(bench: Bench, rows: int) -> Iterator[Timing]:
    yield from _load_and_poll(bench, bench.table(rows=rows, indexed=False), "with no index")
    yield from _load_and_poll(bench, bench.table(rows=rows, shuffled=True), "of a table stored out of time order")


def _load_and_poll(bench: Bench, table: Table, what: str, **settings: object) -> Iterator[Timing]:
    setup = bench.setup(table, **settings)
    yield f"First load {what}", setup.once().seconds
    with setup.daemon() as daemon:
        daemon.until_loaded()
        yield f"Poll {what}", daemon.poll_seconds(bench.thousand_changes(table), rounds=3)
