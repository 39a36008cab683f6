"""Against the fastest tool for each job, in an environment of its own. Both sides are whole processes, in turns."""

import json
from collections.abc import Iterator
from functools import partial

import duckdb
import numpy as np

from benchmarks.explain import NOW, START, stream
from benchmarks.speed.alternatives import own_python
from benchmarks.speed.harness import AUCMON, Bench, Line, in_turns, timed
from benchmarks.speed.targets import against, at_most
from monitor.times import DAY

_SCORS = "numpy", "scors==0.3.0"
_ADBC = """import sys, scors, adbc_driver_postgresql.dbapi as adbc
with adbc.connect(sys.argv[1]) as database, database.cursor() as cursor:
    cursor.execute(f"SELECT label, score FROM {sys.argv[2]}")
    rows = cursor.fetch_arrow_table()
print(scors.roc_auc(rows["label"].to_numpy().astype("uint8"), rows["score"].to_numpy()))"""
_ADBC_FETCH = """import sys, adbc_driver_postgresql.dbapi as adbc
with adbc.connect(sys.argv[1]) as database, database.cursor() as cursor:
    cursor.execute(f"SELECT id, score, label, predicted_at, labeled_at FROM {sys.argv[2]}")
    print(sum(batch.num_rows for batch in cursor.fetch_record_batch()))"""
_POLARS = """import sys, polars, scors
rows = polars.read_parquet(sys.argv[1], columns=["label", "score"])
print(scors.roc_auc(rows["label"].cast(polars.UInt8).to_numpy(), rows["score"].to_numpy()))"""
# It takes only categories, so the numbers are cut into tenths. Pairs are as deep as aucmon searches.
_SLICELINE = """import sys, numpy as np, pandas as pd, sliceline.slicefinder as sliceline
rows = pd.read_parquet(sys.argv[1])
rows = rows.tail(int(sys.argv[2]))
losses = -np.log(np.where(rows.pop("label"), (scores := rows.pop("score")), 1 - scores))
codes = rows.apply(lambda each: pd.qcut(each, 10, labels=False) if each.dtype == float else pd.factorize(each)[0])
finder = sliceline.Slicefinder(alpha=0.95, k=3, max_l=2, min_sup=0.01, verbose=False)
print(finder.fit(codes.to_numpy(), losses).top_slices_)"""
_ROWS = """SELECT label, 1 / (1 + exp(3 - 1.5 * label - sqrt(-2 * ln(random())) * cos(2 * pi() * random()))) AS score,
                  TIMESTAMP '2026-01-01' + to_seconds(28 * 86400 * id / {rows}) AS predicted_at
           FROM (SELECT id, (random() < 0.05)::BIGINT AS label FROM range({rows}) ids(id))"""


def adbc(bench: Bench) -> Iterator[Line]:
    table = bench.table()
    python = own_python("adbc", *_SCORS, "pyarrow", "adbc-driver-postgresql==1.13.0")
    url = table.database.url.replace("+psycopg", "")
    peers = [partial(timed, [python, "-c", code, url, table.name]) for code in (_ADBC, _ADBC_FETCH)]
    own, other, fetch = in_turns([bench.setup(table).first_load, *peers], bench.repeats)
    yield against("First load, against ADBC with scors for one AUC", own.seconds, other.seconds, 1)
    yield at_most(f"Its peak memory, against {other.mebibytes:.0f} MiB", own.mebibytes, 200, " MiB")
    assert int(fetch.output) >= table.rows
    yield Line("ADBC alone, fetching the five columns that the ledger needs", f"{fetch.seconds:.1f} s")


def files(bench: Bench) -> Iterator[Line]:
    """The full report on a Parquet file, against Polars and scors for its AUC alone."""
    path, rows = str(bench.folder / "scores.parquet"), 4 * bench.rows
    peer = partial(timed, [own_python("polars", *_SCORS, "polars==2.2.0"), "-c", _POLARS, path])
    for shape, columns in (("without times", "label, score"), ("over 28 days", "*")):
        duckdb.execute(f"COPY (SELECT {columns} FROM ({_ROWS.format(rows=rows)})) TO ?", [path])
        own, other = in_turns([partial(timed, [*AUCMON, "report", path, "--format", "json"]), peer], bench.repeats)
        total = json.loads(own.output)["models"][0]["cohorts"][0]
        assert abs(total["auc"] - float(other.output)) <= total["auc_error_bound"]
        yield against(f"Report on {rows:,} rows {shape}", own.seconds, other.seconds, 2)
        yield at_most(f"Its peak memory, against {other.mebibytes:.0f} MiB", own.mebibytes, 400, " MiB")


def slices(bench: Bench) -> Iterator[Line]:
    """One value of one of 20 columns breaks. sliceline is given a fifth of the rows, all from after the change."""
    count, began = bench.rows // 5, (START + NOW) // 2 + DAY
    rows = stream("one value", np.random.default_rng(0), began, count)
    has_changed = rows.pop("predicted_at") >= began
    before, after = (str(bench.folder / f"{name}.parquet") for name in ("before", "after"))
    rows[~has_changed].to_parquet(before, index=False)
    rows[has_changed].to_parquet(after, index=False)
    python = own_python("sliceline", "pandas", "pyarrow", "sliceline[optimized]==0.3.0")
    commands = (
        [*AUCMON, "explain", after, "--reference", before, "--format", "json"],
        [python, "-c", _SLICELINE, after, str(count // 5)],
    )
    own, other = in_turns([partial(timed, command) for command in commands], bench.repeats)
    assert json.loads(own.output)["models"][0]["slices"][0]["where"] == {"text_9": "v3"}
    measure = f"Explaining {count:,} rows of 20 columns, against sliceline 0.3.0 on a fifth of them"
    yield against(measure, own.seconds, other.seconds, 5)
