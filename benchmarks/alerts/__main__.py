"""`python -m benchmarks.alerts` prints the tables of docs/alerts.md."""

import time

import click

from benchmarks.alerts.measures import Measures


@click.command()
@click.option("--seed", default=31, show_default=True)
@click.option("--scale", default=1.0, show_default=True, help="Multiplies the number of simulated models.")
@click.option("--cadence-only", is_flag=True, help="Only compare looks 10 minutes and 30 seconds apart.")
def main(seed: int, scale: float, cadence_only: bool) -> None:
    measures = Measures(seed, scale)
    tables = (
        measures.false_incidents(),
        measures.detection(),
        measures.cusum(),
        measures.resolving(),
        measures.cadence(),
        measures.cross_check(),
    )
    for table in [measures.cadence()] if cadence_only else tables:
        heading = next(table)
        click.echo(f"| {' | '.join(map(str, heading))} |\n{'|---' * len(heading)}|")
        for row in table:
            click.echo(f"| {' | '.join(map(str, row))} |")
        click.echo()
    click.echo(f"Seed {seed}, {time.process_time():.0f} s of processor time.")


if __name__ == "__main__":
    main()
