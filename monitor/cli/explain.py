"""`aucmon explain`"""

import sys
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from monitor.cli import options, progress
from monitor.cli.columns import asking, reference_option, with_column_options
from monitor.cli.logs import as_text
from monitor.cli.run import catch_up
from monitor.errors import AucmonError, ConfigError
from monitor.inspection.reading.choice import ColumnOptions
from monitor.times import system_clock

if TYPE_CHECKING:
    from monitor.inspection.explain.models import Choice
    from monitor.json_types import Json
    from monitor.settings.schema import Config


@click.command(
    epilog="""\b
Examples:
  aucmon explain today.parquet --reference test.parquet
  aucmon explain -c aucmon.yaml
  aucmon explain -c aucmon.yaml --model fraud --window 1d --by country,device
  aucmon explain -c aucmon.yaml --from 2026-03-03 --to 2026-03-05 --format html > why.html"""
)
@click.argument("file", required=False)
@reference_option
@with_column_options
@options.config_option
@options.models_option
@click.option("--version", help="Only this version of the model.")
@click.option("--window", help="One of the model's windows.")
@options.from_option
@options.to_option
@click.option("--by", default="", metavar="COLUMN,...", help="Search only these columns, whatever they hold.")
@click.option(
    "--format", "style", type=click.Choice(["table", "json", "html"], False), default="table", show_default=True
)
@options.with_logging
def explain(
    file: str | None,
    reference: str | None,
    columns: ColumnOptions,
    path: Path,
    names: tuple[str, ...],
    version: str | None,
    window: str | None,
    start: str | None,
    end: str | None,
    by: str,
    style: str,
) -> None:
    """Say when the AUC changed, why, and in which rows.

    With no choice given, it explains the model, version and window that are most in trouble. A FILE needs no
    config, and is held against --reference.
    """
    from monitor.inspection.explain.models import Choice

    searched = [name.strip() for name in by.split(",") if name.strip()]
    if file or reference or columns != ColumnOptions():
        from monitor.inspection.without_config import explain_data

        has_config = click.get_current_context().get_parameter_source("path") is ParameterSource.COMMANDLINE
        if not (file and reference) or has_config or names or version or window or start or end:
            raise ConfigError("give a FILE with --reference and any options that name columns, or a config without")
        _write([asking(partial(explain_data, file, reference, by=searched), columns)], style)
        return
    if window and (start or end):
        raise ConfigError("give either --window, or --from and --to")
    config, now = options.read_config(path), system_clock()
    members = [name for name in options.chosen_models(config, names) if name not in config.models]
    config = config.model_copy(update={"models": options.chosen_models(config, [*map(config.owner, names)])})
    choices = {
        name: Choice(version, window, options.chosen_span(model, start, end, now) if start or end else None, searched)
        for name, model in config.models.items()
    }
    _write(_explained(config, choices, names, members), style)


def _explained(
    config: "Config",
    choices: "dict[str, Choice]",
    names: Sequence[str],
    members: list[str],
) -> "list[Json]":
    """For each name the model that is most in trouble, since it may be a fleet's; without names, one in all."""
    from monitor.inspection.explain.models import explain_model, trouble
    from monitor.runner.loading import LoadedModel
    from monitor.runner.read_only import read_only_snapshots
    from monitor.state.store import Store
    from monitor.sync.base import Traffic

    with closing(Store(config.state)) as store:
        polled = catch_up(config, store) if store.become_writer() else []
    written, traffic, is_writer = [], Traffic(), bool(polled)
    reading = progress.showing(lambda: [progress.Step("reading", traffic.progress, f"{traffic.rows_read:,} rows read")])
    with closing(Store(config.state)) as store, reading:
        if not store.is_current():
            raise AucmonError("the process that holds the state is starting, or is another release: try again shortly")
        for name, model in config.models.items():
            own = [each for each in members if config.owner(each) == name]
            if own or not is_writer:
                with store.frozen(), closing(LoadedModel(name, model, store, traffic)) as loaded:
                    polled += read_only_snapshots(loaded, system_clock(), model.interval or config.interval, own)
        for wanted in list(dict.fromkeys(names)) or [""]:
            snapshot = max((one for one in polled if wanted in ("", one.name, config.owner(one.name))), key=trouble)
            name = config.owner(snapshot.name)
            with store.frozen(), closing(LoadedModel(name, config.models[name], store, traffic)) as loaded:
                written.append(explain_model(loaded, snapshot, choices[name]))
    return written


def _write(models: "list[Json]", style: str) -> None:
    from monitor.export.page.html import assemble
    from monitor.export.page.values import moment
    from monitor.export.report.files import as_json

    written = {"generated_at": moment(system_clock()), "models": models}
    if style != "table":
        text = as_json(written) if style == "json" else assemble("aucmon explain", "explain", written).text + "\n"
        sys.stdout.buffer.write(text.encode())
        return
    for model in models:
        click.echo(in_words(model))


def in_words(model: "Json") -> str:
    first, *others = model["sentences"]
    name = " ".join(filter(None, (model["name"], model["version"])))
    lines = f"{name}: {first}", *others, *(f"Note: {note}" for note in model["notes"])
    return "\n".join(fill(as_text(line), 120, subsequent_indent="  ") for line in lines)
