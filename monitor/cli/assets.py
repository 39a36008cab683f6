"""`aucmon assets`"""

from pathlib import Path

import click


@click.command(epilog="\b\nExample:\n  aucmon assets ./monitoring")
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def assets(directory: Path) -> None:
    """Write this version's Prometheus rules and Grafana dashboards, and an example for Alertmanager."""
    from monitor.export.assets import write_assets

    for path in write_assets(directory):
        click.echo(path)
