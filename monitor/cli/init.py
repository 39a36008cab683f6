"""`aucmon init`"""

import os
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import click

from monitor.cli import logs, options, progress
from monitor.cli.columns import asking, with_column_options
from monitor.errors import ConfigError
from monitor.times import MINUTE, WEEK, spell_duration, system_clock

if TYPE_CHECKING:
    from monitor.inspection.init.survey import Survey
    from monitor.inspection.mapping.choice import ColumnOptions
    from monitor.settings.urls import DatabaseUrl

_TIMEOUT = MINUTE


@options.command(
    'aucmon init "$DATABASE_URL" > aucmon.yaml',
    "aucmon init postgresql://reader@db/shop --table ml.predictions > aucmon.yaml",
    "aucmon init 'scores/*.parquet' > aucmon.yaml",
    "aucmon init scores.db --score p_churn --label churned > aucmon.yaml",
)
@click.argument("url", metavar="FILE_OR_URL")
@click.option("--table", metavar="NAME", help="The table or view of predictions.")
@with_column_options
def init(url: str, columns: "ColumnOptions") -> None:
    """Inspect a database or some files, and print a config for them.

    It takes a database URL, a SQLite or DuckDB file, or a file, folder or glob of CSV, Parquet or JSON. Only a bounded
    sample is judged, and a password is written as a variable. Where the sample leaves a choice open, init asks on a
    terminal, and otherwise ends with status 2 and the option that settles it.
    """
    from monitor.inspection.init.document import write_config
    from monitor.inspection.init.quoting import scalar, without_secrets
    from monitor.inspection.init.summary import summarize
    from monitor.inspection.init.survey import survey
    from monitor.inspection.mapping.finder import read_database, read_files
    from monitor.settings.schema import METERED_SOURCE
    from monitor.settings.urls import FILES
    from monitor.source.database import Database
    from monitor.source.failures import SourceTimeoutError
    from monitor.source.files.listing import name_of

    parsed = _source_at(url)
    logs.hide_secrets([parsed])
    files = parsed.url.database if parsed.url.drivername == FILES else None

    def attempt(given: "ColumnOptions") -> "Survey":
        with progress.showing(lambda: [progress.Step("sampling", 0)]):
            reading = read_files(database, name_of(files), given, followed=True) if files else None
            return survey(reading or read_database(database, given), system_clock())

    timeout = WEEK if files else METERED_SOURCE["timeout"] if parsed.is_metered else _TIMEOUT
    with closing(Database(parsed, timeout)) as database:
        try:
            found = asking(attempt, columns)
        except SourceTimeoutError:
            # The usual remedy is a setting, and there is no config yet.
            raise SourceTimeoutError(
                f"the database gave no answer within {spell_duration(timeout)}: check that it is up, and name a "
                "table that is neither locked nor a slow view with --table"
            ) from None
    spelled, variables = without_secrets(parsed, url, os.environ)
    click.echo(write_config(found, {"file": scalar(files)} if files else {"url": spelled}).encode(), nl=False)
    for name, secret in variables.items():
        click.echo(f"Set {name} to {secret}, as you wrote it in the URL: the config leaves it out.", err=True)
    for line in summarize(found):
        click.echo(logs.as_text(line), err=True)


def _source_at(place: str) -> "DatabaseUrl":
    from monitor.settings.urls import DatabaseUrl
    from monitor.source.files.listing import database_in, list_files

    if backend := database_in(place):
        place = f"{backend}:///{quote(place)}"
    elif "://" not in place and list_files(os.path.abspath(place)):  # noqa: PTH100
        return DatabaseUrl.of_files(Path(place), Path.cwd())
    try:
        return DatabaseUrl.parse(place, Path.cwd())
    except ValueError as error:
        raise ConfigError(f"URL {error}" if "://" in place else f"URL names no file, and {error}") from None
