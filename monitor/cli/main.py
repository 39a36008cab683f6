"""The `aucmon` command."""

import logging
import os
import sys
from contextlib import suppress

import click

from monitor.cli import assets, backtest, check, demo, explain, init, logs, maintenance, report, run
from monitor.errors import AucmonError

aucmon = click.Group(
    "aucmon",
    [
        *(init.init, check.check, run.run, demo.demo, report.report, explain.explain, backtest.backtest),
        *(maintenance.audit, maintenance.reset, assets.assets),
    ],
    help="Tell when a production classifier has stopped working.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="""\b
Examples:
  aucmon demo                                     see it work, with nothing to set up
  aucmon init "$DATABASE_URL" > aucmon.yaml       write a config for your own table
  aucmon check -c aucmon.yaml                     see what it would read
  aucmon run -c aucmon.yaml                       serve the page and /metrics""",
)
click.version_option(package_name="aucmon")(aucmon)


def main() -> None:
    try:
        try:
            aucmon.main(prog_name="aucmon")
        finally:
            sys.stdout.flush()
    except AucmonError as error:
        logs.report_failure(str(error))
        _exit_now(error.exit_status)
    except BrokenPipeError:
        _exit_now(1)
    except OSError as error:
        logs.report_failure(f"{error}: check the disk and the files that this command writes to")
        _exit_now(1)
    except SystemExit as ending:
        _exit_now(int(ending.code or 0))


def _exit_now(status: int) -> None:
    """A thread may be stuck in a query, and Python would wait for it. Whatever matters has been committed."""
    logging.shutdown()
    with suppress(OSError):
        sys.stderr.flush()
    os._exit(status)
