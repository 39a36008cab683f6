"""`aucmon check`"""

import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from monitor.cli import options, progress
from monitor.cli.logs import as_text
from monitor.times import system_clock

if TYPE_CHECKING:
    from monitor.inspection.check.notes import Note
    from monitor.settings.schema import Model

_COLOURS = {"hint": "cyan", "warning": "yellow", "error": "red"}


@options.command("aucmon check -c aucmon.yaml", "aucmon check -c aucmon.yaml --model fraud")
@options.config_option
@options.models_option
def check(path: Path, names: tuple[str, ...]) -> None:
    """Validate the config, and show what each model would read.

    It writes nothing. The status is 0 if the config is usable, 1 if a source or the state fails or most rows are
    rejected, and 2 if the config is wrong.
    """
    config = options.read_config(path)
    models = options.chosen_models(config, names)
    from monitor.inspection.check.surroundings import check_surroundings

    notes = _show(str(path), list(check_surroundings(config)))
    for name, model in models.items():
        notes += _show(f"model {name}", _check_model(name, model, model.interval or config.interval))
    if status := max((note.exit_status for note in notes), default=0):
        click.echo("Not usable as it is: mend each error above.")
    elif any(note.misleads for note in notes):
        click.echo("It would run, but its figures may be wrong: read each warning above.")
    else:
        click.echo("Ready for `aucmon run`.")
    sys.exit(status)


def _check_model(name: str, model: "Model", interval: int) -> list["Note"]:
    from monitor.inspection.check.load import describe_load
    from monitor.inspection.check.model import check_model
    from monitor.inspection.check.notes import Level
    from monitor.sync.base import Traffic

    traffic = Traffic()
    with progress.showing(lambda: progress.reading(f"{name}: checking", traffic)):
        notes = check_model(name, model, system_clock(), traffic)
    return sorted([*notes, *describe_load(model, interval)], key=lambda note: [*Level].index(note.level))


def _show(heading: str, notes: list["Note"]) -> list["Note"]:
    click.secho(as_text(heading), bold=True)
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    for note in notes:
        lines = note._replace(text=as_text(note.text), details=[*map(as_text, note.details)]).lines(width)
        click.secho("\n".join(lines), fg=_COLOURS.get(note.level.value))
    click.echo()
    return notes
