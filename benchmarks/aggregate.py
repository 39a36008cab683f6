"""`python -m benchmarks.aggregate`: `mode: aggregate` beside its yardsticks, all measured in one run.

Needs Linux, and a PostgreSQL server where it may create the database aucmon_bench_aggregate. ClickHouse is chdb in this
process, behind HTTP on loopback, so that the daemon is a process whose memory and traffic can be told apart.
"""

import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from benchmarks.speed.data import Database, Table
from benchmarks.speed.harness import Bench, Line, Run, Setup, in_turns, median_run, print_table, script
from benchmarks.speed.targets import against
from tests.aggregate.chdb_server import chdb_server

_AGGREGATE = {"mode": "aggregate", "timeout": "10m"}
_BINS = 800


class ClickHouseTable:
    """5% of the rows are positive, the AUC is about 0.85, and labels take up to an hour."""

    def __init__(self, server: Any, rows: int, days: int, end: int) -> None:
        self.name, self.rows, self._server = f"predictions_{rows}", rows, server
        self._start, self._length = end - days * 86400, days * 86400
        self.seconds(
            f"""CREATE TABLE {self.name} (
                    score Float64, label Nullable(UInt8), predicted_at DateTime64(6, 'UTC'),
                    labeled_at Nullable(DateTime64(6, 'UTC')), INDEX labeled_at labeled_at TYPE minmax
                ) ENGINE MergeTree PARTITION BY toDate(predicted_at) ORDER BY predicted_at"""
        )
        self._insert(rows, f"{self._start} + number * {self._length / rows}", "predicted + rand(2) % 3600")
        self.seconds(f"OPTIMIZE TABLE {self.name}")

    def seconds(self, sql: str) -> float:
        started = time.perf_counter()
        self._server.connection.query(sql, "Native")
        return time.perf_counter() - started

    def change_one_period(self) -> None:
        self._insert(1000, str(self._start + self._length // 2), "now64(6)")

    def bare_group_by(self, binned: str) -> float:
        keys = f"toStartOfHour(predicted_at), label, {binned}"
        return self.seconds(f"SELECT {keys}, count(), max(labeled_at) FROM {self.name} GROUP BY {keys}")

    def on_quantiles(self) -> str:
        levels = ", ".join(str(index / _BINS) for index in range(_BINS))
        edges = self._server.connection.query(f"SELECT quantiles({levels})(score) FROM {self.name}", "TabSeparated")
        return f"roundDown(score, {edges})"

    def exact_auc(self) -> float:
        return self.seconds(f"SELECT arrayAUC(groupArray(score), groupArray(assumeNotNull(label))) FROM {self.name}")

    def _insert(self, rows: int, predicted: str, labeled: str) -> None:
        self.seconds(
            f"""INSERT INTO {self.name}
                WITH rand(1) % 20 = 0 AS positive, toDateTime64({predicted}, 6, 'UTC') AS predicted
                SELECT 1 / (1 + exp(3 - randNormal(0, 1) - 1.47 * positive)), positive, predicted, {labeled}
                FROM numbers({rows})"""
        )


def clickhouse(bench: Bench, days: int) -> Iterator[Line]:
    with chdb_server(str(bench.folder / "clickhouse")) as server:

        def load(table: ClickHouseTable) -> tuple[Setup, Run, float]:
            setup = bench.setup_of({"m": {"source": {"url": server.url, "table": table.name, **_AGGREGATE}}})
            server.bytes_sent = 0
            return setup, median_run(setup.first_load, bench.repeats), server.bytes_sent / bench.repeats / 1e6

        end = int(time.time()) - 3600
        small, large = (ClickHouseTable(server, rows, days, end) for rows in (bench.rows // 10, bench.rows))
        (_, few, few_sent), (setup, many, many_sent) = load(small), load(large)
        sizes = f"from {small.rows:,} to {large.rows:,} rows"
        for what, before, after, unit in (
            ("Peak memory", few.mebibytes, many.mebibytes, "MiB"),
            ("Bytes received", few_sent, many_sent, "MB"),
        ):
            result = f"{after / before:.2f}x ({before:.1f} to {after:.1f} {unit})"
            yield Line(f"ClickHouse: {what}, {sizes}", result, "at most 1.1x", after <= 1.1 * before)
        yield Line("ClickHouse: State", f"{setup.state_bytes / 1e6:.1f} MB")
        for what, binned in ("equal-width", f"floor(score * {_BINS})"), ("quantile", large.on_quantiles()):
            bare = statistics.median(large.bare_group_by(binned) for _ in range(bench.repeats))
            result = f"{many.seconds / bare:.2f}x ({many.seconds:.1f} s against {bare:.1f} s)"
            measure = f"ClickHouse: First load, against a bare GROUP BY on {what} bins"
            yield Line(measure, result, "at most 3x", many.seconds <= 3 * bare)
        exact = statistics.median(large.exact_auc() for _ in range(bench.repeats))
        with setup.daemon("2s") as daemon:
            daemon.until_loaded()
            poll = daemon.poll_seconds(large.change_one_period)
        yield against("ClickHouse: Poll after a change in one period, against the exact AUC", poll, exact, 20)


def postgresql(bench: Bench, days: int) -> Iterator[Line]:
    database = Database("postgres", bench.folder, "aucmon_bench_aggregate")
    try:
        table = Table(database, bench.rows // 10, days=days)
        plain, load = in_turns([script(table), bench.setup(table, source=_AGGREGATE).first_load], bench.repeats)
        measure = f"PostgreSQL: First load of {table.rows:,} rows, against fetching them for scikit-learn"
        yield against(measure, load.seconds, plain.seconds, 3)
    finally:
        database.drop()


@click.command()
@click.argument("engines", nargs=-1, type=click.Choice(["clickhouse", "postgresql"]))
@click.option("--rows", default=50_000_000, show_default=True, help="In ClickHouse. PostgreSQL gets a tenth.")
@click.option("--days", default=7, show_default=True, help="That the rows are spread over, in periods of an hour.")
@click.option("--repeats", default=3, show_default=True, help="Each time is the median of this many.")
def main(engines: tuple[str, ...], rows: int, days: int, repeats: int) -> None:
    """First loads are whole processes, start-up included."""
    with tempfile.TemporaryDirectory(prefix="aucmon-bench-") as folder:
        bench = Bench(Path(folder), rows, repeats)
        parts = [part for part in (clickhouse, postgresql) if part.__name__ in engines or not engines]
        print_table(line for part in parts for line in part(bench, days))


if __name__ == "__main__":
    main()
