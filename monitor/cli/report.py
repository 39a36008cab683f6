"""`aucmon report`"""

import sys
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from monitor.cli import options, progress
from monitor.cli.logs import as_text
from monitor.cli.run import catch_up
from monitor.errors import AucmonError, ConfigError
from monitor.times import NO_TIME, Span, spell_duration, system_clock

if TYPE_CHECKING:
    from monitor.aliases import Json
    from monitor.evaluate.snapshot import Snapshot
    from monitor.settings.schema import Config
    from monitor.sync.base import Sync


class _Request(NamedTuple):
    now: int
    spans: dict[str, Span]
    """By model; empty unless cohorts are asked for."""
    by: str | None
    with_charts: bool


@click.command(
    epilog="""\b
Examples:
  aucmon report -c aucmon.yaml
  aucmon report -c aucmon.yaml --by month --from 2026-01-01 --format html > report.html
  aucmon report -c aucmon.yaml --by week --format csv --table deciles > deciles.csv"""
)
@options.config_option
@options.models_option
@options.from_option
@options.to_option
@click.option("--by", type=click.Choice(["day", "week", "month"], False), help="Cohorts, in the source's time zone.")
@click.option(
    "--format", "style", type=click.Choice(["table", "json", "csv", "html"], False), default="table", show_default=True
)
@click.option(
    "--table",
    type=click.Choice(["figures", "segments", "classes", "deciles", "thresholds", "alerts"], False),
    help="Only this table, for every window or cohort. CSV has the figures by default.",
)
@options.with_logging
def report(
    path: Path,
    names: tuple[str, ...],
    start: str | None,
    end: str | None,
    by: str | None,
    style: str,
    table: str | None,
) -> None:
    """Print the figures and alerts, now or by cohort.

    Beside a running daemon it writes nothing. Otherwise it catches up with the source first.
    """
    from monitor.export.page.values import moment

    if table and style not in ("table", "csv"):
        raise ConfigError(f"--format {style} has every table: leave --table out, or use --format csv")
    config, now = options.read_config(path), system_clock()
    config = config.model_copy(update={"models": options.chosen_models(config, names)})
    wants_cohorts = start or end or by
    spans = {
        name: options.chosen_span(model, start, end, now) for name, model in config.models.items() if wants_cohorts
    }
    models = _report_on(config, _Request(now, spans, by, style == "html"))
    is_past = any(span.end < now for span in spans.values())
    _write({"generated_at": moment(now), "by": by, "is_past": is_past, "models": models}, style, table)
    sys.exit(int(any(model["failed"] for model in models)))


def _report_on(config: "Config", request: _Request) -> "list[Json]":
    from monitor.evaluate.snapshot import Health, Snapshot
    from monitor.export.report.document import model_report
    from monitor.runner.loading import LoadedModel
    from monitor.runner.read_only import read_only_snapshot
    from monitor.state.store import Store
    from monitor.sync.base import Traffic

    # The lock is given back before the reading starts, so that a long report keeps no daemon waiting.
    with closing(Store(config.state)) as store:
        polled = {snapshot.name: snapshot for snapshot in catch_up(config, store)} if store.become_writer() else {}
    reports = []
    with closing(Store(config.state)) as store:
        if not store.is_current():
            raise AucmonError("the process that holds the state is starting, or is another release: try again shortly")
        for name, model in config.models.items():
            interval = model.interval or config.interval
            with store.frozen(), closing(LoadedModel(name, model, store, Traffic())) as loaded:
                try:
                    snapshot = polled.get(name) or read_only_snapshot(loaded, request.now, interval)
                    reports.append(_report_on_model(snapshot, loaded.sync, request))
                except AucmonError as error:
                    nothing = model_report(Snapshot(name, model, Health(interval)), with_charts=request.with_charts)
                    reports.append(nothing | {"notes": [f"There are no figures: {error}"], "failed": True})
    return reports


def _report_on_model(snapshot: "Snapshot", sync: "Sync[Any]", request: _Request) -> "Json":
    from monitor.export.report.document import cohorts_json, model_report
    from monitor.runner.cohorts import Cohorts, History

    written, findings = model_report(snapshot, with_charts=request.with_charts), snapshot.findings
    written["failed"] = not snapshot.health.source_up
    if snapshot.health.audit_refused:
        written["notes"].append("The source has lost most of its rows, and these figures still count them.")
    if note := _note_on_age(snapshot, request.now):
        written["notes"].append(note)
    if findings is None or snapshot.name not in request.spans:
        return written
    history = History(sync, request.spans[snapshot.name].within(Span(NO_TIME, findings.at + 1)))
    cohorts, traffic = Cohorts(history, findings, request.by), sync.traffic

    def steps() -> list[progress.Step]:
        if history.gaps and not cohorts.progress:
            return [progress.Step(f"{snapshot.name}: loading", traffic.progress, f"{traffic.rows_read:,} rows read")]
        return [progress.Step(f"{snapshot.name}: counting cohorts", cohorts.progress)]

    filled = history.filled_from_source(request.now) if snapshot.health.source_up else nullcontext()
    with progress.showing(steps), filled:
        written["cohorts"] = cohorts_json(snapshot.model, cohorts, findings.direction, with_charts=request.with_charts)
    if history.problem:
        click.echo(as_text(f"{snapshot.name}: {history.problem}"), err=True)
    if history.gaps:
        written["notes"].append("The source could not be read, so cohorts have only the rows that the state has.")
        written["failed"] = True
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
    from monitor.export.report.terminal import Terminal

    if style == "table":
        Terminal(as_text).show(written, table)
        return
    for model in written["models"]:
        for note in model["notes"]:
            click.echo(as_text(f"{model['name']}: {note}"), err=True)
    if style == "csv":
        text = files.as_csv(written, table or "figures")
    else:
        text = files.as_json(written) if style == "json" else files.as_html(written)
    sys.stdout.buffer.write(text.encode())
