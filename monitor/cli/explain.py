"""`aucmon explain`"""

import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING

import click

from monitor.cli import options, progress
from monitor.cli.columns import asking, reference_option, with_column_options
from monitor.cli.logs import as_text
from monitor.errors import ConfigError
from monitor.inspection.mapping.choice import ColumnOptions
from monitor.times import system_clock

if TYPE_CHECKING:
    from monitor.json_types import Json


@options.command(
    "aucmon explain today.parquet --reference test.parquet",
    "aucmon explain -c aucmon.yaml",
    "aucmon explain -c aucmon.yaml --model fraud --window 1d --by country,device",
    "aucmon explain -c aucmon.yaml --from 2026-03-03 --to 2026-03-05 --format html > why.html",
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
@options.format_option("html")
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
    searched = [name.strip() for name in by.split(",") if name.strip()]
    if file or reference or columns != ColumnOptions():
        from monitor.inspection.without_config import explain_data

        if not (file and reference) or options.names_config() or version or window or start or end:
            raise ConfigError("give a FILE with --reference and any options that name columns, or a config without")
        _write([asking(partial(explain_data, file, reference, by=searched), columns)], style)
        return
    if window and (start or end):
        raise ConfigError("give either --window, or --from and --to")
    from monitor.cli.caught_up import CaughtUp
    from monitor.inspection.explain.models import Choice, explain_model, trouble
    from monitor.sync.base import Traffic

    config, members = options.narrowed(options.read_config(path), names)
    now, written, snapshots, traffic = system_clock(), [], [], Traffic()
    spans = {name: options.chosen_span(one, start, end, now) for name, one in config.models.items() if start or end}
    with closing(CaughtUp(config, members)) as state, progress.showing(lambda: progress.reading("reading", traffic)):
        for name in config.models:
            with state.opened(name, traffic) as loaded:
                snapshots += state.snapshots(loaded, system_clock())
        # For each name the model that is most in trouble, since it may be a fleet's; without names, one in all.
        for wanted in dict.fromkeys(names or [""]):
            worst = max((one for one in snapshots if wanted in ("", one.name, config.owner(one.name))), key=trouble)
            with state.opened(name := config.owner(worst.name), traffic) as loaded:
                written.append(explain_model(loaded, worst, Choice(version, window, spans.get(name), searched)))
    _write(written, style)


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
