"""Options that several commands share."""

from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from monitor.cli import logs
from monitor.errors import ConfigError
from monitor.times import NO_TIME, Span

if TYPE_CHECKING:
    from monitor.settings.schema import Config, Model

_Value = TypeVar("_Value")

config_option = click.option(
    "-c",
    "--config",
    "path",
    type=click.Path(dir_okay=False, path_type=Path),
    default="aucmon.yaml",
    show_default=True,
    help="The config file.",
)
models_option = click.option(
    "-m", "--model", "names", multiple=True, metavar="NAME", help="Only this model; may be repeated."
)
from_option = click.option("--from", "start", metavar="DATE", help="Only predictions from this date or time on.")
to_option = click.option("--to", "end", metavar="DATE", help="Only predictions before this date or time.")


def with_logging(command: Callable[..., None]) -> Callable[..., None]:
    @click.option(
        "--log-format",
        type=click.Choice(["plain", "json"], False),
        default="plain",
        envvar="AUCMON_LOG_FORMAT",
        show_default=True,
        help="How logs are written to stderr.",
    )
    @click.option(
        "--log-level",
        type=click.Choice(["debug", "info", "warning", "error"], False),
        default="info",
        envvar="AUCMON_LOG_LEVEL",
        show_default=True,
        help="The least level that is logged.",
    )
    @wraps(command)
    def logged(log_format: str, log_level: str, **arguments: Any) -> None:
        logs.start(log_format, log_level)
        command(**arguments)

    return logged


def read_config(path: Path) -> "Config":
    from monitor.settings.loader import load_config

    config = load_config(path)
    logs.hide_secrets_of(config)
    return config


def parsed(option: str, text: str, parse: Callable[[str], _Value]) -> _Value:
    """An option that is written like a value in the config."""
    try:
        return parse(text)
    except ValueError as error:
        raise ConfigError(f"{option}: {error}") from None


def chosen_models(config: "Config", names: Sequence[str]) -> dict[str, "Model"]:
    from monitor.settings.section import suggestion

    for name in names:
        if config.owner(name) not in config.models:
            raise ConfigError(f"the config has no model {name!r}: {suggestion(name, list(config.models))}")
    chosen = {name: model for name, model in config.models.items() if not names or name in names}
    for name in names:
        if (fleet := config.owner(name)) not in chosen:
            chosen[name] = config.models[fleet].member(name.removeprefix(f"{fleet}/"))
    return chosen


def chosen_span(model: "Model", start: str | None, end: str | None, now: int) -> Span:
    """`--from` and `--to`, in the source's zone. It ends no later than now."""
    from monitor.settings.values import parse_moment

    first = model.instant(parsed("--from", start, parse_moment)) if start else NO_TIME
    past = model.instant(parsed("--to", end, parse_moment)) if end else now
    if not (span := Span(first, min(now, past))).length:
        raise ConfigError("--from must be in the past, and before --to, which is excluded")
    return span
