"""The options that say which column is which, and the question that stands in for one on a terminal."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

import click

from monitor.cli.logs import as_text
from monitor.inspection.mapping.choice import ColumnOptions, DoubtError

T = TypeVar("T")


reference_option = click.option(
    "--reference", metavar="FILE", help="The baseline of a FILE: a set with the same columns, such as the test set."
)


def with_column_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command gets them as `columns`, together with its own `--table` if it has one."""

    @click.option("--score", metavar="COLUMN", help="The model's output. Of a column for each class, any one.")
    @click.option("--label", metavar="COLUMN", help="The true outcome, or TABLE.COLUMN for one in another table.")
    @click.option(
        "--positive", multiple=True, metavar="VALUE", help="A label that a high score means; may be repeated."
    )
    @click.option("--time", metavar="COLUMN", help="When each prediction was made.")
    @click.option("--id", multiple=True, metavar="COLUMN", help="What tells predictions apart; may be repeated.")
    @click.option("--segment", multiple=True, metavar="COLUMN", help="Also figures by its values; may be repeated.")
    @click.option("--for-each", metavar="COLUMN", help="The column that names the model in a table of many, or none.")
    @click.option("--deleted", metavar="COLUMN[=VALUE]", help="What marks a row to leave out, or none.")
    @click.option("--undated", type=click.Choice(["unlabeled", "negative"]), help="What a 0 without a label time is.")
    @wraps(command)
    def gathered(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in ColumnOptions._fields if name in arguments}
        command(columns=ColumnOptions(**given), **arguments)

    return gathered


def asking(attempt: Callable[[ColumnOptions], T], options: ColumnOptions) -> T:
    """On a terminal, each doubt is put to the user, and the attempt is made again with the answer."""
    while True:
        try:
            return attempt(options)
        except DoubtError as doubt:
            if not (sys.stdin.isatty() and sys.stderr.isatty() and doubt.candidates):
                raise
            click.echo(as_text(f"In doubt: {doubt.cause}."), err=True)
            for number, candidate in enumerate(doubt.candidates, 1):
                click.echo(as_text(f"  {number}. {candidate}"), err=True)
            # Click would echo a part of the prompt to stdout, which may be the config's file.
            answer = ""
            while answer not in (by_number := {str(n): each for n, each in enumerate(doubt.candidates, 1)}):
                click.echo(f"Which is {doubt.flag}? Its number: ", nl=False, err=True)
                if not (answer := sys.stdin.readline()):
                    raise
                answer = answer.strip()
            repeatable = isinstance(getattr(options, doubt.option), tuple)
            chosen: dict[str, Any] = {doubt.option: (by_number[answer],) if repeatable else by_number[answer]}
            options = options._replace(**chosen)
