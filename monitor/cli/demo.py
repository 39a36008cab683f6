"""`aucmon demo`"""

import os
import tempfile
import threading
from pathlib import Path

import click

from monitor.cli import options
from monitor.cli.run import serve
from monitor.times import system_clock


@options.command("aucmon demo", "aucmon demo --listen 127.0.0.1:8080")
@click.option("--listen", metavar="HOST:PORT", help="Where to serve the page and /metrics.  [default: 127.0.0.1:23917]")
def demo(listen: str | None) -> None:
    """Watch three made-up models, two of which are going wrong."""
    from monitor.cli.demo_source import CONFIG, STORY, DemoSource
    from monitor.settings.values import parse_address

    if listen:
        os.environ["AUCMON_LISTEN"] = str(options.parsed("--listen", listen, parse_address))
    with tempfile.TemporaryDirectory(prefix="aucmon-demo-", ignore_cleanup_errors=True) as folder:
        path, over = Path(folder, "aucmon.yaml"), threading.Event()
        path.write_text(CONFIG)

        def start(url: str) -> None:
            source = DemoSource(Path(folder, "source.db"), system_clock)
            threading.Thread(target=source.stream, args=[over], daemon=True).start()
            click.echo(
                f"{STORY}\nThe page:    {url}\nThe metrics: {url}metrics\n"
                f"Explain:     aucmon explain -c {path} --model fraud --window 1d\n\nCtrl-C stops it.\n"
            )

        try:
            serve(lambda: options.read_config(path), start)
        finally:
            over.set()
