"""The full report on a Parquet file, against Polars and scors for its AUC alone. Both are whole processes."""

import json
from collections.abc import Iterator
from functools import partial

import duckdb

from benchmarks.speed.alternatives import own_python
from benchmarks.speed.harness import AUCMON, Bench, Line, in_turns, timed
from benchmarks.speed.targets import against, at_most

_ROWS = """SELECT label, 1 / (1 + exp(3 - 1.5 * label - sqrt(-2 * ln(random())) * cos(2 * pi() * random()))) AS score,
                  TIMESTAMP '2026-01-01' + to_seconds(28 * 86400 * id / {rows}) AS predicted_at
           FROM (SELECT id, (random() < 0.05)::BIGINT AS label FROM range({rows}) ids(id))"""
_PEER = """import sys, polars, scors
rows = polars.read_parquet(sys.argv[1], columns=["label", "score"])
print(scors.roc_auc(rows["label"].cast(polars.UInt8).to_numpy(), rows["score"].to_numpy()))"""


def files(bench: Bench) -> Iterator[Line]:
    path, rows = str(bench.folder / "scores.parquet"), 4 * bench.rows
    peer = partial(timed, [own_python("polars", "numpy", "polars==2.2.0", "scors==0.3.0"), "-c", _PEER, path])
    for shape, columns in (("without times", "label, score"), ("over 28 days", "*")):
        duckdb.execute(f"COPY (SELECT {columns} FROM ({_ROWS.format(rows=rows)})) TO ?", [path])
        own, other = in_turns([partial(timed, [*AUCMON, "report", path, "--format", "json"]), peer], bench.repeats)
        total = json.loads(own.output)["models"][0]["cohorts"][0]
        assert abs(total["auc"] - float(other.output)) <= total["auc_error_bound"]
        yield against(f"Report on {rows:,} rows {shape}", own.seconds, other.seconds, 2)
        yield at_most(f"Its peak memory, against {other.mebibytes:.0f} MiB", own.mebibytes, 400, " MiB")
