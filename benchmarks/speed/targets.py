"""The measures that have a target."""

import time
from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.speed.data import Table
from benchmarks.speed.harness import Bench, Line, Setup, in_turns, median_run, model, peak_mebibytes, script, values

_INGEST_RATE = 50_000
_INGEST_SECONDS = 840
_LOOKBACK_SECONDS = 600
"""The default. Polls cost the source more and more until that is full of rows."""


def against(measure: str, seconds: float, yardstick: float, least: float) -> Line:
    ratio = yardstick / seconds
    result = f"{ratio:.{0 if ratio > 20 else 2}f}x ({_spelled(seconds)} against {_spelled(yardstick)})"
    return Line(measure, result, f"{least:g}x", ratio >= least)


def _spelled(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def at_most(measure: str, value: float, limit: float, unit: str) -> Line:
    return Line(measure, f"{value:.3g}{unit}", f"{limit:g}{unit}", value <= limit)


def first_load(bench: Bench) -> Iterator[Line]:
    table = bench.table()
    setup = bench.setup(table)
    plain, load, restart = in_turns([script(table), setup.first_load, setup.once], bench.repeats)
    yield Line(
        "The script: whole process; without imports",
        f"{plain.seconds:.1f} s; {float(plain.output):.1f} s; {plain.mebibytes:.0f} MiB",
    )
    yield against("First load, PostgreSQL, integer ids", load.seconds, plain.seconds, 2)
    yield at_most("Peak memory", load.mebibytes, 200, " MiB")
    yield at_most("State, a row", setup.state_bytes / table.rows, 70, " bytes")
    yield against("Restart to right figures", restart.seconds, plain.seconds, 2)
    table = bench.table(uuids=True)
    plain, load = in_turns([script(table), bench.setup(table).first_load], bench.repeats)
    yield against("First load, PostgreSQL, UUID ids", load.seconds, plain.seconds, 1)
    yield at_most("Peak memory, UUID ids", load.mebibytes, 200, " MiB")


def other_databases(bench: Bench) -> Iterator[Line]:
    tables = {
        "MariaDB": bench.table("mariadb"),
        "SQLite": bench.table("sqlite"),
        "PostgreSQL, text ids with weights": bench.table(texts=True),
    }
    for name, table in tables.items():
        plain, load = in_turns([script(table), bench.setup(table).first_load], bench.repeats)
        yield against(f"First load, {name}", load.seconds, plain.seconds, 2)
        yield at_most("Its peak memory", load.mebibytes, 200, " MiB")


def poll_seconds(bench: Bench, table: Table) -> tuple[float, float]:
    """A poll of 500 new rows and 500 scattered corrections, and the daemon's peak memory from its first load on."""
    with bench.setup(table).daemon() as daemon:
        daemon.until_loaded()
        return daemon.poll_seconds(bench.thousand_changes(table)), peak_mebibytes(daemon.pid)


def polls(bench: Bench) -> Iterator[Line]:
    yardstick = float(median_run(script(bench.table()), bench.repeats).output)
    for ids, uuids in (("integer", False), ("UUID", True)):
        seconds, _ = poll_seconds(bench, bench.table(uuids=uuids))
        yield against(f"Poll of 1,000 changes, {ids} ids", seconds, yardstick, 100)
        small, _ = poll_seconds(bench, bench.table(rows=bench.rows // 10, uuids=uuids))
        yield at_most("The same, over that at a tenth of the history", seconds / small, 2, "x")
    seconds, memory = poll_seconds(bench, bench.table(sliced=True))
    yield against("That poll with 40 segment values and 3 versions", seconds, yardstick, 30)
    yield at_most("Peak memory with those", memory, 500, " MiB")


def ten_times_the_history(bench: Bench) -> Iterator[Line]:
    usual, _ = poll_seconds(bench, bench.table())
    seconds, memory = poll_seconds(bench, bench.table(rows=10 * bench.rows))
    yield at_most(f"Poll at ten times the history ({seconds * 1000:.0f} ms), over the usual", seconds / usual, 2, "x")
    yield at_most("Peak memory at ten times the history", memory, 400, " MiB")


def idling(bench: Bench) -> Iterator[Line]:
    table = bench.table(rows=bench.rows // 100)
    with bench.setup_of({f"m{number}": model(table) for number in range(100)}).daemon("30s") as daemon:
        daemon.until_loaded(100)
        time.sleep(5)
        before, seconds = daemon.cpu_seconds, 60
        for _ in range(2):
            time.sleep(seconds / 2)
            daemon.get()
        yield at_most(
            "100 idle models, scraped every 30 s: share of a core",
            100 * (daemon.cpu_seconds - before) / seconds,
            5,
            "%",
        )


def many_models(bench: Bench) -> Iterator[Line]:
    table, models = bench.table(rows=500), 500
    setup = bench.setup_of({f"m{number}": model(table) for number in range(models)})
    started = time.perf_counter()
    with setup.daemon("30s") as daemon:
        # A scrape of so many takes long enough to slow the loads.
        daemon.until(lambda text: sum(values(text, "source_up")) == models, pause=1)
        seconds, memory = time.perf_counter() - started, peak_mebibytes(daemon.pid)
    yield at_most(f"First load of {models} models of {table.rows:,} rows", seconds, 10, " s")
    yield at_most("Its peak memory", memory, 400, " MiB")


def fleet(bench: Bench) -> Iterator[Line]:
    table, members = bench.table(), 200
    query = f"SELECT *, 'm' || id % {members} AS model_name FROM {table.name}"
    one, many, grouped = (
        _costs(bench, table, bench.setup(table, source={"table": None, "query": query}, **settings), members)
        for settings in ({}, {"for_each": "model_name"}, {"segments": ["model_name"], "max_segment_values": members})
    )
    for measure, cost in many.items():
        name = f"A fleet of {members} over its rows as one model: {measure} ({cost:,.1f} against {one[measure]:,.1f})"
        yield at_most(name, cost / one[measure], 3, "x")
        yield Line("The same for one model with a segment for each member", f"{grouped[measure] / one[measure]:.3g}x")


def _costs(bench: Bench, table: Table, setup: Setup, members: int) -> dict[str, float]:
    def poll(change: Callable[[], None]) -> float:
        return 1000 * daemon.poll_seconds(change, rounds=3)

    with setup.daemon("5s") as daemon:
        loaded = daemon.until(lambda text: any(values(text, "source_up")), pause=1)
        return {
            "first load, s": values(loaded, "poll_duration_seconds")[0],
            "first load, CPU s": daemon.cpu_seconds,
            "poll of 1,000 changes to all, ms": poll(bench.thousand_changes(table)),
            "poll of 100 changes to one, ms": poll(lambda: table.correct([members * n for n in range(1, 101)])),
            "peak memory, MiB": peak_mebibytes(daemon.pid),
        }


def scraping(bench: Bench) -> Iterator[Line]:
    setup = bench.setup_of(
        {f"m{number}": model(bench.table(rows=bench.rows // 25, sliced=True)) for number in range(3)}
    )
    with setup.daemon("30s") as daemon:
        samples = daemon.until_loaded(3).count("\naucmon_")
        setup.config["models"]["new"] = model(bench.table())
        setup.save()
        daemon.reload()
        seconds, text = [], ""
        while sum(values(text[:20_000], "source_up")) < 4:
            started, text = time.perf_counter(), daemon.get()
            seconds.append(time.perf_counter() - started)
            time.sleep(0.03)
    yield at_most(
        f"Scrape of {samples:,} samples during a first load, p99", 1000 * float(np.quantile(seconds, 0.99)), 100, " ms"
    )


def sustained_ingest(bench: Bench) -> Iterator[Line]:
    table, lags = bench.table(purpose="ingest"), []
    try:
        with bench.setup(table, source={"audit_interval": "2m"}).daemon("30s") as daemon:
            daemon.until_loaded()
            started, cpu = time.monotonic(), daemon.cpu_seconds
            for second in range(1, _INGEST_SECONDS + 1):
                table.add(_INGEST_RATE)
                table.correct(bench.scattered(table, _INGEST_RATE // 10))
                lags.append(time.time() - values(daemon.get(), "newest_prediction_timestamp_seconds")[0])
                time.sleep(max(0, started + second - time.monotonic()))
            rate = _INGEST_SECONDS * _INGEST_RATE / (time.monotonic() - started)
            daemon.next_poll()
            cpu, memory = daemon.cpu_seconds - cpu, peak_mebibytes(daemon.pid)
    finally:
        table.database.run(f"DROP TABLE {table.name}")
    early, late = (max(half) for half in np.array_split(lags[_LOOKBACK_SECONDS:], 2))
    result = f"{rate:,.0f} rows/s; longest lag {early:.0f} s, then {late:.0f} s; {memory:.0f} MiB"
    met = rate > 0.99 * _INGEST_RATE and late < 1.25 * early
    yield Line(
        "Ingest with 10% corrections, audited every 2 minutes",
        result,
        "50,000 rows/s, no growing lag",
        met,
    )
    yield Line(
        "Daemon CPU per changed row over that run", f"{cpu / (1.1 * _INGEST_SECONDS * _INGEST_RATE) * 1e6:.1f} µs"
    )
