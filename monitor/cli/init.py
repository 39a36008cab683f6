"""`aucmon init`"""

import os
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import click

from monitor.cli import logs, progress
from monitor.cli.options import with_logging
from monitor.errors import ConfigError
from monitor.times import MINUTE, spell_duration, system_clock

_TIMEOUT = MINUTE


@click.command(
    epilog="""\b
Examples:
  aucmon init "$DATABASE_URL" > aucmon.yaml
  aucmon init postgresql://reader@db/shop --table ml.predictions > aucmon.yaml
  aucmon init scores.db > aucmon.yaml"""
)
@click.argument("url")
@click.option("--table", metavar="NAME", help="The table or view of predictions. By default, the likeliest.")
@with_logging
def init(url: str, table: str | None) -> None:
    """Inspect a database, and print a config for it.

    URL is a database URL, or the path of a SQLite file. Only a bounded sample is read. Guesses are marked in the
    config, and a password is written as a variable.
    """
    from monitor.inspection.init.document import write_config
    from monitor.inspection.init.quoting import without_secrets
    from monitor.inspection.init.survey import survey
    from monitor.settings.urls import DatabaseUrl
    from monitor.settings.values import MAX_TEXT
    from monitor.source.database import Database
    from monitor.source.failures import SourceTimeoutError

    if table is not None and not 0 < len(table.strip()) <= MAX_TEXT:
        raise ConfigError(f"--table takes a name of 1 to {MAX_TEXT} characters")
    is_file = os.path.isfile(url)  # noqa: PTH113 (Path.is_file raises for a URL too long to be a path)
    try:
        parsed = DatabaseUrl.parse(f"sqlite:///{quote(url)}" if is_file else url, Path.cwd())
    except ValueError as error:
        raise ConfigError(f"URL {error}" if "://" in url else f"URL names no file, and {error}") from None
    logs.hide_secrets([parsed])
    with closing(Database(parsed, _TIMEOUT)) as database, progress.showing(lambda: [progress.Step("sampling", 0)]):
        try:
            found = survey(database, table, system_clock())
        except SourceTimeoutError:
            # The usual remedy is a setting, and there is no config yet.
            raise SourceTimeoutError(
                f"the database gave no answer within {spell_duration(_TIMEOUT)}: check that it is up, and name a "
                "table that is neither locked nor a slow view with --table"
            ) from None
    spelled, variables = without_secrets(parsed, url, os.environ)
    click.echo(write_config(found, spelled, parsed.backend).encode(), nl=False)
    for name, secret in variables.items():
        click.echo(f"Set {name} to {secret}, as you wrote it in the URL: the config leaves it out.", err=True)
