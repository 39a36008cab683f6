"""What else a user might do, on the same table. Each gives one figure of one window."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.speed.data import Table
from benchmarks.speed.harness import Bench, Line, Run, in_turns, median_run, timed, values
from benchmarks.speed.targets import against, poll_seconds

_DRIVER = "psycopg[binary]"
# Pinned, since their interfaces change: river 0.28 has an exact ROCAUC in place of RollingROCAUC.
_PACKAGES = {
    "sql": [],
    "river-rolling": ["river==0.27.0"],
    "river": ["river==0.28.0"],
    "evidently": ["evidently==0.7.23", "pandas<3"],
}
_ENVIRONMENTS = Path(__file__).parents[2] / "build" / "alternatives"
_NO_TELEMETRY = {"DO_NOT_TRACK": "1", "EVIDENTLY_DISABLE_TELEMETRY": "1"}


def alternatives(bench: Bench) -> Iterator[Line]:
    table = bench.table()
    others = [_other_tool(tool, table) for tool in _PACKAGES]
    own, *runs = in_turns([bench.setup(table).first_load, *others], bench.repeats)
    # The others are timed without their imports, so this is from the first query to the figures.
    [load] = values(own.output, "poll_duration_seconds")
    poll, _ = poll_seconds(bench, table)
    for run in runs:
        name, first, again = run.output.rsplit(maxsplit=2)
        yield against(f"First load against {name}", load, float(first), 2)
        yield against(f"Poll against {name}", poll, float(again), 100)
    table = bench.table(rows=bench.rows // 100)
    name, _, again = median_run(_other_tool("river-rolling", table), bench.repeats).output.rsplit(maxsplit=2)
    yield against(f"Poll at {table.rows:,} rows against {name}", poll_seconds(bench, table)[0], float(again), 1)


def _other_tool(tool: str, table: Table) -> Callable[[], Run]:
    runner, url = str(Path(__file__).with_name("other_tools.py")), table.database.url.replace("+psycopg", "")
    python = own_python(tool, _DRIVER, *_PACKAGES[tool])
    return partial(timed, [python, runner, tool, url, table.name], env=os.environ | _NO_TELEMETRY)


def arrays(_: Bench) -> Iterator[Line]:
    script = str(Path(__file__).with_name("arrays.py"))
    commands = (
        [sys.executable, script, "aucmon", "evaluate"],
        [own_python("scors", "numpy", "scors==0.3.0"), script, "scors", "roc_auc"],
    )
    own, theirs = (float(timed(command).output) for command in commands)
    yield against("`aucmon.evaluate` on 10M scores, against scors 0.3.0 for the AUC alone", own, theirs, 4)


def own_python(tool: str, *packages: str) -> str:
    python = _ENVIRONMENTS / tool / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", _ENVIRONMENTS / tool], check=True)
    install = [str(python), "-m", "pip", "install", "--quiet", *packages]
    subprocess.run(install, check=True, stdout=sys.stderr)
    return str(python)
