"""`aucmon backtest`"""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from monitor.cli import options, progress
from monitor.cli.logs import as_text
from monitor.errors import AucmonError, ConfigError
from monitor.times import Span, system_clock

if TYPE_CHECKING:
    from monitor.runner.backtest import Replay
    from monitor.settings.schema import Model


@options.command(
    "aucmon backtest -c aucmon.yaml", "aucmon backtest -c aucmon.yaml --from 2026-09-01 --step 10m --format json"
)
@options.config_option
@options.models_option
@options.from_option
@options.to_option
@click.option("--step", metavar="DURATION", help="The time between looks. By default, about 2,000 cover the history.")
@options.format_option()
def backtest(
    path: Path, names: tuple[str, ...], start: str | None, end: str | None, step: str | None, style: str
) -> None:
    """List the alerts that would have fired in the past.

    Each label is seen from when it arrived. The state is left alone.
    """
    from monitor.export.incidents import incidents_json, incidents_text
    from monitor.settings.values import parse_duration

    stride = options.parsed("--step", step, parse_duration) if step else None
    replays: dict[str, Replay] = {}
    failed = False
    for name, model in options.chosen_models(options.read_config(path), names).items():
        if model.columns.predicted_at is None:
            raise ConfigError(f"{name} has no columns.predicted_at, so it has no past to replay: leave it out with -m")
        span = options.chosen_span(model, start, end, system_clock())
        try:
            replays |= _replay(name, model, span, stride)
        except ConfigError:
            raise
        except AucmonError as error:
            click.echo(as_text(f"{name}: {error}"), err=True)
            failed = True
    if style == "json":
        click.echo(json.dumps({name: incidents_json(result) for name, result in replays.items()}, indent=2))
    else:
        for name, result in replays.items():
            click.echo("\n".join(map(as_text, incidents_text(name, result))))
    sys.exit(int(failed))


def _replay(name: str, model: "Model", span: Span, step: int | None) -> dict[str, "Replay"]:
    from monitor.runner.backtest import replay
    from monitor.sync.base import Traffic

    traffic, replayed = Traffic(), [0.0]

    def steps() -> list[progress.Step]:
        if traffic.progress < 1:
            return progress.reading(f"{name}: loading", traffic)
        return [progress.Step(f"{name}: replaying", replayed[-1])]

    with progress.showing(steps):
        return replay(name, model, span, step, traffic, replayed.append)
