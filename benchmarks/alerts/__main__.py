"""`python -m benchmarks.alerts` prints the tables on alerts in docs/benchmarks.md."""

import time

import click

from benchmarks.alerts.measures import Measures

_TABLES = ("false_incidents", "cadence", "detection", "resolving", "healthy_lives", "bad_lives")


@click.command()
@click.argument("tables", nargs=-1, type=click.Choice(_TABLES))
@click.option("--seed", default=31, show_default=True)
@click.option("--scale", default=1.0, show_default=True, help="Multiplies the number of simulated models.")
def main(tables: tuple[str, ...], seed: int, scale: float) -> None:
    for table in tables or _TABLES:
        started, rows = time.process_time(), getattr(Measures(seed, scale), table)()
        heading = next(rows)
        click.echo(f"| {' | '.join(heading)} |\n{'|---' * len(heading)}|")
        for row in rows:
            click.echo(f"| {' | '.join(map(str, row))} |")
        click.echo(f"\nSeed {seed}, {time.process_time() - started:.0f} s of processor time.\n")


if __name__ == "__main__":
    main()
