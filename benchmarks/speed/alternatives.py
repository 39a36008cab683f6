"""What else a user might do, on the same table. Each gives one figure of one window."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.speed.harness import Bench, Line, in_turns, timed, values
from benchmarks.speed.targets import against, poll_seconds

_PACKAGES = ["river", "evidently", "pandas<3", "psycopg[binary]"]
_ENVIRONMENT = Path(__file__).parents[2] / "build" / "alternatives"
_TOOLS = ["sql", "river", "evidently"]
_NO_TELEMETRY = {"DO_NOT_TRACK": "1", "EVIDENTLY_DISABLE_TELEMETRY": "1"}


def alternatives(bench: Bench) -> Iterator[Line]:
    table = bench.table()
    tool = [_own_environment(), str(Path(__file__).with_name("other_tools.py"))]
    url = table.database.url.replace("+psycopg", "")
    others = [partial(timed, [*tool, name, url, table.name], env=os.environ | _NO_TELEMETRY) for name in _TOOLS]
    own, *runs = in_turns([bench.setup(table).first_load, *others], bench.repeats)
    # The others are timed without their imports, so this is from the first query to the figures.
    [load] = values(own.output, "poll_duration_seconds")
    poll, _ = poll_seconds(bench, table)
    for run in runs:
        name, first, again = run.output.rsplit(maxsplit=2)
        yield against(f"First load against {name}", load, float(first), 2)
        yield against(f"Poll against {name}", poll, float(again), 100)


def _own_environment() -> str:
    python = _ENVIRONMENT / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", _ENVIRONMENT], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *_PACKAGES], check=True, stdout=sys.stderr)
    return str(python)
