"""Has DuckDB count a large file's or frame's rows into histogram cells, in one pass and with nothing stored.

A bin is a step of equal width in the score's log-odds, or in a score that is no probability. That takes no search
for each row. A bin's edges are the least and the greatest score found in it, so the error bounds hold as ever.
"""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from monitor.aggregate.cells import cell_dtype, typical
from monitor.arrays import Floats, allowing_nan
from monitor.evaluate.baselines.stretches import MIN_LENGTH
from monitor.records.fields import VERSION
from monitor.records.layout import Flaw, Layout, Records
from monitor.records.names import Names
from monitor.records.operations import join, sort_by
from monitor.settings.schema import Model
from monitor.source.database import Database
from monitor.source.decoding.cells import Cells
from monitor.source.decoding.decoder import Decoder, Roles
from monitor.source.feed import prediction_roles
from monitor.source.numbering import NUMBER, TIME
from monitor.source.reader import OpenRelation, Reader
from monitor.source.relation import TIME_KINDS, Column, Kind, Relation, Selection
from monitor.stats.grid import Grid
from monitor.sync.base import Traffic
from monitor.times import DAY, HOUR, NO_TIME, UNTIMED, WEEK, Span

LEAST_ROWS = 500_000
"""Fewer are counted one by one in a moment."""

_SAMPLE_ROWS = 20_000
_STEPS = 320
"""Between the quartiles. For scores of the usual shapes it leaves AUC half of the error that is allowed."""
_BINS_IN_USE = 8 * _STEPS
_MOST_CELLS = 1_000_000
_MOST_HOURS = 72
_MONDAY = -3 * DAY
_SERVED = {"source", "columns", "classes", "segments", "windows", "alerts"}
"""Any other setting, such as a threshold, may need edges or sums that these cells lack."""
_EPSILON = float(np.finfo(float).eps)


class Counted(NamedTuple):
    cells: Records
    """In order of time, which is the start of their period."""
    grid: Grid
    layout: Layout
    names: Names


def count_in_one_pass(model: Model, by: str | None, traffic: Traffic) -> Counted | None:
    """None where the rows are few, would fill too many cells, or hold more than cells can, such as labels' times."""
    roles, layout = prediction_roles(model), Layout.of(model)
    is_plain = roles.ids == (NUMBER,) and len(roles.scores) == len(roles.times) == 1 and set(roles.fields) <= {VERSION}
    if not is_plain or not model.model_fields_set <= _SERVED or model.source.query:
        return None
    if len(roles.keys) < len((NUMBER, roles.label, *roles.scores, *roles.times, *roles.fields, *roles.segments)):
        return None  # a column has two parts to play
    keys = {name: key for name, key in roles.keys.items() if name not in (NUMBER, TIME)}
    reader = Reader(Database(model.source.url, model.source.timeout), model.source, keys, (), model.timezone)
    with closing(reader), reader.open() as opened:
        if (query := _query(opened, roles, by)) is None:
            return None
        names, parts, bins = Names({}), [], []
        decoder = Decoder(roles, layout, model.timezone)
        for page in _pages(opened, query, opened.columns[roles.scores[0]].kind):
            batch, _ = decoder.decode({TIME: page["aucmon_period"], **page, NUMBER: page["aucmon_rows"]})
            names.learn(batch, layout)
            parts.append(_cells(batch.records, page, layout))
            bins.append(page["aucmon_bin"].numbers())
            traffic.examples |= batch.examples
            if sum(map(len, parts)) > 2 * _MOST_CELLS:
                return None
    cells = join(parts)
    parts.clear()
    traffic.rows_read += int(cells["amounts"].sum())
    return Counted(sort_by(cells, "time"), _grid(cells, np.concatenate(bins)), layout, names)


def _query(opened: OpenRelation, roles: Roles, by: str | None) -> str | None:
    """A row for each cell, with the source's columns under their own names: its least score, and its last time."""
    columns, relation = dict(opened.columns), opened.relation
    score, time = columns.pop(roles.scores[0]), columns.pop(roles.times[0], None)
    if score.kind not in (Kind.REAL, Kind.DOUBLE) or (time and time.kind not in TIME_KINDS):
        return None
    keys = ", ".join(column.sql for column in columns.values())
    instant = f"epoch_us({time.sql})" if time else str(UNTIMED.start)
    [[rows, first, last]] = opened.session.rows(relation.select(["count(*)", f"min({instant})", f"max({instant})"]))
    if rows < LEAST_ROWS or first is None or first <= DAY:
        return None
    sample = f"({relation.select([keys, f'{score.sql}::DOUBLE AS aucmon_x'])} LIMIT {_SAMPLE_ROWS})"
    levels = "quantile_disc(aucmon_x, [0.01, 0.25, 0.75, 0.99]) FILTER (isfinite(aucmon_x))"
    [[groups, quantiles]] = opened.session.rows(f"SELECT count(DISTINCT ({keys})), {levels} FROM {sample}")
    if not quantiles or (period := _period(instant, Span(first, last), by, groups)) is None:
        return None
    by_row = [keys, f"{score.sql} AS aucmon_score", f"{score.sql}::DOUBLE AS aucmon_x", f"{period} AS aucmon_period"]
    figures = {
        score.sql: "min(aucmon_score)",
        "aucmon_most": "max(aucmon_score)",
        "aucmon_rows": "count(*)",
        "aucmon_mean": "avg(aucmon_x)",
        "aucmon_square": "avg(aucmon_x * aucmon_x)",
        "aucmon_bin": _bin("aucmon_x", *quantiles),
    }
    if time:
        by_row.append(f"{time.sql} AS aucmon_at")
        figures[time.sql] = "max(aucmon_at)"
    selected = ", ".join(f"{figure} AS {name}" for name, figure in figures.items())
    return f"SELECT {keys}, aucmon_period, {selected} FROM ({relation.select(by_row)}) GROUP BY ALL"


