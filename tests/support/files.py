"""Small files, and the report on them."""

import os

import duckdb
import numpy as np
import yaml

from monitor.inspection.mapping.choice import ColumnOptions
from monitor.inspection.without_config import report_on_data
from monitor.times import DAY
from tests.support.streams import probabilities


def scored(rows=300, seed=0):
    labels, scores = probabilities(np.random.default_rng(seed), rows, positive_ratio=0.3)
    return labels.astype(int), scores.round(6)


def as_csv(**columns):
    rows = zip(*(np.asarray(values).tolist() for values in columns.values()), strict=True)
    return "".join(",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in [columns, *rows])


def write(path, **columns):
    """In the format that the name's ending says."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with duckdb.connect() as connection:
        connection.register("given", {name: np.asarray(values) for name, values in columns.items()})
        connection.execute("COPY given TO ? (USE_TMP_FILE false)", [str(path)])
    return path


def report(path, by=None, **options):
    [model] = report_on_data(path, ColumnOptions(**options), by=by)
    return model


def follow(site, file="in/*", source=None, **model):
    columns = {"labeled_at": None, **model.pop("columns", {})}
    model = {"source": {"file": file, **(source or {})}, "columns": columns, "windows": ["all"], **model}
    site.path.write_text(yaml.safe_dump({"models": {"m": model}}))
    site.stop()


def drop(site, name, day, rows=100, seed=0, **columns):
    """A file of predictions made so many days ago, last written now. Returns its counts of positives and negatives."""
    labels, scores = scored(rows, seed=seed + day)
    times = (site.now - day * DAY + np.arange(rows)).astype("M8[us]")
    usual = {"id": 1000 * day + np.arange(rows), "label": labels, "score": scores, "predicted_at": times}
    touch(site, write(site.folder / "in" / name, **usual | columns))
    positives = int(np.sum(columns.get("label", labels)))
    return np.array([positives, rows - positives])


def touch(site, path):
    site.now += 1
    os.utime(path, ns=(1000 * site.now, 1000 * site.now))
