"""`aucmon report`"""

import sys
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from monitor.cli import options, progress
from monitor.cli.columns import asking, reference_option, with_column_options
from monitor.cli.gate import hold_to_gate
from monitor.cli.logs import as_text
from monitor.errors import AucmonError, ConfigError
from monitor.inspection.mapping.choice import ColumnOptions
from monitor.settings.values import cohort_size
from monitor.times import FOREVER, NO_TIME, Span, spell_duration, system_clock

if TYPE_CHECKING:
    from monitor.evaluate.snapshot import Snapshot
    from monitor.json_types import Json
    from monitor.settings.schema import Config, Model
    from monitor.sync.base import Sync


class _Request(NamedTuple):
    now: int
    spans: dict[str, Span]
    """By model; empty unless cohorts are asked for."""
    by: str | int | None
    with_charts: bool


@options.command(
    "aucmon report scores.csv",
    "aucmon report 'scores/*.parquet' --score p_churn --label churned --by month --min-auc 0.8",
    "aucmon report today.parquet --reference test.parquet --fail-on-alert",
    "aucmon report -c aucmon.yaml --fail-on-alert",
    "aucmon report -c aucmon.yaml --by month --from 2026-01-01 --format html > report.html",
    "aucmon report -c aucmon.yaml --by week --format csv --table deciles > deciles.csv",
)
@click.argument("file", required=False)
@options.config_option
@options.models_option
@with_column_options
@reference_option
@options.from_option
@options.to_option
@click.option(
    "--by",
    metavar="PERIOD|ROWS",
    type=cohort_size,
    help="Cohorts of a day, week, month, quarter or year, in the source's time zone, or of so many rows.",
)
@options.format_option("csv", "html")
@click.option(
    "--table",
    "shown",
    type=click.Choice(["figures", "segments", "classes", "deciles", "thresholds", "confusion", "alerts"], False),
    help="Only this table, for every window or cohort. CSV has the figures by default.",
)
@click.option("--fail-on-alert", is_flag=True, help="End with status 3 if an alert fires, or the data cannot tell.")
@click.option(
    "--min-auc", type=click.FloatRange(0, 1), metavar="AUC", help="End with status 3 unless the AUC is at least this."
)
def report(
    file: str | None,
    path: Path,
    names: tuple[str, ...],
    columns: ColumnOptions,
    reference: str | None,
    start: str | None,
    end: str | None,
    by: str | int | None,
    style: str,
    shown: str | None,
    fail_on_alert: bool,
    min_auc: float | None,
) -> None:
    """Print the figures and alerts of a FILE, or of a config's models.

    FILE is CSV, Parquet or JSON lines, or a folder or glob of them. It needs no config, and nothing is left behind.
    Its columns are found from their names and values, and the options settle any that are in doubt.

    With a config, beside a running daemon it writes nothing. Otherwise it catches up with the source first.
    """
    from monitor.export.page.values import moment

    if shown and style not in ("table", "csv"):
        raise ConfigError(f"--format {style} has every table: leave --table out, or use --format csv")
    request = _Request(system_clock(), {}, by, style == "html")
    if file is None:
        if reference:
            raise ConfigError("--reference is for a FILE: give one, or name the set in the config, as baseline.file")
        if columns != ColumnOptions():
            raise ConfigError("options that name columns are for a FILE: give one, or name the columns in the config")
        config, members = options.narrowed(options.read_config(path), names)
        for name, model in config.models.items() if start or end or by else ():
            if model.columns.predicted_at is None:
                raise ConfigError(f"{name} has no columns.predicted_at to put its rows in order: leave it out with -m")
            request.spans[name] = options.chosen_span(model, start, end, request.now)
        models = _report_on(config, members, request)
    elif options.names_config():
        raise ConfigError("a FILE is read without a config: leave out -c and -m, or the FILE")
    else:
        models = _report_on_file(file, reference, columns, start, end, request)
    is_past = any(span.end < request.now for span in request.spans.values())
    _write({"generated_at": moment(request.now), "by": by, "is_past": is_past, "models": models}, style, shown)
    if any(model["failed"] for model in models):
        sys.exit(1)
    hold_to_gate(models, fail_on_alert=fail_on_alert, min_auc=min_auc)