def _period(instant: str, times: Span, by: str | None, groups: int) -> str | None:
    """The start of a row's hour, day or week: the shortest that leaves few enough cells, and lies within a cohort.

    The first row's week is a steady model's baseline, so a period also starts at each end of that.
    """
    steps = [HOUR] * (times.length < _MOST_HOURS * HOUR) + [DAY] + [WEEK] * (by in (None, "week"))
    cells = {step: groups * (1 + times.length // step) * _BINS_IN_USE for step in steps}
    step = next((step for step in steps if cells[step] <= _MOST_CELLS // 3), steps[-1])
    origin = _MONDAY if by == "week" else times.start // DAY * DAY
    start, week_on = f"({instant} - {origin}) // {step} * {step} + {origin}", times.start + MIN_LENGTH
    period = f"greatest({start}, if({instant} < {week_on}, {times.start}, {week_on}))"
    return period if cells[step] <= _MOST_CELLS else None


@allowing_nan
def _bin(score: str, low: float, lower: float, upper: float, high: float) -> str:
    """From the scores' quartiles, and their first and last percentile. 0.5, the default threshold, is an edge."""
    if not 0 <= low <= high <= 1:
        width = max(upper - lower, (high - low) / 4) / _STEPS or 1.0
        return f"floor(({score} - 0.5) / {width!r}::DOUBLE)"
    inner = np.clip([lower, upper], 1e-4, 1 - 1e-4)
    spread = float(np.diff(np.log(inner / (1 - inner)))[0]) or 1.0
    steps = f"floor(ln({score} / (1 - {score})) * {_STEPS / spread!r}::DOUBLE)"
    # Whatever lies at the ends or beyond them has a bin of its own, far from the others.
    return f"CASE WHEN {score} > 0 AND {score} < 1 THEN {steps} ELSE ({score} - 0.5) * 1e30 END"


def _pages(opened: OpenRelation, query: str, score_kind: Kind) -> Iterator[dict[str, Cells]]:
    kinds = dict.fromkeys(("aucmon_bin", "aucmon_mean", "aucmon_square"), Kind.DOUBLE)
    kinds |= {"aucmon_most": score_kind, "aucmon_rows": Kind.INTEGER, "aucmon_period": Kind.INTEGER}
    columns = {**opened.columns, **{name: Column(name, name, kind) for name, kind in kinds.items()}}
    counted = replace(opened, relation=Relation(f"({query}) cells"), columns=columns)
    return counted.pages(Selection.everything(columns["aucmon_rows"]))


@allowing_nan
def _cells(records: Records, page: Mapping[str, Cells], layout: Layout) -> Records:
    cells = np.zeros(len(records), cell_dtype(layout))
    for name in records.dtype.names or ():
        cells[name] = records[name]
    rows, most, mean, square = (page[f"aucmon_{name}"].numbers() for name in ("rows", "most", "mean", "square"))
    cells["last_predicted"], cells["last_labeled"] = records["time"], NO_TIME
    cells["time"] = np.where(records["time"] == NO_TIME, NO_TIME, page["aucmon_period"].numbers())
    cells["amounts"][:, 0, 0], cells["upper"][:, 0] = rows, np.nextafter(most, np.inf)
    nearest, variance = typical(cells["score"][:, 0], cells["upper"][:, 0]), (square - mean**2).clip(0)
    variance[cells["score"][:, 0] == most] = 0
    logarithms = (_mean_logarithm(each, variance) for each in (mean, 1 - mean))
    cells["means"][:, 0] = np.nan_to_num(np.column_stack([mean - nearest, square - nearest**2, *logarithms]))
    return cells


def _mean_logarithm(mean: Floats, variance: Floats) -> Floats:
    """Within a bin the probability varies by a small part of itself, which leaves nothing after the second term."""
    mean = mean.clip(_EPSILON, 1 - _EPSILON)
    logarithm: Floats = np.log(mean) - (variance / (2 * mean**2)).clip(max=1 / _STEPS**2)
    return logarithm


def _grid(cells: Records, bins: Floats) -> Grid:
    usable = cells["flaw"] == Flaw.NONE
    distinct, which = np.unique(bins[usable], return_inverse=True)
    lower, upper = np.full(len(distinct), np.inf), np.full(len(distinct), -np.inf)
    np.minimum.at(lower, which, cells["score"][usable, 0])
    np.maximum.at(upper, which, cells["upper"][usable, 0])
    return Grid([lower, upper, np.array([0.5])])
