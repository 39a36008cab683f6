"""What else a user might do, on the same table. Each gives one figure of one window."""

import os
import subprocess
import sys
import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.speed.harness import Bench, Line, median_run, timed, values
from benchmarks.speed.targets import against, poll_seconds

_PACKAGES = ["river", "evidently", "pandas<3", "psycopg[binary]"]
_ENVIRONMENT = Path(__file__).parents[2] / "build" / "alternatives"

_AUC_IN_SQL = """
    SELECT sum(positives * (below - negatives / 2.0)) / sum(positives) / sum(negatives)
    FROM (SELECT sum(label) AS positives, sum(1 - label) AS negatives,
                 sum(sum(1 - label)) OVER (ORDER BY score) AS below
          FROM {} GROUP BY score) by_score"""


def alternatives(bench: Bench) -> Iterator[Line]:
    table = bench.table()
    # The others are timed without their imports, so this is from the first query to the figures.
    [load] = values(median_run(bench.setup(table).first_load, bench.repeats).output, "poll_duration_seconds")
    poll, _ = poll_seconds(bench, table)

    def beside(name: str, first: float, again: float) -> Iterator[Line]:
        yield against(f"First load against {name}", load, first, 2)
        yield against(f"Poll against {name}", poll, again, 100)

    in_sql = partial(table.database.value, _AUC_IN_SQL.format(table.name))
    seconds = median(timeit.repeat(in_sql, number=1, repeat=bench.repeats))
    yield from beside("exact AUC in SQL", seconds, seconds)
    python, url = _own_environment(), table.database.url.replace("+psycopg", "")
    for library in ("river", "evidently"):
        command = [python, str(Path(__file__).with_name("other_tools.py")), library, url, table.name]
        run = timed(command, env=os.environ | {"DO_NOT_TRACK": "1", "EVIDENTLY_DISABLE_TELEMETRY": "1"})
        version, first, again = run.output.split()
        yield from beside(f"{library} {version}", float(first), float(again))


def _own_environment() -> str:
    python = _ENVIRONMENT / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", _ENVIRONMENT], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *_PACKAGES], check=True, stdout=sys.stderr)
    return str(python)
