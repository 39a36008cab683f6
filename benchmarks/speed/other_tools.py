"""Runs in a tool's own environment. Prints its name, and its seconds for all rows and for news, without imports."""

import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import psycopg

tool, url, table = sys.argv[1:]
database = psycopg.connect(url)
everything = f"SELECT label, score FROM {table}"
news = f"{everything} ORDER BY predicted_at DESC LIMIT 1000"


def seconds(job: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - started


def in_sql() -> tuple[str, float, float]:
    query = f"""SELECT sum(positives * (below - negatives / 2.0)) / sum(positives) / sum(negatives)
                FROM (SELECT sum(label) AS positives, sum(1 - label) AS negatives,
                             sum(sum(1 - label)) OVER (ORDER BY score) AS below
                      FROM {table} GROUP BY score) by_score"""
    taken = seconds(database.execute, query)
    return "exact AUC in SQL", taken, taken


def feed(metric: Any, query: str, corrections: int = 0) -> None:
    rows = database.execute(query).fetchall()
    for label, score in rows[:corrections]:
        metric.revert(label, score)
        metric.update(1 - label, score)
    for label, score in rows[corrections:]:
        metric.update(label, score)
    metric.get()


def river_rolling() -> tuple[str, float, float]:
    """It cannot take a label back, so its news is new rows alone."""
    from river.metrics import RollingROCAUC

    metric = RollingROCAUC(window_size=10**8, pos_val=1)
    return f"river {version('river')}, `RollingROCAUC`", seconds(feed, metric, everything), seconds(feed, metric, news)


def river() -> tuple[str, float, float]:
    from river.metrics import ROCAUC

    metric = ROCAUC(pos_val=1)
    return f"river {version('river')}, `ROCAUC`", seconds(feed, metric, everything), seconds(feed, metric, news, 500)


def evidently() -> tuple[str, float, float]:
    import pandas as pd
    from evidently import BinaryClassification, DataDefinition, Dataset, Report
    from evidently.metrics import RocAuc

    def report() -> None:
        frame = pd.DataFrame(database.execute(everything).fetchall(), columns=["label", "score"])
        definition = DataDefinition(classification=[BinaryClassification(target="label", prediction_probas="score")])
        Report([RocAuc()]).run(Dataset.from_pandas(frame, data_definition=definition))

    taken = seconds(report)
    return f"Evidently {version('evidently')}", taken, taken


print(*{"sql": in_sql, "river-rolling": river_rolling, "river": river, "evidently": evidently}[tool]())
