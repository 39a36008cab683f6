"""`make bench`. Needs Linux, and PostgreSQL and MariaDB servers where it may create the database aucmon_bench."""

import compileall
import logging
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click

from benchmarks.speed import accuracy, alternatives, fastest, growth, start_up, targets
from benchmarks.speed.harness import Bench, Line, print_table

PARTS = {
    "load": targets.first_load,
    "databases": targets.other_databases,
    "polls": targets.polls,
    "idle": targets.idling,
    "many": targets.many_models,
    "fleet": targets.fleet,
    "scrape": targets.scraping,
    "ingest": targets.sustained_ingest,
    "large": targets.ten_times_the_history,
    "alternatives": alternatives.alternatives,
    "arrays": alternatives.arrays,
    "adbc": fastest.adbc,
    "files": fastest.files,
    "slices": fastest.slices,
    "start": start_up.start_up,
    "growth": growth.growth,
    "upkeep": growth.upkeep,
    "huge": growth.from_the_usual_size_on,
    "accuracy": accuracy.accuracy,
}


def _measure(part: str, bench: Bench) -> Iterator[Line]:
    yield from PARTS[part](bench)
    for setup in bench.folder.glob("setup-*"):
        shutil.rmtree(setup)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--rows", default=5_000_000, show_default=True, help="The usual size of a table.")
@click.option("--repeats", default=3, show_default=True, help="Whole processes are timed by the median of this many.")
@click.option("--keep", is_flag=True, help="Leave the tables for the next run, within the day.")
def main(parts: tuple[str, ...], rows: int, repeats: int, keep: bool) -> None:
    """Print the speed tables: all of them, or the named parts."""
    for package in ("monitor", "aucmon"):
        compileall.compile_dir(Path(__file__).parent.parent / package, quiet=1)  # as an install does
    logging.disable(logging.WARNING)  # alerts from the parts that run in this process would break up the table
    folder = Path(tempfile.gettempdir(), "aucmon-bench")
    folder.mkdir(exist_ok=True)
    bench = Bench(folder, rows, repeats)
    try:
        print_table(line for part in parts or PARTS for line in _measure(part, bench))
    finally:
        if not keep:
            for database in bench.databases.values():
                database.drop()
            shutil.rmtree(folder)


main()
