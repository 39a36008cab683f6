"""A report as JSON, CSV or one HTML file."""

import csv
import io

from monitor.export.page.html import assemble
from monitor.export.page.values import json_text
from monitor.export.report.document import in_order
from monitor.export.report.rows import TABLES, figure_columns
from monitor.json_types import Json

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def as_json(report: Json) -> str:
    return json_text(report, indent=2) + "\n"


def as_html(report: Json) -> str:
    return assemble("aucmon report", "report", in_order(report)).text + "\n"


def as_csv(report: Json, table: str) -> str:
    first, rows_of, figures = TABLES[table]
    rows = [row for model in report["models"] for row in rows_of(model)]
    columns = dict.fromkeys([*first, *figure_columns(figures, rows)])
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([_inert(row.get(key)) for key in columns] for row in rows)
    return text.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula, and names come from the source's rows."""
    is_risky = isinstance(cell, str) and (cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("\t", "\r")))
    return f"'{cell}" if is_risky else cell
