"""Options that several commands share."""

from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.core import ParameterSource

from monitor.cli import logs
from monitor.errors import ConfigError
from monitor.times import NO_TIME, Span

if TYPE_CHECKING:
    from monitor.settings.schema import Config, Model

_Value = TypeVar("_Value")
_FILE = click.Path(dir_okay=False, path_type=Path)

config_option = click.option(
    "-c", "--config", "path", type=_FILE, default="aucmon.yaml", show_default=True, help="The config file."
)
models_option = click.option(
    "-m", "--model", "names", multiple=True, metavar="NAME", help="Only this model; may be repeated."
)
from_option = click.option("--from", "start", metavar="DATE", help="Only predictions from this date or time on.")
to_option = click.option("--to", "end", metavar="DATE", help="Only predictions before this date or time.")


def command(*examples: str) -> Callable[[Callable[..., None]], click.Command]:
    """Makes a command that has the options for logging."""

    def option(name: str, choices: list[str], default: str, meaning: str) -> click.Option:
        kind, variable = click.Choice(choices, False), f"AUCMON_LOG_{name.upper()}"
        return click.Option([f"--log-{name}"], True, type=kind, default=default, envvar=variable, help=meaning)

    def decorate(function: Callable[..., None]) -> click.Command:
        @click.command(epilog="\n  ".join(["\b\nExamples:", *examples]))
        @wraps(function)
        def logged(log_format: str, log_level: str, **arguments: Any) -> None:
            logs.start(log_format, log_level)
            function(**arguments)

        logged.params += [
            option("format", ["plain", "json"], "plain", "How logs are written to stderr."),
            option("level", ["debug", "info", "warning", "error"], "info", "The least level that is logged."),
        ]
        return logged

    return decorate


def format_option(*others: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    styles = click.Choice(["table", "json", *others], False)
    return click.option("--format", "style", type=styles, default="table", show_default=True)


def names_config() -> bool:
    """Whether -c or -m was given."""
    context = click.get_current_context()
    return bool(context.params["names"]) or context.get_parameter_source("path") is ParameterSource.COMMANDLINE


def read_config(path: Path) -> "Config":
    from monitor.settings.loader import load_config

    config = load_config(path)
    relations = [relation for model in config.models.values() for relation in (model.source, model.label_source)]
    logs.hide_secrets({config.state, *(relation.url for relation in relations if relation and relation.url)})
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
            members = [f"{fleet}/{name}" for fleet, model in config.models.items() if model.is_fleet]
            raise ConfigError(f"the config has no model {name!r}: {suggestion(name, [*config.models, *members])}")
    chosen = {name: model for name, model in config.models.items() if not names or name in names}
    for name in names:
        if (fleet := config.owner(name)) not in chosen:
            chosen[name] = config.models[fleet].member(name.removeprefix(f"{fleet}/"))
    return chosen


def narrowed(config: "Config", names: Sequence[str]) -> tuple["Config", list[str]]:
    """The config with only these models or their fleets, and those of the names that are a fleet's members."""
    members = [name for name in chosen_models(config, names) if name not in config.models]
    return config.model_copy(update={"models": chosen_models(config, [*map(config.owner, names)])}), members


def chosen_span(model: "Model", start: str | None, end: str | None, now: int) -> Span:
    """`--from` and `--to`, in the source's zone. It ends no later than now."""
    from monitor.settings.values import parse_moment

    first = model.instant(parsed("--from", start, parse_moment)) if start else NO_TIME
    past = model.instant(parsed("--to", end, parse_moment)) if end else now
    if not (span := Span(first, min(now, past))).length:
        raise ConfigError("--from must be in the past, and before --to, which is excluded")
    return span
