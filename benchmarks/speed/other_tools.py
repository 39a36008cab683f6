"""Runs in the alternatives' own environment. Prints a tool's name, and its seconds for all rows and for news."""

import sys
import time
from importlib.metadata import version

import psycopg

tool, url, table = sys.argv[1:]
database = psycopg.connect(url)
everything = f"SELECT label, score FROM {table}"

if tool == "sql":
    started = time.perf_counter()
    database.execute(
        f"""SELECT sum(positives * (below - negatives / 2.0)) / sum(positives) / sum(negatives)
            FROM (SELECT sum(label) AS positives, sum(1 - label) AS negatives,
                         sum(sum(1 - label)) OVER (ORDER BY score) AS below
                  FROM {table} GROUP BY score) by_score"""
    )
    seconds = [time.perf_counter() - started] * 2
elif tool == "river":
    from river.metrics import RollingROCAUC

    # It cannot take a label back, so its news is 1,000 new rows.
    metric, seconds = RollingROCAUC(window_size=10**8, pos_val=1), []
    for query in (everything, f"{everything} ORDER BY predicted_at DESC LIMIT 1000"):
        started = time.perf_counter()
        for label, score in database.execute(query).fetchall():
            metric.update(label, score)
        metric.get()
        seconds.append(time.perf_counter() - started)
else:
    import pandas as pd
    from evidently import BinaryClassification, DataDefinition, Dataset, Report
    from evidently.metrics import RocAuc

    started = time.perf_counter()
    frame = pd.DataFrame(database.execute(everything).fetchall(), columns=["label", "score"])
    definition = DataDefinition(classification=[BinaryClassification(target="label", prediction_probas="score")])
    Report([RocAuc()]).run(Dataset.from_pandas(frame, data_definition=definition))
    seconds = [time.perf_counter() - started] * 2

print("exact AUC in SQL" if tool == "sql" else f"{tool} {version(tool)}", *seconds)
