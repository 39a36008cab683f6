"""Each command on a small input, from start to end, over importing NumPy and SQLAlchemy."""

import sys
from collections.abc import Iterator
from functools import partial

import pandas as pd

from benchmarks.speed.harness import AUCMON, Bench, Line, in_turns, timed
from benchmarks.speed.targets import at_most

_ROWS = 2000
_TARGET = 1.5
"""That is 0.3 s where the imports take 0.2 s."""
_LIBRARIES = """
import gc, os
gc.disable()
os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"
import numpy, sqlalchemy.dialects.sqlite, click, filelock, monitor.settings.loader
{}
os._exit(0)
"""
"""What a command has to do before any code of its own, and as it does it."""


def start_up(bench: Bench) -> Iterator[Line]:
    table, path = bench.table("sqlite", _ROWS), bench.folder / "small.csv"
    pd.read_sql_table(table.name, table.database.engine, columns=["label", "score"]).to_csv(path, index=False)
    setup = bench.setup(table)
    commands = {
        "`--help`": partial(timed, [*AUCMON, "--help"]),
        "`init`": partial(timed, [*AUCMON, "init", table.database.url, "--table", table.name]),
        "`check`": partial(setup.command, "check"),
        "`run --once` with a new state": setup.first_load,
        "`run --once` again": setup.once,
        "`report`": partial(setup.command, "report"),
        "`report` on a CSV file": partial(timed, [*AUCMON, "report", str(path)]),
    }
    imports = partial(timed, [sys.executable, "-c", "import numpy, sqlalchemy"])
    floors = {
        name: partial(timed, [sys.executable, "-c", _LIBRARIES.format(more)])
        for name, more in (("The libraries and the config's schema alone", ""), ("With DuckDB", "import duckdb"))
    }
    yardstick, *runs = in_turns([imports, *floors.values(), *commands.values()], 2 * bench.repeats - 1)
    yield Line("Importing NumPy and SQLAlchemy", f"{yardstick.seconds:.2f} s")
    for name, run in zip(floors, runs, strict=False):
        yield Line(f"{name} ({run.seconds:.2f} s), over that", f"{run.seconds / yardstick.seconds:.2f}x")
    for name, run in zip(commands, runs[len(floors) :], strict=True):
        yield at_most(f"{name} ({run.seconds:.2f} s), over that", run.seconds / yardstick.seconds, _TARGET, "x")