def _report_on_file(
    file: str, reference: str | None, columns: ColumnOptions, start: str | None, end: str | None, request: _Request
) -> "list[Json]":
    from monitor.inspection.without_config import report_on_data
    from monitor.sync.base import Traffic

    def span(model: "Model") -> Span:
        request.spans[file] = options.chosen_span(model, start, end, FOREVER)
        return request.spans[file]

    def attempt(columns: ColumnOptions) -> "list[Json]":
        traffic = Traffic()
        with progress.showing(lambda: progress.reading("reading", traffic)):
            return report_on_data(
                file,
                columns,
                by=request.by,
                with_charts=request.with_charts,
                reference=reference,
                span=span,
                traffic=traffic,
            )

    return asking(attempt, columns)


def _report_on(config: "Config", members: list[str], request: _Request) -> "list[Json]":
    from monitor.cli.caught_up import CaughtUp
    from monitor.evaluate.snapshot import Health, Snapshot
    from monitor.export.report.document import model_report
    from monitor.sync.base import Traffic

    reports = []
    with closing(CaughtUp(config, members)) as state:
        for name, model in config.models.items():
            with state.opened(name, Traffic()) as loaded:
                try:
                    reports += _report_on_members(state.snapshots(loaded, request.now), loaded.sync, request)
                except AucmonError as error:
                    nothing = Snapshot(name, model, Health(model.interval or config.interval))
                    failure = {"notes": [f"There are no figures: {error}"], "failed": True}
                    reports.append(model_report(nothing, with_charts=request.with_charts) | failure)
    return reports


def _report_on_members(snapshots: list["Snapshot"], sync: "Sync[Any]", request: _Request) -> "list[Json]":
    from monitor.export.report.document import cohorts_json
    from monitor.runner.cohorts import Cohorts, History

    reports = [_report_on_model(snapshot, request) for snapshot in snapshots]
    name, first, traffic = sync.state.name, snapshots[0], sync.traffic
    if first.findings is None or name not in request.spans:
        return reports
    history = History(sync, request.spans[name].within(Span(NO_TIME, first.findings.at + 1)))
    counted: list[Cohorts] = []

    def steps() -> list[progress.Step]:
        if history.gaps and not counted:
            return progress.reading(f"{name}: loading", traffic)
        return [progress.Step(f"{name}: counting cohorts", sum(each.progress for each in counted) / len(reports))]

    filled = history.filled_from_source(request.now) if first.health.source_up else nullcontext()
    with progress.showing(steps), filled:
        histories = history.of_members(snapshot.name for snapshot in snapshots)
        for written, snapshot, own in zip(reports, snapshots, histories, strict=True):
            assert snapshot.findings is not None
            counted.append(cohorts := Cohorts(own, snapshot.findings, request.by))
            direction = snapshot.findings.direction
            written["cohorts"] = cohorts_json(snapshot.model, cohorts, direction, with_charts=request.with_charts)
    if history.problem:
        click.echo(as_text(f"{name}: {history.problem}"), err=True)
    for written in reports if history.gaps else ():
        written["notes"].append("The source could not be read, so cohorts have only the rows that the state has.")
        written["failed"] = True
    return reports


def _report_on_model(snapshot: "Snapshot", request: _Request) -> "Json":
    from monitor.export.report.document import model_report

    written = model_report(snapshot, with_charts=request.with_charts)
    written["failed"] = not snapshot.health.source_up
    if snapshot.health.audit_refused:
        written["notes"].append("The source has lost most of its rows, and these figures still count them.")
    if note := _note_on_age(snapshot, request.now):
        written["notes"].append(note)
    return written


def _note_on_age(snapshot: "Snapshot", now: int) -> str | None:
    health = snapshot.health
    if snapshot.findings is None:
        return "The poll failed, and the log says why. There are no figures."
    age = now - snapshot.findings.at
    old = f"These figures are the state's, and {spell_duration(age)} old."
    if not health.source_up:
        cause = "The poll failed" if health.polls else "The daemon's polls have stopped"
        return f"{cause}, and the log says why. {old}"
    if age > 2 * health.interval:
        return f"{old} Since then the source has not changed, or the daemon's polls fail: its page says which."
    return None


def _write(written: "Json", style: str, table: str | None) -> None:
    from monitor.export.report import files
    from monitor.export.report.terminal import Terminal, notes_on

    if style == "table":
        Terminal(as_text).show(written, table)
        return
    for model in written["models"]:
        for note in notes_on(model):
            click.echo(as_text(f"{model['name']}: {note}"), err=True)
    if style == "csv":
        text = files.as_csv(written, table or "figures")
    else:
        text = files.as_json(written) if style == "json" else files.as_html(written)
    sys.stdout.buffer.write(text.encode())
