"""The report on a file or a frame, and its explanation, with no config and no state."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext

from pydantic import ValidationError

from monitor.errors import ConfigError, SourceError
from monitor.evaluate.snapshot import Blindness, Health, Snapshot
from monitor.export.report.document import cohorts_json, model_report
from monitor.inspection.mapping.choice import ColumnOptions, DoubtError
from monitor.inspection.mapping.finder import read_files
from monitor.json_types import Json
from monitor.records.labels import explain_rejections
from monitor.runner.one_look import look_at
from monitor.settings.schema import Model
from monitor.source.database import Database
from monitor.source.databases.duckdb import given
from monitor.source.files.listing import name_of
from monitor.sync.base import Traffic
from monitor.sync.reference_set import reference_model
from monitor.times import ALWAYS, WEEK, Span, system_clock

TIMEOUT = WEEK
"""Whoever waits for a large file can give up on it themselves."""

_NO_BASELINE = {
    "state_text": "No baseline",
    "cannot_judge": "there is no baseline, such as a reference set, to hold it against",
}


def data_name(data: object) -> str:
    return name_of(os.fspath(data)) if isinstance(data, str | os.PathLike) else "model"


@contextmanager
def model_of(
    data: object, columns: ColumnOptions, reference: object = None, *, pooled: bool = False
) -> Iterator[Model]:
    """A model that reads a path, a glob, or a pandas, Polars or Arrow frame, for as long as the block lasts.

    A `reference` of the same kinds is its baseline, and is read in the same way. Whatever is wrong with the data,
    within the block too, is a ConfigError. Where all rows are `pooled`, no doubt about a fleet is raised.
    """
    try:
        baseline = nullcontext() if reference is None else given(reference)
        with given(data) as url, closing(Database(url, TIMEOUT)) as database, baseline as reference_url:
            name = os.fspath(data) if isinstance(data, str | os.PathLike) else "the frame"
            try:
                reading = read_files(database, name, columns)
            except DoubtError as doubt:
                if not (pooled and doubt.option == "for_each"):
                    raise
                reading = read_files(database, name, columns._replace(for_each="none"))
            found = reading.settings()
            if reference_url:
                found["baseline"] = found["source"] | {"url": reference_url}
            found["source"] |= {"url": url, "timeout": "7d"}
            found |= {"windows": "all", "alerts": {"predictions_stale": False, "labels_stale": False}}
            try:
                model = Model.model_validate(found)
            except ValidationError as error:
                problem = error.errors()[0]
                raise ConfigError(f"{'.'.join(map(str, problem['loc'])) or name}: {problem['msg']}") from None
            yield model
    except SourceError as error:
        raise ConfigError(str(error)) from None


def report_on_data(
    data: object,
    columns: ColumnOptions,
    *,
    by: str | int | None = None,
    with_charts: bool = False,
    reference: object = None,
    span: Callable[[Model], Span] = lambda _: ALWAYS,
    traffic: Traffic | None = None,
) -> list[Json]:
    """A report's `models`, each as of its newest row. The first cohort is all the rows in the span."""
    name, traffic = data_name(data), traffic or Traffic()
    with model_of(data, columns, reference) as model:
        asked = span(model)
        if model.columns.predicted_at is None and (isinstance(by, str) or asked != ALWAYS):
            raise ConfigError(f"{name} has no column of times: name one with --time, or give --by a number of rows")
        looks = look_at(name, model, asked, by, system_clock(), traffic)
    if not any(findings.rows for findings, _ in looks.values()):
        causes = (explain_rejections(findings.rejected, 0, traffic.examples) for findings, _ in looks.values())
        raise ConfigError(next(causes, "") or f"{name} has no rows")
    health = Health(0, source_up=True, progress=1, rows_read=traffic.rows_read)
    reports = [
        model_report(Snapshot(own, model, health, findings), with_charts=with_charts)
        | {
            "notes": [_how_read(model)],
            "cohorts": cohorts_json(model, cohorts, findings.direction, with_charts=with_charts),
        }
        for own, (findings, cohorts) in sorted(looks.items())
    ]
    # Unlike a daemon's model, a file will not come to have one by waiting.
    return [
        report | _NO_BASELINE
        if report["cannot_judge"] == Blindness.NO_BASELINE and report["state"] == "not_ready"
        else report
        for report in reports
    ]


def explain_data(
    data: object, reference: object, columns: ColumnOptions, by: Sequence[str] = (), traffic: Traffic | None = None
) -> Json:
    """One entry of an explanation's `models`."""
    from monitor.inspection.explain.explaining import explain_sets

    with model_of(data, columns, reference, pooled=True) as model:
        written = explain_sets(data_name(data), model, reference_model(model), by, traffic)
    pooled = [f"Every {column} is taken together." for column in (model.for_each, model.columns.version) if column]
    return written | {"notes": [_how_read(model), *pooled, *written["notes"]]}


def _how_read(model: Model) -> str:
    """The columns may have been found rather than named, so the reader must see which they are."""
    columns, positive = model.columns, " or ".join(model.classes.positive)
    parts = [
        f"Read {', '.join(model.score_columns.values())} against {columns.label}" + f" = {positive}" * bool(positive),
        columns.predicted_at and f"by the time in {columns.predicted_at}",
        *(f"for each {column}" for column in (model.for_each, columns.version) if column),
        f"counting each {' and '.join(columns.id)} once" if columns.id else None,
        model.source.where and f"where {model.source.where}",
    ]
    return ", ".join(filter(None, parts)) + "."
